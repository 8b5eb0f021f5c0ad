package config

import (
	"fmt"
	"regexp"
	"strings"
)

// The parts of an envFile. Go's dotenv libraries are not used, because they expand "$" or drop quotes within
// a value, which the clients do not. A password would then change without a word.
var (
	blankOrComment = regexp.MustCompile(`^[ \t]*(?:#.*)?(?:\n|$)`)
	assignment     = regexp.MustCompile(`^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=` +
		`(?:[ \t]*("[^"]*"|'[^']*'|[^"'#\s].*?))?` + // The value.
		`(?:[ \t]+#.*|[ \t]*)(?:\n|$)`)

	lineBreaks = strings.NewReplacer(`\n`, "\n", `\r`, "\r")
)

// readEnvFile returns the variables in the file that a field names. Without one, the map is empty.
func readEnvFile(field node, vars variables) (map[string]string, error) {
	if field.empty() {
		return map[string]string{}, nil
	}
	path, err := vars.path(field)
	if err != nil {
		return nil, err
	}
	text, err := vars.readFile(path)
	if err != nil {
		return nil, field.faultf("envFile: %w", err)
	}
	env, err := parseEnvFile(text)
	if err != nil {
		return nil, field.faultf("envFile: %s, %w", path, err)
	}
	for name, value := range env {
		if vars.isToken(name, value) {
			return nil, field.faultf("envFile: %s has the tunnel's token, which no server may be given", path)
		}
	}
	return env, nil
}

func parseEnvFile(text string) (map[string]string, error) {
	faultAt := func(rest, cause string) error {
		return fmt.Errorf("line %d: %s", source{text: text}.line(len(text)-len(rest)), cause)
	}
	env := map[string]string{}
	for rest := text; rest != ""; {
		if skipped := blankOrComment.FindString(rest); skipped != "" {
			rest = rest[len(skipped):]
			continue
		}
		parts := assignment.FindStringSubmatch(rest)
		switch {
		case parts == nil:
			return nil, faultAt(rest, `write NAME=VALUE, NAME='VALUE' or NAME="VALUE"`)
		case pasted.MatchString(parts[2]):
			return nil, faultAt(rest, "the value has a character that cannot be seen: retype it")
		}
		env[parts[1]] = unquoteEnv(parts[2])
		rest = rest[len(parts[0]):]
	}
	return env, nil
}

func unquoteEnv(value string) string {
	switch {
	case strings.HasPrefix(value, `"`):
		return lineBreaks.Replace(value[1 : len(value)-1])
	case strings.HasPrefix(value, `'`):
		return value[1 : len(value)-1]
	}
	return value
}
