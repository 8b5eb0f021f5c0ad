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
	ID     string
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
	// Brief says that Full is kept only until NeededUntil, and not with the conversation.
	Brief bool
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
		Pointers: p.Pointers, NeededUntil: p.NeededUntil, Brief: p.Brief,
		ExpiresAt: k.longTerm(p.NeededUntil).expires,
	}
	var ops []table.Op
	var err error
	if p.Full != nil {
		full := fullRow{ExpiresAt: row.ExpiresAt}
		if p.Brief {
			full.ExpiresAt = briefTerm(p.NeededUntil).expires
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

// A Thread is a conversation's parts as one request has read them.
type Thread struct {
	ID string

	store *table.Store
	parts map[string]*table.Row[partRow] // By sort key.
	fulls map[string]*table.Row[fullRow]
}

// WantedThread is the read of a Thread.
type WantedThread struct {
	id    string
	parts *table.WantedRows[partRow]
	fulls *table.WantedRows[fullRow]
}

// WantThread adds to a batch the read of all of a conversation's outlines, and
// of each Full whose FullOrder is past fullsAfter. With "" that is every one.
func WantThread(b *table.Batch, org, id, fullsAfter string) WantedThread {
	fulls := query(org, id, fullPrefix)
	if fullsAfter != "" {
		fulls.After = fullPrefix + fullsAfter + "$" // The character after the # that ends an order.
	}
	return WantedThread{id, table.WantAll[partRow](b, query(org, id, partPrefix)), table.WantAll[fullRow](b, fulls)}
}

// Thread returns what was read. A conversation that has not been used
// within the retention has only those parts that a pause or a repeat needs.
func (w WantedThread) Thread(store *table.Store, retention time.Duration) *Thread {
	t := w.all(store)
	now := store.Now()
	for _, row := range t.parts {
		if now.Before(row.Value.At.Add(retention)) || now.Before(row.Value.NeededUntil) {
			return t
		}
	}
	return &Thread{ID: w.id, store: store}
}

func (w WantedThread) all(store *table.Store) *Thread {
	return &Thread{ID: w.id, store: store, parts: w.parts.Rows(), fulls: w.fulls.Rows()}
}

// Exists reports whether a part is stored, in a conversation that has been used within the retention.
func Exists(ctx context.Context, store *table.Store, org string, ref PartRef, retention time.Duration) (bool, error) {
	const pastEveryOrder = "~"
	var b table.Batch
	wanted := WantThread(&b, org, ref.Conversation, pastEveryOrder)
	if err := store.Read(ctx, &b); err != nil {
		return false, err
	}
	return wanted.Thread(store, retention).Has(ref.Part), nil
}

// Has reports whether the conversation has a part.
func (t *Thread) Has(id string) bool { return t.parts[partPrefix+id] != nil }

// Path returns the ids of a part and of those that led to it, oldest first. It is empty if there is no such part.
func (t *Thread) Path(id string) []string {
	var path []string
	for t.Has(id) && len(path) < len(t.parts) {
		path = append(path, id)
		id = t.parts[partPrefix+id].Value.Parent
	}
	slices.Reverse(path)
	return path
}

// Followers returns the ids of the parts that go on from a part, oldest first.
func (t *Thread) Followers(id string) []string {
	var followers []string
	for _, row := range t.parts {
		if row.Value.Parent == id {
			followers = append(followers, row.Value.ID)
		}
	}
	slices.SortFunc(followers, func(a, b string) int {
		return t.parts[partPrefix+a].Value.At.Compare(t.parts[partPrefix+b].Value.At)
	})
	return followers
}

// Content returns a part's Full if that was read, and otherwise its Outline. The part must exist.
func (t *Thread) Content(ctx context.Context, id string) ([]byte, error) {
	row := &t.parts[partPrefix+id].Value
	if full := t.fulls[row.FullKey]; full != nil {
		return full.Value.Full.unpack(ctx, t.store)
	}
	return row.Outline.unpack(ctx, t.store)
}

// LoadContent reads one part with all that it holds. It returns nil if the part, or its Full, is gone.
func LoadContent(ctx context.Context, store *table.Store, org string, ref PartRef) ([]byte, error) {
	part, err := table.Load[partRow](ctx, store, key(org, ref.Conversation, partPrefix+ref.Part))
	if err != nil || !part.Found() {
		return nil, err
	}
	if part.Value.FullKey == "" {
		return part.Value.Outline.unpack(ctx, store)
	}
	full, err := table.Load[fullRow](ctx, store, key(org, ref.Conversation, part.Value.FullKey))
	if err != nil || !full.Found() {
		return nil, err
	}
	return full.Value.Full.unpack(ctx, store)
}
