package peers_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestEveryRevisionColdAndWarm(t *testing.T) {
	t.Parallel()
	type kind struct {
		options    rig.ServerOptions
		speaks     string
		cold, warm []string
	}
	inSession := func(options rig.ServerOptions, speaks string) kind {
		warm := []string{initialize, initialized, call} // The session stays open for its conversation's next turn.
		return kind{options, speaks, []string{discover, initialize, initialized, list, call}, warm}
	}
	kinds := []kind{
		{rig.ServerOptions{Revision: modern}, modern, []string{discover, list, call}, []string{call}},
		{rig.ServerOptions{}, modern, []string{discover, list, call}, []string{call}},
		inSession(rig.ServerOptions{Stateful: true}, lastHandshake),
	}
	for _, revision := range []string{"2025-03-26", "2025-06-18", lastHandshake} {
		kinds = append(kinds,
			inSession(rig.ServerOptions{Revision: revision, Stateful: true}, revision),
			kind{rig.ServerOptions{Revision: revision}, revision, []string{discover, initialize, initialized, list, call}, []string{call}},
		)
	}
	for _, k := range kinds {
		for _, transport := range []struct{ json, http2 bool }{{false, false}, {true, false}, {false, true}, {true, true}} {
			options := k.options
			options.JSON, options.HTTP2, options.Tokens = transport.json, transport.http2, []string{token}
			t.Run(fmt.Sprintf("revision=%s,stateful=%t,json=%t,http2=%t", options.Revision, options.Stateful, options.JSON, options.HTTP2), func(t *testing.T) {
				t.Parallel()
				r, desk := helpdesk(t, options)
				chat := func() {
					reply := r.Chat(askAboutTicket(desk, rig.Object{"authorization_token": token})).OK()
					rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_ticket ok"})
					rig.Equal(t, "results seen", r.Model.Last().Results(), []string{owner})
				}
				rig.Equal(t, "cold requests", during(desk, chat), k.cold)
				rig.Equal(t, "warm requests", during(desk, chat), k.warm)
				rig.Equal(t, "calls", desk.Calls(), []string{"get_ticket " + helpdeskTicket, "get_ticket " + helpdeskTicket})
				for _, req := range desk.Requests() {
					checkRequest(t, req, options, k.speaks)
				}
			})
		}
	}
}

const token = "hd-7c1f0e5b9a2d4f68"

func checkRequest(t *testing.T, req rig.Request, options rig.ServerOptions, revision string) {
	t.Helper()
	header, inSession, mirrored := req.HTTP.Header, options.Stateful, ""
	declared := "{}" // This chat takes no questions.
	switch req.Method {
	case discover:
		revision, inSession = modern, false
	case initialize:
		revision, inSession = "", false
		rig.Contains(t, "handshake", req.Body, `"protocolVersion":"`+lastHandshake+`"`, `"capabilities":`+declared, `"name":"toolgate"`)
	}
	if revision == modern {
		mirrored = req.Method
		rig.Contains(t, req.Method, req.Body, `"io.modelcontextprotocol/protocolVersion":"`+modern+`"`,
			`"io.modelcontextprotocol/clientCapabilities":`+declared)
	} else {
		rig.Lacks(t, req.Method, req.Body, "_meta")
	}
	rig.Equal(t, req.Method+": revision, method and credential",
		[]string{header.Get("Mcp-Protocol-Version"), header.Get("Mcp-Method"), header.Get("Authorization")},
		[]string{revision, mirrored, "Bearer " + token})
	rig.Equal(t, req.Method+" names a session", header.Get("Mcp-Session-Id") != "", inSession)
	rig.Equal(t, req.Method+" uses HTTP/2", req.HTTP.ProtoMajor == 2, options.HTTP2)
}

