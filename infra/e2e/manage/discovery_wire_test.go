package manage_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func keys(r *rig.Rig) []string {
	return sorted(rig.All[api.Tool](r, "/tools"), func(tool api.Tool) string {
		if !tool.Present {
			return tool.Key + " (gone)"
		}
		return tool.Key
	})
}

func TestTheHandshake(t *testing.T) {
	t.Parallel()
	for name, asJSON := range map[string]bool{"JSON": true, "SSE": false} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			server := r.NewServer("helpdesk", rig.ServerOptions{Stateful: true, JSON: asJSON}, rig.Helpdesk()...)
			r.Discover(r.Integrate(server, prefixed(server, "hr.desk")))

			rig.Equal(t, "methods", server.Methods(), []string{"initialize", "notifications/initialized", "tools/list", "DELETE"})
			requests := server.Requests()
			rig.Contains(t, "initialize", requests[0].Body, `"protocolVersion":"2025-06-18"`, `"name":"cydra-discovery"`)
			for _, req := range requests[1:] {
				if header := req.HTTP.Header; header.Get("Mcp-Session-Id") == "" || header.Get("Mcp-Protocol-Version") != "2025-06-18" {
					t.Errorf("%s has the headers %v", req.Method, header)
				}
			}
			rig.Equal(t, "keys", keys(r), []string{"hr.desk.close_ticket", "hr.desk.get_ticket", "hr.desk.search_tickets"})
			stored := r.Tool("hr.desk.get_ticket")
			rig.Contains(t, "definition", stored.Description+string(stored.InputSchema), "Get a ticket.", `"required":["id"]`)
		})
	}
}

func TestAServerOfOnlyTheModernRevision(t *testing.T) {
	r := start(t)
	server := r.NewServer("helpdesk", rig.ServerOptions{Revision: "2026-07-28"}, rig.Helpdesk()...)

	rig.Equal(t, "counters", r.Discover(r.Integrate(server)).Counters, api.Counters{ServersAdded: 1, ToolsAdded: 3})
	rig.Equal(t, "revision", r.Registered("helpdesk").Revision, "2026-07-28")
	rig.Contains(t, "tools/list", server.Requests()[len(server.Requests())-1].Body, "tools/list", "cydra-discovery")
}

func TestAFailedListingChangesNothing(t *testing.T) {
	r, server, id := helpdesk(t)
	elsewhere := r.NewServer("elsewhere", rig.ServerOptions{})
	r.Discover(id)
	before := r.PatchServer("helpdesk", approved)
	large := `{"tools":[` + tool("get_a", strings.Repeat("a", 2<<20)) + `]}`
	for _, c := range []struct {
		want   string
		answer func(http.ResponseWriter, rig.Request)
	}{
		{"2 MB", func(w http.ResponseWriter, req rig.Request) { req.Respond(w, large) }},
		{"2 MB", func(w http.ResponseWriter, req rig.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			rig.WriteEvent(w, `{"jsonrpc":"2.0","id":`+string(req.ID)+`,"result":`+large+`}`)
		}},
		{"redirect", func(w http.ResponseWriter, req rig.Request) {
			http.Redirect(w, req.HTTP, elsewhere.URL, http.StatusTemporaryRedirect)
		}},
		{"503", func(w http.ResponseWriter, _ rig.Request) { w.WriteHeader(http.StatusServiceUnavailable) }},
		{"not a list of tools", func(w http.ResponseWriter, req rig.Request) { req.Respond(w, `{}`) }},
		{"repeats a cursor", func(w http.ResponseWriter, req rig.Request) { req.Respond(w, `{"tools":[],"nextCursor":"a"}`) }},
	} {
		server.On("tools/list", c.answer)
		rig.Contains(t, "error", failure(t, r.Run(id, api.RunRequest{})), c.want)
	}
	after := r.Registered("helpdesk")
	before.Risk = after.Risk
	rig.Equal(t, "the server", after, before)
	rig.Equal(t, "requests that followed the redirect", elsewhere.Methods(), nil)
}

func TestAMalformedToolIsAWarning(t *testing.T) {
	r := start(t)
	run := newSource(r, "desk").discover(tool("get_a", "Get."), `{"name":"get_b","inputSchema":[]}`)

	rig.Contains(t, "warning", only(t, run.Warnings), "get_b", "inputSchema")
	rig.Equal(t, "keys", keys(r), []string{"desk.get_a"})
}
