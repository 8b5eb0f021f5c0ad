package risk_test

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/functions/discovery/risk"
	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/inspect"
	"toolgate/shared/registry"
)

// office has tools with each flow fact, with two, and with none, on approved servers.
func office() inventory {
	inv := newInventory()
	for _, server := range []string{"hr", "mail", "web"} {
		inv.server(server, api.TrustApproved)
	}
	inv.tool("hr.holidays", "read")
	inv.tool("hr.salary", "read").ReadsPrivate = true
	inv.tool("mail.draft", "write")
	inv.tool("mail.read", "read").FlowFacts = api.FlowFacts{ReadsOutside: true, ReadsPrivate: true}
	inv.tool("mail.send", "write").SendsOutside = true
	inv.tool("web.fetch", "read").FlowFacts = api.FlowFacts{ReadsOutside: true, SendsOutside: true}
	inv.tool("web.search", "read").ReadsOutside = true
	return inv
}

// patterns are the tools of groups, by name.
type patterns map[string][]string

func (p patterns) staff() *risk.Staff {
	groups := map[string]api.Group{}
	for name, tools := range p {
		groups[name] = api.Group{GroupSpec: api.GroupSpec{Tools: tools}}
	}
	return risk.NewStaff(groups)
}

// remedies returns, for each holder, the fact that its remedy ends, the tools that are lost, and what is removed.
func remedies(risks []api.FlowRisk) map[string]string {
	all := map[string]string{}
	for _, r := range risks {
		all[r.Name] = fmt.Sprint(r.Remedy.Ends, " ", r.Remedy.ToolsLost)
		for _, access := range r.Remedy.Remove {
			all[r.Name] += " " + strings.TrimPrefix(access.Group+":"+access.Tool+access.ServerID, ":")
		}
	}
	return all
}

func TestTheRemedyIsTheFewestPermissionsThatTakeAwayLeast(t *testing.T) {
	t.Parallel()
	for grants, want := range map[string]string{
		"hr.* web.search":                 "",
		"hr.salary mail.send web.search":  "sends_outside 1 mail.send",
		"hr.salary mail.send web.*":       "reads_private 1 hr.salary",
		"mail.* mail.send":                "reads_outside 2 mail.*",
		"mail.* mail.send mail.draft":     "reads_outside 1 mail.*",
		"hr.* mail.* web.*":               "sends_outside 5 mail.* web.*",
		"mail.* mail.read mail.send":      "sends_outside 2 mail.* mail.send",
		"mail.read web.fetch web.* hr.no": "reads_private 1 mail.read",
	} {
		inv := office()
		inv.agent("bot", strings.Fields(grants)...)
		check.Equal(t, grants, remedies(risk.Assess(inv.Inventory, nil).FlowRisks)["bot"], want)
	}
}

func TestOnlyWhatCanBeCalledCounts(t *testing.T) {
	t.Parallel()
	send := func(inv inventory) *registry.Tool { return inv.Tools.Get("mail.send") }
	mail := func(inv inventory) *api.Server { return inv.Servers.Get("mail") }
	for name, c := range map[string]struct {
		change func(inventory)
		holds  bool
	}{
		"as it is":             {func(inventory) {}, true},
		"reads are untrusted":  {func(inv inventory) { inv.Servers.Get("hr").TrustState = api.TrustQuarantined }, true},
		"a write is untrusted": {func(inv inventory) { mail(inv).TrustState = api.TrustUnsigned }, false},
		"held for review":      {func(inv inventory) { send(inv).Generation = 1 }, false},
		"blocked tool":         {func(inv inventory) { send(inv).Blocked = true }, false},
		"blocked server":       {func(inv inventory) { mail(inv).Blocked = true }, false},
		"tool is gone":         {func(inv inventory) { send(inv).Present = false }, false},
		"mock tool":            {func(inv inventory) { send(inv).Mock = true }, false},
		"corrected fact":       {func(inv inventory) { send(inv).SendsOutside = false }, false},
		"suspended":            {func(inv inventory) { inv.bot().Status = api.AgentSuspended }, false},
		"revoked":              {func(inv inventory) { inv.grant("bot", "mail.send").Status = "revoked" }, false},
		"hidden instructions": {func(inv inventory) {
			send(inv).Flags = []inspect.Flag{{Rule: inspect.HiddenInstructions}}
		}, false},
	} {
		inv := office()
		inv.agent("bot", "hr.salary", "mail.send", "web.search")
		c.change(inv)
		check.Equal(t, name, len(risk.Assess(inv.Inventory, nil).FlowRisks) == 1, c.holds)
	}
}

