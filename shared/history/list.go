package history

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"toolgate/shared/api"
	"toolgate/shared/ids"
	"toolgate/shared/table"
)

// pageRows is small, since each row can hold 200 KB of arguments.
const pageRows = 200

func latestFirst(org string, shard int) table.Query {
	return table.Query{Table: table.State, Partition: partition(org, shard), Descending: true, Limit: pageRows}
}

// Recent shows visit an organisation's actions since a time, in no order. If there
// are more than about limit, it shows the latest and reports that it left some out.
func Recent(
	ctx context.Context, store *table.Store, org string, since time.Time, limit int, visit func(*Action) error,
) (truncated bool, err error) {
	earliest := ids.Before(idPrefix, since)
	for shard := range ids.Shards {
		room := limit/ids.Shards + 1
		var failure error
		err := table.Walk(ctx, store, latestFirst(org, shard), func(row *table.Row[Action]) bool {
			if row.Key.Sort < earliest {
				return false
			}
			if room == 0 {
				truncated = true
				return false
			}
			room--
			failure = visit(&row.Value)
			return failure == nil
		})
		if err := cmp.Or(err, failure); err != nil {
			return false, err
		}
	}
	return truncated, nil
}

// A search reads a few rows of every shard at a time, and stops early so that it always answers in time.
const (
	searchRows = 50
	searchFor  = 10 * time.Second
)

// Latest returns up to limit actions that keep accepts, latest first. They are older than the action
// with the id before, unless that is "". If there may be more, next is the before from which to go on.
func Latest(
	ctx context.Context, store *table.Store, org, before string, limit int, keep func(api.Action) bool,
) (found []api.Action, next string, err error) {
	start := store.Now()
	for {
		actions, reached, err := mergeShards(ctx, store, org, before)
		if err != nil {
			return nil, "", err
		}
		for _, action := range actions {
			if keep(action) {
				found = append(found, action)
			}
		}
		if len(found) > limit {
			return found[:limit], found[limit-1].ID, nil
		}
		if reached == "" || store.Now().Sub(start) > searchFor {
			return found, reached, nil
		}
		before = reached
	}
}

// mergeShards reads a page of every shard. It returns all actions from before one id down
// to the id that it reached, latest first. That id is "" if there are no older actions.
func mergeShards(
	ctx context.Context, store *table.Store, org, before string,
) (actions []api.Action, reached string, err error) {
	pages := make([][]api.Action, ids.Shards)
	pageEnds := make([]string, ids.Shards)
	var group errgroup.Group
	for shard := range ids.Shards {
		group.Go(func() error {
			q := latestFirst(org, shard)
			q.After, q.Limit = before, searchRows
			rows, end, err := table.List[Action](ctx, store, q)
			for i := range rows {
				pages[shard] = append(pages[shard], rows[i].Show())
			}
			pageEnds[shard] = end
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, "", err
	}
	reached = slices.Max(pageEnds) // Past this, some shard has rows that were not read.
	actions = slices.DeleteFunc(slices.Concat(pages...), func(a api.Action) bool { return a.ID < reached })
	slices.SortFunc(actions, func(a, b api.Action) int { return strings.Compare(b.ID, a.ID) })
	return actions, reached, nil
}
