package chat_test

import (
	"bytes"
	"io"
	"net/http"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
)

func TestIncompleteResponses(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		w := newResponsesWorld(t)
		for finish, reason := range map[string]string{"length": "max_output_tokens", "content_filter": "content_filter"} {
			w.Model.Plays(rig.Say{Text: "It was", Calls: rig.Use(closeTicket, `{"id":"SU`).Calls, Finish: finish})

			got := w.respond(askResponses(mcpTool(w.desk, never)).With(mode)).is(listed, "message It was")

			rig.Equal(t, finish, []string{got.State, got.Incomplete.Reason, got.last().Status}, []string{"incomplete", reason, "incomplete"})
			w.respond(askResponses().With(after(got, rig.User("Go on.")))).is(done)
		}
		rig.Equal(t, "calls", w.desk.Calls(), nil)
	})
}

func TestRefusalsAndCitations(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		w := newResponsesWorld(t, rig.Say{Extra: object{"refusal": "I cannot."}})
		got := w.respond(askResponses().With(mode)).is("message I cannot.")
		rig.Contains(t, "the part", string(got.raw), `{"type":"refusal","refusal":"I cannot."}`)

		cited := object{"annotations": []object{{"type": "url_citation", "url_citation": object{"url": "https://example.com"}}}}
		w.Model.Handle(func(out http.ResponseWriter, p rig.Prompt) {
			if !p.Stream {
				rig.Say{Text: "See.", Extra: cited}.Write(out, p)
				return
			}
			rig.WriteDelta(out, object{"content": "See."})
			rig.Say{Extra: cited}.Write(out, p)
		})
		got = w.respond(askResponses().With(mode)).is("message See.")
		rig.Contains(t, "the part", string(got.raw), `"annotations":[{"url":"https://example.com","type":"url_citation"}]`)
	})
}

func TestAnEarlyErrorKeepsItsStatus(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		w := newResponsesWorld(t)
		w.Model.Handle(func(out http.ResponseWriter, p rig.Prompt) {
			rig.Refuse(out, p, http.StatusTooManyRequests, "Slow down.")
		})

		got := w.respond(askResponses(mcpTool(w.desk)).With(mode))

		got.Fails(http.StatusTooManyRequests, "rate_limit_exceeded")
		rig.Equal(t, "status", got.Status, http.StatusTooManyRequests)
		rig.Lacks(t, "the tables", w.Storage.Written(), "response#")
	})
}

func TestAFailureAfterACallReportsIt(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		w := newResponsesWorld(t, rig.Use(closeTicket, ticket))
		request := askResponses(mcpTool(w.desk)).With(mode)
		first := w.respond(request).is(listed, asksClose)
		answer := request.With(after(first, approve(first.last().ID, true)))
		w.Model.Handle(func(out http.ResponseWriter, p rig.Prompt) {
			rig.Refuse(out, p, http.StatusInternalServerError, "Down.")
		})

		got := w.respond(answer)

		rig.Equal(t, "calls reported", len(got.Fails(http.StatusBadGateway, "model_provider_error").ServerCalls), 1)
		if got.events == nil {
			rig.Equal(t, "x-should-retry", got.Header.Get("X-Should-Retry"), "false")
		} else {
			rig.Equal(t, "the last events", got.events[len(got.events)-2:], []string{"error", "response.failed"})
			rig.Equal(t, "the output", got.lines(), []string{didClose})
			rig.Equal(t, "as stored", w.stored(http.MethodGet, got.ID).State, "failed")
			w.respond(request.With(after(got, rig.User("And?")))).Fails(http.StatusBadRequest, "invalid_request")
		}
		w.Model.Plays()
		w.respond(answer).is(didClose, done)
		rig.Equal(t, "calls", w.desk.Calls(), []string{closeCall})
	})
}

func TestAnErrorAfterAKeepAliveIsAnEvent(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t)
	w.Timing.KeepAlive = time.Millisecond
	w.Restart()
	begun := make(chan struct{})
	w.Model.Handle(func(out http.ResponseWriter, p rig.Prompt) {
		<-begun
		rig.Refuse(out, p, http.StatusBadRequest, "No.")
	})
	req := rig.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, w.URL+"/v1/responses", bytes.NewReader(askResponses().With(object{"stream": true}).JSON())))(t)
	req.Header.Set("Authorization", "Bearer "+w.App.Secret)

	resp, err := w.Admin.HTTP.Do(req)
	if close(begun); err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()

	got := w.read(&rig.Reply{Status: resp.StatusCode, Header: resp.Header, Body: string(rig.Must(io.ReadAll(resp.Body))(t))})
	rig.Equal(t, "events", got.events, []string{"response.created", "response.in_progress", "error", "response.failed"})
}
