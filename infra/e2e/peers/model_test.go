package peers_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// afterOneCall has the model read a ticket, and then leaves its reply to f.
func afterOneCall(r *rig.Rig, f func(http.ResponseWriter, rig.Prompt)) {
	r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
		if len(p.Results()) == 0 {
			rig.Use(getTicket, ticket).Write(w, p)
		} else {
			f(w, p)
		}
	})
}

// reportsTheCall checks the error of a request that failed after one call.
func reportsTheCall(t *testing.T, reply *rig.Reply, desk *rig.Server) {
	t.Helper()
	rig.Equal(t, "calls received", desk.Calls(), []string{oneCall})
	rig.Equal(t, "calls listed", reply.Outcomes(), []string{"get_ticket ok"})
	rig.Equal(t, "tokens and calls used", []int{reply.Error.Usage.Total, reply.Error.Usage.ServerToolUse["mcp_calls"]}, []int{110, 1})
	if reply.Status != http.StatusOK {
		rig.Equal(t, "x-should-retry", reply.Header.Get("X-Should-Retry"), "false")
	}
}

func TestModelBreaksOff(t *testing.T) {
	t.Parallel()
	type ending struct {
		last, code string
		status     int
	}
	each(t, map[string]ending{
		"dropped":         {"drop", "model_interrupted", 502},
		"closed early":    {"", "model_interrupted", 502},
		"half an event":   {`data: {"choi`, "model_interrupted", 502},
		"not JSON":        {"data: <html>\n\n", "model_interrupted", 502},
		"finish of error": {`data: {"choices":[{"delta":{},"finish_reason":"error"}]}` + "\n\ndata: [DONE]\n\n", "model_interrupted", 502},
		"error event":     {`data: {"error":{"message":"Overloaded."}}` + "\n\ndata: [DONE]\n\n", "model_provider_error", 502},
		"limit event":     {`data: {"error":{"message":"Slow down.","code":429}}` + "\n\n", "rate_limit_exceeded", 429},
	}, func(t *testing.T, c ending) {
		rig.BothWays(t, func(t *testing.T, mode rig.Object) {
			r, desk := setUp(t)
			afterOneCall(r, func(w http.ResponseWriter, _ rig.Prompt) {
				rig.WriteDelta(w, rig.Object{"tool_calls": []rig.Object{{"index": 0, "id": "c", "function": rig.Object{"name": closeTicket, "arguments": ticket}}}})
				if c.last == "drop" {
					drop()
				}
				_, _ = io.WriteString(w, c.last)
			})
			reply := r.Chat(ask(desk, unasked).With(mode))
			reply.Fails(c.status, c.code)
			reportsTheCall(t, reply, desk)
			rig.Equal(t, "prompts", len(r.Model.Prompts()), 2)
		})
	})
}

func TestModelHangs(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r, desk := setUp(t)
		r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
			rig.WriteDelta(w, rig.Object{"content": "Let me"})
			<-p.HTTP.Context().Done()
		})
		var reply *rig.Reply
		rig.WithLongerWaits(time.Second/2, func(limit time.Duration) bool {
			r.Timing.Request = limit
			r.Restart()
			reply = r.Chat(ask(desk).With(mode))
			return len(r.Model.Prompts()) > 0 // Otherwise the time ran out before the model was asked.
		})
		limit := fmt.Sprintf("limit of %v seconds", r.Timing.Request.Seconds())
		rig.Contains(t, "message", reply.Fails(504, "request_timeout").Message, limit)
	})
}

func TestModelFloods(t *testing.T) {
	t.Parallel()
	type torrent struct {
		contentType, head, unit, problem string
		limit                            int
	}
	long := strings.Repeat("x", 30_000)
	delta := func(members string) string { return `data: {"choices":[{"delta":{` + members + "}}]}\n\n" }
	each(t, map[string]torrent{
		"JSON":      {plainJSON, `{"choices":"`, "x", "8 MB", 8 << 20},
		"one line":  {eventStream, "data: ", "x", "8 MB", 8 << 20},
		"text":      {eventStream, "", delta(`"content":"` + long + `"`), "8 MB", 8 << 20},
		"reasoning": {eventStream, "", delta(`"reasoning":"` + long + `"`), "8 MB", 8 << 20},
		"arguments": {eventStream, "", delta(`"tool_calls":[{"index":0,"function":{"arguments":"` + long + `"}}]`), "8 MB", 8 << 20},
		"calls":     {eventStream, "", delta(`"tool_calls":[{"function":{"name":"desk__search_tickets","arguments":"{}"}}]`), "256 tool calls", 0},
		"comments":  {eventStream, "", ": " + long + "\n\n", "128 MB", 128 << 20},
	}, func(t *testing.T, c torrent) {
		r, desk := setUp(t)
		stopped := make(chan bool, 10)
		afterOneCall(r, func(w http.ResponseWriter, _ rig.Prompt) {
			w.Header().Set("Content-Type", c.contentType)
			stopped <- flood(w, c.head, c.unit, c.limit)
		})
		reply := r.Chat(ask(desk))
		rig.Contains(t, "message", reply.Fails(502, "model_interrupted").Message, c.problem)
		reportsTheCall(t, reply, desk)
		rig.Equal(t, "the model was cut off", <-stopped, true)
	})
}

