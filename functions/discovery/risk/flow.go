package risk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/registry"
)

// These bound a flow risk, which is stored in a finding's row and in the graph.
const (
	maxNamedTools       = 5
	maxNamedPermissions = 20
)

// A permission is one thing that opens tools to an agent or a group, and that can be removed by itself.
type permission struct {
	api.ToolAccess
	opens spans
	// foreign is set if it is not the holder's own to lose: everyone's pattern, or a platform's connection.
	foreign bool
}

// flowRisks returns each agent and group that holds all three flow facts, unguarded first.
func (e *estate) flowRisks(staff *Staff, exemptions []api.Exemption) []api.FlowRisk {
	actual, fiction := e.newCatalogue(false, exemptions), e.newCatalogue(true, exemptions)
	var risks []api.FlowRisk
	add := func(holder api.FlowRisk, c *catalogue, held []permission) {
		if risk, holds := c.flowRisk(holder, held); holds {
			risks = append(risks, risk)
		}
	}
	everyone := actual.patternsOf(api.Everyone, staff.groups[api.Everyone].Tools)
	for _, name := range slices.Sorted(maps.Keys(staff.groups)) {
		held := actual.patternsOf(name, staff.groups[name].Tools)
		if !slices.ContainsFunc(held, actual.givesAFact) {
			continue // If it holds all three, it is only by everyone, which says so once for all such groups.
		}
		if name != api.Everyone {
			held = append(held, inherited(everyone)...)
		}
		add(api.FlowRisk{NodeID: groupID(name), Name: shorten(name), Group: name}, actual, held)
	}
	for _, a := range e.agents {
		c := actual
		if a.Mock {
			c = fiction
		}
		if a.active() {
			add(api.FlowRisk{NodeID: a.ID, Name: shorten(a.Name), AgentID: a.ID}, c, c.permissionsOf(a))
		}
	}
	guarded := func(r api.FlowRisk) int { return rank(r.Unguarded == "") }
	slices.SortStableFunc(risks, func(a, b api.FlowRisk) int { return cmp.Compare(guarded(a), guarded(b)) })
	return risks
}

// rank puts false before true.
func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (c *catalogue) patternsOf(group string, patterns []string) []permission {
	held := make([]permission, len(patterns))
	for i, pattern := range patterns {
		held[i].Group, held[i].Tool = group, pattern
		held[i].opens = c.matching(strings.CutSuffix(pattern, "*"))
	}
	return held
}

func inherited(permissions []permission) []permission {
	permissions = slices.Clone(permissions)
	for i := range permissions {
		permissions[i].foreign = true
	}
	return permissions
}

func (c *catalogue) permissionsOf(a *agent) []permission {
	held := make([]permission, 0, len(a.grants))
	for _, grant := range a.grants {
		prefix, wild := registry.Wildcard(grant)
		access := api.ToolAccess{PermissionID: grant.ID, Tool: grant.Tool}
		held = append(held, permission{ToolAccess: access, opens: c.matching(cmp.Or(prefix, grant.Tool), wild)})
	}
	slices.SortFunc(held, func(a, b permission) int { return cmp.Compare(a.Tool, b.Tool) })
	for _, r := range a.reaches {
		if r.connected {
			access := api.ToolAccess{ServerID: r.server.ID, Server: shorten(r.server.Name)}
			held = append(held, permission{ToolAccess: access, opens: c.byServer[r.server.ID], foreign: true})
		}
	}
	return held
}

func (c *catalogue) givesAFact(p permission) bool {
	return c.readsOutside.meet(p.opens) || c.readsPrivate.meet(p.opens) || c.sendsOutside.meet(p.opens)
}

// flowRisk completes the description of a holder, and reports whether its permissions give it all three facts.
func (c *catalogue) flowRisk(risk api.FlowRisk, held []permission) (_ api.FlowRisk, holds bool) {
	all := opened(held)
	if !c.readsOutside.meet(all) || !c.readsPrivate.meet(all) || !c.sendsOutside.meet(all) {
		return risk, false
	}
	risk.ReadsOutside = c.name(c.readsOutside, all)
	risk.ReadsPrivate = c.name(c.readsPrivate, all)
	risk.SendsOutside = c.name(c.sendsOutside, all)
	risk.Unguarded = c.unguarded(held, all)
	risk.Remedy = c.remedy(held, c.countTools(all))
	return risk, true
}

// unguarded says why POL-010 would let data leave without a question, or returns "" if it would not.
// The gate sees nothing of a direct connection, neither what is read there nor what is sent.
func (c *catalogue) unguarded(held []permission, all spans) string {
	if exempt := c.name(c.exempt, all); exempt.Count > 0 {
		return fmt.Sprintf("%s sends outside and is exempt from POL-010, so nobody is asked.", quoted(exempt.Keys[0]))
	}
	for _, p := range held {
		if p.ServerID != "" && c.givesAFact(p) {
			return fmt.Sprintf("Its platform connects it to %s, and POL-010 sees no call that does not pass "+
				"through Toolgate.", quoted(p.Server))
		}
	}
	return ""
}

// A cut is the removal of every permission that gives one fact.
type cut struct {
	fact    string
	ability string // The fact, after "can no longer".
	remove  []api.ToolAccess
	foreign int
	lost    int // Tools.
}

// remedy finds the fewest permissions whose removal ends a flow risk. The risk ends only when a fact is gone, and a
// fact only when each permission that gives it is. So there are just three candidates, however the patterns overlap.
func (c *catalogue) remedy(held []permission, tools int) api.FlowRemedy {
	without := func(fact, ability string, having positions) cut {
		result := cut{fact: fact, ability: ability}
		var kept []permission
		for _, p := range held {
			if having.meet(p.opens) {
				result.remove = append(result.remove, p.ToolAccess)
				result.foreign += rank(p.foreign)
			} else {
				kept = append(kept, p)
			}
		}
		result.lost = tools - c.countTools(opened(kept))
		return result
	}
	cuts := []cut{ // Of equals, the first is chosen.
		without("sends_outside", "send anything outside", c.sendsOutside),
		without("reads_outside", "read what strangers wrote", c.readsOutside),
		without("reads_private", "read private data", c.readsPrivate),
	}
	best := slices.MinFunc(cuts, func(a, b cut) int {
		return cmp.Or(len(a.remove)-len(b.remove), a.foreign-b.foreign, a.lost-b.lost)
	})
	return api.FlowRemedy{
		Text: best.advice(), Ends: best.fact, ToolsLost: best.lost,
		Count: len(best.remove), Remove: slices.Clone(best.remove[:min(len(best.remove), maxNamedPermissions)]),
	}
}
