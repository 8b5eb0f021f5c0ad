package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolgate/infra/toolgate/console"
)

// TokenVariable holds a connector's token. Its value is never given to a server.
const TokenVariable = "TOOLGATE_TUNNEL_TOKEN"

// A machine is all that the meaning of a file depends on, besides its text.
type machine struct {
	home      string // It is empty if the user has none.
	workspace string // The folder that relative paths begin in.
	gemini    bool   // The file is Gemini CLI's, the only client that expands $NAME.
	lookupEnv func(name string) (string, bool)
	readFile  func(path string) (string, error)
}

func thisMachine(configPath string) (machine, error) {
	current, err := os.Getwd()
	if err != nil {
		return machine{}, err
	}
	home, _ := os.UserHomeDir()
	return machine{
		home: home, workspace: workspaceOf(configPath, current, home), lookupEnv: os.LookupEnv, readFile: readOrEmpty,
		gemini: filepath.Base(filepath.Dir(within(current, configPath))) == ".gemini",
	}, nil
}

// readOrEmpty takes an empty file too, as a project's .env often is.
func readOrEmpty(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return "", nil
	}
	return console.ReadText(path, MaxBytes)
}

// projectFolders are where clients keep a project's own settings.
var projectFolders = []string{".vscode", ".cursor", ".gemini", ".roo", ".kiro", ".zed"}

// workspaceOf returns the project that a file belongs to. A user's own file, such as ~/.cursor/mcp.json,
// belongs to whichever project its client has open. Here that is the current folder.
func workspaceOf(configPath, current, home string) string {
	folder := filepath.Dir(within(current, configPath))
	project := current
	switch {
	case slices.Contains(projectFolders, filepath.Base(folder)):
		project = filepath.Dir(folder)
	case filepath.Base(configPath) == ".mcp.json":
		project = folder
	}
	if project == filepath.Clean(home) {
		return current
	}
	return project
}

// within returns a path, which begins in a folder unless it is absolute.
func within(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// underHome expands a leading "~".
func (m machine) underHome(path string) string {
	if m.home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return m.home + path[1:]
	}
	return path
}

// isToken reports whether a variable is the connector's token, by its name or under another.
func (m machine) isToken(name, value string) bool {
	token, _ := m.lookupEnv(TokenVariable)
	token = strings.TrimSpace(token)
	return strings.EqualFold(name, TokenVariable) || token != "" && strings.Contains(value, token)
}
