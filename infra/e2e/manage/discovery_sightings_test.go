package manage_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// names makes a chat request that names a server, and waits for what it noticed to be folded in.
func names(r *rig.Rig, entry rig.Object) {
	r.T.Helper()
	r.Restart() // A new instance has neither a listing in memory, nor reported anything.
	r.Chat(rig.Ask("Hello.", entry)).OK()
	r.Jobs.Wait()
}

func TestAServerThatARequestNamesJoinsTheInventory(t *testing.T) {
	r, server, id := helpdesk(t)
	for _, query := range []string{"?tenant=priya", "?tenant=sam", ""} {
		names(r, server.Entry(rig.Object{"url": server.URL + query}))
	}
	seen := only(t, rig.All[api.Server](r, "/mcp-servers"))
	rig.Equal(t, "URL and trust", []string{seen.URL, string(seen.TrustState)}, []string{server.URL, "unregistered"})
	rig.Equal(t, "tools", keys(r), nil)
	rig.Manage[api.Server](r, http.MethodPatch, "/mcp-servers/"+seen.ID, rig.Object{"blocked": true, "reason": "Not ours."})

	r.Discover(id)

	registered := only(t, rig.All[api.Server](r, "/mcp-servers"))
	rig.Equal(t, "id and trust", []string{registered.ID, string(registered.TrustState)}, []string{seen.ID, "unknown"})
	rig.Equal(t, "blocked", registered.Blocked, true)
}

func TestAChangeThatARequestSeesOpensOneFinding(t *testing.T) {
	r := start(t)
	s := newSource(r, "notes")
	s.discover(getNote, addNote)
	r.PatchServer("notes", approved)
	sees := func(token string, definitions ...string) []api.Finding {
		s.lists(definitions...)
		names(r, s.Entry(rig.Object{"authorization_token": token}))
		return open(r, "")
	}

	rig.Equal(t, "findings with fewer tools", sees("token-of-priya", getNote), nil)
	sees("token-of-sam", getNoteTwo, addNote)
	seen := only(t, sees("token-of-noor", getNoteTwo))
	rig.Equal(t, "rule", seen.Rule, "seen_in_request")
	rig.Equal(t, "changes", seen.Changes, []api.ToolChange{{Tool: "notes.get_note", Change: "changed", Field: "description", Before: "Get a note.", After: "Get a note by its title."}})
	rig.Equal(t, "trust", r.Registered("notes").TrustState, api.TrustApproved)

	s.discover(getNote, addNote)
	rig.Equal(t, "while discovery is shown the old one", only(t, open(r, "")).ID, seen.ID)
	s.discover(getNoteTwo, addNote)
	rig.Equal(t, "once it is shown the new one", only(t, open(r, "")).ID, r.Registered("notes").ChangeFinding)
}
