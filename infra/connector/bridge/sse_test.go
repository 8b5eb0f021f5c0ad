package bridge

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"toolgate/infra/check"
)

// An oldServer speaks HTTP+SSE. It answers the POST of a call only when the tool has finished.
type oldServer struct {
	origin       string // What it puts before its endpoint's path.
	streamsAtAny bool   // It opens a stream for a POST too.

	mu      sync.Mutex
	streams []chan string
	open    int
	calls   int
	answers chan string
}

func (s *oldServer) start(t *testing.T, transport Transport) *fixture {
	s.answers = make(chan string, 1)
	server := listen(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.Header.Get("Authorization") == "Bearer lapsed":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/messages":
			s.take(w, r, body)
		case r.Method == http.MethodGet, s.streamsAtAny:
			s.stream(w, r)
		default:
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	})
	headers := map[string]string{"X-Api-Key": testToken}
	return openSpec(t, Spec{Transport: transport, URL: server.URL + "/sse", Headers: headers}, 0)
}

func (s *oldServer) add(counter *int, n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	*counter += n
	return *counter
}

func (s *oldServer) stream(w http.ResponseWriter, r *http.Request) {
	events := make(chan string, 10)
	s.mu.Lock()
	events <- fmt.Sprintf("event: endpoint\ndata: %s/messages?stream=%d", s.origin, len(s.streams))
	s.streams = append(s.streams, events)
	s.mu.Unlock()
	s.add(&s.open, 1)
	defer s.add(&s.open, -1)
	w.Header().Set("Content-Type", typeEventStream)
	for {
		select {
		case event, more := <-events:
			if !more {
				return
			}
			_, _ = io.WriteString(w, event+"\n\n: keep-alive\n\n")
			w.(http.Flusher).Flush()
		case <-r.Context().Done():
			return
		}
	}
}

func (s *oldServer) take(w http.ResponseWriter, r *http.Request, body []byte) {
	var m rpc
	_ = json.Unmarshal(body, &m)
	number, _ := strconv.Atoi(r.URL.Query().Get("stream"))
	s.mu.Lock()
	events := s.streams[number]
	s.mu.Unlock()
	if m.Method == "tools/call" {
		s.add(&s.calls, 1)
	}
	result := strconv.Quote(fmt.Sprint("stream ", number, " ", r.Header.Get("X-Api-Key")))
	switch {
	case m.Method == "":
		s.answers <- string(m.Result)
		return
	case m.Params.Name == "ask":
		events <- `data: {"id":"q","method":"elicitation/create"}`
		result = <-s.answers
	case m.Params.Name == "die":
		close(events)
		return
	case m.Params.Name == "forgotten":
		w.WriteHeader(http.StatusNotFound)
		return
	}
	events <- fmt.Sprintf("event: message\ndata: {\"id\":%s,\ndata: \"result\":%s}", m.ID, result)
}

func TestEachSessionOfAnOldServerIsAStream(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		transport    Transport
		streamsAtAny bool
	}{{SSE, false}, {Auto, false}, {Auto, true}} {
		server := &oldServer{streamsAtAny: c.streamsAtAny}
		f := server.start(t, c.transport)
		check.Equal(t, "the probe is refused", f.post("", discover).status/100, 4)
		first, second := f.open(), f.open()
		result := f.result(first, "t")
		has(t, "the result", result, "[redacted]")
		if result == f.result(second, "t") {
			t.Errorf("two sessions share %s", result)
		}
		has(t, "a call whose stream ends", f.post(first, toolCall("die")).failure,
			"lost: it has closed its event stream")
		check.Equal(t, "its session", f.post(first, toolCall("t")).status, http.StatusNotFound)
		check.Equal(t, "calls", server.add(&server.calls, 0), 3)

		f.do(t.Context(), http.MethodDelete, inSession(second), "")
		await(t, "the end of every stream", func() bool { return server.add(&server.open, 0) == 0 })
	}
}

// The response can overtake the reply to its POST, whose connection the next call may then be using.
func TestCallsInQuickSuccessionLoseNoConnection(t *testing.T) {
	t.Parallel()
	f := new(oldServer).start(t, SSE)
	session := f.open()
	for range 2000 {
		f.result(session, "t")
	}
}

func TestAnOldServerCanAskBeforeItAnswersThePost(t *testing.T) {
	t.Parallel()
	f := new(oldServer).start(t, SSE)
	session := f.open()
	resp, err := f.roundTrip(t.Context(), http.MethodPost, inSession(session), toolCall("ask"))
	check.Must(t, err)
	f.post(session, `{"id":"q","result":"yes"}`)
	check.Equal(t, "the reply", outcomeOf(resp, nil).body,
		`data: {"id":"q","method":"elicitation/create"}`+"\n\n"+`data: {"id":900,"result":"yes"}`+"\n\n")
}

func TestAnOldServersRefusalsReachTheGateway(t *testing.T) {
	t.Parallel()
	f := new(oldServer).start(t, SSE)
	header := http.Header{"Authorization": {"Bearer lapsed"}}
	check.Equal(t, "at the GET", f.do(t.Context(), http.MethodPost, header, initialize).status, http.StatusUnauthorized)
	session := f.open()
	header.Set("Mcp-Session-Id", session)
	check.Equal(t, "at a POST", f.do(t.Context(), http.MethodPost, header, ping).status, http.StatusUnauthorized)
	check.Equal(t, "with a good token", f.post(session, ping).status, http.StatusOK)
	check.Equal(t, "a forgotten session", f.post(session, toolCall("forgotten")).status, http.StatusNotFound)
	check.Equal(t, "from then on", f.post(session, ping).status, http.StatusNotFound)
}

func TestAnEndpointOfAnotherOriginGetsNothing(t *testing.T) {
	t.Parallel()
	other := forbidden(t).URL
	for _, origin := range []string{other, strings.TrimPrefix(other, "http:")} {
		for _, transport := range []Transport{SSE, Auto} {
			failure := (&oldServer{origin: origin}).start(t, transport).post("", initialize).failure
			has(t, "the failure", failure, "not sent: it wants its messages at another origin")
			lacks(t, "the failure", failure, "127.0.0.1")
		}
	}
}

func TestAutoLeavesAStreamableServersRepliesAlone(t *testing.T) {
	t.Parallel()
	const events = "event: message\ndata: {\"id\":1,\"result\":{}}\n\n"
	posts := make(chan string, 10)
	server := listen(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPost {
			posts <- string(body)
		}
		if string(body) != discover {
			http.Error(w, "its own words", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", typeEventStream)
		_, _ = io.WriteString(w, events)
	})
	f := openSpec(t, Spec{Transport: Auto, URL: server.URL}, 0)
	check.Equal(t, "the probe", f.post("", discover).body, events)
	check.Equal(t, "a handshake", f.post("", initialize).body, "its own words\n")
	check.Equal(t, "a call", f.post("", toolCall("t")).body, "its own words\n")
	check.Equal(t, "POSTs", len(posts), 3)
	has(t, "taken for HTTP+SSE", openSpec(t, Spec{Transport: SSE, URL: server.URL}, 0).post("", initialize).failure,
		"not sent: it does not open a stream of the HTTP+SSE transport")
}
