package manage_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/jobs"
	"toolgate/shared/registry"
)

// hold keeps a server's listings waiting until release is called.
func hold(t *testing.T, server *rig.Server) (arrived <-chan struct{}, release func()) {
	first, gate := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(first) })
	server.Intercept(func(_ http.ResponseWriter, req rig.Request) bool {
		if req.Method == "tools/list" {
			announce()
			<-gate
		}
		return false
	})
	release = sync.OnceFunc(func() { close(gate) })
	check.Cleanup(t, release)
	return first, release
}

func listings(server *rig.Server) int {
	return len(slices.DeleteFunc(server.Methods(), func(method string) bool { return method != "tools/list" }))
}

// killed starts a run whose function dies after some writes, and reports whether it got that far.
func killed(r *rig.Rig, integration string, writes int) (run api.Run, died bool) {
	var count atomic.Int64
	limit := int64(writes) + 1 // The request's own write comes first.
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "write" && count.Add(1) > limit {
			return errStorage
		}
		return do()
	})
	defer r.Storage.Around(nil)
	return r.Run(integration, api.RunRequest{}), count.Load() > limit
}

func TestARunIsAsynchronous(t *testing.T) {
	r, server, id := helpdesk(t)
	arrived, release := hold(t, server)

	reply := r.Do(http.MethodPost, "/api/v1/integrations/"+id+"/discover", r.Admin.Key, nil)
	<-arrived
	rig.Equal(t, "status", reply.Status, http.StatusAccepted)
	rig.Equal(t, "the run", only(t, rig.All[api.Run](r, "/discovery-runs")).Status, api.RunRunning)

	release()
	r.Jobs.Wait()
	run := only(t, rig.All[api.Run](r, "/discovery-runs"))
	rig.Equal(t, "the run", run.Status, api.RunSucceeded)
	rig.Equal(t, "counters", run.Counters, api.Counters{ServersAdded: 1, ToolsAdded: 3})
	rig.Equal(t, "records of its start and end", len(r.Evidence("discovery_run.")), 2)
}

func TestRacingRequestsStartOneRun(t *testing.T) {
	t.Parallel()
	for key, want := range map[string][]string{"": slices.Repeat([]string{"run_in_progress"}, 5), "nightly": nil} {
		t.Run("key "+key, func(t *testing.T) {
			r, server, id := helpdesk(t)
			_, release := hold(t, server)
			var mu sync.Mutex
			var refusals, runs []string
			var group sync.WaitGroup
			for range 6 {
				group.Go(func() {
					run, err := r.Admin.Discover(t.Context(), id, api.RunRequest{IdempotencyKey: key})
					mu.Lock()
					defer mu.Unlock()
					if err != nil {
						refusals = append(refusals, code(err))
					} else {
						runs = append(runs, run.ID)
					}
				})
			}
			group.Wait()
			release()
			r.Jobs.Wait()

			rig.Equal(t, "refusals", refusals, want)
			rig.Equal(t, "runs", slices.Compact(runs), []string{only(t, rig.All[api.Run](r, "/discovery-runs")).ID})
			rig.Equal(t, "listings", listings(server), 1)
		})
	}
}

func TestAKeyReturnsItsRun(t *testing.T) {
	r, server, id := helpdesk(t)
	request := api.RunRequest{IdempotencyKey: "nightly"}
	first := r.Run(id, request)
	r.Discover(id)

	rig.Equal(t, "the repeat", r.Run(id, request), first)
	rig.Equal(t, "listings", listings(server), 2)
	rig.Equal(t, "another integration's run is the same", r.Run(mock(r, api.KindOpenAI), request).ID == first.ID, false)
	_, err := r.Admin.Discover(t.Context(), id, api.RunRequest{IdempotencyKey: "nightly", DryRun: true})
	rig.Equal(t, "the key with a dry run", code(err), "idempotency_conflict")
}

