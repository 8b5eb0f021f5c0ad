package chat_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
)

const (
	ticketRead = "Priya owns it, and it is due on Friday."
	handedOver = "Handed over."
)

var readsRunUnasked = object{"require_approval": object{"never": object{"read_only": true}}}

// handOver returns the history with which the Agents SDK goes on after a handoff, which it has as a function.
// It leaves out the results of MCP calls.
func handOver(first *responsesReply) object {
	input := []object{rig.User(question)}
	var callID string
	for _, it := range first.items() {
		delete(it, "output")
		input = append(input, it)
		if it["type"] == "function_call" {
			callID, _ = it["call_id"].(string)
		}
	}
	return object{"input": append(input, functionOutput(callID, handedOver))}
}

func TestAHandoffToAnAgentWithOtherServersKeepsTheTurn(t *testing.T) {
	t.Parallel()
	byID := func(first *responsesReply) object {
		return after(first, functionOutput(first.last().CallID, handedOver))
	}
	for _, history := range []func(*responsesReply) object{handOver, byID} {
		w := newResponsesWorld(t, rig.Use(getTicket, ticket), rig.Use("get_weather", "{}"))
		billing := w.NewServer("billing", rig.ServerOptions{}, rig.Tool{Name: "get_invoice"})
		first := w.respond(askResponses(mcpTool(w.desk, readsRunUnasked), weather)).is(listed, read, callsLocal)
		request := askResponses(mcpTool(billing)).With(history(first))

		second := w.respond(request).is(listed, done)

		rig.Equal(t, "results", w.Model.Last().Results(), []string{ticketRead, handedOver})
		rig.Equal(t, "tools", w.Model.Last().ToolNames(), []string{"billing__get_invoice"})
		rig.Lacks(t, "the response", second.Body, "warnings")
		rig.Equal(t, "the id of a repeat", w.respond(request).is(listed, done).ID, second.ID)
	}
}

func TestAHandoffRunsNothingOnAServerThatItLeavesOut(t *testing.T) {
	t.Parallel()
	for name, round := range map[string]rig.Say{
		"a call that waits behind the handoff": rig.Use("get_weather", "{}", closeTicket, ticket),
		"a call that waits for approval":       rig.Use(closeTicket, ticket, "get_weather", "{}"),
	} {
		w := newResponsesWorld(t, rig.Use(getTicket, ticket), round)
		first := w.respond(askResponses(mcpTool(w.desk, readsRunUnasked), weather))

		w.respond(askResponses(weather).With(handOver(first))).OK()

		rig.Equal(t, name+": calls", w.desk.Calls(), []string{"get_ticket " + ticket})
		rig.Contains(t, name+": the prompt", w.Model.Last().Body, ticketRead, handedOver, "not made")
	}
}

// One key can serve many people, each with a token of their own.
func TestAHandoffThatLeavesOutAPersonsServerMustNameThePerson(t *testing.T) {
	t.Parallel()
	for _, who := range []object{{}, {"user": "amara"}} {
		w := newResponsesWorld(t, rig.Use(getTicket, ticket), rig.Use("get_weather", "{}"))
		desk := mcpTool(w.desk, readsRunUnasked, object{"authorization": "amaras-own-token"})
		first := w.respond(askResponses(desk, weather).With(who)).is(listed, read, callsLocal)

		w.respond(askResponses(weather).With(who, handOver(first))).OK()

		rig.Equal(t, "the result is restored", w.Model.Last().Results()[0] == ticketRead, who["user"] != nil)
	}
}

func TestAHandoffWithAnotherTokenDoesNotResumeTheTurn(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t, rig.Use("get_weather", "{}", closeTicket, ticket))
	as := func(token string) object {
		return askResponses(mcpTool(w.desk, object{"require_approval": "never", "authorization": token}), weather)
	}
	first := w.respond(as("amaras-own-token")).is(listed, callsLocal)

	second := w.respond(as("bens-own-token").With(after(first, functionOutput(first.last().CallID, handedOver)))).OK()

	rig.Contains(t, "the response", second.Body, "pause_not_resumed")
	rig.Equal(t, "calls", w.desk.Calls(), nil)
}
