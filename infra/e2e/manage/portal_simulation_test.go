package manage_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestThePortalSimulatesExemptionsAndSaysWhenItCannotTell(t *testing.T) {
	r, server, id := helpdesk(t)
	r.Discover(id)
	r.PatchServer("helpdesk", approved)
	r.Model.Plays(rig.Use("helpdesk__get_ticket", `{"id":"4111111111111111"}`), rig.Say{Text: "Read."})
	r.Chat(rig.Ask("Read it.", server.Entry(rig.Object{"require_approval": "never"}))).OK()
	u := signIn(r, r.Admin.Key)

	const byID = `forbid (principal, action, resource) when { context.arguments.id == "17" };`
	u.open("new/policy").submit("Simulate", "cedar", byID).says("Cannot tell for 1 of the calls", "is stored redacted")

	rig.Manage[api.Policy](r, http.MethodPut, "/policies/ids", api.PolicySpec{Cedar: byID})
	server.Add(rig.Tool{Name: "search_tickets", Description: "Search all tickets."})
	u.open("runs/"+r.Run(id, dry).ID).says("Cannot tell for 1 of the calls", "helpdesk.get_ticket")

	p := u.open("policies").submit("Simulate", "rule", "POL-010", "tool", "helpdesk.get_ticket").says("changed 0 of 1")
	p.says("No exemptions").submit("Add exemption", "reason", "It sends nothing.").says("The exemption is in force.")
	stored := rig.Manage[api.PolicyVersion](r, http.MethodGet, "/policy-versions/current", nil)
	rig.Equal(t, "the rule", only(t, stored.Exemptions).Rule, "POL-010")
}
