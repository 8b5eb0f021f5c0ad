package table_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"toolgate/infra/e2e/long"
	"toolgate/shared/table"
	"toolgate/shared/table/bolt"
)

func TestTheFileIsPrivateLockedAndDurable(t *testing.T) {
	long.SkipIfShort(t)
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tables.db")
	first := openBolt(t, path)
	f := newFixture(t, first)
	op := table.Put(key("a"), "kept").Until(f.Now().Add(time.Hour))
	f.write(op)

	_, err := bolt.Open(path)
	equal(t, "a second open", fmt.Sprint(err), path+" is in use by another process")
	is(t, "close", first.Close(), nil)

	items, err := newFixture(t, openBolt(t, path)).Get(t.Context(), op.Key)
	is(t, "get", err, nil)
	equal(t, "the row after reopening", items[op.Key], op.Item)
	for _, name := range []string{path, path + ".journal"} {
		if info, err := os.Stat(name); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not private: %v, %v", name, info, err)
		}
	}
}

func TestSweepRemovesOnlyWhatHasExpired(t *testing.T) {
	t.Parallel()
	engine := openBolt(t, filepath.Join(t.TempDir(), "tables.db"))
	f := newFixture(t, engine)
	for _, name := range []table.Name{table.State, table.ToolCache} {
		put := func(sort string) table.Op { return table.Put(table.Key{Table: name, Partition: "p", Sort: sort}, sort) }
		f.write(put("a").Until(f.Now()), put("b").Until(f.Now()), put("later").Until(f.Now().Add(time.Second)), put("never"))
		is(t, "sweep", engine.Sweep(f.Now()), nil)
		stored, err := engine.Query(t.Context(), table.Query{Table: name, Partition: "p", Limit: 10})
		is(t, "query", err, nil)
		equal(t, string(name), sortKeys(stored), []string{"later", "never"})
	}
}

func TestSweepReachesTheEndOfALargeTable(t *testing.T) {
	t.Parallel()
	engine := openBolt(t, filepath.Join(t.TempDir(), "tables.db"))
	f := newFixture(t, engine)
	var want []string
	for batch := range 45 {
		ops := make([]table.Op, 100)
		for i := range ops {
			ops[i] = table.Put(key(fmt.Sprintf("%02d%02d", batch, i)), i).Until(f.Now())
		}
		ops[1].Expires, want = 0, append(want, ops[1].Sort)
		f.write(ops...)
	}
	is(t, "sweep", engine.Sweep(f.Now()), nil)
	equal(t, "rows", sortKeys(everyRow(t, engine, false)), want)
}

func TestLeasesEndWithTheProcessThatHeldThem(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tables.db")
	first := openBolt(t, path)
	f := newFixture(t, first)
	slot := table.Put(table.Key{Table: table.State, Partition: table.Partition(table.Lease, "org"), Sort: "1"}, "held").IfAbsent()
	equal(t, "a lease with another row", fmt.Sprint(f.Write(t.Context(), slot, table.Put(key("a"), 1))), "table: state: a transient row is written alone")
	f.write(slot)
	is(t, "close", first.Close(), nil)
	newFixture(t, openBolt(t, path)).write(table.Put(slot.Key, "held again").IfAbsent())
}

// Writers side by side share commits. Every other one is refused, by its last row.
func TestWritesThatShareACommitStayApart(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tables.db")
	first := openBolt(t, path)
	f := newFixture(t, first)
	var writers sync.WaitGroup
	var want []string
	for i := range 200 {
		name, refused := fmt.Sprintf("%03d", i), i%2 == 1
		last := table.Put(key(name+"b"), i)
		if refused {
			last = last.If("another version")
		} else {
			want = append(want, name+"a", name+"b")
		}
		writers.Go(func() {
			if err := f.Write(t.Context(), table.Put(key(name+"a"), i), last); errors.Is(err, table.ErrConflict) != refused || !refused && err != nil {
				t.Errorf("write %d: %v", i, err)
			}
		})
	}
	writers.Wait()
	is(t, "close", first.Close(), nil)
	if err := f.Write(t.Context(), table.Put(key("late"), 0)); err == nil || errors.Is(err, table.ErrConflict) {
		t.Errorf("a write to a closed file: %v", err)
	}
	stored, err := openBolt(t, path).Query(t.Context(), table.Query{Table: table.State, Partition: key("").Partition, Limit: 1000})
	is(t, "query", err, nil)
	equal(t, "rows after reopening", sortKeys(stored), want)
}
