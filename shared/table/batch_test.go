package table_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"toolgate/shared/table"
)

var errEngine = errors.New("the engine has failed")

// A hookedEngine calls a hook before each read, and fails the read with the hook's error.
type hookedEngine struct {
	table.Engine
	beforeRead func() error
}

func (e hookedEngine) Get(ctx context.Context, keys []table.Key) ([]table.Item, error) {
	if err := e.beforeRead(); err != nil {
		return nil, err
	}
	return e.Engine.Get(ctx, keys)
}

func (e hookedEngine) Query(ctx context.Context, q table.Query) ([]table.Item, error) {
	if err := e.beforeRead(); err != nil {
		return nil, err
	}
	return e.Engine.Query(ctx, q)
}

// withThreeRows returns a store whose rows a1 and a2 hold text, and whose row a3 holds a number.
func withThreeRows(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t, openBolt(t, filepath.Join(t.TempDir(), "tables.db")))
	f.write(table.Put(key("a1"), "one"), table.Put(key("a2"), "two"), table.Put(key("a3"), 3))
	return f
}

// rowsUnder has pages of one row, so that a query can fail after it has read something.
func rowsUnder(prefix string) table.Query {
	return table.Query{Table: table.State, Partition: key("").Partition, Prefix: prefix, Limit: 1}
}

func panics(use func()) (panicked bool) {
	defer func() { panicked = recover() != nil }()
	use()
	return false
}

func TestABatchTellsWhatIsAbsentFromWhatIsUnread(t *testing.T) {
	f := withThreeRows(t)
	var b table.Batch
	present := table.Want[string](&b, key("a1"))
	again := table.Want[string](&b, key("a1"))
	absent := table.Want[string](&b, key("z"))
	all := table.WantAll[any](&b, rowsUnder("a"))
	none := table.WantAll[any](&b, rowsUnder("z"))
	equal(t, "an unread row panics", panics(func() { absent.Row() }), true)
	equal(t, "an unread query panics", panics(func() { none.Rows() }), true)

	is(t, "read", f.Read(t.Context(), &b), nil)
	equal(t, "a row that is wanted twice", []string{present.Row().Value, again.Row().Value}, []string{"one", "one"})
	equal(t, "an absent row", *absent.Row(), table.Row[string]{Key: key("z")})
	equal(t, "rows of every page", len(all.Rows()), 3)
	equal(t, "a row by its sort key", all.Rows()["a2"].Value, any("two"))
	equal(t, "rows of an empty query", len(none.Rows()), 0)

	late := table.Want[string](&b, key("a2"))
	equal(t, "a row that is wanted after the read panics", panics(func() { late.Row() }), true)
}

func TestWhatABatchFailedToReadPanics(t *testing.T) {
	f := withThreeRows(t)
	failing := table.New(hookedEngine{f.engine, func() error { return errEngine }}, f.Now)
	for name, store := range map[string]*table.Store{"the engine fails": failing, "a row is not text": f.Store} {
		var b table.Batch
		row := table.Want[string](&b, key("a3"))
		rows := table.WantAll[string](&b, rowsUnder("a"))
		equal(t, name+": the read fails", store.Read(t.Context(), &b) != nil, true)
		equal(t, name+": the row panics", panics(func() { row.Row() }), true)
		equal(t, name+": the query panics", panics(func() { rows.Rows() }), true)
	}
}

// In these tests synctest.Wait returns once every other goroutine is blocked, however slow the machine is.

func TestABatchsReadsRunSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		arrived, release := make(chan bool, 10), make(chan bool)
		store := table.New(hookedEngine{beforeRead: func() error {
			arrived <- true
			<-release
			return errEngine
		}}, time.Now)
		var b table.Batch
		table.Want[string](&b, key("a"))
		table.Want[string](&b, key("b"))
		table.WantAll[string](&b, rowsUnder("c"))
		table.WantAll[string](&b, rowsUnder("d"))

		done := make(chan error)
		go func() { done <- store.Read(t.Context(), &b) }()
		synctest.Wait()
		equal(t, "reads in flight: one for the rows, and one for each query", len(arrived), 3)
		close(release)
		is(t, "read", <-done, errEngine)
	})
}

func TestTogetherStartsEveryPartAndWaitsForThemAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := make(chan bool, 3)
		first, second, third := make(chan error, 1), make(chan error, 1), make(chan error, 1)
		part := func(result chan error) func() error {
			return func() error {
				started <- true
				return <-result
			}
		}
		done := make(chan error, 1)
		go func() { done <- table.Together(part(first), part(second), part(third)) }()
		synctest.Wait()
		equal(t, "parts that start before any ends", len(started), 3)

		third <- errors.New("the earliest failure, of a later part")
		synctest.Wait()
		second <- errEngine
		synctest.Wait()
		equal(t, "returns while a part still runs", len(done), 0)

		first <- nil
		is(t, "the first error in the order given", <-done, errEngine)
		is(t, "no parts", table.Together(), nil)
	})
}
