package table_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"toolgate/shared/table"
)

func TestConditions(t *testing.T) {
	t.Parallel()
	onBothEngines(t, func(t *testing.T, f *fixture) {
		for i, c := range []struct {
			row, expect string
			holds       bool
		}{
			{"missing", "absent", true}, {"missing", "its version", false},
			{"live", "absent", false}, {"live", "its version", true}, {"live", "another version", false},
			{"expiring", "absent", false}, {"expiring", "its version", true},
			{"expired", "absent", true}, {"expired", "its version", false},
		} {
			for _, after := range []string{"new", ""} {
				k := key(strconv.Itoa(i) + after)
				old := table.Put(k, "old")
				if left, expires := map[string]time.Duration{"expiring": time.Second, "expired": 0}[c.row]; expires {
					old = old.Until(f.Now().Add(left))
				}
				if c.row != "missing" {
					f.write(old)
				}
				op := table.Put(k, after)
				if after == "" {
					op = table.Delete(k)
				}
				want, wantErr := after, error(nil)
				if !c.holds {
					want, wantErr = f.text(k), table.ErrConflict
				}
				what := fmt.Sprintf("%+v, to be %q", c, after)
				is(t, what, f.Write(t.Context(), op.If(map[string]string{"its version": old.Version, "another version": "other"}[c.expect])), wantErr)
				equal(t, what, f.text(k), want)
			}
		}
	})
}

func TestAWriteIsAllOrNothing(t *testing.T) {
	t.Parallel()
	onBothEngines(t, func(t *testing.T, f *fixture) {
		record := table.Key{Table: table.Evidence, Partition: "e", Sort: "1"}
		guard := table.Put(key("guard"), "old")
		f.write(guard, table.Put(key("doomed"), "old"))
		change := func(version string) error {
			return f.Write(t.Context(), table.Put(record, "new"), table.Delete(key("doomed")), table.Put(guard.Key, "new").If(version))
		}
		rows := func() []string { return []string{f.text(record), f.text(key("doomed")), f.text(guard.Key)} }

		is(t, "a stale write", change("stale"), table.ErrConflict)
		equal(t, "rows after it", rows(), []string{"", "old", "old"})
		is(t, "a current write", change(guard.Version), nil)
		equal(t, "rows after it", rows(), []string{"new", "", "new"})
	})
}

// forgetful applies every write, and loses the replies to the first few.
type forgetful struct {
	table.Engine
	losses int
}

func (e *forgetful) Write(ctx context.Context, ops []table.Op, now time.Time) error {
	err := e.Engine.Write(ctx, ops, now)
	if e.losses--; err == nil && e.losses >= 0 {
		return io.ErrUnexpectedEOF
	}
	return err
}

func TestAWriteWhoseReplyWasLostCanBeRepeated(t *testing.T) {
	t.Parallel()
	onBothEngines(t, func(t *testing.T, f *fixture) {
		first := table.Put(key("a"), "first").IfAbsent()
		second := []table.Op{table.Put(key("a"), "second").If(first.Version), table.Put(key("b"), "second").IfAbsent()}
		losing := func(n int) *table.Store { return table.New(&forgetful{f.engine, n}, f.Now) }

		is(t, "one row", losing(2).WriteWithRetry(t.Context(), first), nil)
		is(t, "three losses", losing(3).WriteWithRetry(t.Context(), second...), io.ErrUnexpectedEOF)
		is(t, "two rows", losing(1).WriteWithRetry(t.Context(), second...), nil)
		is(t, "a repeat that has been overtaken", f.Write(t.Context(), first), table.ErrConflict)
		is(t, "another writer's equal value", f.Write(t.Context(), table.Put(key("b"), "second").IfAbsent()), table.ErrConflict)
		equal(t, "rows", []string{f.text(key("a")), f.text(key("b"))}, []string{"second", "second"})
	})
}

func TestOneOfManyRacingWritersWins(t *testing.T) {
	t.Parallel()
	onBothEngines(t, func(t *testing.T, f *fixture) {
		var writers sync.WaitGroup
		errs := make([]error, 12)
		for i := range errs {
			name := strconv.Itoa(i)
			writers.Go(func() {
				errs[i] = f.Write(t.Context(), table.Put(key(name), name), table.Put(key("prize"), name).IfAbsent())
			})
		}
		writers.Wait()
		winner := f.text(key("prize"))
		for i, err := range errs {
			if strconv.Itoa(i) != winner {
				is(t, "a loser", err, table.ErrConflict)
			}
		}
		items, err := f.Query(t.Context(), table.Query{Table: table.State, Partition: "p#org", Limit: 100})
		is(t, "query", err, nil)
		equal(t, "rows", sortKeys(items), []string{winner, "prize"})
	})
}

func TestRetryLosesNoUpdate(t *testing.T) {
	t.Parallel()
	onBothEngines(t, func(t *testing.T, f *fixture) {
		var writers errgroup.Group
		for range 6 {
			writers.Go(func() error {
				return table.Retry(t.Context(), func() error {
					row, err := table.Load[string](t.Context(), f.Store, key("tally"))
					if err != nil {
						return err
					}
					return f.Write(t.Context(), row.Replace(row.Value+"|"))
				})
			})
		}
		is(t, "writers", writers.Wait(), nil)
		equal(t, "tally", f.text(key("tally")), "||||||")
	})
}

func TestLimits(t *testing.T) {
	t.Parallel()
	onBothEngines(t, func(t *testing.T, f *fixture) {
		rows := func(n, size int) (ops []table.Op) {
			for i := range n {
				ops = append(ops, table.Put(key(strconv.Itoa(i)), strings.Repeat("x", size)))
			}
			return ops
		}
		at := func(partition, sort string) []table.Op {
			return []table.Op{table.Put(table.Key{Table: table.State, Partition: partition, Sort: sort}, "x")}
		}
		for _, c := range []struct {
			ops  []table.Op
			want string
		}{
			{rows(101, 1), "past the limit of 100"},
			{rows(1, table.MaxItemBytes), "past the limit of 409600"},
			{rows(11, 390<<10), "past the limit of 4194304"},
			{append(rows(1, 1), table.Delete(key("0"))), "names a row twice"},
			{at("", "s"), "empty or too long"},
			{at("p", ""), "empty or too long"},
			{at(strings.Repeat("p", 2049), "s"), "empty or too long"},
			{at("p", strings.Repeat("é", 513)), "empty or too long"},
			{at("p", "\xff"), "not UTF-8"},
			{append(rows(1, 1), table.Put(key("f"), func() {})), "cannot marshal"},
		} {
			err := f.Write(t.Context(), c.ops...)
			if errors.Is(err, table.ErrConflict) || !strings.Contains(strings.Replace(fmt.Sprint(err), "unable to", "cannot", 1), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		}
		equal(t, "a row of the refused writes", f.text(key("0")), "")

		longest := at(strings.Repeat("p", 2048), strings.Repeat("é", 512))
		f.write(longest...)
		f.write()
		equal(t, "the row with the longest key", f.text(longest[0].Key), "x")
	})
}
