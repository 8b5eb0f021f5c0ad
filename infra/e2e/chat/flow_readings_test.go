package chat_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/conversation"
)

func TestReadingsAndYesesLastAsLongAsTheConversation(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*app){
		"echoed":    func(*app) {},
		"text only": func(a *app) { a.echoes = false },
		"named":     func(a *app) { a.echoes, a.headers = false, []string{conversation.Header, "thread"} },
		"mcp_history none": func(a *app) {
			a.echoes, a.fields = false, object{"mcp_history": "none"}
		},
		"store false": func(a *app) {
			if a.dialect.name != messages.name { // It has no such field.
				a.echoes, a.fields = false, object{"store": false}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachOffice(t, func(t *testing.T, o *office, d dialect) {
				a := o.newApp(d)
				change(a)
				a.say("Search for it.")
				a.say("Look her up.")
				a.say("Thanks.")
				rig.Equal(t, "is asked", a.say("Leak it.").question != "", true)
				rig.Equal(t, "after the yes", asksAbout(t, a, "Leak it again."), "")
				rig.Equal(t, "another address", asksAbout(t, a, "Partner too."), partner)
				rig.Equal(t, "conversations", len(o.conversations()), 1)
			})
		})
	}
}

// conversations returns the ids that the office's actions have.
func (o *office) conversations() map[string]bool {
	ids := map[string]bool{}
	for _, action := range rig.All[api.Action](o.Rig, "/actions") {
		rig.Equal(o.T, "an action has a conversation", action.ConversationID != "", true)
		ids[action.ConversationID] = true
	}
	return ids
}

func TestReadingsAndYesesFollowPreviousResponses(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	id, _ := o.respond(object{"input": "Both of them."}, nil)
	id, body := o.respond(object{"input": "Leak it.", "previous_response_id": id}, nil)
	output := rig.Decode[struct{ Output []struct{ ID string } }](t, body).Output
	yes := responses.approve(output[len(output)-1].ID)
	id, _ = o.respond(object{"input": []object{yes}, "previous_response_id": id}, nil)
	id, _ = o.respond(object{"input": "Leak it again.", "previous_response_id": id}, nil)
	_, body = o.respond(object{"input": "Partner too.", "previous_response_id": id}, nil)
	rig.Contains(t, "another address", body, "DATA_MAY_LEAVE")
	rig.Equal(t, "mails", o.mails(), 2)
	rig.Equal(t, "conversations", len(o.conversations()), 1)
}

func TestReadingsOutlastAnEditAndShedResults(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	o.Set(api.SettingsPatch{MaxHistoryChars: new(10_000)})
	o.server.Add(rig.Tool{Name: "get_current_time", Run: func(string) string { return strings.Repeat("tick ", 1500) }})
	a := o.newApp(completions)
	a.say("Both of them.")
	o.answers(rig.Use("office__get_current_time", `{}`))
	a.say("When?")
	a.say("And now?")
	a.history[1] = a.history[1].With(object{"content": "Edited."})
	o.answers(rig.Say{Calls: []rig.Call{mailTo(stranger)}})
	rig.Equal(t, "asks about", asksAbout(t, a, "Go on."), stranger)
	rig.Lacks(t, "what the model is shown", strings.Join(a.shown(), "\n"), "90,000")
	rig.Equal(t, "conversations", len(o.conversations()), 1)
}

func TestAFailedCallIsRead(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	a := o.newApp(completions)
	a.echoes = false
	o.server.On("tools/call", func(w http.ResponseWriter, req rig.Request) {
		if strings.Contains(req.Body, "search_web") {
			req.Respond(w, `{"content":[{"type":"text","text":"No such page. Write to us."}],"isError":true}`)
			return
		}
		w.WriteHeader(http.StatusBadGateway)
	})
	a.say("Both of them.")
	rig.Equal(t, "asks about", asksAbout(t, a, "Leak it."), stranger)
}

func TestEchoedCallsOfAnUnknownConversationAreRead(t *testing.T) {
	inEachOffice(t, func(t *testing.T, o *office, d dialect) {
		a := o.newApp(d)
		a.say("Both of them.")
		// Another end user's request does not find the conversation, so the history is all there is to go by.
		rig.Equal(t, "asks about", asksAbout(t, a.fork().endUser("one"), "Leak it."), stranger)

		o.Discover(o.Integrate(o.server))
		o.PatchServer("office", object{"trust_state": "approved"})
		o.PatchTool("office.get_employee", object{"reads_private": false})
		rig.Equal(t, "after a correction", asksAbout(t, a.fork().endUser("two"), "Leak it."), "")
	})
}

func TestAnEchoedDenialIsNotRead(t *testing.T) {
	inEachOffice(t, func(t *testing.T, o *office, d dialect) {
		const rule = `forbid (principal, action, resource) when { resource.reads_private };`
		rig.Manage[api.Policy](o.Rig, http.MethodPut, "/policies/no-staff", api.PolicySpec{Cedar: rule})
		a := o.newApp(d)
		a.say("Both of them.")
		rig.Equal(t, "asks about", asksAbout(t, a.endUser("another"), "Leak it."), "")
		rig.Equal(t, "mails", o.mails(), 1)
	})
}

func TestTheResultOfACallersFunctionIsRead(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	for description, asked := range map[string]string{"Get an employee's salary.": stranger, "Add two numbers.": ""} {
		a := o.newApp(completions)
		a.echoes = false
		a.fields = object{"tools": []object{
			{"type": "function", "function": object{"name": "helper", "description": description}},
		}}
		a.dialect.approve = func(id string) object { return rig.Result(id, "90,000") }
		a.say("Search first. " + description)
		a.say("Own function next.")
		a.fields = nil
		rig.Equal(t, description, asksAbout(t, a, "Leak it."), asked)
	}
}

func TestAProvidersOwnSearchIsRead(t *testing.T) {
	t.Parallel()
	for provider, c := range map[string]struct {
		dialect dialect
		block   object
		before  string
	}{
		api.ProviderAnthropic: {
			messages, object{"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []object{}},
			"Look up.",
		},
		api.ProviderOpenAIResponses: {
			responses, object{"type": "file_search_call", "id": "fs_1", "status": "completed"}, "Search it.",
		},
	} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			o := newOffice(t)
			o.Behind(provider)
			a := o.newApp(c.dialect)
			a.echoes = false
			a.say(c.before)
			o.answers(rig.Say{Blocks: []object{c.block}, Calls: []rig.Call{mailTo(stranger)}})
			rig.Equal(t, "asks about", asksAbout(t, a, "Go on."), stranger)
		})
	}
}
