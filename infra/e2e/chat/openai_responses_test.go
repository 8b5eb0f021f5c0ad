package chat_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func behindResponses(t *testing.T, plays ...rig.Say) responsesWorld {
	t.Helper()
	w := newResponsesWorld(t, plays...)
	w.Behind(api.ProviderOpenAIResponses)
	return w
}

func afterThinking(thought string, say rig.Say) rig.Say {
	say.Thinking = []rig.Thought{{Text: thought}}
	return say
}

// thoughtsIn returns the reasoning that a prompt gave back.
func thoughtsIn(p rig.Prompt) (texts []string) {
	for _, m := range p.Messages {
		for _, thought := range m.Thinking {
			texts = append(texts, thought.Text)
		}
	}
	return texts
}

var chatWeather = object{"tools": list{{"type": "function", "function": object{"name": "get_weather"}}}}

func TestReasoningLastsThroughRoundsPausesAndTurns(t *testing.T) {
	t.Parallel()
	w := behindResponses(t,
		afterThinking("Read.", rig.Use(getTicket, ticket)),
		afterThinking("Ask.", rig.Use("get_weather", `{}`)),
		afterThinking("Tell.", rig.Say{Text: "Sunny.", Phase: "final_answer"}))
	check := func(dialect string) {
		t.Helper()
		last := w.Model.Last()
		rig.Equal(t, dialect+": the reasoning", thoughtsIn(last), []string{"Read.", "Ask.", "Tell."})
		rig.Equal(t, dialect+": results", len(last.Results()), 2)
		rig.Contains(t, dialect, last.Body, `"phase":"final_answer"`, `"strict":false`, `"store":false`)
	}
	for _, stream := range []bool{false, true} {
		mode := object{"stream": stream}

		chat := rig.Ask(question, w.desk.Entry()).With(mode, chatWeather)
		paused := w.Chat(chat)
		chat = chat.Then(paused.Message(), rig.Result(paused.Paused(1)[0].ID, "Dry."))
		w.Chat(chat.Then(w.Chat(chat).OK().Message(), rig.User("And?"))).OK()
		check("chat")

		messages := askMessages(w.desk.Entry()).With(mode, object{"tools": list{tool("get_weather")}})
		asked := send(w.Rig, messages).stops("tool_use")
		messages = messages.Then(asked.echo(), user(toolResult(asked.lastID(), "Dry.")))
		send(w.Rig, messages.Then(send(w.Rig, messages).stops("end_turn").echo(), rig.User("And?"))).stops("end_turn")
		check("messages")

		request := askResponses(weather, mcpTool(w.desk, object{"require_approval": "never"})).With(mode)
		first := w.respond(request).is(listed, "reasoning Read.", read, "reasoning Ask.", callsLocal)
		second := w.respond(request.With(after(first, functionOutput(first.last().CallID, "Dry."))))
		rig.Equal(t, "the phase", second.is("reasoning Tell.", "message Sunny.").items()[1]["phase"], "final_answer")
		w.respond(request.With(after(second, rig.User("And?")))).is(done)
		check("responses")
	}
}

var encryptedMember = regexp.MustCompile(`"encrypted_reasoning":\["([^"]+)"\]`)

// The pauses have expired, so the reasoning can only come from the caller.
func TestEchoedReasoningReachesOnlyItsOwnModel(t *testing.T) {
	t.Parallel()
	say := afterThinking("Ask.", rig.Use("get_weather", `{}`))
	w := behindResponses(t, say)
	var echoes []func()
	for _, stream := range []bool{false, true} {
		mode := object{"stream": stream}

		chat := rig.Ask(question).With(mode, chatWeather)
		paused := w.Chat(chat)
		message := paused.Message().With(object{"encrypted_reasoning": encryptedMember.FindStringSubmatch(paused.Body)[1:]})
		messages := askMessages().With(mode, object{"tools": list{tool("get_weather")}})
		asked := send(w.Rig, messages).stops("tool_use")
		request := askResponses(weather).With(mode, object{"store": false})
		first := w.respond(request).is("reasoning Ask.", callsLocal)

		echoes = append(echoes,
			func() { w.Chat(chat.Then(message, rig.Result(paused.ToolCalls[0].ID, "Dry."))).OK() },
			func() {
				send(w.Rig, messages.Then(asked.echo(), user(toolResult(asked.lastID(), "Dry.")))).stops("end_turn")
			},
			func() { w.respond(resend(request, first, functionOutput(first.last().CallID, "Dry."))).is(done) })
	}
	w.Advance(48 * time.Hour)
	for _, echo := range echoes {
		echo()
		rig.Equal(t, "the reasoning", thoughtsIn(w.Model.Last()), []string{"Ask."})
	}

	for _, provider := range append([]string{api.ProviderOpenAIResponses}, rig.Providers...) {
		w.Model = w.NewModel("other-" + strings.ReplaceAll(provider, "_", "-"))
		w.Model.Plays(say)
		w.Behind(provider)
		for _, echo := range echoes {
			echo()
		}
		for _, p := range w.Model.Prompts() {
			rig.Lacks(t, provider, p.Body, say.Thinking[0].Encrypted(), "tgr1")
		}
	}
}

