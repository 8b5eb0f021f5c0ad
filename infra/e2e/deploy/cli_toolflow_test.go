package deploy_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestFlowFactsAndHeldToolsAtTheCommand(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := adminShell(t, r)
	desk := r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
	integration := r.Integrate(desk)
	r.Discover(integration)

	sh.fails(2, "give a fact", "tools", "flow", "desk.get_ticket", "-r", "Read.")
	sh.ok("tools", "flow", "desk.get_ticket", "--sends-outside", "--no-reads-private", "-r", "It pings a URL.")
	rig.Contains(t, "the review", sh.ok("servers", "show", "desk"), "sends outside: yes, because it was corrected: It pings a URL.")
	listed := sh.ok("tools", "--sends-outside", "--no-reads-private")
	rig.Contains(t, "the list", listed, "desk.get_ticket", "sends outside")
	rig.Lacks(t, "the list", listed, "desk.search_tickets")

	sh.ok("servers", "approve", "desk", "--hash", r.Registered("desk").CapabilityHash, "--on-change", "tool", "-r", "Read.")
	desk.Add(rig.Tool{Name: "wipe_tickets", Description: "Delete every ticket."})
	r.Discover(integration)
	rig.Contains(t, "the servers that wait", sh.ok("servers", "--waiting"), "approved", "1 held")
	rig.Equal(t, "the tools that wait", len(asJSON[[]api.Tool](sh, "tools", "--held")), 1)
	sh.ok("servers", "on-change", "desk", "server", "-r", "Stricter.")
	rig.Equal(t, "trust", r.Registered("desk").TrustState, api.TrustUnknown)

	trust := func(list string) []string {
		return asJSON[api.Settings](sh, "settings", "set", "--trusted-destinations", list).TrustedDestinations
	}
	rig.Equal(t, "trusted", trust("Example.com, +4420"), []string{"example.com", "+4420"})
	sh.fails(2, "not a domain", "settings", "set", "--trusted-destinations", "not a domain")
	rig.Equal(t, "emptied", trust(""), nil)
}
