//go:build unix

package faults_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local"
	"toolgate/shared/api"
	"toolgate/shared/evidence/proof"
	"toolgate/shared/jobs"
	"toolgate/shared/table"
)

var (
	rounds    = flag.Int("rounds", 14, "how many rounds of faults to play")
	firstSeed = flag.Int("seed", 0, "the seed of the first round; each later round has the next")
)

// roundsAWorld keeps short the log that each round verifies.
const roundsAWorld = 50

// A scenario is the work of one round, which has about so many points without a fault.
type scenario struct {
	name   string
	points int
	play   func(*round)
}

var scenarios = []scenario{
	{"a caller's approval in a chat", 30, func(r *round) { r.chat("close_ticket") }},
	{"a reviewer's approval in a chat", 50, func(r *round) { r.chat("delete_ticket") }},
	{"a chat with an Idempotency-Key", 20, (*round).idempotentChat},
	{"an action and its claim", 40, (*round).action},
	{"a repeat at /mcp", 55, (*round).repeatAtMCP},
	{"discovery", 40, (*round).discovery},
	{"sealing", 50, (*round).sealing},
}

// A world is a gateway that lives through many rounds.
type world struct {
	*fleet
	*witness
	desk, notes      *rig.Server
	notesIntegration string
	notesTools       int
	asker, reviewer  string
	firstKey, signed string // Of the log: its first key, and the checkpoint of the round before.
}

type round struct {
	*world
	seed       int
	random     *rand.Rand
	afterwards func() // The scenario's own checks, once all is calm.
}

func TestGuaranteesHoldThroughFaults(t *testing.T) {
	var mu sync.Mutex
	tally := map[string]int{}
	check.Cleanup(t, func() {
		for _, what := range slices.Sorted(maps.Keys(tally)) {
			t.Logf("%5d %s", tally[what], what)
		}
		if tally["rounds"] >= 2*len(scenarios) && (tally[string(killAfter)] == 0 || tally["tool calls"] == 0) {
			t.Error("the rounds killed no process or ran no tool, so they show nothing")
		}
	})
	for from, end := *firstSeed, *firstSeed+*rounds; from < end; from += roundsAWorld {
		t.Run(fmt.Sprint("from seed ", from), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, from/roundsAWorld)
			for seed := from; seed < min(end, from+roundsAWorld); seed++ {
				met := w.play(seed)
				mu.Lock()
				tally["rounds"]++
				for _, f := range met {
					tally[string(f)]++
				}
				mu.Unlock()
			}
			mu.Lock()
			defer mu.Unlock()
			tally["tool calls"] += len(w.runs)
			tally["records"] += len(w.records)
		})
	}
}

