package bridge

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/shared/tunnel"
)

const (
	// idleTime ends a session that the gateway has forgotten. The gateway ends its own after 30 idle minutes.
	idleTime = 40 * time.Minute

	// openingTime is how long a new session counts as busy, while the request that it was opened for is on its way.
	openingTime = 10 * time.Second

	// settleTimeout is what each handshake costs with a server that ignores pings.
	settleTimeout = 250 * time.Millisecond

	// courtesyTimeout is for the bridge's own messages to a server, on which nothing depends.
	courtesyTimeout = 10 * time.Second
)

// A link carries one session's messages to a server and back: a process, or a stream of HTTP+SSE.
type link interface {
	// send sends one message, once. The header is that of the gateway's request. It is safe for concurrent use.
	send(ctx context.Context, header http.Header, line []byte) error
	// receive waits for what the server sends next. Its error says why the link has ended, and is safe to show.
	receive() ([]byte, error)
	// close returns when nothing of the link is left.
	close()
}

// A brokenLink is an error of link.send after which nothing more can be sent.
type brokenLink struct{ *tunnel.Failure }

// A dialer makes a link that lasts no longer than ctx.
type dialer func(ctx context.Context) (link, error)

// A stage is how far a session has come, and so how much is lost if it ends.
type stage int

const (
	opened stage = iota // It has had nothing but the handshake and pings.
	used
	toolCalled
)

// A session is one link, and the requests that wait on it. It is safe for concurrent use.
type session struct {
	id          string
	started     time.Time
	hadSiblings bool        // Other links were there when it started.
	working     atomic.Bool // The server has answered something.
	failed      atomic.Bool
	mask        mask
	log         *serverLog

	life    context.Context // It ends with the session. Its cause is safe to show.
	stop    context.CancelCauseFunc
	hooks   hooks
	failing sync.Once

	link   link // It is set before linked is closed.
	linked chan struct{}
	gone   chan struct{} // It is closed when nothing of the link is left.

	mu        sync.Mutex
	shared    bool // It serves the requests of a revision without sessions, whoever makes them.
	stage     stage
	lastUsed  time.Time
	idleTimer *time.Timer // Nil until the session is first used, so that a spare one stays.
	calls     []*call     // Those without a response, oldest first.
	lastID    int64
	changed   []string // The lists whose change the gateway is yet to hear of, such as "tools".
}

var errSessionEnded = errors.New("its session was ended before it had answered")

// end ends the session, and does not wait for its link to go.
func (s *session) end() { s.stop(errSessionEnded) }

// fail ends a session whose link has ended by itself, or was never made.
func (s *session) fail(why error) {
	s.failing.Do(func() {
		s.failed.Store(!s.hasEnded())
		if s.failed.Load() && s.hooks.failed != nil {
			s.hooks.failed(s, why)
		}
		s.stop(why)
	})
}

func (s *session) hasEnded() bool { return s.life.Err() != nil }

// reserve keeps a session for the caller's request, and reports whether it is still there. The session may be nil.
func (s *session) reserve() bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.touch()
	return !s.hasEnded()
}

// touch starts the idle time again. The caller must hold s.mu.
func (s *session) touch() {
	s.lastUsed = time.Now()
	switch {
	case s.hasEnded():
	case s.idleTimer == nil:
		s.idleTimer = time.AfterFunc(idleTime, func() { s.endIfIdle() })
		context.AfterFunc(s.life, func() { s.idleTimer.Stop() })
	default:
		s.idleTimer.Reset(idleTime)
	}
}

// endIfIdle ends the session unless it is busy, and reports whether it has ended.
func (s *session) endIfIdle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	isOpening := s.stage == opened && time.Since(s.lastUsed) < openingTime
	if !isOpening && len(s.awaited()) == 0 {
		s.end()
	}
	return s.hasEnded()
}

// usage returns how far the session has come, and when it was last used.
func (s *session) usage() (stage, time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stage, s.lastUsed
}

// post takes one message of the gateway to the server, and returns the reply to its POST.
func (s *session) post(ctx context.Context, header http.Header, m message) (*http.Response, error) {
	if m.isRequest() {
		return s.begin(ctx, header, m).reply()
	}
	switch m.method() {
	case "":
		s.noteAnswer(m.id())
	case methodCancelled:
		c := s.cancel(m.at("params", "requestId"))
		if c == nil { // It has been answered, and the server may know another request by that id.
			return emptyReply(http.StatusAccepted), nil
		}
		c.hangUp(tunnel.Lost("the request was cancelled"))
		m = m.with(c.id, "params", "requestId")
	}
	if err := s.send(ctx, header, m); err != nil {
		return nil, err
	}
	if m.method() == methodInitialized {
		s.settle(ctx, header)
	}
	return emptyReply(http.StatusAccepted), nil
}

// settle waits until the server has taken in the end of the handshake, which the answer to a ping shows. Many servers
// then add tools, and announce it. During the first call, that would have the gateway list them again in every session.
func (s *session) settle(ctx context.Context, header http.Header) {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	_, _, _ = s.begin(ctx, header, newMessage(`"id":"settle","method":%q`, methodPing)).next()
}

// send sends a message once the link is there. It gives up when ctx or the session ends.
func (s *session) send(ctx context.Context, header http.Header, m message) error {
	sending, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(s.life, stop)()
	select {
	case <-s.linked:
	case <-sending.Done():
	}
	if ctx.Err() != nil {
		return errOutOfTime
	}
	if s.hasEnded() {
		return s.notSent()
	}

	err := s.link.send(sending, header, m.line())
	refused, isRefusal := errors.AsType[*refusal](err)
	broken, isBroken := errors.AsType[brokenLink](err)
	switch {
	case isBroken:
		s.fail(broken.Failure)
		return broken.Failure
	case isRefusal && refused.status == http.StatusNotFound:
		s.end()
	case errors.Is(err, errOutOfTime) && s.hasEnded():
		return s.notSent()
	case errors.Is(err, context.Canceled) && s.hasEnded():
		return s.lost()
	}
	return err
}

var errOutOfTime = tunnel.NotSent("it did not take the request in time")

// sendOwn sends a message of the bridge's own, and does not wait. The caller must hold s.mu.
func (s *session) sendOwn(m message) {
	var header http.Header // A server of HTTP+SSE may want the caller's token.
	if calls := s.awaited(); len(calls) > 0 {
		header = calls[0].header
	}
	go func() {
		ctx, cancel := context.WithTimeout(s.life, courtesyTimeout)
		defer cancel()
		_ = s.send(ctx, header, m)
	}()
}

// notSent is the error of a message that the session ended too soon to send.
func (s *session) notSent() error {
	why := context.Cause(s.life)
	if _, isRefusal := errors.AsType[*refusal](why); isRefusal || isNotSent(why) {
		return why // The link was never made.
	}
	return tunnel.NotSent("%v", why)
}

// lost is the error of a request that the server had when the session ended.
func (s *session) lost() error { return tunnel.Lost("%v", context.Cause(s.life)) }

func isNotSent(err error) bool {
	failure, isFailure := errors.AsType[*tunnel.Failure](err)
	return isFailure && failure.NotSent
}
