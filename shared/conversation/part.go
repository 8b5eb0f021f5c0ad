package conversation

import (
	"context"
	"slices"
	"time"

	"toolgate/shared/auth"
	"toolgate/shared/table"
)

const (
	partPrefix = "part#"
	fullPrefix = "full#"
)

// A Part is what one chat request added to a conversation: a whole turn, or a turn as far as a pause.
//
// It is written once and points to the part before it, so storage grows in
// line with the conversation, and an edited or regenerated message is a branch.
// What it holds is chat's business. This package keeps it, finds it and erases it.
type Part struct {
	ID     string // From ids.Random.
	Parent string // "" for the first.

	// Outline is read whenever the conversation is. Full, if there is one, is the
	// same with the bulky content in it, and is read only while a prompt has room for that.
	Outline, Full []byte
	// FullOrder places Full among the conversation's others. See WantThread.
	FullOrder string

	Pointers []Pointer // The ways to find it.

	// NeededUntil is set if a pause or a repeat of the request depends on the part.
	// It is kept until then, whatever the organisation's retention.
	NeededUntil time.Time
	// FullUntil, if set, makes Full brief: it is kept only until then, and not with the conversation.
	FullUntil time.Time
}

// A PartRef addresses a part.
type PartRef struct {
	Conversation string `json:"conversation"`
	Part         string `json:"part"`
}

// partRow is how a part is stored, but for its Full.
type partRow struct {
	ID        string    `json:"id"`
	Parent    string    `json:"parent,omitzero"`
	Principal string    `json:"principal"`
	EndUser   string    `json:"end_user,omitzero"`
	At        time.Time `json:"at"`

	Outline  packed    `json:"outline"`
	FullKey  string    `json:"full,omitzero"` // The sort key of its fullRow.
	Pointers []Pointer `json:"pointers,omitempty"`

	NeededUntil time.Time `json:"needed_until,omitzero"`
	Brief       bool      `json:"brief,omitzero"`
	Deleted     bool      `json:"deleted,omitzero"` // Nothing points to it. It stays for the parts that follow it.
	ExpiresAt   time.Time `json:"expires_at"`
}

type fullRow struct {
	Full      packed    `json:"full"`
	ExpiresAt time.Time `json:"expires_at"`
}

// A Keeper stores the parts of one owner's conversation.
type Keeper struct {
	Store *table.Store
	Owner auth.Owner
	ID    string // The conversation's.

	// Retention is how long the conversation is kept after its last use.
	// If it is zero, a part is kept only for as long as it is needed.
	Retention time.Duration
}

// Rows expire a little later than they must, so that a conversation in use renews each only now and then.
const (
	slack      = 24 * time.Hour
	briefSlack = time.Hour
)

// A term is how long a row must be kept, and when it expires if it is written now.
type term struct{ needed, expires time.Time }

func (k Keeper) longTerm(neededUntil time.Time) term {
	if k.Retention == 0 {
		return briefTerm(neededUntil)
	}
	needed := k.Store.Now().Add(k.Retention)
	if neededUntil.After(needed) {
		needed = neededUntil
	}
	return term{needed, needed.Add(slack)}
}

func briefTerm(neededUntil time.Time) term { return term{neededUntil, neededUntil.Add(briefSlack)} }

// Put returns the ops that store a new part and its pointers. Only a very large part costs writes of its own first.
func (k Keeper) Put(ctx context.Context, p Part) ([]table.Op, error) {
	row := partRow{
		ID: p.ID, Parent: p.Parent, Principal: k.Owner.Principal, EndUser: k.Owner.EndUser, At: k.Store.Now(),
		Pointers: p.Pointers, NeededUntil: p.NeededUntil, Brief: !p.FullUntil.IsZero(),
		ExpiresAt: k.longTerm(p.NeededUntil).expires,
	}
	var ops []table.Op
	var err error
	if p.Full != nil {
		full := fullRow{ExpiresAt: row.ExpiresAt}
		if row.Brief {
			full.ExpiresAt = briefTerm(p.FullUntil).expires
		}
		if full.Full, err = pack(ctx, k.Store, k.Owner.Org, p.Full, full.ExpiresAt); err != nil {
			return nil, err
		}
		row.FullKey = fullPrefix + p.FullOrder + "#" + p.ID
		ops = append(ops, table.Put(key(k.Owner.Org, k.ID, row.FullKey), full).Until(full.ExpiresAt))
	}
	if row.Outline, err = pack(ctx, k.Store, k.Owner.Org, p.Outline, row.ExpiresAt); err != nil {
		return nil, err
	}
	put := table.Put(key(k.Owner.Org, k.ID, partPrefix+p.ID), row).Until(row.ExpiresAt)
	return slices.Concat(ops, []table.Op{put}, row.putPointers(k.Owner.Org)), nil
}
