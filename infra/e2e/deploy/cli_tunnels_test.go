package deploy_test

import (
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestTunnelsFromTheCommandLine(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := adminShell(t, r)
	stdout, notes := sh.run(0, "tunnels", "create", "office")
	token := strings.TrimSpace(stdout)
	rig.Contains(t, "the notes", notes, "TOOLGATE_URL="+r.URL, "TOOLGATE_TUNNEL_TOKEN", "toolgate tunnel --config FILE")
	rig.Lacks(t, "the notes", notes, token)
	sh.fails(5, "revoke it and create it again", "tunnels", "create", "office")
	sh.fails(2, "and not its token", "tunnels", "revoke", token)
	sh.fails(4, `no tunnel "home"`, "tunnels", "show", "home")

	desk := r.NewServer("desk", rig.ServerOptions{Tokens: []string{"sesame"}}, rig.Helpdesk()...)
	desk.Name = "Help desk"
	r.TunnelWith("office", token).Serve(desk)
	rig.Contains(t, "the list", sh.ok("tunnels"), "office", "connected")
	stdout, notes = sh.run(0, "tunnels", "show", "office")
	rig.Contains(t, "the tunnel", stdout+notes, "not registered", "tunnel://office/Help%20desk",
		"office -- 'Help desk'")

	sh.fails(4, `a server called "wiki"`, "tunnels", "register", "office", "wiki")
	r.PutSecret("desk-token", "sesame", desk.URL)
	stdout, notes = sh.run(0, "tunnels", "register", "--secret", "desk-token", "office", "--", "Help desk")
	rig.Contains(t, "the registration", stdout+notes, "tools added 3", "prefix Help-desk", "servers approve "+desk.URL)
	sh.fails(5, "already registered", "tunnels", "register", "office", "Help desk", "--prefix", "other")
	sh.ok("servers", "approve", desk.URL, "--hash", r.Registered("Help-desk").CapabilityHash, "-r", "Read.")
	rig.Equal(t, "a call", r.CallMCP(r.Admin.Key, "Help-desk__get_ticket", `{"id":"1"}`).Verdict(), "allow ok")

	sh.fails(2, "these servers depend on office: Help desk", "tunnels", "revoke", "office")
	rig.Equal(t, "the status", asJSON[api.Tunnel](sh, "tunnels", "revoke", "office", "--yes").Status(), "revoked")
	rig.Equal(t, "those listed", len(asJSON[[]api.Tunnel](sh, "tunnels", "list")), 0)
	rig.Equal(t, "all", len(asJSON[[]api.Tunnel](sh, "tunnels", "list", "--all")), 1)
}

func TestAServersTimeoutFromTheCommandLine(t *testing.T) {
	t.Parallel()
	r, desk := rigWithHelpdesk(t)
	r.Discover(r.Integrate(desk))
	sh := adminShell(t, r)
	sh.fails(2, "call_timeout_seconds", "servers", "timeout", "desk", "291", "-r", "Slow.")
	sh.ok("servers", "timeout", "desk", "120", "-r", "Slow.")
	rig.Contains(t, "the server", sh.ok("servers", "show", "desk"), "120 s")
	sh.ok("servers", "timeout", "desk", "0", "-r", "Quick again.")
	rig.Equal(t, "the timeout", r.Registered("desk").CallTimeoutSeconds, 0)
}

func TestDoctorNamesARegisteredServerThatHasNoConnector(t *testing.T) {
	t.Parallel()
	r := writing(t)
	r.NewTunnel("unused")
	desk := r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
	stop := r.NewTunnel("office").Serve(desk)
	r.Discover(r.Integrate(desk))
	sh := adminShell(t, r)
	rig.Contains(t, "the report", sh.doctor(0), "has a connector: 1 in all")
	rig.Equal(t, "stopping", stop(), nil)
	rig.Contains(t, "the report", sh.doctor(1), "tunnel://office/desk (its tunnel is offline)",
		"Start `toolgate tunnel`")
}
