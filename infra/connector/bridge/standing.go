package bridge

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"time"

	"github.com/tmaxmax/go-sse"

	"toolgate/shared/egress"
	"toolgate/shared/tunnel"
)

// forwardListening is forward for a call whose server may ask its questions on the session's standing stream.
// The connector holds that stream while the call lasts, and puts the questions into the call's reply.
func (r *remote) forwardListening(ctx context.Context, req request) (*http.Response, error) {
	ctx, stop := context.WithCancel(ctx)
	merged := &mergedStream{
		ctx: ctx, stop: stop, questions: r.listen(ctx, req.header), chunks: make(chan chunk), tail: []byte("\n\n"),
	}
	type reply struct {
		resp *http.Response
		err  error
	}
	replied := make(chan reply, 1)
	go func() { // A server that answers in JSON sends no header until its question has been answered.
		resp, err := r.forward(ctx, req) //nolint:bodyclose // pump does.
		replied <- reply{resp, err}
	}()

	select {
	case question := <-merged.questions:
		merged.ready.Write(question)
		go func() {
			late := <-replied
			merged.pump(late.resp, late.err)
		}()
		return newReply(http.StatusOK, typeEventStream, merged), nil
	case first := <-replied:
		if first.err != nil {
			stop()
			return nil, first.err
		}
		resp := &http.Response{StatusCode: first.resp.StatusCode, Header: first.resp.Header.Clone(), Body: merged}
		resp.Header.Set("Content-Type", typeEventStream)
		go merged.pump(first.resp, nil)
		return resp, nil
	}
}

// listen opens the standing stream until ctx ends. It returns the server's requests and their withdrawals, as events.
func (r *remote) listen(ctx context.Context, gateways http.Header) <-chan []byte {
	get := request{method: http.MethodGet, header: gateways.Clone()}
	get.header.Del("Content-Type")
	get.header.Set("Accept", typeEventStream)
	questions, opened := make(chan []byte), make(chan struct{})
	go func() {
		resp, err := r.send(ctx, r.url, get)
		close(opened)
		if err != nil { // A server need not have such a stream.
			return
		}
		defer resp.Body.Close()
		for event, err := range sse.Read(egress.ByLine(resp.Body), &sse.ReadConfig{MaxEventSize: maxMessageBytes}) {
			if err != nil {
				return
			}
			if m, _ := parseMessage([]byte(event.Data)); m.isRequest() || m.method() == methodCancelled {
				select {
				case questions <- asEvent(r.mask.message(m).JSON()):
				case <-ctx.Done():
					return
				}
			}
		}
	}()
	select {
	case <-opened:
	case <-time.After(tunnel.StandingWait):
	}
	return questions
}

// A mergedStream is a call's reply as an event stream, with the questions of the standing stream between its events.
type mergedStream struct {
	ctx       context.Context
	stop      context.CancelFunc
	questions <-chan []byte
	chunks    chan chunk

	ready bytes.Buffer
	err   error  // It follows what is ready.
	tail  []byte // The last bytes of the call's own reply so far.
}

// A chunk is the next piece of the call's own reply. One with an error is the last.
type chunk struct {
	data []byte
	err  error
}

// pump passes on the call's own reply, or its failure.
func (s *mergedStream) pump(resp *http.Response, err error) {
	if err != nil {
		s.put(chunk{err: lostMidway(err)})
		return
	}
	if !isEventStream(resp) {
		body, err := readBody(resp)
		if err != nil {
			s.put(chunk{err: err})
			return
		}
		s.put(chunk{asEvent(body), io.EOF})
		return
	}
	defer resp.Body.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := resp.Body.Read(buffer)
		if !s.put(chunk{bytes.Clone(buffer[:n]), err}) || err != nil {
			return
		}
	}
}

// put reports false if nobody reads any more.
func (s *mergedStream) put(c chunk) bool {
	select {
	case s.chunks <- c:
		return true
	case <-s.ctx.Done():
		return false
	}
}

// betweenEvents matches the end of an event, or of a comment that keeps the connection alive.
var betweenEvents = regexp.MustCompile(`(\n\r?\n|\r\r|\n:[^\n]*\n)$`)

const tailBytes = 256

func (s *mergedStream) Read(p []byte) (int, error) {
	for s.ready.Len() == 0 && s.err == nil {
		var questions <-chan []byte
		if betweenEvents.Match(s.tail) {
			questions = s.questions
		}
		select {
		case question := <-questions:
			s.ready.Write(question)
		case c := <-s.chunks:
			s.ready.Write(c.data)
			s.err = c.err
			s.tail = append(s.tail, c.data...)
			s.tail = s.tail[max(0, len(s.tail)-tailBytes):]
		case <-s.ctx.Done():
			s.err = s.ctx.Err()
		}
	}
	n, _ := s.ready.Read(p)
	if s.ready.Len() > 0 {
		return n, nil
	}
	return n, s.err
}

func (s *mergedStream) Close() error {
	s.stop()
	return nil
}
