package risk

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// maxListBytes is for the JSON of the graph's lists. The rest of 2 MB is for its other members.
const maxListBytes = 2_000_000 - 1_000

// flowBytes is the room that flow risks have before the paths, so that neither list crowds the other out.
const flowBytes = maxListBytes / 4

// widest escapes all that any encoder does, so no encoding is longer.
var widest = json.JoinOptions(rawjson.Lenient, jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))

// size is the length of a list's element, with its comma.
func size[T api.Node | api.Edge | api.Path | api.FlowRisk](element T) int {
	encoded, err := json.Marshal(element, widest)
	if err != nil {
		return maxListBytes + 1
	}
	return len(encoded) + 1
}

// A selection is the part of a graph that a reply holds.
type selection struct {
	api.Graph
	room  int
	nodes []*node
	edges map[edge]bool
}

// fit returns as much of the graph as fits. It stops at the first thing that does
// not, so that nothing is shown in the place of something riskier.
func (g *graph) fit() api.Graph {
	s := &selection{room: maxListBytes, edges: map[edge]bool{}}
	s.Nodes, s.Edges, s.HighRiskPaths = []api.Node{}, []api.Edge{}, []api.Path{}
	s.Totals = api.GraphSize{
		Nodes: len(g.nodes) + g.undrawn, Edges: g.edges, HighRiskPaths: len(g.paths), FlowRisks: len(g.flows),
	}
	s.Truncated = !s.keepAll(g) || g.undrawn > 0
	return s.Graph
}

func (s *selection) keepAll(g *graph) bool {
	s.keepFlows(g, flowBytes)
	for _, p := range g.paths {
		if !s.keepPath(p, g.steps(p)) {
			return false
		}
	}
	s.keepFlows(g, s.room)
	if len(s.FlowRisks) < len(g.flows) {
		return false
	}
	for _, n := range s.nodes {
		if !s.keepEdges(n) {
			return false
		}
	}
	rest := slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return n.kept })
	slices.SortStableFunc(rest, func(a, b *node) int { return cmp.Compare(b.RiskScore, a.RiskScore) })
	for _, n := range rest {
		if !s.spend(size(n.Node)) {
			return false
		}
		if s.addNode(n); !s.keepEdges(n) {
			return false
		}
	}
	return true
}

// keepFlows keeps as many of the remaining flow risks, each with its holder's node, as fit in some of the room.
func (s *selection) keepFlows(g *graph, room int) {
	for _, risk := range g.flows[len(s.FlowRisks):] {
		holder, cost := g.byID[risk.NodeID], size(risk)
		if !holder.kept {
			cost += size(holder.Node)
		}
		if cost > room {
			return
		}
		room -= cost
		s.room -= cost
		s.FlowRisks = append(s.FlowRisks, risk)
		if !holder.kept {
			s.addNode(holder)
		}
	}
}

// keepPath keeps a path with all of its nodes and edges, or nothing of it.
func (s *selection) keepPath(p path, steps []edge) bool {
	wire := p.wire(steps)
	nodes := []*node{steps[0].from}
	for _, step := range steps {
		nodes = append(nodes, step.to)
	}
	nodes = slices.DeleteFunc(nodes, func(n *node) bool { return n.kept })
	steps = slices.DeleteFunc(steps, func(e edge) bool { return s.edges[e] })

	cost := size(wire)
	for _, n := range nodes {
		cost += size(n.Node)
	}
	for _, e := range steps {
		cost += size(e.wire())
	}
	if !s.spend(cost) {
		return false
	}
	s.HighRiskPaths = append(s.HighRiskPaths, wire)
	for _, n := range nodes {
		s.addNode(n)
	}
	for _, e := range steps {
		s.addEdge(e)
	}
	return true
}

// keepEdges keeps the edges between a node and the others that are kept.
func (s *selection) keepEdges(n *node) bool {
	for _, e := range n.edges {
		if e.from.kept && e.to.kept && !s.edges[e] {
			if !s.spend(size(e.wire())) {
				return false
			}
			s.addEdge(e)
		}
	}
	return true
}

func (s *selection) spend(bytes int) bool {
	s.room -= bytes
	return s.room >= 0
}

func (s *selection) addNode(n *node) {
	n.kept, s.nodes, s.Nodes = true, append(s.nodes, n), append(s.Nodes, n.Node)
}

func (s *selection) addEdge(e edge) { s.edges[e], s.Edges = true, append(s.Edges, e.wire()) }
