package reconcile

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/egress"
	"toolgate/shared/registry"
)

// Whoever may edit an integration can give a server, a tool or an agent a new
// id, but only a person with inventory:control may lift its containment. So a
// new row begins as contained as the rows that it succeeds.

// neighbours returns the other servers on a URL's host and port, deleted ones too.
func (p *Planner) neighbours(id string, u *url.URL) []string {
	prefix := registry.HostPrefix(u)
	var ids []string
	for other := range p.Servers {
		if other != id && strings.HasPrefix(other, prefix) {
			ids = append(ids, other)
		}
	}
	return ids
}

// containServer is for a server that is about to be registered. Until now the
// gate has held it to its neighbours' containment, and its keys to their holders'.
func (p *Planner) containServer(server *api.Server, neighbours []string, tools listing) (contained bool) {
	earlier := slices.Clone(neighbours)
	for key := range tools.now {
		if holder := p.ToolByKey(key); holder != nil {
			earlier = append(earlier, holder.ServerID)
		}
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(earlier))) {
		other, _ := p.Servers.Stored(id)
		if !registry.InheritContainment(server, other) {
			continue
		}
		contained = true
		address := other.Name
		if u, err := egress.ParseServer(other.URL); err == nil {
			address = egress.Display(u)
		}
		p.warnf("The MCP server %s begins as contained as the one at %s, whose host or tool keys it has. If it is another server, lift that.", server.Name, address)
	}
	return contained
}

// namesakes returns the tools of some servers by name, in order of key.
func namesakes(stored map[string]map[string]*registry.Tool, servers ...string) map[string][]*registry.Tool {
	byName := map[string][]*registry.Tool{}
	for _, id := range servers {
		for _, key := range slices.Sorted(maps.Keys(stored[id])) {
			tool := stored[id][key]
			byName[tool.Name] = append(byName[tool.Name], tool)
		}
	}
	return byName
}

// containTool passes on the block, class and flow facts that a tool had under another key.
// A key that has had a row before takes them only from the key that it replaces,
// since a person may have lifted what it took the first time.
func containTool(tool *registry.Tool, known bool, replaced string, namesakes []*registry.Tool) {
	for _, other := range namesakes {
		if other.Key == tool.Key || known && other.Key != replaced {
			continue
		}
		tool.Blocked = tool.Blocked || other.Blocked
		if other.ServerID == tool.ServerID {
			tool.Class = string(classify.Higher(classify.Class(tool.Class), classify.Class(other.Class)))
			tool.FlowFacts = tool.Or(other.FlowFacts)
		}
	}
}

const hostChanged = "It was so before its integration moved to another host."

// containAgent passes on the suspension and revocations that an agent had when
// its integration read another host. Tokens and granted permissions stay behind,
// since the same id on another host may be another agent.
func (p *Planner) containAgent(agent *api.Agent, earlier api.Agent) {
	for _, grant := range p.GrantsOf(earlier.ID) {
		if grant.Status == api.GrantRevoked {
			grant.ID, grant.AgentID = registry.GrantID(p.Org, agent.ID, grant.Tool), agent.ID
			p.PutGrant(grant, hostChanged)
		}
	}
	if earlier.Status == api.AgentSuspended {
		agent.Status = api.AgentSuspended
	}
}
