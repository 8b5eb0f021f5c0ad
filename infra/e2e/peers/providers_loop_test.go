package peers_test

import (
	"fmt"
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestARoundAnApprovalAndADenial(t *testing.T) {
	t.Parallel()
	rig.EachProvider(t, func(t *testing.T, name string) {
		rig.BothWays(t, func(t *testing.T, mode rig.Object) {
			r := rig.New(t).Behind(name)
			desk := newDesk(r)
			const big = `{"id":"T-1","n":9007199254740993}`
			r.Model.Plays(rig.Use(getTicket, big, getTicket, ticket), rig.Use(closeTicket, ticket), rig.Use(closeTicket, `{"id":"T-2"}`))
			ask := rig.Ask("Close both.", desk.Entry()).With(mode)

			first := r.Chat(ask)
			ask = ask.Then(first.Message(), rig.Approve(first.Paused(1)[0].ID, true))
			rig.Equal(t, "usage", []int{first.Usage.Prompt, first.Usage.PromptDetails["cached_tokens"], first.Usage.Total}, []int{200, 80, 220})
			second := r.Chat(ask)
			last := r.Chat(ask.Then(second.Message(), rig.Approve(second.Paused(1)[0].ID, false))).OK()

			rig.Equal(t, "answer", []string{last.Content, last.Finish}, []string{"Done.", "stop"})
			rig.Contains(t, "calls", fmt.Sprint(desk.Calls()), "get_ticket "+big, "close_ticket "+ticket)
			rig.Equal(t, "calls and results", []int{len(desk.Calls()), len(r.Model.Last().Results())}, []int{3, 4})
			rig.Equal(t, "provider", r.Model.Last().Provider, name)
			rig.Equal(t, "replayed arguments", r.Model.Last().Messages[1].ToolCalls[0].Function.Arguments, big)
		})
	})
}

func TestThinkingComesBackUnchangedAcrossAPause(t *testing.T) {
	t.Parallel()
	eachClaude(t, func(t *testing.T, r *rig.Rig, _ string) {
		desk := newDesk(r)
		read, write := rig.Use(getTicket, ticket), rig.Use(closeTicket, ticket)
		read.Thinking = []rig.Thought{{Text: "First \"read\" it. \n"}, {Text: "secret", Redacted: true}}
		write.Thinking = []rig.Thought{{}} // Signed, with its text left out.
		r.Model.Plays(read, write)
		for _, mode := range modes {
			ask := rig.Ask("Close it.", desk.Entry()).With(mode, rig.Object{"thinking": rig.Object{"type": "enabled", "budget_tokens": 2000}})
			pause := r.Chat(ask)
			rig.Contains(t, "the reply", pause.Body, `"reasoning_content":"First`)
			r.Chat(ask.Then(pause.Message(), rig.Approve(pause.Paused(1)[0].ID, true))).OK()
			last := r.Model.Last()
			rig.Equal(t, "thinking", [][]rig.Thought{last.Messages[1].Thinking, last.Messages[3].Thinking}, [][]rig.Thought{read.Thinking, write.Thinking})
			rig.Contains(t, "the last prompt", last.Body, `"budget_tokens":2000`)
		}
	})
}

func TestTheLastRoundCanCallNothing(t *testing.T) {
	t.Parallel()
	eachClaude(t, func(t *testing.T, r *rig.Rig, name string) {
		desk := newDesk(r)
		r.Set(api.SettingsPatch{MaxRounds: new(2)})
		call := rig.Use(getTicket, ticket)
		call.Thinking = []rig.Thought{{Text: "Again."}}
		r.Model.Plays(call, call, rig.Say{Text: "Enough."})
		reply := r.Chat(rig.Ask("Go on.", desk.Entry()).With(rig.Object{"thinking": rig.Object{"type": "enabled", "budget_tokens": 2000}})).OK()
		rig.Equal(t, "answer", append(reply.WarningCodes(), reply.Content), []string{"max_rounds", "Enough."})
		last := r.Model.Last()
		rig.Contains(t, "the last prompt", last.Body, "Priya owns it", getTicket)
		if name == claudeAPI {
			rig.Equal(t, "choice", string(last.ToolChoice), `{"type":"none"}`)
		} else {
			rig.Equal(t, "tools", last.ToolNames(), nil)
		}
	})
}

func TestSerialCallsOnBedrockKeepTheFirst(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(converse)
	desk := newDesk(r)
	r.Model.Plays(rig.Use(getTicket, ticket, getTicket, `{"id":"T-2"}`))
	r.Chat(rig.Ask("Go on.", desk.Entry()).With(rig.Object{"parallel_tool_calls": false})).OK()
	rig.Equal(t, "calls", desk.Calls(), []string{"get_ticket " + ticket})
}

func TestAnUntidyHistoryIsOneThatTheProviderTakes(t *testing.T) {
	t.Parallel()
	history := `{"messages":[
		{"role":"assistant","content":"How can I help?"},
		{"role":"user","content":"Hello."}, {"role":"user","content":[{"type":"text","text":""},{"type":"text","text":" Look."}]},
		{"role":"developer","content":"Be brief."},
		{"role":"assistant","content":" ","tool_calls":[{"id":"functions.lookup:0","type":"function","function":{"name":"lookup","arguments":""}}]},
		{"role":"tool","tool_call_id":"functions.lookup:0","content":""},
		{"role":"assistant","content":null,"reasoning_content":"Hm.","tool_calls":[
			{"id":"a","type":"function","function":{"name":"lookup","arguments":"{\"q\":1}"}},
			{"id":"functions.lookup:0","type":"function","function":{"name":"lookup","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"functions.lookup:0","content":"second"}, {"role":"tool","tool_call_id":"a","content":"first"},
		{"role":"assistant","content":""}, {"role":"assistant","content":"Found."}, {"role":"user","content":""}]}`
	eachClaude(t, func(t *testing.T, r *rig.Rig, _ string) {
		r.Chat(rig.Ask("").With(rig.Decode[rig.Object](t, history), lookup)).OK()
		rig.Contains(t, "transcript", fmt.Sprintf("%q", r.Model.Last().Transcript()), `["system: Be brief."`,
			`"assistant: How can I help?" "user: Hello. Look." "assistant: <lookup>"`,
			`"assistant: <lookup> <lookup>" "tool: second" "tool: first" "assistant: Found." "user: (empty)"]`)
		r.Chat(rig.Ask("").With(rig.Decode[rig.Object](t, history))).OK()
		r.Chat(rig.Ask("").With(rig.Decode[rig.Object](t, history), lookup, rig.Object{"tool_choice": "none"})).OK()
	})
}

func TestEndings(t *testing.T) {
	t.Parallel()
	eachClaude(t, func(t *testing.T, r *rig.Rig, _ string) {
		desk := newDesk(r)
		for finish, want := range map[string]string{"length": "length", "content_filter": "content_filter", "model_context_window_exceeded": "length"} {
			cut := rig.Use(getTicket, `{"id":"T-`)
			cut.Text, cut.Finish = "Reading.", finish
			r.Model.Plays(cut)
			for _, mode := range modes {
				reply := r.Chat(rig.Ask("Go on.", desk.Entry()).With(mode)).OK()
				rig.Equal(t, finish, []string{reply.Content, reply.Finish}, []string{"Reading.", want})
			}
		}
		rig.Equal(t, "calls", desk.Calls(), nil)
	})
}

func TestAStreamThatBreaksOffRunsNothingAndIsNotRetried(t *testing.T) {
	t.Parallel()
	eachClaude(t, func(t *testing.T, r *rig.Rig, name string) {
		desk := newDesk(r)
		for code, ending := range map[string]func(http.ResponseWriter){
			"model_interrupted": func(http.ResponseWriter) {},
			"model_overloaded":  func(w http.ResponseWriter) { overloadStream(w, name) },
		} {
			r.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) {
				if name == claudeAPI {
					rig.WriteMessagesEvent(w, "content_block_start", rig.Object{"index": 0, "content_block": rig.Object{"type": "tool_use", "id": "a", "name": "desk__search_tickets"}})
					rig.WriteMessagesEvent(w, "content_block_stop", rig.Object{"index": 0})
				} else {
					rig.WriteConverseEvent(w, "contentBlockStart", rig.Object{"contentBlockIndex": 0, "start": rig.Object{"toolUse": rig.Object{"toolUseId": "a", "name": "desk__search_tickets"}}})
					rig.WriteConverseEvent(w, "contentBlockStop", rig.Object{"contentBlockIndex": 0})
				}
				ending(w)
			})
			rig.Equal(t, "code", r.Chat(rig.Ask("Go on.", desk.Entry()).With(streamed)).Error.Code, code)
		}
		rig.Equal(t, "calls and prompts", []int{len(desk.Calls()), len(r.Model.Prompts())}, []int{0, 2})
	})
}

func overloadStream(w http.ResponseWriter, name string) {
	switch name {
	case claudeAPI:
		rig.WriteMessagesEvent(w, "error", rig.Object{"error": rig.Object{"type": "overloaded_error", "message": "Overloaded"}})
	case converse:
		rig.WriteConverseEvent(w, "serviceUnavailableException", rig.Object{"message": "Too many connections."})
	default:
		rig.WriteEvent(w, `{"error":{"message":"Busy.","code":503}}`)
	}
}
