package reconcile

import (
	"maps"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/inspect"
	"toolgate/shared/registry"
)

const (
	reasonChanged  = "Its tools have changed since it was reviewed."
	reasonHeld     = reasonChanged + " The new and changed ones are held until it is reviewed again."
	reasonReturned = "Its tools are again those that were reviewed."

	reasonBeyondReview = "It offers more than its review could cover. That is held until it is reviewed again."
)

// isAsReviewed reports whether a listing is the one that the server's last review was of. The hash alone would
// miss a new prefix, and a tool that a person deleted before approving the rest.
func (l listing) isAsReviewed(server *api.Server) bool {
	if server.Review == nil || server.TrustState == api.TrustQuarantined {
		return false
	}
	// A per_user server loses a tool only when a person deletes it, which changes its hash and leaves its review.
	if l.hash() != server.Review.CapabilityHash && server.Auth != api.PerUser {
		return false
	}
	for key, tool := range l.now {
		if before := l.before[key]; before == nil || !before.WasReviewedAs(server, tool.Digest) {
			return false
		}
	}
	return true
}

// holdsChangedTools reports whether a change leaves the server its trust state.
func holdsChangedTools(server *api.Server) bool {
	return server.OnChange == api.OnChangeTool && server.TrustState.Reviewed()
}

// stopChanged stores a server whose tools are about to change, so that the gate trusts none of the new definitions.
func (p *Planner) stopChanged(server *api.Server) {
	if !holdsChangedTools(server) {
		p.distrust(server, reasonChanged)
		return
	}
	p.hold(server, reasonHeld)
}

// hold stores a server that keeps its trust state in a generation that its review does not cover.
func (p *Planner) hold(server *api.Server, reason string) {
	if registry.Put(p.Changes, registry.Servers, p.Servers, server.ID, *server) {
		registry.Record(p.Changes, evidence.ServerChanged, server.ID, reason, *server)
		p.Notef("Hold the new and changed tools of the MCP server %s", inspect.Visible(server.Name))
	}
}

// restore stores a server whose definitions are the reviewed ones again, in the state that the review gave it.
// The findings of the changes in between are resolved, and stay to be read.
func (p *Planner) restore(server api.Server) {
	was := server.TrustState
	server.TrustState, server.ChangeFinding, server.HeldTools = server.Review.TrustState, "", 0
	registry.Put(p.Changes, registry.Servers, p.Servers, server.ID, server)
	if was == server.TrustState {
		registry.Record(p.Changes, evidence.ServerChanged, server.ID, reasonReturned, server)
	} else {
		p.RecordTrust(server, reasonReturned)
	}
	p.Notef("Return the MCP server %s to its review, as %s", inspect.Visible(server.Name), server.TrustState)
	for _, f := range p.OpenFindings(server.ID) {
		p.ResolveFinding(f, reasonReturned)
	}
}

// restoreTrust is restore for a server that also has definitions beyond its review. It goes on awaiting the next.
func (p *Planner) restoreTrust(server api.Server) {
	was := server.TrustState
	server.TrustState = server.Review.TrustState
	registry.Put(p.Changes, registry.Servers, p.Servers, server.ID, server)
	if was != server.TrustState {
		p.RecordTrust(server, reasonReturned)
		p.Notef("Return the MCP server %s to its review, as %s", inspect.Visible(server.Name), server.TrustState)
	}
}

// settleHolds unmarks the tools that are no longer held, and gives each server the number of those that are.
// A review writes only the server's row, since it may have thousands of tools.
func (p *Planner) settleHolds() {
	held := map[string]int{}
	for _, id := range slices.Sorted(maps.Keys(p.Tools)) {
		if !p.Tools[id].Value.Held {
			continue
		}
		tool := p.Tools[id].Value
		server, _ := p.Servers.Stored(tool.ServerID)
		switch {
		case !tool.HeldBy(&server):
			tool.Held = false
			p.PutTool(tool)
		case !tool.Kind.IsContent():
			held[server.ID]++
		}
	}
	for _, stored := range p.Servers.Sorted() {
		if server := *stored; server.HeldTools != held[server.ID] {
			server.HeldTools = held[server.ID]
			registry.Put(p.Changes, registry.Servers, p.Servers, server.ID, server)
		}
	}
}
