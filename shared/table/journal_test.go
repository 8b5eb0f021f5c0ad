package table_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/long"
	"toolgate/shared/table"
	"toolgate/shared/table/bolt"
)

// crash returns the path of a copy of an open file and its journal, as a killed process would leave them.
func crash(t *testing.T, path string, damage func(journal []byte) []byte) string {
	t.Helper()
	left := filepath.Join(t.TempDir(), "tables.db")
	for suffix, edit := range map[string]func([]byte) []byte{"": bytes.Clone, ".journal": damage} {
		data, err := os.ReadFile(path + suffix)
		is(t, "read", err, nil)
		is(t, "copy", os.WriteFile(left+suffix, edit(data), 0o600), nil)
	}
	return left
}

func everyRow(t *testing.T, engine table.Engine, descending bool) []table.Item {
	t.Helper()
	items, err := engine.Query(t.Context(), table.Query{Table: table.State, Partition: key("").Partition, Limit: 10_000, Descending: descending})
	is(t, "query", err, nil)
	if descending {
		slices.Reverse(items)
	}
	return items
}

// The sizes fill the journal several times over, and some writes are larger than all of it.
func TestAWriteThatReturnedOutlivesTheProcess(t *testing.T) {
	long.SkipIfShort(t)
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tables.db")
	f, random := newFixture(t, openBolt(t, path)), rand.New(rand.NewPCG(1, 2))
	want := map[string]table.Item{}
	for step := range 240 {
		var ops []table.Op
		size, deletes := []int{10, 3000, 3000, 40_000}[random.IntN(4)], random.IntN(40) == 0
		if step%100 == 99 {
			size = 300_000
		}
		for _, n := range random.Perm(40)[:2] {
			op := table.Put(key(fmt.Sprint(n)), strings.Repeat("x", size)).If(want[fmt.Sprint(n)].Version)
			if want[op.Sort] = op.Item; deletes {
				op = table.Delete(op.Key)
				delete(want, op.Sort)
			}
			ops = append(ops, op)
		}
		if f.write(ops...); step%20 != 19 {
			continue
		}
		rows := slices.SortedFunc(maps.Values(want), func(a, b table.Item) int { return strings.Compare(a.Sort, b.Sort) })
		path = crash(t, path, bytes.Clone)
		for _, engine := range []table.Engine{f.engine, openBolt(t, path)} {
			if f = newFixture(t, engine); !reflect.DeepEqual(everyRow(t, engine, step%40 == 19), rows) {
				t.Fatalf("after write %d the rows are not those written", step)
			}
		}
	}
}

func TestAWriteThatWasCutOffIsUndoneWhole(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tables.db")
	f := newFixture(t, openBolt(t, path))
	f.write(table.Put(key("a"), "first"))
	f.write(table.Put(key("b"), "second"), table.Put(key("c"), "third"))
	for name, damage := range map[string]func([]byte) []byte{
		"short":        func(journal []byte) []byte { return journal[:bytes.Index(journal, []byte("third"))] },
		"a stale page": func(journal []byte) []byte { return bytes.Replace(journal, []byte("second"), make([]byte, 6), 1) },
	} {
		left := crash(t, path, damage)
		again := newFixture(t, openBolt(t, left))
		equal(t, name, sortKeys(everyRow(t, again.engine, false)), []string{"a"})
		again.write(table.Put(key("d"), "fourth"))
		equal(t, name+", and then a write", sortKeys(everyRow(t, openBolt(t, crash(t, left, bytes.Clone)), false)), []string{"a", "d"})
	}
}

