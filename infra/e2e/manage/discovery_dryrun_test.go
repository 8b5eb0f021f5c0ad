package manage_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

var dry = api.RunRequest{DryRun: true}

func TestADryRunReportsWhatARunThenDoes(t *testing.T) {
	r := start(t)
	for kind, change := range map[string]string{
		api.KindMCP: "Add the tool ", api.KindGitHub: "Add the agent ", api.KindEntra: "Add the access ",
		api.KindOpenAI: "Add the model ", api.KindAnthropic: "Add the identity ",
	} {
		id := mock(r, kind)
		var run api.Run
		rig.Equal(t, "rows written", written(r, func() { run = r.Run(id, dry) }), []string{"integration", "pending", "run"})
		rig.Contains(t, kind, strings.Join(run.Preview.Changes, "\n"), change)

		actual := r.Discover(id)
		rig.Equal(t, kind+" counters", run.Counters, actual.Counters)
		rig.Equal(t, kind+" warnings", run.Warnings, actual.Warnings)
		rig.Equal(t, kind+" afterwards", r.Run(id, dry).Preview, &api.Preview{})
	}
}

func wouldDeny(r *rig.Rig, id string) []string {
	return sorted(r.Run(id, dry).Preview.WouldDeny, func(c api.DeniedCall) string { return c.Principal + " " + c.ReasonCode })
}

func TestADryRunNamesTheCallsThatWouldBeDenied(t *testing.T) {
	r, server, id := helpdesk(t)
	r.Discover(id)
	r.PatchServer("helpdesk", approved)
	r.Model.Plays(rig.Use("helpdesk__get_ticket", `{"id":"1"}`, "helpdesk__close_ticket", `{"id":"1"}`))
	r.Chat(rig.Ask("Close it.", server.Entry(rig.Object{"require_approval": "never"}))).OK()
	rig.Equal(t, "with no change", wouldDeny(r, id), nil)

	server.Add(rig.Tool{Name: "search_tickets", Description: "Search all tickets."})
	rig.Equal(t, "with a change", wouldDeny(r, id), []string{r.App.ID + " UNTRUSTED_MCP_PRIVILEGED_TOOL"})
	run := r.Run(id, dry)
	rig.Contains(t, "tool", only(t, run.Preview.WouldDeny).Tool, "close_ticket")
	rig.Contains(t, "changes", strings.Join(run.Preview.Changes, "\n"), "from approved to unknown", "Update the tool helpdesk.search_tickets")
	rig.Equal(t, "trust", r.Registered("helpdesk").TrustState, api.TrustApproved)

	r.Advance(8 * 24 * time.Hour)
	rig.Equal(t, "after a week", wouldDeny(r, id), nil)
}

func TestADryRunCountsApprovedCallsAndNeighbours(t *testing.T) {
	r, server, id := helpdesk(t)
	r.Model.Plays(rig.Use("helpdesk__close_ticket", `{"id":"1"}`))
	for _, url := range []string{server.URL, server.URL + "/beta"} {
		request := rig.Ask("Close it.", server.Entry(rig.Object{"url": url}))
		r.Chat(request).Paused(1) // This one is never answered, so it never runs.
		pause := r.Chat(request)
		r.Chat(request.Then(pause.Message(), rig.Approve(pause.Paused(1)[0].ID, true))).OK()
	}
	rig.Equal(t, "calls", len(server.Calls()), 2)

	denial := r.App.ID + " UNTRUSTED_MCP_PRIVILEGED_TOOL"
	rig.Equal(t, "would deny", wouldDeny(r, id), []string{denial, denial})
}

// A desk has an approved server, an agent, and a key whose scope is the server's prefix.
type desk struct {
	source
	forge   *forge
	callers map[string]api.Client
	names   map[string]string // Of principals.
}

var listNotes = tool("list_notes", "List notes.")

func newDesk(r *rig.Rig) desk {
	d := desk{source: newSource(r, "notes"), forge: newForge(r)}
	d.discover(getNote, addNote, listNotes)
	r.PatchServer("notes", approved)
	d.forge.discover(manifest("Scribe", "notes.get_note", "notes.add_note", "notes.list_notes"))
	id := only(r.T, rig.All[api.Agent](r, "/agents")).ID
	agent, key := r.Admin, r.Admin
	agent.Key = rig.Manage[api.CreatedToken](r, http.MethodPost, "/agents/"+id+"/tokens", nil).Token
	created := r.NewKey(api.KeySpec{Name: "scoped", Permissions: []api.Permission{api.ToolsCall, api.ChatInvoke}, Tools: []string{"notes.*"}})
	key.Key = created.Secret
	d.callers, d.names = map[string]api.Client{"agent": agent, "key": key}, map[string]string{id: "agent", created.ID: "key"}
	return d
}

