package gate_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const (
	waiting   = "require_approval HIGH_PRIVILEGE_TOOL"
	arguments = `{"id":"1", "hard":true}`
)

var deleteTicket = rig.Tool{Name: "delete_ticket", Description: "Delete a ticket."}

func (w *mcpWorld) ask() string {
	w.T.Helper()
	reply := w.call("desk.delete_ticket", arguments)
	rig.Equal(w.T, "verdict", reply.Verdict(), waiting)
	return reply.Meta.Action.ApprovalID
}

func (w *mcpWorld) atOnce(n int, spelling string) {
	var calling sync.WaitGroup
	for range n {
		calling.Go(func() { w.call("desk.delete_ticket", spelling) })
	}
	calling.Wait()
}

func TestAnApprovedCallRunsOnceWhenItIsRepeated(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{}, deleteTicket)
	w.atOnce(10, arguments)
	reply := w.call("desk.delete_ticket", arguments)
	id := reply.Meta.Action.ApprovalID
	rig.Equal(t, "approvals", len(rig.All[api.Approval](w.Rig, "/approvals")), 1)
	rig.Contains(t, "the result", reply.Text(), "reviewer", w.URL+"/approvals/"+id)

	w.review(id, true)
	other := w.NewKey(api.KeySpec{Name: "other", Permissions: []api.Permission{api.ToolsCall}})
	rig.Equal(t, "another principal", w.CallMCP(other.Secret, "desk.delete_ticket", arguments).Verdict(), waiting)
	rig.Equal(t, "other arguments", w.call("desk.delete_ticket", `{"id":"2", "hard":true}`).Verdict(), waiting)
	w.Restart()
	w.atOnce(20, `{"hard":true,"id":"1"}`)

	rig.Equal(t, "calls", w.desk.Calls(), []string{"delete_ticket " + arguments})
	rig.Equal(t, "the next repeat asks anew", w.ask() != id, true)
}

func TestADenialHoldsUntilItExpires(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{}, deleteTicket)
	id := w.ask()
	w.review(id, false)

	for range 2 {
		reply := w.call("desk.delete_ticket", arguments)
		rig.Equal(t, "verdict", reply.Verdict(), "deny APPROVAL_DENIED")
		rig.Contains(t, "the result", reply.Text(), "Checked.")
	}
	w.Advance(24*time.Hour + time.Second)
	rig.Equal(t, "a day later it asks anew", w.ask() != id, true)
	rig.Equal(t, "calls", w.desk.Calls(), nil)
}

func TestAnApprovalCoversOnlyWhatWasAskedAndOnlyForItsTime(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{}, deleteTicket)
	seen := map[string]bool{}
	for _, then := range []func(id string){
		func(id string) {
			w.Do(http.MethodPost, "/api/v1/approvals/"+id+"/withdraw", w.key.Secret, nil).OK()
		},
		func(id string) {
			w.review(id, true)
			w.Advance(24*time.Hour + time.Second)
		},
		func(id string) {
			w.review(id, true)
			w.desk.Add(rig.Tool{Name: "delete_ticket", Description: "Delete a ticket and its mail."})
			w.Discover(w.integration)
			w.PatchServer("desk", rig.Object{"trust_state": "approved"})
			w.Advance(6 * time.Minute)
		},
		func(id string) {
			w.review(id, true)
			w.PatchTool("desk.delete_ticket", rig.Object{"blocked": true})
			rig.Equal(t, "after a block", w.call("desk.delete_ticket", arguments).Verdict(), "deny CONTAINED")
		},
	} {
		id := w.ask()
		seen[id] = true
		then(id)
	}
	rig.Equal(t, "approvals asked for", len(seen), 4)
	rig.Equal(t, "calls", w.desk.Calls(), nil)
}
