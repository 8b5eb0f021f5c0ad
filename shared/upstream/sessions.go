package upstream

import (
	"context"
	"slices"

	"toolgate/shared/conversation"
	"toolgate/shared/mcpclient"
	"toolgate/shared/table"
)

// wantSession adds to a batch the read of the conversation's session at a target. It is nil without a conversation.
func (r Request) wantSession(b *table.Batch, t *Target) *conversation.Session {
	if r.Conversation.ID == "" {
		return nil
	}
	identity := t.Destination.Identity(r.Caller.EndUser)
	// A request may give one server two names, as for two accounts. Each then has a session of its own.
	earlierName := func(other *Target) bool {
		return other.Name < t.Name && other.Destination.Admits(t.Destination, r.Caller.EndUser)
	}
	// Where a token may be refreshed, only the name tells two accounts apart, whichever others the request has.
	refreshable := identity != t.Destination.Identity("")
	if refreshable || slices.ContainsFunc(r.Targets, earlierName) {
		identity += " " + t.Name
	}
	return conversation.WantSession(b, r.Caller.Org, r.Conversation, r.Branch, identity)
}

// resume gives a connection a session that has yet to send anything.
// It goes on from the conversation's, or else from that of a pause in format 1.
func (o *Opener) resume(ctx context.Context, c *Connection, request Request) error {
	link := request.Resume.to(c.Target, request.Caller.EndUser)
	state := link.formatOneSession()
	if c.stored != nil {
		stored, found, err := c.stored.Resume(ctx, o.stack.Store)
		if err != nil {
			return err
		}
		if found {
			state = stored
		}
	}
	if link.ToldOfLoss && state.Loss != mcpclient.NoLoss {
		state.Loss = mcpclient.LossTold
	}
	c.resumedID = state.SessionID
	c.Session = mcpclient.NewSession(o.stack.Egress, c.endpoint, state)
	c.Session.Declare(c.answers)
	c.Session.RenewFrom(c.credential.Source())
	return nil
}

// RestoreLosses calls Session.RestoreLoss for each server.
func (open *Connections) RestoreLosses() {
	for _, c := range open.Each {
		c.Session.RestoreLoss()
	}
}

// KeepSessions stores, in one round trip, the sessions in which a call has been made. It ends the others.
// After an error a session, or the loss of one, may be unknown to the conversation's next request.
func (open *Connections) KeepSessions(ctx context.Context, pauses conversation.Pauses) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	parts := make([]func() error, len(open.Each))
	for i, c := range open.Each {
		parts[i] = func() error { return open.keepSession(ctx, c, pauses) }
	}
	return table.Together(parts...)
}

func (open *Connections) keepSession(ctx context.Context, c *Connection, pauses conversation.Pauses) error {
	if c.stored == nil {
		c.endSession(ctx)
		return nil
	}
	use := conversation.Use{
		State: c.Session.State(), Called: c.Session.Used(), Route: c.route(open.caller.Principal.ID), Pauses: pauses,
	}
	kept, err := c.stored.Save(ctx, open.opener.stack.Store, use)
	if kept {
		return err
	}
	if use.State.Called { // Another request's session may be in its place, and a second KeepSessions must leave that.
		c.stored = nil
	}
	c.endSession(ctx)
	return err
}

// DropSessions stores nothing, and ends the sessions that this request opened. Those that it resumed stay as they
// were. It is for a request that has made no call, or whose conversation nobody can go on with.
func (open *Connections) DropSessions(ctx context.Context) {
	var parts []func() error
	for _, c := range open.Each {
		if c.Session == nil || c.resumedID != "" && c.Session.State().SessionID == c.resumedID {
			continue
		}
		parts = append(parts, func() error { c.endSession(ctx); return nil })
	}
	_ = table.Together(parts...) // None fails.
}

func (c *Connection) endSession(ctx context.Context) {
	if !c.Trust.Blocked && c.noToken == nil {
		c.Session.Close(ctx)
	}
}

// route returns how to reach the target later, or the zero Route if only this request can.
func (t *Target) route(principal string) conversation.Route {
	spec := t.located.spec
	callersCredential := len(spec.Headers) > 0 || t.Secret == nil && !spec.Token.IsZero()
	callersQuery := t.URL.RawQuery != "" && t.Trust.Registered == nil
	if callersCredential || callersQuery {
		return conversation.Route{}
	}
	bare := *t.URL
	bare.RawQuery = ""
	route := conversation.Route{URL: bare.String(), Principal: principal}
	route.Connection, route.Grant = t.Connection.ID, t.Connection.Grant
	if t.URL.RawQuery != "" {
		route.QueryOf = t.ID
	}
	if t.Secret != nil {
		route.VaultSecret = t.Secret.Name
	}
	return route
}
