package gate

import (
	"context"
	"sync"
	"time"
)

// A serverClock counts the time that a server has for a call. It stands still while a person is being asked.
type serverClock struct {
	mu      sync.Mutex
	timer   *time.Timer
	left    time.Duration
	started time.Time
	stops   int // A server can ask several questions at once.
}

// startClock calls timeUp once the clock has run for the limit.
func startClock(limit time.Duration, timeUp context.CancelCauseFunc) *serverClock {
	timer := time.AfterFunc(limit, func() { timeUp(context.DeadlineExceeded) })
	return &serverClock{timer: timer, left: limit, started: time.Now()}
}

func (c *serverClock) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stops++
	if c.stops == 1 {
		c.timer.Stop()
		c.left -= time.Since(c.started)
	}
}

func (c *serverClock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stops--
	if c.stops == 0 {
		c.started = time.Now()
		c.timer.Reset(c.left)
	}
}
