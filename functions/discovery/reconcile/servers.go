package reconcile

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"

	"toolgate/functions/discovery/adapter"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/evidence"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
	"toolgate/shared/registry"
)

// A listing is a server's tools and content by key: as reported now, and as stored.
type listing struct {
	now    map[string]*mcpclient.Tool
	before map[string]*registry.Tool

	namesakes map[string][]*registry.Tool // By name: the stored tools that these may succeed.
}

func (l listing) hash() string { return mcpclient.CapabilityHash(slices.Collect(maps.Values(l.now))) }

// differs reports whether any tool is not stored as it is now listed. The hash
// alone would miss a new prefix, and a tool that a person deleted before approving the rest.
func (l listing) differs() bool {
	for key, tool := range l.now {
		if before := l.before[key]; before == nil || !before.Live() || before.Digest != tool.Digest {
			return true
		}
	}
	return false
}

func (p *Planner) servers(ctx context.Context, found []adapter.Server) error {
	reported, urls := map[string]adapter.Server{}, map[string]*url.URL{}
	for _, server := range found {
		u, err := egress.ParseServer(server.URL)
		if err != nil {
			return adapter.Errorf("The URL of the MCP server %.200s cannot be used: %v.", server.Name, err)
		}
		id := registry.ServerID(p.Org, u)
		reported[id], urls[id] = server, u
	}
	stored := p.toolsByServer()
	// Those that have gone come first, since an integration whose URL has changed takes its keys along.
	for _, server := range p.Servers.Sorted() {
		if _, still := reported[server.ID]; !still && server.IntegrationID == p.Integration.ID && server.Present {
			p.retire(*server, stored[server.ID])
		}
	}
	for _, id := range slices.Sorted(maps.Keys(reported)) {
		if err := p.server(ctx, id, urls[id], reported[id], stored); err != nil {
			return err
		}
	}
	return nil
}

// toolsByServer returns the stored tools by their server's id, and then by key.
func (p *Planner) toolsByServer() map[string]map[string]*registry.Tool {
	stored := map[string]map[string]*registry.Tool{}
	for _, row := range p.Tools {
		tool := &row.Value
		if stored[tool.ServerID] == nil {
			stored[tool.ServerID] = map[string]*registry.Tool{}
		}
		stored[tool.ServerID][tool.Key] = tool
	}
	return stored
}

// retire marks a server as gone, last of all so that a run that dies leaves the rest for the next.
func (p *Planner) retire(server api.Server, tools map[string]*registry.Tool) {
	server.Updating, server.Review = true, nil
	p.Together(func() { p.distrust(&server, "Its integration no longer reports it.") })
	for _, key := range slices.Sorted(maps.Keys(tools)) {
		p.leaveTool(tools[key].ID, &server)
	}
	p.leave(&server.Item)
	server.ForgetListing()
	server.Updating = false
	registry.Put(p.Changes, registry.Servers, p.Servers, server.ID, server)
	p.Notef("Mark the MCP server %s as gone", inspect.Visible(server.Name))
}

// distrust stores a server, without the trust that came from a review. The review itself stays on its row.
func (p *Planner) distrust(server *api.Server, reason string) {
	was := server.TrustState
	if was.Reviewed() {
		server.TrustState = api.TrustUnknown
	}
	if registry.Put(p.Changes, registry.Servers, p.Servers, server.ID, *server) && was.Reviewed() {
		p.RecordTrust(*server, reason)
		p.Notef("Return the MCP server %s from %s to unknown", inspect.Visible(server.Name), was)
	}
}

