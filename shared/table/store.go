package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// DynamoDB's limits, which hold on every engine.
const (
	MaxItemBytes  = 400 << 10
	MaxWriteItems = 100
	MaxWriteBytes = 4 << 20

	maxPartitionBytes = 2048
	maxSortBytes      = 1024
	attributeBytes    = 64 // Attribute names, the version, the format and the expiry.
)

// A Store reads and writes rows through an engine.
type Store struct {
	engine Engine
	now    func() time.Time

	watchers watchers
}

// New returns a Store whose rows expire by the given clock.
func New(engine Engine, now func() time.Time) *Store { return &Store{engine: engine, now: now} }

// Now is the time by which rows expire, and so the time that records carry.
func (s *Store) Now() time.Time { return s.now().UTC().Truncate(time.Millisecond) }

// Get reads rows in one round trip. Those that do not exist, or have expired,
// are missing from the result.
func (s *Store) Get(ctx context.Context, keys ...Key) (map[Key]Item, error) {
	distinct := make([]Key, 0, len(keys))
	seen := make(map[Key]bool, len(keys))
	for _, key := range keys {
		if !seen[key] && key.check() == nil { // No row can have an invalid key.
			seen[key] = true
			distinct = append(distinct, key)
		}
	}
	if len(distinct) == 0 {
		return map[Key]Item{}, nil
	}
	items, err := s.engine.Get(ctx, distinct)
	if err != nil {
		return nil, fmt.Errorf("table: get: %w", err)
	}
	found := make(map[Key]Item, len(items))
	for _, item := range items {
		if item.Live(s.now()) {
			found[item.Key] = item
		}
	}
	return found, nil
}

// Query returns up to q.Limit live rows, and fewer only at the end.
func (s *Store) Query(ctx context.Context, q Query) ([]Item, error) {
	if err := q.check(); err != nil {
		return nil, err
	}
	var live []Item
	for {
		items, err := s.engine.Query(ctx, q)
		if err != nil {
			return nil, fmt.Errorf("table: query: %w", err)
		}
		last := len(items) < q.Limit
		if !last {
			q.After = items[len(items)-1].Sort
		}
		live = append(live, slices.DeleteFunc(items, func(i Item) bool { return !i.Live(s.now()) })...)
		if last || len(live) >= q.Limit {
			return live[:min(len(live), q.Limit)], nil
		}
	}
}

// Write applies every op or none. The error is ErrConflict if a condition did
// not hold. After any other error the write may or may not have happened.
func (s *Store) Write(ctx context.Context, ops ...Op) error {
	if err := checkWrite(ops); err != nil || len(ops) == 0 {
		return err
	}
	err := s.engine.Write(ctx, ops, s.now())
	if err != nil && !errors.Is(err, ErrConflict) {
		return fmt.Errorf("table: write: %w", err)
	}
	if err == nil && !ops[0].Delete && IsTransient(ops[0].Partition) {
		s.watchers.notify(ops[0].Partition)
	}
	return err
}

// WriteWithRetry is Write for what would be costly to lose. It tries again after
// a fault, which is safe because each put accepts its own version.
func (s *Store) WriteWithRetry(ctx context.Context, ops ...Op) error {
	for attempt := 1; ; attempt++ {
		err := s.Write(ctx, ops...)
		if err == nil || errors.Is(err, ErrConflict) || attempt == 3 || Backoff(ctx, attempt) != nil {
			return err
		}
	}
}

func checkWrite(ops []Op) error {
	if len(ops) > MaxWriteItems {
		return fmt.Errorf("table: a write of %d rows is past the limit of %d", len(ops), MaxWriteItems)
	}
	total := 0
	for i, op := range ops {
		if err := errors.Join(op.err, op.check()); err != nil {
			return fmt.Errorf("table: %s: %w", op.Table, err)
		}
		if slices.ContainsFunc(ops[:i], func(other Op) bool { return other.Key == op.Key }) {
			return fmt.Errorf("table: %s: one write names a row twice", op.Table)
		}
		if len(ops) > 1 && IsTransient(op.Partition) {
			return fmt.Errorf("table: %s: a transient row is written alone", op.Table)
		}
		size := len(op.Partition) + len(op.Sort) + len(op.Value) + attributeBytes
		if size > MaxItemBytes {
			return fmt.Errorf("table: %s: a row of %d bytes is past the limit of %d", op.Table, size, MaxItemBytes)
		}
		total += size
	}
	if total > MaxWriteBytes {
		return fmt.Errorf("table: a write of %d bytes is past the limit of %d", total, MaxWriteBytes)
	}
	return nil
}

func (k Key) check() error {
	if !slices.Contains(Names(), k.Table) {
		return errors.New("there is no such table")
	}
	if k.Partition == "" || k.Sort == "" || len(k.Partition) > maxPartitionBytes || len(k.Sort) > maxSortBytes {
		return errors.New("a key is empty or too long")
	}
	if !utf8.ValidString(k.Partition) || !utf8.ValidString(k.Sort) {
		return errors.New("a key is not UTF-8")
	}
	return nil
}

// check refuses what DynamoDB would: a query starts at a valid key that has its prefix.
func (q Query) check() error {
	start := Key{Table: q.Table, Partition: q.Partition, Sort: cmp.Or(q.After, q.Prefix, "any")}
	if q.Limit < 1 || start.check() != nil || !utf8.ValidString(q.Prefix) || !strings.HasPrefix(start.Sort, q.Prefix) {
		return errors.New("table: invalid query")
	}
	return nil
}

// Retry runs change, which reads rows and writes them back on condition,
// again each time that it loses a race.
func Retry(ctx context.Context, change func() error) error {
	for attempt := 1; ; attempt++ {
		err := change()
		if !errors.Is(err, ErrConflict) || attempt == 20 {
			return err
		}
		if err := Backoff(ctx, attempt); err != nil {
			return err
		}
	}
}

// Backoff waits a random time that grows with the attempt, up to a quarter of a second.
func Backoff(ctx context.Context, attempt int) error {
	select {
	case <-time.After(rand.N(4 * time.Millisecond << min(attempt, 6))):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
