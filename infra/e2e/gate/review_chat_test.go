package gate_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// pause has the model close a ticket, and returns the approval's id and the request that says yes.
func (o office) pause() (id string, answer rig.Object) {
	o.T.Helper()
	o.PatchServer("desk", rig.Object{"trust_state": "approved"})
	o.Model.Plays(rig.Use("desk__close_ticket", `{"id":"SUP-1"}`))
	ask := rig.Ask("Close it.", o.desk.Entry())
	reply := o.Chat(ask)
	o.Jobs.Wait()
	call := reply.Paused(1)[0]
	return call.Approval.ID, ask.Then(reply.Message(), rig.Approve(call.ID, true))
}

func TestAChatWaitsForItsReviewer(t *testing.T) {
	t.Parallel()
	for outcome, end := range map[string]func(o office, id, callback string){
		"close_ticket ok":                     func(o office, _, callback string) { o.callBack(callback, nil).OK() },
		"close_ticket denied APPROVAL_DENIED": func(o office, id, _ string) { o.call(o.App.Secret, "POST /approvals/"+id+"/withdraw", "").OK() },
	} {
		t.Run(outcome, func(t *testing.T) {
			t.Parallel()
			o := newOffice(t)
			hook := o.webhook(rig.Object{"events": []api.EventType{api.ApprovalRequested, api.ApprovalDecided}})
			id, answer := o.pause()
			for range 2 {
				rig.Equal(t, "the pause after the caller's yes", o.Chat(answer).Paused(1)[0].Approval.ID, id)
			}
			o.call(o.App.Secret, "POST /approvals/"+id+"/decision", yes).Fails(http.StatusForbidden, "permission_denied")
			rig.Equal(t, "the queue", o.queue(o.reviewer.Secret, ""), []string{id})
			rig.Equal(t, "calls received", o.desk.Calls(), nil)

			end(o, id, hook.next().Data.CallbackURL)
			rig.Equal(t, "calls before the caller goes on", o.desk.Calls(), nil)
			rig.Equal(t, "outcomes", o.Chat(answer).OK().Outcomes(), []string{outcome})
			o.after(0)
			rig.Equal(t, "events", hook.types(), "approval.decided")
		})
	}
}

func TestWhatOnlyTheCallerApprovesIsNoReviewersBusiness(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	o.admin("DELETE /policies/review", nil).OK()
	hook := o.webhook(rig.Object{"events": []api.EventType{api.ApprovalRequested, api.ApprovalDecided}})
	id, answer := o.pause()
	rig.Equal(t, "the caller's list", o.queue(o.App.Secret, ""), []string{id})
	rig.Equal(t, "the queue", o.queue(o.reviewer.Secret, "state=all"), nil)
	o.call(o.reviewer.Secret, "GET /approvals/"+id, "").Fails(http.StatusNotFound, "not_found")
	o.decide(id, yes).Fails(http.StatusNotFound, "not_found")
	rig.Equal(t, "outcomes", o.Chat(answer).OK().Outcomes(), []string{"close_ticket ok"})
	o.after(0)
	rig.Equal(t, "events", hook.types(), "")
}
