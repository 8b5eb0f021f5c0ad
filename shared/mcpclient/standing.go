package mcpclient

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tmaxmax/go-sse"

	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
	"toolgate/shared/tunnel"
)

// Standing is what a session has found out about its standing stream. A call waits for the stream only if it is zero.
type Standing string

const (
	standingPrompt Standing = ""       // As far as is known, the server answers the GET at once.
	standingSlow   Standing = "slow"   // It did not. Some servers send the header only with the first event.
	standingAbsent Standing = "absent" // It answered 405.
)

// listen takes questions from the session's standing stream too, until the call ends. The TypeScript SDK sends a
// question there unless the tool's author has tied it to its call, and drops it if nobody is listening.
//
// That costs a connection, so it is only for a session that has declared elicitation. Behind a tunnel the connector
// listens, if the header of the call asks it to.
func (q *questions) listen(state liveState, callHeader http.Header) {
	s := q.session
	if state.SessionID == "" || state.Elicitation == (Modes{}) || state.Standing == standingAbsent {
		return
	}
	if egress.IsTunnel(s.credentials.current.Load().URL) {
		callHeader.Set(tunnel.ListenHeader, "1")
		return
	}
	opened := make(chan struct{})
	q.waiting.Go(func() {
		resp, failure := s.openStanding(q.ctx, state)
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
	if state.Standing == standingSlow {
		return
	}
	select {
	case <-opened:
	case <-time.After(tunnel.StandingWait):
		s.noteStanding(state, standingSlow)
	}
}

// openStanding asks for the standing stream, and notes what the reply shows.
func (s *Session) openStanding(ctx context.Context, state liveState) (*http.Response, *Failure) {
	began, header := time.Now(), http.Header{"Accept": {"text/event-stream"}}
	resp, failure := s.send(ctx, httpMessage{http.MethodGet, state, header, nil})
	switch {
	case failure != nil && failure.status == http.StatusMethodNotAllowed:
		s.noteStanding(state, standingAbsent)
	case failure == nil && time.Since(began) < tunnel.StandingWait: // One slow moment must not end the waiting for good.
		s.noteStanding(state, standingPrompt)
	}
	return resp, failure
}

func (s *Session) noteStanding(in liveState, found Standing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.SessionID == in.SessionID && s.state.Standing != standingAbsent {
		s.state.Standing = found
	}
}
