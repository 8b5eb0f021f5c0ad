package chat_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
)

var withOwnFunction = rig.Object{"tools": []rig.Object{{
	"type": "function", "function": rig.Object{"name": "local_time", "parameters": rig.Object{"type": "object", "properties": rig.Object{}}},
}}}

func TestAResumedModelKnowsAllThatItKnew(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r, desk := helpdesk(t)
		long := strings.Repeat("log line ", 11_000) // Five of them pass the size of a row.
		desk.Add(rig.Tool{Name: "get_log", Run: func(string) string { return long }})
		signature := rig.Object{"extra_content": rig.Object{"google": rig.Object{"thought_signature": "c2lnbmVk"}}}
		first := rig.Use(getTicket, ticket)
		first.Text, first.Extra = "Let me look.", rig.Object{"reasoning_content": "", "thinking_blocks": []rig.Object{{"thinking": "", "signature": "EqQB"}}}
		logs := rig.Say{Calls: []rig.Call{{Name: "helpdesk__get_log"}, {Name: "helpdesk__get_log"}, {Name: "helpdesk__get_log"}, {Name: "helpdesk__get_log"}, {Name: "helpdesk__get_log"}}}
		r.Model.Plays(first, logs, rig.Say{Calls: []rig.Call{{Name: closeTicket, Arguments: ticket, Extra: signature}}})
		ask := rig.Ask("Close it if Priya owns it.", desk.Entry()).With(mode)

		pause := r.Chat(ask)
		call, before := pause.Paused(1)[0], r.Model.Last()
		r.Restart()
		reply := r.Chat(ask.Then(pause.Message(), rig.Approve(call.ID, true))).OK()

		after := r.Model.Last()
		rig.Equal(t, "the earlier messages", after.Messages[:len(before.Messages)], before.Messages)
		rig.Equal(t, "the later messages", after.Transcript()[len(before.Messages):], []string{"assistant: <" + closeTicket + ">", "tool: The ticket is now closed."})
		rig.Contains(t, "prompt", after.Body, "Priya owns it, and", long, `"reasoning_content":""`,
			`"thinking_blocks":[{"signature":"EqQB","thinking":""}]`, `"extra_content":{"google":{"thought_signature":"c2lnbmVk"}}`)
		rig.Equal(t, "outcomes of this request", reply.Outcomes(), []string{"close_ticket ok"})
		rig.Equal(t, "tokens of this request", reply.Usage.Total, 110)
		rig.Equal(t, "calls received", len(desk.Calls()), 7)
	})
}

func TestATurnWithSeveralPauses(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	r.Model.Plays(rig.Use(closeTicket, `{"id":"A"}`), rig.Use("local_time", "{}"), rig.Use(closeTicket, `{"id":"B"}`))
	ask := rig.Ask("Close both.", desk.Entry()).With(withOwnFunction, rig.Object{"mcp_include_results": true})
	for _, content := range []string{`{"approve":true}`, "noon", `{"approve":false}`} {
		pause := r.Chat(ask)
		ask = ask.Then(pause.Message(), rig.Result(pause.Paused(1)[0].ID, content))
	}
	rig.Equal(t, "answer", r.Chat(ask).OK().Content, "Done.")
	transcript := r.Model.Last().Transcript()
	rig.Equal(t, "prompt", transcript[:len(transcript)-1], []string{
		"user: Close both.", "assistant: <" + closeTicket + ">", "tool: The ticket is now closed.",
		"assistant: <local_time>", "tool: noon", "assistant: <" + closeTicket + ">",
	})
	rig.Equal(t, "calls received", desk.Calls(), []string{`close_ticket {"id":"A"}`})
}

const notAvailable = "[The arguments and result of this call are no longer available. Its status was ok.]"

func TestEarlierPausesAreInert(t *testing.T) {
	t.Parallel()
	for name, echo := range map[string]func(*rig.Reply) rig.Object{
		"echoed whole":              (*rig.Reply).Message,
		"echoed by OpenAI's Go SDK": func(*rig.Reply) rig.Object { return rig.Object{"role": "assistant", "tool_calls": []any{nil}} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := pauseToClose(t, nil, nil)
			answer := c.ask.Then(echo(c.pause), rig.Approve(c.call.ID, true))
			done := c.Chat(answer).OK()
			rig.Equal(t, "resumed prompt", len(c.Model.Last().Messages), 3)

			c.Model.Plays()
			thank := func(result string, warnings ...string) {
				reply := c.Chat(answer.Then(done.Message(), rig.User("Thanks."))).OK()
				rig.Equal(t, "prompt", c.Model.Last().Transcript(), []string{
					"user: Close SUP-4412.", "assistant: <" + closeTicket + ">", "tool: " + result, "assistant: Done.", "user: Thanks.",
				})
				rig.Equal(t, "warnings", reply.WarningCodes(), warnings)
			}
			thank("The ticket is now closed.")
			c.Advance(40 * 24 * time.Hour)
			thank(notAvailable, "history_not_restored")
			rig.Equal(t, "calls received", len(c.desk.Calls()), 1)
		})
	}
}

