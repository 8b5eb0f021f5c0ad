package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// maxValueBytes is the limit on one value with its variables expanded. Linux passes no longer one to a program.
const maxValueBytes = 128 << 10

var (
	// bracedVariable also matches the escape $${, and a ${ that is not closed.
	bracedVariable = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)

	// anyVariable adds $NAME, which Gemini CLI expands and the other clients take for text.
	anyVariable    = regexp.MustCompile(bracedVariable.String() + `|\$[A-Z][A-Z0-9_]+\b`)
	geminiVariable = regexp.MustCompile(bracedVariable.String() + `|\$[A-Za-z_]\w*`)

	// onlyABareVariable matches a value that makes no sense as text: "$KEY", "Bearer $KEY", "--dir=$ROOT/notes".
	onlyABareVariable = regexp.MustCompile(`^((?i:bearer|basic|token) |--?[\w-]+=)?\$[A-Z][A-Z0-9_]+(/[^\s$]*)?$`)

	reference = regexp.MustCompile(`(?s)^\$\{(env:)?([A-Za-z_]\w*|/)(:-(.*))?\}$`)
	input     = regexp.MustCompile(`^\$\{input:([\w.-]{1,80})\}$`)

	errToken = errors.New("it has the tunnel's token, which no server may be given")
)

// variables expands the values of one server.
type variables struct {
	machine

	// own is the program's environment, which comes before the connector's.
	// Files for mcp-remote rely on that: "args": ["--header", "Authorization:${AUTH}"], with AUTH in "env".
	own map[string]string

	note func(error) // It takes what is no fault, but must be said.
}

func (v variables) text(field node) (string, error) {
	text, err := field.text()
	if err != nil {
		return "", err
	}
	return v.expand(field, text)
}

func (v variables) scalar(field node) (string, error) {
	text, err := field.scalar()
	if err != nil {
		return "", err
	}
	return v.expand(field, text)
}

// path returns an absolute path. That of an absent field is the workspace.
func (v variables) path(field node) (string, error) {
	path, err := v.text(field)
	return within(v.workspace, v.underHome(path)), err
}

// expand replaces the variables in a field's text. What they hold is not expanded again.
func (v variables) expand(field node, text string) (string, error) {
	variable := anyVariable
	if v.gemini {
		variable = geminiVariable
	}
	isWhole := onlyABareVariable.MatchString(text)
	var failure error
	added, kept := 0, false
	expanded := variable.ReplaceAllStringFunc(text, func(written string) (value string) {
		switch {
		case failure != nil, added > maxValueBytes:
		case strings.Contains(written, "{"):
			value, failure = v.valueOf(written)
		default:
			value, failure = v.bareValueOf(written, field.name, isWhole)
			kept = kept || value == written
		}
		added += len(value)
		return value
	})
	if kept { // The name is not quoted: it may be part of a password.
		v.note(field.faultf("%.80s has a $NAME, which is passed on as text: for a variable, write ${NAME}", field.name))
	}
	switch {
	case failure != nil:
	case len(expanded) > maxValueBytes:
		failure = fmt.Errorf("it is over the limit of %d KiB", maxValueBytes>>10)
	case v.isToken("", expanded):
		failure = errToken
	default:
		return expanded, nil
	}
	return "", field.faultf("%.80s: %w", field.name, failure)
}

// valueOf returns what stands in place of a bracedVariable.
func (v variables) valueOf(written string) (string, error) {
	if written == "$${" {
		return "${", nil
	}
	if parts := input.FindStringSubmatch(written); parts != nil {
		name := strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(parts[1]))
		return "", fmt.Errorf("only VS Code can ask for %s: write ${env:%s} in its place, and set that variable",
			written, name)
	}
	parts := reference.FindStringSubmatch(written)
	if parts == nil || strings.Contains(parts[4], "${") {
		return "", errors.New("it has a ${ that is not ${NAME}, ${NAME:-default} or ${env:NAME}: for text, write $${")
	}
	onlyEnv, name, hasDefault, fallback := parts[1] != "", parts[2], parts[3] != "", parts[4]
	if value := v.predefined(name); value != "" && !onlyEnv {
		return value, nil
	}
	value, isSet := v.lookup(name)
	switch {
	case v.isToken(name, ""):
		return "", errToken
	case value == "" && hasDefault:
		return fallback, nil
	case !isSet:
		return "", fmt.Errorf("the variable %.80s is not set: set it, or give a default with ${NAME:-default}", name)
	}
	return value, nil
}

// bareValueOf is valueOf for $NAME. That may well be part of a password or of a shell's script,
// so it is expanded only where it can mean nothing else.
func (v variables) bareValueOf(written, fieldName string, isWhole bool) (string, error) {
	name := written[1:]
	value, isSet := "", false
	switch {
	case v.isToken(name, ""):
		return "", errToken
	case isWhole, strings.EqualFold(fieldName, "PATH"):
		value, isSet = v.lookup(name)
	case v.gemini: // It leaves the program's own variables to the program's shell.
		value, isSet = v.lookupEnv(name)
	}
	switch {
	case isSet:
		return value, nil
	case isWhole:
		return "", errors.New("the variable after its $ is not set")
	}
	return written, nil
}

func (v variables) lookup(name string) (string, bool) {
	if value, isOwn := v.own[name]; isOwn {
		return value, true
	}
	return v.lookupEnv(name)
}

// predefined returns the value of a variable that a client supplies, or "".
func (v variables) predefined(name string) string {
	switch name {
	case "workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR":
		return v.workspace
	case "workspaceFolderBasename":
		return filepath.Base(v.workspace)
	case "userHome":
		return v.home
	case "pathSeparator", "/":
		return string(filepath.Separator)
	}
	return ""
}
