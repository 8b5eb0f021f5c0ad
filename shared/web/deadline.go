package web

import (
	"context"
	"net/http"
	"sync"
	"time"
)

const (
	// defaultTimeLimit leaves ten of a streaming function's 300 seconds to finish in.
	defaultTimeLimit = 290 * time.Second

	// writeGrace is how long a reply's writes may wait for the client after the deadline, all together. It is short,
	// because a handler that is held in a write has yet to record its outcomes and release its lease.
	writeGrace = 2 * time.Second
)

// SetReplyDeadline replaces the deadline that ServeWithin gave to the reply of the request that ctx belongs to.
// It is for a handler that works out a deadline of its own.
func SetReplyDeadline(ctx context.Context, deadline time.Time) {
	if x, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		x.client.setReplyDeadline(deadline)
	}
}

// A clientDeadline keeps a client that stops sending or reading from holding a handler. A context cannot do that,
// since reads and writes do not watch it, so this sets deadlines on the connection.
//
// Errors from setting them are ignored. They mean that the connection has closed, or that the reply goes to memory
// and never waits.
type clientDeadline struct {
	conn *http.ResponseController

	mu        sync.Mutex // A stream's keep-alives write from another goroutine.
	deadline  time.Time
	graceUsed time.Duration
}

func (c *clientDeadline) begin(w http.ResponseWriter, r *http.Request, deadline time.Time) {
	c.conn = http.NewResponseController(w)
	c.setReplyDeadline(deadline)

	// Once the body has ended, net/http goes on reading to notice a hang-up, and would take a timeout for one. It
	// lifts the read deadline when it gets there. Without a body it is there already, so none must be set.
	if r.ContentLength != 0 {
		_ = c.conn.SetReadDeadline(deadline)
	}
}

func (c *clientDeadline) setReplyDeadline(deadline time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deadline = deadline
	_ = c.conn.SetWriteDeadline(deadline.Add(writeGrace))
}

// beforeWrite gives a write after the deadline what is left of the grace, however long the handler took to get to
// it. It returns the time to pass to afterWrite.
func (c *clientDeadline) beforeWrite() (began time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if now.After(c.deadline) {
		_ = c.conn.SetWriteDeadline(now.Add(writeGrace - c.graceUsed))
	}
	return now
}

// afterWrite counts the part of a write's time that fell after the deadline.
func (c *clientDeadline) afterWrite(began time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if late := time.Since(c.deadline); late > 0 {
		c.graceUsed += min(late, time.Since(began))
	}
}
