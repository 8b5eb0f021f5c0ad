package risk_test

import (
	"fmt"
	"maps"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"toolgate/functions/discovery/risk"
	"toolgate/infra/check"
	"toolgate/infra/e2e/long"
	"toolgate/shared/api"
	"toolgate/shared/principal"
	"toolgate/shared/registry"
)

// randomFlows adds flow facts and groups to a random inventory, and lets more of its tools be called.
func randomFlows(seed uint64) (inventory, patterns) {
	r, inv := rand.New(rand.NewPCG(seed, 1)), randomInventory(seed)
	sometimes := func() bool { return r.IntN(3) == 0 }
	for _, server := range inv.Servers.Sorted() {
		if !sometimes() {
			server.TrustState, server.Present = api.TrustApproved, true
		}
	}
	tools, groups := inv.Tools.Sorted(), patterns{}
	for _, tool := range tools {
		tool.FlowFacts = api.FlowFacts{ReadsOutside: sometimes(), ReadsPrivate: sometimes(), SendsOutside: sometimes()}
	}
	for _, name := range []string{api.Everyone, "a", "b", "c"} {
		for range r.IntN(5) {
			pattern := tools[r.IntN(len(tools))].Key
			if sometimes() {
				pattern = pattern[:r.IntN(len(pattern)+1)] + "*"
			}
			groups[name] = append(groups[name], pattern)
		}
		groups[name] = slices.Compact(slices.Sorted(slices.Values(groups[name])))
	}
	return inv, groups
}

// An opening is a permission with the tools that it opens, found by asking of each tool as the gate would.
type opening struct {
	api.ToolAccess
	tools []*registry.Tool
}

func openingsOf(inv inventory, groups patterns, holder string) (all []opening) {
	add := func(access api.ToolAccess, opens func(*registry.Tool) bool) {
		o := opening{ToolAccess: access}
		for _, tool := range inv.Tools.Sorted() {
			s := inv.Servers.Get(tool.ServerID)
			if s == nil || !s.Live() || s.Blocked || !tool.Live() || tool.Blocked || !opens(tool) {
				continue
			}
			if access.ServerID != "" || tool.Class == "read" || !untrusted(s.TrustState) {
				o.tools = append(o.tools, tool)
			}
		}
		if len(o.tools) > 0 {
			all = append(all, o)
		}
	}
	if _, isGroup := groups[holder]; isGroup {
		for _, name := range slices.Compact([]string{holder, api.Everyone}) {
			for _, pattern := range groups[name] {
				matches := func(t *registry.Tool) bool { return principal.Patterns{pattern}.Match(t.Key) }
				add(api.ToolAccess{Group: name, Tool: pattern}, matches)
			}
		}
	}
	if a := inv.Agents.Get(holder); a != nil && a.Live() && a.Status == api.AgentActive {
		for _, grant := range inv.Grants.Sorted() {
			permits := func(t *registry.Tool) bool { return registry.Permits(grant, a, t.Key) }
			add(api.ToolAccess{PermissionID: grant.ID, Tool: grant.Tool}, permits)
		}
		for _, id := range a.ServerIDs {
			add(api.ToolAccess{ServerID: id, Server: id}, func(t *registry.Tool) bool { return t.ServerID == id })
		}
	}
	return all
}

// left returns how many tools remain, and whether they have all three facts, without the openings in a bit set.
func left(openings []opening, removed uint) (tools int, holds bool) {
	keys := map[string]bool{}
	var facts api.FlowFacts
	for i, o := range openings {
		for _, tool := range o.tools {
			if removed&(1<<i) == 0 {
				keys[tool.Key], facts = true, facts.Or(tool.FlowFacts)
			}
		}
	}
	return len(keys), facts == api.FlowFacts{ReadsOutside: true, ReadsPrivate: true, SendsOutside: true}
}

// checkRemedy tries every other set of permissions: none that ends the risk may be smaller or take away less.
func checkRemedy(t *testing.T, holder string, openings []opening, remedy api.FlowRemedy) {
	t.Helper()
	var advised, foreign uint
	for i, o := range openings {
		if slices.Contains(remedy.Remove, o.ToolAccess) {
			advised |= 1 << i
		}
		if o.ServerID != "" || o.Group != "" && o.Group != holder {
			foreign |= 1 << i
		}
	}
	before, _ := left(openings, 0)
	cost := func(removed uint) []int {
		after, _ := left(openings, removed)
		return []int{bits.OnesCount(removed), bits.OnesCount(removed & foreign), before - after}
	}
	least := cost(advised)
	check.Equal(t, "permissions and tools", []int{remedy.Count, remedy.ToolsLost}, []int{least[0], least[2]})
	for removed := range uint(1) << len(openings) {
		if _, holds := left(openings, removed); !holds && slices.Compare(cost(removed), least) < 0 {
			t.Fatalf("for %s, removing %b costs %v, and the advice %v", holder, removed, cost(removed), least)
		}
	}
}

func follow(remedy api.FlowRemedy, agentID string, inv inventory, groups patterns) {
	for _, access := range remedy.Remove {
		switch {
		case access.PermissionID != "":
			inv.Grants.Get(access.PermissionID).Status = api.GrantRevoked
		case access.Group != "":
			advised := func(pattern string) bool { return pattern == access.Tool }
			groups[access.Group] = slices.DeleteFunc(groups[access.Group], advised)
		default:
			a := inv.Agents.Get(agentID)
			a.ServerIDs = slices.DeleteFunc(a.ServerIDs, func(id string) bool { return id == access.ServerID })
		}
	}
}

func TestFollowingTheAdviceEndsAFlowRisk(t *testing.T) {
	t.Parallel()
	seen := map[bool]int{} // By whether one permission was enough.
	for seed := range long.Rounds(uint64(600)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inv, groups := randomFlows(seed)
			graph := risk.Assess(inv.Inventory, groups.staff()).Graph
			checkGraph(t, graph)
			shown := remedies(graph.FlowRisks)
			for _, holder := range slices.AppendSeq(slices.Collect(maps.Keys(groups)), maps.Keys(inv.Agents)) {
				openings := openingsOf(inv, groups, holder)
				addsAFact := slices.ContainsFunc(openings, func(o opening) bool {
					hasOne := func(t *registry.Tool) bool { return t.FlowFacts != api.FlowFacts{} }
					return (o.Group == "" || o.Group == holder) && slices.ContainsFunc(o.tools, hasOne)
				})
				_, holds := left(openings, 0)
				check.Equal(t, holder+" is shown", shown[holder] != "", holds && addsAFact)
			}
			for _, r := range graph.FlowRisks {
				seen[r.Remedy.Count == 1]++
				inv, groups := randomFlows(seed)
				checkRemedy(t, r.Name, openingsOf(inv, groups, r.Name), r.Remedy)
				follow(r.Remedy, r.AgentID, inv, groups)
				_, holds := left(openingsOf(inv, groups, r.Name), 0)
				if holds || remedies(risk.Assess(inv.Inventory, groups.staff()).FlowRisks)[r.Name] != "" {
					t.Errorf("%s still holds all three after: %s", r.Name, r.Remedy.Text)
				}
			}
		})
	}
	if seen[true] == 0 || seen[false] == 0 {
		t.Errorf("one permission was enough %d times, and too few %d times", seen[true], seen[false])
	}
	t.Logf("remedies of one permission: %d; of several: %d", seen[true], seen[false])
}
