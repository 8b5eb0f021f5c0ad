package mcpclient

import (
	"context"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
)

const (
	clientName = "toolgate"

	// modernRevision has no handshake and no sessions.
	modernRevision = "2026-07-28"

	courtesyTimeout = 2 * time.Second // For messages that nothing depends on.
	maxAnswers      = 100             // To a server's own requests, in one session.
)

var (
	gatewayClient = client{clientName, handshakeRevisions[0]}

	// The revisions that shake hands, newest first. Some servers on this
	// transport still name the revision before it.
	handshakeRevisions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}
)

// A client is how the gateway introduces itself, and the revision that it proposes in a handshake.
type client struct{ name, revision string }

func (c client) info() rawjson.Value {
	return rawjson.Object{{Name: "name", Value: rawjson.String(c.name)}, {Name: "version", Value: rawjson.String("1")}}.JSON()
}

// A Session is one run's line to one server, and is never shared between runs.
// It connects when first used. It is safe for concurrent use.
type Session struct {
	guard    *egress.Guard
	endpoint Endpoint
	client   client
	mask     *redact.Mask
	watch    func(Progress)
	lastID   atomic.Int64
	answered atomic.Int64

	mu     sync.Mutex
	state  liveState
	ready  bool
	used   bool // See Used.
	lifted bool // LiftLoss has lifted a loss.
}

// NewSession returns a session, which goes on from the State of an earlier one if it is given.
func NewSession(guard *egress.Guard, endpoint Endpoint, earlier State) *Session {
	s := &Session{guard: guard, endpoint: endpoint, client: gatewayClient, mask: endpoint.mask()}
	s.state = liveState{earlier, newJar(earlier.Cookies)}
	s.lastID.Store(rand.Int64N(1 << 30)) // Ids must not repeat when a session is resumed.
	return s
}

// assume spares a fresh session from finding out what a cached listing already has.
func (s *Session) assume(known State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Revision == "" {
		s.state.Revision = known.Revision
		s.state.Stateful = known.Stateful
	}
}

// open makes the session ready for a message. A session with the id expired is replaced.
func (s *Session) open(ctx context.Context, m outgoing, expired string) (liveState, *Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if expired != "" && s.state.SessionID == expired {
		s.forget()
	}
	barred := func() bool { return m.privileged && s.state.Loss != NoLoss }
	if !s.ready && !barred() {
		if failure := s.connect(ctx); failure != nil {
			if failure.Delivered() {
				failure.Fault = Unreachable // Whatever became of the handshake, no call was sent.
			}
			return s.state, failure
		}
		s.ready = true
	}
	if barred() { // Connecting may have found the loss.
		return s.state, fail(SessionLost, "it no longer has the session in which earlier calls were made")
	}
	return s.state, nil
}

// forget drops a session that has ended, with its cookies.
func (s *Session) forget() {
	s.state = liveState{s.state.Gone(), newJar("")}
	s.ready = false
}

func (s *Session) connect(ctx context.Context) *Failure {
	switch {
	case s.state.Revision == "":
		return s.negotiate(ctx)
	case s.state.SessionID != "":
		return s.resume(ctx)
	case s.state.Stateful:
		return s.initialize(ctx)
	}
	return nil
}

// resume tests a session, since not every server answers 404 for one that it has forgotten.
// One that fails the test is given up only once there is another, so that it survives a server's brief outage.
func (s *Session) resume(ctx context.Context) *Failure {
	_, _, pingFailure := s.post(ctx, s.newRequest(s.state, "ping", nil))
	if pingFailure == nil || pingFailure.Fault == Rejected && pingFailure.status == http.StatusOK {
		return nil
	}
	old := s.state
	s.forget()
	failure := s.initialize(ctx)
	if failure != nil && failure.Fault == Rejected { // The server may have moved to the modern revision.
		if modern, _ := s.tryModern(ctx); modern {
			return nil
		}
	}
	if failure != nil {
		s.state = old
		return failure
	}
	if pingFailure.Fault != Rejected { // The server has not said that the old session is gone.
		s.end(ctx, old)
	}
	return nil
}

// negotiate tries the modern revision, and falls back to the handshake.
func (s *Session) negotiate(ctx context.Context) *Failure {
	modern, failure := s.tryModern(ctx)
	if !modern && (failure == nil || failure.Delivered() && ctx.Err() == nil) {
		return s.initialize(ctx)
	}
	return failure
}

