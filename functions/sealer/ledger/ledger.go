// Package ledger is an organisation's sealed log, as it is stored.
//
// Everything that changes the log is one write, conditional on the head row, so
// sealers may race and may die at any point. A pending record is deleted only
// after that write. One that is found again, because its sealer died or its
// writer repeated a write whose reply was lost, is recognised and not sealed twice.
package ledger

import (
	"context"
	"errors"
	"fmt"

	"toolgate/shared/evidence"
	"toolgate/shared/evidence/proof"
	"toolgate/shared/outbox"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// A Log is one organisation's evidence. It is for one request or job, since it
// keeps the private key once it has read it.
type Log struct {
	store   *table.Store
	secrets vault.Backend
	actor   evidence.Actor
	signer  *signer
}

// New returns the log of the actor's organisation.
func New(store *table.Store, secrets vault.Backend, actor evidence.Actor) *Log {
	return &Log{store: store, secrets: secrets, actor: actor}
}

// A Head is the log as it stands.
type Head struct {
	proof.Tree
	Checkpoint string `json:"checkpoint"`
	Key        int    `json:"key"`    // The number of the key that signs.
	Secret     string `json:"secret"` // Where its private half is.
}

func (l *Log) key(kind, sort string) table.Key {
	return table.Key{Table: table.Evidence, Partition: table.Partition(kind, l.actor.Org), Sort: sort}
}

func (l *Log) query(kind string) table.Query {
	return table.Query{Table: table.Evidence, Partition: l.key(kind, "").Partition}
}

// number writes a number so that sort keys are in its order.
func number[N int | int64](n N) string { return fmt.Sprintf("%019d", n) }

// Head returns the log as it stands. A log that is asked for the first time gets
// its first key, and a checkpoint of no records.
func (l *Log) Head(ctx context.Context) (Head, error) {
	row, err := l.head(ctx)
	return row.Value, err
}

func (l *Log) head(ctx context.Context) (row *table.Row[Head], err error) {
	err = table.Retry(ctx, func() error {
		if row, err = table.Load[Head](ctx, l.store, l.key("head", "head")); err != nil || row.Found() {
			return err
		}
		return l.install(ctx, row, nil, evidence.SigningKeyCreated, "")
	})
	return row, err
}

// Announce owes the latest checkpoint to the notifications, once, and reports whether it was new.
func (l *Log) Announce(ctx context.Context) (announced bool, err error) {
	err = table.Retry(ctx, func() error {
		var b table.Batch
		wantedHead := table.Want[Head](&b, l.key("head", "head"))
		wantedLast := table.Want[string](&b, l.key("head", "announced"))
		if err := l.store.Read(ctx, &b); err != nil {
			return err
		}
		head, last := wantedHead.Row(), wantedLast.Row()
		if announced = last.Value != head.Value.Checkpoint; !announced {
			return nil
		}
		return l.store.Write(ctx, last.Replace(head.Value.Checkpoint), outbox.AnnounceCheckpoint(l.actor.Org, l.store.Now(), head.Value.Checkpoint, head.Value.Size))
	})
	return announced && err == nil, err
}

// commit makes a write whose first op puts a row that never changes. If another
// sealer was first, it calls undo. A conflict alone does not show that: a write
// that is repeated after its reply was lost conflicts with those that followed it.
func (l *Log) commit(ctx context.Context, undo func() error, ops ...table.Op) error {
	err := l.store.WriteWithRetry(ctx, ops...)
	if err == nil {
		return nil
	}
	rows, unread := l.store.Get(ctx, ops[0].Key)
	switch {
	case unread != nil:
		return unread
	case rows[ops[0].Key].Version == ops[0].Version:
		return nil
	case errors.Is(err, table.ErrConflict):
		_ = undo() // What is left over is never read.
	}
	return err
}
