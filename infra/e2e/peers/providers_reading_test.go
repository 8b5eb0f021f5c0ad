package peers_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

// inEveryDialect returns the reply of each dialect, streamed and not, to a request that may use the server unasked.
func inEveryDialect(r *rig.Rig, s *rig.Server) map[string]*rig.Reply {
	chat := ask(s, unasked)
	entry := s.Entry()
	requests := map[string]rig.Object{
		"/v1/chat/completions": chat,
		"/v1/messages": {
			"model": chat["model"], "messages": chat["messages"], "max_tokens": 100,
			"mcp_servers": []rig.Object{s.Entry(unasked)},
		},
		"/v1/responses": {"model": chat["model"], "input": "Go.", "tools": []rig.Object{
			{"type": "mcp", "server_label": entry["name"], "server_url": entry["url"], "require_approval": "never"},
		}},
	}
	replies := map[string]*rig.Reply{}
	for path, request := range requests {
		for _, stream := range []bool{false, true} {
			body := request.With(rig.Object{"stream": stream}).JSON()
			replies[fmt.Sprint(path, ", stream ", stream)] = r.Do(http.MethodPost, path, r.App.Secret, body)
		}
	}
	return replies
}

func TestAnUnknownStopReasonRunsNothingAndReachesTheCaller(t *testing.T) {
	t.Parallel()
	const reason = "MALFORMED_FUNCTION_CALL"
	r, desk := setUp(t)
	calls := rig.Use(getTicket, ticket).Calls
	for name, c := range map[string]struct {
		say  rig.Say
		code string
	}{
		"nothing":         {rig.Say{Finish: reason}, "model_interrupted"},
		"a call":          {rig.Say{Finish: reason, Calls: calls}, "model_interrupted"},
		"text and a call": {rig.Say{Finish: reason, Calls: calls, Text: "Looking."}, "model_stopped"},
	} {
		r.Model.Plays(c.say)
		for how, reply := range inEveryDialect(r, desk) {
			rig.Contains(t, name+" at "+how, reply.Body, reason, c.code, c.say.Text)
			rig.Lacks(t, name+" at "+how, reply.Body, `"status":"completed","error"`, "end_turn")
		}
	}
	rig.Equal(t, "calls received", desk.Calls(), nil)
}

func TestAToolRunsWithItsOwnArgumentsOrNotAtAll(t *testing.T) {
	t.Parallel()
	r, desk := setUp(t)
	fragment := func(index int, id, name, arguments string) string {
		call := rig.Object{"index": index, "id": id, "function": rig.Object{"name": name, "arguments": arguments}}
		return fmt.Sprintf(`{"choices":[{"delta":{"tool_calls":[%s]}}]}`, call.JSON())
	}
	for name, c := range map[string]struct {
		fragments []string
		runs      bool
	}{
		"ids that change": {
			[]string{fragment(0, "a", getTicket, ""), fragment(0, "b", "", ticket[:4]),
				fragment(0, "c", "", ticket[4:])}, true,
		},
		"a placeholder":      {[]string{fragment(0, "a", getTicket, "{}"), fragment(0, "", "", ticket)}, true},
		"no label in common": {[]string{fragment(0, "a", getTicket, ""), fragment(1, "b", "", ticket)}, false},
	} {
		r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
			if len(p.Results()) > 0 {
				rig.Say{Text: "Done."}.Write(w, p)
				return
			}
			for _, chunk := range c.fragments {
				rig.WriteEvent(w, chunk)
			}
			// The last event has no blank line after it, and then the connection breaks.
			_, _ = io.WriteString(w, `data: {"choices":[{"delta":{},"finish_reason":"tool_calls"}]}`)
			_ = http.NewResponseController(w).Flush()
			drop()
		})
		before := len(desk.Calls())
		reply := r.Chat(ask(desk).With(streamed))
		received := strings.Join(desk.Calls()[before:], "\n")
		if c.runs {
			rig.Equal(t, name, []string{received, reply.OK().Content}, []string{oneCall, "Done."})
		} else {
			rig.Contains(t, name, reply.Fails(http.StatusBadGateway, "model_interrupted").Message, "no call was made")
			rig.Equal(t, name, received, "")
		}
	}
}

func TestAListOfProblemsReachesTheCaller(t *testing.T) {
	t.Parallel()
	r, desk := setUp(t)
	r.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) {
		w.WriteHeader(http.StatusUnprocessableEntity)
		_, _ = io.WriteString(w, `{"object":"error","message":{"detail":[{"loc":["body","top_p"],"msg":"Too high"}]}}`)
	})
	for how, reply := range inEveryDialect(r, desk) {
		rig.Contains(t, how, reply.Body, "body.top_p: Too high")
	}
}

func TestStreamedReasoningIsShownAndReplayedInOnePiece(t *testing.T) {
	t.Parallel()
	r, desk := setUp(t)
	r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
		if len(p.Results()) > 0 {
			rig.Say{Text: "Done."}.Write(w, p)
			return
		}
		for _, more := range []rig.Object{{"text": "Look "}, {"text": "it up."}, {"signature": "c2ln"}} {
			detail := more.With(rig.Object{"type": "reasoning.text", "index": 0})
			rig.WriteDelta(w, rig.Object{"reasoning_details": []rig.Object{detail}})
		}
		p.Stream = true
		rig.Use(getTicket, ticket).Write(w, p)
	})
	rig.Contains(t, "reply", r.Chat(ask(desk)).OK().Body, `"reasoning_content":"Look it up."`)
	rig.Contains(t, "second prompt", r.Model.Last().Body,
		`"reasoning_details":[{"index":0,"text":"Look it up.","type":"reasoning.text","signature":"c2ln"}]`)
}
