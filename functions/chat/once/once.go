// Package once lets one request, of any number that arrive, do a piece of work, and gives the others
// its reply. The work is either answering a pause, or a request that has an Idempotency-Key.
//
// A request reads an Entry, asks Transition what to do, and may Take the entry, which gives it a Hold.
package once

import (
	"net/http"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/lease"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
)

// grace keeps a row past its deadline for as long as a request can hold it.
const grace = 2 * lease.Duration

// KeptUntil returns when the row of work with a deadline may expire.
func KeptUntil(deadline time.Time) time.Time { return deadline.Add(grace) }

// A Kind is a sort of work. It is also the kind of its rows.
type Kind string

// The kinds.
const (
	Pause       Kind = "pause"
	Idempotency Kind = "idempotency"
)

func key(owner auth.Owner, kind Kind, id string) table.Key {
	return owner.Key(string(kind), id, "claim")
}

// A phase is the part of a State that is stored. The rest follows from the digest and the time.
type phase string

const (
	free    phase = "free"
	running phase = "running"
	done    phase = "done"
)

var phases = map[State]phase{Waiting: free, Suspended: free, Running: running, Done: done}

// A Record is the row of a piece of work.
type Record struct {
	Phase    phase     `json:"state"`
	Deadline time.Time `json:"expires_at"`
	Digest   string    `json:"digest,omitzero"` // Identifies the request that took it, or that request's answers.
	TakenAt  time.Time `json:"taken_at,omitzero"`
	Progress

	// Format 1 kept these in place of Part.
	Reply table.Blob `json:"reply,omitzero"`
	Turn  table.Blob `json:"turn,omitzero"`
}

// State returns the record's state at a time. That of the zero Record is Absent.
func (r Record) State(now time.Time) State {
	switch {
	case r.Phase == running && now.After(r.TakenAt.Add(lease.Duration)):
		return Abandoned
	case r.Phase == running:
		return Running
	case !now.Before(r.Deadline):
		return Absent
	case r.Phase == done:
		return Done
	case r.Digest == "":
		return Waiting
	}
	return Suspended
}

// PutPause returns the put of a new pause, which is Waiting.
func PutPause(owner auth.Owner, id string, progress Progress, deadline time.Time) table.Op {
	record := Record{Phase: phases[Waiting], Deadline: deadline, Progress: progress}
	return table.Put(key(owner, Pause, id), record).IfAbsent().Until(KeptUntil(deadline))
}

// An Entry is the read of a record.
type Entry struct{ wanted *table.Wanted[Record] }

// Want adds the read of a record to a batch.
func Want(b *table.Batch, owner auth.Owner, kind Kind, id string) *Entry {
	return &Entry{table.Want[Record](b, key(owner, kind, id))}
}

// Record returns the record, which is zero if there is none.
func (e *Entry) Record() Record { return e.wanted.Row().Value }

// TakePause returns the put that makes a pause Running, for the request whose answers have a digest.
func (e *Entry) TakePause(digest string, now time.Time) (*Hold, table.Op) {
	before := e.Record()
	return e.take(&before, before, digest, now)
}

// TakeKey returns the put that makes an Absent Idempotency-Key Running, for the request whose body has a digest.
func (e *Entry) TakeKey(digest string, now, deadline time.Time) (*Hold, table.Op) {
	return e.take(nil, Record{Deadline: deadline}, digest, now)
}

func (e *Entry) take(before *Record, record Record, digest string, now time.Time) (*Hold, table.Op) {
	record.Phase = phases[Running]
	record.Digest = digest
	record.TakenAt = now
	put := e.wanted.Row().Replace(record).Until(KeptUntil(record.Deadline))
	return &Hold{row: table.Row[Record]{Key: put.Key, Version: put.Version, Value: record}, before: before}, put
}

// A Hold is work that one request has taken. Its ops apply only to the row as that request put it,
// so they are safe to write even if nobody knows whether that put landed.
type Hold struct {
	row    table.Row[Record]
	before *Record // What to give back. It is nil if there was nothing.
}

// Deadline returns the deadline that the work had when it was taken.
func (h *Hold) Deadline() time.Time { return h.row.Value.Deadline }

// Progress is how far a piece of work has come.
type Progress struct {
	Part    conversation.PartRef `json:"part,omitzero"`     // It has the turn, and the reply once there is one.
	Servers upstream.Links       `json:"servers,omitempty"` // Only a pause has these.
}

// Finish returns the put that has the holder's reply given again until a deadline.
func (h *Hold) Finish(progress Progress, deadline time.Time) table.Op {
	record := h.row.Value
	record.Deadline = deadline
	return h.end(Replied, record, progress)
}

// Suspend returns the put that stores a pause's progress, for the same answers to go on from.
func (h *Hold) Suspend(progress Progress) table.Op {
	return h.end(FailedAfterCalls, h.row.Value, progress)
}

func (h *Hold) end(event Event, record Record, progress Progress) table.Op {
	to, _ := Transition(Running, event)
	record.Phase = phases[to]
	record.Progress = progress
	record.Turn = table.Blob{}
	return h.put(record)
}

// GiveBack returns the op that leaves the work as if it had never been taken. It is for a holder that did nothing.
func (h *Hold) GiveBack() table.Op {
	if h.before == nil {
		return table.Delete(h.row.Key).If(h.row.Version)
	}
	return h.put(*h.before)
}

func (h *Hold) put(record Record) table.Op {
	return h.row.Replace(record).Until(KeptUntil(record.Deadline))
}

// Refusal returns the error for an effect that refuses the request, and nil for any other.
func (e Effect) Refusal() error {
	switch e {
	case RefuseInProgress:
		busy := api.Errorf(http.StatusConflict, "in_progress",
			"An earlier request for this work is still running. Repeat this one shortly to get its reply.")
		busy.RetryAfter = 1
		return busy
	case RefuseInterrupted:
		return api.Conflict("interrupted",
			"An earlier request for this work stopped without a reply. Its tools may have run, so it will not be repeated.")
	case RefuseAnswered:
		return api.Conflict("already_answered",
			"This pause was answered differently before. Only its first answer counts.").About("messages")
	default:
		return nil
	}
}
