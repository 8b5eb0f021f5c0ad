// Package risk scores agents and servers, finds who holds all three flow facts, and draws the Agent Security Graph.
package risk

import (
	"cmp"

	"toolgate/shared/api"
	"toolgate/shared/registry"
)

// An Assessment is the risk of one inventory.
type Assessment struct {
	Agents, Servers map[string]api.Risk // By id, for each that is not deleted.
	FlowRisks       []api.FlowRisk      // All of them, where the graph may hold only some.
	Graph           api.Graph           // Without CalculatedAt.
}

// Assess scores an inventory, which it does not change. The same inventory always
// gets the same assessment. References to what the inventory lacks are ignored.
// The staff, which may be nil, is drawn in the graph and changes no agent's or server's score.
// The exemptions say which flow risks are unguarded.
func Assess(inv *registry.Inventory, staff *Staff, exemptions ...api.Exemption) Assessment {
	e := survey(inv)
	staff = cmp.Or(staff, new(Staff))
	result := Assessment{Agents: make(map[string]api.Risk, len(e.agents)), Servers: make(map[string]api.Risk, len(e.servers))}
	for _, a := range e.agents {
		result.Agents[a.ID] = a.risk()
	}
	for _, s := range e.servers {
		result.Servers[s.ID] = s.risk()
	}
	result.FlowRisks = e.flowRisks(staff, exemptions)
	result.Graph = draw(e, staff, result).fit()
	return result
}
