package connector

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"toolgate/shared/ids"
	"toolgate/shared/tunnel"
)

// maxExchanges is how many requests a connector has at its servers at once.
const maxExchanges = 512

// take claims an offer, and sends its request if the claim holds.
func (c *connector) take(ctx context.Context, offer tunnel.Offer) {
	received := time.Now()
	if len(offer.Request) == 0 {
		whole, err := c.gateway.fetch(ctx, tunnel.Fetch{Exchange: offer.ID, ConnectorID: c.self.ID})
		if err != nil || whole.ID == "" {
			return // Another connector has it, or its door has given up.
		}
		offer = whole
	}
	request, key, err := c.key.Open(offer)
	if err != nil {
		c.Log.Warn("a request from the gateway cannot be read")
		return
	}
	claim := tunnel.Claim{Exchange: offer.ID, Secret: ids.Random()}
	if claimed, _ := mayProceed(ctx, c.gateway, tunnel.ClaimPath, claim); !claimed {
		return // The poll reports a gateway that cannot be reached.
	}
	c.known.remove(offer.ID)

	// The time counts from before the claim, so that a connector which stood still does not send an old request.
	atServer, hangUp := context.WithDeadline(ctx, received.Add(time.Duration(request.TimeoutMS)*time.Millisecond))
	defer hangUp()
	parts := newOutbox()
	go c.ask(atServer, request, parts)
	if err := c.postParts(ctx, claim, key, parts); err != nil {
		c.Log.Warn("a reply did not reach the gateway", "server", request.Server, "error", err.Error())
	}
}

// postParts posts a reply until it ends, or the door no longer waits for it.
func (c *connector) postParts(ctx context.Context, claim tunnel.Claim, key tunnel.Key, parts *outbox) error {
	defer parts.abandon()
	for number := 0; ; number++ {
		part := parts.next()
		part.From = c.self.ID
		sealed, err := key.SealPart(number, part)
		if err != nil {
			return err
		}
		reply := tunnel.Reply{Claim: claim, Number: number, Sealed: sealed}
		wanted, err := mayProceed(ctx, c.gateway, tunnel.ReplyPath, reply)
		if !wanted {
			return err
		}
		if part.End || part.Failure != nil {
			return nil
		}
	}
}

// ask sends a request to its server, and puts the reply in the outbox.
func (c *connector) ask(ctx context.Context, request tunnel.Request, parts *outbox) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	default:
		parts.end(tunnel.NotSent("its connector already has %d requests under way", maxExchanges))
		return
	}
	resp, err := c.roundTrip(ctx, request)
	if err == nil {
		defer resp.Body.Close()
		err = parts.copyFrom(resp)
	}
	parts.end(asFailure(ctx, err))
}

func (c *connector) roundTrip(ctx context.Context, request tunnel.Request) (*http.Response, error) {
	server := c.Servers[request.Server]
	if server == nil {
		return nil, tunnel.NotSent("its connector has no server called %.200q", request.Server)
	}
	req, err := http.NewRequestWithContext(ctx, request.Method, "/", bytes.NewReader(request.Body))
	if err != nil || ctx.Err() != nil {
		return nil, tunnel.NotSent("its connector could not send the request in time")
	}
	for name, values := range request.Header {
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	if session := req.Header.Get(tunnel.SessionHeader); session != "" {
		owner, serversID := tunnel.SplitSession(session)
		if owner != c.self.ID { // The session's connector has gone, and the session with it.
			return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
		}
		req.Header.Set(tunnel.SessionHeader, serversID)
	}
	resp, err := server.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if session := resp.Header.Get(tunnel.SessionHeader); session != "" {
		resp.Header.Set(tunnel.SessionHeader, tunnel.JoinSession(c.self.ID, session))
	}
	return resp, nil
}

// asFailure words an error for the gateway. Any other text than a Failure's may quote a private address.
func asFailure(ctx context.Context, err error) *tunnel.Failure {
	failure, worded := errors.AsType[*tunnel.Failure](err)
	switch {
	case err == nil, worded:
		return failure
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return tunnel.Lost("it did not answer in time")
	case ctx.Err() != nil:
		return tunnel.Lost("its connector was stopped before it had answered")
	}
	return tunnel.Lost("it closed the connection before it had answered")
}
