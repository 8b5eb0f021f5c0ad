package registry

import (
	"context"
	"maps"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/table"
)

// A Collection is one sort of row in the registry table, by id.
type Collection[T any] struct {
	Noun      string
	partition string
}

// Key addresses a member's row.
func (c Collection[T]) Key(org, id string) table.Key {
	return table.Key{Table: table.Registry, Partition: table.Partition(c.partition, org), Sort: id}
}

// Want adds the read of a member, deleted or not, to a batch.
func (c Collection[T]) Want(b *table.Batch, org, id string) *table.Wanted[T] {
	return table.Want[T](b, c.Key(org, id))
}

// Load reads a member. One that is missing or deleted is a 404.
func (c Collection[T]) Load(ctx context.Context, store *table.Store, org, id string) (*table.Row[T], error) {
	row, err := table.Load[T](ctx, store, c.Key(org, id))
	if err == nil && (!row.Found() || Deleted(&row.Value)) {
		err = api.NotFound(c.Noun, id)
	}
	return row, err
}

// Query reads the collection in order of id.
func (c Collection[T]) Query(org string) table.Query {
	return table.Query{Table: table.Registry, Partition: c.Key(org, "").Partition}
}

// All reads every member, deleted or not.
func (c Collection[T]) All(ctx context.Context, store *table.Store, org string) (Set[T], error) {
	return c.Under(ctx, store, org, "")
}

// Under reads the members whose ids have a prefix.
func (c Collection[T]) Under(ctx context.Context, store *table.Store, org, prefix string) (Set[T], error) {
	var b table.Batch
	members := c.WantUnder(&b, org, prefix)
	if err := store.Read(ctx, &b); err != nil {
		return nil, err
	}
	return members.Rows(), nil
}

// WantUnder is Under as part of a batch.
func (c Collection[T]) WantUnder(b *table.Batch, org, prefix string) *table.WantedRows[T] {
	q := c.Query(org)
	q.Prefix = prefix
	return table.WantAll[T](b, q)
}

// Some reads those of the members that exist, deleted or not.
func (c Collection[T]) Some(ctx context.Context, store *table.Store, org string, ids ...string) (Set[T], error) {
	var b table.Batch
	wanted := map[string]*table.Wanted[T]{}
	for _, id := range ids {
		wanted[id] = c.Want(&b, org, id)
	}
	if err := store.Read(ctx, &b); err != nil {
		return nil, err
	}
	set := Set[T]{}
	for id, member := range wanted {
		if row := member.Row(); row.Found() {
			set[id] = row
		}
	}
	return set, nil
}

// An Inventoried member has an api.Item.
type Inventoried interface{ Base() *api.Item }

// Deleted reports whether a member is one that a person has removed.
func Deleted[T any](member *T) bool {
	item, ok := any(member).(Inventoried)
	return ok && item.Base().Deleted
}

// A Set is a collection in memory, by id.
type Set[T any] map[string]*table.Row[T]

// Get returns a member that is not deleted, or nil.
func (s Set[T]) Get(id string) *T {
	if row := s[id]; row != nil && !Deleted(&row.Value) {
		return &row.Value
	}
	return nil
}

// Stored returns a copy of a member, deleted or not, and whether there is one.
func (s Set[T]) Stored(id string) (member T, found bool) {
	if row := s[id]; row != nil {
		return row.Value, true
	}
	return member, false
}

// Sorted returns the members that are not deleted, in order of id.
func (s Set[T]) Sorted() []*T {
	members := make([]*T, 0, len(s))
	for _, id := range slices.Sorted(maps.Keys(s)) {
		if member := s.Get(id); member != nil {
			members = append(members, member)
		}
	}
	return members
}
