// Package approvals is where reviewers decide: through the API, a webhook's
// callback or a button in Slack. In the background it sends notifications, ends
// approvals that nobody decided, and closes calls whose process died.
package approvals

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/auth"
	"toolgate/shared/history"
	"toolgate/shared/jobs"
	"toolgate/shared/outbox"
	"toolgate/shared/rest"
	"toolgate/shared/stack"
	"toolgate/shared/table"
)

// A Function serves the routes and does the jobs.
type Function struct{ stack.Stack }

// New returns the function.
func New(s stack.Stack) *Function { return &Function{s} }

// Handler returns the function's routes.
func (f *Function) Handler() http.Handler {
	routes := rest.New(f.Store)
	rest.Serve(routes, api.ListApprovals, f.list)
	rest.Serve(routes, api.GetApproval, f.get)
	rest.Serve(routes, api.DecideApproval, f.decide)
	rest.Serve(routes, api.WithdrawApproval, f.withdraw)
	rest.Serve(routes, api.WebhookCallback, f.webhookCallback)
	rest.Serve(routes, api.SlackCallback, f.slackCallback)
	return routes.Handler(f.Log)
}

// Handle does one job, which may arrive twice. A Notify with an ID sends one notification's deliveries.
func (f *Function) Handle(ctx context.Context, job jobs.Job) error {
	switch job.Kind {
	case jobs.Sweep:
		return f.sweep(ctx)
	case jobs.Notify:
		if job.ID != "" {
			return f.deliver(ctx, job.Org, job.ID)
		}
		return errors.Join(f.expire(ctx, job.Org), f.dispatch(ctx, job.Org), f.wakeLines(ctx, job.Org))
	default:
		return fmt.Errorf("approvals: there is no job of the kind %q", job.Kind)
	}
}

// sweep wakes a job for each organisation in which something is due, and then closes abandoned calls.
func (f *Function) sweep(ctx context.Context) error {
	list, failures := auth.Organisations(ctx, f.Store)
	for _, org := range list {
		due, err := outbox.Due(ctx, f.Store, org)
		if due {
			err = f.Jobs.Wake(ctx, jobs.Job{Kind: jobs.Notify, Org: org})
		}
		failures = errors.Join(failures, err)
	}
	for _, org := range list {
		failures = errors.Join(failures, history.SweepAbandoned(ctx, f.Store, org))
	}
	return failures
}

// Recover closes the calls that an earlier process left without an outcome.
// It is for a host that is the only one, before that serves any request.
func (f *Function) Recover(ctx context.Context) error {
	list, failures := auth.Organisations(ctx, f.Store)
	for _, org := range list {
		failures = errors.Join(failures, history.RecoverAbandoned(ctx, f.Store, org))
	}
	return failures
}

// expire meets the deadlines that have passed.
func (f *Function) expire(ctx context.Context, org string) (failure error) {
	err := table.Walk(ctx, f.Store, outbox.Deadlines(org), func(row *table.Row[outbox.Deadline]) bool {
		if f.Store.Now().Before(row.Value.At) {
			return false
		}
		failure = f.meet(ctx, org, row.Value)
		if failure == nil {
			failure = f.Store.Write(ctx, table.Delete(row.Key))
		}
		return failure == nil
	})
	return errors.Join(err, failure)
}

// meet ends an approval that nobody decided, or a claimed call that nobody finished.
func (f *Function) meet(ctx context.Context, org string, deadline outbox.Deadline) error {
	if deadline.ClaimedAction != "" {
		return history.CloseIfAbandoned(ctx, f.Store, org, deadline.ClaimedAction)
	}
	return approval.Expire(ctx, f.Store, org, deadline.ApprovalID)
}
