package upstream

import (
	"context"
	"errors"
	"sync"
	"time"

	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/lease"
	"toolgate/shared/mcpclient"
	"toolgate/shared/table"
	"toolgate/shared/web"
)

// closeTimeout bounds each part of closing, which goes ahead even when the request is out of time.
const closeTimeout = 4 * time.Second

// A Connection is an open server. It has a Listing or, if it is an optional one, may be Skipped.
type Connection struct {
	*Target
	Session   *mcpclient.Session
	Listing   *mcpclient.Listing
	Skipped   error // Why the server cannot be used.
	Contacted bool  // The server had to be asked for its tools.

	among     *Connections
	cached    mcpclient.Entry
	noToken   *mcpclient.Failure
	endpoint  mcpclient.Endpoint
	stored    *conversation.Session // Nil if the request has no conversation.
	resumedID string                // Of the session that the request found open, if any.
	strangers []string              // The shapes that a per-user server has just listed, and the registry lacks.
	onlyFewer bool                  // The list lacks some of the registry's tools, and differs in nothing else.
}

// Waited reports whether opening the server may have waited on somebody else: the server, or a token endpoint.
func (c *Connection) Waited() bool {
	return c.Contacted || c.Secret != nil && c.Secret.OAuth != nil || c.ownersToken != nil && c.ownersToken.waited
}

// NoteFailure forgets whatever a call's failure casts doubt on, so that the next request starts afresh.
func (c *Connection) NoteFailure(ctx context.Context, failure *mcpclient.Failure) {
	if failure.Fault == mcpclient.Unauthorized {
		c.credential.Forget()
	}
	if failure.Stale() {
		c.forgetListing(ctx)
	}
}

// forgetListing drops the cached list. That is a row, so every instance's next request asks the server.
func (c *Connection) forgetListing(ctx context.Context) {
	if err := c.cached.Forget(ctx); err != nil {
		web.Log(ctx).Warn("a stale listing stays cached", "error", err.Error())
	}
}

// Relist asks the server for its tools again if a call has brought news that they have changed, and reports
// whether it has. If the server then fails, the connection is Skipped: its old Listing is known to be wrong.
// No call may be in flight.
func (c *Connection) Relist(ctx context.Context) (changed bool, err error) {
	if !c.Session.TakeToolsChanged() {
		return false, nil
	}
	c.forgetListing(ctx)
	err = c.among.opener.fetchTools(ctx, c)
	if failure, serversFault := errors.AsType[*mcpclient.Failure](err); serversFault {
		c.Skipped = c.Refusal(failure)
		return true, nil
	}
	c.among.reportSightings(ctx, c)
	return true, err
}

// Connections are the open servers of one request, and its slot under the organisation's cap.
// The zero value holds nothing, and can be closed.
type Connections struct {
	Each []*Connection // In the order of the targets.

	opener    *Opener
	caller    *auth.Caller
	baseURL   string
	slot      *lease.Lease
	reporting sync.WaitGroup
}

// Close is Release and DropSessions, side by side. A request that may have made a call in a conversation
// calls Release and KeepSessions instead.
func (open *Connections) Close(ctx context.Context) {
	_ = table.Together( // Neither fails.
		func() error { open.DropSessions(ctx); return nil },
		func() error { open.Release(ctx); return nil },
	)
}

// Release frees the slot, drops the cached lists that servers have
// said are out of date and Relist has not replaced, and waits for ReportSightings to finish.
func (open *Connections) Release(ctx context.Context) {
	defer open.reporting.Wait()
	if open.slot == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if err := open.slot.Release(ctx); err != nil {
		web.Log(ctx).Error("a lease stays held until it expires", "error", err.Error())
	}
	for _, c := range open.Each {
		if c.Session != nil && c.Session.TakeToolsChanged() {
			c.forgetListing(ctx)
		}
	}
}
