package chat_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
)

func TestAStoredReplyNeedsEveryServerThatItUsed(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	hr := r.NewServer("hr", rig.ServerOptions{}, rig.Tool{Name: "get_salary", Run: func(string) string { return "a salary" }})
	r.Model.Plays(rig.Use(closeTicket, ticket), rig.Use("hr__get_salary", "{}"))
	ask := rig.Ask("Go.", desk.Entry(), hr.Entry(rig.Object{"authorization_token": "token-of-ana"}))
	yes := rig.Approve(r.Chat(ask).Paused(1)[0].ID, true)
	rig.Equal(t, "outcomes", r.Chat(ask.Then(yes)).OK().Outcomes(), []string{"close_ticket ok", "get_salary ok"})

	for _, other := range []rig.Object{rig.Ask("Go.", desk.Entry()), rig.Ask("Go.", desk.Entry(), hr.Entry(rig.Object{"authorization_token": "token-of-bob"}))} {
		r.Chat(other.Then(yes)).Fails(http.StatusNotFound, "approval_not_found")
		r.Chat(other.Then(yes, rig.User("What did you see?"))).OK()
		rig.Lacks(t, "prompt", r.Model.Last().Body, "a salary")
	}
}

func TestMovingOnFromALostReplyKeepsWhatRan(t *testing.T) {
	t.Parallel()
	c := pauseToClose(t, nil, nil)
	c.Chat(c.answer(true)).OK()
	c.Chat(c.answer(true).Then(rig.User("Did it work?"))).OK()
	rig.Equal(t, "prompt", c.Model.Last().Transcript(), []string{
		"user: Close SUP-4412.", "assistant: <" + closeTicket + ">", "tool: The ticket is now closed.", "assistant: Done.", "user: Did it work?",
	})

	c.Model.Plays()
	c.Advance(40 * 24 * time.Hour)
	rig.Equal(t, "warnings once it has expired", c.Chat(c.answer(true).Then(rig.User("Did it work?"))).OK().WarningCodes(), []string{"pause_not_resumed"})
	rig.Equal(t, "calls received", len(c.desk.Calls()), 1)
}

func TestAMessageBeforeAFailureIsHeardOnce(t *testing.T) {
	t.Parallel()
	c := pauseToClose(t, nil, nil)
	c.Model.Handle(func(w http.ResponseWriter, _ rig.Prompt) { w.WriteHeader(http.StatusInternalServerError) })
	first := c.ask.Then(c.pause.Message(), rig.User("Refund it instead."))
	c.Chat(first).Fails(http.StatusBadGateway, "model_provider_error")
	c.Model.Plays()
	c.Chat(first.Then(rig.User("Hello?"))).OK()
	rig.Equal(t, "prompt", c.Model.Last().Transcript()[3:], []string{"user: Refund it instead.", "user: Hello?"})
}

func TestAnApprovedCallThatNeverArrivedIsAskedAgain(t *testing.T) {
	t.Parallel()
	c := pauseToClose(t, rig.Object{"authorization_token": "old-" + deskToken}, rig.Object{"user": "ana"})
	c.desk.On("tools/call", func(w http.ResponseWriter, _ rig.Request) { w.WriteHeader(http.StatusUnauthorized) })
	c.Chat(c.answer(true)).Fails(http.StatusFailedDependency, "mcp_server_unauthorized")
	c.desk.Intercept(nil)

	retry := c.answer(true).With(rig.Object{"mcp_servers": []rig.Object{c.desk.Entry(rig.Object{"authorization_token": "new-" + deskToken})}})
	again := c.Chat(retry)
	rig.Equal(t, "outcomes", c.Chat(retry.Then(again.Message(), rig.Approve(again.Paused(1)[0].ID, true))).OK().Outcomes(), []string{"close_ticket ok"})
	rig.Equal(t, "results", c.Model.Last().Results(), []string{"The ticket is now closed."})
}

func TestOnlyTheLastRoundsOpaqueDataReachesTheCaller(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r, desk := helpdesk(t)
		first := rig.Use(getTicket, ticket)
		first.Extra = rig.Object{"signature": "first", "reasoning_content": "Look it up."}
		r.Model.Plays(first, rig.Say{Text: "Priya.", Extra: rig.Object{"signature": "second"}})
		body := r.Chat(rig.Ask("Who?", desk.Entry()).With(mode)).OK().Body
		rig.Contains(t, "reply", body, `"signature":"second"`, "Look it up.")
		rig.Lacks(t, "reply", body, "first")
	})
}

func TestAStreamReportsEachCallAndListsThemOnce(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	r.Model.Plays(rig.Use(getTicket, ticket, searchTickets, "{}"), rig.Use(getTicket, ticket))
	reply := r.Chat(rig.Ask("Go.", desk.Entry()).With(rig.Object{"stream": true})).OK()
	rig.Equal(t, "reports, lists and calls listed",
		[]int{strings.Count(reply.Body, `"server_tool_call":`), strings.Count(reply.Body, `"server_tool_calls":`), len(reply.ServerCalls)}, []int{3, 1, 3})
}
