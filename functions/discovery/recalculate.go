package discovery

import (
	"context"
	"slices"

	"toolgate/functions/discovery/adapter"
	"toolgate/functions/discovery/reconcile"
	"toolgate/functions/discovery/risk"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/jobs"
	"toolgate/shared/registry"
	"toolgate/shared/table"
)

// planner reads the inventory, which is no snapshot. The servers are read after
// the findings, so that a change's finding is never taken for reviewed, and the
// integrations last, so that none that has found something is taken for deleted.
func (f *Function) planner(ctx context.Context, org auth.Organisation, integration api.Integration) (*reconcile.Planner, error) {
	inventory, err := registry.LoadInventory(ctx, f.Store, org)
	if err == nil {
		inventory.Servers, err = registry.Servers.All(ctx, f.Store, org.ID)
	}
	if err != nil {
		return nil, err
	}
	integrations, err := registry.Integrations.All(ctx, f.Store, org.ID)
	changes := registry.NewChanges(inventory, evidence.Actor{Org: org.ID, Principal: evidence.Discovery}, f.Store.Now())
	return &reconcile.Planner{Changes: changes, Store: f.Store, Integration: integration, Integrations: integrations}, err
}

func plan(ctx context.Context, p *reconcile.Planner, found *adapter.Result, run *api.Run) error {
	if err := p.Plan(ctx, found); err != nil {
		return err
	}
	p.Derive()
	run.Warnings = slices.Concat(found.Warnings, p.Warnings)
	if run.DryRun { // Any other run is followed by a recalculation, which opens the same findings.
		_, err := assess(ctx, p)
		return err
	}
	return nil
}

// recalculate brings permissions, findings, scores and the graph up to date,
// if anything has changed or it is told to.
func (f *Function) recalculate(ctx context.Context, org auth.Organisation, always bool, counters *api.Counters) error {
	return table.Retry(ctx, func() error {
		calculation, err := registry.BeginCalculation(ctx, f.Store, org.ID)
		if err != nil || !always && !calculation.Due() {
			return err
		}
		always = true // An attempt that loses a race may have written from an older reading.
		p, err := f.planner(ctx, org, api.Integration{})
		if err == nil {
			err = p.Orphans(ctx)
		}
		if err == nil {
			err = p.Sightings(ctx)
		}
		if err != nil {
			return err
		}
		p.Derive()
		assessment, err := assess(ctx, p)
		if err != nil {
			return err
		}
		for _, stored := range p.Agents.Sorted() {
			agent := *stored
			agent.Risk = assessment.Agents[agent.ID]
			registry.Put(p.Changes, registry.Agents, p.Agents, agent.ID, agent)
		}
		for _, stored := range p.Servers.Sorted() {
			server := *stored
			server.Risk = assessment.Servers[server.ID]
			registry.Put(p.Changes, registry.Servers, p.Servers, server.ID, server)
		}
		if err := f.apply(ctx, p, counters); err != nil {
			return err
		}
		return calculation.Finish(ctx, f.Store, assessment.Graph)
	})
}

// assess scores the inventory as a plan leaves it, and adds the findings of that to the plan.
func assess(ctx context.Context, p *reconcile.Planner) (risk.Assessment, error) {
	staff, err := loadStaff(ctx, p.Store, p.Org.ID)
	if err != nil {
		return risk.Assessment{}, err
	}
	policies, err := registry.CurrentPolicies(ctx, p.Store, p.Org.ID)
	if err != nil {
		return risk.Assessment{}, err
	}
	assessment := risk.Assess(p.Inventory, staff, policies.Exemptions...)
	assessment.SyncFindings(p.Changes)
	return assessment, nil
}

// loadStaff reads an organisation's groups, and the people of the providers that it still uses.
func loadStaff(ctx context.Context, store *table.Store, org string) (*risk.Staff, error) {
	directory, err := auth.LoadDirectory(ctx, store, org)
	if err != nil {
		return nil, err
	}
	staff := risk.NewStaff(directory.Groups)
	if len(directory.Providers) == 0 {
		return staff, nil
	}
	return staff, table.Walk(ctx, store, auth.People(org), func(row *table.Row[api.Person]) bool {
		if provider := directory.ProviderOf(row.Value.Issuer); provider != nil && provider.SignsPeopleIn() {
			staff.Add(&row.Value)
		}
		return true
	})
}

func (f *Function) apply(ctx context.Context, p *reconcile.Planner, counters *api.Counters) error {
	if p.Announced {
		defer f.Wake(ctx, jobs.Job{Kind: jobs.Notify, Org: p.Org.ID})
	}
	return p.Apply(ctx, f.Store, counters)
}
