package bridge

import (
	"errors"
	"time"
)

// A spare process spares the next session the program's start. But many programs load their data when they start, and
// save all of it with each change. So a spare must be newer than the last tool call, or it could undo that call.

const (
	// firstSpareDelay is how long a program must be quiet before a spare is started. It doubles with each
	// spare that is wasted, so that a conversation with many calls does not start a process for each.
	firstSpareDelay = time.Second
	maxSpareDelay   = time.Minute
)

var errStale = errors.New("its spare process was out of date")

// keepSpare starts a process ahead of the next session. After a failure, only a request starts one.
func (p *program) keepSpare() {
	p.mu.Lock()
	defer p.mu.Unlock()
	hasSpare := p.spare != nil && !p.spare.hasEnded()
	needsOne := p.shakesHands || p.shared == nil
	if p.tried && p.failures == 0 && needsOne && !hasSpare {
		p.spare = p.pool.startIfRoom(p.dial)
	}
}

// keepSpareLater calls keepSpare once the program has been quiet for a while.
func (p *program) keepSpareLater() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spareTimer != nil {
		p.spareTimer.Stop()
	}
	p.spareTimer = time.AfterFunc(min(firstSpareDelay<<min(p.wastedSpares, 10), maxSpareDelay), p.keepSpare)
}

// renewSpare ends the spare, since the program's data may have changed, and has another started later.
func (p *program) renewSpare() {
	p.mu.Lock()
	if p.spare != nil {
		p.spare.stop(errStale)
		p.spare = nil
		p.wastedSpares++
	}
	p.mu.Unlock()
	p.keepSpareLater()
}

// noteGone starts a spare in the place of a session's process.
func (p *program) noteGone(s *session) {
	if stage, _ := s.usage(); stage == toolCalled { // It may have saved its data as it ended.
		p.renewSpare()
	}
	if s.working.Load() { // A spare that has gone is not replaced at once.
		p.keepSpare()
	}
}
