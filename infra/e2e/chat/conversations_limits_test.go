package chat_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/table"
)

// kept returns a character for each result in the latest prompt: + if it is there, and - if a note is.
func kept(a *app) string {
	var marks strings.Builder
	for _, result := range a.shown() {
		if strings.HasPrefix(result, "result ") {
			marks.WriteString("+")
		} else {
			rig.Contains(a.r.T, "the note", result, "no longer shown")
			marks.WriteString("-")
		}
	}
	return marks.String()
}

func TestALongConversationShedsItsOldestResultsInLargeSteps(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, a *app) {
		w.Set(api.SettingsPatch{MaxHistoryChars: new(22_000)})
		w.padding.Store(5000)

		var prompts, warnings []string
		for i := range 9 {
			got := a.say(fmt.Sprint("Read ", i))
			prompts = append(prompts, kept(a))
			warnings = append(warnings, strings.Join(got.warnings, " "))
		}

		rig.Equal(t, "results", prompts, []string{
			"+", "++", "+++", "++++", "+++++", "---+++", "---++++", "---+++++", "------+++",
		})
		rig.Equal(t, "warnings before and after", warnings[4:6], []string{"", "history_shortened"})
	})
}

func TestResultsAreShedWhenTheProviderRefusesThePrompt(t *testing.T) {
	t.Parallel()
	rig.EachProvider(t, func(t *testing.T, provider string) {
		w := newWorld(t)
		w.padding.Store(5000)
		refusal := map[string]string{
			api.ProviderOpenAI:    "This model's maximum context length is 8192 tokens.",
			api.ProviderAnthropic: "prompt is too long: 9000 tokens > 8192 maximum",
			api.ProviderBedrock:   "Input is too long for requested model.",
		}[provider]
		refused := 0
		w.Behind(provider).Model.Handle(func(out http.ResponseWriter, p rig.Prompt) {
			if len(strings.Join(p.Results(), "")) > 18_000 {
				refused++
				rig.Refuse(out, p, http.StatusBadRequest, refusal)
				return
			}
			obey(p).Write(out, p)
		})
		a := w.newApp()
		for i := range 3 {
			a.say(fmt.Sprint("Read ", i))
		}

		rig.Equal(t, "warnings", a.say("Read more.").warnings, []string{"history_shortened"})
		rig.Equal(t, "results", kept(a), "--++")
		a.say("Bye.")
		rig.Equal(t, "refusals, since the next turn starts from the shorter prompt", refused, 1)
		rig.Equal(t, "calls", len(w.records.Calls()), 4)
	})
}

func TestARequestPastItsTokensEndsInARoundWithoutTools(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Set(api.SettingsPatch{MaxRequestTokens: new(1000)})
	w.Model.Handle(func(out http.ResponseWriter, p rig.Prompt) {
		say := rig.Use("records__get_record", "{}")
		if len(p.Tools) == 0 || string(p.ToolChoice) == `"none"` {
			say = rig.Say{Text: "That is all."}
		}
		say.Write(out, p)
	})

	got := w.newApp().say("Go on and on.")

	rig.Equal(t, "the answer", got.text, "That is all.")
	rig.Equal(t, "warnings", got.warnings, []string{"max_request_tokens"})
	rig.Equal(t, "calls, at 110 tokens a round", len(w.records.Calls()), 10)
}

func TestRetentionCountsFromTheLastUse(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, a *app) {
		const day = 24 * time.Hour
		w.padding.Store(5000) // So that the result has a row of its own.
		a.say("Read a.")

		for range 3 {
			w.Advance(29 * day)
			a.say("Still here.")
			rig.Equal(t, "results", kept(a), "+")
		}

		w.Advance(30*day + time.Minute)
		a.say("Back again.")
		// Messages and Responses give an app the results, and one that echoes sends them back.
		if !a.echoes || a.dialect.name == completions.name {
			rig.Lacks(t, "the prompt", w.Model.Last().Body, "result 1")
		}
	})
}

func TestAnEchoedCallThatHasExpiredIsNotSaidToHaveFailed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a := w.newApp()
	a.echoes = true
	a.say("Read a.")
	w.Advance(40 * 24 * time.Hour)

	got := a.say("And?")

	rig.Equal(t, "warnings", got.warnings, []string{"history_not_restored"})
	rig.Contains(t, "the note", a.shown()[0], "no longer available", "status was ok")
}

func TestALaterTurnMakesOneMoreRoundTrip(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, a *app) {
		a.say("Read a.")
		turn := 0
		chain := func(from *app, want int) int {
			return w.Storage.TripsInSequence(want, func() {
				turn++
				from.fork().say(fmt.Sprint("Read ", turn))
			})
		}
		first := a.fork()
		first.history = nil

		rig.Equal(t, "round trips of a first turn", chain(first, 6), 6)
		rig.Equal(t, "round trips of a later turn", chain(a, 7), 7)
	})
}

func TestADeletedResponseGoesOnceNoRepeatCanNeedIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	request := object{"model": rig.ModelName, "input": "Hello."}.JSON()
	id := rig.Read[struct{ ID string }](t, w.Do(http.MethodPost, "/v1/responses", w.App.Secret, request, "Idempotency-Key", "one")).ID
	partition := regexp.MustCompile(`(?m)^conversation#\S+`).FindString(w.Storage.Written())
	w.Do(http.MethodDelete, "/v1/responses/"+id, w.App.Secret, nil).OK()
	rig.Equal(t, "rows while it can be repeated", len(w.Rows(table.State, partition)), 1)

	w.Advance(26 * time.Hour)

	rig.Equal(t, "rows after that", len(w.Rows(table.State, partition)), 0)
}

func TestATurnWithoutCallsKeepsANamedConversationsTaint(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	wiki := w.quarantinedWiki()
	a := w.newApp()
	a.headers = []string{"Toolgate-Conversation", "one"}
	a.servers = append(a.servers, wiki.Entry())
	w.Model.Plays(rig.Use("wiki__get_page", "{}"))
	a.say("Look it up.")
	w.Model.Script(obey)

	for range 2 {
		w.Advance(20 * 24 * time.Hour)
		a.say("Still here.")
	}

	a.history = nil // Only the name is left to go by.
	rig.Equal(t, "a change asks", a.say("Change a.").question != "", true)
}
