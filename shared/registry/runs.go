package registry

import (
	"context"
	"net/http"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/ids"
	"toolgate/shared/table"
)

const (
	// RunLease outlasts the longest that a Lambda function can run.
	RunLease = 16 * time.Minute

	runRetention = 90 * 24 * time.Hour
)

// Runs are an organisation's discovery runs, oldest first.
var Runs = Collection[api.Run]{"discovery run", "run"}

// Dead reports whether a run that is stored as running can no longer finish.
func Dead(run api.Run, now time.Time) bool {
	since := run.CreatedAt
	if run.StartedAt != nil {
		since = *run.StartedAt
	}
	return run.Status == api.RunRunning && now.After(since.Add(RunLease))
}

// Interrupted returns a run as it ends if its function dies.
func Interrupted(run api.Run, now time.Time) api.Run {
	run.Status, run.FinishedAt = api.RunFailed, &now
	run.Error = new("The run was interrupted. Run discovery again to complete its work.")
	return run
}

// PutRun returns the put of a run, if its row is still as it was read.
func PutRun(row *table.Row[api.Run], run api.Run) table.Op {
	return row.Replace(run).Until(run.CreatedAt.Add(runRetention))
}

// EndRun returns the ops that store a run's end, with its evidence.
func EndRun(org string, row *table.Row[api.Run], run api.Run) []table.Op {
	summary := run
	summary.Warnings, summary.Preview = nil, nil
	actor := evidence.Actor{Org: org, Principal: evidence.Discovery}
	return []table.Op{PutRun(row, run), evidence.Change(actor, *run.FinishedAt, evidence.RunFinished, run.ID, "", summary)}
}

type keyedRun struct {
	ID     string `json:"id"`
	DryRun bool   `json:"dry_run"`
}

// StartRun stores a run for the discovery function to take up, and reports
// whether it is new. An integration has one run at a time.
func StartRun(ctx context.Context, store *table.Store, org auth.Organisation, actor evidence.Actor, integrationID string, request api.RunRequest) (run api.Run, started bool, err error) {
	keyKey := table.Key{Table: table.State, Partition: table.Partition("runkey", org.ID), Sort: org.Fingerprint(integrationID, actor.Principal, request.IdempotencyKey)}
	err = table.Retry(ctx, func() error {
		integration, err := Integrations.Load(ctx, store, org.ID, integrationID)
		if err != nil {
			return err
		}
		var b table.Batch
		wantedLast := Runs.Want(&b, org.ID, integration.Value.LastRunID)
		wantedKey := table.Want[keyedRun](&b, keyKey)
		if err := store.Read(ctx, &b); err != nil {
			return err
		}
		last, keyed := wantedLast.Row(), wantedKey.Row()
		if started = !keyed.Found(); !started {
			if keyed.Value.DryRun != request.DryRun {
				return api.Conflict("idempotency_conflict", "This idempotency_key was used with another dry_run. Use a new key.")
			}
			run, err = LoadRun(ctx, store, org.ID, keyed.Value.ID)
			return err
		}
		now := store.Now()
		ops, err := supersede(org.ID, last, now)
		if err != nil {
			return err
		}
		if len(ops) > 0 {
			ops = append(ops, MarkStale(org.ID)) // The run that died may have written part of its work.
		}
		run = api.Run{
			ID: ids.Ordered("run", now), IntegrationID: integrationID, Mock: integration.Value.Mode == api.ModeMock,
			DryRun: request.DryRun, RequestedBy: actor.Principal, Status: api.RunRunning, CreatedAt: now,
		}
		if integration.Value.LastRunID = run.ID; !run.DryRun {
			integration.Value.LastRunAt = &now
		}
		if request.IdempotencyKey != "" {
			ops = append(ops, keyed.Replace(keyedRun{run.ID, run.DryRun}).Until(now.Add(runRetention)))
		}
		return store.Write(ctx, append(ops, integration.Replace(integration.Value),
			PutRun(&table.Row[api.Run]{Key: Runs.Key(org.ID, run.ID)}, run),
			evidence.Change(actor, now, evidence.RunStarted, run.ID, request.Reason.Reason, run))...)
	})
	return run, started, err
}

// supersede refuses if an integration's last run is still going, and ends it if it has died.
func supersede(org string, last *table.Row[api.Run], now time.Time) ([]table.Op, error) {
	switch {
	case Dead(last.Value, now):
		return EndRun(org, last, Interrupted(last.Value, now)), nil
	case last.Value.Status == api.RunRunning:
		busy := api.Errorf(http.StatusConflict, "run_in_progress", "The run %s of this integration has not finished. Try again when it has.", last.Value.ID)
		busy.RetryAfter = 5
		return nil, busy
	}
	return nil, nil
}

// Shown returns a run as callers see it: one that has died is failed, even before anything has stored that.
func Shown(run api.Run, now time.Time) api.Run {
	if Dead(run, now) {
		return Interrupted(run, now)
	}
	return run
}

// LoadRun reads a run.
func LoadRun(ctx context.Context, store *table.Store, org, id string) (api.Run, error) {
	row, err := Runs.Load(ctx, store, org, id)
	return Shown(row.Value, store.Now()), err
}

// LastSuccess returns when the latest run that reconciled an integration began, or nil if none is kept.
func LastSuccess(ctx context.Context, store *table.Store, org, integrationID string) (began *time.Time, err error) {
	q := Runs.Query(org)
	q.Descending = true
	err = table.Walk(ctx, store, q, func(row *table.Row[api.Run]) bool {
		if run := row.Value; run.IntegrationID == integrationID && run.Status == api.RunSucceeded && !run.DryRun {
			began = run.StartedAt
		}
		return began == nil
	})
	return began, err
}

// DeleteIntegration removes an integration that is not running. What it found
// stays in the inventory, and is marked as gone.
func DeleteIntegration(ctx context.Context, store *table.Store, actor evidence.Actor, id, reason string) (integration api.Integration, err error) {
	err = table.Retry(ctx, func() error {
		row, err := Integrations.Load(ctx, store, actor.Org, id)
		if err != nil {
			return err
		}
		integration = row.Value
		last, err := table.Load[api.Run](ctx, store, Runs.Key(actor.Org, integration.LastRunID))
		if err != nil {
			return err
		}
		ops, err := supersede(actor.Org, last, store.Now())
		if err != nil {
			return err
		}
		return store.Write(ctx, append(ops, table.Delete(row.Key).If(row.Version), MarkStale(actor.Org),
			evidence.Change(actor, store.Now(), evidence.IntegrationDeleted, id, reason, integration))...)
	})
	return integration, err
}
