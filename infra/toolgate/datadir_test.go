package main

import (
	"os"
	"path/filepath"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/connector/bridge"
)

func TestAFolderAboveTheDataIsFoundUnderAnyName(t *testing.T) {
	home, dotfiles := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	project := filepath.Join(home, "shop")
	check.Must(t, os.Mkdir(project, 0o700))
	check.Must(t, os.Mkdir(filepath.Join(dotfiles, "config"), 0o700))
	check.Must(t, os.Symlink(filepath.Join(dotfiles, "config"), filepath.Join(home, ".config")))
	check.Must(t, os.Symlink(home, filepath.Join(project, "up")))
	data := filepath.Join(home, ".config", "toolgate", "dev", "shop")
	for argument, want := range map[string]int{
		home: 2, dotfiles: 2, "..": 2, "up": 2, "~": 2, "~/.config/": 2, "/": 2, "--root=" + home: 2,
		".": 0, "": 0, "~/shop": 0, "--verbose": 0, "server": 0, project: 0,
	} {
		program := bridge.Spec{Dir: project, Args: []string{"-y", argument}}
		check.Equal(t, argument, argumentHolding(program, data), want)
	}
}
