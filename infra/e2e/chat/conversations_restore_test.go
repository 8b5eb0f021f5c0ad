package chat_test

import (
	"errors"
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestEarlierCallsAreRestoredInTheirPlace(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, a *app) {
		for i, text := range []string{"Read a.", "Thanks.", "Read b.", "Read a.", "Bye."} {
			a.streams = i%2 == 0
			rig.Equal(t, "warnings", a.say(text).warnings, nil)
			w.Restart()
		}

		call, done := "assistant: One moment. <records__get_record>", "assistant: Done."
		rig.Equal(t, "the last prompt", w.Model.Last().Transcript(), []string{
			"system: Be brief.",
			"user: Read a.", call, "tool: result 1", done,
			"user: Thanks.", done,
			"user: Read b.", call, "tool: result 2", done,
			"user: Read a.", call, "tool: result 3", done,
			"user: Bye.",
		})
		eachExtendsTheLast(t, w.Model.Prompts())
	})
}

func TestATurnThatPausedIsRestoredWhole(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, a *app) {
		a.servers = []object{w.records.Entry(object{"require_approval": "always"})}

		for _, text := range []string{"Change a.", "Change b."} {
			rig.Equal(t, "it asked", a.say(text).question != "", true)
		}
		a.say("Bye.")

		rig.Equal(t, "results", a.shown(), []string{"result 1", "result 2"})
		rig.Lacks(t, "the last prompt", w.Model.Last().Body, "approve")
		eachExtendsTheLast(t, w.Model.Prompts())
	})
}

func TestSignedThinkingIsRestored(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, a *app) {
		thoughts := []rig.Thought{{Text: "The record will say."}}
		w.Behind(api.ProviderAnthropic).Model.Script(func(p rig.Prompt) rig.Say {
			say := obey(p)
			if len(say.Calls) > 0 {
				say.Thinking = thoughts
			}
			return say
		})

		a.say("Read a.")
		a.say("Bye.")

		rig.Equal(t, "the call's thinking", w.Model.Last().Messages[2].Thinking, thoughts)
		eachExtendsTheLast(t, w.Model.Prompts())
	})
}

func TestAFoundToolStaysLoaded(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, a *app) {
		a.servers = []object{w.records.Entry(object{"defer_loading": true})}
		w.Model.Plays(rig.Use("tool_search", `{"query":"update","limit":1}`))

		a.say("Find a way to change it.")
		a.say("Bye.")

		rig.Equal(t, "tools on offer", w.Model.Last().ToolNames(), []string{"tool_search", "records__update_record"})
		eachExtendsTheLast(t, w.Model.Prompts())
	})
}

func TestAnEditedQuestionIsABranch(t *testing.T) {
	everyApp(t, func(t *testing.T, _ *world, a *app) {
		a.say("Read a.")
		edited := a.fork()
		a.say("Read b.")
		edited.say("Read c.")

		a.say("Bye.")
		rig.Equal(t, "results of the first branch", a.shown(), []string{"result 1", "result 2"})
		edited.say("Bye.")
		rig.Equal(t, "results of the second", a.shown(), []string{"result 1", "result 3"})
	})
}

func TestARegeneratedReplyIsABranch(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, a *app) {
		again := a.fork()
		a.say("Read a.")
		w.Model.Script(func(p rig.Prompt) rig.Say {
			say := obey(p)
			say.Text += " Really."
			return say
		})
		again.say("Read a.")

		a.say("Bye.")
		rig.Equal(t, "results of the first reply", a.shown(), []string{"result 1"})
		again.say("Bye.")
		rig.Equal(t, "results of the second", a.shown(), []string{"result 2"})
	})
}

