package remedy

import (
	"context"
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/infra/check"
	"toolgate/shared/rawjson"
)

func history(messages ...string) string { return `{"messages":[` + strings.Join(messages, ",") + `]}` }

func spoken(role conv.Role, text string) string { return string(says(role, text).JSON()) }

func TestTheRefusalsOfLocalServersAreMended(t *testing.T) {
	t.Parallel()
	hi, rules := spoken(conv.User, "Hi"), spoken(conv.System, "Be")
	calling := func(text string, calls ...string) string {
		return `{"role":"assistant","content":"` + text + `","tool_calls":[` + strings.Join(calls, ",") + `]}`
	}
	call := func(id, arguments string) string {
		return `{"id":"` + id + `","function":{"name":"f","arguments":` + string(rawjson.String(arguments)) + `}}`
	}
	result := func(id string) string { return `{"role":"tool","tool_call_id":"` + id + `","content":"Done"}` }
	a, b := call("a", `{"n": 1}`), call("b", "{}")
	for _, c := range []struct{ words, body, want string }{
		{"Failed to parse tool call arguments as JSON", history(calling("", a, call("b", ""))), history(calling("", a, b))},
		{
			"invalid tool call arguments",
			history(calling("", call("a", `{"n":`), call("b", "[]"))),
			history(calling("", call("a", `{"invalid_json":"{\"n\":"}`), call("b", `{"invalid_json":"[]"}`))),
		},
		{
			"Jinja Exception: This model only supports single tool-calls at once!",
			history(hi, calling("Wait", a, b), result("b"), result("a"), hi),
			history(hi, calling("Wait", a), result("a"), calling("", b), result("b"), hi),
		},
		{"Jinja Exception: No user query found in messages.", history(rules), history(rules, spoken(conv.User, nothing))},
		{
			"Cannot have 2 or more assistant messages at the end of the list.",
			history(hi, spoken(conv.Assistant, "One, "), spoken(conv.Assistant, "two")),
			history(hi, spoken(conv.Assistant, "One, two")),
		},
	} {
		var last string
		ask(t, c.body, func(sent string) string {
			if last = sent; sent == c.body {
				return c.words
			}
			return ""
		})
		check.Equal(t, c.words, last, c.want)
	}
}

func TestOneRefusalWithTwoCausesIsMended(t *testing.T) {
	t.Parallel()
	body := history(spoken(conv.User, "A"), spoken(conv.User, "B"), spoken(conv.System, "Be"))
	_, answered := ask(t, body, func(sent string) string {
		if sent != history(spoken(conv.System, "Be"), spoken(conv.User, "A\n\nB")) {
			return "After the optional system message, conversation roles must alternate"
		}
		return ""
	})
	check.Equal(t, "answered", answered, true)
}

// An answerer takes any prompt, as Chat Completions. It streams the names of the tools that it was offered.
type answerer struct {
	refuser
	fingerprint string
	answer      func(conv.Prompt) conv.Answer
}

func (a answerer) Complete(_ context.Context, p conv.Prompt, emit func(conv.Delta)) (conv.Answer, error) {
	a.route.Mended(provider.Field("messages", rawjson.Value("[]")))
	for _, tool := range p.Tools {
		emit(conv.Delta{Text: tool.Name})
	}
	answer := a.answer(p)
	answer.Native.Members.Set("system_fingerprint", rawjson.String(a.fingerprint))
	return answer, nil
}

// An outcome is what a caller got.
type outcome struct {
	Streamed, Called, Warned string
	Input                    int64
}

func answering(fingerprint string, answer func(conv.Prompt) conv.Answer) *Model {
	return &Model{
		Open: func(route provider.Route) conv.Model { return answerer{refuser{route: route}, fingerprint, answer} },
		Keep: func(context.Context, Lessons, Lessons) {},
	}
}

func outcomeOf(t *testing.T, m *Model, p conv.Prompt) (got outcome) {
	t.Helper()
	answer, err := m.Complete(t.Context(), p, func(delta conv.Delta) { got.Streamed += delta.Text })
	if err != nil {
		t.Fatal(err)
	}
	for _, call := range answer.Message.Calls() {
		got.Called += call.Name
	}
	for _, warning := range answer.Warnings {
		got.Warned += warning.Code
	}
	got.Input = answer.Usage.Input
	return got
}

