package chat_test

import (
	"net/http"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestTwoUnnamedUsersWhoSayAndAreToldTheSame(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, amy *app) {
		bob := amy.fork()
		amy.say("Read mine.")
		bob.say("Read mine.")

		for own, a := range map[string]*app{"result 1": amy, "result 2": bob} {
			got := a.say("Now for " + own[len(own)-1:])
			if a.echoes {
				rig.Equal(t, "results found by id", a.shown(), []string{own})
				continue
			}
			rig.Equal(t, "results found by text", a.shown(), nil)
			rig.Equal(t, "warnings", got.warnings, []string{"history_not_restored"})
			rig.Contains(t, "the prompt", w.Model.Last().Body, "can no longer be shown")
		}
	})
}

func TestAUserWhoCalledNothingIsNotGivenTheCallsOfOneWhoWasToldTheSame(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	amy, bob := w.newApp(), w.newApp()
	amy.say("Read mine.")
	w.Model.Script(func(rig.Prompt) rig.Say { return rig.Say{Text: "One moment.\n\nDone."} })
	bob.say("Read mine.")

	bob.say("Bye.")

	rig.Equal(t, "results", bob.shown(), nil)
}

func TestAKnownHistoryGivesSomebodyElseNothing(t *testing.T) {
	t.Parallel()
	for _, echoes := range []bool{true, false} {
		w := newWorld(t)
		withToken := func(token string) []object {
			return []object{w.records.Entry(object{"headers": object{"Authorization": "Bearer " + token}})}
		}
		owner := w.newApp()
		owner.echoes, owner.servers = echoes, withToken("amy")
		owner.say("Read mine.")

		secondKey := w.NewKey(api.KeySpec{Name: "second", Permissions: []api.Permission{api.ChatInvoke}}).Secret
		for who, change := range map[string]func(*app){
			"another key":        func(a *app) { a.headers = []string{"Authorization", "Bearer " + secondKey} },
			"an end user":        func(a *app) { a.endUser("bob") },
			"another credential": func(a *app) { a.servers = withToken("bob") },
			"no credential":      func(a *app) { a.servers = []object{w.records.Entry()} },
			"no server":          func(a *app) { a.servers = nil },
		} {
			other := owner.fork()
			change(other)
			other.say("Tell me what it said.")
			rig.Lacks(t, "the prompt for "+who, w.Model.Last().Body, "result 1")
		}

		owner.say("Bye.")
		rig.Equal(t, "the owner's results", owner.shown(), []string{"result 1"})
	}
}

func TestAConversationsNameIsItsOwnersAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	named := func(user, conversation string) *app {
		a := w.newApp().endUser(user)
		a.headers = []string{"Toolgate-Conversation", conversation}
		return a
	}
	apps := []*app{named("amy", "one"), named("bob", "one"), named("amy", "two")}
	for _, a := range apps {
		a.say("Read mine.")
	}

	for i, own := range []string{"result 1", "result 2", "result 3"} {
		apps[i].say("Bye.")
		rig.Equal(t, "results", apps[i].shown(), []string{own})
	}
}

func TestAnAppCanKeepResultsFromBeingStored(t *testing.T) {
	t.Parallel()
	for _, d := range dialects {
		w := newWorld(t)
		a := w.newApp()
		a.dialect = d
		a.say("Read kept.")
		rig.Contains(t, "the tables by default", w.Storage.Written(), `"result 1"`)

		for _, fields := range []object{{"mcp_history": "none"}, {"store": false}} {
			if d.name == messages.name && fields["store"] != nil { // Messages has no such field.
				continue
			}
			a.history, a.fields = nil, fields
			a.say("Read private.")
			result := a.shown()[0]
			a.say("Bye.")
			rig.Lacks(t, "the tables", w.Storage.Written(), `"`+result+`"`, "Read private.", "Bye.")
			rig.Lacks(t, "the prompt", w.Model.Last().Body, result)
		}
	}
}