func TestContentGivesItsFactsAndIsNoTool(t *testing.T) {
	t.Parallel()
	inv := office()
	resources, prompt := inv.tool("hr.@resources", "read"), inv.tool("mail.@prompts/reply", "read")
	resources.Kind, resources.ReadsPrivate = api.KindResources, true
	prompt.Kind, prompt.ReadsOutside = api.KindPrompt, true
	inv.agent("bot", "hr.@resources", "web.fetch", "web.*")
	groups := patterns{"writers": {"hr.*", "mail.@prompts/*", "mail.send", "mail.s*"}}
	graph := risk.Assess(inv.Inventory, groups.staff()).Graph
	checkGraph(t, graph)
	check.Equal(t, "remedies", remedies(graph.FlowRisks), map[string]string{
		"bot": "reads_private 0 hr.@resources", "writers": "reads_outside 0 writers:mail.@prompts/*",
	})
	resources.Blocked, prompt.Generation = true, 1
	check.Equal(t, "once it cannot be read", len(risk.Assess(inv.Inventory, groups.staff()).FlowRisks), 0)
}

func TestAGroupHoldsWhatEveryoneGives(t *testing.T) {
	t.Parallel()
	groups := patterns{
		api.Everyone: {"web.fetch"}, "people": {"hr.*"}, "readers": {"web.search"},
		"support": {"hr.salary", "mail.r*"},
	}
	graph := risk.Assess(office().Inventory, groups.staff()).Graph
	checkGraph(t, graph)
	check.Equal(t, "remedies", remedies(graph.FlowRisks), map[string]string{
		"people":  "reads_private 2 people:hr.*", // Its own, although everyone's pattern is just one tool.
		"support": "sends_outside 1 everyone:web.fetch",
	})

	groups = patterns{api.Everyone: {"*"}, "holidays": {"hr.holidays"}, "senders": {"mail.send"}}
	check.Equal(t, "if everyone holds all", remedies(risk.Assess(office().Inventory, groups.staff()).FlowRisks),
		map[string]string{"everyone": "sends_outside 7 everyone:*", "senders": "reads_outside 6 everyone:*"})
}

func TestWhatPOL010DoesNotGuardComesFirst(t *testing.T) {
	t.Parallel()
	inv := office()
	inv.agent("asks", "hr.salary", "web.fetch")
	inv.agent("exempt", "mail.*")
	inv.server("direct", api.TrustUnknown) // The gate would refuse its write, but never sees it.
	inv.tool("direct.post", "write").SendsOutside = true
	inv.agent("hosted", "hr.salary", "mail.read", "web.search").ServerIDs = []string{"direct"}
	exempt := func(rule, tool string) api.Exemption {
		return api.Exemption{ExemptionSpec: api.ExemptionSpec{Rule: rule, Tool: tool}}
	}
	risks := risk.Assess(inv.Inventory, nil,
		exempt("POL-010", "mail.send"), exempt("POL-009", "web.fetch"), exempt("POL-010", "hr.salary")).FlowRisks

	var got []string
	for _, r := range risks {
		got = append(got, r.Name+": "+r.Unguarded)
	}
	check.Equal(t, "why", got, []string{
		`exempt: "mail.send" sends outside and is exempt from POL-010, so nobody is asked.`,
		`hosted: Its platform connects it to "direct", and POL-010 sees no call that does not pass through Toolgate.`,
		"asks: ",
	})
	check.Equal(t, "advice", risks[1].Remedy.Text, `To end this, disconnect it from "direct" at its platform. `+
		"It then loses 1 tool, and can no longer send anything outside.")
}

