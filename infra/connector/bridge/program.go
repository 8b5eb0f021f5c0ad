package bridge

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"time"

	"toolgate/shared/tunnel"
)

const (
	// trialTimeout is how long a program may take to start for the first time. It may have to be downloaded.
	trialTimeout = 5 * time.Minute

	// fewerTime is how long a program is held to fewer processes. The failure that caused it may have been chance.
	fewerTime = 10 * time.Minute

	firstBackoff = time.Second
	maxBackoff   = 30 * time.Second
)

var trialHandshake = newMessage(`"id":0,"method":%q,"params":{"protocolVersion":"2025-06-18","capabilities":{},`+
	`"clientInfo":{"name":"toolgate-connector","version":"1"}}`, methodInitialize)

// A program is a server of the stdio transport.
//
// It is first started alone, for a trial: a handshake of the bridge's own. That lets a launcher such as npx finish its
// download, however long the gateway waits. It also shows whether the program shakes hands, and sends it nothing
// that an old one would not know.
//
// One that shakes hands gets a process for each session, even if it speaks the revision without sessions too: a program
// is written for one user, and may remember what it was sent. Only one that refuses the handshake has a shared process.
type program struct {
	spec Spec
	pool *pool
	log  *serverLog

	mu          sync.Mutex
	trial       *trial // The one that is under way or has passed, or nil.
	tried       bool   // A trial has passed.
	shakesHands bool
	shared      *session
	mostAtOnce  int // Processes that have worked side by side.

	spare        *session // It has been started ahead, and has had no message.
	spareTimer   *time.Timer
	wastedSpares int // Since one was last used.

	failures    int // In a row.
	lastFailure error
	failedAt    time.Time
}

type trial struct {
	done chan struct{}
	err  error // It is set before done is closed.
}

func openProgram(spec Spec, maxProcesses int, log *slog.Logger) *program {
	secrets := programMask(spec)
	p := &program{spec: spec, log: newServerLog(log, secrets)}
	p.pool = &pool{
		limit: maxProcesses, links: "processes", mask: secrets, log: p.log,
		hooks: hooks{failed: p.noteFailure, toolDone: p.renewSpare, gone: p.noteGone},
	}
	_, _ = p.currentTrial() // Nothing can stand in the way of the first.
	return p
}

func (p *program) close() { p.pool.close() }

func (p *program) dial(life context.Context) (link, error) { return startProcess(life, p.spec, p.log) }

func (p *program) serve(ctx context.Context, r request) (*http.Response, error) {
	if r.sessionID() != "" {
		r.header = http.Header{tunnel.SessionHeader: {r.sessionID()}} // A program has no use for the gateway's token.
		return p.noteReply(p.pool.serve(ctx, r))
	}
	m, err := postedMessage(r)
	if err != nil {
		return nil, err
	}
	if err := p.awaitTrialFor(ctx, m); err != nil {
		return nil, err
	}
	if m.isInitialize() {
		return p.openSession(ctx, m)
	}
	s, err := p.sharedSession(m)
	if err != nil {
		return nil, err
	}
	return p.noteReply(s.post(ctx, nil, m))
}

func (p *program) openSession(ctx context.Context, initialize message) (*http.Response, error) {
	s, response, err := p.shakeHands(ctx, initialize)
	if s != nil && s.failed.Load() && s.hadSiblings && p.makeDoWithFewer() {
		<-s.gone
		s, response, err = p.shakeHands(ctx, initialize)
		if s != nil && s.failed.Load() { // So its siblings were not the cause.
			p.pool.lowerLimit(0, 0)
		}
	}
	if err != nil {
		return nil, err
	}
	// The program may have been upgraded since its trial.
	if response.isSuccess() || string(response.at("error", "code")) == strconv.Itoa(codeUnsupportedVersion) {
		p.mu.Lock()
		p.shakesHands = response.isSuccess()
		p.mu.Unlock()
	}
	p.keepSpareLater()
	return s.handshakeReply(response), nil
}

// shakeHands sends an initialize to a new process. It returns the session, if there was one, also with an error.
func (p *program) shakeHands(ctx context.Context, initialize message) (*session, message, error) {
	p.mu.Lock()
	s, err := p.newSession()
	p.mu.Unlock()
	if err != nil {
		return nil, message{}, err
	}
	response, err := s.shakeHands(ctx, nil, initialize)
	_, working := p.pool.count()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mostAtOnce = max(p.mostAtOnce, working)
	return s, response, err
}

