package admin

import (
	"context"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/jobs"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
	"toolgate/shared/table"
)

const markTimeout = 3 * time.Second

// edit reads the part of the inventory that a change concerns, changes it, and
// has the rest recalculated in the background. Both functions run again if
// another writer gets there first.
func (s *service) edit(ctx context.Context, by *auth.Caller, read func(*registry.Inventory) error, change func(*registry.Changes) error) error {
	began := false
	err := table.Retry(ctx, func() error {
		inventory := registry.NewInventory(by.Org)
		if err := read(inventory); err != nil {
			return err
		}
		changes := registry.NewChanges(inventory, by.Actor(ctx), s.Store.Now())
		if err := change(changes); err != nil {
			return err
		}
		changes.Stale()
		began = true
		if changes.Announced {
			defer s.Wake(ctx, jobs.Job{Kind: jobs.Notify, Org: by.Org.ID})
		}
		return changes.Apply(ctx, s.Store, new(api.Counters))
	})
	if err == nil || began && s.markStale(ctx, by.Org.ID) == nil {
		s.Wake(ctx, jobs.Job{Kind: jobs.Recalculate, Org: by.Org.ID})
	}
	return err
}

// markStale follows a failure. A large change is several writes, of which only
// the last asks for a recalculation, and the first ones may have been stored.
func (s *service) markStale(ctx context.Context, org string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), markTimeout)
	defer cancel()
	return s.Store.Write(ctx, registry.MarkStale(org))
}

// one reads a member into a set. A deleted one is found too, so that its block can be lifted.
func one[T any](ctx context.Context, s *service, collection registry.Collection[T], set registry.Set[T], org, id string) (T, error) {
	row, err := table.Load[T](ctx, s.Store, collection.Key(org, id))
	if err == nil && !row.Found() {
		err = api.NotFound(collection.Noun, id)
	}
	if err == nil {
		set[id] = row
	}
	return row.Value, err
}

// getter is the handler that describes one member of a collection.
func getter[T any](s *service, collection registry.Collection[T]) rest.Handler[api.ByID, T] {
	return func(ctx context.Context, by *auth.Caller, in *api.ByID) (T, error) {
		row, err := collection.Load(ctx, s.Store, by.Org.ID, in.ID)
		return row.Value, err
	}
}
