// Package stored keeps the responses of /v1/responses, for their owners to read and go on from.
//
// A response is two rows. One has its body. The other has everything that came
// before it, so that going on takes one read and needs no earlier response.
package stored

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// A Record is what is known of a response besides its body.
type Record struct {
	Failed   bool                  `json:"failed,omitzero"`
	Exposure conversation.Exposure `json:"exposure,omitzero"`

	Sources   []gate.Source `json:"sources,omitempty"`   // Of the results in its body.
	Inherited []gate.Source `json:"inherited,omitempty"` // Of the stored results in its history.
	Used      []Use         `json:"used,omitempty"`      // What format 1 stored in place of Sources.
}

// A Use is a server's tools whose results a response holds.
type Use struct {
	URL   string   `json:"url"` // Without its query.
	Tools []string `json:"tools"`
}

// Distinct returns each of the sources once, so that a record does not grow with its conversation.
func Distinct(sources []gate.Source) []gate.Source {
	var distinct []gate.Source
	seen := map[gate.Source]bool{}
	for _, source := range sources {
		if !seen[source] {
			seen[source] = true
			distinct = append(distinct, source)
		}
	}
	return distinct
}

type responseRow struct {
	Record
	Body    table.Blob `json:"body,omitzero"`
	Deleted bool       `json:"deleted,omitzero"`
}

func key(o auth.Owner, id, sort string) table.Key {
	return o.Key("response", id, sort)
}

// Put stores a response. A replay's response is there already, or has been deleted, and is left so.
func Put(ctx context.Context, store *table.Store, o auth.Owner, id string, r Record, body rawjson.Value, history [][]rawjson.Value, until time.Time) error {
	row := responseRow{Record: r}
	var before table.Blob
	var packing errgroup.Group
	packing.Go(func() (err error) {
		row.Body, err = store.PutBlob(ctx, table.State, o.Org, body, until)
		return err
	})
	packing.Go(func() (err error) {
		before, err = table.Pack(ctx, store, table.State, o.Org, history, until)
		return err
	})
	if err := packing.Wait(); err != nil {
		return err
	}
	err := store.WriteWithRetry(ctx, table.Put(key(o, id, "response"), row).IfAbsent().Until(until), table.Put(key(o, id, "history"), before).Until(until))
	if errors.Is(err, table.ErrConflict) {
		_ = cmp.Or(store.DeleteBlob(ctx, row.Body), store.DeleteBlob(ctx, before)) // Nothing points to them, and they expire.
		return nil
	}
	return err
}

// A Response is a stored response as one request reads it.
type Response struct {
	row     *table.Wanted[responseRow]
	history *table.Wanted[table.Blob]
}

// Want adds the read of a response to a batch.
func Want(b *table.Batch, o auth.Owner, id string) Response {
	return Response{row: table.Want[responseRow](b, key(o, id, "response"))}
}

// WantWhole adds its history too, which History and Delete need.
func WantWhole(b *table.Batch, o auth.Owner, id string) Response {
	r := Want(b, o, id)
	r.history = table.Want[table.Blob](b, key(o, id, "history"))
	return r
}

// Record returns the response's record, and whether there is such a response.
func (r Response) Record() (Record, bool) {
	row := r.row.Row()
	whole := r.history == nil || r.history.Row().Found()
	return row.Value.Record, row.Found() && !row.Value.Deleted && whole
}

// Body returns the response as its caller got it.
func (r Response) Body(ctx context.Context, store *table.Store) (rawjson.Value, error) {
	body, err := store.GetBlob(ctx, r.row.Row().Value.Body)
	return body, meanwhile(err)
}

// History returns the items that came before the response.
func (r Response) History(ctx context.Context, store *table.Store) ([][]rawjson.Value, error) {
	history, err := table.Unpack[[][]rawjson.Value](ctx, store, r.history.Row().Value)
	return history, meanwhile(err)
}

// meanwhile explains chunks that went after their row was read.
func meanwhile(err error) error {
	if errors.Is(err, table.ErrBlobGone) {
		return api.Errorf(http.StatusNotFound, "not_found", "The stored response has just been deleted, or has expired.")
	}
	return err
}

// Delete removes the response. It leaves a mark until no replay can store it again.
func (r Response) Delete(ctx context.Context, store *table.Store, until time.Time) error {
	if err := store.WriteWithRetry(ctx, table.Put(r.row.Row().Key, responseRow{Deleted: true}).Until(until), table.Delete(r.history.Row().Key)); err != nil {
		return err
	}
	return cmp.Or(store.DeleteBlob(ctx, r.row.Row().Value.Body), store.DeleteBlob(ctx, r.history.Row().Value))
}
