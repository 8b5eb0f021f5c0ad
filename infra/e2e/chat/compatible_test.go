package chat_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/infra/check/strict"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// think has the world's model think before each answer.
func (w *world) think() { w.Model.Script(obeyThoughtfully) }

func obeyThoughtfully(p rig.Prompt) rig.Say {
	say := obey(p)
	say.Thinking = []rig.Thought{{Text: "A private thought."}}
	return say
}

// usualOptions are what apps of each dialect send without a thought for the provider.
var usualOptions = map[string]object{
	completions.name: {"max_completion_tokens": 32768, "temperature": 0.2, "user": "ann", "store": true, "reasoning_effort": "minimal"},
	messages.name:    {"max_tokens": 32768, "temperature": 0.2, "metadata": object{"user_id": "ann"}, "thinking": object{"type": "disabled"}},
	responses.name:   {"max_output_tokens": 32768, "temperature": 0.2, "user": "ann", "reasoning": object{"effort": "xhigh"}},
}

func TestEveryDialectHoldsAConversationOnEveryCompatibleProvider(t *testing.T) {
	t.Parallel()
	for _, profile := range strict.Profiles {
		t.Run(string(profile), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Model.Imitate(profile)
			w.think()
			for _, d := range dialects {
				for _, streams := range []bool{false, true} {
					a := w.newApp()
					a.dialect, a.streams, a.echoes, a.fields = d, streams, true, usualOptions[d.name]
					what, before := fmt.Sprint(d.name, ", streamed: ", streams), len(w.records.Calls())

					first, second := a.say("Read a."), a.say("Change b.")
					rig.Contains(t, what, first.text+"|"+second.text, "Done.|", "|One moment.")
					rig.Equal(t, what+": calls", w.records.Calls()[before:],
						[]string{`get_record {"name":"a.", "all":true}`, `update_record {"name":"b.", "all":true}`})
					rig.Equal(t, what+": results", a.shown(), []string{fmt.Sprint("result ", before+1), fmt.Sprint("result ", before+2)})
					rig.Contains(t, what+": the prompt", w.Model.Last().Body, `_tokens":`, "Be brief.")
				}
			}
		})
	}
}

func TestEveryCompatibleProviderGivesItsUsageAndThinking(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.think()
	for _, profile := range strict.Profiles {
		w.Model.Imitate(profile)
		for _, streams := range []bool{false, true} {
			request := rig.Ask("Hello.").With(object{"stream": streams, "max_tokens": 100})
			reply := w.Do(http.MethodPost, "/v1/messages", w.App.Secret, request.JSON()).OK()
			rig.Contains(t, string(profile), reply.Body, `"type":"thinking"`, `"output_tokens":10`, `"cache_read_input_tokens":40`)
		}
	}
}

func call(id, name string) object {
	return object{"id": id, "type": "function", "function": object{"name": name, "arguments": "{}"}}
}

func said(role, text string) object { return object{"role": role, "content": text} }

