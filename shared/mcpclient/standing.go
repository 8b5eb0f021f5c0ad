package mcpclient

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tmaxmax/go-sse"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
)

// standingWait is how long a call waits for the standing stream to open. Some servers send its header only with
// its first event.
const standingWait = 250 * time.Millisecond

// listen takes questions from the session's standing stream too, until the call ends. The TypeScript SDK sends a
// question there unless the tool's author has tied it to its call, and drops it if nobody is listening.
//
// That costs a connection, so it is only for a caller who can answer. Through a tunnel it would cost store trips.
func (q *questions) listen(state liveState) {
	s := q.session
	if q.options.Ask == nil || state.SessionID == "" || egress.IsTunnel(s.credentials.current.Load().URL) {
		return
	}
	opened := make(chan struct{})
	q.waiting.Go(func() {
		header := http.Header{"Accept": {"text/event-stream"}}
		resp, failure := s.send(q.ctx, httpMessage{http.MethodGet, state, header, nil})
		close(opened)
		if failure != nil { // A server need not have such a stream.
			return
		}
		defer resp.Body.Close()
		for event, err := range sse.Read(resp.Body, &sse.ReadConfig{MaxEventSize: MaxResponseBytes}) {
			var m message
			switch {
			case err != nil:
				return
			case json.Unmarshal([]byte(event.Data), &m, rawjson.Lenient) != nil:
			case m.Method == "notifications/cancelled":
				q.takeWithdrawal(m.Params)
			case m.Method != "":
				s.answer(q.ctx, request{state: state, call: q}, m)
			}
		}
	})
	select {
	case <-opened:
	case <-time.After(standingWait):
	}
}