// server stores a listing in three stages. First the server begins a generation that its review does not cover,
// and is marked as updating. Then its tools change. Last comes its new hash, and its old trust if the listing is the
// reviewed one. Wherever a run dies, no changed tool is trusted, and nobody can approve a mixture of old and new.
func (p *Planner) server(ctx context.Context, id string, u *url.URL, reported adapter.Server, stored map[string]map[string]*registry.Tool) error {
	server, _ := p.Servers.Stored(id)
	if other := p.holder(server.Item); other != nil {
		p.warnf("The MCP server at %s was left out: it belongs to the integration %s.", egress.Display(u), other.Name)
		return nil
	}
	// The integration may have been edited since the run began.
	registry.FollowAuth(&server, cmp.Or(p.Integrations.Get(p.Integration.ID), &p.Integration).IntegrationSpec)
	noteFirstAsking(&server, reported)
	var err error
	if reported.Tools, err = p.withContent(ctx, reported, stored[id]); err != nil {
		return err
	}
	if server.Auth == api.PerUser {
		if reported.Tools, err = p.withKnownTools(ctx, server, reported, stored[id]); err != nil {
			return err
		}
	}
	tools := listing{now: p.ownable(id, reported), before: stored[id]}
	if err := p.completeFlow(ctx, tools); err != nil {
		return err
	}
	hash, earlier := tools.hash(), server
	added := p.see(&server.Item, id)
	server.Name, server.URL, server.Revision = clip(reported.Name, nameChars), u.String(), reported.Revision
	if server.TrustState == "" || server.TrustState == api.TrustUnregistered {
		server.TrustState = api.TrustUnknown
	}
	var neighbours []string
	if earlier.CapabilityHash == "" { // Until its first listing is whole.
		neighbours = p.neighbours(id, u)
	}
	tools.namesakes = namesakes(stored, append(neighbours, id)...)
	contained := isFirstListing(earlier) && p.containServer(&server, neighbours, tools)
	covered := tools.withinReview(&server)
	asReviewed, beyondReview := covered.isAsReviewed(&server), len(covered.now) < len(tools.now)
	if hash != server.CapabilityHash && !onlyShrinks(server) || tools.differs() {
		if server.Review == nil { // Format 1 stored only the state.
			server.BeginReview()
		}
		var finding *api.Finding
		watched := server.TrustState != api.TrustUnknown || server.ChangeFinding != ""
		if watched && server.CapabilityHash != "" && (!asReviewed || beyondReview) {
			f, err := p.changeFinding(ctx, server, hash+reported.ToolPrefix, tools)
			if err != nil {
				return err
			}
			if asReviewed {
				f.Severity = api.SeverityLow
				f.Title = inspect.Visible(server.Name) + " offers more than its review could cover"
			}
			finding, server.ChangeFinding = &f, f.ID
		}
		server.Generation, server.Updating = nextGeneration(&server), true
		p.Together(func() {
			switch {
			case !asReviewed:
				p.stopChanged(&server)
			case beyondReview:
				p.hold(&server, reasonBeyondReview)
			default:
				registry.Put(p.Changes, registry.Servers, p.Servers, id, server)
			}
			if finding != nil {
				p.OpenFinding(*finding)
			}
			if contained {
				registry.Record(p.Changes, evidence.ServerChanged, id, "It has the host or the tool keys of a contained server.", server)
			}
		})
	} else {
		registry.Put(p.Changes, registry.Servers, p.Servers, id, server)
	}
	if added {
		p.counted(true, func(n *api.Counters) { n.ServersAdded++ }, "MCP server", server.Name)
	}
	outcome := server // Which tools are held depends on the state in which the run will leave it.
	if asReviewed {
		outcome.TrustState = server.Review.TrustState
	}
	p.tools(&outcome, tools, reported.Resources, cmp.Or(earlier.ToolPrefix, reported.ToolPrefix))
	tools.describe(&server)
	server.ToolPrefix, server.Updating = reported.ToolPrefix, false
	noteAsked(&server, reported.Content, beyondReview)
	switch {
	case asReviewed && beyondReview:
		p.restoreTrust(server)
	case asReviewed && server.ChangeFinding != "":
		p.restore(server)
	default:
		registry.Put(p.Changes, registry.Servers, p.Servers, id, server)
	}
	return nil
}

// isFirstListing reports whether no run has begun to store a server's tools since it was registered.
func isFirstListing(server api.Server) bool {
	return server.IntegrationID == "" || !server.Live() || server.CapabilityHash == "" && !server.Updating
}

// onlyShrinks reports whether a new hash with no new definition just means that a person has deleted a tool.
// That is how one leaves a per_user server, and it is no reason to review the rest again.
func onlyShrinks(server api.Server) bool {
	return server.Auth == api.PerUser && server.CapabilityHash != "" && !server.Updating
}

// ownable returns a server's tools by key, without those whose key is another source's.
func (p *Planner) ownable(serverID string, reported adapter.Server) map[string]*mcpclient.Tool {
	tools := make(map[string]*mcpclient.Tool, len(reported.Tools))
	for _, tool := range reported.Tools {
		key := reported.ToolPrefix + "." + tool.Name
		holder := p.ToolByKey(key)
		if holder == nil || holder.ServerID == serverID || holder.IntegrationID == p.Integration.ID && !holder.Present {
			tools[key] = tool
			continue
		}
		owner, _ := p.Servers.Stored(holder.ServerID)
		p.warnf("The %s %s was left out: its key belongs to the MCP server %s. "+
			"Choose another tool_prefix, or delete that tool.", tool.Kind.Noun(), key, owner.Name)
	}
	return tools
}
