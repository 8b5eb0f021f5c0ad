package chat_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"toolgate/functions/chat"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestAToolRoundIsBlocksInOrder(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, r *rig.Rig, desk *rig.Server, mode object) {
		const big = `{"id":"SUP-4412","n":9007199254740993}`
		r.Model.Plays(rig.Say{Text: "Let me look.", Calls: rig.Use(getTicket, big).Calls}, rig.Say{Text: "Priya has it."})

		got := send(r, askMessages(desk.Entry()).With(mode)).stops("end_turn")

		rig.Equal(t, "blocks", got.outline(), []string{"text Let me look.", "mcp_tool_use get_ticket", "mcp_tool_result ok", "text Priya has it."})
		use, outcome := got.content[1], got.content[2]
		rig.Equal(t, "call", string(use.JSON()), fmt.Sprintf(`{"id":%q,"input":%s,"name":"get_ticket","server_name":"helpdesk","type":"mcp_tool_use"}`, outcome["tool_use_id"], big))
		rig.Contains(t, "result", string(outcome.JSON()), `"is_error":false`, `"content":[{"text":"`+owner+`","type":"text"}]`)
		rig.Contains(t, "message", string(got.message.JSON()), `"id":"msg_`, `"model":"`+rig.ModelName+`"`, `"role":"assistant"`, `"stop_sequence":null`,
			`"input_tokens":120`, `"cache_read_input_tokens":80`, `"output_tokens":20`, `"mcp_calls":1`)
		rig.Equal(t, "calls", desk.Calls(), []string{"get_ticket " + big})
	})
}

func TestAStreamedMCPCallHasItsInputInItsStartAndInOneDelta(t *testing.T) {
	t.Parallel()
	r, desk := helpdeskThatReads(t)
	got := send(r, askMessages(desk.Entry()).With(object{"stream": true})).stops("end_turn")
	rig.Contains(t, "start", string(got.events[1].JSON()), `"input":`+ticket)
	rig.Equal(t, "delta", member(got.events[2], "delta"), object{"type": "input_json_delta", "partial_json": ticket})
	rig.Equal(t, "next", got.events[3]["type"], "content_block_stop")
}

func TestMCPBlocksComeBackAsHistory(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, r *rig.Rig, desk *rig.Server, mode object) {
		r.Model.Plays(rig.Say{Text: "Let me look.", Calls: rig.Use(getTicket, ticket).Calls}, rig.Use(getTicket, `{}`), rig.Say{Text: "Priya has it."})
		request := askMessages(desk.Entry()).With(mode)
		first := send(r, request).stops("end_turn")
		rig.Contains(t, "denial", string(first.content[4].JSON()), `"is_error":true`, `"status":"denied"`, `"reason_codes":["INVALID_ARGUMENTS"]`)
		seen := r.Model.Last().Transcript()

		send(r, request.Then(first.echo(), rig.User("Thanks."))).stops("end_turn")

		rig.Equal(t, "history", r.Model.Last().Transcript(), append(seen, "assistant: Priya has it.", "user: Thanks."))
		rig.Equal(t, "calls", desk.Calls(), []string{"get_ticket " + ticket})
	})
}

func TestAHistoryFromAnthropicsOwnConnectorIsRead(t *testing.T) {
	t.Parallel()
	r, desk := helpdeskThatReads(t)
	use := func(id, name string) object {
		return object{"type": "mcp_tool_use", "id": id, "name": name, "server_name": "helpdesk", "input": object{}}
	}
	outcome := func(id string, content any) object {
		return object{"type": "mcp_tool_result", "tool_use_id": id, "content": content}
	}
	send(r, askMessages(desk.Entry()).Then(
		assistant(object{"type": "mcp_tool_listing", "mcp_server_name": "helpdesk", "tools": list{}}, use("a", "get_ticket"), use("b", "search_tickets"), outcome("b", "Two.")),
		assistant(outcome("a", list{text("One."), {"type": "image", "source": object{"type": "base64", "media_type": "image/png", "data": pixel}}}), text("Both read."), use("c", "close_ticket")),
		rig.User("And?"),
	)).stops("end_turn")

	rig.Equal(t, "history", r.Model.Last().Transcript()[1:], []string{
		"assistant: <helpdesk__get_ticket>", "tool: One.\n[Content other than text was left out.]", "assistant: <helpdesk__search_tickets>", "tool: Two.",
		"assistant: Both read. <helpdesk__close_ticket>", "tool: [The result of this call is no longer available.]", "user: And?",
	})
	rig.Equal(t, "calls", desk.Calls(), nil)
}