func TestAHeldToolIsGuardedDespiteItsExemption(t *testing.T) {
	t.Parallel()
	inv := office()
	inv.agent("bot", "hr.salary", "web.fetch")
	exemption := api.Exemption{ExemptionSpec: api.ExemptionSpec{Rule: "POL-010", Tool: "web.fetch"}}
	unguarded := func() bool { return risk.Assess(inv.Inventory, nil, exemption).FlowRisks[0].Unguarded != "" }

	check.Equal(t, "as it was reviewed", unguarded(), true)
	inv.Tools.Get("web.fetch").Generation = 1
	check.Equal(t, "once it has changed", unguarded(), false)
}

func TestAFlowRiskIsBounded(t *testing.T) {
	t.Parallel()
	inv := office()
	for i := range 30 {
		tool := inv.tool(fmt.Sprintf("web.t%02d", i), "read")
		tool.FlowFacts = api.FlowFacts{ReadsOutside: true, ReadsPrivate: true, SendsOutside: true}
		inv.agent("bot", tool.Key)
	}
	got := risk.Assess(inv.Inventory, nil).FlowRisks[0]
	check.Equal(t, "tools", got.SendsOutside,
		api.SomeTools{Count: 30, Keys: []string{"web.t00", "web.t01", "web.t02", "web.t03", "web.t04"}})
	check.Equal(t, "permissions", []int{got.Remedy.Count, len(got.Remedy.Remove)}, []int{30, 20})
	check.Equal(t, "advice", got.Remedy.Text, `No single permission ends this. The fewest that do are 30: `+
		`revoke its permission for "web.t00"; revoke its permission for "web.t01"; `+
		`revoke its permission for "web.t02"; and 27 more. It then loses 30 tools, `+
		"and can no longer send anything outside.")
}

func TestFlowRisksAndPathsShareAFullGraph(t *testing.T) {
	t.Parallel()
	got := risk.Assess(withFlowFacts(company(2000, "big.*")).Inventory, nil)
	checkGraph(t, got.Graph)
	check.Equal(t, "all of them", []int{len(got.FlowRisks), got.Graph.Totals.FlowRisks}, []int{2000, 2000})
	if risks, paths := len(got.Graph.FlowRisks), len(got.Graph.HighRiskPaths); risks < 300 || paths < 2000 {
		t.Errorf("the graph holds %d flow risks and %d paths", risks, paths)
	}
}

func TestAFlowFindingChangesNoScore(t *testing.T) {
	t.Parallel()
	inv := office()
	inv.agent("bot", "mail.*")
	before := risk.Assess(inv.Inventory, nil)
	inv.finding("flow", api.Finding{Kind: api.FindingDataMayLeave, Severity: api.SeverityHigh, AgentID: "bot"})
	check.Equal(t, "scores", risk.Assess(inv.Inventory, nil).Agents, before.Agents)
}

// withFlowFacts gives each fact to a third of the tools.
func withFlowFacts(inv inventory) inventory {
	for i, tool := range inv.Tools.Sorted() {
		tool.FlowFacts = api.FlowFacts{ReadsOutside: i%3 == 0, ReadsPrivate: i%3 == 1, SendsOutside: i%3 == 2}
	}
	return inv
}

// Every agent holds all three facts, and so does each group, of which there is one for ten agents.
func BenchmarkAssessFlowRisks(b *testing.B) {
	for _, agents := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("agents=", agents), func(b *testing.B) {
			inv, groups := withFlowFacts(company(agents, "big.*")), patterns{api.Everyone: {"big.g0.*"}}
			for i := range agents / 10 {
				groups[fmt.Sprint("group", i)] = []string{"big.*", fmt.Sprintf("s%d.*", i/10)}
			}
			staff := groups.staff()
			b.ReportAllocs()
			var got risk.Assessment
			for b.Loop() {
				got = risk.Assess(inv.Inventory, staff)
			}
			b.ReportMetric(float64(len(got.FlowRisks)), "holders")
		})
	}
}
