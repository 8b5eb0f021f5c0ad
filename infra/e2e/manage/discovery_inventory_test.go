package manage_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/table"
)

var kinds = []string{api.KindGitHub, api.KindOpenAI, api.KindAnthropic, api.KindEntra, api.KindMCP}

func TestMockRunsSideBySide(t *testing.T) {
	r := start(t)
	var integrations []string
	for _, kind := range kinds {
		integrations = append(integrations, mock(r, kind))
	}
	for _, id := range integrations {
		rig.Must(r.Admin.Discover(t.Context(), id, api.RunRequest{}))(t)
	}
	r.Jobs.Wait()

	added := map[string]int{}
	for _, run := range rig.All[api.Run](r, "/discovery-runs") {
		rig.Equal(t, "status", run.Status, api.RunSucceeded)
		n := run.Counters
		for path, count := range map[string]int{
			"/agents": n.AgentsAdded, "/models": n.ModelsAdded, "/mcp-servers": n.ServersAdded, "/tools": n.ToolsAdded,
			"/resources": n.ResourcesAdded, "/identities": n.IdentitiesAdded, "/permissions": n.PermissionsAdded, "/findings": n.FindingsOpened,
		} {
			added[path] += count
		}
	}
	for path, count := range added {
		items := rig.All[api.Item](r, path)
		if count == 0 || len(items) != count || slices.ContainsFunc(items, func(item api.Item) bool { return !item.Mock }) {
			t.Errorf("%s: %d counted, and these listed: %+v", path, count, items)
		}
	}
	for _, id := range integrations {
		rows := written(r, func() { rig.Equal(t, "a second run", r.Discover(id).Counters, api.Counters{}) })
		rig.Equal(t, "rows written", rows, []string{"graph", "integration", "outbox", "pending", "run"})
	}
}

func TestWhatHasGoneIsKeptWithWhenItWasLastSeen(t *testing.T) {
	r := start(t)
	s := newSource(r, "notes")
	s.discover(getNote, addNote)
	first := r.Tool("notes.add_note")
	r.Advance(time.Hour)
	last := s.discover(getNote, addNote)
	r.Advance(time.Hour)

	s.discover(getNote)
	rig.Equal(t, "keys", keys(r), []string{"notes.add_note (gone)", "notes.get_note"})
	rig.Equal(t, "last seen", r.Tool("notes.add_note").LastSeenAt, last.StartedAt)

	last = s.discover(getNote, addNote)
	rig.Equal(t, "once it is back", r.Tool("notes.add_note"), first)

	rig.Manage[api.Integration](r, http.MethodDelete, "/integrations/"+s.id, nil)
	rig.Equal(t, "keys without the integration", keys(r), []string{"notes.add_note (gone)", "notes.get_note (gone)"})
	rig.Equal(t, "last seen", only(t, rig.All[api.Server](r, "/mcp-servers")).LastSeenAt, last.StartedAt)
}

func TestADeletedIntegrationsAccessEnds(t *testing.T) {
	r := start(t)
	id := mock(r, api.KindEntra)
	r.Discover(id)
	for path, collection := range map[string][]api.Item{
		"/agents/": rig.All[api.Item](r, "/agents"), "/identities/": rig.All[api.Item](r, "/identities"), "/resources/": rig.All[api.Item](r, "/resources"),
	} {
		for _, item := range collection {
			rig.Manage[api.Item](r, http.MethodDelete, path+item.ID, nil)
		}
	}
	rig.Manage[api.Integration](r, http.MethodDelete, "/integrations/"+id, nil)

	rig.Equal(t, "permissions", rig.All[api.Grant](r, "/permissions"), nil)
}

