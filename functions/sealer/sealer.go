// Package sealer turns pending evidence into a signed log that can only grow,
// and serves what is made of it: the audit log, exports and usage.
package sealer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"toolgate/functions/sealer/ledger"
	"toolgate/functions/sealer/usage"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/jobs"
	"toolgate/shared/rest"
	"toolgate/shared/stack"
	"toolgate/shared/table"
)

// No new work is begun after these times. API Gateway waits 29 seconds, and the next sweep is due in 60.
const (
	sealFor  = 20 * time.Second
	readFor  = 10 * time.Second
	sweepFor = 50 * time.Second
)

const (
	sweptAtOnce    = 8  // Organisations.
	roundsPerCount = 16 // In a backlog, so that each sum is not written again for every round.
)

// A Function serves the routes and does the sweep.
type Function struct{ stack.Stack }

// New returns the function. Its stack must have Signing.
func New(s stack.Stack) *Function { return &Function{s} }

// Handler returns the function's routes.
func (f *Function) Handler() http.Handler {
	routes := rest.New(f.Store)
	rest.Serve(routes, api.ListAudit, f.audit)
	rest.Serve(routes, api.GetAuditRecord, f.record)
	rest.Serve(routes, api.TellStory, f.story)
	rest.Serve(routes, api.ListUsage, f.usage)
	rest.Serve(routes, api.SealEvidence, f.seal)
	rest.ServeText(routes, api.ExportEvidence, f.export)
	rest.ServeText(routes, api.GetCheckpoint, f.checkpoint)
	rest.Serve(routes, api.GetSigningKeys, f.keys)
	rest.Serve(routes, api.RotateSigningKey, f.rotate)
	return routes.Handler(f.Log)
}

func (f *Function) log(ctx context.Context, by *auth.Caller) *ledger.Log {
	return ledger.New(f.Store, f.Signing, by.Actor(ctx))
}

// Handle does the sweep. Each organisation gets at least one round, whatever becomes of the others.
func (f *Function) Handle(ctx context.Context, job jobs.Job) error {
	if job.Kind != jobs.Sweep {
		return fmt.Errorf("sealer: there is no job of the kind %q", job.Kind)
	}
	deadline := f.Store.Now().Add(sweepFor)
	list, err := auth.Organisations(ctx, f.Store)
	failures := make([]error, len(list))
	var group errgroup.Group
	group.SetLimit(sweptAtOnce)
	for i, org := range list {
		group.Go(func() error {
			if err := f.sweep(ctx, org, deadline); err != nil {
				failures[i] = fmt.Errorf("sealing %s: %w", org, err)
			}
			return nil
		})
	}
	return errors.Join(err, group.Wait(), errors.Join(failures...))
}

func (f *Function) sweep(ctx context.Context, org string, deadline time.Time) error {
	log := ledger.New(f.Store, f.Signing, evidence.Actor{Org: org, Principal: evidence.Schedule})
	done, err := f.catchUp(ctx, log, org, deadline)
	if !done.oldest.IsZero() { // The alarm on the gap reads this line.
		f.Log.Info("evidence swept", "org", org, "sealed", done.sealed, "unsealed_seconds", int64(f.Store.Now().Sub(done.oldest).Seconds()))
	}
	return errors.Join(err, log.SweepKeys(ctx))
}

// progress is what catching up has done.
type progress struct {
	sealed   int
	oldest   time.Time // Of the records that it found pending.
	complete bool
}

// catchUp seals and counts what is pending now, until a deadline, and announces the checkpoint.
func (f *Function) catchUp(ctx context.Context, log *ledger.Log, org string, deadline time.Time) (p progress, err error) {
	begun := f.Store.Now()
	for rounds := 1; ; rounds++ {
		round, err := log.Seal(ctx)
		if p.sealed += round.Sealed; p.oldest.IsZero() {
			p.oldest = round.Oldest
		}
		p.complete = err == nil && round.Covers(begun)
		late, counted := !f.Store.Now().Before(deadline), false
		if err == nil && (p.complete || late || rounds%roundsPerCount == 0) {
			counted, err = usage.Count(ctx, f.Store, log, org)
		}
		if err != nil && !errors.Is(err, table.ErrConflict) { // Losing every race means that another sealer is getting on.
			return p, err
		}
		if late || p.complete && counted && err == nil {
			return p, f.announce(ctx, log, org)
		}
	}
}

func (f *Function) announce(ctx context.Context, log *ledger.Log, org string) error {
	announced, err := log.Announce(ctx)
	if announced {
		f.Wake(ctx, jobs.Job{Kind: jobs.Notify, Org: org})
	}
	return err
}
