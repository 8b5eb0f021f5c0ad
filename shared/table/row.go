package table

import (
	"context"
	"fmt"
)

// A Row is a decoded record and the version that it was read at.
type Row[T any] struct {
	Key     Key
	Version string // "" if there is no such row.
	Value   T
}

// Found reports whether the row exists.
func (r *Row[T]) Found() bool { return r.Version != "" }

// Replace returns a put of value that succeeds only if the row is still as it was read.
func (r *Row[T]) Replace(value T) Op { return Put(r.Key, value).If(r.Version) }

func (r *Row[T]) decode(item Item) (err error) {
	if item.Format > Format {
		return fmt.Errorf("table: a row in %s has format %d, which needs a later Toolgate", item.Table, item.Format)
	}
	if r.Value, err = Decode[T](item.Value); err != nil {
		return fmt.Errorf("table: a row in %s cannot be read: %w", item.Table, err)
	}
	r.Key, r.Version = item.Key, item.Version
	return nil
}

// Load reads one row. With an error the row is empty, and says nothing about what is stored.
func Load[T any](ctx context.Context, s *Store, key Key) (*Row[T], error) {
	var b Batch
	wanted := Want[T](&b, key)
	if err := s.Read(ctx, &b); err != nil {
		return &Row[T]{Key: key}, err
	}
	return wanted.Row(), nil
}

// List returns a page of records, and the q.After of the next page, or "" at the end.
func List[T any](ctx context.Context, s *Store, q Query) (records []T, next string, err error) {
	if err := q.check(); err != nil {
		return nil, "", err
	}
	limit := q.Limit
	q.Limit++
	items, err := s.Query(ctx, q)
	if err != nil {
		return nil, "", err
	}
	if len(items) > limit {
		items, next = items[:limit], items[limit-1].Sort
	}
	records = make([]T, len(items))
	for i, item := range items {
		var row Row[T]
		if err := row.decode(item); err != nil {
			return nil, "", err
		}
		records[i] = row.Value
	}
	return records, next, nil
}

// walkPage is how many rows Walk reads at a time, if its query does not say.
const walkPage = 1000

// Walk shows visit each row of a query, page after page, until it returns false.
func Walk[T any](ctx context.Context, s *Store, q Query, visit func(*Row[T]) bool) error {
	if q.Limit == 0 {
		q.Limit = walkPage
	}
	for {
		items, err := s.Query(ctx, q)
		if err != nil {
			return err
		}
		for _, item := range items {
			row := new(Row[T])
			if err := row.decode(item); err != nil || !visit(row) {
				return err
			}
		}
		if len(items) < q.Limit {
			return nil
		}
		q.After = items[len(items)-1].Sort
	}
}
