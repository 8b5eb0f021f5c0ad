// Package toolbox is the tools of one request's MCP servers, and the names by which a model knows them.
package toolbox

import (
	"cmp"
	"fmt"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/upstream"
)

// A Box holds a request's tools. Only Refresh changes them.
type Box struct {
	servers []*server
	// byAlias has every listed tool. One that a model calls without having
	// been shown it still goes to the gate, which denies it and keeps evidence.
	byAlias  map[string]*Tool
	offered  []*Tool // Those that a model is shown, or can find.
	deferred deferred

	// These are for Refresh.
	lister *gate.Lister
	taken  map[string]bool // The names that no new tool may have.
	warned []conv.Warning
}

type server struct {
	*upstream.Connection
	spec  conv.Server
	tools map[string]*Tool // By the server's names for them.

	aliases map[string]string // Those that its tools had before its list changed, by name.
}

// Empty reports whether the request names no server.
func (b *Box) Empty() bool { return len(b.servers) == 0 }

// LiftLosses lets privileged calls through again at each server whose lost session a result has told of.
func (b *Box) LiftLosses() {
	for _, s := range b.servers {
		s.Session.LiftLoss()
	}
}

// ByAlias returns the tool that a model means by a name, offered or not, or nil.
func (b *Box) ByAlias(alias string) *Tool { return b.byAlias[alias] }

// Find returns a server's tool, or nil.
func (b *Box) Find(server, tool string) *Tool {
	for _, s := range b.servers {
		if s.Name == server {
			return s.tools[tool]
		}
	}
	return nil
}

// Origin returns the name by which policies know the server of a tool that a
// history names, and whether that server is quarantined.
func (b *Box) Origin(server, tool string) (prefix string, quarantined bool) {
	if t := b.Find(server, tool); t != nil {
		return t.prefix, t.server.Trust.State == api.TrustQuarantined
	}
	return fmt.Sprintf("%.200s", server), false
}

// offer returns a tool that is among those offered, and so has been adapted.
func (t *Tool) offer() conv.Tool {
	d := t.definition
	adapted, _ := d.Adapted()
	return conv.Tool{
		Name: t.Alias, Description: cmp.Or(d.Description, d.Title), Schema: adapted.Schema,
		Server: t.server.Name, ServerTool: d.Name,
	}
}

// Offer returns the tools to show a model, after the caller's own. Those loaded
// come last, so that loading one changes as little of a cached prompt as it can.
func (b *Box) Offer(own []conv.Tool, loaded []Ref) []conv.Tool {
	tools := append(make([]conv.Tool, 0, len(own)+b.Fixed()+len(loaded)), own...)
	for _, t := range b.offered {
		if !t.Deferred {
			tools = append(tools, t.offer())
		}
	}
	if b.Searches() {
		tools = append(tools, b.searchTool())
	}
	for _, ref := range loaded {
		if t := b.Find(ref.Server, ref.Tool); t != nil && t.Deferred {
			tools = append(tools, t.offer())
		}
	}
	return tools
}

// Listings returns, by server, the tools that a model is shown or can find.
func (b *Box) Listings() []conv.Listing {
	var listings []conv.Listing
	for _, s := range b.servers {
		listing := conv.Listing{Server: s.Name}
		if s.Skipped != nil {
			listing.Error = s.Skipped.Error()
		}
		for _, t := range b.offered {
			if d := t.definition; t.server == s {
				listing.Tools = append(listing.Tools, conv.Listed{Name: d.Name, Description: d.Description, Schema: d.Offered()})
			}
		}
		listings = append(listings, listing)
	}
	return listings
}

// Named returns the aliases of the offered tools that have this alias, this name, or this SERVER.TOOL.
func (b *Box) Named(name string) []string {
	var aliases []string
	for _, t := range b.offered {
		if ref := t.Ref(); name == t.Alias || name == ref.Tool || name == ref.Server+"."+ref.Tool {
			aliases = append(aliases, t.Alias)
		}
	}
	return aliases
}
