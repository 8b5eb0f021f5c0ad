// Package format1 reads the responses that format 1 stored, before they were parts of conversations.
//
// Such a response is two rows. One has its body, and the other every item that came before it.
package format1

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// A Record is what is known of a response besides its body.
type Record struct {
	Failed   bool                  `json:"failed,omitzero"`
	Exposure conversation.Exposure `json:"exposure,omitzero"`
	Used     []Use                 `json:"used,omitempty"`
}

// A Use is a server's tools whose results the response's body holds.
type Use struct {
	URL   string   `json:"url"` // Without its query.
	Tools []string `json:"tools"`
}

type responseRow struct {
	Record
	Body    table.Blob `json:"body,omitzero"`
	Deleted bool       `json:"deleted,omitzero"`
}

// A Response is the read of a stored response.
type Response struct {
	row *table.Wanted[responseRow]
}

// WantResponse adds the read of a response to a batch.
func WantResponse(b *table.Batch, owner auth.Owner, id string) Response {
	return Response{table.Want[responseRow](b, owner.Key("response", id, "response"))}
}

// Record returns the response's record, and whether there is such a response.
func (r Response) Record() (Record, bool) {
	row := r.row.Row()
	return row.Value.Record, row.Found() && !row.Value.Deleted
}

// Body returns the response as its caller got it.
func (r Response) Body(ctx context.Context, store *table.Store) (rawjson.Value, error) {
	body, err := store.GetBlob(ctx, r.row.Row().Value.Body)
	return body, explain(err)
}

func (r Response) loadHistory(ctx context.Context, store *table.Store) (*table.Row[table.Blob], error) {
	key := r.row.Row().Key
	key.Sort = "history"
	return table.Load[table.Blob](ctx, store, key)
}

// History returns the items that came before the response.
func (r Response) History(ctx context.Context, store *table.Store) ([][]rawjson.Value, error) {
	row, err := r.loadHistory(ctx, store)
	if err != nil {
		return nil, err
	}
	if !row.Found() {
		return nil, explain(table.ErrBlobGone)
	}
	history, err := table.Unpack[[][]rawjson.Value](ctx, store, row.Value)
	return history, explain(err)
}

// explain words the loss of what went after the response's row was read.
func explain(err error) error {
	if errors.Is(err, table.ErrBlobGone) {
		return api.Errorf(http.StatusNotFound, "not_found", "The stored response has just been deleted, or has expired.")
	}
	return err
}

// Delete removes the response.
func (r Response) Delete(ctx context.Context, store *table.Store) error {
	history, err := r.loadHistory(ctx, store)
	if err != nil {
		return err
	}
	row := r.row.Row()
	if err := store.WriteWithRetry(ctx, table.Delete(row.Key), table.Delete(history.Key)); err != nil {
		return err
	}
	return cmp.Or(store.DeleteBlob(ctx, row.Value.Body), store.DeleteBlob(ctx, history.Value))
}
