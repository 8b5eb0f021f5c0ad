package api

import "net/http"

// The routes of tunnels. Connectors use others, which package tunnel has.
var (
	CreateTunnel = declare[Creation[TunnelSpec], CreatedTunnel](Operation{
		ID: "create-tunnel", Method: http.MethodPost, Path: "/tunnels", Status: http.StatusCreated,
		Summary: "Create a tunnel, whose token is shown only once. To reuse a name also takes vault:write",
		Needs:   []Permission{InventoryControl},
	})
	ListTunnels = declare[Page, List[Tunnel]](Operation{
		ID: "list-tunnels", Method: http.MethodGet, Path: "/tunnels",
		Summary: "List tunnels, with what is connected",
		Needs:   []Permission{InventoryRead, InventoryWrite, InventoryControl},
	})
	GetTunnel = declare[ByName, Tunnel](Operation{
		ID: "get-tunnel", Method: http.MethodGet, Path: "/tunnels/{name}",
		Summary: "Describe a tunnel, its connectors and its servers",
		Needs:   []Permission{InventoryRead, InventoryWrite, InventoryControl},
	})
	RevokeTunnel = declare[NamedRemoval, Tunnel](Operation{
		ID: "revoke-tunnel", Method: http.MethodDelete, Path: "/tunnels/{name}",
		Summary: "Revoke a tunnel's token, which cuts off its servers",
		Needs:   []Permission{InventoryControl},
	})
)