func TestServersOfDifferentRevisionsInOneRound(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r := rig.New(t)
		older := r.NewServer("older", rig.ServerOptions{Revision: "2025-03-26", Stateful: true}, rig.Helpdesk()...)
		newer := r.NewServer("newer", rig.ServerOptions{Revision: modern, JSON: true}, rig.Helpdesk()...)
		r.Model.Plays(rig.Use("older__search_tickets", `{"n":9007199254740993}`, "newer__search_tickets", `{"z":1.0,"a":2}`))

		r.Chat(rig.Ask("Search both.", older.Entry(), newer.Entry()).With(mode)).OK()

		rig.Equal(t, "results seen", r.Model.Last().Results(), []string{
			`older ran search_tickets with {"n":9007199254740993}`, `newer ran search_tickets with {"z":1.0,"a":2}`,
		})
	})
}

func TestHandshakeFollowsAnyRefusalOfDiscovery(t *testing.T) {
	t.Parallel()
	status := func(code int) func(http.ResponseWriter, rig.Request) {
		return func(w http.ResponseWriter, _ rig.Request) { http.Error(w, http.StatusText(code), code) }
	}
	for name, answer := range map[string]func(http.ResponseWriter, rig.Request){
		"400": status(400), "404": status(404), "405": status(405), "500": status(500), "202": status(202),
		"an empty result":      func(w http.ResponseWriter, req rig.Request) { req.Respond(w, "{}") },
		"a dropped connection": func(http.ResponseWriter, rig.Request) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, desk := helpdesk(t, stateful)
			desk.On(discover, answer)

			rig.Equal(t, "outcomes", r.Chat(askAboutTicket(desk)).OK().Outcomes(), []string{"get_ticket ok"})
			goIdle(r)
			rig.Equal(t, "requests", desk.Methods(), []string{discover, initialize, initialized, list, call, end})
		})
	}
}

func TestUnknownRevisionIsRefusedAndItsSessionEnded(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	desk.On(initialize, func(w http.ResponseWriter, req rig.Request) {
		w.Header().Set("Mcp-Session-Id", "s-1")
		req.Respond(w, `{"protocolVersion":"2031-01-01","capabilities":{}}`)
	})

	refusal := r.Chat(askAboutTicket(desk)).Fails(http.StatusFailedDependency, "mcp_server_unreachable")

	rig.Contains(t, "message", refusal.Message, "helpdesk", "2031-01-01")
	rig.Equal(t, "requests", desk.Methods(), []string{discover, initialize, end})
	rig.Equal(t, "sessions ended", sessionsOf(desk, end), []string{"s-1"})
}

func TestUnfinishedHandshakeIsNotUsed(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	r.Chat(askAboutTicket(desk)).OK()
	r.Model.Plays(rig.Use(helpdeskGet, helpdeskTicket), rig.Use(helpdeskGet, helpdeskTicket))
	desk.On(initialized, func(w http.ResponseWriter, _ rig.Request) {
		desk.Intercept(nil)
		w.WriteHeader(http.StatusServiceUnavailable)
	})

	requests := during(desk, func() {
		rig.Equal(t, "outcomes", r.Chat(askAboutTicket(desk, rig.Object{"optional": true})).OK().Outcomes(), []string{"get_ticket error", "get_ticket ok"})
	})

	rig.Equal(t, "requests", requests, []string{initialize, initialized, end, initialize, initialized, call})
}

func TestRevisionIsLearntAgainAfterAServerRefusesIt(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, rig.ServerOptions{})
	r.Chat(askAboutTicket(desk)).OK()
	desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		refused := req.HTTP.Header.Get("Mcp-Protocol-Version") == modern
		if refused {
			http.Error(w, "Unsupported protocol version", http.StatusBadRequest)
		}
		return refused
	})

	var outcomes []string
	requests := during(desk, func() {
		outcomes = slices.Concat(r.Chat(askAboutTicket(desk)).OK().Outcomes(), r.Chat(askAboutTicket(desk)).OK().Outcomes())
	})

	rig.Equal(t, "outcomes", outcomes, []string{"get_ticket error", "get_ticket ok"})
	rig.Equal(t, "requests", requests, []string{call, discover, initialize, initialized, list, call})
}
