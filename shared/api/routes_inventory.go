package api

import "net/http"

// The routes of MCP servers.
var (
	ListServers = declare[ServerQuery, List[Server]](Operation{
		ID: "list-mcp-servers", Method: http.MethodGet, Path: "/mcp-servers",
		Summary: "List MCP servers",
		Needs:   []Permission{InventoryRead},
	})
	GetServer = declare[ByID, Server](Operation{
		ID: "get-mcp-server", Method: http.MethodGet, Path: "/mcp-servers/{id}",
		Summary: "Describe an MCP server",
		Needs:   []Permission{InventoryRead},
	})
	UpdateServer = declare[Change[ServerPatch], Server](Operation{
		ID: "update-mcp-server", Method: http.MethodPatch, Path: "/mcp-servers/{id}",
		Summary: "Set a server's trust, block, vault secret or timeout",
		Needs:   []Permission{InventoryControl},
	})
	DeleteServer = declare[Removal, Server](Operation{
		ID: "delete-mcp-server", Method: http.MethodDelete, Path: "/mcp-servers/{id}",
		Summary: "Remove a server and its tools",
		Needs:   []Permission{InventoryControl},
	})
)

// ServerQuery is the request of ListServers.
type ServerQuery struct {
	ItemQuery
	TrustState   string `query:"trust_state" enum:"approved,unknown,unsigned,quarantined,unregistered"`
	AwaitsReview string `query:"awaits_review" enum:"true,false" doc:"It is unknown, or is reviewed and has changed since."`
}

// The routes of tools.
var (
	ListTools = declare[ToolQuery, List[DefinedTool]](Operation{
		ID: "list-tools", Method: http.MethodGet, Path: "/tools",
		Summary: "List tools, with their definitions",
		Needs:   []Permission{InventoryRead},
	})
	GetTool = declare[ByID, DefinedTool](Operation{
		ID: "get-tool", Method: http.MethodGet, Path: "/tools/{id}",
		Summary: "Describe a tool",
		Needs:   []Permission{InventoryRead},
	})
	UpdateTool = declare[Change[ToolPatch], Tool](Operation{
		ID: "update-tool", Method: http.MethodPatch, Path: "/tools/{id}",
		Summary: "Reclassify or block a tool",
		Needs:   []Permission{InventoryControl},
	})
	DeleteTool = declare[Removal, Tool](Operation{
		ID: "delete-tool", Method: http.MethodDelete, Path: "/tools/{id}",
		Summary: "Remove a tool",
		Needs:   []Permission{InventoryControl},
	})
)

// AllKinds is the Kind of a ToolQuery for tools and content together.
const AllKinds = "all"

// ToolQuery is the request of ListTools.
type ToolQuery struct {
	ItemQuery
	Key      string `query:"key"`
	Kind     string `query:"kind" enum:"tool,resources,prompt,instructions,all" doc:"By default tool, unless a key is given."`
	ServerID string `query:"mcp_server_id"`
	Class    string `query:"privilege_class" enum:"read,write,destructive,financial,admin"`

	ReadsOutside string `query:"reads_outside" enum:"true,false"`
	ReadsPrivate string `query:"reads_private" enum:"true,false"`
	SendsOutside string `query:"sends_outside" enum:"true,false"`
	Held         string `query:"held" enum:"true,false"`
}

// The routes of agents.
var (
	RegisterAgent = declare[Creation[AgentSpec], Agent](Operation{
		ID: "register-agent", Method: http.MethodPost, Path: "/agents", Status: http.StatusCreated,
		Summary: "Register an agent",
		Needs:   []Permission{InventoryWrite},
	})
	ListAgents = declare[AgentQuery, List[Agent]](Operation{
		ID: "list-agents", Method: http.MethodGet, Path: "/agents",
		Summary: "List agents",
		Needs:   []Permission{InventoryRead},
	})
	GetAgent = declare[ByID, Agent](Operation{
		ID: "get-agent", Method: http.MethodGet, Path: "/agents/{id}",
		Summary: "Describe an agent",
		Needs:   []Permission{InventoryRead},
	})
	UpdateAgent = declare[Change[AgentPatch], Agent](Operation{
		ID: "update-agent", Method: http.MethodPatch, Path: "/agents/{id}",
		Summary: "Suspend an agent, or set its owner or tools",
		Needs:   []Permission{InventoryControl},
	})
	DeleteAgent = declare[Removal, Agent](Operation{
		ID: "delete-agent", Method: http.MethodDelete, Path: "/agents/{id}",
		Summary: "Remove an agent",
		Needs:   []Permission{InventoryControl},
	})
)

// AgentQuery is the request of ListAgents.
type AgentQuery struct {
	ItemQuery
	Status string `query:"status" enum:"active,suspended"`
}

// The routes of the permissions of agents and identities.
var (
	GrantPermission = declare[Submission[GrantSpec], Grant](Operation{
		ID: "grant-permission", Method: http.MethodPost, Path: "/permissions", Status: http.StatusCreated,
		Summary: "Let an agent call tools",
		Needs:   []Permission{InventoryControl},
	})
	ListPermissions = declare[GrantQuery, List[Grant]](Operation{
		ID: "list-permissions", Method: http.MethodGet, Path: "/permissions",
		Summary: "List permissions",
		Needs:   []Permission{InventoryRead},
	})
	GetPermission = declare[ByID, Grant](Operation{
		ID: "get-permission", Method: http.MethodGet, Path: "/permissions/{id}",
		Summary: "Describe a permission",
		Needs:   []Permission{InventoryRead},
	})
	RevokePermission = declare[Removal, Grant](Operation{
		ID: "revoke-permission", Method: http.MethodDelete, Path: "/permissions/{id}",
		Summary: "Revoke an agent's permission",
		Needs:   []Permission{InventoryControl},
	})
)

// GrantQuery is the request of ListPermissions.
type GrantQuery struct {
	Page
	AgentID    string `query:"agent_id"`
	IdentityID string `query:"identity_id"`
	Status     string `query:"status" enum:"active,removed,revoked,all" default:"active"`
}

// AssetRoutes are the routes of one kind of Asset.
type AssetRoutes struct {
	List   Route[ItemQuery, List[Asset]]
	Get    Route[ByID, Asset]
	Delete Route[Removal, Asset]
}

// The routes of the three kinds of asset, which differ only in their names.
var (
	ModelAssets    = declareAssets("model", "models")
	ResourceAssets = declareAssets("resource", "resources")
	IdentityAssets = declareAssets("identity", "identities")
)

func declareAssets(noun, plural string) AssetRoutes {
	return AssetRoutes{
		List: declare[ItemQuery, List[Asset]](Operation{
			ID: "list-" + plural, Method: http.MethodGet, Path: "/" + plural,
			Summary: "List " + plural,
			Needs:   []Permission{InventoryRead},
		}),
		Get: declare[ByID, Asset](Operation{
			ID: "get-" + noun, Method: http.MethodGet, Path: "/" + plural + "/{id}",
			Summary: "Describe one " + noun,
			Needs:   []Permission{InventoryRead},
		}),
		Delete: declare[Removal, Asset](Operation{
			ID: "delete-" + noun, Method: http.MethodDelete, Path: "/" + plural + "/{id}",
			Summary: "Remove one " + noun,
			Needs:   []Permission{InventoryControl},
		}),
	}
}
