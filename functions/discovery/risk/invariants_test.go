package risk_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"toolgate/functions/discovery/risk"
	"toolgate/shared/api"
)

func untrusted(state api.TrustState) bool {
	return state == api.TrustUnknown || state == api.TrustUnsigned || state == api.TrustQuarantined
}

func checkScores(t testing.TB, inv inventory, got risk.Assessment) {
	t.Helper()
	if len(got.Agents) != len(inv.Agents.Sorted()) || len(got.Servers) != len(inv.Servers.Sorted()) {
		t.Errorf("%d agents and %d servers have scores", len(got.Agents), len(got.Servers))
	}
	for _, scores := range []map[string]api.Risk{got.Agents, got.Servers} {
		for id, r := range scores {
			sum := 0
			for _, f := range r.RiskFactors {
				if sum += f.Points; f.Code == "" || !strings.HasSuffix(f.Detail, ".") || len(f.Detail) > 1200 {
					t.Errorf("%s has the factor %+v", id, f)
				}
			}
			if sum != r.RiskScore || sum < 0 || sum > 100 || r.RiskFactors == nil {
				t.Errorf("%s scores %+v", id, r)
			}
		}
	}
}

// checkGraph checks what holds for any graph, cut or not, and returns the size of its JSON.
func checkGraph(t testing.TB, g api.Graph) int {
	t.Helper()
	nodes, linked := map[string]api.Node{}, map[[2]string]bool{}
	for _, n := range g.Nodes {
		if nodes[n.ID].ID != "" || n.RiskScore < 0 || n.RiskScore > 100 {
			t.Errorf("repeated or out of range: %+v", n)
		}
		nodes[n.ID] = n
	}
	for _, e := range g.Edges {
		if nodes[e.From].ID == "" || nodes[e.To].ID == "" || linked[[2]string{e.From, e.To}] {
			t.Errorf("repeated or without an end: %+v", e)
		}
		linked[[2]string{e.From, e.To}] = true
	}
	onPath := map[string]bool{}
	for i, p := range g.HighRiskPaths {
		if len(p.Reasons) == 0 || p.RiskScore > 100 || i > 0 && p.RiskScore > g.HighRiskPaths[i-1].RiskScore {
			t.Errorf("without reasons, or out of order: %+v", p)
		}
		var types []string
		for j, id := range p.Nodes {
			if onPath[id], types = true, append(types, nodes[id].Type); nodes[id].Contained || j > 0 && !linked[[2]string{p.Nodes[j-1], id}] {
				t.Errorf("%v cannot reach %s", p.Nodes, id)
			}
		}
		shapes := []string{
			"agent mcp_server tool", "agent mcp_server tool resource", "agent identity resource",
			"group mcp_server tool", "group mcp_server tool resource",
		}
		if !slices.Contains(shapes, strings.Join(types, " ")) {
			t.Errorf("%v runs over %v", p.Nodes, types)
		}
	}
	for _, n := range g.Nodes {
		if n.Highlighted != (onPath[n.ID] && untrusted(n.TrustState)) {
			t.Errorf("wrongly highlighted, or not: %+v", n)
		}
	}
	for _, r := range g.FlowRisks {
		if !nodes[r.NodeID].DataMayLeave {
			t.Errorf("its node is missing, or not marked: %+v", r)
		}
	}
	held := api.GraphSize{
		Nodes: len(g.Nodes), Edges: len(g.Edges), HighRiskPaths: len(g.HighRiskPaths), FlowRisks: len(g.FlowRisks),
	}
	if g.Truncated != (held != g.Totals) {
		t.Errorf("holds %+v of %+v, and truncated is %t", held, g.Totals, g.Truncated)
	}
	encoded, err := json.Marshal(g) // This encoder escapes the most.
	if err != nil || len(encoded) >= 2_000_000 || g.CalculatedAt != nil {
		t.Errorf("%d bytes, calculated at %v: %v", len(encoded), g.CalculatedAt, err)
	}
	return len(encoded)
}
