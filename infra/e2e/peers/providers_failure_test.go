package peers_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func refuses(m *rig.Model, status int, message string) {
	m.Handle(func(w http.ResponseWriter, p rig.Prompt) { rig.Refuse(w, p, status, message) })
}

// fallBack gives a route a fallback to a new model.
func fallBack(r *rig.Rig, from, name, provider string) *rig.Model {
	m := r.NewModel(name)
	spec := r.RouteTo(m, provider)
	spec.Name = name
	rig.Must(r.Admin.CreateModelRoute(r.T.Context(), spec))(r.T)
	r.ChangeRoute(from, api.ModelRoutePatch{Fallback: &name})
	return m
}

func TestErrorsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	tooLong := map[string]string{
		openAI:    "This model's maximum context length is 8192 tokens.",
		claudeAPI: "prompt is too long: 208310 tokens > 200000 maximum",
		converse:  "Input is too long for requested model.",
	}
	rig.EachProvider(t, func(t *testing.T, name string) {
		r := rig.New(t).Behind(name)
		for _, c := range []struct {
			upstream         int
			message          string
			status, attempts int
			code, says       string
		}{
			{400, tooLong[name], 400, 1, "context_length_exceeded", tooLong[name]},
			{400, "Invalid 'tools': array too long. Expected an array with maximum length 128, but got an array with length 129 instead.", 400, 1, "too_many_tools", "defer_loading"},
			{429, "Slow down.", 429, 3, "rate_limit_exceeded", "Slow down."},
			{503, "Busy.", 503, 3, "model_overloaded", "Busy."},
			{500, "Oops.", 502, 3, "model_provider_error", "Oops."},
			{404, "No such model.", 502, 1, "model_provider_error", "No such model."},
			{403, "arn:aws:sts::123456789012", 502, 1, "model_provider_unauthorized", "Check"},
		} {
			refuses(r.Model, c.upstream, c.message)
			before := len(r.Model.Prompts())
			failure := r.Chat(rig.Ask("Hello.").With(streamed)).Fails(c.status, c.code)
			rig.Contains(t, c.code, failure.Message, c.says)
			rig.Lacks(t, c.code, failure.Message, "123456789012")
			rig.Equal(t, c.code+": attempts", len(r.Model.Prompts())-before, c.attempts)
		}
	})
}

func TestAFailureBeforeTheAnswerIsRetriedAndNoToolRunsTwice(t *testing.T) {
	t.Parallel()
	rig.EachProvider(t, func(t *testing.T, name string) {
		r := rig.New(t).Behind(name)
		desk := newDesk(r)
		var n atomic.Int32
		r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
			switch n.Add(1) {
			case 1:
				panic(http.ErrAbortHandler)
			case 2, 5:
				rig.Refuse(w, p, http.StatusTooManyRequests, "Slow down.")
			case 3:
				rig.Use(getTicket, ticket).Write(w, p)
			case 4:
				overloadStream(w, name)
			default:
				rig.Say{Text: "Priya."}.Write(w, p)
			}
		})
		reply := r.Chat(rig.Ask("Who?", desk.Entry()).With(streamed)).OK()
		rig.Equal(t, "answer", append(reply.WarningCodes(), reply.Content), []string{"Priya."})
		rig.Equal(t, "calls, prompts and tokens", []int{len(desk.Calls()), len(r.Model.Prompts()), reply.Usage.Total}, []int{1, 6, 220})
	})
}

func TestALongRetryAfterIsPassedOnAndNotWaitedFor(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) {
		w.Header().Set("Retry-After", "40")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	reply := r.Chat(rig.Ask("Hello."))
	rig.Equal(t, "Retry-After", reply.Header.Get("Retry-After"), "40")
	rig.Equal(t, "prompts", len(r.Model.Prompts()), 1)
}

