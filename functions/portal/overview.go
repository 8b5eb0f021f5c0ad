package portal

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"toolgate/shared/api"
)

const shortList = 5

type summary struct {
	Approvals api.List[api.Approval]
	Unknown   []api.Server
	Findings  api.List[api.Finding]
	Graph     api.Graph
	Chart     chart

	ApprovalCount, UnknownCount, FindingCount string
	Agents, Servers                           []api.Node
}

func overview(v *visit) (view, error) {
	var s summary
	var usage []api.Usage
	var agents []api.Agent // The graph may be cut, so it cannot rank them.
	var servers []api.Server
	first := time.Now().UTC().AddDate(0, 0, 1-chartDays)
	reads := []func() error{into(&s.Approvals, v, api.ListApprovals, api.ApprovalQuery{Page: counted})}
	if v.Can(api.InventoryRead) {
		severe := api.FindingQuery{Page: counted, Status: api.FindingOpen, Severity: api.SeverityHigh}
		reads = append(reads,
			into(&s.Graph, v, api.GetGraph, api.NoInput{}),
			allInto(&agents, v, api.ListAgents, api.AgentQuery{ItemQuery: stillPresent}),
			allInto(&servers, v, api.ListServers, api.ServerQuery{ItemQuery: stillPresent}),
			into(&s.Findings, v, api.ListFindings, severe))
	}
	if v.Can(api.EvidenceRead) {
		charted := api.Period{Since: first.Format(time.DateOnly)}
		reads = append(reads, allInto(&usage, v, api.ListUsage, api.UsageQuery{Period: charted}))
	}
	err := together(reads...)
	s.Agents, s.Servers, s.Chart = riskiest(agents, agentNode), riskiest(servers, serverNode), drawChart(first, usage)
	unknown := slices.DeleteFunc(servers, func(s api.Server) bool { return !s.AwaitsReview() })
	slices.SortFunc(unknown, byRiskOf(serverNode))
	s.ApprovalCount, s.UnknownCount, s.FindingCount = count(s.Approvals), strconv.Itoa(len(unknown)), count(s.Findings)
	s.Approvals.Data, s.Unknown = head(s.Approvals.Data, shortList), head(unknown, shortList)
	return view{template: "overview", section: "overview", Title: "Overview", Data: s}, err
}

func riskiest[T any](members []T, node func(T) api.Node) []api.Node {
	nodes := make([]api.Node, len(members))
	for i, member := range members {
		nodes[i] = node(member)
	}
	slices.SortFunc(nodes, byRisk)
	return head(nodes, shortList)
}

func agentNode(a api.Agent) api.Node {
	return api.Node{ID: a.ID, Type: "agent", Name: a.Name, Mock: a.Mock, RiskScore: a.RiskScore, Contained: a.Status == api.AgentSuspended}
}

func serverNode(s api.Server) api.Node {
	return api.Node{ID: s.ID, Type: "mcp_server", Name: s.Name, Mock: s.Mock, RiskScore: s.RiskScore, Contained: s.Blocked}
}

func byRiskOf[T any](node func(T) api.Node) func(a, b T) int {
	return func(a, b T) int { return byRisk(node(a), node(b)) }
}

func byRisk(a, b api.Node) int {
	return cmp.Or(b.RiskScore-a.RiskScore, cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
}

func head[T any](members []T, most int) []T { return members[:min(len(members), most)] }
