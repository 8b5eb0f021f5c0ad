package upstream

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/lease"
	"toolgate/shared/mcpclient"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// A Request says which servers to open.
type Request struct {
	Caller  *auth.Caller
	Targets []*Target

	// Batch, if it is set, holds reads of the caller's own. They share Open's round trip.
	Batch *table.Batch
	// AfterBatch, if it is set, runs once the batch has been read. If it fails, no server is contacted.
	AfterBatch func() error
	// Resume holds the sessions of an earlier request. Each goes on if its destination is still the same.
	Resume Links
	// Needed names servers that must open even if they are optional.
	Needed []string
}

// Open takes a slot under the organisation's cap, and returns a connection to each target.
// A server is contacted only if its tools are not cached. The caller must close what it gets.
// After an error nothing is held, and the sessions in request.Resume are as they were.
func (o *Opener) Open(ctx context.Context, request Request) (*Connections, error) {
	open := &Connections{opener: o, org: request.Caller.Org}
	err := o.connect(ctx, request, open)
	if err == nil {
		err = o.list(ctx, request, open)
	}
	if err != nil {
		open.Close(ctx, request.Resume)
		return nil, err
	}
	return open, nil
}

// connect makes one round trip, whose parts are the slot, the tokens, and the batch with the cached lists.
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
		c := &Connection{Target: target, cached: o.listings.Want(batch, org.ID, target.listingKey(org))}
		open.Each = append(open.Each, c)
		state := request.Resume.session(target, request.Caller.EndUser)
		parts = append(parts, func() error { return o.startSession(ctx, c, state) })
	}
	parts = append(parts, func() error {
		if err := o.stack.Store.Read(ctx, batch); err != nil || request.AfterBatch == nil {
			return err
		}
		return request.AfterBatch()
	})
	return table.Together(parts...)
}

// listingKey identifies the list of tools that this target would get.
func (t *Target) listingKey(org auth.Organisation) string {
	name, version := t.credential.ID()
	var discovered string
	if t.Trust.Registered != nil { // A list from before a discovered change would look like another change.
		discovered = t.Trust.Registered.CapabilityHash
	}
	return org.Fingerprint(t.Destination.Address, name, version, discovered)
}

// startSession gets the token, and gives the connection a session that has yet to send anything.
func (o *Opener) startSession(ctx context.Context, c *Connection, state mcpclient.State) error {
	endpoint := mcpclient.Endpoint{URL: c.URL, Source: c.namedBy, Headers: c.located.spec.Headers}
	var err error
	if !c.Trust.Blocked {
		endpoint.Token, err = c.credential.Token(ctx)
	}
	if unminted, ok := errors.AsType[*vault.MintError](err); ok {
		// This counts as the server's failure, so that an optional server is skipped.
		c.noToken = mcpclient.NoToken(unminted, unminted.Refused)
	} else if refusal, ok := errors.AsType[*api.Error](err); ok && errors.Is(refusal.Cause, vault.ErrNoValue) {
		return c.secretRefused(refusal)
	} else if err != nil {
		return err
	}
	c.Session = mcpclient.NewSession(o.stack.Egress, endpoint, state)
	return nil
}

// list gives each connection its tools, side by side, until one fails that the request cannot do without.
func (o *Opener) list(ctx context.Context, request Request, open *Connections) error {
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
		optional := c.located.spec.Optional && !slices.Contains(request.Needed, c.Name)
		if !optional || failure.Fault == mcpclient.Refused {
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
		return err
	}
	c.Contacted = true
	c.Listing, err = c.cached.Fetch(ctx, c.Session, o.listingTimeout)
	if failure, ok := errors.AsType[*mcpclient.Failure](err); ok && failure.Fault == mcpclient.Unauthorized {
		c.credential.Forget()
	}
	return err
}
