package manage_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func granted(r *rig.Rig) []string {
	return sorted(rig.All[api.Grant](r, "/permissions"), func(g api.Grant) string { return g.Tool })
}

func TestAManifestGrantsToolsOnceTheyExist(t *testing.T) {
	r := start(t)
	f, s := newForge(r), newSource(r, "notes")
	s.discover(getNote)

	run := f.discover(manifest("Scribe", "notes.get_note", "notes.add_note", "notes.*"))
	rig.Equal(t, "counters", run.Counters, api.Counters{AgentsAdded: 1, ResourcesAdded: 1, PermissionsAdded: 1})
	rig.Contains(t, "warnings", strings.Join(run.Warnings, "\n"), "lists notes.add_note, which matches no tool", "lists notes.*, which matches no tool")
	rig.Equal(t, "granted", granted(r), []string{"notes.get_note"})

	rig.Equal(t, "counters", s.discover(getNote, addNote).Counters, api.Counters{ToolsAdded: 1, PermissionsAdded: 1, FindingsOpened: 1})
	rig.Equal(t, "granted later", granted(r), []string{"notes.add_note", "notes.get_note"})
	rig.Equal(t, "severity", only(t, open(r, api.FindingPrivilegedGrant)).Severity, api.SeverityMedium)
	r.PatchTool("notes.add_note", rig.Object{"privilege_class": "financial"})
	rig.Equal(t, "severity by its new class", only(t, open(r, api.FindingPrivilegedGrant)).Severity, api.SeverityHigh)

	f.discover(manifest("Scribe", "notes.get_note"))
	rig.Equal(t, "granted without the key", granted(r), []string{"notes.get_note"})
	rig.Equal(t, "findings", open(r, ""), nil)

	f.discover()
	rig.Equal(t, "granted without the manifest", granted(r), nil)
	rig.Equal(t, "present", only(t, rig.All[api.Agent](r, "/agents")).Present, false)
}

func TestAPrivilegedKeyThatComesBackOpensAFinding(t *testing.T) {
	r := start(t)
	f, with := newForge(r), manifest("Scribe", "notes.delete_note")
	newSource(r, "notes").discover(deleteNote)
	f.discover(with)
	dismiss(r, only(t, open(r, "")))
	rig.Equal(t, "while it stays", f.discover(with).Counters.FindingsOpened, 0)

	f.discover(manifest("Scribe"))
	r.Advance(time.Hour)

	rig.Equal(t, "when it is back", f.discover(with).Counters.FindingsOpened, 1)
}

func TestDecisionsAboutAnAgentStand(t *testing.T) {
	r := start(t)
	f, unowned := newForge(r), `{"name":"Scribe","tools":["notes.get_note"]}`
	newSource(r, "notes").discover(getNote, addNote)
	f.discover(unowned)
	id := only(t, open(r, api.FindingUnownedAgent)).AgentID
	rig.Manage[api.Grant](r, http.MethodDelete, "/permissions/"+only(t, rig.All[api.Grant](r, "/permissions")).ID, nil)
	rig.Manage[api.Grant](r, http.MethodPost, "/permissions", rig.Object{"agent_id": id, "tool": "notes.add_note"})
	rig.Manage[api.Agent](r, http.MethodPatch, "/agents/"+id, rig.Object{"status": api.AgentSuspended, "owner": rig.Object{"name": "Priya"}, "reason": "Odd."})

	f.discover(manifest("Scribe", "notes.add_note"))
	f.discover()
	f.discover(unowned)

	agent := rig.Get[api.Agent](r, "/agents/"+id)
	rig.Equal(t, "status and owner", []string{agent.Status, agent.Owner.Name}, []string{api.AgentSuspended, "Priya"})
	rig.Equal(t, "granted", granted(r), []string{"notes.add_note"})
	rig.Equal(t, "findings", open(r, ""), nil)
}

func TestABadManifestIsAWarningAndChangesNothing(t *testing.T) {
	r := start(t)
	f := newForge(r)
	newSource(r, "notes").discover(getNote)
	f.discover(manifest("Scribe", "notes.get_note"))
	before := only(t, rig.All[api.Agent](r, "/agents"))
	var long []string
	for i := range 100 {
		long = append(long, fmt.Sprintf("%0600d", i))
	}
	for _, bad := range []string{`{"name":"Scribe","tools":"notes.get_note"}`, manifest("Scribe", long...)} {
		rig.Contains(t, "warning", only(t, f.discover(bad).Warnings), "acme/1", "tools")
		rig.Equal(t, "the agent", only(t, rig.All[api.Agent](r, "/agents")), before)
		rig.Equal(t, "granted", granted(r), []string{"notes.get_note"})
	}
}

func TestARegisteredAgentGetsAToolThatIsDiscoveredLater(t *testing.T) {
	r := start(t)
	rig.Manage[api.Agent](r, http.MethodPost, "/agents", rig.Object{"name": "Scribe", "tools": []string{"github.comments.create"}})
	r.Discover(mock(r, api.KindGitHub)) // One of its agents lists the same key.

	newSource(r, "github").discover(tool("comments.create", "Create a comment."))

	grant := only(t, rig.All[api.Grant](r, "/permissions"))
	rig.Equal(t, "its agent", rig.Get[api.Agent](r, "/agents/"+grant.AgentID).Name, "Scribe")
}

func TestARegisteredAgentIsReadAsAManifestIs(t *testing.T) {
	r := start(t)
	newSource(r, "notes").discover(getNote)
	spec := rig.Object{"name": " Rene\u0301e\r\n", "environment": "production ", "owner": rig.Object{"name": " "}, "tools": []string{" notes.get_note\r"}}
	newForge(r).discover(string(spec.JSON()))
	discovered := only(t, rig.All[api.Agent](r, "/agents"))

	agent := rig.Manage[api.Agent](r, http.MethodPost, "/agents", spec)
	rig.Equal(t, "the agent", agent.AgentSpec, discovered.AgentSpec)
	rig.Manage[api.Agent](r, http.MethodPatch, "/agents/"+agent.ID, rig.Object{"owner": spec["owner"], "tools": spec["tools"], "reason": "Again."})
	rig.Equal(t, "granted", granted(r), []string{"notes.get_note", "notes.get_note"})
	rig.Equal(t, "agents with no owner", len(open(r, api.FindingUnownedAgent)), 2)

	_, err := api.Send[api.Agent](t.Context(), r.Admin, http.MethodPost, "/agents", rig.Object{"name": " "})
	rig.Equal(t, "a blank name", code(err), "invalid_request")
}