func TestATurnStaysWithItsFallback(t *testing.T) {
	t.Parallel()
	for first, second := range map[string]string{openAI: claudeAPI, claudeAPI: converse, converse: openAI} {
		t.Run(first+" to "+second, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t).Behind(first)
			spare, desk := fallBack(r, rig.ModelName, "spare", second), newDesk(r)
			read, write := rig.Use(getTicket, ticket), rig.Use(closeTicket, ticket)
			read.Thinking, write.Thinking = []rig.Thought{{Text: "Read."}}, []rig.Thought{{Text: "Write."}}
			r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
				if len(p.Results()) == 0 {
					read.Write(w, p)
				} else {
					rig.Refuse(w, p, http.StatusServiceUnavailable, "Busy.")
				}
			})
			spare.Plays(rig.Say{}, read, write)
			ask := rig.Ask("Close it.", desk.Entry()).With(rig.Object{"thinking": rig.Object{"type": "enabled", "budget_tokens": 2000}})
			pause := r.Chat(ask)
			id := pause.Paused(1)[0].ID
			rig.Equal(t, "warnings", pause.WarningCodes(), []string{"model_fallback"})
			rig.Contains(t, "warning", pause.Warnings[0].Message, `"spare"`, "Busy.")

			r.Model.Plays()
			r.Restart()
			ask = ask.Then(pause.Message(), rig.Approve(id, true))
			done := r.Chat(ask).OK()
			rig.Equal(t, "warnings after the pause", done.WarningCodes(), []string{"model_fallback"})
			rig.Equal(t, "prompts and calls", []int{len(r.Model.Prompts()), len(spare.Prompts()), len(desk.Calls())}, []int{4, 3, 3})
			rig.Lacks(t, "the fallback's prompt", spare.Last().Body, "spare")

			rig.Equal(t, "warnings of the next turn", r.Chat(ask.Then(done.Message(), rig.User("Thanks."))).OK().WarningCodes(), nil)
			rig.Equal(t, "the next turn's prompts", []int{len(r.Model.Prompts()), len(spare.Prompts())}, []int{5, 3})
		})
	}
}

func TestWhenAFallbackIsAsked(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	second := fallBack(r, rig.ModelName, "second", claudeAPI)
	third := fallBack(r, "second", "third", openAI)
	third.Plays(rig.Say{Text: "Third."})
	ask := rig.Ask("Hello.")

	refuses(r.Model, http.StatusBadRequest, "No.")
	r.Chat(ask).Fails(http.StatusBadRequest, "malformed_prompt")
	r.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) { rig.WriteDelta(w, rig.Object{"content": "Hel"}) })
	r.Chat(ask.With(streamed)).Fails(http.StatusBadGateway, "model_interrupted")
	refuses(r.Model, http.StatusTooManyRequests, "Slow down.")
	narrow := r.NewKey(api.KeySpec{Name: "narrow", Permissions: []api.Permission{api.ChatInvoke}, Models: []string{rig.ModelName}})
	r.Chat(ask, "Authorization", "Bearer "+narrow.Secret).Fails(http.StatusTooManyRequests, "rate_limit_exceeded")
	rig.Equal(t, "prompts of the fallbacks", len(second.Prompts())+len(third.Prompts()), 0)

	rig.Equal(t, "past one that has no form for the request", r.Chat(ask.With(rig.Object{"seed": 7})).OK().Content, "Third.")
	refuses(r.Model, http.StatusUnauthorized, "Bad key.")
	rig.Equal(t, "after a refused key", r.Chat(ask).OK().Content, "Done.")

	refuses(r.Model, http.StatusTooManyRequests, "Slow down.")
	refuses(second, http.StatusInternalServerError, "Oops.")
	refuses(third, http.StatusBadRequest, "No.")
	rig.Contains(t, "when all fail", r.Chat(ask).Fails(http.StatusTooManyRequests, "rate_limit_exceeded").Message, "Slow down.")
}

func TestThinkingThatIsBoundToAnEarlierPromptIsLeftOut(t *testing.T) {
	t.Parallel()
	eachClaude(t, func(t *testing.T, r *rig.Rig, _ string) {
		desk, read := newDesk(r), rig.Use(getTicket, ticket)
		read.Thinking = []rig.Thought{{Text: "Read."}}
		r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
			switch {
			case len(p.Results()) == 0:
				read.Write(w, p)
			case len(p.Messages[1].Thinking) > 0:
				rig.Refuse(w, p, http.StatusBadRequest, "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
			default:
				rig.Say{Text: "Priya."}.Write(w, p)
			}
		})
		ask := rig.Ask("Who?", desk.Entry())
		rig.Equal(t, "answer", r.Chat(ask).OK().Content, "Priya.")
		rig.Equal(t, "calls and prompts", []int{len(desk.Calls()), len(r.Model.Prompts())}, []int{1, 3})

		insisting := rig.Object{"thinking": rig.Object{"type": "adaptive", "block_binding": rig.Object{"prefix_mismatch_behavior": "error"}}} //nolint:misspell // Anthropic's word.
		r.Chat(ask.With(insisting)).Fails(http.StatusBadRequest, "model_rejected_request")
	})
}
