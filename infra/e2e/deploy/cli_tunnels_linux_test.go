package deploy_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestRevokingATunnelFirstShowsWhatDependsOnIt(t *testing.T) {
	t.Parallel()
	r, desk := rigWithHelpdesk(t)
	desk.URL = r.NewTunnel("office").URL("desk")
	r.Integrate(desk)
	for _, step := range []struct {
		answer, status string
		exit           int
	}{{"n\n", "offline", 6}, {"y\n", "revoked", 0}} {
		term := adminShell(t, r).atTerminal("", "tunnels", "revoke", "office")
		rig.Contains(t, "the question", term.until("[y/N]"), desk.URL)
		term.types(step.answer)
		term.exits(step.exit)
		rig.Equal(t, "the tunnel", rig.Get[api.Tunnel](r, "/tunnels/office").Status(), step.status)
	}
}
