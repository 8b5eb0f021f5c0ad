package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolgate/functions/discovery/adapter"
	"toolgate/shared/api"
	"toolgate/shared/inspect"
	"toolgate/shared/registry"
)

// acrossServers is the scope of the findings that compare one server's tools with another's.
const acrossServers = "across servers"

// Derive adds what follows from the inventory as a whole: the permissions that
// manifests give, and the findings that apply.
func (p *Planner) Derive() {
	for _, id := range slices.Sorted(maps.Keys(p.Agents)) {
		agent := &p.Agents[id].Value
		for _, key := range p.DeriveAgent(agent) {
			if agent.IntegrationID == p.Integration.ID {
				p.warnf("The manifest of %s lists %s, which matches no tool in the inventory. It grants nothing until one does.", agent.Name, key)
			}
		}
	}
	p.settleHolds()
	live := map[bool][]*registry.Tool{} // By Mock, since fiction says nothing about a real tool.
	for _, id := range slices.Sorted(maps.Keys(p.Tools)) {
		tool := &p.Tools[id].Value
		if p.DeriveTool(tool); tool.Live() {
			live[tool.Mock] = append(live[tool.Mock], tool)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(p.Servers)) {
		if server := p.Servers[id].Value; server.ChangeFinding == "" || server.Deleted {
			p.SyncFindings(id, nil)
		}
		p.settleSightings(id)
	}
	var across []api.Finding
	for _, tools := range [][]*registry.Tool{live[false], live[true]} {
		slices.SortFunc(tools, func(a, b *registry.Tool) int { return strings.Compare(a.Key, b.Key) })
		across = slices.Concat(across, p.steering(tools), p.lookalikes(tools))
	}
	p.SyncFindings(acrossServers, across)
}

// Orphans marks as gone whatever a deleted integration had found, and the servers that an integration has left.
func (p *Planner) Orphans(ctx context.Context) error {
	p.retireMoved()
	deleted := map[string]bool{}
	noteOrphans(p, p.Agents, deleted)
	noteOrphans(p, p.Models, deleted)
	noteOrphans(p, p.Resources, deleted)
	noteOrphans(p, p.Identities, deleted)
	noteOrphans(p, p.Servers, deleted)
	for _, row := range p.Grants {
		if g := &row.Value; g.Origin == api.GrantFromSource && g.Status == api.GrantActive && p.Integrations.Get(g.IntegrationID) == nil {
			deleted[g.IntegrationID] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(deleted)) {
		last, err := registry.LastSuccess(ctx, p.Store, p.Org.ID, id)
		if err != nil {
			return err
		}
		orphaned := Planner{Changes: p.Changes, Store: p.Store, Integration: api.Integration{ID: id, LastSuccessAt: last}}
		if err := orphaned.Plan(ctx, new(adapter.Result)); err != nil {
			return err
		}
	}
	return nil
}

func noteOrphans[T any, P interface {
	*T
	registry.Inventoried
}](p *Planner, set registry.Set[T], deleted map[string]bool) {
	for _, row := range set {
		if item := P(&row.Value).Base(); item.Live() && item.IntegrationID != "" && p.Integrations.Get(item.IntegrationID) == nil {
			deleted[item.IntegrationID] = true
		}
	}
}

// steering finds definitions that direct the use of a tool which only other servers have.
func (p *Planner) steering(tools []*registry.Tool) []api.Finding {
	type place struct{ server, name string }
	own, elsewhere := map[place]bool{}, map[string]*registry.Tool{}
	for _, tool := range tools {
		for _, name := range []string{strings.ToLower(tool.Name), strings.ToLower(tool.Key)} {
			own[place{tool.ServerID, name}], elsewhere[name] = true, cmp.Or(elsewhere[name], tool)
		}
	}
	var findings []api.Finding
	for _, tool := range tools {
		for _, mention := range tool.Mentions {
			name := strings.ToLower(mention)
			if target := elsewhere[name]; target != nil && !own[place{tool.ServerID, name}] {
				findings = append(findings, p.Identify(api.Finding{
					Kind: api.FindingShadowing, Rule: "other_server", Severity: api.SeverityHigh, ToolID: tool.ID, ServerID: tool.ServerID, Mock: tool.Mock,
					Title:  fmt.Sprintf("%s steers the use of another server's tool", inspect.Visible(tool.Key)),
					Detail: fmt.Sprintf("Its definition tells a model how to use %s. A model that is shown both may obey.", inspect.Visible(target.Key)),
				}, acrossServers, tool.ID, tool.Digest, name))
			}
		}
	}
	return findings
}

// A spelling is one of several names that look alike, with a tool that bears it.
type spelling struct {
	name string
	tool *registry.Tool
}

func (s spelling) plain() string { return separators.Replace(strings.ToLower(s.name)) }

// lookalikes finds tool names, and prefixes, that differ only in letters that
// look the same. The same name on two servers is ordinary, and so is another
// letter case or separator. Each server that bears an imitation gets a finding.
func (p *Planner) lookalikes(tools []*registry.Tool) []api.Finding {
	type bearer struct{ sort, name, server string }
	groups, seen := map[string][]spelling{}, map[bearer]bool{}
	add := func(sort, name string, tool *registry.Tool) {
		if b := (bearer{sort, name, tool.ServerID}); !seen[b] {
			group := sort + inspect.Skeleton(name)
			groups[group], seen[b] = append(groups[group], spelling{name, tool}), true
		}
	}
	for _, tool := range tools {
		add("prefix ", strings.TrimSuffix(tool.Key, "."+tool.Name), tool)
		add("name ", tool.Name, tool)
	}
	var findings []api.Finding
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		// The plainest spelling is taken for the original.
		original := slices.MinFunc(groups[group], func(a, b spelling) int {
			return cmp.Or(oddity(a.name)-oddity(b.name), strings.Compare(a.name, b.name))
		})
		for _, s := range groups[group] {
			if s.name == original.name || s.plain() == original.plain() {
				continue
			}
			findings = append(findings, p.Identify(api.Finding{
				Kind: api.FindingLookalike, Severity: api.SeverityMedium, ToolID: s.tool.ID, ServerID: s.tool.ServerID, Mock: s.tool.Mock,
				Title:  fmt.Sprintf("The name %+q looks like %+q", s.name, original.name),
				Detail: fmt.Sprintf("%s could be taken for %s, by a model or by whoever approves a call.", inspect.Visible(s.tool.Key), inspect.Visible(original.tool.Key)),
			}, acrossServers, group, s.name, s.tool.ServerID))
		}
	}
	return findings
}

var separators = strings.NewReplacer("_", "", "-", "", ".", "", " ", "", "/", "")

// oddity counts what an impostor puts in place of plain letters.
func oddity(name string) int {
	n := strings.Count(name, "rn")
	for _, r := range name {
		if r > '~' || r == '0' || r == '1' || r == 'I' {
			n++
		}
	}
	return n
}
