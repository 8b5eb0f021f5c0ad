package bridge

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/tunnel"
)

func TestAQuestionOnTheStandingStreamComesWithTheCall(t *testing.T) {
	t.Parallel()
	const response = `{"id":900,"result":{}}`
	for _, contentType := range []string{typeEventStream, typeJSON} {
		called, answered, hungUp := make(chan struct{}), make(chan struct{}), make(chan struct{})
		server := listen(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			flush := w.(http.Flusher).Flush
			check.Equal(t, "the connector's own header", r.Header.Get(tunnel.ListenHeader), "")
			switch {
			case r.Method == http.MethodGet:
				flush()
				<-called
				_, _ = io.WriteString(w, `data: {"method":"notifications/message"}`+"\n\nid: 5\n"+
					`data: {"id":"q","method":"elicitation/create","params":{"message":"`+testToken+`"}}`+"\n\n")
				flush()
				<-r.Context().Done()
				close(hungUp)
			case string(body) != toolCall("ask"):
				close(answered)
			default:
				w.Header().Set("Content-Type", contentType)
				reply := response + "\n"
				if contentType == typeEventStream {
					reply = "data: " + response + "\n\n"
					flush()
				}
				close(called)
				<-answered
				_, _ = io.WriteString(w, reply)
			}
		})
		f := openSpec(t, Spec{Transport: Auto, URL: server.URL, Headers: map[string]string{"X-Api-Key": testToken}}, 0)
		header := inSession("s")
		header.Set(tunnel.ListenHeader, "1")
		resp, err := f.roundTrip(t.Context(), http.MethodPost, header, toolCall("ask"))
		check.Must(t, err)

		events := bufio.NewReader(resp.Body)
		question, _ := events.ReadString('\n')
		check.Equal(t, "the question", question,
			`data: {"id":"q","method":"elicitation/create","params":{"message":"[redacted]"}}`+"\n")
		f.post("s", `{"id":"q","result":{}}`)
		rest, err := io.ReadAll(events)
		check.Must(t, err)
		check.Equal(t, "the rest", string(rest), "\ndata: "+response+"\n\n")
		_ = resp.Body.Close()
		<-hungUp
	}
}

func TestAStreamDoesNotKeepTheGatewaysToken(t *testing.T) {
	t.Parallel()
	f := new(oldServer).start(t, SSE)
	server := f.servers.byName["s"].(sseServer)
	header := http.Header{"Authorization": {"Bearer " + testToken}}
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	resp, err := server.remote.getAndForget(ctx, header)
	check.Must(t, err)
	defer resp.Body.Close()
	check.Equal(t, "the headers of the open GET", len(resp.Request.Header), 0)

	// A call that nobody waits for is remembered, so that it can be cancelled.
	s, err := server.pool.start(func(life context.Context) (link, error) { return silentLink{life}, nil })
	check.Must(t, err)
	m, _ := parseMessage([]byte(ping))
	s.begin(t.Context(), header, m).hangUp(nil)
	await(t, "the call's header to go", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.calls[0].header == nil
	})
}
