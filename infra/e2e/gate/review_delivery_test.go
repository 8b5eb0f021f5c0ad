package gate_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/functions/approvals"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/jobs"
	"toolgate/shared/outbox"
)

func (r *receiver) backlog() *api.Backlog {
	r.T.Helper()
	return rig.Read[api.Notification](r.T, r.admin("GET /notifications/"+r.id, nil)).Backlog
}

func TestRetriesBackOffAndEnd(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	hook := o.webhook(nil)
	hook.answersWith(http.StatusServiceUnavailable, "")
	o.announceCheckpoint()
	posts := hook.take()
	rig.Equal(t, "attempts at once", len(posts), 3)
	rig.Equal(t, "the backlog", hook.backlog(), &api.Backlog{Since: hook.event(posts[0]).Timestamp, Attempts: 3, LastError: "it answered HTTP 503"})
	for _, wait := range []time.Duration{time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour} {
		o.after(wait / 2)
		rig.Equal(t, "attempts before "+wait.String(), len(hook.take()), 0)
		o.after(wait/2 + wait/10)
		retry := hook.first()
		rig.Equal(t, "the event", hook.event(retry), hook.event(posts[0]))
		rig.Equal(t, "the id", retry.header.Get("Webhook-Id"), posts[0].header.Get("Webhook-Id"))
		rig.Equal(t, "the timestamp is new", retry.header.Get("Webhook-Timestamp") > posts[0].header.Get("Webhook-Timestamp"), true)
	}
	rig.Equal(t, "further attempts", len(hook.take()), 0)
	rig.Equal(t, "rows left in the outbox", o.outbox(), 0)
	rig.Contains(t, "the log", o.Logs(), `"given_up":true`)
}

func TestAReceiversAnswerIsHeeded(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	hook := o.webhook(nil)
	for _, retryAfter := range []string{"3600", o.Now().Add(130 * time.Minute).UTC().Format(http.TimeFormat)} {
		hook.answersWith(http.StatusTooManyRequests, retryAfter)
		o.announceCheckpoint()
		hook.answers(nil)
		o.after(50 * time.Minute)
		rig.Equal(t, "attempts before "+retryAfter, len(hook.take()), 1)
		o.after(20 * time.Minute)
		o.after(0)
		rig.Equal(t, "attempts after it", len(hook.take()), 1)
	}
	hook.answersWith(http.StatusGone, "")
	o.announceCheckpoint()
	rig.Equal(t, "attempts after a 410", len(hook.take()), 1)
	rig.Equal(t, "the backlog", hook.backlog(), nil)
}

func TestALateEventSaysWhatWasDecided(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	hook := o.webhook(nil)
	hook.answersWith(http.StatusTooManyRequests, "3600")
	id := o.ask()
	o.Advance(time.Second)
	o.decide(id, yes).OK()
	o.claim(id).OK()
	hook.take()
	hook.answers(nil)
	o.after(time.Hour)
	request := hook.next().Data
	rig.Equal(t, "the request", []string{request.Approval.State, request.CallbackURL}, []string{"claimed", ""})
	rig.Equal(t, "the decision", hook.next().Data.Approval.State, "approved")
}

func TestAReceiverThatHangsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	stuck, healthy := o.receiver("stuck").subscribe(api.NotifyWebhook, nil), o.webhook(nil)
	arrived, release := make(chan receivedPost, 3), make(chan struct{})
	stuck.answers(func(http.ResponseWriter, receivedPost) { <-release })
	healthy.answers(func(_ http.ResponseWriter, p receivedPost) { arrived <- p })
	for range 3 {
		o.Do(http.MethodPost, "/api/v1/actions", o.asker.Secret, rig.Object{"tool": tool}.JSON()).OK()
		<-arrived
	}
	rig.Lacks(t, "the log", o.Logs(), "not delivered")
	close(release)
	o.Jobs.Wait()
	rig.Equal(t, "posts to the slow receiver", len(stuck.take()), 3)
}

func TestARefusedEventHoldsUpNoLaterOne(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	hook := o.webhook(nil)
	hook.answersWith(http.StatusBadRequest, "")
	o.ask()
	o.announceCheckpoint()
	hook.take()
	o.after(2 * time.Second)
	rig.Contains(t, "events", hook.types(), "approval.requested evidence.checkpoint")

	o.admin("DELETE /notifications/"+hook.id, nil).OK()
	o.after(2 * day)
	rig.Equal(t, "events after the deletion", hook.types(), "")
	rig.Equal(t, "rows left in the outbox", o.outbox(), 0)
}

func TestDuplicateJobsSendOnce(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	hook := o.webhook(nil)
	for range 5 {
		rig.Equal(t, "announcing", o.Stack.Store.Write(t.Context(), outbox.AnnounceCheckpoint(o.Org, o.Now(), checkpoint, 42)), nil)
	}
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			instance := approvals.New(o.Stack)
			for _, id := range []string{"", hook.id} {
				rig.Equal(t, "the job's error", instance.Handle(t.Context(), jobs.Job{Kind: jobs.Notify, Org: o.Org, ID: id}), nil)
			}
		})
	}
	all.Wait()
	o.Jobs.Wait()
	o.after(time.Hour)
	ids := map[string]bool{}
	posts := hook.take()
	for _, p := range posts {
		ids[p.header.Get("Webhook-Id")] = true
	}
	rig.Equal(t, "posts, and their distinct ids", []int{len(posts), len(ids)}, []int{5, 5})
}

// crashAt takes storage away from the nth write on, before or after that write is applied.
func (o office) crashAt(n int32, applied bool) (crashed *atomic.Bool) {
	var writes atomic.Int32
	crashed = new(atomic.Bool)
	o.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "write" && writes.Add(1) == n {
			if crashed.Store(true); applied {
				_ = do()
			}
		}
		if crashed.Load() {
			return errors.New("crashed")
		}
		return do()
	})
	return crashed
}

func TestEventsOutliveACrashAtEachWrite(t *testing.T) {
	t.Parallel()
	for _, applied := range []bool{false, true} {
		t.Run(fmt.Sprint("applied ", applied), func(t *testing.T) {
			t.Parallel()
			o := newOffice(t)
			hook := o.webhook(nil)
			for n := int32(1); ; n++ {
				crashed := o.crashAt(n, applied)
				o.call(o.asker.Secret, "POST /actions", `{"tool":"`+tool+`"}`)
				if !crashed.Load() {
					o.after(day)
				}
				o.Storage.Around(nil)
				o.after(2 * time.Minute)
				o.after(day)

				ids := map[api.EventType]map[string]bool{api.ApprovalRequested: {}, api.ApprovalDecided: {}}
				for _, p := range hook.take() {
					ids[hook.event(p).Type][p.header.Get("Webhook-Id")] = true
				}
				want := 1
				if n == 1 && !applied { // The request itself was not stored.
					want = 0
				}
				rig.Equal(t, fmt.Sprint("requests and expiries announced after a crash at write ", n), []int{len(ids[api.ApprovalRequested]), len(ids[api.ApprovalDecided])}, []int{want, want})
				rig.Equal(t, "rows left in the outbox", o.outbox(), 0)
				rig.Equal(t, "records of expiry", len(o.Evidence("approval.expired")), len(o.Evidence("action.decided")))
				if !crashed.Load() {
					rig.Equal(t, "every stage had its crash", n > 8, true)
					return
				}
			}
		})
	}
}