func TestAJournalThatWouldLoseWritesIsRefused(t *testing.T) {
	t.Parallel()
	path, other := filepath.Join(t.TempDir(), "tables.db"), filepath.Join(t.TempDir(), "tables.db")
	f := newFixture(t, openBolt(t, path))
	newFixture(t, openBolt(t, other)).write(table.Put(key("a"), "another's"))
	f.write(table.Put(key("a"), "first"))
	f.write(table.Put(key("b"), "second"))
	left := map[string]string{
		"is missing": crash(t, path, bytes.Clone), "is newer than the tables": crash(t, path, bytes.Clone), "belongs to other tables": crash(t, path, bytes.Clone),
		"is damaged": crash(t, path, func(journal []byte) []byte { return bytes.Replace(journal, []byte("first"), []byte("fir5t"), 1) }),
	}
	f.write(table.Delete(key("b")))
	f.write(table.Put(key("c"), "third"))
	is(t, "remove", os.Remove(left["is missing"]+".journal"), nil)
	is(t, "swap", os.Rename(crash(t, path, bytes.Clone)+".journal", left["is newer than the tables"]+".journal"), nil)
	is(t, "swap", os.Rename(crash(t, other, bytes.Clone)+".journal", left["belongs to other tables"]+".journal"), nil)
	for fault, path := range left {
		_, err := bolt.Open(path)
		equal(t, "opening", fmt.Sprint(err), path+".journal should hold the latest writes, and "+fault+": put the right one back, or give them up by making it an empty file")
		is(t, "empty", os.WriteFile(path+".journal", nil, 0o600), nil)
		newFixture(t, openBolt(t, path)).write(table.Put(key("d"), "fourth"))
		equal(t, fault+", and was given up", sortKeys(everyRow(t, openBolt(t, crash(t, path, bytes.Clone)), false)), []string{"d"})
	}
}

func TestAClosedFileNeedsNoJournal(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tables.db")
	engine := openBolt(t, path)
	newFixture(t, engine).write(table.Put(key("a"), "kept"))
	is(t, "close", engine.Close(), nil)
	_, err := os.Stat(path + ".journal")
	is(t, "the journal", err, fs.ErrNotExist)
	equal(t, "rows", sortKeys(everyRow(t, openBolt(t, path), false)), []string{"a"})
}

// The Store refuses what makes these fail halfway, so they go to the engine itself.
func TestHalfAWriteIsNeverSeen(t *testing.T) {
	t.Parallel()
	for name, bad := range map[string]table.Op{
		"an error": table.Put(key(strings.Repeat("x", 40_000)), "past bbolt's limit"),
		"a panic":  table.Put(table.Key{Partition: "p", Sort: "s"}, "in no table"),
	} {
		path := filepath.Join(t.TempDir(), "tables.db")
		engine := openBolt(t, path)
		f := newFixture(t, engine)
		f.write(table.Put(key("a"), "whole"))
		if f.Write(t.Context(), bad) == nil {
			t.Errorf("%s: the store took the write", name)
		}
		func() {
			defer func() { _ = recover() }()
			_ = engine.Write(t.Context(), []table.Op{table.Put(key("b"), "half"), table.Delete(key("a")), bad}, f.Now())
		}()
		if _, err := f.Get(t.Context(), key("b")); !strings.Contains(fmt.Sprint(err), "until the gateway is started again") || engine.Close() == nil {
			t.Errorf("%s: the tables are still in use: %v", name, err)
		}
		equal(t, name, sortKeys(everyRow(t, openBolt(t, path), false)), []string{"a"})
	}
}

func TestAQueryGoesBackwardsPastDeletedPages(t *testing.T) {
	t.Parallel()
	engine := openBolt(t, filepath.Join(t.TempDir(), "tables.db"))
	f := newFixture(t, engine)
	var puts, deletes []table.Op
	for i := range 100 {
		op := table.Put(key(fmt.Sprintf("%02d", i)), strings.Repeat("x", 6000))
		puts, deletes = append(puts, op), append(deletes, table.Delete(op.Key))
	}
	f.write(puts...)
	f.write(deletes[1:99]...)
	equal(t, "rows", sortKeys(everyRow(t, engine, true)), []string{"00", "99"})
}
