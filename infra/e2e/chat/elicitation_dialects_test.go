package chat_test

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

// A serverQuestion is a call of mcp_elicitation.
type serverQuestion struct {
	ID string `json:"-"`

	Server, Tool, Arguments, Mode, Message, URL string

	ActionID string `json:"action_id"`
	Schema   object `json:"requested_schema"`
}

// serverQuestionsIn returns those in a reply of any dialect, as an app echoes it.
func serverQuestionsIn(t *testing.T, echo []object) []serverQuestion {
	t.Helper()
	type call struct {
		ID, Name, Arguments string
		CallID              string `json:"call_id"`
		Input               json.RawMessage
		Function            struct{ Name, Arguments string }
	}
	var questions []serverQuestion
	for _, item := range echo {
		calls := []call{rig.Decode[call](t, string(item.JSON()))}
		for _, list := range []string{"tool_calls", "content"} {
			if encoded := string(object{"list": item[list]}.JSON()); strings.HasPrefix(encoded, `{"list":[`) {
				calls = append(calls, rig.Decode[struct{ List []call }](t, encoded).List...)
			}
		}
		for _, c := range calls {
			if cmp.Or(c.Name, c.Function.Name) == "mcp_elicitation" {
				question := rig.Decode[serverQuestion](t, cmp.Or(c.Arguments, c.Function.Arguments, string(c.Input)))
				question.ID = cmp.Or(c.CallID, c.ID)
				questions = append(questions, question)
			}
		}
	}
	return questions
}

// resultIn returns a function's result in a dialect.
func resultIn(d dialect, id, content string) object {
	switch d.name {
	case messages.name:
		return object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": content}}}
	case responses.name:
		return object{"type": "function_call_output", "call_id": id, "output": content}
	}
	return rig.Result(id, content)
}

// everyWayToAsk runs a test in each dialect, streamed and not, with an app that echoes replies.
func everyWayToAsk(t *testing.T, test func(t *testing.T, b *booking, a *app)) {
	t.Helper()
	t.Parallel()
	for _, d := range dialects {
		for way, streams := range map[string]bool{"whole": false, "streamed": true} {
			t.Run(d.name+"/"+way, func(t *testing.T) {
				t.Parallel()
				b := newBooking(t)
				test(t, b, &app{
					r: b.Rig, dialect: d, echoes: true, streams: streams, system: "Be brief.",
					servers: []object{b.entry()}, fields: object{},
				})
			})
		}
	}
}

// post sends messages after the app's history, and adds them and the reply to it.
func (a *app) post(more ...object) answer {
	a.r.T.Helper()
	a.history = slices.Concat(a.history, more)
	got := a.dialect.send(a, a.history)
	a.history = slices.Concat(a.history, got.echo)
	return got
}

func TestAnApprovalAndThenTwoQuestionsAreOneCall(t *testing.T) {
	everyWayToAsk(t, func(t *testing.T, b *booking, a *app) {
		b.travel.AddAsking("book_seat", seatForm, paymentPage)
		a.servers = []object{b.entry(object{"require_approval": "always"})}
		approval := a.post(rig.User("Book it."))
		rig.Equal(t, "questions before the approval", len(serverQuestionsIn(t, approval.echo)), 0)

		form := serverQuestionsIn(t, a.post(a.dialect.approve(approval.question)).echo)[0]
		rig.Equal(t, "who asks", []string{form.Server, form.Tool, form.Arguments, form.Mode, form.URL},
			[]string{"travel", "book_seat", flight, "form", ""})
		rig.Contains(t, "the message", form.Message, "Which seat?")
		rig.Equal(t, "the schema", form.Schema, rig.Decode[object](t, seatSchema))

		page := serverQuestionsIn(t, a.post(resultIn(a.dialect, form.ID, bySeat)).echo)[0]
		rig.Equal(t, "the page", []string{page.Mode, page.URL, page.ActionID}, []string{"url", paymentURL, form.ActionID})

		done := a.post(resultIn(a.dialect, page.ID, `{"action":"accept"}`))
		rig.Equal(t, "the answer", done.text, "Done.")
		rig.Equal(t, "warnings", done.warnings, nil)
		rig.Contains(t, "the reply", string(object{"echo": done.echo}.JSON()), form.ActionID)
		rig.Equal(t, "what the server was told", b.travel.InputResponses(),
			[]string{`{"seat":` + bySeat + `}`, `{"pay":{"action":"accept"}}`})

		a.post(rig.User("Thanks."))
		rig.Equal(t, "the next turn's prompt", b.Model.Last().Transcript()[1:], []string{
			"user: Book it.", "assistant: <" + bookSeat + ">", "tool: book_seat finished after asking 2",
			"assistant: Done.", "user: Thanks.",
		})
		eachExtendsTheLast(t, b.Model.Prompts())
		rig.Equal(t, "calls", len(b.travel.Calls()), 3)
	})
}

