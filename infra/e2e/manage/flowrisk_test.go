package manage_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// flowOffice is a gateway whose approved server, office, has one tool for each flow fact.
func flowOffice(t *testing.T) *rig.Rig {
	t.Helper()
	r := start(t)
	server := r.NewServer("office", rig.ServerOptions{},
		rig.Tool{Name: "get_news"}, rig.Tool{Name: "get_salary"}, rig.Tool{Name: "send_email"})
	r.Discover(r.Integrate(server))
	for name, fact := range map[string]string{
		"get_news": "reads_outside", "get_salary": "reads_private", "send_email": "sends_outside",
	} {
		facts := rig.Object{"reads_outside": false, "reads_private": false, "sends_outside": false}
		r.PatchTool("office."+name, facts.With(rig.Object{fact: true}))
	}
	r.PatchServer("office", approved)
	return r
}

// permit grants an agent some keys or patterns.
func permit(r *rig.Rig, agent string, tools ...string) {
	for _, tool := range tools {
		rig.Manage[api.Grant](r, http.MethodPost, "/permissions", api.GrantSpec{AgentID: agent, Tool: tool})
	}
}

func assistant(r *rig.Rig, tools ...string) string {
	spec := api.AgentSpec{Name: "assistant", Owner: api.Owner{Name: "Sam Rivera"}}
	id := rig.Manage[api.Agent](r, http.MethodPost, "/agents", spec).ID
	permit(r, id, tools...)
	return id
}

func TestTheFindingOfAFlowRiskFollowsTheInventory(t *testing.T) {
	r := flowOffice(t)
	agent := assistant(r, "office.get_news", "office.get_salary")
	current := func() []api.Finding { return open(r, api.FindingDataMayLeave) }
	rig.Equal(t, "with two facts", len(current()), 0)

	permit(r, agent, "office.send_email")
	first := only(t, current())
	rig.Equal(t, "the finding", []string{first.AgentID, first.Severity}, []string{agent, api.SeverityLow})
	rig.Contains(t, "its detail", first.Detail, "office.get_news", "office.get_salary",
		`To end this, revoke its permission for "office.send_email".`)
	graph := rig.Get[api.Graph](r, "/graph")
	rig.Equal(t, "the graph", graph.FlowRisks, []api.FlowRisk{*first.FlowRisk})

	patchAgent := func(change rig.Object) {
		rig.Manage[api.Agent](r, http.MethodPatch, "/agents/"+agent, change.With(rig.Object{"reason": "A drill."}))
	}
	patchTool := func(change rig.Object) { r.PatchTool("office.send_email", change) }
	patchServer := func(change rig.Object) { r.PatchServer("office", change) }
	for _, c := range []struct {
		patch         func(rig.Object)
		field         string
		ends, returns any
	}{
		{patchTool, "sends_outside", false, true},
		{patchTool, "blocked", true, false},
		{patchServer, "blocked", true, false},
		{patchServer, "trust_state", api.TrustQuarantined, api.TrustApproved},
		{patchAgent, "status", api.AgentSuspended, api.AgentActive},
	} {
		c.patch(rig.Object{c.field: c.ends})
		rig.Equal(t, "open after a change of "+c.field, len(current()), 0)
		c.patch(rig.Object{c.field: c.returns})
		rig.Equal(t, "open once it is undone", only(t, current()).ID, first.ID)
	}

	permit(r, agent, "office.*")
	updated := only(t, current())
	rig.Equal(t, "the same finding", updated.ID, first.ID)
	rig.Contains(t, "its detail", updated.Detail, "No single permission ends this. The fewest that do are 2")
	for _, access := range updated.FlowRisk.Remedy.Remove {
		rig.Equal(t, "open before a revocation", len(current()), 1)
		rig.Manage[api.Grant](r, http.MethodDelete, "/permissions/"+access.PermissionID, nil)
	}
	rig.Equal(t, "open after the advice is followed", len(current()), 0)
	rig.Equal(t, "in the graph", len(rig.Get[api.Graph](r, "/graph").FlowRisks), 0)
}

func TestAnExemptionRaisesAFlowRiskThatWasDismissed(t *testing.T) {
	r := flowOffice(t)
	agent := assistant(r, "office.*")
	dismiss(r, only(t, open(r, api.FindingDataMayLeave)))
	permit(r, agent, "office.get_news")
	rig.Equal(t, "open once dismissed", len(open(r, api.FindingDataMayLeave)), 0)
	rig.Equal(t, "in the graph", len(rig.Get[api.Graph](r, "/graph").FlowRisks), 1)

	spec := rig.Object{"rule": "POL-010", "tool": "office.send_email", "reason": "It only reaches our own staff."}
	exemption := rig.Manage[api.Exemption](r, http.MethodPost, "/exemptions", spec)
	sweep(r)
	raised := only(t, open(r, api.FindingDataMayLeave))
	rig.Equal(t, "severity", raised.Severity, api.SeverityHigh)
	rig.Contains(t, "detail", raised.Detail, "exempt from POL-010")

	rig.Manage[api.Exemption](r, http.MethodDelete, "/exemptions/"+exemption.ID, nil)
	sweep(r)
	rig.Equal(t, "open without the exemption", len(open(r, api.FindingDataMayLeave)), 0)
}

func TestAGroupsFlowRiskEndsWithItsPatternOrTheGroup(t *testing.T) {
	r := flowOffice(t)
	give := func(group string, tools ...string) {
		r.PutGroup(group, api.GroupSpec{Permissions: []api.Permission{api.ToolsCall}, Tools: tools})
	}
	give(api.Everyone, "office.get_news")
	give("/staff/hr", "office.get_salary", "office.send_*")
	give("sales", "office.*")
	found := only(t, rig.All[api.Finding](r, "/findings", "group", "/staff/hr"))
	rig.Equal(t, "to remove", found.FlowRisk.Remedy.Remove,
		[]api.ToolAccess{{Group: "/staff/hr", Tool: "office.send_*"}})

	give("/staff/hr", "office.get_salary")
	rig.Equal(t, "left", only(t, open(r, api.FindingDataMayLeave)).Group, "sales")
	rig.Manage[api.Group](r, http.MethodDelete, "/groups/sales", nil)
	rig.Equal(t, "open once it is deleted", len(open(r, api.FindingDataMayLeave)), 0)
}

func TestThePortalShowsAFlowRiskWhereItCanBeEnded(t *testing.T) {
	r := flowOffice(t)
	agent := assistant(r, "office.*")
	r.PutGroup("sales", api.GroupSpec{Tools: []string{"office.get_*", "office.send_email"}})
	person := r.NewPerson("sam@example.com", "sales")
	sweep(r)
	const (
		forAgent = `To end this, revoke its permission for "office.*".`
		forGroup = `To end this, remove "office.send_email" from the group "sales".`
	)
	u := signIn(r, r.Admin.Key)
	u.open("graph").says(forAgent, forGroup).
		follow("2 of 2 that hold all three flow facts").says("The agent assistant", "The group sales")
	u.open("graph?node="+agent).says(forAgent, "Reads private data").omits(forGroup)
	u.open("graph?node=" + person.ID).says(forGroup).omits(forAgent)
	u.open("groups").follow("Data may leave").says(forGroup).follow("Edit the group").says(forGroup, "Save group")
	u.open("agents/" + agent).says(forAgent).submit("Revoke").is(http.StatusOK)
	r.Jobs.Wait()
	u.open("agents/" + agent).omits("holds all three")
}