func TestAnApprovalIsAToolUseAndRunsOnce(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, r *rig.Rig, desk *rig.Server, mode object) {
		r.Model.Plays(rig.Use(getTicket, ticket), rig.Use(closeTicket, ticket))
		request := askMessages(desk.Entry()).With(mode, object{"system": "Be brief."})
		paused := send(r, request).stops("tool_use")
		rig.Equal(t, "blocks", paused.outline(), []string{"mcp_tool_use get_ticket", "mcp_tool_result ok", "tool_use mcp_approval"})
		input := member(paused.content[2], "input")
		rig.Contains(t, "approval", string(input.JSON()), `"server":"helpdesk"`, `"tool":"close_ticket"`, `"approver":"caller"`, `"approval_id":"apr_`)
		rig.Equal(t, "arguments", input["arguments"], ticket)
		input["arguments"] = `{"id":"SUP-1"}` // Nothing that is echoed is read.

		vague := send(r, request.Then(paused.echo(), user(toolResult(paused.lastID(), "yes")))).fails(http.StatusBadRequest, "invalid_request_error", "invalid_request")
		rig.Equal(t, "param", vague.Error.Param, "messages[2].content[0].content")
		yes := request.Then(paused.echo(), user(object{"type": "tool_result", "tool_use_id": paused.lastID(), "content": list{text(`{"approve": true}`)}}))
		done := send(r, yes).stops("end_turn")
		rig.Equal(t, "blocks", done.outline(), []string{"mcp_tool_use close_ticket", "mcp_tool_result ok", "text Done."})
		rig.Equal(t, "a repeat", send(r, yes).content, done.content)

		send(r, yes.Then(done.echo(), rig.User("Thanks."))).stops("end_turn")
		rig.Equal(t, "results later", r.Model.Last().Results(), []string{owner, "The ticket is now closed."})
		rig.Lacks(t, "prompt", r.Model.Last().Body, "mcp_approval", "approve")
		rig.Equal(t, "calls", desk.Calls(), []string{"get_ticket " + ticket, "close_ticket " + ticket})
	})
}

func TestAPauseBelongsToItsEndUser(t *testing.T) {
	t.Parallel()
	r, desk := helpdeskThatReads(t)
	r.Model.Plays(rig.Use(closeTicket, ticket))
	as := func(name string) object {
		return askMessages(desk.Entry()).With(object{"metadata": object{"user_id": name}})
	}
	paused := send(r, as("ana")).stops("tool_use")
	send(r, as("ben").Then(paused.echo(), user(toolResult(paused.lastID(), `{"approve":true}`)))).fails(http.StatusNotFound, "not_found_error", "approval_not_found")
	rig.Equal(t, "calls", desk.Calls(), nil)
}

func TestTheCallersOwnToolsMixWithMCPTools(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, r *rig.Rig, desk *rig.Server, mode object) {
		r.Model.Plays(rig.Use(getTicket, ticket, "get_weather", `{"city":"Pune"}`, "get_time", ""))
		request := askMessages(desk.Entry()).With(mode, object{"tools": list{tool("get_weather"), tool("get_time")}})
		paused := send(r, request).stops("tool_use")
		rig.Equal(t, "blocks", paused.outline(), []string{"mcp_tool_use get_ticket", "mcp_tool_result ok", "tool_use get_weather", "tool_use get_time"})
		rig.Equal(t, "inputs", list{member(paused.content[2], "input"), member(paused.content[3], "input")}, list{{"city": "Pune"}, {}})

		answers := user(toolResult(paused.lastID(), "No clock.").With(object{"is_error": true}), toolResult(fmt.Sprint(paused.content[2]["id"]), "Sunny."), text("Hurry."))
		send(r, request.Then(paused.echo(), answers)).stops("end_turn")

		rig.Equal(t, "history", r.Model.Last().Transcript()[2:], []string{"tool: " + owner, "tool: Sunny.", "tool: Error: No clock.", "user: Hurry."})
	})
}

func TestBrokenArgumentsAreStillAnObject(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		r := rig.New(t)
		r.Model.Plays(rig.Use("get_weather", `{"city":`))
		got := send(r, askMessages().With(mode, object{"tools": list{tool("get_weather")}})).stops("tool_use")
		rig.Equal(t, "input", member(got.content[0], "input"), object{"invalid_json": `{"city":`})
	})
}

