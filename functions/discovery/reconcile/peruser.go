package reconcile

import (
	"context"
	"maps"
	"slices"

	"toolgate/functions/discovery/adapter"
	"toolgate/shared/api"
	"toolgate/shared/mcpclient"
	"toolgate/shared/registry"
)

// withKnownTools adds what is already known of a per_user server to the list that one administrator was shown.
//
// Each user may see other tools, so one that is missing has not gone. Some servers also write the user's name into
// descriptions. Callers are served the reviewed text, so a difference in text alone does not end a review.
func (p *Planner) withKnownTools(
	ctx context.Context, server api.Server, reported adapter.Server, stored map[string]*registry.Tool,
) ([]*mcpclient.Tool, error) {
	known, err := p.knownTools(ctx, stored)
	if err != nil {
		return nil, err
	}
	merged := maps.Clone(known)
	var reworded []string
	changed := false
	for _, tool := range reported.Tools {
		merged[tool.Name] = tool
		switch before := known[tool.Name]; {
		case isBeyondReview(&server, tool, stored[reported.ToolPrefix+"."+tool.Name]):
			// It has no reviewed text to keep.
		case before == nil || !before.SameButForText(tool):
			changed = true
		case before.Digest != tool.Digest:
			reworded = append(reworded, tool.Name)
		}
	}
	keepsReview := server.TrustState.Reviewed() && !changed || holdsChangedTools(&server)
	if keepsReview && len(reworded) > 0 {
		p.warnf("The MCP server %s describes %d of its tools in other words than those that were reviewed, which "+
			"callers go on seeing. To take the new words, set its trust_state to unknown and run discovery.",
			server.Name, len(reworded))
		for _, name := range reworded {
			merged[name] = known[name]
		}
	}
	return slices.Collect(maps.Values(merged)), nil
}

// knownTools returns the stored definitions of the tools that are live, by name.
func (p *Planner) knownTools(
	ctx context.Context, stored map[string]*registry.Tool,
) (map[string]*mcpclient.Tool, error) {
	var live []*api.Tool
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		if stored[key].Live() {
			live = append(live, &stored[key].Tool)
		}
	}
	definitions, err := registry.Definitions(ctx, p.Store, p.Org.ID, live...)
	if err != nil {
		return nil, err
	}
	known := map[string]*mcpclient.Tool{}
	for _, definition := range definitions {
		tool, err := mcpclient.ParseTool(definition.JSON())
		if err != nil {
			return nil, err
		}
		known[tool.Name] = tool
	}
	return known, nil
}

// retireMoved marks as gone the servers whose per_user integration now has another URL. Other integrations leave
// that to their next run. This one's waits for an administrator to connect, and two servers would share a name.
func (p *Planner) retireMoved() {
	for _, server := range p.Servers.Sorted() {
		integration := p.Integrations.Get(server.IntegrationID)
		if integration == nil || !server.Present {
			continue
		}
		if current, perUser := registry.PerUserServerOf(p.Org, *integration); perUser && current.ID != server.ID {
			moved := Planner{Changes: p.Changes, Store: p.Store, Integration: *integration}
			moved.retire(*server, p.toolsByServer()[server.ID])
		}
	}
}
