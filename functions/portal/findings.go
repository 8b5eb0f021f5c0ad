package portal

import (
	"slices"

	"toolgate/shared/api"
)

var severities = []string{api.SeverityHigh, api.SeverityMedium, api.SeverityLow}

var findingKinds = []string{
	api.FindingPoisoning, api.FindingInvisible, api.FindingShadowing, api.FindingLookalike, api.FindingChange,
	api.FindingUnownedAgent, api.FindingPrivilegedGrant, api.FindingDataMayLeave,
}

func (p *portal) findingRoutes() {
	p.get("/findings", findings)
	p.get("/findings/{id}", finding)
	for _, status := range []string{api.FindingOpen, api.FindingResolved, api.FindingDismissed} {
		p.post("/findings/{id}/"+status, func(v *visit) (outcome, error) {
			change := api.FindingPatch{Status: status, Justified: v.justified()}
			return goTo("findings/"+v.id(), "The finding is "+status+"."), update(v, api.UpdateFinding, change)
		}, finding)
	}
}

func findings(v *visit) (view, error) {
	found, err := rank(v, api.ListFindings, bySeverity,
		field{Name: "status", Label: "Status", Value: api.FindingOpen, Options: options(api.FindingOpen, api.FindingResolved, api.FindingDismissed)},
		oneOf("severity", "Any severity", severities...),
		oneOf("kind", "Any kind", findingKinds...))
	return view{template: "findings", section: "findings", Title: "Findings", Data: found}, err
}

func worstFirst(found []api.Finding) []api.Finding {
	return slices.SortedStableFunc(slices.Values(found), bySeverity)
}

func bySeverity(a, b api.Finding) int {
	return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
}

func finding(v *visit) (view, error) {
	f, err := get(v, api.GetFinding)
	move := func(status, verb, intro string) form {
		return v.fill(form{Action: "findings/" + f.ID + "/" + status, Open: verb, Title: verb + " the finding", Intro: intro, Submit: verb, Fields: []field{reasonField(true)}})
	}
	var actions []form
	switch {
	case !v.Can(api.InventoryControl):
	case f.Status == api.FindingOpen:
		actions = []form{move(api.FindingDismissed, "Dismiss", "It is mistaken, or you accept the risk."), move(api.FindingResolved, "Resolve", "Its cause has been dealt with.")}
	default:
		actions = []form{move(api.FindingOpen, "Reopen", "")}
	}
	v.learn(f.AgentID, f.ServerID, f.ToolID, f.ClosedBy)
	return view{template: "finding", section: "findings", Title: "Finding", Data: struct {
		api.Finding
		Actions []form
	}{f, actions}}, err
}