// makeDoWithFewer is for a process that died at its start beside others, which may hold a lock or a port. It limits
// the program to that many, so that an idle one gives way. It reports false if more have been seen to work at once.
func (p *program) makeDoWithFewer() bool {
	open, _ := p.pool.count()
	limit := max(open, 1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if limit < p.mostAtOnce {
		return false
	}
	p.log.Warn("a program fails to start beside its other processes, so sessions take turns", "processes", limit)
	p.pool.lowerLimit(limit, fewerTime)
	p.failures = 0
	return true
}

// sharedSession returns the process for a message that has no session.
func (p *program) sharedSession(m message) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.shakesHands:
		return nil, needsSession(m)
	case !m.isRequest(): // Nothing says whose request it is about.
		return nil, refuse(http.StatusBadRequest, m, codeInvalidRequest, "Without a session, only requests are taken.")
	case p.shared.reserve():
		return p.shared, nil
	}
	s, err := p.newSession()
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shared = true
	p.shared = s
	return s, nil
}

// newSession returns a session whose process has had no message. The caller must hold p.mu.
func (p *program) newSession() (*session, error) {
	spare := p.spare
	p.spare = nil
	if spare.reserve() {
		p.wastedSpares = 0
		return spare, nil
	}
	if wait := backoff(p.failures) - time.Since(p.failedAt); wait > 0 {
		return nil, tunnel.NotSent("%v. After %d failures in a row, it is not started again for %v",
			p.lastFailure, p.failures, (wait + time.Second).Truncate(time.Second))
	}
	return p.pool.start(p.dial)
}

// noteFailure puts off the next start of a program that keeps failing. A death after
// a tool call does not count: one caller's bad arguments must not lock out the others.
func (p *program) noteFailure(s *session, why error) {
	p.log.Warn("a server has failed", "error", why.Error())
	if stage, _ := s.usage(); stage == toolCalled {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.started.Before(p.failedAt) { // Processes that die together are one failure.
		return
	}
	p.failures++
	p.lastFailure, p.failedAt = why, time.Now()
}

// backoff returns how long a program is left alone after some failures in a row.
func backoff(failures int) time.Duration {
	if failures < 2 {
		return 0
	}
	return min(firstBackoff<<min(failures-2, 10), maxBackoff)
}

// noteReply ends the backoff if the program has answered something other than a handshake.
func (p *program) noteReply(resp *http.Response, err error) (*http.Response, error) {
	if err == nil && resp.StatusCode == http.StatusOK {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.failures = 0
	}
	return resp, err
}

// awaitTrialFor is awaitTrial for a message. It gives up while the gateway still listens, so as to tell it why.
func (p *program) awaitTrialFor(ctx context.Context, m message) error {
	if m.method() == methodDiscover { // The gateway goes on after a probe that times out, but not after one that fails.
		return p.awaitTrial(ctx)
	}
	if deadline, bounded := ctx.Deadline(); bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*9/10)
		defer cancel()
	}
	err := p.awaitTrial(ctx)
	if err != nil && errors.Is(err, ctx.Err()) {
		return tunnel.NotSent("its program is still starting; try again in a moment")
	}
	return err
}

// awaitTrial returns nil once the program has passed its trial. It starts another trial if the last one failed.
func (p *program) awaitTrial(ctx context.Context) error {
	t, err := p.currentTrial()
	if err != nil {
		return err
	}
	select {
	case <-t.done:
		return t.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *program) currentTrial() (*trial, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.trial == nil {
		s, err := p.newSession()
		if err != nil {
			return nil, err
		}
		p.trial = &trial{done: make(chan struct{})}
		go p.runTrial(p.trial, s)
	}
	return p.trial, nil
}

func (p *program) runTrial(t *trial, s *session) {
	defer close(t.done)
	silent := tunnel.NotSent("its program did not answer within %v minutes of its start", trialTimeout.Minutes())
	ctx, cancel := context.WithTimeoutCause(context.Background(), trialTimeout, silent)
	defer cancel()
	response, err := s.shakeHands(ctx, nil, trialHandshake)
	s.end()
	<-s.gone // Some programs take a lock or a port, so that only one can run.

	p.mu.Lock()
	if err != nil {
		p.trial = nil
		t.err = tunnel.NotSent("%v", err) // Whatever became of the trial, no request of the gateway's was sent.
	} else {
		p.tried, p.shakesHands = true, response.isSuccess()
		p.failures = 0
	}
	p.mu.Unlock()
	p.keepSpare()
}
