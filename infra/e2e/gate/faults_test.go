package gate_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/table"
)

// A fault strikes one round trip: before it happens, or after, so that only its reply is lost.
type fault struct {
	nth       int32
	replyLost bool

	trips   atomic.Int32
	allowed atomic.Int32 // Decisions and claims that allow a call, and are durable.
}

func (f *fault) around(trip rig.Trip, do func() error) error {
	strike := f.trips.Add(1) == f.nth
	if strike && !f.replyLost {
		return errors.New("injected fault")
	}
	err := do()
	for _, op := range trip.Ops {
		text := string(op.Value)
		decides := strings.Contains(text, string(evidence.Decision)) || strings.Contains(text, string(evidence.Claim))
		if err == nil && op.Table == table.Evidence && decides && strings.Contains(text, `"decision":"allow"`) {
			f.allowed.Add(1)
		}
	}
	if strike {
		return errors.New("injected fault")
	}
	return err
}

// atEachTrip repeats a story, with a fault at each of its round trips in turn. Each time the instance is cold.
func atEachTrip(t *testing.T, story func(w *world, agent principal, f *fault)) {
	t.Helper()
	for name, replyLost := range map[string]bool{"refused": false, "reply lost": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, api.TrustApproved)
			agent := w.agent(hr + ".*")
			w.policy("harmless", `forbid (principal is Key, action, resource);`)
			for nth, struck := int32(1), true; struck; nth++ {
				w.Restart()
				f := &fault{nth: nth, replyLost: replyLost}
				w.Storage.Around(f.around)
				story(w, agent, f)
				w.Storage.Around(nil)
				struck = f.trips.Load() >= nth
			}
		})
	}
}

// retrying sends a request again after a 500, as a client would.
func retrying(send func() *rig.Reply) *rig.Reply {
	if reply := send(); reply.Status != http.StatusInternalServerError {
		return reply
	}
	return send()
}

// reviewUnharmed approves with the fault held off, also from the notifications' work.
func (w *world) reviewUnharmed(f *fault, approval string) {
	w.Storage.Around(nil)
	w.review(approval, true)
	w.Storage.Around(f.around)
}

func TestNoFaultAllowsAnActionTwiceOrWithoutEvidence(t *testing.T) {
	t.Parallel()
	atEachTrip(t, func(w *world, agent principal, f *fault) {
		what := fmt.Sprintf("fault %d: ", f.nth)
		propose := func(tool string) api.Action {
			return w.decode(retrying(func() *rig.Reply { return w.post(agent, "", proposal(tool, employee), "Idempotency-Key", what+tool) }))
		}
		rig.Equal(w.T, what+"a write", verdict(propose(write)), "allow")
		rig.Equal(w.T, what+"allows in evidence", f.allowed.Load(), 1)

		asked := propose(destructive)
		w.reviewUnharmed(f, *asked.ApprovalID)
		if claim := retrying(func() *rig.Reply { return w.claim(agent, asked.ID) }); claim.Error == nil {
			rig.Equal(w.T, what+"the claim", verdict(w.decode(claim)), "allow")
		} else { // The claim was stored and its reply lost, so the agent makes no call.
			claim.Fails(http.StatusConflict, "already_claimed")
			rig.Equal(w.T, what+"the reply was lost", f.replyLost, true)
		}
		rig.Equal(w.T, what+"allows in evidence", f.allowed.Load(), 2)
		retrying(func() *rig.Reply { return w.report(agent, asked.ID, "ok") }).OK()

		w.Storage.Around(nil)
		w.claim(agent, asked.ID).Fails(http.StatusConflict, "already_claimed")
		rig.Equal(w.T, what+"approvals left waiting", rig.All[api.Approval](w.Rig, "/approvals"), nil)
	})
}

func TestNoFaultRunsAToolOfAChatTwiceOrWithoutEvidence(t *testing.T) {
	t.Parallel()
	atEachTrip(t, func(w *world, agent principal, f *fault) {
		what := fmt.Sprintf("fault %d: ", f.nth)
		var updates, deletions atomic.Int32
		w.hr.Intercept(func(_ http.ResponseWriter, req rig.Request) bool {
			if req.Method == "tools/call" {
				map[string]*atomic.Int32{write: &updates, destructive: &deletions}[req.Params.Name].Add(1)
				rig.Equal(w.T, what+"every call has its evidence first", f.allowed.Load() >= updates.Load()+deletions.Load(), true)
			}
			return false
		})
		w.Model.Plays(use(hr, write, employee), use(hr, destructive, employee))
		ask := rig.Ask("Go.", rig.Object{"name": hr, "require_approval": "never"})
		reply := retrying(func() *rig.Reply { return w.Chat(ask, append(agent.header(), "Idempotency-Key", what)...) })
		if reply.Error == nil {
			call := reply.Paused(1)[0]
			w.reviewUnharmed(f, call.Approval.ID)
			reply = retrying(func() *rig.Reply { return w.Chat(ask.Then(rig.Approve(call.ID, true)), agent.header()...) }).OK()
			rig.Equal(w.T, what+"the deletion", reply.Outcomes(), []string{map[int32]string{0: destructive + " unknown", 1: destructive + " ok"}[deletions.Load()]})
		}
		rig.Equal(w.T, what+"updates, if the request got that far", updates.Load(), 1)
	})
}