func TestAnUnansweredApprovalIsDeclined(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	desk.Add(rig.Tool{Name: "send_email"})
	r.Model.Plays(rig.Use(closeTicket, ticket, "helpdesk__send_email", "{}"))
	ask := rig.Ask("Close it and tell them.", desk.Entry(rig.Object{"require_approval": []string{"close_ticket"}}))
	pause := r.Chat(ask)
	call := pause.Paused(1)[0]

	reply := r.Chat(ask.Then(pause.Message(), rig.User("Never mind."))).OK()
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"close_ticket denied APPROVAL_DENIED"})
	prompt := r.Model.Last().Transcript()
	rig.Equal(t, "messages", len(prompt), 5)
	rig.Contains(t, "prompt", strings.Join(prompt[2:], "\n"), "left unanswered", "moved on while it waited.\nuser: Never mind.")

	r.Chat(ask.Then(pause.Message(), rig.Approve(call.ID, true))).Fails(http.StatusConflict, "already_answered")
	rig.Equal(t, "calls received", desk.Calls(), nil)
}

func TestOwnFunctionsBesideMCPToolsInOneRound(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r, desk := helpdesk(t)
		r.Model.Plays(rig.Use("local_time", "", getTicket, ticket, closeTicket, ticket))
		ask := rig.Ask("Close it.", desk.Entry()).With(withOwnFunction, mode)

		pause := r.Chat(ask)
		calls := pause.Paused(2)
		rig.Equal(t, "the function", []string{calls[0].Type, calls[0].Function.Name, calls[0].Function.Arguments}, []string{"function", "local_time", "{}"})
		rig.Equal(t, "the approval", calls[1].Approval.Tool, "close_ticket")
		rig.Equal(t, "outcomes", pause.Outcomes(), []string{"get_ticket ok"})
		rig.Lacks(t, "reply", pause.Body, `"call_0"`, `"upstream"`)

		r.Restart()
		answer := ask.Then(pause.Message(), rig.Approve(calls[1].ID, true), rig.Result(calls[0].ID, "noon"))
		rig.Equal(t, "repeat", r.Chat(answer).OK().ID, r.Chat(answer).OK().ID)
		rig.Equal(t, "results", r.Model.Last().Results(), []string{"noon", "Priya owns it, and it is due on Friday.", "The ticket is now closed."})
		rig.Equal(t, "calls received", desk.Calls(), []string{"get_ticket " + ticket, "close_ticket " + ticket})
	})
}

func TestFunctionsWithoutServersStoreNothingNeedless(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Plays(rig.Use("local_time", "{}"))
	ask := rig.Ask("What time is it?").With(withOwnFunction)
	pause := r.Chat(ask)
	id := pause.Paused(1)[0].ID
	for _, result := range []string{"noon", "midnight"} { // An app may regenerate from here.
		rig.Equal(t, "warnings", r.Chat(ask.Then(pause.Message(), rig.Result(id, result))).OK().Warnings, nil)
		rig.Equal(t, "results", r.Model.Last().Results(), []string{result})
	}
	rig.Lacks(t, "rows", r.Storage.Written(), "pause#", "lease#")

	r.Model.Plays(rig.Say{Calls: []rig.Call{{Name: "local_time", Extra: rig.Object{"thought_signature": "c2ln"}}}})
	pause = r.Chat(ask)
	r.Chat(ask.Then(pause.Message(), rig.Result(pause.Paused(1)[0].ID, "noon"))).OK()
	rig.Contains(t, "prompt", r.Model.Last().Body, `"thought_signature":"c2ln"`)
}

func TestAnExpiredFunctionPauseSaysSo(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	r.Model.Plays(rig.Use(getTicket, ticket, "local_time", "{}"))
	ask := rig.Ask("Is it late?", desk.Entry()).With(withOwnFunction)
	pause := r.Chat(ask)
	r.Advance(25 * time.Hour)
	reply := r.Chat(ask.Then(pause.Message(), rig.Result(pause.Paused(1)[0].ID, "noon"))).OK()
	rig.Equal(t, "warnings", reply.WarningCodes(), []string{"pause_not_resumed", "history_not_restored"})
	rig.Equal(t, "results", r.Model.Last().Results(), []string{notAvailable, "noon"})
}

