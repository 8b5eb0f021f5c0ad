// Package filesecrets is the vault's backend on a local file of mode 0600.
package filesecrets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/disk"
	"toolgate/shared/redact"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// A Backend reads the file for each value, so that none stays in memory.
// Only one process may use the file at a time.
type Backend struct {
	path string
	mu   sync.RWMutex
}

type contents struct {
	Format  int                  `json:"format"`
	Secrets map[string][]version `json:"secrets"`
}

type version struct {
	ID    string `json:"version"`
	Value string `json:"value"`
}

// New returns the backend for a file, which need not exist.
func New(path string) *Backend { return &Backend{path: path} }

// Put implements vault.Backend.
func (b *Backend) Put(_ context.Context, location, id string, value redact.Secret) error {
	return b.update(func(secrets map[string][]version) {
		secrets[location] = append(secrets[location], version{id, value.Reveal()})
	})
}

// Get implements vault.Backend.
func (b *Backend) Get(_ context.Context, location, id string) (redact.Secret, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	file, err := b.read()
	if err != nil {
		return redact.Secret{}, err
	}
	for _, v := range file.Secrets[location] {
		if v.ID == id {
			return redact.NewSecret(v.Value), nil
		}
	}
	return redact.Secret{}, vault.ErrNoValue
}

// Delete implements vault.Backend.
func (b *Backend) Delete(_ context.Context, location string) error {
	return b.update(func(secrets map[string][]version) { delete(secrets, location) })
}

// Source implements vault.Backend. Sources exist only on AWS.
func (b *Backend) Source(context.Context, string, string) (redact.Secret, error) {
	return redact.Secret{}, vault.ErrNoValue
}

func (b *Backend) read() (contents, error) {
	file := contents{Format: table.Format, Secrets: map[string][]version{}}
	data, err := os.ReadFile(b.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return file, nil
	case err != nil:
		return file, err
	case json.Unmarshal(data, &file) != nil || file.Secrets == nil: // The parser's error could quote a value.
		return file, fmt.Errorf("%s is damaged: it is not a vault file", b.path)
	case file.Format > table.Format:
		return file, fmt.Errorf("%s has format %d, which needs a later Toolgate", b.path, file.Format)
	}
	return file, nil
}

func (b *Backend) update(change func(map[string][]version)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	file, err := b.read()
	if err != nil {
		return err
	}
	change(file.Secrets)
	data, err := json.Marshal(file, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return WritePrivate(b.path, data)
}

// WritePrivate replaces a file with one of mode 0600. A crash leaves the old
// contents or the new. Calls for one path must not overlap.
func WritePrivate(path string, data []byte) error {
	// The name is fixed, so that the next write removes a copy of the secrets that a crash left.
	tempPath := path + ".tmp"
	if err := os.Remove(tempPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	temp, err := os.OpenFile(tempPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }() // It is gone once renamed.
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	return disk.SyncName(path)
}