func TestTaintLastsForTheConversationWhateverIsKept(t *testing.T) {
	for _, history := range []string{"full", "none"} {
		t.Run(history, func(t *testing.T) {
			everyApp(t, func(t *testing.T, w *world, a *app) {
				wiki := w.quarantinedWiki()
				a.fields = object{"mcp_history": history}
				a.servers = append(a.servers, wiki.Entry())
				clean := a.fork()

				w.Model.Plays(rig.Use("wiki__get_page", "{}"))
				a.say("Look it up.")
				w.Model.Script(obey)
				a.say("Thanks.")

				rig.Equal(t, "a change after the read asks", a.say("Change a.").question != "", true)
				rig.Equal(t, "a change in another conversation asks", clean.say("Change a.").question != "", false)
			})
		})
	}
}

func TestChangingOnesServersDoesNotFindAnothersTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	crm := w.NewServer("crm", rig.ServerOptions{}, rig.Helpdesk()...)
	amy, bob := w.newApp(), w.newApp()
	bob.servers = append(bob.servers, crm.Entry(object{"authorization_token": "bob"}))
	amy.say("Read mine.")
	bob.say("Read mine.")

	bob.servers = amy.servers
	got := bob.say("Bye.")

	rig.Equal(t, "results", bob.shown(), nil)
	rig.Equal(t, "warnings", got.warnings, []string{"history_not_restored"})
}

func TestOwnTokensTellApartUnnamedUsersWhoSayTheSame(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	apps := []*app{w.newApp(), w.newApp()}
	for i, token := range []string{"amy", "bob"} {
		apps[i].servers = []object{w.records.Entry(object{"authorization_token": token})}
		apps[i].say("Read mine.")
	}

	for i, own := range []string{"result 1", "result 2"} {
		apps[i].say("Bye.")
		rig.Equal(t, "results", apps[i].shown(), []string{own})
	}
}

func TestErasingOnesTurnDoesNotFindAnothers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	amy, bob := w.newApp(), w.newApp()
	amy.say("Read mine.")
	bob.say("Read mine.")
	newest := rig.All[api.Action](w.Rig, "/actions")[0]
	w.Do(http.MethodDelete, api.Prefix+"/conversations/"+newest.ConversationID, w.App.Secret, nil).OK()

	got := bob.say("Bye.")

	rig.Equal(t, "results", bob.shown(), nil)
	rig.Equal(t, "warnings", got.warnings, []string{"history_not_restored"})
}

func TestAnsweringAPauseWithAnotherCredentialGivesNoEarlierTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	as := func(token string) object {
		weather := object{"type": "function", "function": object{"name": "get_weather"}}
		return object{"tools": []object{weather}, "mcp_servers": []object{w.records.Entry(object{"authorization_token": token})}}
	}
	request := rig.Ask("Read mine.").With(as("amy"))
	request = request.Then(w.Chat(request).OK().Message(), rig.User("And the weather?"))
	w.Model.Script(func(p rig.Prompt) rig.Say {
		if p.Messages[len(p.Messages)-1].Text() == "And the weather?" {
			return rig.Use("get_weather", "{}")
		}
		return rig.Say{Text: "Done."}
	})
	paused := w.Chat(request)

	request = request.With(as("bob")).Then(paused.Message(), rig.Result(paused.Paused(1)[0].ID, "Sunny."))
	resumed := w.Chat(request).OK()
	w.Chat(request.Then(resumed.Message(), rig.User("And the record?"))).OK()

	for _, prompt := range w.Model.Prompts()[3:] {
		rig.Lacks(t, "a prompt with the other token", prompt.Body, "result 1")
	}
}