func TestTheLimitOnRoundsPausesTheTurn(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, r *rig.Rig, desk *rig.Server, mode object) {
		r.Set(api.SettingsPatch{MaxRounds: new(2)})
		r.Model.Plays(rig.Use(getTicket, `{"id":"1"}`), rig.Use(getTicket, `{"id":"2"}`), rig.Use(getTicket, `{"id":"3"}`))
		request := askMessages(desk.Entry()).With(mode)
		paused := send(r, request).stops("pause_turn")
		rig.Equal(t, "blocks", len(paused.content), 4)

		done := send(r, request.Then(paused.echo())).stops("end_turn")

		rig.Equal(t, "blocks", done.outline(), []string{"mcp_tool_use get_ticket", "mcp_tool_result ok", "text Done."})
		rig.Equal(t, "calls", desk.Calls(), []string{`get_ticket {"id":"1"}`, `get_ticket {"id":"2"}`, `get_ticket {"id":"3"}`})
	})
}

func TestTheTimeLimitPausesTheTurn(t *testing.T) {
	t.Parallel()
	r, desk := helpdeskThatReads(t)
	r.Timing.Request = time.Hour
	late, cancel := context.WithTimeout(t.Context(), 10*time.Minute) // As Lambda's deadline would be, in the last fifth of that hour.
	defer cancel()
	request, recorder := httptest.NewRequestWithContext(late, http.MethodPost, "/v1/messages", bytes.NewReader(askMessages(desk.Entry()).JSON())), httptest.NewRecorder()
	request.Header.Set("X-Api-Key", r.App.Secret)

	chat.New(r.Stack, r.Timing).ServeHTTP(recorder, request)

	got := messagesReply{content: parse[struct{ Content list }](r, recorder.Body.String()).Content}
	rig.Contains(t, "reply", recorder.Body.String(), `"stop_reason":"pause_turn"`)
	rig.Equal(t, "blocks", got.outline(), []string{"mcp_tool_use get_ticket", "mcp_tool_result ok"})
}

func TestASilentStreamHasPings(t *testing.T) {
	t.Parallel()
	r, desk := helpdeskThatReads(t)
	r.Timing.KeepAlive = 5 * time.Millisecond
	r.Restart()
	const ping = "event: ping\ndata: {\"type\":\"ping\"}\n\n"
	var stream string
	rig.WithLongerWaits(50*time.Millisecond, func(silence time.Duration) bool {
		desk.Add(rig.Tool{Name: "get_ticket", Run: func(string) string {
			time.Sleep(silence)
			return owner
		}})
		stream = send(r, askMessages(desk.Entry()).With(object{"stream": true})).stops("end_turn").Body
		return strings.Contains(stream, ping)
	})
	rig.Contains(t, "stream", stream, ping)
}

func TestStopReasons(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, r *rig.Rig, _ *rig.Server, mode object) {
		for finish, reason := range map[string]string{"length": "max_tokens", "content_filter": "refusal"} {
			r.Model.Plays(rig.Say{Text: "So", Finish: finish})
			send(r, askMessages().With(mode)).stops(reason)
		}
		if r.Model.Last().Provider == api.ProviderOpenAI {
			r.Model.Plays(rig.Say{Extra: object{"refusal": "I cannot."}})
			rig.Equal(t, "a refusal", send(r, askMessages().With(mode)).stops("refusal").outline(), []string{"text I cannot."})
			return
		}
		r.Model.Plays(rig.Say{Text: "So", StopSequence: "END"})
		rig.Equal(t, "sequence", send(r, askMessages().With(mode, object{"stop_sequences": []string{"END"}})).stops("stop_sequence").message["stop_sequence"], "END")
	})
}

func TestCountingTokensShowsTheToolsAndRunsNothing(t *testing.T) {
	t.Parallel()
	rig.EachProvider(t, func(t *testing.T, provider string) {
		r, desk := helpdeskThatReads(t)
		r.Behind(provider)
		count := func(request object) int {
			got := postMessages(r, "/v1/messages/count_tokens?beta=true", request.JSON())
			return parse[struct {
				Tokens int `json:"input_tokens"`
			}](r, got.OK().Body).Tokens
		}
		bare, withTools := count(rig.Ask(question)), count(rig.Ask(question, desk.Entry()))
		if provider == api.ProviderOpenAI {
			rig.Equal(t, "the estimate grows with the tools", 0 < bare && bare < withTools, true)
		} else {
			rig.Equal(t, "tokens", withTools, rig.CountedTokens)
			rig.Contains(t, "tools", strings.Join(r.Model.Last().ToolNames(), " "), getTicket)
		}
		rig.Equal(t, "calls", desk.Calls(), nil)
		postMessages(r, "/v1/messages/count_tokens", rig.Ask(question).JSON(), "Authorization", "Bearer sk_live_wrong").fails(http.StatusUnauthorized, "authentication_error", "invalid_api_key")
	})
}
