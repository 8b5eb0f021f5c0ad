package e2e

import (
	"sync"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestReadsRunSideBySide(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	var arrived sync.WaitGroup
	arrived.Add(3)
	desk.Add(rig.Tool{Name: "get_ticket", Run: func(arguments string) string {
		arrived.Done()
		arrived.Wait() // None can answer until all three have arrived.
		return arguments
	}})
	ids := []string{`{"id":"A"}`, `{"id":"B"}`, `{"id":"C"}`}
	r.Model.Plays(rig.Use(getTicket, ids[0], getTicket, ids[1], getTicket, ids[2]))
	r.Chat(rig.Ask("Read three.", desk.Entry())).OK()
	rig.Equal(t, "results, in the model's order", r.Model.Last().Results(), ids)
}

func TestARoundThatWritesKeepsTheModelsOrder(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	var running atomic.Int32
	alone := func(string) string {
		defer running.Add(-1)
		if running.Add(1) > 1 {
			t.Error("two calls overlap")
		}
		return "ok"
	}
	desk.Add(rig.Tool{Name: "get_ticket", Run: alone}, rig.Tool{Name: "close_ticket", Run: alone})
	r.Model.Plays(rig.Use(getTicket, `{"id":"1"}`, closeTicket, `{"id":"2"}`, getTicket, `{"id":"3"}`, closeTicket, `{"id":"4"}`))
	want := []string{`get_ticket {"id":"1"}`, `close_ticket {"id":"2"}`, `get_ticket {"id":"3"}`, `close_ticket {"id":"4"}`}

	r.Chat(rig.Ask("Go.", desk.Entry(rig.Object{"require_approval": "never"}))).OK()
	rig.Equal(t, "calls received", desk.Calls(), want)

	ask := rig.Ask("Go.", desk.Entry())
	pause := r.Chat(ask)
	calls := pause.Paused(2)
	rig.Equal(t, "calls before the pause", desk.Calls()[4:], want[:1])
	reply := r.Chat(ask.Then(pause.Message(), rig.Approve(calls[1].ID, true), rig.Approve(calls[0].ID, false))).OK()
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"close_ticket denied APPROVAL_DENIED", "get_ticket ok", "close_ticket ok"})
	rig.Equal(t, "calls after it", desk.Calls()[5:], want[2:])
}

func TestAWriteWaitsForTheCallersEarlierFunction(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	r.Model.Plays(rig.Use("local_time", "{}", closeTicket, ticket))
	ask := rig.Ask("Go.", desk.Entry(rig.Object{"require_approval": "never"})).With(withOwnFunction)
	pause := r.Chat(ask)
	rig.Equal(t, "calls before the answer", desk.Calls(), nil)
	rig.Equal(t, "outcomes", r.Chat(ask.Then(pause.Message(), rig.Result(pause.Paused(1)[0].ID, "noon"))).OK().Outcomes(), []string{"close_ticket ok"})
}
