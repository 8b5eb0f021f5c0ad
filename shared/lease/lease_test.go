package lease_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"toolgate/infra/e2e/long"
	"toolgate/shared/api"
	"toolgate/shared/lease"
	"toolgate/shared/table"
	"toolgate/shared/table/bolt"
)

type counted struct {
	table.Engine
	queries int
}

func (c *counted) Query(ctx context.Context, q table.Query) ([]table.Item, error) {
	c.queries++
	return c.Engine.Query(ctx, q)
}

func TestALargeCapIsExactAndSeldomQueried(t *testing.T) {
	long.SkipIfShort(t)
	const slots = 2000
	engine, err := bolt.Open(filepath.Join(t.TempDir(), "tables.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	watched := &counted{Engine: engine}
	store := table.New(watched, time.Now)
	for held := range slots {
		if _, err := lease.Acquire(t.Context(), store, "org", slots); err != nil {
			t.Fatalf("with %d held: %v", held, err)
		}
		// One guess would make about 250 queries by now, and eight make fewer than one.
		if held == slots/2 && watched.queries > 25 {
			t.Errorf("%d queries to fill half the slots", watched.queries)
		}
	}
	_, err = lease.Acquire(t.Context(), store, "org", slots)
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code != "concurrency_limit" {
		t.Errorf("with every slot held: %v", err)
	}
}
