package tunnel

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"toolgate/shared/egress"
	"toolgate/shared/ids"
	"toolgate/shared/table"
	"toolgate/shared/web"
)

// A Line is one request's way to a server behind one of its organisation's tunnels. It is safe for concurrent use.
type Line struct {
	store *table.Store
	org   string

	// unansweredAt is when an offer last went unclaimed. The messages that follow a failure,
	// such as a new handshake, then fail at once, and the caller hears of it within two seconds.
	unansweredAt atomic.Pointer[time.Time]
}

// NewLine returns a Line, which touches nothing until it is used.
func NewLine(store *table.Store, org string) *Line { return &Line{store: store, org: org} }

// Do is egress.Guard.Do for a tunnel's URL. The request is sent at most once.
// Its errors, and those of the reply's body, are a *Failure, a *http.MaxBytesError or the context's.
// Any but a Failure that is NotSent means that the server may have had the request.
func (l *Line) Do(req *http.Request, maxBytes int64) (*http.Response, error) {
	ctx := req.Context()
	name, server := egress.TunnelNames(req.URL)
	ref := Ref{Org: l.org, Name: name}
	if at := l.unansweredAt.Load(); at != nil && time.Since(*at) < claimWait {
		return nil, offline(ref)
	}
	request, err := newRequest(req, server)
	if err != nil {
		return nil, err
	}
	connectors, err := l.connectorsOf(ctx, ref, server)
	if err != nil {
		return nil, err
	}
	// A session stays with its connector. Once that has gone, any other says that the session has too.
	owner, _ := SplitSession(req.Header.Get(SessionHeader))
	if at := slices.IndexFunc(connectors, func(s Sighting) bool { return s.ID == owner }); at >= 0 {
		connectors = connectors[at : at+1]
	}
	resp, err := l.offer(ctx, ref, request, connectors)
	if err != nil {
		return nil, err
	}
	resp.Request = req
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxBytes)
	return resp, nil
}

// offer returns the reply of the first connector that can send a request.
// One that cannot, as when its server is down, leaves the request to the others.
func (l *Line) offer(ctx context.Context, ref Ref, request Request, connectors []Sighting) (*http.Response, error) {
	var refusal error // The last connector's.
	for {
		x := newExchange(ctx, l.store, ref)
		resp, err := x.send(request, connectors)
		if err == nil {
			return resp, nil
		}
		_ = x.Close()
		if x.unanswered && refusal != nil { // That says more than the silence of the others.
			return nil, refusal
		}
		if x.unanswered {
			l.unansweredAt.Store(new(time.Now()))
			logOffline(ctx, ref)
		}
		others := slices.DeleteFunc(slices.Clone(connectors), func(s Sighting) bool { return s.ID == x.refusedBy })
		if len(others) == 0 || len(others) == len(connectors) {
			return nil, err
		}
		connectors, refusal = others, err
	}
}

func newRequest(req *http.Request, server string) (Request, error) {
	deadline, bounded := req.Context().Deadline()
	if !bounded {
		return Request{}, NotSent("the request has no deadline")
	}
	request := Request{Server: server, Method: req.Method, Header: req.Header, TimeoutMS: time.Until(deadline).Milliseconds()}
	if req.Body == nil {
		return request, nil
	}
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return Request{}, NotSent("the request cannot be read")
	}
	request.Body = body
	return request, nil
}

// connectorsOf returns those that have a server. It reads the tunnel each time, so that a revocation is immediate.
func (l *Line) connectorsOf(ctx context.Context, ref Ref, server string) ([]Sighting, error) {
	var b table.Batch
	wantedTunnel, wantedPresence := table.Want[Tunnel](&b, ref.Key()), table.Want[Presence](&b, ref.PresenceKey())
	if err := l.store.Read(ctx, &b); err != nil {
		return nil, notStored(ctx, ref)
	}
	tunnel := wantedTunnel.Row()
	online := wantedPresence.Row().Value.Of(tunnel.Value).Online(l.store.Now())
	switch {
	case !tunnel.Found():
		return nil, NotSent("there is no tunnel called %q", ref.Name)
	case !tunnel.Value.Active():
		return nil, NotSent("its tunnel %q has been revoked", ref.Name)
	case len(online) == 0:
		logOffline(ctx, ref)
		return nil, offline(ref)
	}
	serving := slices.DeleteFunc(online, func(s Sighting) bool { return !slices.Contains(s.Servers, server) })
	if len(serving) == 0 {
		return nil, NotSent("no connector of the tunnel %q has a server called %q", ref.Name, server)
	}
	return serving, nil
}

// newOffer seals a request to the connectors.
func (x *exchange) newOffer(request Request, connectors []Sighting) (QueuedOffer, error) {
	offer := QueuedOffer{ID: x.id, Keys: map[string][]byte{}}
	sealed, err := x.key.sealRequest(request)
	if err != nil {
		return offer, err
	}
	for _, c := range connectors {
		if offer.Keys[c.ID], err = x.key.sealTo(c.Connector, x.id); err != nil {
			return offer, err
		}
	}
	offer.Bytes = len(sealed)
	offer.Request, err = table.Pack(x.ctx, x.store, table.State, x.ref.Org, sealed, x.store.Now().Add(OfferLife))
	return offer, err
}

func newExchangeID(now time.Time) string { return ids.Ordered(exchangePrefix, now) }

func offline(ref Ref) *Failure {
	return NotSent("its tunnel %q is offline: no connector answers. Start `toolgate tunnel` beside the server", ref.Name)
}

// logOffline writes the line that the stack's alarm counts.
func logOffline(ctx context.Context, ref Ref) {
	web.Log(ctx).Warn("a tunnel is offline", "org", ref.Org, "offline_tunnel", ref.Name)
}

// notStored is the Failure of a request that no connector can have been offered.
func notStored(ctx context.Context, ref Ref) *Failure {
	if ctx.Err() != nil {
		return NotSent("time ran out before its tunnel %q took the request", ref.Name)
	}
	return NotSent("the gateway's storage failed before its tunnel %q took the request", ref.Name)
}