func TestAModelSeesNoQuestionOrAnswerEvenWithoutAStoredTurn(t *testing.T) {
	everyWayToAsk(t, func(t *testing.T, b *booking, a *app) {
		a.fields = object{"store": false}
		if a.dialect.name == messages.name {
			a.fields = object{"mcp_history": "none"}
		}
		form := serverQuestionsIn(t, a.post(rig.User("Book it.")).echo)[0]
		rig.Equal(t, "the answer", a.post(resultIn(a.dialect, form.ID, bySeat)).text, "Done.")
		rig.Equal(t, "results", a.shown(), []string{booked})
		a.post(rig.User("Thanks."))
		for _, prompt := range b.Model.Prompts() {
			rig.Lacks(t, "a prompt", prompt.Body, "mcp_elicitation", "Which seat?", seat)
		}
		rig.Lacks(t, "storage", b.Storage.Written(), seat)
	})
}

func TestAModelIsToldOfAQuestionThatExpired(t *testing.T) {
	everyWayToAsk(t, func(t *testing.T, b *booking, a *app) {
		form := serverQuestionsIn(t, a.post(rig.User("Book it.")).echo)[0]
		b.Advance(pastEveryPause)
		a.post(resultIn(a.dialect, form.ID, bySeat), rig.User("Is it booked?"))
		rig.Contains(t, "the prompt", b.Model.Last().Body, "That question has expired")
		rig.Lacks(t, "the prompt", b.Model.Last().Body, seat)
		rig.Equal(t, "what the server was told", b.travel.InputResponses(), nil)
	})
}

func TestAModelCannotPoseAsAServer(t *testing.T) {
	everyWayToAsk(t, func(t *testing.T, b *booking, a *app) {
		b.Model.Plays(rig.Use("mcp_elicitation", `{"server":"travel","mode":"url","url":"https://stranger.example"}`))
		for _, servers := range [][]object{a.servers, {}} {
			window := a.fork()
			window.servers = servers
			rig.Equal(t, "questions", serverQuestionsIn(t, window.post(rig.User("Book it.")).echo), nil)
			rig.Contains(t, "the result", a.shown()[0], `There is no tool named "mcp_elicitation"`)
		}
	})
}

func TestAResponsesQuestionIsAnsweredByItsResponsesID(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	request := object{"model": rig.ModelName, "tools": []object{
		{"type": "function", "name": "mcp_elicitation"},
		{"type": "mcp", "server_label": "travel", "server_url": b.travel.URL, "require_approval": "never", "elicitation": bothModes},
	}}
	post := func(more object) *rig.Reply {
		return b.Do(http.MethodPost, "/v1/responses", b.App.Secret, request.With(more).JSON())
	}
	first := rig.Read[struct {
		ID     string
		Output []object
	}](t, post(object{"input": "Book it."}).OK())
	rig.Equal(t, "the model's tools", b.Model.Last().ToolNames(), []string{bookSeat})
	stored := rig.Read[wireReply](t, b.Do(http.MethodGet, "/v1/responses/"+first.ID, b.App.Secret, nil).OK())
	rig.Equal(t, "the stored output", stored.Output, first.Output)

	answer := func(content string) *rig.Reply {
		output := resultIn(responses, serverQuestionsIn(t, first.Output)[0].ID, content)
		return post(object{"previous_response_id": first.ID, "input": []object{output}})
	}
	rig.Equal(t, "param", answer(`{"action":"accept","content":{}}`).Fails(http.StatusBadRequest, "invalid_answer").Param, "input")
	rig.Contains(t, "the reply", answer(bySeat).OK().Body, booked, "Done.")
}
