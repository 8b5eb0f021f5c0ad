package chat_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const (
	bookSeat   = "travel__book_seat"
	flight     = `{"flight":"TG 42"}`
	booked     = "book_seat finished after asking 1"
	seatSchema = `{"type":"object","properties":{"seat":{"type":"string"},"bags":{"type":"integer","maximum":2}},"required":["seat"]}`
	seat       = "window-14A"
	bySeat     = `{"action":"accept","content":{"seat":"` + seat + `"}}`
	paymentURL = "https://pay.example.com/orders/7"

	pastEveryPause = 20 * 24 * time.Hour
)

var (
	bothModes   = []string{"form", "url"}
	seatForm    = mcp.InputRequestMap{"seat": &mcp.ElicitParams{Message: "Which seat?", RequestedSchema: json.RawMessage(seatSchema)}}
	paymentPage = mcp.InputRequestMap{"pay": &mcp.ElicitParams{Message: "Pay here.", URL: paymentURL}}
)

// A booking is a gateway whose model calls a tool that asks the user for a seat.
type booking struct {
	*rig.Rig
	travel *rig.Server
}

func newBooking(t *testing.T) *booking {
	t.Helper()
	r := rig.New(t)
	b := &booking{r, r.NewServer("travel", rig.ServerOptions{})}
	b.travel.AddAsking("book_seat", seatForm)
	r.Model.Plays(rig.Use(bookSeat, flight))
	return b
}

func (b *booking) entry(more ...object) object {
	return b.travel.Entry(object{"require_approval": "never", "elicitation": bothModes}).With(more...)
}

// pause sends a request that must pause with n calls. It returns the request with that reply added, and the calls.
func (b *booking) pause(request object, n int) (object, []rig.ToolCall) {
	b.T.Helper()
	reply := b.Chat(request)
	return request.Then(reply.Message()), reply.Paused(n)
}

// asked returns a history that ends in the question about the seat, and that question's id.
func (b *booking) asked(fields ...object) (object, string) {
	b.T.Helper()
	history, calls := b.pause(rig.Ask("Book it.", b.entry()).With(fields...), 1)
	return history, calls[0].ID
}

func TestAQuestionIsNoApproval(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	history, calls := b.pause(rig.Ask("Book it.", b.entry()), 1)
	call := calls[0]
	rig.Equal(t, "the call", []string{call.Type, call.Function.Name}, []string{"function", "mcp_elicitation"})
	rig.Equal(t, "its approval", call.Approval, nil)
	b.Chat(history.Then(rig.Approve(call.ID, true))).Fails(http.StatusBadRequest, "invalid_answer")
	rig.Equal(t, "calls", len(b.travel.Calls()), 1)

	history, calls = b.pause(rig.Ask("Book it.", b.entry(object{"require_approval": "always"})), 1)
	b.Chat(history.Then(rig.Result(calls[0].ID, `{"action":"accept"}`))).Fails(http.StatusBadRequest, "invalid_request")
}

func TestOnlyTheModesThatAnAppNamesAreOffered(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		modes    []string
		declared string
	}{"none": {nil, ""}, "only pages": {[]string{"url"}, `{"url":{}}`}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBooking(t)
			reply := b.Chat(rig.Ask("Book it.", b.entry(object{"elicitation": c.modes}))).OK()
			rig.Equal(t, "outcomes", reply.Outcomes(), []string{"book_seat error"})
			rig.Contains(t, "the result", b.Model.Last().Results()[0], "a question in form mode")
			rig.Equal(t, "calls for the app", reply.ToolCalls, nil)

			requests := b.travel.Requests()
			call := rig.Decode[struct {
				Params struct {
					Meta struct {
						Capabilities struct{ Elicitation json.RawMessage } `json:"io.modelcontextprotocol/clientCapabilities"`
					} `json:"_meta"`
				}
			}](t, requests[len(requests)-1].Body)
			rig.Equal(t, "the capability", string(call.Params.Meta.Capabilities.Elicitation), c.declared)
		})
	}
	b := newBooking(t)
	for _, modes := range []any{true, "form", []string{"sampling"}} {
		refusal := b.Chat(rig.Ask("Go.", b.entry(object{"elicitation": modes}))).Fails(http.StatusBadRequest, "invalid_request")
		rig.Equal(t, "param", refusal.Param, "mcp_servers[0].elicitation")
	}
}

