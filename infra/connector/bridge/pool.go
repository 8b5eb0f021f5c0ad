package bridge

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"toolgate/shared/ids"
	"toolgate/shared/tunnel"
)

// sessionPrefix begins the id of every session that the bridge keeps itself.
const sessionPrefix = "bridged"

func isBridged(sessionID string) bool { return strings.HasPrefix(sessionID, sessionPrefix+"_") }

var errStopping = tunnel.NotSent("its connector is stopping")

// hooks tell a pool's owner what becomes of its sessions. Each may be nil, and is called without any lock.
type hooks struct {
	failed   func(*session, error) // A link has ended by itself, or was never made. Nobody has been told yet.
	toolDone func()                // A tool has finished. Its caller has not been told yet.
	gone     func(*session)        // Nothing of a link is left.
}

// A pool holds one server's sessions. It never has more links than its limit, counting those that are still closing.
type pool struct {
	limit int
	links string // What the links are called, in the plural.
	mask  mask
	log   *serverLog

	hooks hooks

	mu           sync.Mutex
	sessions     map[string]*session
	closed       bool
	lowered      int // It stands in for the limit until loweredUntil.
	loweredUntil time.Time
	running      sync.WaitGroup
}

// start returns a new session, whose link is yet to be made. At the limit it takes another's place.
func (p *pool) start(dial dialer) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errStopping
	}
	limit := p.currentLimit()
	var leaving []*session
	for _, old := range p.cheapestFirst() {
		if len(p.sessions)-len(leaving) >= limit && old.endIfIdle() {
			leaving = append(leaving, old)
		}
	}
	switch {
	case len(p.sessions)-len(leaving) < limit:
	case limit < p.limit:
		return nil, tunnel.NotSent("its program runs only %d at a time, as one that holds a lock or a port does, "+
			"and is busy with another session", limit)
	default:
		return nil, tunnel.NotSent("all %d of its %s are busy, which is its connector's limit", limit, p.links)
	}
	for _, old := range leaving {
		delete(p.sessions, old.id)
	}
	return p.add(dial, leaving), nil
}

// currentLimit returns the limit that is in force. The caller must hold p.mu.
func (p *pool) currentLimit() int {
	if time.Now().Before(p.loweredUntil) {
		return p.lowered
	}
	return p.limit
}

// lowerLimit puts a lower limit in force for a while.
func (p *pool) lowerLimit(limit int, duration time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lowered, p.loweredUntil = min(limit, p.limit), time.Now().Add(duration)
}

// count returns how many sessions are open, and how many of those have had a response.
func (p *pool) count() (open, working int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sessions {
		if s.hasEnded() {
			continue
		}
		open++
		if s.working.Load() {
			working++
		}
	}
	return open, working
}

// startIfRoom is start for a session that is not worth another's end. It returns nil at the limit.
func (p *pool) startIfRoom(dial dialer) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.sessions) >= p.currentLimit() {
		return nil
	}
	return p.add(dial, nil)
}

// cheapestFirst orders the sessions by what is lost if they end: those that have ended come
// first, then those in which no tool was called, and among equals the one that is longest idle.
func (p *pool) cheapestFirst() []*session {
	type cost struct {
		rank     int
		lastUsed time.Time
	}
	costs := map[*session]cost{}
	for _, s := range p.sessions {
		switch stage, lastUsed := s.usage(); {
		case s.hasEnded():
			costs[s] = cost{0, lastUsed}
		case stage != toolCalled:
			costs[s] = cost{1, lastUsed}
		default:
			costs[s] = cost{2, lastUsed}
		}
	}
	return slices.SortedFunc(maps.Keys(costs), func(a, b *session) int {
		return cmp.Or(cmp.Compare(costs[a].rank, costs[b].rank), costs[a].lastUsed.Compare(costs[b].lastUsed))
	})
}

// add makes a session, whose link waits until those of its predecessors have gone. The caller must hold p.mu.
func (p *pool) add(dial dialer, predecessors []*session) *session {
	s := &session{
		id: ids.New(sessionPrefix), mask: p.mask, log: p.log, started: time.Now(), lastUsed: time.Now(),
		linked: make(chan struct{}), gone: make(chan struct{}), hooks: p.hooks, hadSiblings: len(p.sessions) > 0,
	}
	s.life, s.stop = context.WithCancelCause(context.Background())
	if p.sessions == nil {
		p.sessions = map[string]*session{}
	}
	p.sessions[s.id] = s
	p.running.Go(func() {
		for _, predecessor := range predecessors {
			<-predecessor.gone
		}
		p.run(s, dial)
		p.vacate(s)
	})
	return s
}

// run makes a session's link, and returns when that has gone.
func (p *pool) run(s *session, dial dialer) {
	if s.hasEnded() {
		return
	}
	var err error
	if s.link, err = dial(s.life); err != nil {
		s.fail(err)
		return
	}
	close(s.linked)
	p.running.Go(func() { s.fail(s.listen()) })
	<-s.life.Done()
	s.link.close()
}

func (p *pool) vacate(s *session) {
	p.mu.Lock()
	delete(p.sessions, s.id)
	p.mu.Unlock()
	if p.hooks.gone != nil {
		p.hooks.gone(s)
	}
	close(s.gone)
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	for _, s := range p.sessions {
		s.stop(tunnel.Lost("its connector was stopped before it had answered"))
	}
	p.mu.Unlock()
	p.running.Wait()
}

// serve answers a request that names a session.
func (p *pool) serve(ctx context.Context, r request) (*http.Response, error) {
	p.mu.Lock()
	s := p.sessions[r.sessionID()]
	p.mu.Unlock()
	m, notPosted := postedMessage(r)
	switch {
	case !s.reserve():
		return nil, noSuchSession(m)
	case r.method == http.MethodDelete:
		s.end()
		return emptyReply(http.StatusNoContent), nil
	case notPosted != nil:
		return nil, notPosted
	}
	return s.post(ctx, r.header, m)
}

// shakeHands sends a new session its initialize, and returns the response. The session ends unless that is a success.
func (s *session) shakeHands(ctx context.Context, header http.Header, initialize message) (message, error) {
	c := s.begin(ctx, header, initialize)
	defer c.hangUp(nil)
	messages, _, err := c.next()
	if err != nil {
		s.end()
		return message{}, err
	}
	if !messages[0].isSuccess() {
		s.end()
	}
	return messages[0], nil
}

// handshakeReply returns the reply to the POST of an initialize.
func (s *session) handshakeReply(response message) *http.Response {
	resp := jsonReply(http.StatusOK, response)
	if response.isSuccess() {
		resp.Header.Set(tunnel.SessionHeader, s.id)
	}
	return resp
}