func TestNoSourceTakesAnothersKeyOrServer(t *testing.T) {
	r := start(t)
	owner, rival := newSource(r, "notes"), newSource(r, "rival")
	rig.Manage[api.Integration](r, http.MethodPatch, "/integrations/"+rival.id, prefixed(rival.Server, "notes"))
	owner.discover(getNote)

	for _, ownersTools := range [][]string{{getNote}, nil} {
		owner.discover(ownersTools...)
		before := r.Tool("notes.get_note")
		rig.Contains(t, "warning", only(t, rival.discover(getNoteTwo, addNote).Warnings), "notes.get_note", "belongs to")
		rig.Equal(t, "the tool", r.Tool("notes.get_note"), before)
	}
	twin := r.Discover(r.Integrate(owner.Server, rig.Object{"name": "twin"}))
	rig.Contains(t, "warning", only(t, twin.Warnings), "belongs to the integration notes")
}

func TestKeysFollowTheirIntegrationToANewURLButTrustDoesNot(t *testing.T) {
	r, _, id := helpdesk(t)
	r.Discover(id)
	r.PatchServer("helpdesk", approved)
	r.PatchTool("helpdesk.close_ticket", rig.Object{"privilege_class": "read"})
	moved := r.NewServer("moved", rig.ServerOptions{}, rig.Helpdesk()...)
	rig.Manage[api.Integration](r, http.MethodPatch, "/integrations/"+id, prefixed(moved, "helpdesk"))

	rig.Equal(t, "counters", r.Discover(id).Counters, api.Counters{ServersAdded: 1, ToolsChanged: 3})
	rig.Equal(t, "servers", sorted(rig.All[api.Server](r, "/mcp-servers"), func(s api.Server) string { return fmt.Sprint(s.URL, " ", s.TrustState, " ", s.Present) }),
		[]string{"https://helpdesk.example.com/mcp unknown false", "https://moved.example.com/mcp unknown true"})
	rig.Equal(t, "class", r.Tool("helpdesk.close_ticket").Class, "write")
}

func TestScoresAndTheGraphFollowRunsAndContainment(t *testing.T) {
	r := start(t)
	newForge(r).discover(manifest("Scribe", "notes.add_note"))
	newSource(r, "notes").discover(addNote)
	agent := func() api.Agent { return only(t, rig.All[api.Agent](r, "/agents")) }
	check := func(when string, agentScore, serverScore, paths int) {
		t.Helper()
		graph := rig.Get[api.Graph](r, "/graph")
		rig.Equal(t, "scores and paths "+when, []int{agent().RiskScore, r.Registered("notes").RiskScore, len(graph.HighRiskPaths)}, []int{agentScore, serverScore, paths})
		server := graph.Nodes[slices.IndexFunc(graph.Nodes, func(n api.Node) bool { return n.Type == "mcp_server" })]
		rig.Equal(t, "highlighted "+when, server.Highlighted, paths > 0)
	}
	check("after the run", 15+20+8, 15+20+5, 1)
	r.PatchServer("notes", rig.Object{"trust_state": api.TrustQuarantined})
	check("in quarantine", 15+30+8, 15+30+5, 1)
	rig.Manage[api.Agent](r, http.MethodPatch, "/agents/"+agent().ID, rig.Object{"status": api.AgentSuspended, "reason": "Odd."})
	check("after a suspension", (15+30+8)/4, 15+30, 0)
}

func TestALargeGraphSurvivesAWriteThatConflictsWithItself(t *testing.T) {
	r := startLarge(t)
	var lost atomic.Bool
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		err := do()
		if trip.Kind == "write" && trip.Touches("graph") && !lost.Swap(true) {
			return table.ErrConflict // What repeating it gives, after its reply was lost.
		}
		return err
	})
	newSource(r, "notes").discover(many(400, "Get a note.")...)

	rig.Equal(t, "nodes", len(rig.Get[api.Graph](r, "/graph").Nodes), 401)
}

func many(n int, description string) []string {
	definitions := make([]string, n)
	for i := range definitions {
		definitions[i] = tool(fmt.Sprintf("get_note_%04d", i), description)
	}
	return definitions
}