func TestPromptsThatOnlyOpenAITakesAreMended(t *testing.T) {
	t.Parallel()
	called := object{"role": "assistant", "tool_calls": []object{call("call_Zx81kQpLm2", "lookup")}}
	history := func(messages ...object) object { return object{"messages": messages} }
	afterCall := history(rig.User("Look."), called, rig.Result("call_Zx81kQpLm2", "Found."))
	lookup := func(description string) object {
		return object{"tools": []object{{"type": "function", "function": object{"name": "lookup", "description": description}}}}
	}
	for name, c := range map[string]struct {
		profile     strict.Profile
		request     object
		sent, lacks string
		warns       bool
	}{
		"another provider's call id": {profile: strict.Mistral, request: afterCall, sent: "Found.", lacks: "call_Zx81"},
		"the later name of the limit": {
			profile: strict.Mistral, request: object{"max_completion_tokens": 50}, sent: `"max_tokens":50`, lacks: "max_completion",
		},
		"the earlier name of the limit": {profile: strict.Azure, request: object{"max_tokens": 50}, sent: `"max_completion_tokens":50`},
		"a limit past the model's":      {profile: strict.Groq, request: object{"max_tokens": 64000}, sent: `"max_tokens":16384`, warns: true},
		"a question after a result": {
			profile: strict.Mistral, request: afterCall.Then(rig.User("Stop.")),
			sent: `{"role":"assistant","content":"(empty)"},{"role":"user","content":"Stop."}`,
		},
		"an assistant that said nothing": {
			profile: strict.Moonshot, request: history(rig.User("Hi."), said("assistant", ""), rig.User("Well?")), sent: "(empty)",
		},
		"later instructions": {
			profile: strict.VLLM, request: history(said("system", "One."), rig.User("Hi."), said("developer", "Two.")),
			sent: `[{"role":"system","content":"One.\n\nTwo."},{"role":"user","content":"Hi."}]`,
		},
		"a template that wants turns": {
			profile: strict.LlamaCPP,
			request: history(said("system", "One."), said("system", "Two."), said("assistant", "Hello."), rig.User("A."), rig.User("B.")),
			sent: `[{"role":"system","content":"One.\n\nTwo."},{"role":"user","content":"(empty)"},` +
				`{"role":"assistant","content":"Hello."},{"role":"user","content":"A.\n\nB."}]`,
		},
		"another provider's thinking": {
			profile: strict.Groq, lacks: "Hmm",
			request: history(rig.User("Hi."), said("assistant", "Hello.").With(object{"reasoning_content": "Hmm", "id": "m1"}), rig.User("So?")),
		},
		"an app's own field in a message": {
			profile: strict.Groq, request: history(rig.User("Hi.").With(object{"timestamp": 5})), lacks: "timestamp", warns: true,
		},
		"a call without a signature": {profile: strict.Gemini, request: afterCall, sent: "skip_thought_signature_validator"},
		"a call without reasoning":   {profile: strict.DeepSeek, request: afterCall, sent: `"reasoning_content":" "`},
		"hints":                      {profile: strict.Gemini, request: object{"store": false, "metadata": object{"a": "b"}}, lacks: "store"},
		"a fixed temperature":        {profile: strict.Moonshot, request: object{"temperature": 0}, lacks: "temperature", warns: true},
		"a level of reasoning":       {profile: strict.Ollama, request: object{"reasoning_effort": "minimal"}, sent: `"low"`, warns: true},
		"a forced tool": {
			profile: strict.Moonshot, request: lookup("").With(object{"tool_choice": "required"}), lacks: `"required"`, warns: true,
		},
		"instructions in parts": {
			profile: strict.DeepSeek, sent: `"content":"One.\n\nTwo."`,
			request: history(object{"role": "system", "content": []object{{"type": "text", "text": "One."}, {"type": "text", "text": "Two."}}}, rig.User("Hi.")),
		},
		"a schema for the answer": {
			profile: strict.DeepSeek, sent: `matches this JSON Schema: {\"type\":\"object\"}`, warns: true,
			request: object{"response_format": object{"type": "json_schema", "json_schema": object{"name": "a", "schema": object{"type": "object"}}}},
		},
		"a long description": {
			profile: strict.Azure, request: lookup(strings.Repeat("Looks it up. ", 80) + "Never twice."), sent: `Never twice."`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Model.Imitate(c.profile)
			request := rig.Ask("Hi.").With(c.request)
			reply := r.Chat(request).OK()
			rig.Equal(t, "it warns", slices.Contains(reply.WarningCodes(), "option_adapted"), c.warns)
			mended, attempts := r.Model.Last().Body, len(r.Model.Prompts())
			rig.Contains(t, "what was sent", mended, c.sent)
			if c.lacks != "" {
				rig.Lacks(t, "what was sent", mended, c.lacks)
			}

			r.Restart()
			rig.Equal(t, "another instance's warnings", r.Chat(request).OK().Warnings, reply.Warnings)
			rig.Equal(t, "its attempts", len(r.Model.Prompts())-attempts, 1)
			rig.Equal(t, "what it sent", r.Model.Last().Body, mended)
		})
	}
}

func TestALessonIsOnlyForItsRouteAndNotForEver(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Imitate(strict.Moonshot)
	request := rig.Ask("Hi.").With(object{"temperature": 0})
	r.Chat(request).OK()
	r.Model.Imitate("")
	hasTemperature := func(more object) bool {
		r.Chat(request.With(more)).OK()
		return strings.Contains(r.Model.Last().Body, "temperature")
	}
	rig.Equal(t, "the same request", hasTemperature(nil), false)
	rig.Equal(t, "at another level of reasoning", hasTemperature(object{"reasoning_effort": "none"}), true)
	r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{UpstreamModel: new("another")})
	rig.Equal(t, "once the route leads elsewhere", hasTemperature(nil), true)
	r.ChangeRoute(rig.ModelName, api.ModelRoutePatch{UpstreamModel: new("scripted")})
	rig.Equal(t, "when it leads back", hasTemperature(nil), false)
	r.Advance(25 * time.Hour)
	rig.Equal(t, "the next day", hasTemperature(nil), true)
}

func TestACallersSlipIsRefusedAndTeachesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Imitate(strict.Mistral)
	refusal := r.Chat(rig.Ask("Hi.").With(object{"temprature": 0})).Fails(http.StatusBadRequest, "model_rejected_request")
	rig.Contains(t, "the refusal", refusal.Message, "temprature")
	rig.Equal(t, "attempts", len(r.Model.Prompts()), 1)
}

