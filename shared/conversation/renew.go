package conversation

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"toolgate/shared/table"
)

const renewalsAtOnce = 16

// Renew keeps a conversation that is in use from expiring. It rewrites those rows of the thread
// that would expire too soon, which each does at most once a day, and usually does nothing.
//
// The parts in waiting belong to a turn that has paused again. They are kept until neededUntil even if they are brief.
func (k Keeper) Renew(ctx context.Context, t *Thread, waiting []string, neededUntil time.Time) error {
	isWaiting := map[string]bool{}
	for _, id := range waiting {
		isWaiting[id] = true
	}
	var group errgroup.Group
	group.SetLimit(renewalsAtOnce)
	for _, row := range t.parts {
		part := &row.Value
		if (k.Retention == 0 || t.leftOver(part)) && !isWaiting[part.ID] {
			continue
		}
		long := k.longTerm(neededUntil)
		if part.ExpiresAt.Before(long.needed) {
			group.Go(func() error { return k.renewPart(ctx, row, long.expires) })
		}
		full, fullTerm := t.fulls[part.FullKey], long
		if part.Brief {
			fullTerm = briefTerm(neededUntil)
		}
		if full != nil && (!part.Brief || isWaiting[part.ID]) && full.Value.ExpiresAt.Before(fullTerm.needed) {
			group.Go(func() error { return k.renewFull(ctx, full, fullTerm.expires) })
		}
	}
	return group.Wait()
}

func (k Keeper) renewPart(ctx context.Context, row *table.Row[partRow], until time.Time) error {
	renewed := row.Value
	renewed.ExpiresAt = until
	var err error
	if renewed.Outline, err = row.Value.Outline.keptUntil(ctx, k.Store, k.Owner.Org, until); err != nil {
		return err
	}
	ops := append(renewed.putPointers(k.Owner.Org), row.Replace(renewed).Until(until))
	return k.replace(ctx, ops, row.Value.Outline, renewed.Outline)
}

func (k Keeper) renewFull(ctx context.Context, row *table.Row[fullRow], until time.Time) error {
	full, err := row.Value.Full.keptUntil(ctx, k.Store, k.Owner.Org, until)
	if err != nil {
		return err
	}
	return k.replace(ctx, []table.Op{row.Replace(fullRow{full, until}).Until(until)}, row.Value.Full, full)
}

// replace writes a renewed row, and deletes whichever copy of its chunks nothing then points to.
// The write is conditional, so it cannot bring back a row that has been erased meanwhile.
func (k Keeper) replace(ctx context.Context, ops []table.Op, old, renewed packed) error {
	err := k.Store.Write(ctx, ops...)
	switch {
	case err == nil:
		return k.Store.DeleteBlob(ctx, old.Chunks)
	case errors.Is(err, table.ErrConflict):
		return k.Store.DeleteBlob(ctx, renewed.Chunks)
	}
	return err
}
