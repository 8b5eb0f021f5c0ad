package mcp

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/mcpclient"
	"toolgate/shared/table"
)

// Before revision 2026-07-28, a server asks in the middle of a call, on that call's stream. The client posts its
// answer, which may reach another instance. So the instance that holds the call looks for it in the table.

const (
	formWait     = 50 * time.Second // Clients give up on a call after a minute.
	pollInterval = 500 * time.Millisecond
)

// A sharedStream is a reply's event stream, on which the gateway sends messages between the SDK's.
// A stateless SDK server sends no requests itself. It writes each of its events with one Write.
type sharedStream struct {
	http.ResponseWriter

	mu    sync.Mutex
	ended bool // The HTTP handler has returned.
}

func (s *sharedStream) Write(event []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return 0, http.ErrAbortHandler
	}
	return s.ResponseWriter.Write(event)
}

// FlushError is what http.ResponseController calls to flush.
func (s *sharedStream) FlushError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return http.ErrAbortHandler
	}
	return http.NewResponseController(s.ResponseWriter).Flush()
}

func (s *sharedStream) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
}

// send sends a request or, with no id, a notification.
func (s *sharedStream) send(id elicitationID, method string, params any) error {
	data, err := json.Marshal(struct {
		Version string        `json:"jsonrpc"`
		ID      elicitationID `json:"id,omitzero"`
		Method  string        `json:"method"`
		Params  any           `json:"params"`
	}{"2.0", id, method, params})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(s, "event: message\ndata: %s\n\n", data); err != nil {
		return err
	}
	return s.FlushError()
}

// A watch adds reads to a batch, and returns what tells from them that a form no longer needs an answer.
type watch func(*table.Batch) (settled func() bool)

// A heldForm is an elicitation for which a call is held.
type heldForm struct {
	params    *sdk.ElicitParams
	about     string // What the instance that takes the answer finds in its id.
	wait      time.Duration
	elsewhere watch // Nil if only an answer settles it.
}

// holdAndAsk shows a form on the call's stream, and waits until the user answers, or the matter is settled in
// another way. The answer is then a cancel. It reports false if time runs out first, ctx ends, or the client hangs up.
func (v *visit) holdAndAsk(ctx context.Context, form heldForm) (answer mcpclient.InputResponse, inTime bool) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(v.connected, stop)()

	id := newElicitationID(v.caller, v.sessionScope(), form.about, v.Store.Now().Add(elicitationLife))
	if v.stream.send(id, "elicitation/create", form.params) != nil {
		return answer, false
	}
	var first *table.Row[table.Sealed[mcpclient.InputResponse]]
	inTime = v.poll(ctx, form.wait, func(ctx context.Context) bool {
		var b table.Batch
		wanted := table.Want[table.Sealed[mcpclient.InputResponse]](&b, id.answerKey(v.caller))
		settled := func() bool { return false }
		if form.elsewhere != nil {
			settled = form.elsewhere(&b)
		}
		if v.Store.Read(ctx, &b) != nil { // The next look may succeed.
			return false
		}
		first = wanted.Row()
		return first.Found() || settled()
	})
	if inTime && first.Found() {
		answer, err := first.Value.Open(string(id))
		return answer, err == nil
	}
	// This closes the form. A client that has gone has closed it already.
	_ = v.stream.send("", "notifications/cancelled", map[string]elicitationID{"requestId": id})
	return mcpclient.InputResponse{Action: mcpclient.Cancel}, inTime
}

// poll reports whether something is done within a time, and before ctx ends.
func (v *visit) poll(ctx context.Context, wait time.Duration, done func(context.Context) bool) bool {
	giveUpAt := v.Store.Now().Add(wait)
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for !done(ctx) {
		if !v.Store.Now().Before(giveUpAt) {
			return false
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pollInterval):
		}
	}
	return true
}
