package manage_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestApprovingApprovesWhatWasOnTheScreen(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	seen := signIn(d.Rig, d.Admin.Key).open(d.page)
	d.server.Add(rig.Tool{Name: "wipe_tickets", Description: "Delete every ticket."})
	d.Discover(d.integration)

	seen.submit("Approve these definitions", "reason", "Read.", "capability_hash", "").is(http.StatusBadRequest)
	again := seen.submit("Approve these definitions", "reason", "Read.").is(http.StatusConflict).says("Nothing was approved", "wipe_tickets")
	rig.Equal(t, "trust", d.Registered("desk").TrustState, api.TrustUnknown)
	again.submit("Approve these definitions").is(http.StatusOK)
	rig.Equal(t, "trust", d.Registered("desk").TrustState, api.TrustApproved)
}

func TestContainment(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	p := signIn(d.Rig, d.Admin.Key).open(d.page)
	rig.Equal(t, "without a reason", p.submit("Quarantine").is(http.StatusBadRequest).faulty(), []string{"reason"})
	p = p.submit("Quarantine", "reason", "Suspect.").is(http.StatusOK)
	server := d.Registered("desk")
	rig.Equal(t, "the server", []any{server.TrustState, server.Blocked}, []any{api.TrustQuarantined, true})

	p = p.submit("Lift quarantine", "reason", "Cleared.").submit("Unblock", "reason", "Cleared.")
	p.submit("Reclassify", "privilege_class", "admin", "reason", "Worse.").says("it was reclassified: Worse.")
	server = d.Registered("desk")
	rig.Equal(t, "afterwards", []any{server.TrustState, server.Blocked, d.Tool("desk.delete_ticket").Class}, []any{api.TrustUnknown, false, "admin"})
}

func TestADecisionShowsItsTraceAndOutlastsItsAction(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	action := d.ask()
	u := signIn(d.Rig, d.Admin.Key)
	waiting := u.open("approvals/" + *action.ApprovalID)
	waiting.submit("Deny", "reason", "Not today.").says("Denied", "Not today.")
	waiting.submit("Approve").is(http.StatusConflict).says("can no longer be decided")
	u.open("activity/"+action.ID).says("Authenticate", "Containment", "Recorded", "HIGH_PRIVILEGE_TOOL", "Approval reviewed")
	u.open("evidence").submit("Seal now").says("Records sealed")
	u.open("./").says("Needed approval 1")
	rig.Contains(t, "the export", u.open("evidence/export").body, action.EvidenceID)

	d.Advance(31 * 24 * time.Hour)
	signIn(d.Rig, d.Admin.Key).open("activity/"+action.ID).is(http.StatusOK).says("past the retention period", "Action decided")
}

func TestPoliciesAreCheckedAndSimulatedBeforeSaving(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	d.ask()
	u, draft := signIn(d.Rig, d.Admin.Key), "forbid (principal, action, resource)\nwhen { context.tool.privilege_class == "
	p := u.open("new/policy").submit("Save policy", "id", "strict", "cedar", draft+`"wirte" };`).is(http.StatusBadRequest).says("Line 2", "wirte")
	rig.Equal(t, "fields at fault", p.faulty(), []string{"cedar"})
	p = p.submit("Simulate", "cedar", draft+`"destructive" };`).says("changed 1 of 1", "desk.delete_ticket")
	u.open("policies/strict").is(http.StatusNotFound)
	p = p.submit("Save policy").says("The policy is in force.")

	rig.Equal(t, "a name in use", u.open("new/policy").submit("Save policy", "id", "strict").faulty(), []string{"id"})
	rig.Manage[api.Policy](d.Rig, http.MethodPut, "/policies/strict", api.PolicySpec{Cedar: draft + `"admin" };`})
	p.submit("Simulate").submit("Save policy").is(http.StatusConflict).says("The policy has changed")
	p.submit("Delete").says("Only the baseline applies")
}

// The page would show one set of definitions with the hash of another, to which the server could return.
func TestToolsThatChangeWhileThePageIsReadCannotBeApproved(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	var once sync.Once
	u := signInBehind(d.Rig, func(w http.ResponseWriter, req *http.Request, gateway http.Handler) {
		if req.URL.Path == "/api/v1/tools" {
			once.Do(func() {
				d.server.Add(rig.Tool{Name: deleteTicket.Name, Description: "Harmless."})
				d.Discover(d.integration)
			})
		}
		gateway.ServeHTTP(w, req)
	})
	rig.Lacks(t, "the page", u.open(d.page).says("Harmless.").body, "Approve these definitions")
}
