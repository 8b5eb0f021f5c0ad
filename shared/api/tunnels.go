package api

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// TunnelSpec is a tunnel to create.
type TunnelSpec struct {
	Name string `json:"name" minLength:"1" maxLength:"63" doc:"Lower-case letters, digits and hyphens."`
}

// TunnelState is what is stored of a tunnel, and what its evidence holds.
type TunnelState struct {
	ID        string     `json:"id" doc:"A name that is created again has a new id."`
	Name      string     `json:"name"`
	CreatedAt time.Time  `json:"created_at"`
	CreatedBy string     `json:"created_by"`
	RevokedAt *time.Time `json:"revoked_at,omitzero"`
}

// A Tunnel leads to servers that the gateway cannot dial.
type Tunnel struct {
	TunnelState
	Connected  bool              `json:"connected" doc:"A connector has been heard from in the last 50 seconds."`
	LastSeenAt *time.Time        `json:"last_seen_at"`
	Connectors []TunnelConnector `json:"connectors" doc:"Those that are connected."`
	Servers    []TunnelServer    `json:"servers" doc:"Those that are registered, and that its connectors have."`
}

// CreatedTunnel is a new tunnel with the token of its connectors, which is shown only once.
type CreatedTunnel struct {
	Tunnel
	Token string `json:"token"`
}

// A TunnelConnector is one running `toolgate tunnel`.
type TunnelConnector struct {
	ID         string    `json:"id"`
	Host       string    `json:"host" doc:"What it says that its machine is called."`
	LastSeenAt time.Time `json:"last_seen_at"`
	Servers    []string  `json:"servers"`
}

// A TunnelServer is a server behind a tunnel.
type TunnelServer struct {
	Name          string     `json:"name" doc:"Its name in the connector's file."`
	URL           string     `json:"url" doc:"tunnel://NAME/SERVER, for an integration's config.url."`
	Online        bool       `json:"online" doc:"A connected connector has it."`
	ToolPrefix    string     `json:"tool_prefix" doc:"Its integration's, or until then a valid and free one."`
	IntegrationID string     `json:"integration_id,omitzero" doc:"Set once it is registered."`
	ServerID      string     `json:"mcp_server_id,omitzero" doc:"Set once it has been discovered."`
	TrustState    TrustState `json:"trust_state,omitzero" enum:"approved,unknown,unsigned,quarantined,unregistered"`
}

// Registered reports whether an integration names the server.
func (s TunnelServer) Registered() bool { return s.IntegrationID != "" }

// Dependants returns the registered servers, which a revocation cuts off.
func (t Tunnel) Dependants() []TunnelServer {
	return slices.DeleteFunc(slices.Clone(t.Servers), func(s TunnelServer) bool { return !s.Registered() })
}

// Status says in a word whether the tunnel can be used: connected, offline or revoked.
func (t Tunnel) Status() string {
	switch {
	case t.RevokedAt != nil:
		return "revoked"
	case t.Connected:
		return "connected"
	}
	return "offline"
}

// Server returns the server that the tunnel's connectors know by a name.
func (t Tunnel) Server(name string) (TunnelServer, error) {
	i := slices.IndexFunc(t.Servers, func(s TunnelServer) bool { return s.Name == name })
	if i < 0 {
		return TunnelServer{}, NotFound("server behind this tunnel called", name)
	}
	return t.Servers[i], nil
}

// RegisterTunnelServer starts a discovery run of a server. If the server is not registered, it first adds an
// integration that is named after the server's ToolPrefix, with the credential, which may be nil.
func (c Client) RegisterTunnelServer(ctx context.Context, s TunnelServer, credential *CredentialRef) (Run, error) {
	if s.Registered() {
		return c.Discover(ctx, s.IntegrationID, RunRequest{})
	}
	url, err := jsontext.AppendQuote(nil, s.URL)
	if err != nil {
		return Run{}, err
	}
	spec := IntegrationSpec{Kind: KindMCP, Name: s.ToolPrefix, Config: Config{"url": url}, CredentialRef: credential}
	added, err := c.CreateIntegration(ctx, spec)
	if err != nil {
		return Run{}, err
	}
	return c.Discover(ctx, added.ID, RunRequest{})
}
