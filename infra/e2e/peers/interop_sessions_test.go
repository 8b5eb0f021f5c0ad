package peers_test

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestEachRunHasASessionOfItsOwn(t *testing.T) {
	t.Parallel()
	const runs = 5
	r, desk := helpdesk(t, stateful)
	var arrived atomic.Int32
	together := make(chan struct{})
	r.Model.Script(func(p rig.Prompt) rig.Say {
		switch len(p.Results()) {
		case 1: // No run goes on until all have a session.
			if arrived.Add(1) == runs {
				close(together)
			}
			select {
			case <-together:
			case <-p.HTTP.Context().Done():
			}
		case 2:
			return rig.Say{Text: "Done."}
		}
		return rig.Use(helpdeskGet, `{"id":"`+p.Messages[0].Text()+`"}`)
	})

	var chats sync.WaitGroup
	for _, id := range []string{"a", "b", "c", "d", "e"} {
		chats.Go(func() {
			rig.Equal(t, "outcomes", r.Chat(rig.Ask(id, desk.Entry())).Outcomes(), []string{"get_ticket ok", "get_ticket ok"})
		})
	}
	chats.Wait()
	goIdle(r)

	var pairs []string
	for _, req := range received(desk, call) {
		pairs = append(pairs, req.HTTP.Header.Get("Mcp-Session-Id")+string(req.Params.Arguments))
	}
	sessions := distinct(sessionsOf(desk, call))
	rig.Equal(t, "sessions, and pairs of session and run", []int{len(sessions), len(distinct(pairs))}, []int{runs, runs})
	rig.Equal(t, "sessions ended", slices.Sorted(slices.Values(sessionsOf(desk, end))), sessions)
	rig.Equal(t, "sessions left open", openSessions(desk), 0)
}

func TestWarmRunWithoutACallOpensNoSession(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	r.Model.Plays()
	chat := func() { r.Chat(askAboutTicket(desk)).OK() }

	rig.Equal(t, "cold requests", during(desk, chat), []string{discover, initialize, initialized, list, end})
	rig.Equal(t, "warm requests", during(desk, chat), nil)
}

func TestSessionEndsWhenItsRunFails(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	failAfterOneCall(r)

	rig.Equal(t, "outcomes", r.Chat(askAboutTicket(desk)).Outcomes(), []string{"get_ticket ok"})
	rig.Equal(t, "sessions ended", sessionsOf(desk, end), sessionsOf(desk, call))
	rig.Equal(t, "sessions left open", openSessions(desk), 0)
}

// failAfterOneCall has the model read a ticket, and then go down.
func failAfterOneCall(r *rig.Rig) {
	r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
		if len(p.Results()) > 0 {
			http.Error(w, "down", http.StatusInternalServerError)
			return
		}
		rig.Use(helpdeskGet, helpdeskTicket).Write(w, p)
	})
}

func TestServerMayRefuseToEndASession(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	desk.On(end, func(w http.ResponseWriter, _ rig.Request) { w.WriteHeader(http.StatusMethodNotAllowed) })

	reply := r.Chat(askAboutTicket(desk)).OK()
	goIdle(r)
	goIdle(r)

	rig.Equal(t, "attempts to end it", len(received(desk, end)), 1)
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_ticket ok"})
	rig.Equal(t, "warnings", reply.Warnings, nil)
}

// pauseInSession reads a ticket and pauses before closing it. It returns the request that approves.
func pauseInSession(r *rig.Rig, desk *rig.Server) rig.Object {
	r.T.Helper()
	r.Model.Plays(rig.Use(helpdeskGet, helpdeskTicket), rig.Use(helpdeskClose, helpdeskTicket))
	pause := r.Chat(askAboutTicket(desk))
	return askAboutTicket(desk).Then(pause.Message(), rig.Approve(pause.Paused(1)[0].ID, true))
}

func TestSessionSurvivesAPauseAndARestart(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	approve := pauseInSession(r, desk)
	rig.Equal(t, "requests until the pause", desk.Methods(), []string{discover, initialize, initialized, list, call})
	paused := sessionsOf(desk, call)[0]
	r.Restart()

	r.Chat(askAboutTicket(desk)).Paused(1) // Another conversation of the same caller.
	requests := during(desk, func() { rig.Equal(t, "outcomes", r.Chat(approve).OK().Outcomes(), []string{"close_ticket ok"}) })

	rig.Equal(t, "requests after the pause", requests, []string{"ping", call})
	goIdle(r) // The other conversation's pause still waits.
	sessions := sessionsOf(desk, call)
	rig.Equal(t, "calls in the paused session", []bool{sessions[1] == paused, sessions[2] == paused}, []bool{false, true})
	rig.Equal(t, "sessions ended", sessionsOf(desk, end), []string{paused})
	var requestIDs []string
	for _, req := range desk.Requests() {
		if req.ID != nil && req.HTTP.Header.Get("Mcp-Session-Id") == paused {
			requestIDs = append(requestIDs, string(req.ID))
		}
	}
	rig.Equal(t, "distinct ids of a listing, two calls and a ping", len(distinct(requestIDs)), 4)
}

