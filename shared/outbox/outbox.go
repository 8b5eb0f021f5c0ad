// Package outbox is work for after the reply, stored in the same transaction
// as its cause, so that a crash can delay it and never lose it.
package outbox

import (
	"context"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/ids"
	"toolgate/shared/table"
)

// kept outlasts every retry of a notification.
const kept = 3 * 24 * time.Hour

// An Event is something that notifications are owed for.
type Event struct {
	ID   string        `json:"id"`
	Type api.EventType `json:"type"`
	At   time.Time     `json:"at"`
	// An approval is read when it is sent, so that its arguments are stored once.
	ApprovalID string        `json:"approval_id,omitzero"`
	State      string        `json:"state,omitzero"` // That a decision led to. The approval may have moved on by then.
	Data       api.EventData `json:"data,omitzero"`
}

func query(org, prefix string) table.Query {
	return table.Query{Table: table.State, Partition: table.Partition("outbox", org), Prefix: prefix}
}

func key(org, sort string) table.Key {
	return table.Key{Table: table.State, Partition: query(org, "").Partition, Sort: sort}
}

// Events is the query of an organisation's events, oldest first.
func Events(org string) table.Query { return query(org, "msg_") }

// Put returns the put of the event.
func (e Event) Put(org string) table.Op { return table.Put(key(org, e.ID), e).Until(e.At.Add(kept)) }

// Announce returns the put of a new event that carries its own data.
func Announce(org string, now time.Time, kind api.EventType, data api.EventData) table.Op {
	return Event{ID: ids.Ordered("msg", now), Type: kind, At: now, Data: data}.Put(org)
}

// AnnounceApproval returns the put of a new event about an approval that waits for a reviewer.
func AnnounceApproval(org string, now time.Time, approvalID string) table.Op {
	return Event{ID: ids.Ordered("msg", now), Type: api.ApprovalRequested, At: now, ApprovalID: approvalID}.Put(org)
}

// AnnounceDecision returns the put of a new event about the state that an approval has come to.
func AnnounceDecision(org string, now time.Time, approvalID, state string) table.Op {
	return Event{ID: ids.Ordered("msg", now), Type: api.ApprovalDecided, At: now, ApprovalID: approvalID, State: state}.Put(org)
}

// AnnounceCheckpoint returns the put of a new event that carries a signed checkpoint of size records.
func AnnounceCheckpoint(org string, now time.Time, text string, size int64) table.Op {
	return Announce(org, now, api.CheckpointSigned, api.EventData{Checkpoint: &api.EventCheckpoint{Text: text, Size: size}})
}

// A Deadline is when an approval must be looked at again: when it can no longer
// be decided by a reviewer, or when the request that claimed it must have ended.
type Deadline struct {
	ApprovalID string    `json:"approval_id"`
	At         time.Time `json:"at"`
	// ClaimedAction is set for the deadline of a claim. It is the action that must have an outcome by then.
	ClaimedAction string `json:"claimed_action,omitzero"`
}

// Deadlines is the query of an organisation's deadlines, earliest first.
func Deadlines(org string) table.Query { return query(org, "due_") }

// Put returns the put of the deadline.
func (d Deadline) Put(org string) table.Op {
	put := table.Put(key(org, ids.Ordered("due", d.At)), d)
	if d.ClaimedAction != "" { // Nothing else would find the action, however long the gateway is stopped.
		return put
	}
	return put.Until(d.At.Add(kept))
}

// Due reports whether an organisation has an event, a delivery, or a deadline that has passed.
func Due(ctx context.Context, store *table.Store, org string) (bool, error) {
	for _, q := range []table.Query{Events(org), NextLine(org, ""), Deadlines(org)} {
		q.Limit = 1
		first, err := store.Query(ctx, q)
		if err != nil {
			return false, err
		}
		if len(first) > 0 && (q.Prefix != Deadlines(org).Prefix || first[0].Sort < ids.Before("due", store.Now().Add(time.Millisecond))) {
			return true, nil
		}
	}
	return false, nil
}
