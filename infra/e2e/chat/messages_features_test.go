package chat_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const (
	pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
	pdf   = "JVBERi0xLjQK"
)

var (
	schema    = object{"type": "object", "properties": object{"verdict": object{"type": "string"}}, "required": []string{"verdict"}, "additionalProperties": false}
	ephemeral = object{"cache_control": object{"type": "ephemeral"}}
)

func only(m ...object) object { return object{"messages": m} }

func function(name string, more object) object {
	return object{"type": "function", "function": object{"name": name, "parameters": schema}.With(more)}
}

// features has each thing that a request can ask, in both dialects, and what each provider must then be sent.
var features = map[string]struct {
	completions, messages      object
	openai, anthropic, bedrock []string
}{
	"a system prompt": {
		only(object{"role": "system", "content": "Be brief."}, rig.User("Hi")), object{"system": "Be brief."},
		[]string{`{"role":"system","content":"Be brief."}`}, []string{`"system":`, "Be brief."}, []string{`"system":[{"text":"Be brief."}]`},
	},
	"an image": {
		only(user(text("What is it?"), object{"type": "image_url", "image_url": object{"url": "data:image/png;base64," + pixel}})),
		only(user(text("What is it?"), object{"type": "image", "source": object{"type": "base64", "media_type": "image/png", "data": pixel}})),
		[]string{`"url":"data:image/png;base64,` + pixel}, []string{`"media_type":"image/png"`, `"data":"` + pixel}, []string{`"format":"png"`, `"bytes":"` + pixel},
	},
	"a document": {
		only(user(text("Read it."), object{"type": "file", "file": object{"filename": "terms.pdf", "file_data": "data:application/pdf;base64," + pdf}})),
		only(user(text("Read it."), object{"type": "document", "title": "terms.pdf", "source": object{"type": "base64", "media_type": "application/pdf", "data": pdf}})),
		[]string{`"file_data":"data:application/pdf;base64,` + pdf}, []string{`"type":"document"`, `"data":"` + pdf}, []string{`"format":"pdf"`, `"bytes":"` + pdf},
	},
	"any tool": {
		object{"tool_choice": "required"}, object{"tool_choice": object{"type": "any"}},
		[]string{`"tool_choice":"required"`}, []string{`"tool_choice":{"type":"any"}`}, []string{`"toolChoice":{"any":{}}`},
	},
	"one MCP tool": {
		object{"tool_choice": object{"type": "function", "function": object{"name": "get_ticket"}}}, object{"tool_choice": object{"type": "tool", "name": "get_ticket"}},
		[]string{`"function":{"name":"` + getTicket + `"}}`}, []string{`{"type":"tool","name":"` + getTicket + `"}`}, []string{`"toolChoice":{"tool":{"name":"` + getTicket + `"}}`},
	},
	"one call a round": {
		object{"parallel_tool_calls": false}, object{"tool_choice": object{"type": "auto", "disable_parallel_tool_use": true}},
		[]string{`"parallel_tool_calls":false`}, []string{`"disable_parallel_tool_use":true`}, nil,
	},
	"a strict tool": {
		object{"tools": list{function("judge", object{"strict": true})}}, object{"tools": list{{"name": "judge", "input_schema": schema, "strict": true}}},
		[]string{`"strict":true`, `"verdict"`}, []string{`"strict":true`, `"verdict"`}, []string{`"strict":true`, `"verdict"`},
	},
	"structured output": {
		object{"response_format": object{"type": "json_schema", "json_schema": object{"name": "ruling", "schema": schema, "strict": true}}},
		object{"output_config": object{"format": object{"type": "json_schema", "schema": schema}}},
		[]string{`"response_format":`, `"verdict"`}, []string{`"output_config":`, `"verdict"`}, []string{`"textFormat":`, `verdict`},
	},
	"sampling": {
		object{"max_completion_tokens": 77, "temperature": 0.25, "stop": "END"}, object{"max_tokens": 77, "temperature": 0.25, "stop_sequences": []string{"END"}},
		[]string{`tokens":77`, `"temperature":0.25`, `"stop":`, `"END"`}, []string{`"max_tokens":77`, `"temperature":0.25`, `"stop_sequences":["END"]`}, []string{`"maxTokens":77`, `"temperature":0.25`, `"stopSequences":["END"]`},
	},
	"reasoning": {
		object{"reasoning_effort": "high"}, object{"thinking": object{"type": "enabled", "budget_tokens": 2048}},
		[]string{`"reasoning_effort":`}, []string{`"thinking":{`}, []string{`"thinking":{`},
	},
	"a cached system prompt": {
		only(object{"role": "system", "content": list{text("Be brief.").With(ephemeral)}}, rig.User("Hi")), object{"system": list{text("Be brief.").With(ephemeral)}},
		[]string{"Be brief."}, []string{`"Be brief.","cache_control":{"type":"ephemeral"}`}, []string{`"Be brief."},{"cachePoint":{"type":"default"}}`},
	},
	"cached tools": {
		object{"tools": list{function("judge", nil).With(ephemeral)}}, object{"tools": list{object{"type": "mcp_toolset", "mcp_server_name": "helpdesk"}.With(ephemeral)}},
		[]string{getTicket}, []string{`"cache_control":{"type":"ephemeral"}`}, []string{`{"cachePoint":{"type":"default"}}`},
	},
	"a cached conversation": {
		ephemeral, ephemeral,
		[]string{question}, []string{`"cache_control":{"type":"ephemeral"}`}, []string{`{"cachePoint":{"type":"default"}}`},
	},
	"defaults": {
		object{"n": 1, "frequency_penalty": 0, "presence_penalty": 0, "logprobs": false, "logit_bias": object{}, "seed": nil, "store": false, "user": "ana", "service_tier": "auto", "response_format": object{"type": "text"}},
		object{"metadata": object{"user_id": "ana"}, "service_tier": "auto", "container": nil, "system": "", "thinking": object{"type": "disabled"}},
		[]string{question}, []string{question}, []string{question},
	},
}