func TestAJobDeliveredTwiceRunsOnce(t *testing.T) {
	r, server, id := helpdesk(t)
	run, _ := killed(r, id, 0)
	deliver := func() {
		if err := r.Jobs.Discovery.Handle(t.Context(), jobs.Job{Kind: jobs.Discover, Org: r.Org, ID: run.ID}); err != nil {
			t.Error(err)
		}
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(deliver)
	}
	group.Wait()
	deliver()

	rig.Equal(t, "listings", listings(server), 1)
	rig.Equal(t, "counters", rig.Get[api.Run](r, "/discovery-runs/"+run.ID).Counters, api.Counters{ServersAdded: 1, ToolsAdded: 3})
}

func TestTheSchedule(t *testing.T) {
	r, hourly, id := helpdesk(t)
	never := newSource(r, "never", rig.Object{"schedule_minutes": 0})
	after := func(d time.Duration, want int) {
		t.Helper()
		r.Advance(d)
		sweep(r)
		sweep(r)
		rig.Equal(t, "listings", listings(hourly), want)
	}
	after(50*time.Minute, 0)
	after(10*time.Minute, 1)
	rig.Equal(t, "requested by", only(t, rig.All[api.Run](r, "/discovery-runs")).RequestedBy, "schedule")
	after(50*time.Minute, 1)
	r.Run(id, api.RunRequest{DryRun: true}) // It does not put the schedule off.
	after(10*time.Minute, 3)
	after(100*24*time.Hour, 4)
	rig.Equal(t, "requests with a schedule of 0", never.Methods(), nil)
}

func TestTheSchedulePicksUpALostWake(t *testing.T) {
	r, _, id := helpdesk(t, rig.Object{"schedule_minutes": 0})
	run, _ := killed(r, id, 0)
	rig.Equal(t, "before", run.Status, api.RunRunning)

	r.Advance(time.Minute)
	sweep(r)

	rig.Equal(t, "after", rig.Get[api.Run](r, "/discovery-runs/"+run.ID).Status, api.RunSucceeded)
}

func TestALateJobDoesNotReviveAFailedRun(t *testing.T) {
	r, server, id := helpdesk(t)
	run, _ := killed(r, id, 0)
	r.Advance(registry.RunLease + time.Second)
	failure(t, rig.Get[api.Run](r, "/discovery-runs/"+run.ID))

	wake(r, jobs.Job{Kind: jobs.Discover, Org: r.Org, ID: run.ID})

	failure(t, rig.Get[api.Run](r, "/discovery-runs/"+run.ID))
	rig.Equal(t, "requests", server.Methods(), nil)
}

func TestARunThatDiedEndsAsFailed(t *testing.T) {
	t.Parallel()
	for name, notice := range map[string]func(*rig.Rig, string){
		"the schedule": func(r *rig.Rig, _ string) { r.Advance(registry.RunLease + time.Second) },
		"a dry run": func(r *rig.Rig, id string) {
			r.Advance(registry.RunLease + time.Second)
			r.Run(id, api.RunRequest{DryRun: true})
		},
		"a restart": func(r *rig.Rig, _ string) { rig.Equal(r.T, "error", r.Jobs.Discovery.Recover(r.T.Context()), nil) },
	} {
		t.Run(name, func(t *testing.T) {
			r, _, id := helpdesk(t)
			run, _ := killed(r, id, 3)
			_, err := r.Admin.Discover(t.Context(), id, api.RunRequest{})
			rig.Equal(t, "a second run at once", code(err), "run_in_progress")

			notice(r, id)
			sweep(r)

			rig.Contains(t, "error", failure(t, rig.Get[api.Run](r, "/discovery-runs/"+run.ID)), "interrupted")
			rig.Equal(t, "nodes for what it stored", rig.Get[api.Graph](r, "/graph").Totals.Nodes, 4)
			r.Discover(id)
			rig.Equal(t, "tools", r.Registered("helpdesk").ToolCount, 3)
		})
	}
}

func TestAStorageFaultFailsTheRunWithoutItsText(t *testing.T) {
	r, _, id := helpdesk(t)
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "write" && trip.Touches("tool") {
			return errStorage
		}
		return do()
	})
	run := r.Run(id, api.RunRequest{})

	rig.Lacks(t, "error", failure(t, run), errStorage.Error())
	rig.Equal(t, "counters", run.Counters, api.Counters{})
	rig.Contains(t, "log", r.Logs(), errStorage.Error(), run.ID)
}