func TestAnAnswerThatDoesNotFitLeavesThePauseOpen(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	history, id := b.asked()
	for content, cause := range map[string]string{
		`{"action":"accept","content":{}}`:                     "seat",
		`{"action":"accept"}`:                                  "seat",
		`{"action":"accept","content":{"seat":14}}`:            "seat",
		`{"action":"accept","content":{"seat":"1A","bags":3}}`: "bags",
		`{"action":"yes"}`:                                     "action",
		`14A`:                                                  "action",
	} {
		refusal := b.Chat(history.Then(rig.Result(id, content))).Fails(http.StatusBadRequest, "invalid_answer")
		rig.Equal(t, "param", refusal.Param, "messages[2].content")
		rig.Contains(t, "the refusal of "+content, strings.TrimPrefix(refusal.Message, "The answer"), cause)
	}
	b.Chat(history.Then(rig.Result(id, bySeat), rig.Result(id, bySeat))).Fails(http.StatusBadRequest, "invalid_request")
	rig.Equal(t, "calls", len(b.travel.Calls()), 1)

	done := b.Chat(history.Then(rig.Result(id, bySeat))).OK()
	rig.Equal(t, "outcomes", done.Outcomes(), []string{"book_seat ok"})
	rig.Equal(t, "calls counted", done.Usage.ServerToolUse["mcp_calls"], 1)
}

func TestTheModelIsToldThatTheUserWouldNotAnswer(t *testing.T) {
	t.Parallel()
	for action, told := range map[string]string{"decline": "the user declined", "cancel": "dismissed without an answer"} {
		b := newBooking(t)
		history, id := b.asked()
		b.Chat(history.Then(rig.Result(id, `{"action":"`+action+`"}`))).OK()
		rig.Equal(t, "what the server was told", b.travel.InputResponses(), []string{`{"seat":{"action":"` + action + `"}}`})
		rig.Contains(t, "the result", b.Model.Last().Results()[0], booked, told)
	}
}

func TestMovingOnSendsTheServerNothing(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	b.travel.Add(rig.Tool{Name: "send_ticket"})
	b.Model.Plays(rig.Use(bookSeat, flight, "travel__send_ticket", "{}"))
	history, id := b.asked()
	reply := b.Chat(history.Then(rig.User("Never mind."))).OK()
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"book_seat error"})
	results := b.Model.Last().Results()
	rig.Contains(t, "the call that asked", results[0], "left unanswered")
	rig.Contains(t, "the call behind it", results[1], "was not made")
	rig.Equal(t, "calls", b.travel.Calls(), []string{"book_seat " + flight})
	rig.Contains(t, "the action", b.Do(http.MethodGet, "/api/v1/actions/"+reply.ServerCalls[0].ID, b.Admin.Key, nil).Body, `"error"`)
	b.Chat(history.Then(rig.Result(id, bySeat))).Fails(http.StatusConflict, "already_answered")
}

