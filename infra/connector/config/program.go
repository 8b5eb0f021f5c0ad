package config

import (
	"regexp"
	"strings"
	"unicode"

	"toolgate/infra/connector/bridge"
)

// readProgram reads a server that is a program.
func readProgram(e entry, vars variables) (spec bridge.Spec, err error) {
	spec.Env, err = readEnv(e, vars)
	if err != nil {
		return spec, err
	}
	vars.own = spec.Env
	spec.Dir, err = vars.path(e.child("cwd"))
	if err != nil {
		return spec, err
	}
	words, err := readCommand(e.child("command"), vars)
	if err != nil {
		return spec, err
	}
	args, err := e.child("args").elements()
	if err != nil {
		return spec, err
	}
	for _, element := range args {
		arg, err := vars.scalar(element)
		if err != nil {
			return spec, err
		}
		if e.vsCode {
			arg = vars.underHome(arg)
		}
		words = append(words, arg)
	}
	spec.Command, spec.Args = vars.underHome(words[0]), words[1:]
	return spec, nil
}

// commandLine matches a program's bare name with more after it, as Cursor allows: "npx -y server".
// A path does not match, since it may have spaces of its own.
var commandLine = regexp.MustCompile(`^[\w.-]+ `)

// readCommand returns the program, and any arguments that stand with it.
func readCommand(field node, vars variables) ([]string, error) {
	text, err := field.text()
	if err != nil {
		return nil, err
	}
	text = strings.TrimSpace(text)
	if strings.ContainsFunc(text, unicode.IsControl) {
		return nil, field.faultf(`command has a control character: write each backslash as \\`)
	}
	words := []string{text}
	if commandLine.MatchString(text) {
		if strings.ContainsAny(text, "\"'`\\|&;<>") {
			return nil, field.faultf(`command is not run by a shell: give the program alone, and the rest in "args"`)
		}
		words = strings.Fields(text)
	}
	for i, word := range words {
		words[i], err = vars.expand(field, word)
		if err != nil {
			return nil, err
		}
	}
	if words[0] == "" {
		return nil, field.faultf("command is empty")
	}
	return words, nil
}

// readEnv returns the variables of envFile, and over them those of env.
func readEnv(e entry, vars variables) (map[string]string, error) {
	env, err := readEnvFile(e.child("envFile"), vars)
	if err != nil {
		return nil, err
	}
	fields, err := e.child("env").members()
	if err != nil {
		return nil, err
	}
	for _, field := range fields {
		switch {
		case isComment(field.name):
		case field.name == "" || strings.ContainsFunc(field.name, cannotBeInName):
			// The name is not quoted: NAME=VALUE may have been written as one.
			return nil, field.faultf(`a name in env is empty, or has a space or "=": write "NAME": "VALUE"`)
		case field.absent():
			delete(env, field.name)
		default:
			env[field.name], err = vars.scalar(field)
		}
		if err != nil {
			return nil, err
		}
	}
	return env, nil
}

func cannotBeInName(r rune) bool { return r == '=' || unicode.IsSpace(r) || !unicode.IsGraphic(r) }
