package bridge

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"toolgate/shared/rawjson"
	"toolgate/shared/tunnel"
)

const (
	// maxQueuedBytes bounds what waits for the gateway to read it, beside the response.
	maxQueuedBytes = 1 << 20

	// cancelTime is how long a request is remembered once nobody waits for it. The gateway hangs up, and then cancels.
	cancelTime = time.Minute
)

// A call is one request of the gateway, of any method. The server knows it by an id of the bridge's, which is also its
// progress token: the gateway gives every call the same token, and callers who share a process may choose the same id.
type call struct {
	session     *session
	method      string
	id          rawjson.Value
	callerID    rawjson.Value
	callerToken rawjson.Value // Nil if the caller wants no progress.

	ctx    context.Context // It ends when nobody waits for the response.
	hangUp context.CancelCauseFunc
	sent   chan error    // It gets what became of sending. The reader sets it to nil once it has seen that.
	wake   chan struct{} // It says that the queue has grown.

	// These are guarded by session.mu.
	header      http.Header // The gateway's. It may hold a token, so it is kept only while somebody waits.
	queue       []message   // From the server, as the caller is to see them. The response comes last.
	queuedBytes int
	answered    bool
	questions   []string // The ids of the server's requests that went with this call, and have no answer yet.
}

// begin starts sending a request. The caller must see to it that ctx ends, or call hangUp.
func (s *session) begin(ctx context.Context, header http.Header, m message) *call {
	c := &call{
		session: s, method: m.method(), callerID: m.id().Clone(),
		callerToken: m.at("params", "_meta", "progressToken").Clone(),
		sent:        make(chan error, 1), wake: make(chan struct{}, 1),
	}
	c.ctx, c.hangUp = context.WithCancelCause(ctx)
	s.add(c, header)
	context.AfterFunc(c.ctx, func() { s.abandon(c) })

	m = m.with(c.id, "id")
	if !rawjson.Absent(c.callerToken) {
		m = m.with(c.id, "params", "_meta", "progressToken")
	}
	// Some servers of HTTP+SSE answer the POST only when the tool has finished, and ask their questions before.
	sent := c.sent
	go func() { sent <- c.send(header, m) }()
	return c
}

// send sends the request, and gives up when the caller does. Once it has been answered, its POST is left to finish:
// net/http may have given the connection to another request already, and would close it under that one.
func (c *call) send(header http.Header, m message) error {
	if c.ctx.Err() != nil {
		return errOutOfTime
	}
	sending, stop := context.WithCancel(context.WithoutCancel(c.ctx))
	defer stop()
	defer context.AfterFunc(c.ctx, func() {
		c.session.mu.Lock()
		defer c.session.mu.Unlock()
		if c.answered {
			time.AfterFunc(courtesyTimeout, stop)
		} else {
			stop()
		}
	})()
	return c.session.send(sending, header, m)
}

// add gives a call its id, and notes that the session is in use.
func (s *session) add(c *call, header http.Header) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	c.id = strconv.AppendInt(nil, s.lastID, 10)
	s.calls = append(s.calls, c)
	c.header = header
	s.touch()
	switch {
	case c.method == methodCallTool:
		s.stage = toolCalled
	case c.takesMessages():
		s.stage = max(s.stage, used)
	}
}

// abandon notes that nobody waits for a call any more. Without a session of the caller's, that cancels it.
func (s *session) abandon(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.header = nil
	if !slices.Contains(s.calls, c) {
		return
	}
	s.touch()
	if s.shared {
		s.remove(c)
		s.sendOwn(newMessage(`"method":%q,"params":{"requestId":%s}`, methodCancelled, c.id))
		return
	}
	time.AfterFunc(cancelTime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.remove(c)
	})
}

// cancel forgets the call that the gateway knows by an id, and returns it. It returns nil if there is none.
func (s *session) cancel(callerID rawjson.Value) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range slices.Backward(s.calls) {
		if bytes.Equal(c.callerID, callerID) {
			s.remove(c)
			return c
		}
	}
	return nil
}

