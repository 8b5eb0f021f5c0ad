package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"toolgate/infra/connector/bridge"
	"toolgate/infra/connector/config"
	"toolgate/infra/toolgate/console"
)

// plainData is dev's data directory when it has neither --data nor --config.
const plainData = ".toolgate"

// dataOf returns the data directory of a file's project. It is outside the project, where the file's programs start:
// an agent that could read the admin key through one of them could approve its own calls.
func dataOf(file config.File) (string, error) {
	base, err := os.UserConfigDir()
	if err != nil {
		return "", console.Errorf(console.Invalid, "give --data, a directory that no server can read: %w", err)
	}
	digest := sha256.Sum256([]byte(file.Workspace))
	name := fmt.Sprintf("%.40s-%x", filepath.Base(file.Workspace), digest[:6])
	return filepath.Join(base, "toolgate", "dev", name), nil
}

// refuseReaders gives a fault to each program that is handed a folder with the data directory in it.
func refuseReaders(file *config.File, data string) {
	for i, server := range file.Servers {
		if n := argumentHolding(server.Spec, data); n > 0 {
			fault := fmt.Errorf("argument %d of the server %q is a folder that holds the gateway's keys, in %s: "+
				"give it a narrower folder, or choose another place with --data", n, server.Name, data)
			file.Servers[i] = config.Server{Spec: bridge.Spec{Name: server.Name}, Fault: fault}
		}
	}
}

// argumentHolding returns the number, from 1, of an argument that names a directory or a folder above it, or else 0.
func argumentHolding(program bridge.Spec, directory string) int {
	home, _ := os.UserHomeDir()
	for i, path := range program.Args {
		if strings.HasPrefix(path, "-") {
			_, path, _ = strings.Cut(path, "=")
		}
		switch {
		case path == "":
			continue
		case path == "~", strings.HasPrefix(path, "~/"): // Many programs expand it themselves.
			path = home + path[1:]
		case !filepath.IsAbs(path):
			path = filepath.Join(program.Dir, path)
		}
		if holds(path, directory) {
			return i + 1
		}
	}
	return 0
}

// holds reports whether a folder is a directory, or is above it. The directory need not exist yet.
func holds(folder, directory string) bool {
	outer, err := os.Stat(folder)
	if err != nil {
		return false
	}
	if inner, err := os.Stat(directory); err == nil && os.SameFile(outer, inner) {
		return true
	}
	// A link has two parents: the folder that it is in, and the one that its target is in.
	if target, err := filepath.EvalSymlinks(directory); err == nil && target != directory && holds(folder, target) {
		return true
	}
	parent := filepath.Dir(directory)
	return parent != directory && holds(folder, parent)
}
