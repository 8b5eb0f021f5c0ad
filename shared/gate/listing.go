package gate

import (
	"context"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/mcpclient"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// A Lister decides which tools of a request's servers a model is shown, as the request began.
//
// It reads only the tools in registry.Overrides, so its cost does not grow with a server.
// It therefore cannot tell whether a definition is the reviewed one. That is settled when the tool is called.
type Lister struct {
	caller    *auth.Caller
	grants    wantedGrants
	overrides map[*Server]*table.WantedRows[registry.Tool]
}

// WantLister adds a Lister's reads to a batch.
func WantLister(b *table.Batch, caller *auth.Caller, servers []*Server) *Lister {
	l := &Lister{caller: caller, overrides: map[*Server]*table.WantedRows[registry.Tool]{}}
	if len(servers) > 0 {
		l.grants = wantGrants(b, caller)
	}
	for _, server := range servers {
		if len(server.Trust.candidates) > 0 {
			l.overrides[server] = registry.Overrides.WantUnder(b, caller.Org.ID, registry.HostPrefixOf(server.ID))
		}
	}
	return l
}

// Decide shows visit the decision about each tool that one of the servers lists.
// A tool is shown if its verdict is Allow. The decision is valid only during the visit.
func (l *Lister) Decide(server *Server, tools []*mcpclient.Tool, visit func(*mcpclient.Tool, *Decision)) {
	// The credential was checked when the server was opened, a moment ago. That need not be done for each tool.
	unchecked := *server
	unchecked.Secret, unchecked.Connection = nil, Consent{}
	f := &Facts{
		purpose: Listing,
		call:    Call{Kind: ToolCall, Door: api.DoorChat, Caller: l.caller, Server: &unchecked},
		grants:  l.grants.set(),
		trust:   server.Trust,
	}
	if overrides := l.overrides[server]; overrides != nil {
		f.toolRows = map[string]*registry.Tool{}
		for _, row := range overrides.Rows() {
			f.toolRows[row.Value.Key] = &row.Value
		}
	}
	for _, tool := range tools {
		f.tool = factsOfDefinition(tool)
		visit(tool, Decide(f))
	}
}

// A Catalogue decides which of the registry's tools an MCP client is shown. It contacts no server.
type Catalogue struct {
	gate     *Gate
	caller   *auth.Caller
	snapshot *Snapshot
}

// LoadCatalogue reads an organisation's servers, tools and vault bindings, in one round trip.
func (g *Gate) LoadCatalogue(ctx context.Context, caller *auth.Caller) (*Catalogue, error) {
	var b table.Batch
	org := caller.Org.ID
	grants := wantGrants(&b, caller)
	servers := registry.Servers.WantUnder(&b, org, "")
	tools := registry.Tools.WantUnder(&b, org, "")
	secrets := vault.WantAll(&b, org)
	if err := g.store.Read(ctx, &b); err != nil {
		return nil, err
	}
	snapshot := NewSnapshot(&registry.Inventory{
		Org: caller.Org, Servers: servers.Rows(), Tools: tools.Rows(), Grants: grants.set(),
	})
	snapshot.secrets = secrets.Rows()
	return &Catalogue{g, caller, snapshot}, nil
}

// Servers returns the servers that the caller could be shown tools of, in order of id:
// those that exist, and whose vault secret, if they have one, it may use.
// A per-user server needs no connection yet, since a call is what leads to one.
func (c *Catalogue) Servers() []*api.Server {
	return slices.DeleteFunc(c.snapshot.servers.Sorted(), func(server *api.Server) bool {
		f := &Facts{call: Call{Caller: c.caller, Server: new(Server)}}
		return !server.Live() || server.Mock || !c.useServer(f, server) || !secretInForce(f)
	})
}

// Tools returns those tools of the servers that the caller is shown, in order of key.
// That is as far as their rows can tell: ask Shows of each, once its definition has been read.
func (c *Catalogue) Tools(servers []*api.Server) []*api.Tool {
	return c.shownOfKind(api.KindTool, servers)
}

func (c *Catalogue) shownOfKind(kind api.ToolKind, servers []*api.Server) []*api.Tool {
	wanted := map[string]bool{}
	for _, server := range servers {
		wanted[server.ID] = true
	}
	var tools []*api.Tool
	for _, row := range c.snapshot.tools {
		if wanted[row.ServerID] && api.KindOfName(row.Name) == kind && c.Shows(&row.Tool, nil) {
			tools = append(tools, &row.Tool)
		}
	}
	slices.SortFunc(tools, func(a, b *api.Tool) int { return strings.Compare(a.Key, b.Key) })
	return tools
}

// Shows reports whether the caller is shown a tool. The definition is nil if it has not been read.
func (c *Catalogue) Shows(tool *api.Tool, definition *mcpclient.Tool) bool {
	f := c.snapshot.newFacts(Listing, Call{Kind: kindFor(tool.Name), Door: api.DoorMCP, Caller: c.caller, Key: tool.Key})
	if c.snapshot.setToolByKey(f) != nil && !c.useServer(f, f.trust.Registered) {
		return false
	}
	f.tool.definition = definition
	return Decide(f).Verdict == api.Allow
}

// Server returns the server of one of the catalogue's tools.
func (c *Catalogue) Server(tool *api.Tool) *api.Server { return c.snapshot.servers.Get(tool.ServerID) }

// useServer gives the facts a registered server's URL and vault secret. It reports whether the URL can be read.
func (c *Catalogue) useServer(f *Facts, server *api.Server) bool {
	u, err := c.gate.parseURL(server.URL)
	f.call.Server.URL = u
	c.snapshot.useSecret(f, SharedSecret(server))
	return err == nil
}
