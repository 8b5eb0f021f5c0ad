package api

import "time"

// A Graph is who can reach what. If the whole is too large for a reply, it holds the riskiest part.
type Graph struct {
	Nodes         []Node     `json:"nodes"`
	Edges         []Edge     `json:"edges"`
	HighRiskPaths []Path     `json:"high_risk_paths" doc:"Riskiest first."`
	FlowRisks     []FlowRisk `json:"flow_risks,omitempty" doc:"Who holds all three flow facts, unguarded first."`
	Totals        GraphSize  `json:"totals" doc:"Of the whole graph."`
	Truncated     bool       `json:"truncated"`
	CalculatedAt  *time.Time `json:"calculated_at,omitzero"`
}

// GraphSize counts a graph's parts.
type GraphSize struct {
	Nodes         int `json:"nodes"`
	Edges         int `json:"edges"`
	HighRiskPaths int `json:"high_risk_paths"`
	FlowRisks     int `json:"flow_risks,omitzero"`
}

// A Node is a member of the inventory, a person or a group.
type Node struct {
	ID          string     `json:"id"`
	Type        string     `json:"type" enum:"identity,agent,model,mcp_server,tool,resource,person,group"`
	Name        string     `json:"name"`
	Mock        bool       `json:"mock,omitzero"`
	RiskScore   int        `json:"risk_score"`
	TrustState  TrustState `json:"trust_state,omitzero"`
	Class       string     `json:"privilege_class,omitzero"`
	Members     int        `json:"members,omitzero" doc:"How many people a group has. The graph may show only some of them."`
	Contained   bool       `json:"contained,omitzero" doc:"Blocked or suspended."`
	Highlighted bool       `json:"highlighted,omitzero" doc:"An unknown, unsigned or quarantined server on a high-risk path."`

	Flow         FlowFacts `json:"flow,omitzero" doc:"A tool's flow facts, if it has any."`
	DataMayLeave bool      `json:"data_may_leave,omitzero" doc:"An agent or a group that holds all three."`
}

// An Edge leads from what acts to what it reaches.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	Type string `json:"type" enum:"runs_as,uses,exposes,may_call,accesses,belongs_to,member_of"`
}

// A Path is a chain of nodes along which harm could be done.
type Path struct {
	Nodes     []string `json:"nodes"`
	RiskScore int      `json:"risk_score"`
	Reasons   []string `json:"reasons"`
}

// A FlowRisk is an agent or a group whose tools, between them, have all three flow facts.
type FlowRisk struct {
	NodeID  string `json:"node_id" doc:"Its node in the graph."`
	Name    string `json:"name"`
	AgentID string `json:"agent_id,omitzero"`
	Group   string `json:"group,omitzero"`

	ReadsOutside SomeTools `json:"reads_outside"`
	ReadsPrivate SomeTools `json:"reads_private"`
	SendsOutside SomeTools `json:"sends_outside"`

	Unguarded string     `json:"unguarded,omitzero" doc:"Why POL-010 would not ask anybody. Absent if it would."`
	Remedy    FlowRemedy `json:"remedy"`
}

// SomeTools counts tools, and names the first few.
type SomeTools struct {
	Count int      `json:"count"`
	Keys  []string `json:"keys" doc:"At most five."`
}

// Unnamed returns how many of the tools are only counted.
func (t SomeTools) Unnamed() int { return t.Count - len(t.Keys) }

// A FlowRemedy is the fewest permissions whose removal ends a FlowRisk.
type FlowRemedy struct {
	Text      string       `json:"text" doc:"The advice in words."`
	Ends      string       `json:"ends" enum:"reads_outside,reads_private,sends_outside" doc:"The fact that it takes away."`
	Count     int          `json:"count" doc:"How many permissions must go. It is 1 wherever one is enough."`
	Remove    []ToolAccess `json:"remove" doc:"The first twenty of them."`
	ToolsLost int          `json:"tools_lost" doc:"How many tools the agent or group could then no longer call."`
}

// Unnamed returns how many of the permissions are only counted.
func (r FlowRemedy) Unnamed() int { return r.Count - len(r.Remove) }

// A ToolAccess is one thing that opens tools: an agent's permission, a group's pattern or a platform's connection.
type ToolAccess struct {
	PermissionID string `json:"permission_id,omitzero" doc:"An agent's permission, which DELETE /permissions/{id} revokes."`
	Group        string `json:"group,omitzero" doc:"The group that has the pattern among its tools. It may be everyone."`
	Tool         string `json:"tool,omitzero" doc:"The key or pattern of that permission or group."`
	ServerID     string `json:"mcp_server_id,omitzero" doc:"A server that the agent's platform connects it to."`
	Server       string `json:"mcp_server,omitzero" doc:"That server's name."`
}
