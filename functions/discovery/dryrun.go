package discovery

import (
	"context"
	"maps"
	"time"

	"toolgate/functions/discovery/adapter"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/registry"
	"toolgate/shared/simulation"
)

const previewWindow = 7 * 24 * time.Hour

// dryRun plans a run and throws the plan away. It reports what would change,
// and which recent calls the gate would then no longer allow.
func (f *Function) dryRun(ctx context.Context, org auth.Organisation, integration api.Integration, found *adapter.Result, run *api.Run) error {
	p, err := f.planner(ctx, org, integration)
	if err != nil {
		return err
	}
	// A plan replaces rows, and never edits one.
	before := &registry.Inventory{Org: org, Agents: maps.Clone(p.Agents), Servers: maps.Clone(p.Servers), Tools: maps.Clone(p.Tools), Grants: maps.Clone(p.Grants)}
	if err := plan(ctx, p, found, run); err != nil {
		return err
	}
	p.Tally(&run.Counters)

	change := simulation.InventoryChange{Before: before, After: p.Inventory}
	for _, server := range found.Servers {
		change.Listed = append(change.Listed, server.Tools...)
		if server.Content != nil {
			change.Listed = append(change.Listed, server.Content.Definitions...)
		}
	}
	preview, err := simulation.DryRun(ctx, f.Store, change, p.Now.Add(-previewWindow))
	if err != nil {
		return err
	}
	for i, call := range preview.WouldDeny {
		preview.WouldDeny[i].Tool = line(call.Tool)
	}
	for i, call := range preview.Calls {
		preview.Calls[i].Tool = line(call.Tool)
	}
	preview.Changes = lines(p.Notes)
	preview.Truncated = preview.Truncated || len(p.Notes) > maxLines
	run.Preview = &preview
	return nil
}
