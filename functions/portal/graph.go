package portal

import (
	"slices"
	"strconv"
	"strings"

	"toolgate/shared/api"
)

const (
	listedPaths = 10
	listedNodes = 100
	listedFlows = 10
)

type graphView struct {
	api.Graph
	Drawing
	Paths      []chain
	From, Next int // Where the drawn paths begin, and where the next begin if there are any.
	Flows      []api.FlowRisk

	Matches []api.Node // Of a search.
	Chosen  *api.Node
	Sides   []side
}

type chain struct {
	api.Path
	Links []api.Node
}

// A side is what the chosen node reaches, or what reaches it.
type side struct {
	Title string
	Total int
	Nodes []api.Node
}

func graphPage(v *visit) (view, error) {
	g, err := call(v, api.GetGraph, api.NoInput{})
	if err != nil {
		return view{}, err
	}
	n, data, shown := newNetwork(g), graphView{Graph: g}, selection{}
	data.Flows = head(g.FlowRisks, listedFlows)
	candidates, paths := slices.SortedFunc(slices.Values(g.Nodes), byRisk), g.HighRiskPaths
	if text := strings.ToLower(strings.TrimSpace(v.Query("q"))); text != "" {
		data.Matches = head(slices.DeleteFunc(slices.Clone(candidates), func(node api.Node) bool { return !strings.Contains(strings.ToLower(node.Name), text) }), rowsDrawn)
	}
	if chosen, ok := n.nodes[v.Query("node")]; ok {
		err = n.readAccess(v, chosen)
		up, down := n.reachedBy(chosen.ID), n.reaches(chosen.ID)
		data.Chosen, data.Sides = &chosen, []side{{"What reaches it", len(up), head(up, listedNodes)}, {"What it reaches", len(down), head(down, listedNodes)}}
		paths = slices.DeleteFunc(slices.Clone(paths), func(p api.Path) bool { return !slices.Contains(p.Nodes, chosen.ID) })
		data.Flows = head(n.flowRisksOf(chosen.ID, g.FlowRisks), listedFlows)
		candidates = slices.Concat(up, down)
		shown.add(chosen)
	}
	from, _ := strconv.Atoi(v.Query("from"))
	data.From = min(max(from, 0), len(paths))
	for i, path := range paths[data.From:] {
		c := chain{Path: path}
		for _, id := range path.Nodes {
			c.Links = append(c.Links, n.nodes[id])
		}
		if !shown.add(c.Links...) {
			data.Next = data.From + i
			break
		}
		data.Paths = append(data.Paths, c)
	}
	if data.Chosen != nil || len(paths) == 0 || v.Query("all") != "" {
		for _, node := range candidates {
			shown.add(node)
		}
	}
	data.Drawing, data.Paths = draw(n, shown, paths), head(data.Paths, listedPaths)
	return view{template: "graph", section: "graph", Title: "Security graph", Data: data}, err
}

// pageOf returns the page that has a node's details.
func pageOf(n api.Node) string {
	if n.Type == "group" {
		return address("people", "group", n.Name)
	}
	sections := map[string]string{"agent": "agents", "mcp_server": "servers", "tool": "tools", "person": "people"}
	if section, ok := sections[n.Type]; ok {
		return section + "/" + n.ID
	}
	return ""
}
