package approvals

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/inspect"
	"toolgate/shared/outbox"
	"toolgate/shared/registry"
	"toolgate/shared/table"
)

const (
	// A delivery is held for longer than an attempt and a short wait can take,
	// and the last one begins early enough to end within the function's five minutes.
	holdFor    = time.Minute
	shortWait  = 10 * time.Second
	deliverFor = 3 * time.Minute

	longestWait = 10 * time.Hour
)

// retries are the waits after each failure. The job itself sits out the short ones, and the schedule the rest.
var retries = []time.Duration{time.Second / 2, 2 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, longestWait}

// deliver sends what is due in a notification's line, at least once. It stops where the receiver seems to be down.
func (f *Function) deliver(ctx context.Context, org, id string) (failure error) {
	start := time.Now()
	err := table.Walk(ctx, f.Store, outbox.Deliveries(org, id), func(row *table.Row[outbox.Delivery]) bool {
		if f.Store.Now().Before(row.Value.NextAt) {
			return true
		}
		var down bool
		down, failure = f.carry(ctx, org, row)
		failure = ignoreConflict(failure)
		return !down && failure == nil && time.Since(start) < deliverFor
	})
	return errors.Join(err, failure)
}

// carry tries a delivery until it is over, or has to wait for the schedule.
func (f *Function) carry(ctx context.Context, org string, row *table.Row[outbox.Delivery]) (down bool, err error) {
	for d, version := row.Value, row.Version; ; {
		d.Attempts, d.NextAt = d.Attempts+1, f.Store.Now().Add(holdFor)
		hold := d.Put(org).If(version)
		if err := f.Store.Write(ctx, hold); err != nil {
			return false, err
		}
		version = hold.Version
		finish := table.Delete(row.Key).If(version)
		failure := f.send(ctx, org, d)
		if failure == nil {
			return false, f.Store.WriteWithRetry(ctx, finish)
		}
		answer, answered := errors.AsType[*refusedPost](failure)
		down = !answered || answer.passing()
		givenUp := d.Attempts > len(retries) || answered && answer.status == http.StatusGone
		f.Log.Warn("a notification was not delivered", "notification_id", d.NotificationID, "event_id", d.Event.ID, "given_up", givenUp, "error", failure.Error())
		if givenUp {
			return down, f.Store.WriteWithRetry(ctx, finish)
		}
		wait := retries[d.Attempts-1]
		if wait += rand.N(wait / 10); answered {
			wait = max(wait, answer.retryAfter)
		}
		if d.LastError = describe(failure); wait > shortWait || !down {
			d.NextAt = f.Store.Now().Add(wait)
			return down, f.Store.WriteWithRetry(ctx, d.Put(org).If(version))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return true, ctx.Err()
		}
	}
}

// send makes one attempt, with the notification as it is now. There is nothing to send once that, or the approval, is gone.
func (f *Function) send(ctx context.Context, org string, d outbox.Delivery) error {
	var b table.Batch
	n := table.Want[registry.Notification](&b, registry.Notifications.Key(org, d.NotificationID))
	var asked *table.Wanted[approval.Approval]
	if d.Event.ApprovalID != "" {
		asked = table.Want[approval.Approval](&b, approval.Key(org, d.Event.ApprovalID))
	}
	if err := f.Store.Read(ctx, &b); err != nil || !n.Row().Found() || asked != nil && !asked.Row().Found() {
		return err
	}
	t, err := f.open(ctx, org, n.Row().Value)
	if err != nil {
		return err
	}
	event := api.Event{Type: d.Event.Type, Timestamp: d.Event.At, Data: d.Event.Data}
	if asked != nil {
		shown := asked.Row().Value.Show(f.Store.Now())
		if d.Event.State != "" {
			shown = asked.Row().Value.Then(approval.State(d.Event.State)).Show(d.Event.At)
		}
		if event.Data.Approval = &shown; !t.CanDecide {
			shown.Arguments, shown.Target, shown.Justification = nil, "", "" // Only a reviewer may read what a call says.
			shown.Question = nil                                             // Its destinations are from the arguments.
			shown.Operation, shown.EndUser = inspect.RedactText(shown.Operation), inspect.RedactText(shown.EndUser)
		}
	}
	if t.Kind == api.NotifySlack {
		return f.sendSlack(ctx, t, event)
	}
	return f.sendWebhook(ctx, t, d.Event.ID, event)
}
