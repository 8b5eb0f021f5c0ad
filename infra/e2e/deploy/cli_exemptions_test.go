package deploy_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestExemptionsAndWhatASimulationCannotTell(t *testing.T) {
	t.Parallel()
	r, desk := rigWithHelpdesk(t)
	r.Discover(r.Integrate(desk))
	r.Model.Plays(rig.Use("desk__get_ticket", `{"id":"db://ann:hunter2@db"}`), rig.Say{Text: "Refused."})
	r.Chat(rig.Ask("Read it.", desk.Entry())).OK()
	sh := adminShell(t, r)

	const tool = "desk.get_ticket"
	rig.Contains(t, "the dry run", sh.ok("exemptions", "add", "POL-005", tool, "--dry-run"), "change 1 of 1", "deny")
	sh.fails(2, "--reason", "exemptions", "add", "POL-005", tool)
	sh.fails(2, "POL-010", "exemptions", "add", "POL-006", tool, "-r", "It is ours.")
	sh.ok("exemptions", "add", "POL-005", tool, "-r", "It takes connection strings.")
	added := asJSON[api.Exemption](sh, "exemptions", "add", "pol-010", tool, "-r", "It sends nothing.")
	rig.Contains(t, "the list", sh.ok("exemptions"), "POL-005", "POL-010", tool, "It sends nothing.")
	sh.ok("exemptions", "delete", added.ID)
	rig.Lacks(t, "the list", sh.ok("exemptions"), "POL-010")

	r.Chat(rig.Ask("Read it again.", desk.Entry())).OK()
	byID := sh.save("ids.cedar", `forbid (principal, action, resource) when { context.arguments.id == "17" };`)
	rig.Contains(t, "the simulation", sh.ok("policies", "simulate", byID), "Cannot tell for 1 of", "is stored redacted")
}
