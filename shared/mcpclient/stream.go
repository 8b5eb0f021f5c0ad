package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/tmaxmax/go-sse"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
)

const (
	maxResumes       = 2 // In a row without a new event.
	defaultRetry     = time.Second
	minRetry         = 100 * time.Millisecond
	lingerTimeout    = 20 * time.Millisecond // For a stream to end once it has brought the response.
	retryFieldLength = len("\nretry: 999999999\r")
)

// A follower reads the events that answer one request, across reconnections.
type follower struct {
	session *Session
	request request
	lastID  string
	retry   time.Duration
	bytes   int
	tail    []byte
}

// readStream waits for the response in an event stream. A cut stream whose
// events had ids is resumed with a GET, which never repeats the request.
func (s *Session) readStream(ctx context.Context, r request, body io.ReadCloser) (*message, *Failure) {
	f := follower{session: s, request: r, retry: defaultRetry, tail: []byte("\n")}
	reply, err := f.read(ctx, body)
	for idle := 0; reply == nil && idle < maxResumes && f.resumable(err); idle++ {
		select {
		case <-time.After(f.retry):
		case <-ctx.Done():
			return nil, networkFailure(ctx.Err(), true)
		}
		before := f.lastID
		if reply, err = f.resume(ctx); f.lastID != before {
			idle = -1
		}
	}
	if errors.Is(err, errOldTransport) {
		return nil, oldTransport()
	}
	if reply == nil {
		return nil, networkFailure(err, true)
	}
	return reply, nil
}

func (f *follower) resumable(err error) bool {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	return f.lastID != "" && !f.request.state.modern() && !tooLarge
}

func (f *follower) resume(ctx context.Context) (*message, error) {
	header := http.Header{"Accept": {"text/event-stream"}, "Last-Event-Id": {f.lastID}}
	resp, failure := f.session.sendRenewing(ctx, httpMessage{http.MethodGet, f.request.state, header, nil})
	if failure != nil {
		return nil, io.ErrUnexpectedEOF
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK || !isEventStream(resp) {
		return nil, io.ErrUnexpectedEOF
	}
	return f.read(ctx, resp.Body)
}

var errOldTransport = errors.New("the stream is of the HTTP+SSE transport")

// read returns the response, if the stream has it. It then reads on for a moment,
// for news that follows the response, and so that the connection can be used again.
func (f *follower) read(ctx context.Context, body io.ReadCloser) (*message, error) {
	var reply *message
	r := f.request
	defer r.turn.yield()
	lines := r.turn.reader(ctx, egress.ByLine(endEvents(io.TeeReader(body, f))))
	for event, err := range sse.Read(lines, &sse.ReadConfig{MaxEventSize: 2 * MaxResponseBytes}) {
		switch {
		case err != nil && r.answered:
			return reply, nil
		case err != nil:
			return nil, err
		case event.Type == endpointEvent && r.method != "tools/call" && !r.answered:
			return nil, errOldTransport
		case event.LastEventID != "":
			f.lastID = event.LastEventID
		}
		if response := f.session.receive(ctx, r, rawjson.Value(event.Data)); response != nil {
			reply, r.answered = response, true
			defer time.AfterFunc(lingerTimeout, func() { _ = body.Close() }).Stop()
		}
	}
	if reply == nil {
		return nil, io.ErrUnexpectedEOF
	}
	return reply, nil
}

var retryField = regexp.MustCompile(`[\r\n]retry: ?([0-9]{1,9})[\r\n]`)

// Write watches the bytes go by: for the limit, which spans reconnections, and
// for the retry field, which sse.Read does not report.
func (f *follower) Write(p []byte) (int, error) {
	if f.bytes += len(p); f.bytes > MaxResponseBytes {
		return 0, &http.MaxBytesError{Limit: MaxResponseBytes}
	}
	f.tail = append(f.tail, p...)
	if bytes.Contains(f.tail, []byte("retry:")) {
		for _, match := range retryField.FindAllSubmatch(f.tail, -1) {
			milliseconds, _ := strconv.Atoi(string(match[1])) // The pattern admits only what fits.
			f.retry = max(minRetry, time.Duration(milliseconds)*time.Millisecond)
		}
	}
	f.tail = append(f.tail[:0], f.tail[max(0, len(f.tail)-retryFieldLength):]...)
	return len(p), nil
}
