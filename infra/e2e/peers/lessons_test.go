package peers_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/check/strict"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// refusesWith has the model refuse each prompt for which it is given words.
func refusesWith(r *rig.Rig, words func(rig.Prompt) string) {
	r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
		if refusal := words(p); refusal != "" {
			rig.Refuse(w, p, http.StatusBadRequest, refusal)
			return
		}
		rig.Say{Text: "Hello."}.Write(w, p)
	})
}

// asAnotherKey returns the prompts that a new key's request takes.
func asAnotherKey(r *rig.Rig, request rig.Object) []rig.Prompt {
	r.T.Helper()
	key := r.NewKey(api.KeySpec{Name: "another", Permissions: []api.Permission{api.ChatInvoke}}).Secret
	before := len(r.Model.Prompts())
	r.Do(http.MethodPost, "/v1/chat/completions", key, request.JSON()).OK()
	return r.Model.Prompts()[before:]
}

func TestOneKeysRefusalTakesNothingFromAnothersRequests(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	// Like many providers, it quotes a value that it refuses, and adds an id that makes each refusal another.
	refusesWith(r, func(p rig.Prompt) string {
		_, value, found := strings.Cut(p.Body, `"service_tier":"bad `)
		if !found {
			return ""
		}
		value, _, _ = strings.Cut(value, `"`)
		return fmt.Sprintf("Unsupported service_tier: %s (request %d)", value, len(r.Model.Prompts()))
	})
	request := rig.Object{
		"model": rig.ModelName, "messages": []rig.Object{{"role": "system", "content": "Be brief."}, rig.User("Hi.")},
		"max_tokens": 500, "temperature": 0, "store": false, "service_tier": "priority",
	}
	want := asAnotherKey(r, request)[0].Body
	for _, value := range []string{
		"flex", "supports at most 1 completion tokens", "system role is not supported",
		"use max_completion_tokens", "temperature store",
	} {
		asAnotherKey(r, request.With(rig.Object{"service_tier": "bad " + value}))
		rig.Equal(t, "another key's prompt after "+value, asAnotherKey(r, request)[0].Body, want)
	}
}

func TestALessonAboutFormIsLearntOnceForEveryKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Imitate(strict.Azure)
	request := rig.Ask("Hi.").With(rig.Object{"max_tokens": 50})
	rig.Equal(t, "the first key's attempts", len(asAnotherKey(r, request)), 2)
	rig.Equal(t, "the second key's attempts", len(asAnotherKey(r, request)), 1)
}

func TestCountingTokensLearnsLessons(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(claudeAPI)
	useClaude(r, claudeAPI, rig.LatestAlias)
	const fields = `{"thinking":{"type":"disabled"}}`
	postAs(r, "messages/count_tokens", fields).OK()
	rig.Equal(t, "attempts to count", len(r.Model.Prompts()), 2)
	postAs(r, "messages", fields).OK()
	rig.Equal(t, "and to answer", len(r.Model.Prompts()), 3)
}

func TestToolsPastMoonshotsLimitsAreLeftOut(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Imitate(strict.Moonshot)
	desk := newDesk(r)
	described := func(text string) string { return `"a":{"type":"string","description":"` + text + `"}` }
	var many []string
	for i := range 3001 {
		many = append(many, fmt.Sprintf(`"p%d":{"type":"string"}`, i))
	}
	listTools(desk,
		toolWith("long", described(strings.Repeat("x", 121_000))),
		toolWith("fits", described(strings.Repeat("x", 119_000))),
		toolWith("marked_up", described(strings.Repeat("<", 21_000))),
		toolWith("wide", strings.Join(many, ",")),
	)
	for _, attempts := range []int{3, 4} {
		rig.Equal(t, "warnings", r.Chat(ask(desk)).OK().WarningCodes(), slices.Repeat([]string{"tool_skipped"}, 3))
		rig.Equal(t, "tools", r.Model.Last().ToolNames(), []string{"desk__fits"})
		rig.Equal(t, "attempts", len(r.Model.Prompts()), attempts)
	}
}