func newWorld(t *testing.T, n int) *world {
	seen := &witness{t: t, records: map[string]string{}, salts: map[string]string{}, runs: map[string]int{}, heard: map[string]string{}, links: map[string]string{}}
	w := &world{fleet: newFleet(t), witness: seen, notesTools: []int{3, 3, 3, 60}[n%4]} // 60 take more than one transaction.
	w.Storage.Around(w.watch)
	w.desk = w.server("desk", n%2 == 1,
		rig.Tool{Name: "close_ticket", Description: "Close a ticket.", Run: w.run},
		rig.Tool{Name: "delete_ticket", Description: "Delete a ticket.", Run: w.run},
		rig.Tool{Name: "add_comment", Description: "Add a comment.", Run: w.run})
	w.notes = w.server("notes", false, w.edition(-1)...)
	hooks := w.peer("webhook", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var e api.Event
		if json.NewDecoder(r.Body).Decode(&e) == nil {
			w.hear(string(e.Type), e.Data.Approval.ID, r.Header.Get("Webhook-Id"), e.Data.CallbackURL)
		}
	}))
	w.Restart()
	w.weather.meanwhile = func() { w.sweep(local.SealerSweep) }
	w.Model.Script(followTheList)

	unscheduled := rig.Object{"schedule_minutes": 0}
	w.notesIntegration = w.Integrate(w.notes, unscheduled)
	w.Discover(w.notesIntegration)
	w.Discover(w.Integrate(w.desk, unscheduled))
	w.PatchServer("notes", approved)
	w.PatchServer("desk", approved)
	w.PutSecret("hooks", "a-secret-for-signing-webhooks-in-tests", hooks)
	rig.Manage[api.Notification](w.Rig, http.MethodPost, "/notifications",
		api.NotificationSpec{Kind: api.NotifyWebhook, URL: hooks, VaultSecret: "hooks", Events: []api.EventType{api.ApprovalRequested, api.ApprovalDecided}})
	rig.Manage[api.Policy](w.Rig, http.MethodPut, "/policies/review",
		api.PolicySpec{Cedar: `@reviewer forbid (principal, action, resource == Tool::"desk.delete_ticket");`})
	w.Set(api.SettingsPatch{MaxConcurrentRequests: new(2)})
	w.reviewer = w.Reviewer().Secret
	w.asker = w.NewKey(api.KeySpec{Name: "asker", Permissions: []api.Permission{api.ChatInvoke, api.ToolsCall}}).Secret
	w.firstKey = rig.Manage[api.SigningKeys](w.Rig, http.MethodGet, "/evidence/key", nil).Key
	return w
}

func (w *world) sweep(job jobs.Job) {
	w.Stack.Wake(w.T.Context(), job)
	w.Jobs.Wait()
}

// play plays one round, and returns the faults that it met.
func (w *world) play(seed int) []fault {
	s := scenarios[seed%len(scenarios)]
	r := &round{world: w, seed: seed, random: rand.New(rand.NewPCG(uint64(seed), 0)), afterwards: func() {}}
	defer func() {
		if w.T.Failed() {
			w.T.Fatalf("in the round with -seed %d, %s:\n%s", seed, s.name, strings.Join(w.weather.story, "\n"))
		}
	}()
	w.weather.brew(r.random, s.points)
	s.play(r)
	w.work()
	met := w.weather.clear()
	leases := func() int { return len(w.Rows(table.State, table.Partition("lease", w.Org))) }
	if len(met) < 3 && !slices.ContainsFunc(met, fault.kills) { // A release is tried three times.
		rig.Equal(w.T, "leases that live processes left held", leases(), 0)
	}

	w.Advance(pastEveryLease)
	w.sweep(jobs.Job{Kind: jobs.Sweep})
	rig.Equal(w.T, "leases lost for good", leases(), 0)
	rig.Equal(w.T, "calls without an outcome", w.unfinished(), nil)
	r.afterwards()
	w.sweep(local.SealerSweep)
	w.checkLog()
	return met
}

func (w *world) checkLog() {
	var export bytes.Buffer
	if err := w.Admin.Export(w.T.Context(), &export); err != nil {
		w.T.Fatal(err)
	}
	if _, err := proof.Verify(bytes.NewReader(export.Bytes()), []string{w.firstKey}, w.signed); err != nil {
		w.T.Errorf("the log does not verify: %v", err)
	}
	w.signed = w.Do(http.MethodGet, "/api/v1/evidence/checkpoint", w.Admin.Key, nil).OK().Body

	written, sealed := w.endRound(), map[string]string{}
	for _, line := range slices.Collect(bytes.Lines(export.Bytes()))[1:] {
		record := read[struct{ Record json.RawMessage }](reply{body: string(line)}).Record
		id := read[struct{ ID string }](reply{body: string(record)}).ID
		if sealed[id] != "" {
			w.T.Errorf("the log holds a record twice: %s", record)
		}
		sealed[id] = string(record)
	}
	for id, record := range written {
		if sealed[id] != record {
			w.T.Errorf("the log lacks a record: %s", record)
		}
	}
}
