package portal

import (
	"fmt"
	"net/url"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/egress"
)

func (p *portal) tunnelRoutes() {
	adding := needing(newTunnel, api.CreateTunnel.Needs...)
	p.get("/tunnels", tunnels)
	p.get("/new/tunnel", adding)
	p.post("/new/tunnel", createTunnel, adding)
	p.get("/tunnels/{id}", tunnel)
	p.post("/tunnels/{id}/register", registerTunnelServer, tunnel)
	p.post("/tunnels/{id}/revoke", func(v *visit) (outcome, error) {
		err := send(v, api.RevokeTunnel, api.NamedRemoval{Name: v.member(), Why: v.why()})
		return goTo("tunnels/"+v.id(), "The tunnel has been revoked."), err
	}, tunnel)
}

func tunnels(v *visit) (view, error) {
	found, err := browse(v, api.ListTunnels)
	return view{template: "tunnels", section: "tunnels", Title: "Tunnels", Data: found}, err
}

func newTunnel(v *visit) (view, error) {
	name := field{
		Name: "name", Label: "Name", Required: true, Value: v.Query("name"), Example: "office",
		Help: "Lower-case letters, digits and hyphens. Its servers' URLs are tunnel://NAME/SERVER. " +
			"With the name of a revoked tunnel, that tunnel's servers work again under a new token.",
	}
	return v.formView("tunnels", "Create a tunnel", formPage{Back: "tunnels", BackLabel: "Tunnels", Form: form{
		Action: "new/tunnel", Submit: "Create tunnel", Fields: []field{name, reasonField(false)},
		Intro: "You get a token, with which a connector beside your servers connects to this gateway.",
	}}), nil
}

// createTunnel gives the only reply that holds the token.
func createTunnel(v *visit) (outcome, error) {
	request := api.Creation[api.TunnelSpec]{Why: v.why(), Body: api.TunnelSpec{Name: v.typed("name")}}
	created, err := call(v, api.CreateTunnel, request)
	return outcome{view: &view{template: "tunnel-token", section: "tunnels", Title: "Copy it now", Data: created}}, err
}

func tunnel(v *visit) (view, error) {
	t, err := call(v, api.GetTunnel, api.ByName{Name: v.member()})
	if err != nil {
		return view{}, err
	}
	v.learn(t.CreatedBy)
	revoke := v.confirmation("tunnels/"+t.Name+"/revoke", "Revoke", "Revoke "+t.Name, revocationWarning(t), false)
	return view{template: "tunnel", section: "tunnels", Title: t.Name, Data: struct {
		api.Tunnel
		Revoke form
	}{t, revoke}}, nil
}

func revocationWarning(t api.Tunnel) string {
	names := each(t.Dependants(), func(s api.TunnelServer) string { return s.Name })
	if len(names) == 0 {
		return "Its token stops working at once. No registered server depends on it."
	}
	return fmt.Sprintf("Its token stops working at once, and calls to these servers fail: %s. "+
		"They keep their reviews, and work again if you create a tunnel of the same name.", strings.Join(names, ", "))
}

// registerTunnelServer reads the tunnel again, so that a repeated click adds no second integration.
func registerTunnelServer(v *visit) (outcome, error) {
	t, err := call(v, api.GetTunnel, api.ByName{Name: v.member()})
	if err != nil {
		return outcome{}, err
	}
	server, err := t.Server(v.posted.Get("server"))
	if err != nil {
		return outcome{}, err
	}
	started, err := v.client.RegisterTunnelServer(v.ctx, server, credentialRef(v))
	return goTo("runs/"+url.PathEscape(started.ID), ""), err
}

// A passage is the tunnel that a server is behind.
type passage struct {
	Name    string
	Status  string // The tunnel's, or "missing".
	Problem string // Why calls cannot reach the server now, if they cannot.
}

// passageTo returns nil for a URL that is not behind a tunnel.
func passageTo(v *visit, serverURL string) (*passage, error) {
	name, serverName, isTunnel := egress.SplitTunnelURL(serverURL)
	if !isTunnel {
		return nil, nil
	}
	t, err := call(v, api.GetTunnel, api.ByName{Name: name})
	if v.isNotFound(err) {
		return &passage{name, "missing", "There is no tunnel called " + name + "."}, nil
	}
	found := &passage{Name: name, Status: t.Status()}
	switch server, _ := t.Server(serverName); {
	case t.RevokedAt != nil:
		found.Problem = "Its tunnel has been revoked."
	case !t.Connected:
		found.Problem = "Its tunnel is offline: no connector is running."
	case !server.Online:
		found.Problem = "Its tunnel is connected, but no connector's file has this server."
	}
	return found, err
}