func TestHistoriesThatResponsesWouldRefuseAsTheyAre(t *testing.T) {
	t.Parallel()
	w := behindResponses(t)
	longID := strings.Repeat("c", 116)
	call := func(id string) object {
		return object{"type": "function_call", "id": "fc_1", "status": "completed", "call_id": id, "name": "get_weather", "arguments": ""}
	}
	w.Model.Plays(rig.Say{Thinking: []rig.Thought{{Text: "Cut."}}, Finish: "length"})
	cutShort := w.respond(askResponses().With(object{"store": false})).is("reasoning Cut.").items()
	w.Model.Plays()

	for name, items := range map[string]list{
		"reasoning with only an id": {{"type": "reasoning", "id": "rs_1", "summary": list{}, "status": nil}, call("a"), functionOutput("a", "")},
		"reasoning at an end":       cutShort,
		"a message with an id":      {{"type": "message", "id": "msg_1", "role": "assistant", "content": "Hi."}},
		"a long id":                 {call(longID), functionOutput(longID, "Dry.")},
		"a repeated id":             {call("a"), functionOutput("a", "Dry."), call("a"), functionOutput("a", "Wet.")},
		"a call without a result":   {call("a")},
	} {
		input := append(append(list{rig.User("Hi.")}, items...), rig.User("And?"))
		rig.Equal(t, name, w.respond(askResponses(weather).With(object{"input": input})).lines(), []string{done})
	}

	signed := object{"type": "thinking", "thinking": "Hm.", "signature": "fromClaude"}
	send(w.Rig, askMessages().Then(assistant(signed, text("Hi.")), rig.User("And?"))).stops("end_turn")
	rig.Lacks(t, "the prompt", w.Model.Last().Body, "fromClaude")
}

func TestOptionsForResponsesTranslateOrAreNamed(t *testing.T) {
	t.Parallel()
	w := behindResponses(t)

	reply := w.Chat(rig.Ask(question).With(object{
		"max_tokens": 8, "reasoning_effort": "low", "verbosity": "low", "service_tier": "flex", "prompt_cache_key": "k", "store": true,
		"response_format": object{"type": "json_schema", "json_schema": object{"name": "a", "schema": object{"type": "object"}}},
	})).OK()

	rig.Contains(t, "the prompt", w.Model.Last().Body, `"max_output_tokens":16`, `{"effort":"low","summary":"auto"}`,
		`"verbosity":"low"`, `"service_tier":"flex"`, `"prompt_cache_key":"k"`, `"name":"a","schema":{"type":"object"},"strict":false`)
	rig.Equal(t, "warnings", reply.WarningCodes(), []string{"option_adapted"})
	rig.Equal(t, "details", []int{reply.Usage.PromptDetails["cached_tokens"], reply.Usage.CompletionDetails["reasoning_tokens"]}, []int{40, 3})
	for name, value := range (object{"stop": "END", "seed": 7, "logprobs": true, "top_k": 3}) {
		refusal := w.Chat(rig.Ask(question).With(object{name: value})).Fails(http.StatusBadRequest, "untranslatable")
		rig.Equal(t, "param", refusal.Param, name)
	}
	count := postMessages(w.Rig, "/v1/messages/count_tokens", askMessages().JSON())
	rig.Contains(t, "the count", count.Body, `"input_tokens":123`)
}

func TestResponsesPassesThroughToResponses(t *testing.T) {
	t.Parallel()
	w := behindResponses(t, rig.Say{
		Text: "Dry.", Citations: list{{"type": "url_citation", "url": "https://example.com/a"}, {"type": "file_citation", "file_id": "file_2"}},
		Blocks: list{
			{"type": "web_search_call", "id": "ws_1", "status": "completed", "action": object{"type": "search", "query": "rain"}},
			{"type": "custom_tool_call", "id": "ctc_1", "call_id": "call_9", "name": "patch", "input": "+ a"},
		},
	})
	for _, stream := range []bool{false, true} {
		request := askResponses(object{"type": "web_search"}, object{"type": "custom", "name": "patch"}).With(
			withPart(object{"type": "input_image", "file_id": "file_1"}),
			object{"stream": stream, "store": false, "truncation": "auto", "max_tool_calls": 2, "reasoning": object{"mode": "pro"}})

		first := w.respond(request).is("web_search_call", "message Dry.", "custom_tool_call patch")

		rig.Contains(t, "the prompt", w.Model.Last().Body, `"truncation":"auto"`, `"max_tool_calls":2`, `"mode":"pro"`, "web_search", "file_1")
		rig.Contains(t, "the response", string(first.raw), `"truncation":"auto"`, "https://example.com/a", "file_2", `"input":"+ a"`)
		answer := object{"type": "custom_tool_call_output", "call_id": first.last().CallID, "output": "Patched."}
		w.respond(resend(request, first, answer)).is(done)
		rig.Contains(t, "the next prompt", w.Model.Last().Body, `"query":"rain"`, `"input":"+ a"`, `"custom_tool_call_output"`, "Patched.")
	}

	asked := len(w.Model.Prompts())
	server := list{{"type": "mcp", "server_url": w.desk.URL}}
	for param, change := range map[string]object{
		"prompt":         {"prompt": object{"id": "pmpt_1"}},
		"models":         {"models": []string{"dearer"}},
		"Store":          {"Store": true},
		"input[0].tools": {"input": list{{"type": "additional_tools", "tools": server}}},
		"tools[0].type":  {"tools": list{{"type": "namespace", "tools": server}}},
	} {
		refused := w.respond(askResponses().With(change))
		rig.Equal(t, param+": status", refused.Status, http.StatusBadRequest)
		rig.Contains(t, "the refusal", refused.Body, `"param":"`+param+`"`)
	}
	rig.Equal(t, "prompts", len(w.Model.Prompts()), asked)
}

