package discovery

import (
	"context"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/registry"
	"toolgate/shared/table"
)

// These bound what one sweep does for one organisation. The next sweep goes on from there.
const (
	toolsPerUpgradeStep  = 50
	upgradeStepsPerSweep = 100
)

// upgradeFlow stores the flow facts of the tools that format 1 stored without any. Once it is done, it costs one read.
func (f *Function) upgradeFlow(ctx context.Context, org auth.Organisation) error {
	for range upgradeStepsPerSweep {
		var done bool
		err := table.Retry(ctx, func() (err error) {
			done, err = f.upgradeSomeTools(ctx, org)
			return err
		})
		if done || err != nil {
			return err
		}
	}
	return nil
}

// upgradeSomeTools takes one step. Each write depends on its row being as it was read, so no edit is lost.
func (f *Function) upgradeSomeTools(ctx context.Context, org auth.Organisation) (done bool, err error) {
	progress, err := table.Load[registry.FlowUpgrade](ctx, f.Store, registry.FlowUpgradeKey(org.ID))
	if err != nil || progress.Value.Done {
		return progress.Value.Done, err
	}
	inventory := registry.NewInventory(org)
	var lacking []*registry.Tool
	next := registry.FlowUpgrade{Done: true}
	q := registry.Tools.Query(org.ID)
	q.After, q.Limit = progress.Value.After, toolsPerUpgradeStep
	err = table.Walk(ctx, f.Store, q, func(row *table.Row[registry.Tool]) bool {
		inventory.Tools[row.Value.ID] = row
		if !row.Value.HasFlow() {
			lacking = append(lacking, new(row.Value))
		}
		if len(inventory.Tools) == toolsPerUpgradeStep {
			next = registry.FlowUpgrade{After: row.Key.Sort}
		}
		return next.Done
	})
	if err != nil {
		return false, err
	}
	if err := registry.LoadMissingFlow(ctx, f.Store, org.ID, lacking...); err != nil {
		return false, err
	}
	changes := registry.NewChanges(inventory, evidence.Actor{Org: org.ID, Principal: evidence.Discovery}, f.Store.Now())
	for _, tool := range lacking {
		changes.PutTool(*tool)
	}
	changes.Then(progress.Replace(next))
	// Every step says so: an earlier attempt may have stored the tools, and died before it could.
	if len(inventory.Tools) > 0 {
		changes.Stale()
	}
	return next.Done, changes.Apply(ctx, f.Store, new(api.Counters))
}