func TestBothDialectsAskTheSameOfEachProvider(t *testing.T) {
	t.Parallel()
	rig.EachProvider(t, func(t *testing.T, provider string) {
		r, desk := helpdeskThatReads(t)
		r.Behind(provider).Model.Plays()
		for name, f := range features {
			want := map[string][]string{api.ProviderOpenAI: f.openai, api.ProviderAnthropic: f.anthropic, api.ProviderBedrock: f.bedrock}[provider]
			if want == nil {
				continue
			}
			for dialect, got := range map[string]func() *rig.Reply{
				"completions": func() *rig.Reply { return r.Chat(rig.Ask(question, desk.Entry()).With(f.completions)) },
				"messages":    func() *rig.Reply { return send(r, askMessages(desk.Entry()).With(f.messages)).Reply },
			} {
				if reply := got(); reply.Status != http.StatusOK {
					t.Errorf("%s, in %s: %s", name, dialect, reply.Body)
					continue
				}
				rig.Contains(t, name+", in "+dialect, r.Model.Last().Body, want...)
			}
		}
	})
}

func TestWhatCannotBeTranslatedIsRefusedByName(t *testing.T) {
	t.Parallel()
	rig.EachProvider(t, func(t *testing.T, provider string) {
		r := rig.New(t).Behind(provider)
		check := func(name string, native bool, got *rig.Reply) {
			if native {
				got.OK()
				rig.Contains(t, "prompt", r.Model.Last().Body, name)
			} else {
				rig.Contains(t, "message", got.Fails(http.StatusBadRequest, "untranslatable").Message, name)
			}
		}
		for name, change := range map[string]object{
			"seed":              {"seed": 7},
			"frequency_penalty": {"frequency_penalty": 0.5},
			"input_audio":       only(user(object{"type": "input_audio", "input_audio": object{"data": pdf, "format": "wav"}})),
			"file":              only(user(object{"type": "file", "file": object{"file_id": "file-1"}})),
			"custom":            {"tools": list{{"type": "custom", "custom": object{"name": "shell"}}}},
		} {
			check(name, provider == api.ProviderOpenAI, r.Chat(rig.Ask(question).With(change)))
		}
		for name, change := range map[string]object{
			"container":           {"container": "container_1"},
			"inference_geo":       {"inference_geo": "us"},
			"web_search_20250305": {"tools": list{{"type": "web_search_20250305", "name": "web_search", "max_uses": 2}}},
			"input_examples":      {"tools": list{tool("f").With(object{"input_examples": list{{}}})}},
			"search_result":       only(user(object{"type": "search_result", "source": "wiki", "title": "Terms", "content": list{text("None.")}})),
			"citations":           only(user(object{"type": "document", "citations": object{"enabled": true}, "source": object{"type": "text", "media_type": "text/plain", "data": "Terms."}})),
		} {
			check(name, provider == api.ProviderAnthropic, send(r, askMessages().With(change)).Reply)
		}
	})
}

func TestBetasReachAnthropicLessTheConnectors(t *testing.T) {
	t.Parallel()
	rig.EachProvider(t, func(t *testing.T, provider string) {
		r := rig.New(t).Behind(provider)
		send(r, askMessages(), "Anthropic-Beta", "mcp-client-2025-11-20, context-1m-2025-08-07,mcp-client-2025-04-04").stops("end_turn")
		want := map[string]string{api.ProviderAnthropic: "context-1m-2025-08-07"}[provider]
		rig.Equal(t, "header", r.Model.Last().HTTP.Header.Get("Anthropic-Beta"), want)
		rig.Lacks(t, "prompt", r.Model.Last().Body, "anthropic-beta", "mcp-client")
	})
}

