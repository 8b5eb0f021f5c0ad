package risk

import (
	"cmp"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/registry"
)

// An estate is an inventory with its references followed. Every list in it has a fixed order.
type estate struct {
	inv     *registry.Inventory
	agents  []*agent
	servers []*server
	tools   []*tool // The live tools of live servers, by key.
	content []*tool // Their live content. It counts for flow risks, and for no score.

	agentByID    map[string]*agent
	serverByID   map[string]*server
	toolByID     map[string]*tool
	toolByKey    map[string]*tool
	identityByID map[string]*identity
	wildcards    map[string][]reach // What each prefix reaches, once it has been asked for.
}

type agent struct {
	*api.Agent
	identity *identity
	grants   []*api.Grant // Those in force.
	named    []*tool      // Those that a grant names.
	reaches  []reach      // One a server.
	wildcard bool
	findings findings
}

func (a *agent) suspended() bool { return a.Status == api.AgentSuspended }
func (a *agent) active() bool    { return a.Live() && !a.suspended() }

type server struct {
	*api.Server
	all, unblocked summary
	agents         int // Active agents that reach it.
	findings       findings
	// unblockedFindings leaves out those about blocked tools.
	unblockedFindings findings
}

type tool struct {
	*registry.Tool
	server    *server
	resources []string // Live ones, in order.
	poisoned  bool
}

type identity struct {
	*api.Asset
	resources  []string     // The live ones that it has any access to.
	privileged []*api.Grant // One for each resource that it can change.
}

// findings counts open findings by severity.
type findings struct{ high, medium, low int }

func (f *findings) add(severity string) {
	switch severity {
	case api.SeverityLow:
		f.low++
	case api.SeverityMedium:
		f.medium++
	default:
		f.high++
	}
}

func survey(inv *registry.Inventory) *estate {
	e := &estate{
		inv:          inv,
		agentByID:    make(map[string]*agent, len(inv.Agents)),
		serverByID:   make(map[string]*server, len(inv.Servers)),
		toolByID:     make(map[string]*tool, len(inv.Tools)),
		toolByKey:    make(map[string]*tool, len(inv.Tools)),
		identityByID: make(map[string]*identity, len(inv.Identities)),
		wildcards:    map[string][]reach{},
	}
	e.readMembers()
	e.readGrants()
	e.readFindings()
	for _, t := range e.tools {
		t.server.all.add(t)
		if !t.Blocked {
			t.server.unblocked.add(t)
		}
	}
	for _, a := range e.agents {
		e.resolve(a)
	}
	return e
}

func (e *estate) readMembers() {
	for _, asset := range e.inv.Identities.Sorted() {
		if asset.Live() {
			e.identityByID[asset.ID] = &identity{Asset: asset}
		}
	}
	for _, row := range e.inv.Agents.Sorted() {
		a := &agent{Agent: row, identity: e.identityByID[row.IdentityID]}
		e.agents, e.agentByID[a.ID] = append(e.agents, a), a
	}
	for _, row := range e.inv.Servers.Sorted() {
		s := &server{Server: row}
		e.servers, e.serverByID[s.ID] = append(e.servers, s), s
	}
	for _, row := range e.inv.Tools.Sorted() {
		switch s := e.serverByID[row.ServerID]; {
		case !row.Live() || s == nil || !s.Live():
		case row.Kind.IsContent():
			e.content = append(e.content, &tool{Tool: row, server: s})
		default:
			t := &tool{Tool: row, server: s, resources: e.liveResources(row.ResourceIDs)}
			e.tools, e.toolByID[t.ID], e.toolByKey[t.Key] = append(e.tools, t), t, t
		}
	}
	slices.SortFunc(e.tools, func(a, b *tool) int { return cmp.Compare(a.Key, b.Key) })
}

func (e *estate) liveResource(id string) bool {
	resource := e.inv.Resources.Get(id)
	return resource != nil && resource.Live()
}

func (e *estate) liveResources(ids []string) []string {
	live := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !e.liveResource(id) })
	slices.Sort(live)
	return slices.Compact(live)
}

func (e *estate) readGrants() {
	for _, grant := range e.inv.Grants.Sorted() {
		if a := e.agentByID[grant.AgentID]; a != nil && registry.InForce(grant, a.Agent) {
			a.grants = append(a.grants, grant)
		}
		if i := e.identityByID[grant.IdentityID]; i != nil && grant.Status == api.GrantActive && e.liveResource(grant.ResourceID) {
			i.resources = append(i.resources, grant.ResourceID)
			if grant.Privileged {
				i.privileged = append(i.privileged, grant)
			}
		}
	}
	for _, i := range e.identityByID {
		i.resources = e.liveResources(i.resources)
		slices.SortStableFunc(i.privileged, func(a, b *api.Grant) int { return cmp.Compare(a.ResourceID, b.ResourceID) })
		i.privileged = slices.CompactFunc(i.privileged, func(a, b *api.Grant) bool { return a.ResourceID == b.ResourceID })
	}
}

// readFindings charges each open finding to its agent if it names one, and otherwise to its server.
func (e *estate) readFindings() {
	for _, row := range e.inv.Findings {
		f := &row.Value
		switch {
		case f.Status != api.FindingOpen:
		case f.Kind == api.FindingUnownedAgent: // The missing owner is a factor already.
		case f.Kind == api.FindingDataMayLeave: // It follows from the assessment, and so cannot be a part of it.
		case f.AgentID != "":
			if a := e.agentByID[f.AgentID]; a != nil {
				a.findings.add(f.Severity)
			}
		case f.ToolID != "" && !e.isContent(f.ToolID):
			if t := e.toolByID[f.ToolID]; t != nil {
				t.poisoned = t.poisoned || poisons(f)
				t.server.findings.add(f.Severity)
				if !t.Blocked {
					t.server.unblockedFindings.add(f.Severity)
				}
			}
		default:
			if s := e.serverByID[f.ServerID]; s != nil {
				s.findings.add(f.Severity)
				s.unblockedFindings.add(f.Severity)
			}
		}
	}
}

// isContent reports whether an id is that of a server's content, whose findings count as the server's own.
func (e *estate) isContent(id string) bool {
	row := e.inv.Tools.Get(id)
	return row != nil && row.Live() && row.Kind.IsContent()
}

// poisons reports whether a finding says that a tool's definition is meant to mislead.
func poisons(f *api.Finding) bool {
	return f.Kind == api.FindingPoisoning || f.Severity == api.SeverityHigh && (f.Kind == api.FindingShadowing || f.Kind == api.FindingInvisible)
}