func TestACallInAnUnfinishedResponseIsNotMade(t *testing.T) {
	t.Parallel()
	say := rig.Use(getTicket, ticket)
	say.Text, say.Finish = "Let me see.", "reasoning_deadline_exceeded"
	w := behindResponses(t, say)

	got := w.respond(askResponses(mcpTool(w.desk, object{"require_approval": "never"}))).is(listed, "message Let me see.")

	rig.Equal(t, "the ending", got.State+" "+got.Incomplete.Reason, "incomplete "+say.Finish)
}

func TestRefusalsOfResponsesAreMended(t *testing.T) {
	t.Parallel()
	w := behindResponses(t)
	for _, c := range []struct{ effort, objectsTo, words string }{
		//nolint:misspell // OpenAI's words.
		{"low", `"summary":"auto"`, "Your organization must be verified to generate reasoning summaries."},
		{"none", `"none"`, "Unsupported value: 'none' is not supported with the 'scripted' model. Supported values are: 'low' and 'high'."},
		{"high", `"temperature"`, "Unsupported parameter: 'temperature' is not supported with this model."},
		{"high", `"include"`, "Encrypted content is not supported with this model."},
		{"high", `"effort"`, "Unsupported parameter: 'reasoning.effort' is not supported with this model."},
	} {
		refused := false
		w.Model.Handle(func(out http.ResponseWriter, p rig.Prompt) {
			if strings.Contains(p.Body, c.objectsTo) {
				refused = true
				rig.Refuse(out, p, http.StatusBadRequest, c.words)
				return
			}
			rig.Say{Text: "Done."}.Write(out, p)
		})
		w.Chat(rig.Ask(question).With(object{"reasoning_effort": c.effort, "temperature": 0.5})).OK()
		rig.Equal(t, c.words+" came first", refused, true)
	}
}

func TestAnAzureDeploymentMovesToResponsesWhenItIsToldTo(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t)
	const key = "0123456789abcdef0123456789abcdef"
	resource := strings.TrimSuffix(w.Model.URL, "/v1")
	route := func(deployment, allowed string) {
		base := resource + "/openai/deployments/" + deployment + "/chat/completions?api-version=2024-10-21"
		w.PutSecret(deployment, key, resource+allowed)
		w.ChangeRoute(rig.ModelName, api.ModelRoutePatch{
			BaseURL: &base, VaultSecret: &deployment, Headers: &map[string]string{"X-Title": "Helpdesk"},
		})
	}
	refuseChat := func(status int, words string) {
		w.Model.Handle(func(out http.ResponseWriter, p rig.Prompt) {
			rig.Equal(t, "headers", p.HTTP.Header.Get("Api-Key")+" "+p.HTTP.Header.Get("X-Title"), key+" Helpdesk")
			if p.Provider == api.ProviderOpenAI {
				rig.Refuse(out, p, status, words)
				return
			}
			rig.Say{Text: "Done."}.Write(out, p)
		})
	}
	for deployment, c := range map[string]struct {
		status int
		words  string
	}{
		"tools": {http.StatusBadRequest, "Function tools with reasoning_effort are not supported for gpt-5.6-terra in " +
			"/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'."},
		"only":      {http.StatusNotFound, "This model is only supported in v1/responses and not in v1/chat/completions."},
		"no-chat":   {http.StatusNotFound, "This is not a chat model and thus not supported in the v1/chat/completions endpoint."},
		"operation": {http.StatusBadRequest, "The chatCompletion operation does not work with the specified model, o3-pro."},
	} {
		route(deployment, "")
		refuseChat(c.status, c.words)
		w.Chat(rig.Ask(question).With(chatWeather)).OK()
		last := w.Model.Last()
		rig.Equal(t, "what was asked", last.HTTP.URL.RequestURI()+" "+last.Model, "/openai/v1/responses "+deployment)
	}

	route("narrow", "/openai/deployments/narrow")
	refused := w.Chat(rig.Ask(question).With(chatWeather))
	rig.Contains(t, "the refusal", refused.Body, "vault_secret_not_allowed", resource+"/openai/v1/responses")
	rig.Equal(t, "where the key last went", w.Model.Last().Provider, api.ProviderOpenAI)
}
