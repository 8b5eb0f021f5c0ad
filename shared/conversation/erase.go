package conversation

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"toolgate/shared/auth"
	"toolgate/shared/table"
)

const erasuresAtOnce = 16

// OwnerOf returns whose conversation has an id. It is not found if it has no turns.
func OwnerOf(ctx context.Context, store *table.Store, org, id string) (owner auth.Owner, found bool, err error) {
	q := query(org, id, partPrefix)
	q.Limit = 1
	rows, _, err := table.List[partRow](ctx, store, q)
	if err != nil || len(rows) == 0 {
		return owner, false, err
	}
	return auth.Owner{Org: org, Principal: rows[0].Principal, EndUser: rows[0].EndUser}, true, nil
}

// Erase deletes all of a conversation's parts, and returns how many there were. Pauses, stored responses and
// the replies to repeated requests are such parts, so they go too, and so do its vouchers.
// The record is the evidence of the erasure. It is written first, so that nothing goes without it.
// After an error, Erase can be called again.
func Erase(ctx context.Context, store *table.Store, org, id string, record table.Op) (parts int, err error) {
	if err := store.Write(ctx, record); err != nil {
		return 0, err
	}
	var b table.Batch
	wanted := table.WantAll[partRow](&b, query(org, id, partPrefix))
	links := table.WantAll[struct{}](&b, query(org, id, linksPrefix))
	approved := table.WantAll[struct{}](&b, query(org, id, approvedPrefix))
	if err := store.Read(ctx, &b); err != nil {
		return 0, err
	}
	// The parts go last, because they say whose conversation it is.
	if err := deleteRows(ctx, store, links, approved); err != nil {
		return 0, err
	}
	var group errgroup.Group
	group.SetLimit(erasuresAtOnce)
	for _, row := range wanted.Rows() {
		group.Go(func() error { return erasePart(ctx, store, org, id, row) })
	}
	return len(wanted.Rows()), group.Wait()
}

func deleteRows(ctx context.Context, store *table.Store, lists ...*table.WantedRows[struct{}]) error {
	var deletes []table.Op
	for _, list := range lists {
		for _, row := range list.Rows() {
			deletes = append(deletes, table.Delete(row.Key))
		}
	}
	for some := range slices.Chunk(deletes, table.MaxWriteItems) {
		if err := store.Write(ctx, some...); err != nil {
			return err
		}
	}
	return nil
}

// erasePart deletes a part's chunks before the rows that point to them, so that a failure strands nothing.
func erasePart(ctx context.Context, store *table.Store, org, id string, row *table.Row[partRow]) error {
	ops := append(row.Value.deletePointers(org), table.Delete(row.Key))
	if row.Value.FullKey != "" {
		full, err := table.Load[fullRow](ctx, store, key(org, id, row.Value.FullKey))
		if err != nil {
			return err
		}
		if err := store.DeleteBlob(ctx, full.Value.Full.Chunks); err != nil {
			return err
		}
		ops = append(ops, table.Delete(full.Key))
	}
	if err := store.DeleteBlob(ctx, row.Value.Outline.Chunks); err != nil {
		return err
	}
	return store.Write(ctx, ops...)
}

// DeletePart makes one part impossible to find. What it holds is erased too, unless a later part goes
// on from it, or a pause or a repeat still needs it. It then goes with those.
func DeletePart(ctx context.Context, store *table.Store, org string, ref PartRef) error {
	if err := hideOrErase(ctx, store, org, ref); err != nil {
		return err
	}
	var b table.Batch
	wanted := WantThread(&b, org, ref.Conversation, Extent{})
	if err := store.Read(ctx, &b); err != nil {
		return err
	}
	thread := wanted.all(store)
	row := thread.parts[partPrefix+ref.Part]
	if row == nil || !thread.leftOver(&row.Value) {
		return nil
	}
	keeper := Keeper{Store: store, Owner: auth.Owner{Org: org}}
	until := briefTerm(row.Value.NeededUntil).expires
	if full := thread.fulls[row.Value.FullKey]; full != nil {
		if err := keeper.renewFull(ctx, full, until); err != nil {
			return err
		}
	}
	return keeper.renewPart(ctx, row, until)
}

// leftOver reports whether a part has been deleted, and only a pause or a repeat can still need it.
func (t *Thread) leftOver(part *partRow) bool { return part.Deleted && len(t.Followers(part.ID)) == 0 }

func hideOrErase(ctx context.Context, store *table.Store, org string, ref PartRef) error {
	return table.Retry(ctx, func() error {
		var b table.Batch
		wanted := table.WantAll[partRow](&b, query(org, ref.Conversation, partPrefix))
		if err := store.Read(ctx, &b); err != nil {
			return err
		}
		rows := wanted.Rows()
		followers := map[string]int{}
		for _, row := range rows {
			followers[row.Value.Parent]++
		}
		inUse := func(p *partRow) bool { return followers[p.ID] > 0 || store.Now().Before(p.NeededUntil) }

		row := rows[partPrefix+ref.Part]
		if row != nil && inUse(&row.Value) {
			hidden := row.Value
			hidden.Deleted = true
			hidden.Pointers = nil
			return store.Write(ctx, append(row.Value.deletePointers(org), row.Replace(hidden).Until(hidden.ExpiresAt))...)
		}
		for row != nil {
			if err := erasePart(ctx, store, org, ref.Conversation, row); err != nil {
				return err
			}
			followers[row.Value.Parent]--
			row = rows[partPrefix+row.Value.Parent]
			if row != nil && (!row.Value.Deleted || inUse(&row.Value)) {
				break
			}
		}
		return nil
	})
}
