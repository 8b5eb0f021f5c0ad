package mcp

import (
	"context"
	"net/http"
	"time"

	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// From revision 2026-07-28 a client cancels a request by hanging up. Before that, hanging up means nothing, and
// it posts a notification, which may reach another instance. So that is stored, and a call that lasts looks for it.

const (
	// firstLook spares a call that ends sooner any read.
	firstLook    = 2 * time.Second
	lookInterval = time.Second
	// overtaking is by how much a cancellation can arrive before its request. An older one was of
	// another request, from a client that uses an id again.
	overtaking = 5 * time.Second
)

const (
	errCancelled mcpclient.Stop = "the client cancelled it"
	errHungUp    mcpclient.Stop = "the client hung up"
)

type cancellation struct {
	At time.Time `json:"at"`
}

// cancellationKey addresses the cancellation of a request in this principal's session, and so of nobody else's.
func (v *visit) cancellationKey(requestID rawjson.Value) table.Key {
	return v.caller.Credential.Owner("").Key("cancel", string(v.session)+" "+string(rawjson.Canonical(requestID)), "at")
}

// serveNotification takes an older client's notification. Only a cancellation has any effect, and only in a
// session: without one, a request's id does not tell it from those of other clients that share the key.
func (v *visit) serveNotification(w http.ResponseWriter, r *http.Request) {
	params, _ := rawjson.MembersInPlace(v.message.Get("params"))
	id := params.Get("requestId")
	if v.message.method() == "notifications/cancelled" && v.session != "" && !rawjson.Absent(id) {
		now := v.Store.Now()
		put := table.Put(v.cancellationKey(id), cancellation{now}).Until(now.Add(requestTimeout))
		if err := v.Store.WriteWithRetry(v.ctx, put); err != nil {
			v.refuse(w, r, err)
			return
		}
	}
	acknowledge(w, v.message)
}

// watchForCancellation returns a context that ends if the client cancels the request. Call done before the reply.
func (v *visit) watchForCancellation() (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(v.ctx)
	id := v.message.Get("id")
	switch {
	case v.revision >= modern:
		stop := context.AfterFunc(v.connected, func() { cancel(errHungUp) })
		return ctx, func() { stop(); cancel(nil) }
	case v.session == "" || id == nil: // A request of a batch has no id here.
		return ctx, func() { cancel(nil) }
	}
	since, ended := v.Store.Now().Add(-overtaking), make(chan struct{})
	go func() {
		defer close(ended)
		if v.awaitCancellation(ctx, id, since) {
			cancel(errCancelled)
		}
	}()
	return ctx, func() { cancel(nil); <-ended }
}

// awaitCancellation reports whether a request is cancelled before ctx ends.
func (v *visit) awaitCancellation(ctx context.Context, id rawjson.Value, since time.Time) bool {
	for wait := firstLook; ; wait = lookInterval {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(wait):
		}
		row, err := table.Load[cancellation](ctx, v.Store, v.cancellationKey(id))
		if err == nil && row.Value.At.After(since) { // After an error, the next look may succeed.
			return true
		}
	}
}
