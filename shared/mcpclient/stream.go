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
	resp, failure := f.session.send(ctx, http.MethodGet, f.request.state, header, nil)
	if failure != nil {
		return nil, io.ErrUnexpectedEOF
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK || !isEventStream(resp) {
		return nil, io.ErrUnexpectedEOF
	}
	return f.read(ctx, resp.Body)
}

func (f *follower) read(ctx context.Context, body io.ReadCloser) (*message, error) {
	defer f.request.turn.yield()
	lines := f.request.turn.reader(ctx, egress.ByLine(io.TeeReader(body, f)))
	for event, err := range sse.Read(lines, &sse.ReadConfig{MaxEventSize: 2 * MaxResponseBytes}) {
		if err != nil {
			return nil, err
		}
		if event.LastEventID != "" {
			f.lastID = event.LastEventID
		}
		if reply := f.session.receive(ctx, f.request, rawjson.Value(event.Data)); reply != nil {
			f.request.turn.yield()
			egress.Drain(body)
			return reply, nil
		}
	}
	return nil, io.ErrUnexpectedEOF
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
