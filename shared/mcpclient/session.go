package mcpclient

import (
	"context"
	"maps"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
)

const (
	clientName = "toolgate"

	courtesyTimeout = 2 * time.Second  // For messages that nothing depends on.
	answerTimeout   = 10 * time.Second // For the delivery of a person's answer.
	maxAnswers      = 100              // To a server's own requests, in one session.
)

var gatewayClient = client{clientName, handshakeRevisions[0]}

// A client is how the gateway introduces itself, and the revision that it proposes in a handshake.
type client struct{ name, revision string }

func (c client) info() rawjson.Value {
	return rawjson.Object{{Name: "name", Value: rawjson.String(c.name)}, {Name: "version", Value: rawjson.String("1")}}.JSON()
}

// A Session is one run's line to one server, and is never shared between runs.
// It connects when first used. It is safe for concurrent use.
type Session struct {
	guard        *egress.Guard
	credentials  credentials
	client       client
	answers      Answers
	probeTimeout time.Duration
	lastID       atomic.Int64
	answered     atomic.Int64

	declared     declared
	toolsChanged atomic.Bool // See TakeToolsChanged.

	mu     sync.Mutex
	state  liveState
	ready  bool
	used   bool // See Used.
	lifted bool // LiftLoss has lifted a loss.
}

// NewSession returns a session, which goes on from the State of an earlier one if it is given.
func NewSession(guard *egress.Guard, endpoint Endpoint, earlier State) *Session {
	s := &Session{guard: guard, client: gatewayClient, probeTimeout: defaultProbeTimeout}
	s.credentials.current.Store(&presented{endpoint, masks{endpoint.mask()}})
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
	if pingFailure == nil || pingFailure.refusesOnlyPing() {
		return nil
	}
	old := s.state
	s.forget()
	failure := s.initialize(ctx)
	// The server may have moved to the modern revision.
	if failure != nil && failure.Fault == Rejected && s.tryModern(ctx, s.sendRenewing) == nil {
		return nil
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

// outgoing is a request that is yet to be given a session.
type outgoing struct {
	method       string
	params       rawjson.Object
	tool         string      // The one that it calls, if any.
	modernHeader http.Header // Sent only in the modern revision.
	privileged   bool        // It must not be sent while a Loss is in force.
	call         *questions  // Set if the gate has allowed it, and nil for a list.
}

// request sends a request, and also returns the State of the session that it was last tried in.
// It is sent again only if the server has refused its session or its token, and so has not acted on it.
func (s *Session) request(ctx context.Context, m outgoing) (rawjson.Value, State, *Failure) {
	s.credentials.keepFresh(ctx)
	state, failure := s.open(ctx, m, "")
	if failure != nil {
		return nil, state.State, failure
	}
	result, refusal := s.attempt(ctx, m, state)
	if refusal == nil || state.SessionID == "" {
		return result, state.State, refusal
	}

	expired := ""
	switch {
	case refusal.endsSession():
		expired = state.SessionID
	case s.refusesWholeSession(ctx, state, refusal):
		s.doubt()
	default:
		return nil, state.State, refusal
	}
	next, failure := s.open(ctx, m, expired)
	switch {
	case failure != nil:
		return nil, next.State, failure
	case expired == "" && next.SessionID == state.SessionID: // The session is good, so the refusal was of the request.
		return nil, state.State, refusal
	}
	result, failure = s.attempt(ctx, m, next)
	return result, next.State, failure
}

// refusesWholeSession reports whether a refusal that could be of the request alone is of its session: a ping gets
// it too. Some servers pass on the status of the API behind a tool, after the tool has run.
func (s *Session) refusesWholeSession(ctx context.Context, state liveState, refusal *Failure) bool {
	gone := refusal.status == http.StatusNotFound || refusal.status == http.StatusGone
	// Some servers tie a session to the token that opened it.
	disowned := refusal.Fault == Unauthorized && (s.credentials.replaced() || refusal.blamesSession())
	if !gone && !disowned {
		return false
	}
	_, _, ping := s.post(ctx, s.newRequest(state, "ping", nil))
	return ping != nil && ping.status == refusal.status && !ping.namesNoMethod()
}

// attempt sends a request in one session.
func (s *Session) attempt(ctx context.Context, m outgoing, state liveState) (rawjson.Value, *Failure) {
	modes := s.answers.Modes
	if m.call != nil {
		modes = m.call.options.Modes
	}
	r := s.newRequestDeclaring(modes, state, m.method, m.params)
	r.call = m.call
	if m.call != nil {
		m.call.options.Trace.each(r.header.Set)
		m.call.listen(state, r.header)
	}
	if state.modern() {
		maps.Copy(r.header, m.modernHeader)
	}
	result, _, failure := s.post(ctx, r)
	switch {
	case failure == nil:
	case m.tool != "" && failure.lacksScope():
		failure = failure.forTool(m.tool, s.credentials.sent())
	case state.SessionID == "" && !state.modern() && failure.blamesSession():
		s.shakeHandsAgain()
	case state.SessionID == "":
	case failure.status == http.StatusBadRequest, failure.blamesSession():
		s.doubt()
	case ctx.Err() != nil:
		s.cancel(ctx, r)
	}
	return result, failure
}

// doubt has the session tested before its next request. Some servers answer 400
// for a session that they have forgotten, but a 400 can mean other things too,
// so the request that got it is not sent again.
func (s *Session) doubt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ready = false
}

// shakeHandsAgain has the next request begin with a handshake, although the server gave no session id.
// Some remember the handshake all the same, and forget it when they restart.
func (s *Session) shakeHandsAgain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Stateful, s.ready = true, false
}

// cancel asks the server to stop working on a request. Without a session,
// closing the connection has said so.
func (s *Session) cancel(ctx context.Context, r request) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), courtesyTimeout)
	defer stop()
	params := rawjson.Object{{Name: "requestId", Value: rawjson.Value(r.id)}}
	_, _, _ = s.postWith(ctx, s.send, s.newRequest(r.state, "notifications/cancelled", params))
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
	if resp, failure := s.send(ctx, httpMessage{method: http.MethodDelete, state: state}); failure == nil {
		_ = resp.Body.Close()
	}
}