func TestThinkingIsShownAndGoesBackUnchanged(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, r *rig.Rig, desk *rig.Server, mode object) {
		thoughts := []rig.Thought{{Text: "Read it first."}, {}, {Text: "secret", Redacted: true}}
		r.Model.Plays(rig.Say{Thinking: thoughts, Calls: rig.Use(getTicket, ticket).Calls}, rig.Say{Thinking: []rig.Thought{{Text: "Now close."}}, Calls: rig.Use(closeTicket, ticket).Calls})
		request := askMessages(desk.Entry()).With(mode, object{"thinking": object{"type": "enabled", "budget_tokens": 2048}})
		paused := send(r, request).stops("tool_use")
		yes := request.Then(paused.echo(), user(toolResult(paused.lastID(), `{"approve":true}`)))
		done := send(r, yes).stops("end_turn")
		resumed := r.Model.Last()
		send(r, yes.Then(done.echo(), rig.User("Thanks."))).stops("end_turn")

		rest := []string{"mcp_tool_use get_ticket", "mcp_tool_result ok", "thinking Now close.", "tool_use mcp_approval"}
		if resumed.Provider == api.ProviderOpenAI {
			rig.Equal(t, "blocks", paused.outline(), append([]string{"thinking Read it first.secret"}, rest...))
			return
		}
		rig.Equal(t, "blocks", paused.outline(), append([]string{"thinking Read it first.", "thinking", "redacted_thinking"}, rest...))
		rig.Equal(t, "after the pause", resumed.Messages[1].Thinking, thoughts)
		rig.Equal(t, "in a later turn", r.Model.Last().Messages[1].Thinking, thoughts)
	})
}

func TestCitationsStayWithTheirText(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(api.ProviderAnthropic)
	cited := func(s string) object {
		return text(s).With(object{"citations": list{{"type": "char_location", "cited_text": s}}})
	}
	content := list{text("It says "), cited("one"), cited("two"), text(", in short.")}
	r.Model.Plays(rig.Say{Blocks: content})
	bothWays(t, func(t *testing.T, mode object) {
		rig.Equal(t, "content", string(send(r, askMessages().With(mode)).echo().JSON()), string(assistant(content...).JSON()))
	})
}

func TestAMarkInsideAResultCountsOnce(t *testing.T) {
	t.Parallel()
	rig.EachProvider(t, func(t *testing.T, provider string) {
		r := rig.New(t).Behind(provider)
		shot := object{"type": "image", "source": object{"type": "base64", "media_type": "image/png", "data": pixel}}
		send(r, askMessages().With(object{"tools": list{tool("look")}}).Then(
			assistant(object{"type": "tool_use", "id": "toolu_1", "name": "look", "input": object{}}),
			user(object{"type": "tool_result", "tool_use_id": "toolu_1", "content": list{shot, text("The screen.").With(ephemeral)}}),
		)).stops("end_turn")
		body := r.Model.Last().Body
		rig.Contains(t, "prompt", body, pixel, "The screen.")
		rig.Equal(t, "marks", strings.Count(body, "cache_control")+strings.Count(body, "cachePoint"), map[string]int{api.ProviderAnthropic: 1, api.ProviderBedrock: 1}[provider])
	})
}

func TestChatCompletionsShowsThinkingOnce(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, r *rig.Rig, _ *rig.Server, mode object) {
		r.Model.Plays(rig.Say{Thinking: []rig.Thought{{Text: "Hmm."}}, Text: "Yes."})
		got := r.Chat(rig.Ask(question).With(mode, object{"reasoning_effort": "low"})).OK()
		rig.Contains(t, "reply", got.Body, `"reasoning_content":"Hmm."`)
		rig.Equal(t, "times shown, and content", []any{strings.Count(got.Body, "Hmm."), got.Content}, []any{1, "Yes."})
	})
}

func TestAnthropicsOwnBlocksAndToolsPassThrough(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		r, desk := helpdeskThatReads(t)
		searched := list{
			{"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": object{"query": "tickets"}},
			{"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": list{}},
		}
		cited := rig.Say{Blocks: searched, Text: "It is so.", Citations: list{{"type": "web_search_result_location", "url": "https://example.com/a"}}, Finish: "pause_turn", Extra: object{"container": object{"id": "container_1"}}}
		r.Behind(api.ProviderAnthropic).Model.Plays(cited, rig.Use("bash", `{"command":"ls"}`))
		request := askMessages(desk.Entry()).With(mode, object{"tools": list{{"type": "web_search_20250305", "name": "web_search"}, {"type": "bash_20250124", "name": "bash"}}})

		paused := send(r, request).stops("pause_turn")
		rig.Equal(t, "content", string(paused.echo().JSON()), string(assistant(append(searched, text("It is so.").With(object{"citations": cited.Citations}))...).JSON()))
		rig.Equal(t, "container", member(paused.message, "container"), object{"id": "container_1"})
		rig.Equal(t, "next", send(r, request.Then(paused.echo())).stops("tool_use").outline(), []string{"tool_use bash"})
		rig.Contains(t, "prompt", r.Model.Last().Body, `"web_search_tool_result"`, "https://example.com/a")

		rig.Equal(t, "in Chat Completions", r.Chat(rig.Ask(question).With(mode)).OK().Finish, "length")
	})
}
