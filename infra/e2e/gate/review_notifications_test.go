package gate_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestANotificationsFaultIsNamed(t *testing.T) {
	t.Parallel()
	o := office{Rig: rig.New(t)}
	hook := o.receiver("hooks")
	for _, c := range []struct {
		change      rig.Object
		code, param string
	}{
		{rig.Object{"kind": "mail"}, "invalid_request", "kind"},
		{rig.Object{"events": []string{"approval.made"}}, "invalid_request", "events[0]"},
		{rig.Object{"reviewers": []string{priya}}, "invalid_request", "reviewers"},
		{rig.Object{"kind": "slack", "reviewers": []string{"@priya"}}, "invalid_request", "reviewers"},
		{rig.Object{"url": strings.Replace(hook.url, "https", "http", 1)}, "url_not_allowed", "url"},
		{rig.Object{"url": "hooks"}, "url_not_allowed", "url"},
		{rig.Object{"vault_secret": "none"}, "vault_secret_not_allowed", "vault_secret"},
	} {
		refusal := o.admin("POST /notifications", hook.spec(api.NotifyWebhook).With(c.change)).Error
		if refusal == nil {
			t.Fatalf("%s was accepted", c.change.JSON())
		}
		rig.Equal(t, string(c.change.JSON()), []string{refusal.Code, refusal.Param}, []string{c.code, c.param})
	}
	rig.Equal(t, "notifications", len(rig.All[api.Notification](o.Rig, "/notifications")), 0)
}

func TestFiftyNotificationsEachGetAnEvent(t *testing.T) {
	t.Parallel()
	o := office{Rig: rig.New(t)}
	hook := o.receiver("hooks")
	for range 50 {
		hook.subscribe(api.NotifyWebhook, nil)
	}
	rig.Contains(t, "the refusal", o.admin("POST /notifications", hook.spec(api.NotifyWebhook)).Fails(http.StatusBadRequest, "invalid_request").Message, "50")
	o.announceCheckpoint()
	rig.Equal(t, "posts", len(hook.take()), 50)
}

func TestNotificationsCreatedAtOnceKeepToTheLimit(t *testing.T) {
	t.Parallel()
	o := office{Rig: rig.New(t)}
	hook := o.receiver("hooks")
	for range 48 {
		hook.subscribe(api.NotifyWebhook, nil)
	}
	statuses := make([]int, 6)
	var all, counted sync.WaitGroup
	var writes atomic.Int32
	counted.Add(len(statuses))
	o.Storage.Around(func(trip rig.Trip, do func() error) error { // Each request counts before any of them writes.
		if trip.Kind == "write" && trip.Touches("notification") && int(writes.Add(1)) <= len(statuses) {
			counted.Done()
			counted.Wait()
		}
		return do()
	})
	for i := range statuses {
		all.Go(func() {
			statuses[i] = o.Do(http.MethodPost, "/api/v1/notifications", o.Admin.Key, hook.spec(api.NotifyWebhook).JSON()).Status
		})
	}
	all.Wait()
	slices.Sort(statuses)
	rig.Equal(t, "statuses", statuses, []int{201, 201, 400, 400, 400, 400})
	rig.Equal(t, "notifications", len(rig.All[api.Notification](o.Rig, "/notifications")), 50)

	o.admin("DELETE /notifications/"+hook.id, nil).OK()
	hook.subscribe(api.NotifyWebhook, nil)
}