func TestAnswerCutInTheMiddleOfACall(t *testing.T) {
	t.Parallel()
	each(t, map[string]string{"length": "length", "filter": "content_filter"}, func(t *testing.T, finish string) {
		rig.BothWays(t, func(t *testing.T, mode rig.Object) {
			r, desk := setUp(t)
			say := rig.Use(getTicket, ticket, closeTicket, `{"id":"T-`)
			say.Text, say.Finish = "Closing it.", finish
			r.Model.Plays(say)
			reply := r.Chat(ask(desk, unasked).With(mode)).OK()
			rig.Equal(t, "answer", []string{reply.Content, reply.Finish}, []string{"Closing it.", finish})
			rig.Equal(t, "calls for the caller", reply.ToolCalls, nil)
			rig.Equal(t, "calls received", desk.Calls(), nil)
		})
	})
}

func TestModelNeverStopsCallingTools(t *testing.T) {
	t.Parallel()
	each(t, map[string]int{"by default": 50, "as set": 2}, func(t *testing.T, rounds int) {
		rig.BothWays(t, func(t *testing.T, mode rig.Object) {
			r, desk := setUp(t)
			if rounds != 50 {
				r.Set(api.SettingsPatch{MaxRounds: &rounds})
			}
			r.Model.Script(func(p rig.Prompt) rig.Say { return rig.Use(getTicket, fmt.Sprintf(`{"id":"%d"}`, len(p.Results()))) })
			reply := r.Chat(ask(desk).With(mode, rig.Object{"tool_choice": "auto", "parallel_tool_calls": true})).OK()
			var want []string
			for i := range rounds {
				want = append(want, fmt.Sprintf(`get_ticket {"id":"%d"}`, i))
			}
			rig.Equal(t, "calls", desk.Calls(), want)
			rig.Equal(t, "finish and warning", append(reply.WarningCodes(), reply.Finish), []string{"max_rounds", "stop"})
			rig.Equal(t, "tools in the last round", r.Model.Last().ToolNames(), nil)
			rig.Equal(t, "calls listed", len(reply.ServerCalls), rounds)
			n := rounds + 1
			rig.Equal(t, "usage", reply.Usage, rig.Usage{
				Prompt: 100 * n, Completion: 10 * n, Total: 110 * n, ServerToolUse: map[string]int{"mcp_calls": rounds},
				PromptDetails: map[string]int{"cached_tokens": 40 * n}, CompletionDetails: map[string]int{"reasoning_tokens": 3 * n},
			})
		})
	})
}

func TestProviderErrorsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	type refusal struct {
		upstream                         int
		body                             string
		status                           int
		code, message, param, retryAfter string
	}
	each(t, map[string]refusal{
		"context length": {400, `{"error":{"message":"Too long.","code":"context_length_exceeded","param":"messages"}}`, 400, "context_length_exceeded", "Too long.", "messages", ""},
		"in a list":      {400, `[{"error":{"message":"Bad field.","code":400}}]`, 400, "model_rejected_request", "Bad field.", "", ""},
		"as text":        {422, `{"error":"No template."}`, 400, "model_rejected_request", "No template.", "", ""},
		"rate limit":     {429, `{"error":{"message":"Slow down."}}`, 429, "rate_limit_exceeded", "Slow down.", "", "7"},
		"quota":          {429, `{"error":{"message":"Pay up.","code":"insufficient_quota"}}`, 429, "insufficient_quota", "Pay up.", "", ""},
		"provider's key": {401, `{"error":{"message":"Bad key."}}`, 502, "model_provider_unauthorized", "vault_secret", "", ""},
		"overloaded":     {503, `{"error":{"message":"Busy."}}`, 503, "model_overloaded", "Busy.", "", "30"},
		"a proxy's 503":  {503, `<html>`, 502, "model_provider_error", "HTTP 503", "", "30"},
		"under a 200":    {200, `{"error":{"message":"Too long.","code":400}}`, 400, "model_rejected_request", "Too long.", "", ""},
		"a web page":     {200, `<html>`, 502, "model_interrupted", "base_url", "", ""},
	}, func(t *testing.T, c refusal) {
		r, desk := setUp(t)
		refuse := func(w http.ResponseWriter, _ rig.Prompt) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.upstream)
			_, _ = io.WriteString(w, c.body)
		}
		r.Model.Handle(refuse)
		for _, mode := range []rig.Object{{}, streamed} {
			reply := r.Chat(ask(desk).With(mode))
			failure := reply.Fails(c.status, c.code)
			rig.Equal(t, "status", reply.Status, c.status)
			rig.Contains(t, "message", failure.Message, c.message)
			rig.Equal(t, "param, Retry-After and x-should-retry",
				[]string{failure.Param, reply.Header.Get("Retry-After"), reply.Header.Get("X-Should-Retry")}, []string{c.param, c.retryAfter, ""})
		}
		afterOneCall(r, refuse)
		reply := r.Chat(ask(desk))
		reply.Fails(c.status, c.code)
		reportsTheCall(t, reply, desk)
	})
}

func TestProviderIsDown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Net.Point("model.example.com")
	rig.Contains(t, "message", r.Chat(rig.Ask("Hello.")).Fails(502, "model_provider_unreachable").Message, "does not resolve")
}
