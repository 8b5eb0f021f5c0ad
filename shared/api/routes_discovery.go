package api

import "net/http"

// The routes of integrations.
var (
	ListConnectors = declare[Page, List[Connector]](Operation{
		ID: "list-connectors", Method: http.MethodGet, Path: "/connectors",
		Summary: "List the kinds of integration",
		Needs:   []Permission{InventoryRead, InventoryWrite},
	})
	CreateIntegration = declare[Creation[IntegrationSpec], Integration](Operation{
		ID: "create-integration", Method: http.MethodPost, Path: "/integrations", Status: http.StatusCreated,
		Summary: "Add a source to discover",
		Needs:   []Permission{InventoryWrite},
	})
	ListIntegrations = declare[Page, List[Integration]](Operation{
		ID: "list-integrations", Method: http.MethodGet, Path: "/integrations",
		Summary: "List integrations",
		Needs:   []Permission{InventoryRead, InventoryWrite},
	})
	GetIntegration = declare[ByID, Integration](Operation{
		ID: "get-integration", Method: http.MethodGet, Path: "/integrations/{id}",
		Summary: "Describe an integration",
		Needs:   []Permission{InventoryRead, InventoryWrite},
	})
	UpdateIntegration = declare[Change[IntegrationPatch], Integration](Operation{
		ID: "update-integration", Method: http.MethodPatch, Path: "/integrations/{id}",
		Summary: "Change an integration, or rotate its credential",
		Needs:   []Permission{InventoryWrite},
	})
	RevokeIntegration = declare[Change[*Reason], Integration](Operation{
		ID: "revoke-integration", Method: http.MethodPost, Path: "/integrations/{id}/revoke",
		Summary: "Revoke an integration's credential",
		Needs:   []Permission{InventoryControl},
	})
	DeleteIntegration = declare[Removal, Integration](Operation{
		ID: "delete-integration", Method: http.MethodDelete, Path: "/integrations/{id}",
		Summary: "Delete an integration",
		Needs:   []Permission{InventoryWrite},
	})
)

// The routes of discovery runs.
var (
	StartRun = declare[RunStart, Run](Operation{
		ID: "start-discovery-run", Method: http.MethodPost, Path: "/integrations/{id}/discover",
		Status: http.StatusAccepted, Summary: "Start a discovery run",
		Needs: []Permission{InventoryWrite},
	})
	ListRuns = declare[RunQuery, List[Run]](Operation{
		ID: "list-discovery-runs", Method: http.MethodGet, Path: "/discovery-runs",
		Summary: "List runs, latest first",
		Needs:   []Permission{InventoryRead, InventoryWrite},
	})
	GetRun = declare[ByID, Run](Operation{
		ID: "get-discovery-run", Method: http.MethodGet, Path: "/discovery-runs/{id}",
		Summary: "Describe a run",
		Needs:   []Permission{InventoryRead, InventoryWrite},
	})
)

// RunStart is the request of StartRun.
type RunStart struct {
	ID             string `path:"id"` // The integration's.
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"500" doc:"The same as idempotency_key."`
	Body           *RunRequest
}

// RunQuery is the request of ListRuns.
type RunQuery struct {
	Page
	IntegrationID string `query:"integration_id"`
	Status        string `query:"status" enum:"running,succeeded,failed"`
}

// The routes of findings and the graph.
var (
	ListFindings = declare[FindingQuery, List[Finding]](Operation{
		ID: "list-findings", Method: http.MethodGet, Path: "/findings",
		Summary: "List findings",
		Needs:   []Permission{InventoryRead},
	})
	GetFinding = declare[ByID, Finding](Operation{
		ID: "get-finding", Method: http.MethodGet, Path: "/findings/{id}",
		Summary: "Describe a finding",
		Needs:   []Permission{InventoryRead},
	})
	UpdateFinding = declare[Change[FindingPatch], Finding](Operation{
		ID: "update-finding", Method: http.MethodPatch, Path: "/findings/{id}",
		Summary: "Resolve, dismiss or reopen a finding",
		Needs:   []Permission{InventoryControl},
	})
	GetGraph = declare[NoInput, Graph](Operation{
		ID: "get-graph", Method: http.MethodGet, Path: "/graph",
		Summary: "Read the Agent Security Graph",
		Needs:   []Permission{InventoryRead},
	})
)

// FindingQuery is the request of ListFindings.
type FindingQuery struct {
	Page
	Status   string `query:"status" enum:"open,resolved,dismissed"`
	Kind     string `query:"kind"`
	Severity string `query:"severity" enum:"low,medium,high"`
	AgentID  string `query:"agent_id"`
	ServerID string `query:"mcp_server_id"`
	ToolID   string `query:"tool_id"`
	Group    string `query:"group"`
}