func TestCredentialsAreRevokedAndRotated(t *testing.T) {
	const first, second, third = "first-5d1c77aa90", "second-0b7e41f3c2", "third-93ac58e6d1"
	r := start(t)
	server := r.NewServer("helpdesk", rig.ServerOptions{Tokens: []string{second, third}}, rig.Helpdesk()...)
	id := r.Integrate(server, credential("desk"))
	refusedUnasked := func(want string) {
		t.Helper()
		before := len(server.Requests())
		rig.Contains(t, "error", failure(t, r.Run(id, api.RunRequest{})), want)
		rig.Equal(t, "requests", len(server.Requests()), before)
	}
	refusedUnasked("missing or revoked")
	r.PutSecret("desk", first, server.URL+"/other")
	refusedUnasked("allowed_urls")
	r.PutSecret("desk", first, server.URL)
	rig.Contains(t, "error", failure(t, r.Run(id, api.RunRequest{})), "refused the credential")
	r.PutSecret("desk", second, server.URL)
	r.Discover(id)

	rig.Must(r.Admin.RevokeSecret(t.Context(), "desk", "Leaked."))(t)
	refusedUnasked("missing or revoked")
	r.PutSecret("desk", second, server.URL)
	rig.Manage[api.Integration](r, http.MethodPost, "/integrations/"+id+"/revoke", nil)
	refusedUnasked("has been revoked")
	runs := len(rig.All[api.Run](r, "/discovery-runs"))
	r.Advance(2 * time.Hour)
	sweep(r)
	rig.Equal(t, "runs after the schedule", len(rig.All[api.Run](r, "/discovery-runs")), runs)

	r.PutSecret("next", third, server.URL)
	rig.Manage[api.Integration](r, http.MethodPatch, "/integrations/"+id, credential("next"))
	r.Discover(id)
	rig.Equal(t, "token", server.Requests()[len(server.Requests())-1].HTTP.Header.Get("Authorization"), "Bearer "+third)
	rig.Lacks(t, "rows and logs", r.Storage.Written()+r.Logs(), first, second, third)
}

func TestAnEchoedCredentialIsNotKept(t *testing.T) {
	const token = "echoed-5d1c77aa90"
	r := start(t)
	s := newSource(r, "echo", credential("echo"))
	r.PutSecret("echo", token, s.URL)

	run := s.discover(tool("get_a", "Get with "+token), tool("get_"+token, "Get."), `{"name":"`+token+`","description":1}`)
	rig.Equal(t, "tools and warnings", []int{run.Counters.ToolsAdded, len(run.Warnings)}, []int{2, 1})
	s.On("tools/list", func(w http.ResponseWriter, req rig.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(rig.Object{"jsonrpc": "2.0", "id": req.ID, "error": rig.Object{"code": -32000, "message": "Bad " + token}}.JSON())
	})
	failure(t, r.Run(s.id, api.RunRequest{}))

	rig.Lacks(t, "rows and logs", strings.ToLower(r.Storage.Written()+r.Logs()), token)
}

func TestIntegrationsThatAreRefused(t *testing.T) {
	r := start(t)
	const url = "https://notes.example.com/mcp"
	for name, c := range map[string]struct {
		spec rig.Object
		want string
	}{
		"a secret in JSON that is a string":  {rig.Object{"config": rig.Object{"url": url, "headers": ` {"a": [{"X-Api-Key": "opaque"}]}`}}, "secret_in_config"},
		"a prefix that no manifest can name": {rig.Object{"config": rig.Object{"url": url, "tool_prefix": " notes"}}, "invalid_request"},
		"a blank name":                       {rig.Object{"name": " ", "mode": api.ModeMock}, "invalid_request"},
	} {
		_, err := api.Send[api.Integration](t.Context(), r.Admin, http.MethodPost, "/integrations", rig.Object{"kind": api.KindMCP, "name": "notes"}.With(c.spec))
		rig.Equal(t, name, code(err), c.want)
	}
}