// remove forgets a call. The caller must hold s.mu.
func (s *session) remove(c *call) {
	s.calls = slices.DeleteFunc(s.calls, func(other *call) bool { return other == c })
}

// awaited returns the calls that somebody still waits for, oldest first. The caller must hold s.mu.
func (s *session) awaited() []*call {
	return slices.DeleteFunc(slices.Clone(s.calls), func(c *call) bool { return c.ctx.Err() != nil })
}

// push queues a message for the caller, and reports whether there was room. The caller must hold session.mu.
func (c *call) push(m message) bool {
	if c.queuedBytes > maxQueuedBytes && m.method() != "" {
		return false
	}
	for _, member := range m.Object {
		c.queuedBytes += len(member.Name) + len(member.Value)
	}
	c.queue = append(c.queue, m)
	c.answered = m.method() == ""
	select {
	case c.wake <- struct{}{}:
	default:
	}
	return true
}

// take empties the queue, and says whether its last message is the response.
func (c *call) take() (messages []message, answered bool) {
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	messages = c.queue
	c.queue, c.queuedBytes = nil, 0
	return messages, c.answered
}

// next waits for at least one message, and returns all that there are, masked.
func (c *call) next() (messages []message, answered bool, err error) {
	for {
		messages, answered = c.take() // Also after an error: a program may answer and then exit.
		for i, m := range messages {
			messages[i] = c.session.mask.message(m)
		}
		if len(messages) > 0 {
			return messages, answered, nil
		}
		if err != nil {
			return nil, false, err
		}
		err = c.wait()
	}
}

// wait returns when something has happened. Its error says why no more will.
func (c *call) wait() error {
	var ended error
	select {
	case <-c.wake:
		return nil
	case err := <-c.sent:
		c.sent = nil
		return err
	case <-c.session.life.Done():
		ended = c.session.lost()
	case <-c.ctx.Done():
		ended = context.Cause(c.ctx)
	}
	if c.sent != nil { // Only the sender knows whether the request got out, and it is about to give up too.
		err := <-c.sent
		c.sent = nil
		if _, isRefusal := errors.AsType[*refusal](err); isRefusal || isNotSent(err) {
			return err
		}
	}
	return ended
}

// reply waits for the server's first message. If that is the response, the reply is JSON, and otherwise a stream.
func (c *call) reply() (*http.Response, error) {
	messages, answered, err := c.next()
	if err != nil {
		c.hangUp(nil)
		return nil, err
	}
	if answered && len(messages) == 1 {
		c.hangUp(nil)
		return jsonReply(http.StatusOK, messages[0]), nil
	}
	stream := &callStream{call: c}
	stream.add(messages, answered)
	return newReply(http.StatusOK, typeEventStream, stream), nil
}

// A callStream is the body of a reply that has more than the response.
type callStream struct {
	call   *call
	events bytes.Buffer
	err    error // It follows the events.
}

func (s *callStream) add(messages []message, answered bool) {
	for _, m := range messages {
		s.events.Write(asEvent(m.JSON()))
	}
	if answered {
		s.err = io.EOF
	}
}

// Read ends the body together with the response's last bytes, which spares the connector a trip to the gateway.
func (s *callStream) Read(p []byte) (int, error) {
	for s.events.Len() == 0 && s.err == nil {
		messages, answered, err := s.call.next()
		s.add(messages, answered)
		if err != nil {
			s.err = lostMidway(err)
		}
	}
	n, _ := s.events.Read(p)
	if s.events.Len() > 0 {
		return n, nil
	}
	return n, s.err
}

func (s *callStream) Close() error {
	s.call.hangUp(nil)
	return nil
}

// lostMidway returns the error of a reply that has begun, and so can no longer have another status.
func lostMidway(err error) error {
	if refused, isRefusal := errors.AsType[*refusal](err); isRefusal {
		return tunnel.Lost("%v", refused)
	}
	return err
}
