package risk

import (
	"cmp"
	"fmt"
	"slices"

	"toolgate/shared/api"
)

// A path leads from an agent or a group to a tool, or from an agent to its identity's access.
// Most paths of a large graph are only counted, so its edges and reasons are worked out on demand.
type path struct {
	points    int    // Not capped, so that the worst paths still have an order.
	agent     *agent // Nil if it starts at a group.
	group     *group
	tool      *tool
	connected bool
	access    *api.Grant
}

func (p path) score() int { return min(p.points, maxScore) }

// start returns the id of the node that the path leads from.
func (p path) start() string {
	if p.group != nil {
		return p.group.id
	}
	return p.agent.ID
}

func (g *graph) addPaths(a *agent) {
	base := pointsPath
	if a.inProduction() {
		base += pointsProduction
	}
	if a.unowned() {
		base += pointsNoOwner
	}
	g.addToolPaths(path{points: base, agent: a}, a.reaches)
	if i := a.identity; i != nil {
		for _, access := range i.privileged[:min(len(i.privileged), maxPaths)] {
			p := path{points: base + pointsIdentity, agent: a, access: access}
			g.paths = append(g.paths, p)
			g.raise(i.ID, p.score())
			g.raise(access.ResourceID, p.score())
		}
	}
}

// addToolPaths continues the start of a path to the riskiest tools of each server that it reaches.
func (g *graph) addToolPaths(start path, reaches []reach) {
	for _, r := range reaches {
		for _, t := range r.tools.worst {
			if t == nil || r.server.Blocked {
				break
			}
			p := start
			p.points += t.points()
			p.tool, p.connected = t, r.connected
			g.paths = append(g.paths, p)
			g.byID[r.server.ID].Highlighted = r.server.TrustState.Untrusted()
			if len(t.resources) > 0 {
				g.raise(t.resources[0], p.score())
			}
		}
	}
}

// raise gives an identity, a resource or a group the score of the riskiest path that it is on.
func (g *graph) raise(id string, score int) {
	n := g.byID[id]
	n.RiskScore = max(n.RiskScore, score)
}

// sortPaths leaves equal paths in the order of their agents' ids, and then of their groups' names.
func (g *graph) sortPaths() {
	slices.SortStableFunc(g.paths, func(a, b path) int { return cmp.Compare(b.points, a.points) })
}

// steps returns a path's edges, in order.
func (g *graph) steps(p path) []edge {
	start := g.byID[p.start()]
	if p.access != nil {
		identity := g.byID[p.access.IdentityID]
		return []edge{{start, identity, runsAs}, {identity, g.byID[p.access.ResourceID], accesses}}
	}
	server, tool := g.byID[p.tool.ServerID], g.byID[p.tool.ID]
	steps := []edge{{start, server, uses}, {server, tool, exposes}}
	if len(p.tool.resources) > 0 {
		steps = append(steps, edge{tool, g.byID[p.tool.resources[0]], accesses})
	}
	return steps
}

func (p path) wire(steps []edge) api.Path {
	ids := []string{p.start()}
	for _, step := range steps {
		ids = append(ids, step.to.ID)
	}
	return api.Path{Nodes: ids, RiskScore: p.score(), Reasons: p.reasons()}
}

func (p path) reasons() []string {
	var reasons []string
	add := func(applies bool, reason string) {
		if applies {
			reasons = append(reasons, reason)
		}
	}
	if t := p.tool; t != nil {
		add(t.poisoned, "The tool has an open finding of poisoning.")
		distrust := "its server is " + string(t.server.TrustState)
		if t.server.Holds(t.Generation) {
			distrust = "is new or changed since its server's review"
		}
		add(t.privilegedAndUntrusted(), "The tool is privileged, and "+distrust+".")
		add(t.severe(), "The tool's class is "+t.Class+".")
		add(p.connected, "The agent's platform connects it to the whole server.")
	} else {
		reasons = append(reasons, fmt.Sprintf("The agent's identity has the privileged access %.100q.", p.access.Access))
	}
	if p.group != nil {
		return append(reasons, fmt.Sprintf("Members of the group who are not suspended: %d.", p.group.active))
	}
	add(p.agent.inProduction(), "The agent runs in production.")
	add(p.agent.unowned(), "The agent has no owner.")
	return reasons
}