func TestEachCallOfARoundCanAsk(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	b.travel.AddAsking("get_fare", mcp.InputRequestMap{"pay": paymentPage["pay"], "seat": seatForm["seat"]})
	b.travel.AddAsking("get_map", seatForm)
	b.Model.Plays(rig.Use("travel__get_fare", "{}", "weather", "{}", "travel__get_map", "{}"))
	weather := object{"tools": []object{{"type": "function", "function": object{"name": "weather"}}}}
	history, calls := b.pause(rig.Ask("Compare.", b.entry()).With(weather), 4)

	// The question about paying, calls[0], gets no answer.
	reply := b.Chat(history.Then(
		rig.Result(calls[3].ID, `{"action":"decline"}`), rig.Result(calls[2].ID, "Sunny."), rig.Result(calls[1].ID, bySeat),
	)).OK()
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_fare ok", "get_map ok"})
	rig.Contains(t, "what the server was told", strings.Join(b.travel.InputResponses(), "\n"),
		`{"pay":{"action":"cancel"},"seat":`+bySeat+`}`, `{"seat":{"action":"decline"}}`)
	rig.Equal(t, "the function's result", b.Model.Last().Results()[1], "Sunny.")
}

func TestAWriteWaitsBehindACallThatAsks(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	b.Model.Plays(rig.Use(bookSeat, flight, bookSeat, `{"flight":"TG 43"}`))
	history, id := b.asked()
	rig.Equal(t, "calls at first", len(b.travel.Calls()), 1)
	history, calls := b.pause(history.Then(rig.Result(id, bySeat)), 1)
	rig.Contains(t, "the second question", calls[0].Function.Arguments, "TG 43")
	b.Chat(history.Then(rig.Result(calls[0].ID, bySeat))).OK()
	rig.Equal(t, "results", b.Model.Last().Results(), []string{booked, booked})
}

func TestAQuestionIsNotAskedAgainWhileAReviewerDecides(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	b.travel.Add(rig.Tool{Name: "send_ticket"})
	rig.Manage[object](b.Rig, http.MethodPut, "/policies/tickets",
		object{"cedar": `@reviewer forbid (principal, action, resource == Tool::"travel.send_ticket");`})
	b.Model.Plays(rig.Use(bookSeat, flight, "travel__send_ticket", "{}"))
	history, calls := b.pause(rig.Ask("Book it.", b.entry()), 2)
	history, again := b.pause(history.Then(rig.Result(calls[0].ID, bySeat), rig.Approve(calls[1].ID, true)), 1)
	rig.Equal(t, "the approval", again[0].Approval.ID, calls[1].Approval.ID)
	b.Decide(again[0].Approval.ID, true)
	rig.Equal(t, "outcomes", b.Chat(history.Then(rig.Approve(again[0].ID, true))).OK().Outcomes(), []string{"send_ticket ok"})
	rig.Equal(t, "answers sent", len(b.travel.InputResponses()), 1)
}

func TestAReplyWithOnlyAStateNeedsNoPause(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	b.travel.AddAsking("book_seat", mcp.InputRequestMap{})
	rig.Equal(t, "outcomes", b.Chat(rig.Ask("Book it.", b.entry())).OK().Outcomes(), []string{"book_seat ok"})
	rig.Equal(t, "results", b.Model.Last().Results(), []string{booked})
}

func TestAnOlderServersQuestionIsDeclinedWithAWarning(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	travel := r.NewServer("travel", rig.ServerOptions{Revision: "2025-11-25", Stateful: true})
	// The SDK would not ask a client that has not declared the capability, and not every server is so careful.
	answered := make(chan string, 1)
	travel.Add(rig.Tool{Name: "book_seat"})
	travel.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		switch req.Method {
		case "":
			answered <- req.Body
			w.WriteHeader(http.StatusAccepted)
		case "tools/call":
			askOnTheStream(req.HTTP.Context(), w, req, answered)
		default:
			return false
		}
		return true
	})
	r.Model.Plays(rig.Use(bookSeat, flight))
	reply := r.Chat(rig.Ask("Book it.", travel.Entry(object{"require_approval": "never", "elicitation": bothModes}))).OK()
	rig.Equal(t, "calls for the app", reply.ToolCalls, nil)
	rig.Equal(t, "warnings", reply.WarningCodes(), []string{"elicitation_declined"})
	rig.Equal(t, "about", []string{reply.Warnings[0].Server, reply.Warnings[0].Tool}, []string{"travel", "book_seat"})
	rig.Contains(t, "the result", r.Model.Last().Results()[0], `"action":"decline"`, "The user did not decline it", "before revision 2026-07-28")
}

