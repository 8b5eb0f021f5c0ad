// Package tunnel is the function that connectors call. It passes sealed requests and replies
// between them and the tables, and can read neither. See toolgate/shared/tunnel for the whole exchange.
package tunnel

import (
	"context"
	"net/http"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/stack"
	"toolgate/shared/table"
	"toolgate/shared/tunnel"
	"toolgate/shared/web"
)

// New returns the function's routes.
func New(s stack.Stack) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+tunnel.PollPath, route(s, (*visit).poll))
	mux.Handle("POST "+tunnel.FetchPath, route(s, (*visit).fetch))
	mux.Handle("POST "+tunnel.ClaimPath, route(s, (*visit).claim))
	mux.Handle("POST "+tunnel.ReplyPath, route(s, (*visit).reply))
	mux.Handle("POST "+tunnel.LeavePath, route(s, (*visit).leave))
	return web.Serve(s.Log, mux)
}

// A visit is one request of a connector. Its token has the right form, and is not checked until read has been called.
type visit struct {
	ctx   context.Context
	store *table.Store
	token string
	ref   tunnel.Ref
}

func route[In, Out any](s stack.Stack, handle func(*visit, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v, in, err := accept[In](s, w, r)
		if err != nil {
			web.WriteError(w, r, err)
			return
		}
		out, err := handle(v, in)
		if err != nil {
			web.WriteError(w, r, err)
			return
		}
		web.WriteJSON(w, http.StatusOK, out)
	}
}

func accept[In any](s stack.Stack, w http.ResponseWriter, r *http.Request) (v *visit, in In, err error) {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	ref, isToken := tunnel.RefOf(token)
	if !isToken {
		return nil, in, errRefused()
	}
	body, err := web.ReadJSON(w, r)
	if err != nil {
		return nil, in, err
	}
	in, err = web.Decode[In](body, "")
	return &visit{ctx: r.Context(), store: s.Store, token: token, ref: ref}, in, err
}

// read performs a batch, and checks the token in the same round trip.
func (v *visit) read(b *table.Batch) (tunnel.Tunnel, error) {
	wanted := table.Want[tunnel.Tunnel](b, v.ref.Key())
	if err := v.store.Read(v.ctx, b); err != nil {
		return tunnel.Tunnel{}, err
	}
	if t := wanted.Row().Value; t.Admits(v.token) {
		return t, nil
	}
	return tunnel.Tunnel{}, errRefused()
}

func errRefused() error {
	return api.Errorf(http.StatusUnauthorized, "invalid_tunnel_token",
		"The token is not that of a tunnel, or its tunnel has been revoked.")
}
