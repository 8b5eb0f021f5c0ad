// Package discovery is the background function that fills the registry: it
// performs runs, and keeps permissions, findings, risk scores and the graph in
// step with the inventory. Its sweep also ends idle sessions at MCP servers.
// Any job may arrive twice.
package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/jobs"
	"toolgate/shared/registry"
	"toolgate/shared/stack"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
)

// lostWake is how long a run waits to be taken up before the schedule wakes it again.
const lostWake = 30 * time.Second

// A Function does the jobs.
type Function struct{ stack.Stack }

// New returns the function.
func New(s stack.Stack) *Function { return &Function{s} }

// Handle does one job.
func (f *Function) Handle(ctx context.Context, job jobs.Job) error {
	if job.Kind == jobs.Sweep {
		failures := f.eachOrganisation(ctx, f.sweep)
		// Sessions come last, since their servers may be slow. Ending one lists no tools, so needs no timeout for that.
		return errors.Join(failures, f.eachOrganisation(ctx, upstream.NewOpener(f.Stack, 0).EndIdleSessions))
	}
	org, err := auth.LoadOrganisation(ctx, f.Store, job.Org)
	if err != nil {
		return err
	}
	switch job.Kind {
	case jobs.Discover:
		return f.perform(ctx, org, job.ID)
	case jobs.StartRuns:
		return f.sweep(ctx, org)
	case jobs.Recalculate:
		return f.recalculate(ctx, org, false, new(api.Counters))
	default:
		return fmt.Errorf("discovery: there is no job of the kind %q", job.Kind)
	}
}

// Recover ends every run that has been taken up. It is for a host that knows
// that none is still going, such as the only process on a data directory.
func (f *Function) Recover(ctx context.Context) error {
	return f.eachOrganisation(ctx, func(ctx context.Context, org auth.Organisation) error {
		return f.eachIntegration(ctx, org, func(_ *api.Integration, last *table.Row[api.Run]) error {
			if last.Value.Status != api.RunRunning || last.Value.StartedAt == nil {
				return nil
			}
			return f.bury(ctx, org, last)
		})
	})
}

// eachOrganisation goes on after a failure, so that one organisation cannot hold up another.
func (f *Function) eachOrganisation(ctx context.Context, visit func(context.Context, auth.Organisation) error) error {
	list, failures := auth.Organisations(ctx, f.Store)
	for _, id := range list {
		org, err := auth.LoadOrganisation(ctx, f.Store, id)
		if err == nil {
			err = visit(ctx, org)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func (f *Function) eachIntegration(ctx context.Context, org auth.Organisation, visit func(*api.Integration, *table.Row[api.Run]) error) error {
	set, err := registry.Integrations.All(ctx, f.Store, org.ID)
	if err != nil {
		return err
	}
	var b table.Batch
	integrations := set.Sorted()
	runs := make([]*table.Wanted[api.Run], len(integrations))
	for i, integration := range integrations {
		runs[i] = registry.Runs.Want(&b, org.ID, integration.LastRunID)
	}
	if err := f.Store.Read(ctx, &b); err != nil {
		return err
	}
	for i, integration := range integrations {
		err = errors.Join(err, visit(integration, runs[i].Row()))
	}
	return err
}

// sweep starts the runs that are due, and picks up what a lost wake or a dead function left.
func (f *Function) sweep(ctx context.Context, org auth.Organisation) error {
	now := f.Store.Now()
	failures := f.eachIntegration(ctx, org, func(integration *api.Integration, last *table.Row[api.Run]) error {
		switch run := last.Value; {
		case registry.Dead(run, now):
			return f.bury(ctx, org, last)
		case run.Status == api.RunRunning && run.StartedAt == nil && now.Sub(run.CreatedAt) > lostWake:
			return f.Jobs.Wake(ctx, jobs.Job{Kind: jobs.Discover, Org: org.ID, ID: run.ID})
		case run.Status != api.RunRunning && due(integration, now):
			// Two sweeps that saw the same last run start one between them.
			return f.schedule(ctx, org, integration, "after "+integration.LastRunID)
		case run.Status != api.RunRunning:
			return f.discoverIfConnected(ctx, org, integration)
		}
		return nil
	})
	failures = errors.Join(failures, f.upgradeFlow(ctx, org))
	calculation, err := registry.BeginCalculation(ctx, f.Store, org.ID)
	if err == nil && calculation.Due() {
		err = f.Jobs.Wake(ctx, jobs.Job{Kind: jobs.Recalculate, Org: org.ID})
	}
	return errors.Join(failures, err)
}

// due counts from an integration's last run, or from its creation.
func due(integration *api.Integration, now time.Time) bool {
	every := time.Duration(*integration.ScheduleMinutes) * time.Minute
	revoked := integration.CredentialRevokedAt != nil && !registry.IsPerUser(integration.IntegrationSpec)
	return every > 0 && !revoked && now.Sub(*cmp.Or(integration.LastRunAt, &integration.CreatedAt)) >= every
}

// schedule starts a run, unless one has been started for this occasion.
func (f *Function) schedule(ctx context.Context, org auth.Organisation, integration *api.Integration, occasion string) error {
	request := api.RunRequest{IdempotencyKey: occasion}
	run, started, err := registry.StartRun(ctx, f.Store, org, evidence.Actor{Org: org.ID, Principal: evidence.Schedule}, integration.ID, request)
	if _, overtaken := errors.AsType[*api.Error](err); overtaken || err == nil && !started {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Jobs.Wake(ctx, jobs.Job{Kind: jobs.Discover, Org: org.ID, ID: run.ID})
}

// bury ends a run whose function has died. What it wrote is then taken into account.
func (f *Function) bury(ctx context.Context, org auth.Organisation, row *table.Row[api.Run]) error {
	ops := registry.EndRun(org.ID, row, registry.Interrupted(row.Value, f.Store.Now()))
	if err := f.Store.Write(ctx, append(ops, registry.MarkStale(org.ID))...); !errors.Is(err, table.ErrConflict) {
		return err
	}
	return nil
}
