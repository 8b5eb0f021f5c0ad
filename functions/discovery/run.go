package discovery

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"toolgate/functions/discovery/adapter"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/tunnel"
	"toolgate/shared/vault"
)

const (
	runTimeout = 14 * time.Minute // Of the function's fifteen.
	endTimeout = 20 * time.Second

	// These keep a run within its row.
	maxLines     = 150
	maxLineBytes = 400
)

// perform takes a run up, unless another invocation has, and stores how it ends.
func (f *Function) perform(ctx context.Context, org auth.Organisation, id string) error {
	row, err := registry.Runs.Load(ctx, f.Store, org.ID, id)
	run := row.Value
	if err != nil || run.Status != api.RunRunning || run.StartedAt != nil {
		return err
	}
	if registry.Dead(run, f.Store.Now()) { // Callers have been told that it failed.
		return f.bury(ctx, org, row)
	}
	run.StartedAt = new(f.Store.Now())
	take := registry.PutRun(row, run)
	if err := f.Store.WriteWithRetry(ctx, take); errors.Is(err, table.ErrConflict) {
		return nil
	} else if err != nil {
		return err
	}
	row.Version = take.Version

	work, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	err = f.discover(work, org, &run)
	run.Status, run.Warnings, run.FinishedAt = api.RunSucceeded, lines(slices.Compact(slices.Sorted(slices.Values(run.Warnings)))), new(f.Store.Now())
	if err != nil {
		run.Status, run.Error = api.RunFailed, new(f.explain(work, run, err))
	}
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	return f.end(ctx, org, row, run)
}

func (f *Function) end(ctx context.Context, org auth.Organisation, row *table.Row[api.Run], run api.Run) error {
	return table.Retry(ctx, func() error {
		ops := registry.EndRun(org.ID, row, run)
		switch {
		case run.DryRun:
		case run.Status == api.RunFailed:
			ops = append(ops, registry.MarkStale(org.ID)) // It may have written part of its work.
		default:
			integration, err := registry.Integrations.Load(ctx, f.Store, org.ID, run.IntegrationID)
			if err != nil {
				return err
			}
			integration.Value.LastSuccessAt = run.StartedAt
			ops = append(ops, integration.Replace(integration.Value))
		}
		return f.Store.WriteWithRetry(ctx, ops...)
	})
}

func (f *Function) explain(ctx context.Context, run api.Run, err error) string {
	switch expected, ok := errors.AsType[*adapter.Error](err); {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Sprintf("The run did not finish within the limit of %v minutes.", runTimeout.Minutes())
	case ctx.Err() != nil:
		return *registry.Interrupted(run, f.Store.Now()).Error
	case ok:
		return inspect.Visible(fmt.Sprintf("%.2000s", expected.Message))
	}
	f.Log.Error("a discovery run failed", "run_id", run.ID, "error", err.Error())
	return "The gateway could not complete the run. Its log has the cause, under this run's id. Run discovery again to complete the work."
}

// discover asks the source, and reconciles what it reports.
func (f *Function) discover(ctx context.Context, org auth.Organisation, run *api.Run) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("panic: %v\n%s", problem, debug.Stack())
		}
	}()
	row, err := registry.Integrations.Load(ctx, f.Store, org.ID, run.IntegrationID)
	if err != nil {
		return err
	}
	integration := row.Value
	source, err := f.source(ctx, org, integration)
	if err != nil {
		return err
	}
	found, err := adapterFor(integration).Discover(ctx, source)
	if err != nil {
		return err
	}
	if run.DryRun {
		return f.dryRun(ctx, org, integration, found, run)
	}
	err = table.Retry(ctx, func() error {
		p, err := f.planner(ctx, org, integration)
		if err == nil {
			err = plan(ctx, p, found, run)
		}
		if err != nil {
			return err
		}
		return f.apply(ctx, p, &run.Counters)
	})
	if err != nil {
		return err
	}
	// This reads the inventory afresh, and so meets what a run of another integration has just stored.
	return f.recalculate(ctx, org, true, &run.Counters)
}

// source resolves an integration's credential, which lives only as long as the run.
func (f *Function) source(ctx context.Context, org auth.Organisation, integration api.Integration) (adapter.Source, error) {
	source := adapter.Source{
		Name: integration.Name, Config: integration.Config, Egress: f.Egress, Tunnel: tunnel.NewLine(f.Store, org.ID),
		Covers: func(*url.URL) bool { return false },
	}
	if server, perUser := registry.PerUserServerOf(org, integration); perUser {
		return f.withConnection(ctx, org.ID, server, source)
	}
	if integration.CredentialRevokedAt != nil {
		return source, adapter.Errorf("The integration's credential has been revoked. Set credential_ref to rotate it.")
	}
	if integration.CredentialRef == nil || integration.Mode == api.ModeMock {
		return source, nil
	}
	binding, err := vault.Load(ctx, f.Store, org.ID, integration.CredentialRef.Path)
	if err != nil {
		return source, err
	}
	unusable := adapter.Errorf("The vault secret that credential_ref names is missing or revoked.")
	if !binding.Found() || binding.Value.RevokedAt != nil {
		return source, unusable
	}
	source.Covers = binding.Value.Covers
	source.Renew = mcpclient.MintedBy(f.Vault, org.ID, &binding.Value)
	if source.Secret, err = f.Vault.Value(ctx, org.ID, binding.Value); errors.Is(err, vault.ErrNoValue) {
		err = unusable
	} else if unminted, ok := errors.AsType[*vault.MintError](err); ok {
		err = adapter.Errorf("The vault secret that credential_ref names cannot be used: %v.", unminted)
	}
	return source, err
}

// lines returns texts from outside as a run can hold and show them.
func lines(texts []string) []string {
	out := make([]string, min(len(texts), maxLines))
	for i := range out {
		out[i] = line(texts[i])
	}
	if len(texts) > maxLines {
		out = append(out, fmt.Sprintf("And %d more.", len(texts)-maxLines))
	}
	return out
}

func line(text string) string {
	if text = inspect.Visible(text); len(text) > maxLineBytes {
		return strings.ToValidUTF8(text[:maxLineBytes], "") + "…"
	}
	return text
}