func TestAForcedChoiceIsNotIgnoredInSilence(t *testing.T) {
	t.Parallel()
	calls := func(pick func(conv.Prompt) string) func(conv.Prompt) conv.Answer {
		return func(p conv.Prompt) conv.Answer {
			call := conv.Block{Kind: conv.KindCall, Call: &conv.Call{Name: pick(p)}}
			return conv.Answer{Message: conv.Message{Blocks: []conv.Block{call}}, Finish: conv.Calls, Usage: conv.Usage{Input: 1}}
		}
	}
	ends := func(finish conv.Finish) func(conv.Prompt) conv.Answer {
		return func(conv.Prompt) conv.Answer { return conv.Answer{Finish: finish, Usage: conv.Usage{Input: 1}} }
	}
	forced := func(name string) conv.Prompt {
		return conv.Prompt{Tools: []conv.Tool{{Name: "a"}, {Name: "b"}}, Choice: conv.Choice{Mode: conv.Required, Name: name}}
	}
	callsFirst := calls(func(p conv.Prompt) string { return p.Tools[0].Name })
	for name, c := range map[string]struct {
		choice string
		answer func(conv.Prompt) conv.Answer
		want   outcome
	}{
		"a name that is heeded":    {"b", calls(func(p conv.Prompt) string { return p.Choice.Name }), outcome{"ab", "b", "", 1}},
		"a name that is ignored":   {"b", callsFirst, outcome{"b", "b", "", 2}},
		"always another tool":      {"b", calls(func(conv.Prompt) string { return "a" }), outcome{"b", "", "option_ignored", 2}},
		"never a call":             {"b", ends(conv.Stop), outcome{"b", "", "option_ignored", 2}},
		"no call, under required":  {"", ends(conv.Stop), outcome{"ab", "", "option_ignored", 1}},
		"an answer that ran short": {"b", ends(conv.Length), outcome{"ab", "", "", 1}},
	} {
		check.Equal(t, name, outcomeOf(t, answering("fp_ollama", c.answer), forced(c.choice)), c.want)
	}

	check.Equal(t, "another provider", outcomeOf(t, answering("fp_1", callsFirst), forced("b")), outcome{"ab", "", "option_ignored", 1})

	m := answering("b9000-1a2b3c4", callsFirst)
	outcomeOf(t, m, forced("b"))
	check.Equal(t, "the next request", outcomeOf(t, m, forced("b")), outcome{"b", "b", "", 1})
}

func TestAFunctionThatHasNoGrammarIsMadePlain(t *testing.T) {
	t.Parallel()
	const words = "JSON schema conversion failed:\nPattern must start with '^' and end with '$'"
	lookup := conv.Tool{Name: "lookup", Schema: rawjson.Value(`{"type":"object","properties":{"q":{"type":"string","pattern":"a+"}}}`)}
	refused := &attempt{prompt: conv.Prompt{Tools: []conv.Tool{lookup}}}
	check.Equal(t, "lessons", refused.diagnose(words, nil), []Lesson{{Remedy: "plain_functions"}})
}

func TestAPromptThatOllamaCutIsReported(t *testing.T) {
	t.Parallel()
	result := &conv.Result{Blocks: []conv.Block{conv.Text(strings.Repeat(`{"id":7},`, 250))}}
	thousandWords := conv.Prompt{Messages: []conv.Message{
		{Role: conv.User, Blocks: []conv.Block{conv.Text(strings.Repeat("It's late. ", 250))}},
		{Role: conv.ToolRole, Blocks: []conv.Block{{Kind: conv.KindResult, Result: result}}},
	}}
	for name, c := range map[string]struct {
		fingerprint string
		read        int64
		want        string
	}{
		"all of it":            {"fp_ollama", 1000, ""},
		"fewer than its words": {"fp_ollama", 999, "prompt_truncated"},
		"a full context":       {"fp_ollama", 4096, "prompt_truncated"},
		"no count":             {"fp_ollama", 0, ""},
		"another server":       {"b1", 4096, ""},
	} {
		m := answering(c.fingerprint, func(conv.Prompt) conv.Answer {
			return conv.Answer{Usage: conv.Usage{Input: c.read}}
		})
		check.Equal(t, name, outcomeOf(t, m, thousandWords).Warned, c.want)
	}
}