func TestANamedUsersAppMayChangeItsPromptAndDropEarlyMessages(t *testing.T) {
	everyApp(t, func(t *testing.T, _ *world, a *app) {
		a.endUser("amy").say("Read a.")
		firstTurn := len(a.history)
		a.system = "It is Monday."
		a.say("Read b.")
		rig.Equal(t, "results under another system prompt", a.shown(), []string{"result 1", "result 2"})

		a.history = a.history[firstTurn:]
		a.say("Bye.")
		rig.Equal(t, "results of the turns that are left", a.shown(), []string{"result 2"})
	})
}

func TestResultsAreRestoredOnceTheirServerIsLeftOut(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, a *app) {
		a.say("Read a.")
		a.servers = []object{w.NewServer("helpdesk", rig.ServerOptions{}, rig.Helpdesk()...).Entry()}

		a.say("Bye.")

		rig.Equal(t, "results", a.shown(), []string{"result 1"})
	})
}

func TestAContainedToolsResultIsReplacedByANote(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, a *app) {
		a.say("Read a.")
		a.say("Change b.")
		w.Discover(w.Integrate(w.records))
		w.PatchServer("records", object{"trust_state": api.TrustApproved})
		w.PatchTool("records.get_record", object{"blocked": true})

		got := a.say("Bye.")

		rig.Contains(t, "the first result", a.shown()[0], "CONTAINED")
		rig.Lacks(t, "the prompt", w.Model.Last().Body, "result 1")
		rig.Equal(t, "the other result", a.shown()[1], "result 2")
		rig.Contains(t, "warnings", string(object{"codes": got.warnings}.JSON()), "result_withheld")
	})
}

func TestATurnThatWasNotStoredLosesNoEarlierOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a := w.newApp()
	a.echoes = true
	a.say("Read a.")
	w.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "write" && trip.Touches("conversationindex") {
			return errors.New("the table is down")
		}
		return do()
	})
	rig.Equal(t, "warnings of the turn", a.say("Read b.").warnings, []string{"history_not_stored"})
	w.Storage.Around(nil)

	rig.Equal(t, "warnings of the next", a.say("Bye.").warnings, []string{"history_not_restored"})
	rig.Equal(t, "the first result", a.shown()[0], "result 1")
}

func TestTheIDOfAPauseFindsTheRestOfItsTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	request := rig.Ask("Change a.", w.records.Entry())
	paused := w.Chat(request)
	request = request.Then(paused.Message(), rig.Approve(paused.Paused(1)[0].ID, true))
	request = request.Then(object{"role": "assistant", "content": w.Chat(request).OK().Content}, rig.User("Bye."))

	// With another system prompt, the text of an unnamed user's history finds nothing.
	w.Chat(request.With(object{"messages": []object{{"role": "system", "content": "It is Monday."}}}).Then(request["messages"].([]object)...)).OK()

	rig.Equal(t, "results", w.Model.Last().Results(), []string{"result 1"})
}

func TestAPrefillThatTheAppJoinsToTheReplyStays(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Model.Plays(rig.Say{}, rig.Use("records__get_record", "{}"))
	request := rig.Ask("Read a.", w.records.Entry())
	reply := w.Chat(request.Then(object{"role": "assistant", "content": "Answer: "})).OK()

	w.Chat(request.Then(object{"role": "assistant", "content": "Answer: " + reply.Content}, rig.User("Bye."))).OK()

	rig.Equal(t, "results", w.Model.Last().Results(), []string{"result 1"})
	eachExtendsTheLast(t, w.Model.Prompts())
}

func TestAResponseCannotBeMovedToAnotherConversation(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	respond := func(request object, conversation string) *rig.Reply {
		request = request.With(object{"model": rig.ModelName, "input": "Hello."})
		return w.Do(http.MethodPost, "/v1/responses", w.App.Secret, request.JSON(), "Toolgate-Conversation", conversation)
	}
	next := object{"previous_response_id": rig.Read[struct{ ID string }](t, respond(object{}, "one")).ID}

	respond(next, "one").OK()
	rig.Contains(t, "the refusal", respond(next, "two").Fails(http.StatusBadRequest, "invalid_request").Message, "Toolgate-Conversation")
}
