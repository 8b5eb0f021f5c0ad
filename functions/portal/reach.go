package portal

import (
	"maps"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/registry"
)

// A network is the graph, indexed.
type network struct {
	nodes   map[string]api.Node
	out, in map[string][]api.Edge

	// The graph joins an agent or a group only to the server, where a wildcard or a platform opens tools to it.
	prefixes, platforms map[string][]string
}

func newNetwork(g api.Graph) *network {
	n := &network{map[string]api.Node{}, map[string][]api.Edge{}, map[string][]api.Edge{}, map[string][]string{}, map[string][]string{}}
	for _, node := range g.Nodes {
		n.nodes[node.ID] = node
	}
	for _, e := range g.Edges {
		n.out[e.From], n.in[e.To] = append(n.out[e.From], e), append(n.in[e.To], e)
	}
	return n
}

// readAccess reads the wildcards and platforms that matter to a node.
func (n *network) readAccess(v *visit, chosen api.Node) (err error) {
	var grants []api.Grant
	var agents []api.Agent
	var groups []api.Group
	switch chosen.Type {
	case "agent":
		agents = make([]api.Agent, 1)
		err = together(
			allInto(&grants, v, api.ListPermissions, api.GrantQuery{AgentID: chosen.ID}),
			into(&agents[0], v, api.GetAgent, api.ByID{ID: chosen.ID}),
		)
	case "person", "group":
		groups, err = api.ReadAll(v.ctx, v.client, api.ListGroups, api.Page{})
	case "tool", "resource":
		err = together(
			allInto(&groups, v, api.ListGroups, api.Page{}),
			allInto(&grants, v, api.ListPermissions, api.GrantQuery{}),
			allInto(&agents, v, api.ListAgents, api.AgentQuery{}),
		)
	}
	for _, g := range grants {
		if prefix, wild := registry.Wildcard(&g); wild {
			n.prefixes[g.AgentID] = append(n.prefixes[g.AgentID], prefix)
		}
	}
	for _, a := range agents {
		n.platforms[a.ID] = a.ServerIDs
	}
	n.addWildcardsOf(groups)
	return err
}

func (n *network) addWildcardsOf(groups []api.Group) {
	patterns := map[string][]string{}
	for _, g := range groups {
		patterns[g.Name] = g.Tools
	}
	for id, node := range n.nodes {
		if node.Type != "group" {
			continue
		}
		for _, pattern := range patterns[node.Name] {
			if prefix, wild := strings.CutSuffix(pattern, "*"); wild {
				n.prefixes[id] = append(n.prefixes[id], prefix)
			}
		}
	}
}

// mayCall reports whether a tool is open to an agent or a group that uses its server.
// The other tools there are not.
func (n *network) mayCall(agent, server, tool string) bool {
	return slices.Contains(n.platforms[agent], server) ||
		slices.ContainsFunc(n.prefixes[agent], func(prefix string) bool { return strings.HasPrefix(n.nodes[tool].Name, prefix) }) ||
		slices.Contains(n.out[agent], api.Edge{From: agent, To: tool, Type: "may_call"})
}

// reaches returns all that lies downstream of a node.
func (n *network) reaches(id string) []api.Node {
	found := n.downstream(id)
	for _, e := range n.out[id] {
		if e.Type == "member_of" { // A person reaches what each of their groups does.
			found[e.To] = true
			maps.Copy(found, n.downstream(e.To))
		}
	}
	return n.sorted(found)
}

// downstream returns the ids of what a node reaches by its own permissions.
func (n *network) downstream(id string) map[string]bool {
	found := map[string]bool{}
	var follow func(string)
	follow = func(from string) {
		for _, e := range n.out[from] {
			closed := e.Type == "exposes" && from != id && !n.mayCall(id, from, e.To)
			if !found[e.To] && !closed && e.Type != "member_of" {
				found[e.To] = true
				follow(e.To)
			}
		}
	}
	follow(id)
	return found
}

// reachedBy returns all that lies upstream of a node.
func (n *network) reachedBy(id string) []api.Node {
	found := map[string]bool{}
	var follow func(string)
	follow = func(to string) {
		for _, e := range n.in[to] {
			if found[e.From] = true; e.Type != "exposes" {
				follow(e.From)
				continue
			}
			for _, use := range n.in[e.From] {
				if !found[use.From] && n.mayCall(use.From, e.From, to) {
					found[use.From] = true
					follow(use.From) // To a group's members.
				}
			}
		}
	}
	follow(id)
	return n.sorted(found)
}

// flowRisksOf returns the flow risk of an agent or a group, or those of a person's groups.
func (n *network) flowRisksOf(id string, all []api.FlowRisk) (own []api.FlowRisk) {
	for _, risk := range all {
		if risk.NodeID == id || slices.Contains(n.out[id], api.Edge{From: id, To: risk.NodeID, Type: "member_of"}) {
			own = append(own, risk)
		}
	}
	return own
}

func (n *network) sorted(ids map[string]bool) (nodes []api.Node) {
	for id, member := range ids {
		if member {
			nodes = append(nodes, n.nodes[id])
		}
	}
	slices.SortFunc(nodes, byRisk)
	return nodes
}
