package conversation

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	"toolgate/shared/ids"
	"toolgate/shared/table"
)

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
	parts []*table.WantedRows[partRow]
	fulls *table.WantedRows[fullRow]
}

// An Extent says how much of a conversation there is to read. The zero Extent reads all of it.
type Extent struct {
	FullsAfter string // Only a Full whose FullOrder is past this is read. Every outline is.
	Large      bool   // As Thread.Large last said.
}

// WantThread adds the read of a conversation to a batch.
func WantThread(b *table.Batch, org, id string, extent Extent) WantedThread {
	fulls := query(org, id, fullPrefix)
	if extent.FullsAfter != "" {
		fulls.After = fullPrefix + extent.FullsAfter + "$" // The character after the # that ends an order.
	}
	w := WantedThread{id: id, fulls: table.WantAll[fullRow](b, fulls)}
	firstCharacters := []string{""}
	if extent.Large { // Parts' ids are random, so these queries share the rows evenly, and they run side by side.
		firstCharacters = strings.Split(ids.Alphabet, "")
	}
	for _, first := range firstCharacters {
		w.parts = append(w.parts, table.WantAll[partRow](b, query(org, id, partPrefix+first)))
	}
	return w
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
	t := &Thread{ID: w.id, store: store, parts: map[string]*table.Row[partRow]{}, fulls: w.fulls.Rows()}
	for _, some := range w.parts {
		maps.Copy(t.parts, some.Rows())
	}
	return t
}

// Large reports whether the outlines may soon fill the 1 MB that DynamoDB returns to one query. A nil Thread is small.
func (t *Thread) Large() bool {
	const largeBytes, otherFieldsBytes = 500 << 10, 1 << 10
	if t == nil {
		return false
	}
	size := 0
	for _, row := range t.parts {
		size += base64.StdEncoding.EncodedLen(len(row.Value.Outline.Inline)) + otherFieldsBytes
	}
	return size > largeBytes
}

// Exists reports whether a part is stored, in a conversation that has been used within the retention.
func Exists(ctx context.Context, store *table.Store, org string, ref PartRef, retention time.Duration) (bool, error) {
	const pastEveryOrder = "~"
	var b table.Batch
	wanted := WantThread(&b, org, ref.Conversation, Extent{FullsAfter: pastEveryOrder})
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

// LoadContent reads one part with all that it holds. It returns nil if the part is gone, or a Full that was not brief.
func LoadContent(ctx context.Context, store *table.Store, org string, ref PartRef) ([]byte, error) {
	part, err := table.Load[partRow](ctx, store, key(org, ref.Conversation, partPrefix+ref.Part))
	if err != nil || !part.Found() {
		return nil, err
	}
	if part.Value.FullKey == "" {
		return part.Value.Outline.unpack(ctx, store)
	}
	full, err := table.Load[fullRow](ctx, store, key(org, ref.Conversation, part.Value.FullKey))
	switch {
	case err != nil:
		return nil, err
	case full.Found():
		return full.Value.Full.unpack(ctx, store)
	case part.Value.Brief:
		return part.Value.Outline.unpack(ctx, store)
	}
	return nil, nil
}
