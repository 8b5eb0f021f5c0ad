package risk

import (
	"fmt"

	"toolgate/shared/api"
)

const maxNameRunes = 200

// The types of edge.
const (
	runsAs    = "runs_as"
	uses      = "uses"
	exposes   = "exposes"
	mayCall   = "may_call"
	accesses  = "accesses"
	belongsTo = "belongs_to"
	memberOf  = "member_of"
)

// A graph is the whole Agent Security Graph: every live member, contained or not.
type graph struct {
	nodes []*node
	byID  map[string]*node
	edges int
	paths []path // Riskiest first.
	flows []api.FlowRisk

	undrawn int // People past maxShownPeople, who are only counted.
}

type node struct {
	api.Node
	edges []edge // Those with this node at either end.
	kept  bool
}

type edge struct {
	from, to *node
	kind     string
}

func (e edge) wire() api.Edge { return api.Edge{From: e.from.ID, To: e.to.ID, Type: e.kind} }

func draw(e *estate, staff *Staff, scores Assessment) *graph {
	g := &graph{byID: make(map[string]*node, len(e.agents)+len(e.tools))}
	g.addNodes(e, scores)
	g.addEdges(e)
	for _, a := range e.agents {
		if a.active() {
			g.addPaths(a)
		}
	}
	g.addStaff(e, staff)
	g.sortPaths()
	g.flows = scores.FlowRisks
	for _, risk := range g.flows {
		g.byID[risk.NodeID].DataMayLeave = true
	}
	return g
}

func (g *graph) addNodes(e *estate, scores Assessment) {
	add := func(item api.Item, n api.Node) {
		if item.Live() {
			n.ID, n.Mock = item.ID, item.Mock
			g.addNode(n)
		}
	}
	for _, a := range e.agents {
		add(a.Item, api.Node{Type: "agent", Name: a.Name, RiskScore: scores.Agents[a.ID].RiskScore, Contained: a.suspended()})
	}
	for _, s := range e.servers {
		add(s.Item, api.Node{Type: "mcp_server", Name: s.Name, RiskScore: scores.Servers[s.ID].RiskScore, TrustState: s.TrustState, Contained: s.Blocked})
	}
	for _, t := range e.tools {
		n := api.Node{Type: "tool", Name: t.Key, RiskScore: t.points(), Class: t.Class, Flow: t.FlowFacts}
		n.Contained = t.Blocked || t.server.Blocked
		if n.Contained {
			n.RiskScore = residual(n.RiskScore)
		}
		add(t.Item, n)
	}
	addAssets := func(kind string, assets []*api.Asset) {
		for _, asset := range assets {
			add(asset.Item, api.Node{Type: kind, Name: asset.Name})
		}
	}
	addAssets("identity", e.inv.Identities.Sorted())
	addAssets("model", e.inv.Models.Sorted())
	addAssets("resource", e.inv.Resources.Sorted())
}

func (g *graph) addNode(n api.Node) *node {
	n.Name = shorten(n.Name)
	added := &node{Node: n}
	g.byID[n.ID], g.nodes = added, append(g.nodes, added)
	return added
}

// shorten cuts a name, and replaces any broken Unicode in it.
func shorten(name string) string {
	runes := []rune(fmt.Sprintf("%.*s", maxNameRunes+1, name))
	if len(runes) > maxNameRunes {
		runes = append(runes[:maxNameRunes-1], '…')
	}
	return string(runes)
}

func (g *graph) addEdges(e *estate) {
	for _, a := range e.agents {
		g.link(a.ID, runsAs, a.IdentityID)
		g.link(a.ID, uses, a.ModelID)
		g.link(a.ID, belongsTo, e.liveResources(a.ResourceIDs)...)
		g.linkReach(a.ID, a.reaches, a.named)
	}
	for _, t := range e.tools {
		g.link(t.ServerID, exposes, t.ID)
		g.link(t.ID, accesses, t.resources...)
	}
	for _, n := range g.nodes {
		if i := e.identityByID[n.ID]; i != nil {
			g.link(i.ID, accesses, i.resources...)
		}
	}
}

// linkReach links an agent or a group to the servers that it reaches, and to the tools that it names.
func (g *graph) linkReach(from string, reaches []reach, named []*tool) {
	for _, r := range reaches {
		g.link(from, uses, r.server.ID)
	}
	for _, t := range named {
		g.link(from, mayCall, t.ID)
	}
}

// link adds each edge that has both of its ends.
func (g *graph) link(from, kind string, targets ...string) {
	for _, to := range targets {
		if e := (edge{g.byID[from], g.byID[to], kind}); e.from != nil && e.to != nil {
			g.edges++
			e.from.edges, e.to.edges = append(e.from.edges, e), append(e.to.edges, e)
		}
	}
}
