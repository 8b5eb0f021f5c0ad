package table_test

import (
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/table"
)

func TestAWatcherHearsOfWritesToItsPartitionUntilItStops(t *testing.T) {
	store := table.New(check.Tables(t), time.Now)
	put := func(partition string) {
		check.Must(t, store.Write(t.Context(), table.Put(table.Key{Table: table.State, Partition: partition, Sort: "1"}, "")))
	}
	written, stop := store.Watch("relay#org#a")
	put("relay#org#b")
	check.Equal(t, "hints of another partition", len(written), 0)
	put("relay#org#a")
	put("relay#org#a")
	check.Equal(t, "hints of two writes", len(written), 1)
	<-written
	stop()
	put("relay#org#a")
	check.Equal(t, "hints once stopped", len(written), 0)
}

func TestExpiredTransientRowsLeaveTheMemory(t *testing.T) {
	engine, now := check.Tables(t), time.Now()
	store := table.New(engine, func() time.Time { return now })
	key := func(name string) table.Key {
		return table.Key{Table: table.State, Partition: "relay#org#" + name, Sort: "1"}
	}
	check.Must(t, store.Write(t.Context(), table.Put(key("brief"), "").Until(now.Add(time.Second))))
	check.Must(t, store.Write(t.Context(), table.Put(key("lasting"), "").Until(now.Add(time.Hour))))
	now = now.Add(time.Minute)
	check.Must(t, store.Write(t.Context(), table.Put(key("new"), "")))

	kept, err := engine.Get(t.Context(), []table.Key{key("brief"), key("lasting")})
	check.Must(t, err)
	if len(kept) != 1 || kept[0].Key != key("lasting") {
		t.Errorf("the engine has kept %v", kept)
	}
}
