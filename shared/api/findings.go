package api

import "time"

// The kinds of finding.
const (
	FindingPoisoning       = "tool_poisoning"
	FindingInvisible       = "invisible_characters"
	FindingShadowing       = "tool_shadowing"
	FindingLookalike       = "lookalike_name"
	FindingChange          = "capability_change"
	FindingUnownedAgent    = "unowned_agent"
	FindingPrivilegedGrant = "privileged_permission"
	FindingDataMayLeave    = "data_may_leave"
)

// The severities, and the statuses, of a finding.
const (
	SeverityLow    = "low"
	SeverityMedium = "medium"
	SeverityHigh   = "high"

	FindingOpen      = "open"
	FindingResolved  = "resolved"
	FindingDismissed = "dismissed"
)

// A Finding is something that a person should look at.
type Finding struct {
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Rule     string `json:"rule,omitzero" doc:"Which check of its kind."`
	Severity string `json:"severity" enum:"low,medium,high"`
	Title    string `json:"title"`
	Detail   string `json:"detail"`
	Mock     bool   `json:"mock"`

	AgentID  string `json:"agent_id,omitzero"`
	ServerID string `json:"mcp_server_id,omitzero"`
	ToolID   string `json:"tool_id,omitzero"`
	Group    string `json:"group,omitzero"`

	Digest  string       `json:"digest,omitzero" doc:"Of a definition that a request saw."`
	Changes []ToolChange `json:"changes,omitempty" doc:"Of a capability_change. The detail says if there are more."`

	FlowRisk *FlowRisk `json:"flow_risk,omitzero" doc:"Of a data_may_leave, as it was when the finding was last open."`

	Status   string     `json:"status" enum:"open,resolved,dismissed"`
	OpenedAt time.Time  `json:"opened_at"`
	ClosedAt *time.Time `json:"closed_at,omitzero"`
	ClosedBy string     `json:"closed_by,omitzero" doc:"The key that closed it. Absent if it ceased to apply."`
	Reason   string     `json:"reason,omitzero"`
}

// A ToolChange is one difference between two listings of a server.
type ToolChange struct {
	Tool   string `json:"tool"`
	Change string `json:"change" enum:"added,removed,changed"`
	Field  string `json:"field,omitzero"`
	Before string `json:"before,omitzero" doc:"If it is long, only around where it differs."`
	After  string `json:"after,omitzero"`
}

// FindingPatch closes a finding, or opens it again.
type FindingPatch struct {
	Status string `json:"status" enum:"open,resolved,dismissed"`
	Justified
}