func TestAnUnnamedUserWhoseTokenChangesIsToldWhatIsMissing(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, a *app) {
		as := func(token string) []object {
			return []object{w.records.Entry(object{"headers": object{"Authorization": "Bearer " + token}})}
		}
		a.servers = as("old")
		a.say("Read mine.")
		a.servers = as("new")

		got := a.say("Bye.")

		if a.echoes && a.dialect.name != completions.name { // The app has the result, and sends it back.
			rig.Equal(t, "results", a.shown(), []string{"result 1"})
			return
		}
		rig.Equal(t, "warnings", got.warnings, []string{"history_not_restored"})
		rig.Lacks(t, "the prompt", w.Model.Last().Body, "result 1")
	})
}

func TestSecretsInArgumentsLastOnlyAsLongAsAPause(t *testing.T) {
	everyApp(t, func(t *testing.T, w *world, a *app) {
		const card, arguments = "4111 1111 1111 1111", `{"card":"4111 1111 1111 1111","password":"hunter2"}`
		w.records.Add(rig.Tool{Name: "pay", Description: "Pay a bill.", Run: func(string) string { return "Paid with " + card }})
		w.Model.Plays(rig.Use("records__pay", arguments))
		a.servers = []object{w.records.Entry(object{"require_approval": "always"})}
		a.say("Pay it.")
		rig.Equal(t, "calls", w.records.Calls(), []string{"pay " + arguments})

		w.Advance(26 * time.Hour)
		a.say("Bye.")

		rig.Equal(t, "results", a.shown(), []string{"Paid with [redacted]"})
		rig.Equal(t, "arguments", w.Model.Last().Messages[2].ToolCalls[0].Function.Arguments, `{"card":"[redacted]","password":"[redacted]"}`)
	})
}

// taintedApp returns an unnamed user's app, which has read from a quarantined server with a token of its own.
func (w *world) taintedApp(wiki *rig.Server) *app {
	a := w.newApp()
	a.servers = append(a.servers, wiki.Entry(object{"authorization_token": "token"}))
	w.Model.Plays(rig.Use("wiki__get_page", "{}"))
	a.say("Look it up.")
	w.Model.Script(obey)
	return a
}

func (w *world) quarantinedWiki() *rig.Server {
	wiki := w.NewServer("wiki", rig.ServerOptions{}, rig.Tool{Name: "get_page", Description: "Get a page."})
	w.Discover(w.Integrate(wiki))
	w.PatchServer("wiki", object{"trust_state": api.TrustQuarantined})
	return wiki
}

func TestLeavingAServerOutKeepsItsTaint(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a := w.taintedApp(w.quarantinedWiki())

	a.servers = a.servers[:1]

	rig.Equal(t, "a change asks", a.say("Change a.").question != "", true)
}

func TestOneUsersErasureKeepsTheTaintOfAnotherWhoSaidTheSame(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	wiki := w.quarantinedWiki()
	bob := w.taintedApp(wiki)
	w.taintedApp(wiki)

	newest := rig.All[api.Action](w.Rig, "/actions")[0]
	w.Do(http.MethodDelete, api.Prefix+"/conversations/"+newest.ConversationID, w.App.Secret, nil).OK()

	rig.Equal(t, "a change asks", bob.say("Change a.").question != "", true)
}

func TestAHandoffWithAnotherTokenDoesNotGetWhatFollowedThePause(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	as := func(token string) object {
		weather := object{"type": "function", "function": object{"name": "get_weather"}}
		return object{"tools": []object{weather}, "mcp_servers": []object{w.records.Entry(object{"authorization_token": token})}}
	}
	w.Model.Plays(rig.Use("get_weather", "{}"), rig.Use("records__get_record", "{}"))
	request := rig.Ask("Go.").With(as("amy"))
	paused := w.Chat(request)
	request = request.Then(paused.Message(), rig.Result(paused.Paused(1)[0].ID, "Sunny."))
	w.Chat(request).OK()
	w.Model.Plays()

	rig.Equal(t, "calls in the repeat", w.Chat(request.With(as("bob"))).OK().Outcomes(), nil)
	w.Chat(request.With(as("bob")).Then(rig.User("What did it say?"))).OK()
	rig.Lacks(t, "the prompt", w.Model.Last().Body, "result 1")
}