func TestNeighboursThatAreRefusedInTheSameWordsAreBothLeftOut(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := newDesk(r)
	listTools(desk, toolWith("bad_one", ""), toolWith("bad_two", ""), toolWith("good", ""))
	refusesWith(r, func(p rig.Prompt) string {
		isBad := func(name string) bool { return strings.Contains(name, "bad") }
		if at := slices.IndexFunc(p.ToolNames(), isBad); at >= 0 {
			return fmt.Sprintf("tools.%d.custom.input_schema: JSON schema is invalid.", at)
		}
		return ""
	})
	r.Chat(ask(desk)).OK()
	rig.Equal(t, "tools", r.Model.Last().ToolNames(), []string{"desk__good"})
}

func TestALongDescriptionIsMendedInResponses(t *testing.T) {
	t.Parallel()
	r := rig.New(t).Behind(api.ProviderOpenAIResponses)
	desk := newDesk(r)
	wordy := toolWith("wordy", "")
	wordy.Description = strings.Repeat("Finds a book. ", 100) + "Never twice."
	listTools(desk, wordy)
	refusesWith(r, func(p rig.Prompt) string {
		if len(p.Tools[0].Function.Description) > 1024 {
			return "Invalid 'tools[0].description': string too long. Expected a string with maximum length 1024."
		}
		return ""
	})
	r.Chat(ask(desk)).OK()
	rig.Contains(t, "the parameters", string(r.Model.Last().Tools[0].Function.Parameters), "Never twice.")
}

func TestACallThatGroqCannotParseIsAskedForAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
		if len(r.Model.Prompts()) > 1 {
			rig.Say{Text: "Hello."}.Write(w, p)
			return
		}
		replies(400, `{"error":{"message":"Failed to call a function.","code":"tool_use_failed"}}`)(w, rig.Request{})
	})
	r.Chat(rig.Ask("Hi.")).OK()
	rig.Equal(t, "attempts", len(r.Model.Prompts()), 2)
}

func TestACallThatAWholeReplyListsTwiceRunsOnce(t *testing.T) {
	t.Parallel()
	r, desk := setUp(t)
	r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
		if len(p.Results()) > 0 {
			rig.Say{Text: "Done."}.Write(w, p)
			return
		}
		call := rig.Object{"id": "a", "function": rig.Object{"name": getTicket, "arguments": ticket}}
		message := rig.Object{"tool_calls": []rig.Object{call, call}}
		choice := rig.Object{"message": message, "finish_reason": "tool_calls"}
		_, _ = w.Write(rig.Object{"choices": []rig.Object{choice}}.JSON())
	})
	rig.Equal(t, "outcomes", r.Chat(ask(desk)).OK().Outcomes(), []string{"get_ticket ok"})
}

func TestALimitPastTheModelsRangeIsLowered(t *testing.T) {
	t.Parallel()
	for _, words := range []string{
		"it has a maxOutputTokens value of 64000 but the supported range is from 1 (inclusive) to 8193 (exclusive).",
		"Range of max_tokens should be [1, 8192]",
	} {
		r := rig.New(t)
		refusesWith(r, func(p rig.Prompt) string {
			if strings.Contains(p.Body, `"max_tokens":8192`) {
				return ""
			}
			return words
		})
		reply := r.Chat(rig.Ask("Hi.").With(rig.Object{"max_tokens": 64000})).OK()
		rig.Equal(t, words, reply.WarningCodes(), []string{"option_adapted"})
	}
}

func TestOneCallAtATimeHoldsWhereAProviderIgnoresIt(t *testing.T) {
	t.Parallel()
	r, desk := setUp(t)
	r.Model.Plays(rig.Use(getTicket, ticket, closeTicket, ticket))
	reply := r.Chat(ask(desk, unasked).With(rig.Object{"parallel_tool_calls": false})).OK()
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_ticket ok"})
	rig.Equal(t, "warnings", reply.WarningCodes(), []string{"option_ignored"})
}
