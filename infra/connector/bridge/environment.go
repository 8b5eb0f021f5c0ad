package bridge

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// inherited returns the names of the connector's own variables that a program gets. None holds a credential.
func inherited() []string {
	if runtime.GOOS == "windows" {
		return []string{
			"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATH", "PATHEXT", "PROCESSOR_ARCHITECTURE",
			"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
		}
	}
	return []string{"HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"}
}

// environment returns all of a program's variables.
func environment(spec Spec) map[string]string {
	variables := map[string]string{}
	for _, name := range inherited() {
		if value, isSet := os.LookupEnv(name); isSet {
			variables[name] = value
		}
	}
	for name, value := range spec.Env {
		if runtime.GOOS == "windows" { // It has one variable for Path and PATH.
			name = strings.ToUpper(name)
		}
		variables[name] = value
	}
	return variables
}

var errNoDirectory = errors.New("there is no such working directory")

// command returns the command of a Spec. No shell reads it.
func command(spec Spec) (*exec.Cmd, error) {
	if spec.Dir != "" {
		if info, err := os.Stat(spec.Dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%w: %s", errNoDirectory, spec.Dir)
		}
	}
	variables := environment(spec)
	path, err := lookPath(spec.Command, variables["PATH"])
	if err != nil {
		return nil, err
	}
	// Env must not be nil, which would stand for all of the connector's variables.
	cmd := &exec.Cmd{Path: path, Args: append([]string{path}, spec.Args...), Dir: spec.Dir, Env: []string{}}
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd, nil
}

// lookPath finds a command in the program's own PATH, as MCP clients do. People set it to choose a version of Node.
func lookPath(name, searchPath string) (string, error) {
	if filepath.Base(name) != name {
		return name, nil
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
