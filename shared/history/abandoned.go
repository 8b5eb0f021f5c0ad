package history

import (
	"cmp"
	"context"
	"errors"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/evidence"
	"toolgate/shared/ids"
	"toolgate/shared/lease"
	"toolgate/shared/outbox"
	"toolgate/shared/table"
)

// A call is abandoned when the gateway allowed it, was to make it, and stopped before it had recorded an outcome.
// Nobody can tell whether such a call ran, so it is closed as unknown.
//
// Abandoned calls are found in two ways, neither of which adds a write to an ordinary call:
//
//   - Actions sort by time, so a sweep reads each one once, when its request must have ended.
//   - An approval is claimed long after its action was stored, so a claim leaves a Deadline.
//     So does each InputStage.

// RequestLifetime is the time after which the request that allowed a call is certainly over.
const RequestLifetime = lease.Duration

// sweepFor bounds one sweep of one organisation. The next sweep goes on where it stopped.
const sweepFor = 20 * time.Second

const abandonedReason = "The gateway stopped before it had recorded this call's outcome."

// A sweepCursor holds, for each shard, the id of the last action that a sweep has read.
type sweepCursor struct {
	After [ids.Shards]string `json:"after"`
}

func cursorKey(org string) table.Key {
	return table.Key{Table: table.State, Partition: table.Partition("actionsweep", org), Sort: "cursor"}
}

// ClaimDeadline returns the op that has an action looked at again once the request that claims it now is over.
func ClaimDeadline(a *Action, now time.Time) table.Op {
	return outbox.Deadline{ApprovalID: a.ApprovalID, ClaimedAction: a.ID, At: now.Add(RequestLifetime)}.Put(a.Org)
}

// SweepAbandoned closes an organisation's abandoned calls among the actions that no sweep has read yet.
func SweepAbandoned(ctx context.Context, store *table.Store, org string) error {
	cursor, err := table.Load[sweepCursor](ctx, store, cursorKey(org))
	if err != nil {
		return err
	}
	now := store.Now()
	s := sweep{store: store, org: org, allowedBefore: now.Add(-RequestLifetime), stopAt: now.Add(sweepFor)}
	reached, failure := s.run(ctx, cursor.Value)
	if reached == cursor.Value {
		return failure
	}
	err = store.Write(ctx, cursor.Replace(reached))
	if errors.Is(err, table.ErrConflict) { // Another sweep has read the same actions.
		return failure
	}
	return errors.Join(failure, err)
}

// RecoverAbandoned closes every call of an organisation that has no outcome, however recent.
// It is for a host that knows that no request is running: the local gateway, as it starts.
func RecoverAbandoned(ctx context.Context, store *table.Store, org string) error {
	cursor, err := table.Load[sweepCursor](ctx, store, cursorKey(org))
	if err != nil {
		return err
	}
	s := sweep{store: store, org: org, allowedBefore: store.Now().Add(RequestLifetime)}
	if _, err := s.run(ctx, cursor.Value); err != nil {
		return err
	}
	var failure error
	err = table.Walk(ctx, store, outbox.Deadlines(org), func(row *table.Row[outbox.Deadline]) bool {
		if id := row.Value.ClaimedAction; id != "" {
			failure = closeAbandoned(ctx, store, org, id, true)
		}
		return failure == nil
	})
	return cmp.Or(err, failure)
}

type sweep struct {
	store         *table.Store
	org           string
	allowedBefore time.Time // A call that was allowed since then may still be running.
	stopAt        time.Time // The zero time is never.
}

// run reads every shard from the cursor on, side by side. It returns how far it got, also with an error.
func (s sweep) run(ctx context.Context, cursor sweepCursor) (sweepCursor, error) {
	shards := make([]func() error, ids.Shards)
	for shard := range shards {
		shards[shard] = func() (err error) {
			cursor.After[shard], err = s.runShard(ctx, shard, cursor.After[shard])
			return err
		}
	}
	err := table.Together(shards...)
	return cursor, err
}

func (s sweep) runShard(ctx context.Context, shard int, after string) (reached string, err error) {
	end := ids.Before(idPrefix, s.allowedBefore)
	q := table.Query{Table: table.State, Partition: partition(s.org, shard), After: after, Limit: searchRows}
	reached = after
	var failure error
	err = table.Walk(ctx, s.store, q, func(row *table.Row[Action]) bool {
		outOfTime := !s.stopAt.IsZero() && s.store.Now().After(s.stopAt)
		if row.Key.Sort >= end || outOfTime {
			return false
		}
		// A recent claim is left to its deadline.
		if a := &row.Value; a.AwaitsOutcome() && !a.claimedSince(s.allowedBefore) {
			failure = CloseIfAbandoned(ctx, s.store, s.org, a.ID)
		}
		if failure != nil {
			return false
		}
		reached = row.Key.Sort
		return true
	})
	return reached, cmp.Or(err, failure)
}

// AwaitsOutcome reports whether the gateway owes the action an outcome.
// At the actions door it owes none: the agent makes the call, and reports when it likes.
func (a *Action) AwaitsOutcome() bool {
	return a.Allowed() && a.Call.Status == "" && a.Call.Door != string(api.DoorActions)
}

func (a *Action) claimedSince(t time.Time) bool {
	return a.Claim != nil && a.Claim.EvidenceID >= evidence.FirstID(t)
}

// CloseIfAbandoned records the outcome unknown, with evidence, if an action still lacks one.
// The request that allowed the call must be over. A call that has waited for input in vain ends as an error.
func CloseIfAbandoned(ctx context.Context, store *table.Store, org, id string) error {
	return closeAbandoned(ctx, store, org, id, false)
}

// closeAbandoned leaves an InputStage to its own deadline, unless it needs a request and none is running.
func closeAbandoned(ctx context.Context, store *table.Store, org, id string, noneRunning bool) error {
	return table.Retry(ctx, func() error {
		row, err := table.Load[Action](ctx, store, Key(org, id))
		if err != nil || !row.Value.AwaitsOutcome() {
			return err
		}
		a := &row.Value
		if store.Now().Before(a.Input.Until) && (a.Input.Waiting || !noneRunning) {
			return nil
		}
		claimed, err := table.Load[approval.Approval](ctx, store, approval.Key(org, a.ApprovalID))
		if err != nil {
			return err
		}
		// The record names the call's own principal, so that searches and usage find it with the decision.
		end := Ending{Status: api.CallUnknown, By: a.Actor, At: store.Now(), Reason: abandonedReason}
		if a.Input.Waiting {
			end = a.Unanswered(store.Now())
		}
		put, others := a.Finish(end, claimed)
		return store.Write(ctx, append(others, put.If(row.Version))...)
	})
}
