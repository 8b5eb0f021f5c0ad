package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"toolgate/infra/toolgate/console"
	"toolgate/infra/toolgate/gateway"
	"toolgate/shared/api"
)

// The files of a saved export.
const (
	logFile        = "evidence.jsonl"
	checkpointFile = "checkpoint.txt"
	keyFile        = "key.json"
)

type exportCommand struct {
	Directory string `arg:"" optional:"" help:"A new directory for the log, its checkpoint and the public key. Without it the log is printed."`
}

type savedExport struct {
	Records    int64  `json:"records"`
	Log        string `json:"log"`
	Checkpoint string `json:"checkpoint"`
	Key        string `json:"key"`
}

// Run seals first, so that the export has everything up to now.
func (c *exportCommand) Run(ctx context.Context, out *console.Console) error {
	client, err := gateway.Connect(gateway.EnvAdminKey)
	if err != nil {
		return err
	}
	if c.Directory == "" && console.Terminal(os.Stdout) { // A record's bytes are signed, so none can be made visible.
		return console.Errorf(console.Invalid, "name a directory to save the export in, or redirect the output")
	}
	if _, err := os.Lstat(c.Directory); err == nil {
		return console.Errorf(console.Conflict, "%s exists, and an export replaces nothing: name a new directory", c.Directory)
	}
	seal, err := client.Seal(ctx, "export")
	if err != nil {
		return err
	}
	if c.Directory == "" {
		err = client.Export(ctx, out)
	} else {
		err = c.save(ctx, client, out)
	}
	if err != nil || seal.Complete {
		return err
	}
	return errors.New("the sealer is behind, so the export verifies but lacks the latest records: run this again")
}

// save fills a directory beside the one that was asked for, and renames it once it verifies.
func (c *exportCommand) save(ctx context.Context, client api.Client, out *console.Console) error {
	target := filepath.Clean(c.Directory)
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return console.Errorf(console.Invalid, "%w", err)
	}
	draft, err := os.MkdirTemp(filepath.Dir(target), ".toolgate-export-")
	if err != nil {
		return console.Errorf(console.Invalid, "%w", err)
	}
	defer func() { _ = os.RemoveAll(draft) }()
	log, key := filepath.Join(draft, logFile), filepath.Join(draft, keyFile)
	if err := create(log, func(w io.Writer) error { return client.Export(ctx, w) }); err != nil {
		return err
	}
	keys, err := api.GetSigningKeys.Call(ctx, client, api.NoInput{})
	if err != nil {
		return err
	}
	checkpoint, err := readCheckpoint(log)
	if err != nil {
		return err
	}
	if err := errors.Join(
		create(key, func(w io.Writer) error { return json.MarshalWrite(w, keys) }),
		create(filepath.Join(draft, checkpointFile), func(w io.Writer) error { _, err := io.WriteString(w, checkpoint); return err }),
	); err != nil {
		return err
	}
	report, err := (&verifyCommand{File: log, Key: []string{key}}).verify()
	if err != nil {
		return fmt.Errorf("the export does not verify, and was not saved: %w (`toolgate export > FILE` keeps it as it is)", err)
	}
	if err := os.Rename(draft, target); err != nil {
		return err
	}
	saved := savedExport{report.Size, filepath.Join(target, logFile), filepath.Join(target, checkpointFile), filepath.Join(target, keyFile)}
	return out.Done(saved, "Saved %d records. To check them: toolgate verify %s --key %s", saved.Records, console.Word(saved.Log), console.Word(saved.Key))
}

// create writes a file through to the disk.
func create(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Sync(), file.Close())
}
