package manage_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestATunnelShowsWhatIsConnectedAndRegistered(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	office := r.NewTunnel("office")
	shown := rig.Get[api.Tunnel](r, "/tunnels/office")
	rig.Equal(t, "a new tunnel", []any{shown.Status(), shown.LastSeenAt == nil, len(shown.Servers)}, []any{"offline", true, 0})

	desk := r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
	stop := office.Serve(desk, r.NewServer("wiki", rig.ServerOptions{}))
	integration := r.Integrate(desk)
	shown = rig.Get[api.Tunnel](r, "/tunnels/office")
	rig.Equal(t, "the status", shown.Status(), "connected")
	rig.Equal(t, "its connector's servers", shown.Connectors[0].Servers, []string{"desk", "wiki"})
	rig.Equal(t, "the servers", shown.Servers, []api.TunnelServer{
		{Name: "desk", URL: "tunnel://office/desk", Online: true, ToolPrefix: "desk", IntegrationID: integration},
		{Name: "wiki", URL: "tunnel://office/wiki", Online: true, ToolPrefix: "wiki"},
	})

	rig.Equal(t, "stopping", stop(), nil)
	shown = rig.All[api.Tunnel](r, "/tunnels")[0]
	rig.Equal(t, "afterwards", []any{shown.Status(), shown.LastSeenAt != nil, len(shown.Connectors), shown.Servers[0].Online},
		[]any{"offline", true, 0, false})
}