func TestThinkingInAnotherDialectGoesBackToAProviderThatWantsIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Imitate(strict.DeepSeek)
	turn := func(id string, thinking object) []object {
		return []object{
			{"role": "assistant", "content": []object{thinking, {"type": "tool_use", "id": id, "name": "lookup", "input": object{}}}},
			{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": "Found."}}},
		}
	}
	request := rig.Ask("Look.").With(object{"max_tokens": 100}).
		Then(turn("toolu_1", object{"type": "thinking", "thinking": "Claude's own.", "signature": "c2ln"})...).
		Then(turn("call_2", object{"type": "thinking", "thinking": "I should look again.", "signature": ""})...)
	r.Do(http.MethodPost, "/v1/messages", r.App.Secret, request.JSON()).OK()
	rig.Contains(t, "the prompt", r.Model.Last().Body, `"reasoning_content":"I should look again."`)
	rig.Lacks(t, "the prompt", r.Model.Last().Body, "Claude's own.")
}

func TestAHistoryFromAnthropicsToolSearchGoesToAnyProvider(t *testing.T) {
	t.Parallel()
	reference := []object{{"type": "tool_reference", "tool_name": "lookup"}}
	request := rig.Ask("Look.").With(object{
		"max_tokens": 100, "tools": []object{{"name": "lookup", "input_schema": object{"type": "object"}, "defer_loading": true}},
	}).Then(
		object{"role": "assistant", "content": []object{
			{"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": object{"query": "tides"}},
			{"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []object{}},
			{"type": "tool_use", "id": "toolu_1", "name": "ToolSearch", "input": object{}},
		}},
		object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": "toolu_1", "content": reference}}},
	)
	for _, provider := range []string{api.ProviderOpenAI, api.ProviderBedrock} {
		r := rig.New(t).Behind(provider)
		reply := r.Do(http.MethodPost, "/v1/messages", r.App.Secret, request.JSON()).OK()
		rig.Contains(t, "the reply", reply.Body, "history_not_restored")
		rig.Contains(t, "the prompt", r.Model.Last().Body, "[Found the tool lookup.]", "web_search_tool_result cannot be shown")
		rig.Equal(t, "attempts", len(r.Model.Prompts()), 1)
	}
}

func TestWhatOneProviderSaidIsNotReplayedToAnother(t *testing.T) {
	t.Parallel()
	t.Run("a fallback in mid-turn", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.Model.Imitate(strict.Gemini)
		spare := w.NewModel("spare")
		route := w.RouteTo(spare, api.ProviderOpenAI)
		route.Name = "spare"
		rig.Must(w.Admin.CreateModelRoute(t.Context(), route))(t)
		w.ChangeRoute(rig.ModelName, api.ModelRoutePatch{Fallback: &route.Name})
		w.Model.Handle(func(out http.ResponseWriter, p rig.Prompt) {
			if len(p.Results()) > 0 {
				rig.Refuse(out, p, http.StatusServiceUnavailable, "Busy.")
				return
			}
			obeyThoughtfully(p).Write(out, p)
		})
		w.newApp().say("Read a.")
		rig.Contains(t, "the first provider's prompt", w.Model.Last().Body, rig.GeminiSignature, "A private thought.")
		rig.Equal(t, "the fallback's results", spare.Last().Results(), []string{"result 1"})
		rig.Lacks(t, "the fallback's prompt", spare.Last().Body, rig.GeminiSignature, "A private thought.")
	})
	t.Run("a route that is moved between turns", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.think()
		a := w.newApp()
		a.say("Read a.")
		moved := w.NewModel("moved")
		w.ChangeRoute(rig.ModelName, api.ModelRoutePatch{BaseURL: &moved.URL})
		a.say("Thanks.")
		rig.Equal(t, "results", moved.Last().Results(), []string{"result 1"})
		rig.Lacks(t, "the prompt", moved.Last().Body, "reasoning_content")
	})
}

func TestALimitThatAProviderIgnoresIsNotLostInSilence(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	short := w.Chat(rig.Ask("Hi.").With(object{"max_tokens": 5})).OK()
	rig.Equal(t, "an answer past its limit", short.WarningCodes(), []string{"option_ignored"})

	a := w.newApp()
	a.fields = object{"tool_choice": "none"}
	rig.Equal(t, "a call under none", a.say("Change a.").warnings, []string{"option_ignored"})
	rig.Equal(t, "calls", w.records.Calls(), nil)
}

func TestALessonThatHasBecomeWrongIsForgotten(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	request := rig.Ask("Hi.").With(object{"max_tokens": 50})
	for _, profile := range []strict.Profile{strict.Azure, strict.Mistral, strict.Mistral} {
		r.Model.Imitate(profile)
		r.Chat(request).OK()
	}
	rig.Equal(t, "attempts: two, two and one", len(r.Model.Prompts()), 5)
}