// tryModern adopts the modern revision if the server speaks it.
func (s *Session) tryModern(ctx context.Context) (bool, *Failure) {
	modern := liveState{State{Revision: modernRevision, Loss: s.state.Loss}, s.state.jar}
	result, _, failure := s.post(ctx, s.newRequest(modern, "server/discover", nil))
	if failure != nil && failure.rpc != nil && failure.rpc.Code == codeUnsupportedVersion && listsModern(failure.rpc.Data, "supported") {
		result, _, failure = s.post(ctx, s.newRequest(modern, "server/discover", nil))
	}
	if failure != nil || !listsModern(result, "supportedVersions") {
		return false, failure
	}
	s.state = modern
	return true, nil
}

func listsModern(object rawjson.Value, member string) bool {
	members, _ := rawjson.Members(object)
	versions, _ := rawjson.Elements(members.Get(member))
	return slices.ContainsFunc(versions, func(v rawjson.Value) bool {
		version, _ := rawjson.Text(v)
		return version == modernRevision
	})
}

// initialize shakes hands. It ends a session that the server opened if the handshake then fails.
func (s *Session) initialize(ctx context.Context) *Failure {
	result, sessionID, failure := s.post(ctx, s.newRequest(liveState{jar: s.state.jar}, "initialize", rawjson.Object{
		{Name: "protocolVersion", Value: rawjson.String(s.client.revision)},
		{Name: "capabilities", Value: rawjson.Value("{}")},
		{Name: "clientInfo", Value: s.client.info()},
	}))
	members, _ := rawjson.Members(result)
	state := liveState{State{Stateful: sessionID != "", SessionID: sessionID, Loss: s.state.Loss}, s.state.jar}
	switch revision := members.Text("protocolVersion"); {
	case failure != nil:
	case !slices.Contains(handshakeRevisions, revision):
		failure = fail(Unreachable, "it speaks the MCP revision %.40q, which the gateway does not", revision)
	default:
		state.Revision = revision
		_, _, failure = s.post(ctx, s.newRequest(state, "notifications/initialized", nil))
	}
	if failure != nil {
		s.end(ctx, state)
		return failure
	}
	s.state = state
	return nil
}

// outgoing is a request that is yet to be given a session.
type outgoing struct {
	method       string
	params       rawjson.Object
	modernHeader http.Header // Sent only in the modern revision.
	privileged   bool        // It must not be sent while a Loss is in force.
}

// request sends a request, and also returns the State of the session that it was last tried in.
// It is sent again only after a 404 for the session, which means that the server did not act on it.
func (s *Session) request(ctx context.Context, m outgoing) (rawjson.Value, State, *Failure) {
	for expired := ""; ; {
		state, failure := s.open(ctx, m, expired)
		if failure != nil {
			return nil, state.State, failure
		}
		r := s.newRequest(state, m.method, m.params)
		if state.modern() {
			maps.Copy(r.header, m.modernHeader)
		}
		result, _, failure := s.post(ctx, r)
		switch {
		case failure == nil:
			return result, state.State, nil
		case failure.status == http.StatusNotFound && state.SessionID != "" && expired == "":
			expired = state.SessionID
			continue
		case failure.status == http.StatusBadRequest && state.SessionID != "":
			s.doubt()
		case ctx.Err() != nil && state.SessionID != "":
			s.cancel(ctx, r)
		}
		return nil, state.State, failure
	}
}

// doubt has the session tested before its next request. Some servers answer 400
// for a session that they have forgotten, but a 400 can mean other things too,
// so the request that got it is not sent again.
func (s *Session) doubt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ready = false
}

// cancel asks the server to stop working on a request. Without a session,
// closing the connection has said so.
func (s *Session) cancel(ctx context.Context, r request) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), courtesyTimeout)
	defer stop()
	_, _, _ = s.post(ctx, s.newRequest(r.state, "notifications/cancelled", rawjson.Object{{Name: "requestId", Value: rawjson.Value(r.id)}}))
}

// Close ends the session at the server, if it has one.
func (s *Session) Close(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(ctx, s.state)
	s.forget()
}

func (s *Session) end(ctx context.Context, state liveState) {
	if state.SessionID == "" {
		return
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), courtesyTimeout)
	defer stop()
	if resp, failure := s.send(ctx, http.MethodDelete, state, nil, nil); failure == nil {
		_ = resp.Body.Close()
	}
}
