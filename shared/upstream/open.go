package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/lease"
	"toolgate/shared/mcpclient"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// A Request says which servers to open.
type Request struct {
	Caller  *auth.Caller
	Targets []*Target
	BaseURL string // The gateway's own, for links.

	// Batch, if it is set, holds reads of the caller's own. They share Open's round trip.
	Batch *table.Batch
	// AfterBatch, if it is set, runs once the batch has been read. If it fails, no server is contacted.
	AfterBatch func() error
	// Conversation is the one whose sessions go on. If it is zero, each session ends with the request.
	Conversation conversation.Ref
	// Branch is where in that conversation a chat request is.
	Branch conversation.Branch
	// Resume holds the links of the pause that the request goes on from, if any.
	Resume Links
	// Needed names servers that must open even if they are optional.
	Needed []string
}

// Open takes a slot under the organisation's cap, and returns a connection to each target.
// A server is contacted only if its tools are not cached. The caller must close what it gets.
// After an error nothing is held, and the sessions that it resumed are as they were.
func (o *Opener) Open(ctx context.Context, request Request) (*Connections, error) {
	open := &Connections{opener: o, caller: request.Caller, baseURL: request.BaseURL}
	err := o.connect(ctx, request, open)
	if err == nil {
		err = o.list(ctx, request, open)
	}
	if err != nil {
		open.Close(ctx)
		return nil, err
	}
	return open, nil
}

// connect makes one round trip, whose parts are the slot, the tokens, and the batch with the cached lists
// and the conversation's sessions. Then it gives each connection its session.
func (o *Opener) connect(ctx context.Context, request Request, open *Connections) error {
	org, batch := request.Caller.Org, request.Batch
	if batch == nil {
		batch = new(table.Batch)
	}
	var parts []func() error
	if len(request.Targets) > 0 {
		parts = append(parts, func() (err error) {
			open.slot, err = lease.Acquire(ctx, o.stack.Store, org.ID, org.Settings.MaxConcurrentRequests)
			return err
		})
	}
	for _, target := range request.Targets {
		c := &Connection{Target: target, among: open, cached: o.listings.Want(batch, org.ID, target.listingKey(org))}
		c.stored = request.wantSession(batch, target)
		open.Each = append(open.Each, c)
		parts = append(parts, func() error { return c.getToken(ctx) })
	}
	parts = append(parts, func() error {
		if err := o.stack.Store.Read(ctx, batch); err != nil || request.AfterBatch == nil {
			return err
		}
		return request.AfterBatch()
	})
	if err := table.Together(parts...); err != nil {
		return err
	}

	resumptions := make([]func() error, len(open.Each))
	for i, c := range open.Each {
		resumptions[i] = func() error { return o.resume(ctx, c, request) }
	}
	return table.Together(resumptions...)
}

// listingKey identifies the list of tools that this target would get.
func (t *Target) listingKey(org auth.Organisation) string {
	name, version := t.credential.ID()
	var discovered string
	if t.Trust.Registered != nil { // A list from before a discovered change would look like another change.
		discovered = t.Trust.Registered.CapabilityHash
	}
	parts := []string{t.Destination.Address, name, version, discovered}
	if t.answers != (mcpclient.Answers{}) { // A server may list more to a caller that can answer its questions.
		parts = append(parts, fmt.Sprint(t.answers))
	}
	return org.Fingerprint(parts...)
}

// getToken gives the connection its endpoint, or says in noToken why the server's token cannot be had.
func (c *Connection) getToken(ctx context.Context) error {
	c.endpoint = mcpclient.Endpoint{URL: c.URL, Tunnel: c.line, Source: c.namedBy, Headers: c.located.spec.Headers}
	if c.Trust.Blocked {
		return nil
	}
	token, err := c.credential.Token(ctx)
	c.endpoint.Token, c.endpoint.Consented = token, c.ownersToken != nil
	if err != nil && c.ownersToken != nil {
		if c.noToken = c.ownersToken.asFailure(err); c.noToken != nil {
			return nil
		}
	}
	if unminted, ok := errors.AsType[*vault.MintError](err); ok {
		// This counts as the server's failure, so that an optional server is skipped.
		c.noToken = mcpclient.NoToken(unminted, unminted.Refused)
		return nil
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && errors.Is(refusal.Cause, vault.ErrNoValue) {
		return c.secretRefused(refusal)
	}
	return err
}

// list gives each connection its tools, side by side, until one fails that the request cannot do without.
func (o *Opener) list(ctx context.Context, request Request, open *Connections) error {
	isOptional := func(c *Connection) bool { return c.located.spec.Optional && !slices.Contains(request.Needed, c.Name) }
	for _, c := range open.Each { // Known failures come first, so that the same request always gets the same link.
		if c.noToken != nil && !isOptional(c) {
			return c.Refusal(c.noToken)
		}
	}
	listOne := func(ctx context.Context, c *Connection) error {
		if c.Trust.Blocked { // It is optional, or Authorize would have refused it.
			c.Skipped = c.errBlocked()
			return nil
		}
		err := o.listTools(ctx, c)
		failure, serversFault := errors.AsType[*mcpclient.Failure](err)
		if !serversFault {
			return err
		}
		if !isOptional(c) || failure.Fault == mcpclient.Refused {
			return c.Refusal(failure)
		}
		c.Skipped = c.Refusal(failure)
		return nil
	}
	if len(open.Each) == 1 {
		return listOne(ctx, open.Each[0])
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range open.Each {
		group.Go(func() error { return listOne(ctx, c) })
	}
	return group.Wait()
}

// listTools sets a connection's Listing. The server's own failures are of type *mcpclient.Failure.
func (o *Opener) listTools(ctx context.Context, c *Connection) (err error) {
	if c.noToken != nil {
		return c.noToken
	}
	c.Listing, err = c.cached.Cached(ctx, c.Session)
	if c.Listing != nil || err != nil {
		c.onlyFewer = c.cached.Known()
		return err
	}
	return o.fetchTools(ctx, c)
}

// fetchTools is listTools past the cache.
func (o *Opener) fetchTools(ctx context.Context, c *Connection) (err error) {
	c.Contacted = true
	var checks mcpclient.Checks
	switch {
	case isPerUser(c.Trust.Registered):
		checks.Rewrite = c.holdToRegistry
	case c.Trust.Registered != nil:
		checks.AreKnown = c.noteOnlyFewer
	}
	c.Listing, err = c.cached.Fetch(ctx, c.Session, o.listingTimeout, checks)
	if failure, ok := errors.AsType[*mcpclient.Failure](err); ok && failure.Fault == mcpclient.Unauthorized {
		c.credential.Forget()
	}
	return err
}