func TestEveryCallInAHistoryHasAResult(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	waiting := rig.Object{"role": "assistant", "content": "One moment.", "tool_calls": []rig.Object{
		{"id": "call_a", "type": "function", "function": rig.Object{"name": "local_time", "arguments": "{}"}},
		{"id": "call_b", "type": "mcp_approval", "mcp_approval": rig.Object{"server": "helpdesk", "tool": "close_ticket"}},
	}}
	r.Chat(rig.Ask("Hello.").Then(waiting, rig.User("Stop."))).OK()
	rig.Equal(t, "prompt", r.Model.Last().Transcript(), []string{
		"user: Hello.", "assistant: One moment. <local_time>", "tool: Error: The caller gave no result for this call.", "user: Stop.",
	})
	refusal := r.Chat(rig.Ask("Hello.").Then(waiting, rig.Result("call_z", "noon"))).Fails(http.StatusBadRequest, "invalid_request")
	rig.Equal(t, "param", refusal.Param, "messages[2].tool_call_id")
}

func TestEchoedResultsAreSeenAgain(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r, desk := helpdesk(t)
		r.Model.Plays(rig.Use(getTicket, ticket))
		ask := rig.Ask("Who owns it?", desk.Entry()).With(mode, rig.Object{"mcp_include_results": true})
		first := r.Chat(ask).OK()
		rig.Equal(t, "arguments", *first.ServerCalls[0].Arguments, ticket)

		r.Chat(ask.Then(first.Message(), rig.User("And when is it due?"))).OK()
		rig.Equal(t, "prompt", r.Model.Last().Transcript(), []string{
			"user: Who owns it?", "assistant: <" + getTicket + ">", "tool: Priya owns it, and it is due on Friday.", "assistant: Done.", "user: And when is it due?",
		})
		rig.Lacks(t, "prompt", r.Model.Last().Body, "server_tool_calls")
		rig.Equal(t, "calls received", len(desk.Calls()), 1)
	})
}

func TestAForcedChoiceIsNotForcedAgainAfterAPause(t *testing.T) {
	t.Parallel()
	c := pauseToClose(t, nil, rig.Object{"tool_choice": "required"})
	rig.Equal(t, "first choice", string(c.Model.Last().ToolChoice), `"required"`)
	c.Chat(c.answer(true)).OK()
	rig.Equal(t, "resumed choice", string(c.Model.Last().ToolChoice), "")
}

func TestAnAnswerSurvivesAFailure(t *testing.T) {
	t.Parallel()
	c := pauseToClose(t, rig.Object{"optional": true}, nil)

	c.Advance(time.Hour)
	c.desk.On("tools/list", func(w http.ResponseWriter, _ rig.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	c.Chat(c.answer(true)).Fails(http.StatusFailedDependency, "mcp_server_unreachable")
	c.desk.Intercept(nil)

	c.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) { w.WriteHeader(http.StatusInternalServerError) })
	failed := c.Chat(c.answer(true))
	failed.Fails(http.StatusBadGateway, "model_provider_error")
	rig.Equal(t, "outcomes", failed.Outcomes(), []string{"close_ticket ok"})
	rig.Equal(t, "x-should-retry", failed.Header.Get("X-Should-Retry"), "false")
	c.Chat(c.answer(false)).Fails(http.StatusConflict, "already_answered")

	c.Model.Plays()
	rig.Equal(t, "outcomes", c.Chat(c.answer(true)).OK().Outcomes(), []string{"close_ticket ok"})
	rig.Equal(t, "results", c.Model.Last().Results(), []string{"The ticket is now closed."})
	rig.Equal(t, "calls received", len(c.desk.Calls()), 1)
}

func TestMovingOnFromAFailureKeepsWhatRan(t *testing.T) {
	t.Parallel()
	c := pauseToClose(t, nil, nil)
	c.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) { w.WriteHeader(http.StatusInternalServerError) })
	c.Chat(c.answer(true)).Fails(http.StatusBadGateway, "model_provider_error")

	c.Model.Plays()
	c.Chat(c.answer(true).Then(rig.User("Did it work?"))).OK()
	rig.Equal(t, "prompt", c.Model.Last().Transcript(), []string{
		"user: Close SUP-4412.", "assistant: <" + closeTicket + ">", "tool: The ticket is now closed.", "user: Did it work?",
	})
	rig.Equal(t, "calls received", len(c.desk.Calls()), 1)
}
