package mcpclient

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tmaxmax/go-sse"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
	"toolgate/shared/tunnel"
)

// listen takes questions from the session's standing stream too, until the call ends. The TypeScript SDK sends a
// question there unless the tool's author has tied it to its call, and drops it if nobody is listening.
//
// That costs a connection, so it is only for a caller who can answer. Behind a tunnel the connector listens,
// if the header of the call asks it to.
func (q *questions) listen(state liveState, callHeader http.Header) {
	s := q.session
	if q.options.Ask == nil || state.SessionID == "" {
		return
	}
	if egress.IsTunnel(s.credentials.current.Load().URL) {
		callHeader.Set(tunnel.ListenHeader, "1")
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
	case <-time.After(tunnel.StandingWait):
	}
}
