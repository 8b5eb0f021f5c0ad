package peers_test

import (
	"slices"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/jobs"
)

const (
	modern        = "2026-07-28"
	lastHandshake = "2025-11-25"

	discover    = "server/discover"
	initialize  = "initialize"
	initialized = "notifications/initialized"
	list        = "tools/list"
	call        = "tools/call"
	end         = "DELETE"

	helpdeskGet    = "helpdesk__get_ticket"
	helpdeskClose  = "helpdesk__close_ticket"
	helpdeskTicket = `{"id":"SUP-4412"}`
	owner          = "Priya owns it, and it is due on Friday."
)

var stateful = rig.ServerOptions{Revision: lastHandshake, Stateful: true}

// helpdesk returns a gateway whose model reads one ticket, and the server that has it.
func helpdesk(t *testing.T, options rig.ServerOptions) (*rig.Rig, *rig.Server) {
	t.Helper()
	r := rig.New(t)
	r.Model.Plays(rig.Use(helpdeskGet, helpdeskTicket))
	return r, r.NewServer("helpdesk", options, rig.Helpdesk()...)
}

func askAboutTicket(server *rig.Server, more ...rig.Object) rig.Object {
	return rig.Ask("Look into SUP-4412.", server.Entry(more...))
}

// during returns the methods that a server receives while f runs.
func during(server *rig.Server, f func()) []string {
	before := len(server.Methods())
	f()
	return server.Methods()[before:]
}

// received returns a server's requests of one method.
func received(server *rig.Server, method string) []rig.Request {
	return slices.DeleteFunc(server.Requests(), func(req rig.Request) bool { return req.Method != method })
}

// sessionsOf returns the session id of each request of one method.
func sessionsOf(server *rig.Server, method string) []string {
	var sessions []string
	for _, req := range received(server, method) {
		sessions = append(sessions, req.HTTP.Header.Get("Mcp-Session-Id"))
	}
	return sessions
}

func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

func openSessions(server *rig.Server) int { return len(slices.Collect(server.SDK.Sessions())) }

// goIdle lets every session become idle, and has the sweep end it.
func goIdle(r *rig.Rig) {
	r.T.Helper()
	r.Advance(30 * time.Minute)
	rig.Equal(r.T, "the sweep", r.Jobs.Discovery.Handle(r.T.Context(), jobs.Job{Kind: jobs.Sweep}), nil)
	r.Jobs.Wait() // The sweep may start a discovery run, which has a session of its own.
}

// forgetSessions does to a server's sessions what its restart would.
func forgetSessions(t *testing.T, server *rig.Server) {
	t.Helper()
	for session := range server.SDK.Sessions() {
		if err := session.Close(); err != nil {
			t.Error(err)
		}
	}
}
