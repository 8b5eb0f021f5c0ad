package web

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// An EventStream writes server-sent events, and a comment at each interval so
// that proxies keep the connection. It sends no status until it has something
// to write, so an early failure can still be an ordinary error reply.
type EventStream struct {
	w http.ResponseWriter

	mu       sync.Mutex
	begun    bool
	closed   bool
	interval time.Duration
	timer    *time.Timer
}

// NewEventStream starts the keep-alives. Call Close before the handler returns.
func NewEventStream(w http.ResponseWriter, keepAlive time.Duration) *EventStream {
	s := &EventStream{w: w, interval: keepAlive}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(keepAlive, func() { s.write([]byte(": keep-alive\n\n")) })
	return s
}

// Send writes one event whose data is a line of text.
func (s *EventStream) Send(line []byte) {
	s.write(append(append([]byte("data: "), line...), "\n\n"...))
}

// SendJSON writes one event whose data is body.
func SendJSON[T any](s *EventStream, body T) { s.Send(encode(body)) }

// SendNamed writes one event with a name, whose data is body.
func SendNamed[T any](s *EventStream, name string, body T) {
	s.write(slices.Concat([]byte("event: "+name+"\ndata: "), encode(body), []byte("\n\n")))
}

func (s *EventStream) write(p []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", "text/event-stream")
	}
	// These fail only if the caller has gone or has stalled past the deadline, which the request's context reports.
	_, _ = s.w.Write(p)
	_ = http.NewResponseController(s.w).Flush()
	s.timer.Reset(s.interval)
}

// Abandon closes a stream that has written nothing, and reports whether it did.
// The handler is then free to answer in another way.
func (s *EventStream) Abandon() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = s.closed || !s.begun
	return !s.begun
}

// Close stops the keep-alives.
func (s *EventStream) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.timer.Stop()
}