func TestAPauseKeepsNoSessionInWhichNoCallWasMade(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	r.Model.Plays(rig.Use(helpdeskClose, helpdeskTicket))
	pause := r.Chat(askAboutTicket(desk))
	rig.Equal(t, "sessions open during the pause", openSessions(desk), 0)

	r.Chat(askAboutTicket(desk).Then(pause.Message(), rig.Approve(pause.Paused(1)[0].ID, false))).OK()

	rig.Equal(t, "requests", desk.Methods(), []string{discover, initialize, initialized, list, end})
	rig.Equal(t, "sessions left open", openSessions(desk), 0)
}

// refuseSession has a server answer with a status in the session of its first call, once that call is over.
func refuseSession(desk *rig.Server, status int) {
	desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		calls := received(desk, call)
		gone := len(calls) > 0 && calls[0].HTTP != req.HTTP && calls[0].HTTP.Header.Get("Mcp-Session-Id") == req.HTTP.Header.Get("Mcp-Session-Id")
		if gone {
			http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No such session"}}`, status)
		}
		return gone
	})
}

func TestPausedSessionThatTheServerForgot(t *testing.T) {
	t.Parallel()
	for name, forget := range map[string]func(*testing.T, *rig.Server){
		"404": forgetSessions,
		"400": func(_ *testing.T, desk *rig.Server) { refuseSession(desk, http.StatusBadRequest) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, desk := helpdesk(t, stateful)
			approve := pauseInSession(r, desk)
			forget(t, desk)

			var reply *rig.Reply
			requests := during(desk, func() { reply = r.Chat(approve).OK() })

			rig.Equal(t, "outcomes", reply.Outcomes(), []string{"close_ticket error"})
			rig.Equal(t, "warnings", reply.WarningCodes(), []string{"session_lost"})
			rig.Equal(t, "requests", requests, []string{"ping", initialize, initialized, end})
			rig.Equal(t, "sessions ended", sessionsOf(desk, end), sessionsOf(desk, initialized)[1:])
		})
	}
}

func TestPausedSessionOfAServerWithoutPing(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	approve := pauseInSession(r, desk)
	desk.On("ping", func(w http.ResponseWriter, req rig.Request) {
		rig.WriteEvent(w, `{"jsonrpc":"2.0","id":`+string(req.ID)+`,"error":{"code":-32601,"message":"Method not found"}}`)
	})

	rig.Equal(t, "requests", during(desk, func() { r.Chat(approve).OK() }), []string{"ping", call})
}

func TestExpiredSessionIsReplacedOnceAndEachCallRunsOnce(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	var runs atomic.Int32
	desk.Add(rig.Tool{Name: "get_ticket", Run: func(string) string { runs.Add(1); return owner }})
	r.Model.Script(func(p rig.Prompt) rig.Say {
		if len(p.Results()) > 0 {
			return rig.Say{Text: "Done."}
		}
		forgetSessions(t, desk)
		return rig.Use(helpdeskGet, helpdeskTicket, helpdeskGet, helpdeskTicket, helpdeskGet, helpdeskTicket)
	})

	reply := r.Chat(askAboutTicket(desk)).OK()

	rig.Equal(t, "outcomes", reply.Outcomes(), slices.Repeat([]string{"get_ticket ok"}, 3))
	rig.Equal(t, "runs of the tool", runs.Load(), 3)
	rig.Equal(t, "handshakes", len(received(desk, initialize)), 2)
	rig.Equal(t, "warnings", reply.Warnings, nil) // No call had been made in the first session.
	goIdle(r)
	rig.Equal(t, "sessions left open", openSessions(desk), 0)
}

func TestSecond404IsTheCallsResult(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	desk.On(call, func(w http.ResponseWriter, req rig.Request) { http.NotFound(w, req.HTTP) })

	rig.Equal(t, "outcomes", r.Chat(askAboutTicket(desk)).OK().Outcomes(), []string{"get_ticket error"})
	rig.Equal(t, "requests", desk.Methods(), []string{discover, initialize, initialized, list, call, initialize, initialized, call, end})
}

func TestSessionRefusedWith400CostsOneCallOnly(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	r.Model.Plays(slices.Repeat([]rig.Say{rig.Use(helpdeskGet, helpdeskTicket)}, 3)...)
	refuseSession(desk, http.StatusBadRequest)

	rig.Equal(t, "outcomes", r.Chat(askAboutTicket(desk)).OK().Outcomes(), []string{"get_ticket ok", "get_ticket error", "get_ticket ok"})
	goIdle(r)
	rig.Equal(t, "requests after the listing", desk.Methods()[4:], []string{call, call, "ping", initialize, initialized, call, end})
}
