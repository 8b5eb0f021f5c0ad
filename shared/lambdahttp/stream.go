package lambdahttp

import (
	"context"
	"errors"
	"io"
	"net"
	"time"
)

// A stream is a reply's body as Lambda reads it: a pipe from the handler. It is a net.Pipe, since a write to an
// io.Pipe can have no deadline.
type stream struct {
	in   *streamInput
	out  net.Conn
	done chan struct{} // Closed once the handler has returned.
}

// newStream returns an open stream, which calls hangUp when the caller has gone or has stalled.
func newStream(hangUp context.CancelFunc) *stream {
	in, out := net.Pipe()
	return &stream{in: &streamInput{conn: in, hangUp: hangUp}, out: out, done: make(chan struct{})}
}

// Read ends a reply that was cut short with an error, so that it cannot pass for a whole one.
func (s *stream) Read(p []byte) (int, error) {
	n, err := s.out.Read(p)
	if errors.Is(err, io.EOF) && s.in.failure != nil { // At the end of the pipe, the handler writes no more.
		return n, s.in.failure
	}
	return n, err
}

// Close tells the handler that the caller has gone, and waits for the handler to finish its work.
func (s *stream) Close() error {
	err := s.out.Close()
	s.in.hangUp()
	<-s.done
	return err
}

// A streamInput is the handler's end of a stream. It fails as net/http does: the first write that fails ends the
// request's context, and nothing is written after the gap that it left.
type streamInput struct {
	conn    net.Conn
	hangUp  context.CancelFunc
	failure error
}

func (in *streamInput) Write(p []byte) (int, error) {
	if in.failure != nil {
		return 0, in.failure
	}
	n, err := in.conn.Write(p)
	if err != nil {
		in.failure = err
		in.hangUp()
	}
	return n, err
}

// A streamWriter is the http.ResponseWriter of a stream.
type streamWriter struct {
	*writer
	in *streamInput
}

// SetWriteDeadline is what http.ResponseController calls. Reads need no deadline, since the event holds the body.
func (w streamWriter) SetWriteDeadline(deadline time.Time) error {
	return w.in.conn.SetWriteDeadline(deadline)
}
