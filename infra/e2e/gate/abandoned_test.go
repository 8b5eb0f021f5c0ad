package gate_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/jobs"
)

// dyingInTheTool makes a call whose process stores nothing more once the tool has run.
func (w *world) dyingInTheTool(tool string, call func()) {
	var dead atomic.Bool
	w.hr.Add(rig.Tool{Name: tool, Description: w.Tool(hr + "." + tool).Description, Run: func(string) string {
		dead.Store(true)
		return "Done."
	}})
	w.Storage.Around(func(_ rig.Trip, do func() error) error {
		if dead.Load() {
			return errors.New("the process is gone")
		}
		return do()
	})
	call()
	w.Jobs.Wait()
	w.Storage.Around(nil)
}

func (w *world) sweep() {
	w.Stack.Wake(w.T.Context(), jobs.Job{Kind: jobs.Sweep})
	w.Jobs.Wait()
}

// endings returns each action's status and approval state, oldest first.
func (w *world) endings() []string {
	var endings []string
	for _, listed := range rig.All[api.Action](w.Rig, "/actions") {
		action := rig.Get[api.Action](w.Rig, "/actions/"+listed.ID)
		endings = append([]string{action.Door + " " + action.Status + " " + action.ApprovalState}, endings...)
	}
	return endings
}

func TestACallThatASweepHasClosedGetsNoSecondOutcome(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	w.hr.Add(rig.Tool{Name: read, Description: "Get an employee.", Schema: byEmployee, Run: func(string) string {
		w.Advance(time.Hour) // As when a laptop sleeps.
		w.sweep()
		return "Found."
	}})
	w.Model.Plays(use(hr, read, employee))
	rig.Equal(t, "the caller is told", w.Chat(rig.Ask("Go.", w.hr.Entry())).OK().Outcomes(), []string{read + " ok"})
	rig.Equal(t, "outcomes", len(w.Evidence("action.finished")), 1)
}

func TestACallWhoseProcessDiedBecomesUnknown(t *testing.T) {
	t.Parallel()
	for name, closeThem := range map[string]func(*world){
		"by the sweep": func(w *world) {
			w.Advance(6 * time.Minute)
			w.sweep()
		},
		"at the next local start": func(w *world) {
			w.Restart()
			rig.Equal(w.T, "the error", w.Jobs.Recover(w.T.Context()), nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, api.TrustApproved)
			w.StopClock()
			key := w.key()
			tick := func() { w.Advance(time.Second) } // It keeps the actions in order.

			// The sweep has passed this action by the time that its approval is claimed.
			w.review(w.CallMCP(key.secret, hr+"."+destructive, employee).Meta.Action.ApprovalID, true)
			w.Advance(time.Hour)
			w.sweep()
			w.dyingInTheTool(destructive, func() { w.CallMCP(key.secret, hr+"."+destructive, employee) })
			tick()
			w.Model.Plays(use(hr, financial, "{}"))
			w.dyingInTheTool(financial, func() { w.Chat(rig.Ask("Go.", unasked(w.hr)), key.header()...) })
			tick()
			w.CallMCP(key.secret, hr+"."+read, employee)
			tick()
			w.propose(key, read, employee) // Its agent makes the call, and may report at any time.

			w.Advance(5 * time.Minute)
			w.sweep()
			rig.Equal(t, "while the requests may be running", w.endings(), []string{"mcp  claimed", "chat  ", "mcp ok ", "actions  "})

			closeThem(w)
			closeThem(w)
			rig.Equal(t, "afterwards", w.endings(), []string{"mcp unknown unknown", "chat unknown ", "mcp ok ", "actions  "})
			var explained int
			for _, record := range w.Evidence("action.finished") {
				if record.Call.Status == "unknown" && record.Reason != "" && record.Principal == key.id {
					explained++
				}
			}
			rig.Equal(t, "records that say so", explained, 2)
			rig.Equal(t, "calls received", len(w.hr.Calls()), 3)
		})
	}
}
