package table

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
)

// A Batch collects reads from several packages, so that they share one round trip.
// Add reads with Want and WantAll, perform them with Store.Read, and only then take the rows.
type Batch struct {
	keys     []Key
	decoders []func(item Item, found bool) error // One for each key.
	queries  []func(context.Context, *Store) error
	later    []func(next *Batch)
}

// Then adds a step that runs once the batch's rows have been read, for reads whose keys depend on them.
// What the steps add to next is read before Store.Read returns. If they add nothing, there is no second round trip.
func (b *Batch) Then(step func(next *Batch)) { b.later = append(b.later, step) }

// Wanted is a row that a batch has been asked to read.
type Wanted[T any] struct {
	row  Row[T]
	read bool
}

// Want adds the read of one row to a batch.
func Want[T any](b *Batch, key Key) *Wanted[T] {
	w := &Wanted[T]{row: Row[T]{Key: key}}
	b.keys = append(b.keys, key)
	b.decoders = append(b.decoders, w.fill)
	return w
}

func (w *Wanted[T]) fill(item Item, found bool) error {
	if found {
		if err := w.row.decode(item); err != nil {
			return err
		}
	}
	w.read = true
	return nil
}

// Row returns the row, which may be one that does not exist.
//
// It panics if the row has not been read. An unread row would look absent, and
// to the gate an absent row means "not blocked" and "not revoked".
func (w *Wanted[T]) Row() *Row[T] {
	if !w.read {
		panic(fmt.Sprintf("table: a row of %T is used, and its batch has not been read", w.row.Value))
	}
	return &w.row
}

// WantedRows are the rows of a query that a batch has been asked to read.
type WantedRows[T any] struct {
	rows map[string]*Row[T] // Nil until all have been read.
}

// WantAll adds a query to a batch.
func WantAll[T any](b *Batch, q Query) *WantedRows[T] { return wantRows[T](b, q, math.MaxInt) }

// WantFirst is WantAll for only the first q.Limit rows.
func WantFirst[T any](b *Batch, q Query) *WantedRows[T] { return wantRows[T](b, q, q.Limit) }

func wantRows[T any](b *Batch, q Query, most int) *WantedRows[T] {
	w := new(WantedRows[T])
	b.queries = append(b.queries, func(ctx context.Context, s *Store) error {
		rows := map[string]*Row[T]{}
		err := Walk(ctx, s, q, func(row *Row[T]) bool {
			rows[row.Key.Sort] = row
			return len(rows) < most
		})
		if err == nil {
			w.rows = rows
		}
		return err
	})
	return w
}

// Rows returns the rows by sort key. Like Wanted.Row, it panics if they have not been read.
func (w *WantedRows[T]) Rows() map[string]*Row[T] {
	if w.rows == nil {
		panic(fmt.Sprintf("table: rows of %T are used, and their batch has not been read", *new(T)))
	}
	return w.rows
}

// Read performs a batch's reads, side by side.
func (s *Store) Read(ctx context.Context, b *Batch) error {
	parts := make([]func() error, 0, len(b.queries)+1)
	for _, query := range b.queries {
		parts = append(parts, func() error { return query(ctx, s) })
	}
	if len(b.keys) > 0 {
		parts = append(parts, func() error { return s.readKeys(ctx, b) })
	}
	if err := Together(parts...); err != nil || len(b.later) == 0 {
		return err
	}
	var next Batch
	for _, step := range b.later {
		step(&next)
	}
	return s.Read(ctx, &next)
}

func (s *Store) readKeys(ctx context.Context, b *Batch) error {
	items, err := s.Get(ctx, b.keys...)
	if err != nil {
		return err
	}
	for i, key := range b.keys {
		item, found := items[key]
		if err := b.decoders[i](item, found); err != nil {
			return err
		}
	}
	return nil
}

// Together runs the parts of one round trip side by side, and waits for all of them.
// It returns the error of the first part, in the order given, that has one.
// The last part runs in the caller's goroutine, so put the longest there.
func Together(parts ...func() error) error {
	failures := make([]error, len(parts))
	var others sync.WaitGroup
	for i, part := range parts {
		if i == len(parts)-1 {
			failures[i] = part()
		} else {
			others.Go(func() { failures[i] = part() })
		}
	}
	others.Wait()
	return cmp.Or(failures...)
}