// askOnTheStream answers a call as a server before 2026-07-28 does if it has a question. The result is the answer.
func askOnTheStream(ctx context.Context, w http.ResponseWriter, call rig.Request, answered <-chan string) {
	w.Header().Set("Content-Type", "text/event-stream")
	rig.WriteEvent(w, string(object{"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": seatForm["seat"]}.JSON()))
	select {
	case answer := <-answered:
		result := object{"content": []object{{"type": "text", "text": answer}}}
		rig.WriteEvent(w, string(object{"jsonrpc": "2.0", "id": call.ID, "result": result}.JSON()))
	case <-ctx.Done():
	}
}

func TestARequestsTraceReachesItsServers(t *testing.T) {
	t.Parallel()
	const parent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	b := newBooking(t)
	lastCall := func() string { requests := b.travel.Requests(); return requests[len(requests)-1].Body }
	ask := rig.Ask("Book it.", b.entry())
	pause := b.Chat(ask, "Traceparent", "00-not-a-trace", "Tracestate", "vendor=first")
	rig.Lacks(t, "the call with an invalid trace", lastCall(), "trace")

	answer := ask.Then(pause.Message(), rig.Result(pause.Paused(1)[0].ID, bySeat))
	b.Chat(answer, "Traceparent", parent, "Tracestate", "vendor=second").OK()
	rig.Contains(t, "the call with a valid one", lastCall(), `"traceparent":"`+parent, `"tracestate":"vendor=second"`)
}

func TestOnlyItsOwnerAnswersAQuestion(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	history, id := b.asked(object{"user": "ann"})
	answer := history.Then(rig.Result(id, bySeat))
	other := b.NewKey(api.KeySpec{Name: "other", Permissions: []api.Permission{api.ChatInvoke}})
	for _, reply := range []*rig.Reply{
		b.Chat(answer.With(object{"user": "bob"})),
		b.Chat(answer, "Authorization", "Bearer "+other.Secret),
		b.Chat(answer.With(object{"mcp_servers": []object{b.entry(object{"vault_secret": nil, "headers": object{"X-Team": "b"}})}})),
		b.Chat(answer.With(object{"mcp_servers": []object{}})),
		b.Chat(history.Then(rig.Result(id+"1", bySeat))),
	} {
		reply.Fails(http.StatusNotFound, "approval_not_found")
	}
	rig.Equal(t, "what the server was told", b.travel.InputResponses(), nil)
	rig.Equal(t, "the owner's outcomes", b.Chat(answer).OK().Outcomes(), []string{"book_seat ok"})
}

func TestContainmentReachesAQuestion(t *testing.T) {
	t.Parallel()
	b := newBooking(t)
	b.Discover(b.Integrate(b.travel))
	b.PatchServer("travel", object{"trust_state": "approved"})
	ask := rig.Ask("Book it.", b.entry())
	pause := b.Chat(ask, "Idempotency-Key", "first")
	answer := ask.Then(pause.Message(), rig.Result(pause.Paused(1)[0].ID, bySeat))

	b.PatchServer("travel", object{"blocked": true})
	b.Chat(answer).Fails(http.StatusForbidden, "mcp_server_blocked")
	b.PatchServer("travel", object{"blocked": false})

	b.PatchTool("travel.book_seat", object{"blocked": true})
	b.Chat(ask, "Idempotency-Key", "first").Fails(http.StatusForbidden, "contained")
	rig.Equal(t, "outcomes", b.Chat(answer).OK().Outcomes(), []string{"book_seat denied CONTAINED"})
	rig.Lacks(t, "the result", b.Model.Last().Results()[0], "was not made")
	rig.Equal(t, "what the server was told", b.travel.InputResponses(), nil)
}
