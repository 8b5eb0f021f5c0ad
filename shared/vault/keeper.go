package vault

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"toolgate/shared/redact"
	"toolgate/shared/table"
)

const (
	// CleanupDelay is how long a sweep leaves a value that is not in use. It outlasts any request or job that may still
	// read the value or adopt it, and the time that Secrets Manager takes to become consistent.
	CleanupDelay = 15 * time.Minute

	// longestStaging is well within CleanupDelay, even if two functions' clocks differ.
	longestStaging = 5 * time.Minute
)

// A Keeper stores and deletes one organisation's values so that none is ever forgotten in the backend.
//
// The backend and the tables cannot be changed in one write. So at every moment a value is named either by the row
// that uses it, such as a binding, or by a cleanup row, and it passes from one to the other in a single write:
//
//  1. Stage writes a cleanup row, and then the value.
//  2. The write that begins to use the value includes Staged.Adopt, which deletes the cleanup row.
//  3. The write that ceases to use it includes Retire, which puts a cleanup row back.
//  4. Sweep deletes the value of each cleanup row that is due, and then the row.
//
// Each value must have a location of its own, which begins with the organisation and a slash and is never used again.
type Keeper struct {
	Store   *table.Store
	Backend Backend
	Table   table.Name // Holds the cleanup rows. Each backend needs a different one.
	Org     string

	// InUse reports whether a row uses the value at a location. It is asked before each deletion, so that a cleanup row
	// that was restored, forged or written twice cannot destroy a live value.
	InUse func(ctx context.Context, location string) (bool, error)
}

// A cleanup is the row of a value that nothing uses. Its key names the value's location.
type cleanup struct {
	Due    time.Time `json:"due"`
	Staged bool      `json:"staged,omitzero"` // A write may yet adopt the value.
}

func (k Keeper) key(location string) table.Key {
	sort := strings.TrimPrefix(location, k.Org+"/")
	return table.Key{Table: k.Table, Partition: table.Partition("cleanup", k.Org), Sort: sort}
}

// A Staged value is in the backend, and waits to be adopted.
type Staged struct {
	Location string
	Version  string

	row table.Row[cleanup]
}

// Stage stores a value at a new location. Unless it is adopted, a sweep will delete it, also if Stage fails.
func (k Keeper) Stage(ctx context.Context, location, version string, value redact.Secret) (*Staged, error) {
	began := k.Store.Now()
	record := cleanup{Due: began.Add(CleanupDelay), Staged: true}
	put := table.Put(k.key(location), record).IfAbsent()
	if err := k.Store.Write(ctx, put); err != nil {
		return nil, err
	}
	err := k.Backend.Put(ctx, location, version, value)
	if k.Store.Now().Sub(began) > longestStaging {
		// The process was suspended, and a sweep may have removed the row before the value arrived.
		unwritten := k.Store.Write(context.WithoutCancel(ctx), k.Retire(location))
		return nil, errors.Join(errors.New("vault: storing the value took too long"), err, unwritten)
	}
	if err != nil {
		return nil, err
	}
	row := table.Row[cleanup]{Key: put.Key, Version: put.Version, Value: record}
	return &Staged{Location: location, Version: version, row: row}, nil
}

// Adopt returns the op that must be in the write that begins to use the value. It fails that write with
// table.ErrConflict once the value is being deleted, and also if the write is repeated after it has succeeded.
func (s *Staged) Adopt() table.Op { return table.Delete(s.row.Key).If(s.row.Version) }

// checkAdoptable fails if Adopt can no longer succeed, so that a caller does not keep trying.
func (k Keeper) checkAdoptable(ctx context.Context, s *Staged) error {
	row, err := table.Load[cleanup](ctx, k.Store, s.row.Key)
	if err != nil {
		return err
	}
	if row.Version != s.row.Version {
		return errors.New("vault: the new value was withdrawn or replaced before its binding was confirmed")
	}
	return nil
}

// Retire returns the op that must be in the write that ceases to use the value at a location. The value stays
// readable until a sweep after CleanupDelay, or until DeleteRetired.
func (k Keeper) Retire(location string) table.Op {
	return table.Put(k.key(location), cleanup{Due: k.Store.Now().Add(CleanupDelay)})
}

// Discard deletes a staged value without waiting for a sweep, unless it has been adopted. So it is safe after a write
// whose outcome is unknown.
func (k Keeper) Discard(ctx context.Context, s *Staged) error {
	_, err := k.deleteValue(ctx, &s.row)
	return ignoreConflict(err)
}

// DeleteRetired deletes the retired values whose locations begin with a prefix, without waiting for a sweep.
func (k Keeper) DeleteRetired(ctx context.Context, prefix string) error {
	return k.each(ctx, prefix, func(row *table.Row[cleanup]) error {
		if row.Value.Staged {
			return nil
		}
		_, err := k.deleteValue(ctx, row)
		return err
	})
}

// Sweep deletes the values that have been out of use for CleanupDelay. Sweeps may race, and may die at any point.
//
// Only Sweep removes a cleanup row without adopting its value. An earlier deletion proves nothing, since Secrets
// Manager may report a secret as missing just after it was created.
func (k Keeper) Sweep(ctx context.Context) error {
	return k.each(ctx, "", func(row *table.Row[cleanup]) error {
		if k.Store.Now().Before(row.Value.Due) {
			return nil
		}
		version, err := k.deleteValue(ctx, row)
		if err != nil {
			return err
		}
		return k.Store.Write(ctx, table.Delete(row.Key).If(version))
	})
}

// each visits the cleanup rows of the locations that begin with a prefix. It goes on after a failure, so that one
// value cannot hold up the others.
func (k Keeper) each(ctx context.Context, prefix string, visit func(*table.Row[cleanup]) error) error {
	start := k.key(prefix)
	query := table.Query{Table: start.Table, Partition: start.Partition, Prefix: start.Sort}
	var failures error
	err := table.Walk(ctx, k.Store, query, func(row *table.Row[cleanup]) bool {
		failures = errors.Join(failures, ignoreConflict(visit(row)))
		return ctx.Err() == nil
	})
	return errors.Join(err, failures)
}

// deleteValue deletes the value of a cleanup row unless it is in use, and returns the version that the row then has.
func (k Keeper) deleteValue(ctx context.Context, row *table.Row[cleanup]) (version string, err error) {
	version = row.Version
	if row.Value.Staged {
		// Of this write and an adoption, only one can succeed.
		withdraw := row.Replace(cleanup{Due: row.Value.Due})
		if err := k.Store.Write(ctx, withdraw); err != nil {
			return "", err
		}
		version = withdraw.Version
	}
	location := k.Org + "/" + row.Key.Sort
	used, err := k.InUse(ctx, location)
	if err != nil || used {
		return version, err
	}
	if err := k.Backend.Delete(ctx, location); err != nil {
		return "", fmt.Errorf("deleting the value at %s: %w", location, err)
	}
	return version, nil
}

// ignoreConflict drops the error of a cleanup row that has changed: its value was adopted, or another sweep has it.
func ignoreConflict(err error) error {
	if errors.Is(err, table.ErrConflict) {
		return nil
	}
	return err
}
