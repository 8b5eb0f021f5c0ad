package risk

import (
	"fmt"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/inspect"
	"toolgate/shared/registry"
)

// flowScope is the scope of the findings about flow risks. They share one, so that a deleted group's is resolved too.
const flowScope = "flow risks"

// maxAdvised is how many removals a sentence spells out.
const maxAdvised = 3

// SyncFindings opens or updates a finding for each flow risk, and resolves those whose risk has ended.
func (a Assessment) SyncFindings(c *registry.Changes) {
	applying := make([]api.Finding, len(a.FlowRisks))
	for i, risk := range a.FlowRisks {
		f := flowFinding(risk)
		if agent := c.Agents.Get(risk.AgentID); agent != nil {
			f.Mock = agent.Mock
		}
		applying[i] = c.Identify(f, flowScope, risk.NodeID)
	}
	c.SyncFindings(flowScope, applying)
}

// flowFinding is low as long as POL-010 asks a person, since many useful agents hold all three facts.
// The rule is part of a finding's id, so dismissing the guarded one does not hide a later, unguarded one.
func flowFinding(risk api.FlowRisk) api.Finding {
	holder := "The agent "
	if risk.Group != "" {
		holder = "The group "
	}
	holder += inspect.Visible(risk.Name)
	f := api.Finding{
		Kind: api.FindingDataMayLeave, Rule: "guarded", Severity: api.SeverityLow,
		Title:   holder + " can read outside text and private data, and send outside",
		AgentID: risk.AgentID, Group: risk.Group, FlowRisk: &risk,
	}
	guard := "POL-010 asks a person before such a call goes where nobody has vouched for."
	if risk.Unguarded != "" {
		f.Rule, f.Severity, guard = "unguarded", api.SeverityHigh, risk.Unguarded
		f.Title += " with nobody asked"
	}
	f.Detail = fmt.Sprintf("Text that a stranger wrote, read with %s, could tell a model to take private data from %s "+
		"and send it out with %s. %s %s",
		quoted(risk.ReadsOutside.Keys[0]), quoted(risk.ReadsPrivate.Keys[0]), quoted(risk.SendsOutside.Keys[0]),
		guard, risk.Remedy.Text)
	return f
}

// advice says what to remove, and what that costs.
func (c cut) advice() string {
	var steps []string
	for _, access := range c.remove[:min(len(c.remove), maxAdvised)] {
		steps = append(steps, removal(access))
	}
	if more := len(c.remove) - len(steps); more > 0 {
		steps = append(steps, fmt.Sprintf("and %d more", more))
	}
	lead := "To end this,"
	if len(c.remove) > 1 {
		lead = fmt.Sprintf("No single permission ends this. The fewest that do are %d:", len(c.remove))
	}
	return fmt.Sprintf("%s %s. It then loses %s, and can no longer %s.",
		lead, strings.Join(steps, "; "), counted(c.lost, "tool"), c.ability)
}

func removal(access api.ToolAccess) string {
	switch {
	case access.PermissionID != "":
		return "revoke its permission for " + quoted(access.Tool)
	case access.Group != "":
		return fmt.Sprintf("remove %s from the group %s", quoted(access.Tool), quoted(access.Group))
	default:
		return fmt.Sprintf("disconnect it from %s at its platform", quoted(access.Server))
	}
}

// quoted makes a name that a third party chose fit for a sentence.
func quoted(name string) string { return `"` + inspect.Visible(shorten(name)) + `"` }