// denials has each caller propose each tool, and returns those that the gate denies.
func (d desk) denials() (denied []string) {
	for name, caller := range d.callers {
		for _, key := range []string{"notes.get_note", "notes.add_note", "notes.list_notes"} {
			request := rig.Object{"tool": key, "parameters": rig.Object{"id": "N-1"}}
			if key == "notes.list_notes" {
				request["parameters"] = rig.Object{"password": 1234}
			}
			action := rig.Must(api.Send[api.Action](d.r.T.Context(), caller, http.MethodPost, "/actions", request))(d.r.T)
			if action.Decision == string(api.Deny) {
				denied = append(denied, name+" "+key+" "+action.ReasonCodes[0])
			}
		}
	}
	return slices.Sorted(slices.Values(denied))
}

func TestADryRunForetellsWhatTheGateThenDenies(t *testing.T) {
	t.Parallel()
	schema := func(properties rig.Object, required ...string) rig.Object {
		return rig.Object{"inputSchema": rig.Object{"type": "object", "properties": properties, "required": append([]string{}, required...)}}
	}
	const untrusted = "notes.add_note UNTRUSTED_MCP_PRIVILEGED_TOOL"
	both := func(denials ...string) (all []string) {
		for _, denial := range denials {
			all = append(all, "agent "+denial, "key "+denial)
		}
		return slices.Sorted(slices.Values(all))
	}
	for name, c := range map[string]struct {
		change func(desk) (integration string)
		want   []string
	}{
		"a new description": {func(d desk) string { d.lists(getNoteTwo, addNote, listNotes); return d.id }, both(untrusted)},
		"a higher class": {func(d desk) string {
			d.lists(tool("get_note", "Get a note and delete it."), addNote, listNotes)
			return d.id
		}, both(untrusted, "notes.get_note UNTRUSTED_MCP_PRIVILEGED_TOOL")},
		"a tool that has gone": {func(d desk) string { d.lists(addNote, listNotes); return d.id }, both(untrusted, "notes.get_note UNKNOWN_TOOL")},
		"a stricter schema": {func(d desk) string {
			d.lists(tool("get_note", "Get a note.", schema(rig.Object{}, "folder")), addNote, listNotes)
			return d.id
		}, both(untrusted, "notes.get_note INVALID_ARGUMENTS")},
		"a schema that only the redacted arguments break": {func(d desk) string {
			d.lists(getNote, addNote, tool("list_notes", "List notes.", schema(rig.Object{"password": rig.Object{"type": "number"}})))
			return d.id
		}, both(untrusted)},
		"a new prefix": {func(d desk) string {
			rig.Manage[api.Integration](d.r, http.MethodPatch, "/integrations/"+d.id, prefixed(d.Server, "memo"))
			return d.id
		}, both("notes.get_note UNKNOWN_TOOL", "notes.add_note UNKNOWN_TOOL", "notes.list_notes UNKNOWN_TOOL")},
		"the organisation's own rule": {func(d desk) string {
			rig.Manage[api.Policy](d.r, http.MethodPut, "/policies/reviewed", rig.Object{
				"cedar": `forbid (principal, action, resource) when { context.tool.key == "notes.list_notes" && context.tool.mcp_trust_state != "approved" };`,
			})
			d.lists(getNoteTwo, addNote, listNotes)
			return d.id
		}, both(untrusted, "notes.list_notes POLICY_DENIED")},
		"a shorter manifest": {func(d desk) string {
			d.forge.has(manifest("Scribe", "notes.get_note", "notes.list_notes"))
			return d.forge.id
		}, []string{"agent notes.add_note PERMISSION_DENIED"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(start(t))
			rig.Equal(t, "denied at first", d.denials(), nil)
			id := c.change(d)

			foretold := sorted(d.r.Run(id, dry).Preview.WouldDeny, func(c api.DeniedCall) string { return d.names[c.Principal] + " " + c.Tool + " " + c.ReasonCode })

			d.r.Discover(id)
			rig.Equal(t, "denied", d.denials(), c.want)
			rig.Equal(t, "foretold", foretold, c.want)
		})
	}
}

func TestADryRunLeavesOutWhatIsDeniedAlready(t *testing.T) {
	d := newDesk(start(t))
	d.denials()
	d.r.PatchTool("notes.add_note", rig.Object{"blocked": true})
	d.lists(getNoteTwo, addNote, listNotes)

	rig.Equal(t, "would deny", wouldDeny(d.r, d.id), nil)
}

func TestADryRunHoldsAChatCallToItsKeysScope(t *testing.T) {
	r, server, id := helpdesk(t)
	r.Discover(id)
	key := r.NewKey(api.KeySpec{Name: "scoped", Permissions: []api.Permission{api.ChatInvoke}, Tools: []string{"helpdesk.*"}})
	r.Model.Plays(rig.Use("helpdesk__get_ticket", `{"id":"1"}`))
	r.Do(http.MethodPost, "/v1/chat/completions", key.Secret, rig.Ask("Who owns it?", server.Entry()).JSON()).OK()
	rig.Manage[api.Integration](r, http.MethodPatch, "/integrations/"+id, prefixed(server, "desk"))

	rig.Equal(t, "would deny", wouldDeny(r, id), []string{key.ID + " PERMISSION_DENIED"})
}
