package rig

import (
	"context"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"sync"

	"toolgate/infra/check"
	"toolgate/infra/connector"
	"toolgate/shared/api"
	"toolgate/shared/egress"
)

// A Tunnel is one of a Rig's tunnels.
type Tunnel struct {
	Name, Token string
	rig         *Rig
}

// NewTunnel creates a tunnel, which has no connector yet.
func (r *Rig) NewTunnel(name string) *Tunnel {
	r.T.Helper()
	return r.NewTunnelOf(r.Admin, name)
}

// NewTunnelOf is NewTunnel in the organisation of another administrator.
func (r *Rig) NewTunnelOf(admin api.Client, name string) *Tunnel {
	r.T.Helper()
	request := api.Creation[api.TunnelSpec]{Body: api.TunnelSpec{Name: name}}
	created := Must(api.CreateTunnel.Call(r.T.Context(), admin, request))(r.T)
	return r.TunnelWith(name, created.Token)
}

// TunnelWith returns a tunnel that the test has created in another way.
func (r *Rig) TunnelWith(name, token string) *Tunnel {
	return &Tunnel{Name: name, Token: token, rig: r}
}

// URL returns the URL of one of the tunnel's servers.
func (t *Tunnel) URL(server string) string { return egress.TunnelURL(t.Name, server).String() }

// Connect runs a connector in this process, and returns once the gateway has taken it in.
// Stop waits for the connector to end, and returns what connector.Run did. The end of the test calls it too.
func (t *Tunnel) Connect(servers map[string]http.RoundTripper) (stop func() error) {
	r := t.rig
	r.T.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	connected, ended := make(chan struct{}), make(chan error, 1)
	config := connector.Config{
		URL: r.URL, Token: t.Token, Servers: servers, Transport: r.Admin.HTTP.Transport,
		Log:       slog.New(slog.NewJSONHandler(&r.logs, nil)),
		Connected: sync.OnceFunc(func() { close(connected) }),
	}
	go func() { ended <- connector.Run(ctx, config) }()
	select {
	case <-connected:
	case err := <-ended:
		r.T.Fatalf("the connector ended before it had connected: %v", err)
	}
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	check.Cleanup(r.T, func() { _ = stop() })
	return stop
}

// Serve is Connect for servers of the rig, under their names. It changes the URL of each to its tunnel:// one,
// so that Integrate and Entry lead through the tunnel. For a second connector, pass Connect the same transports.
func (t *Tunnel) Serve(servers ...*Server) (stop func() error) {
	t.rig.T.Helper()
	transports := map[string]http.RoundTripper{}
	for _, s := range servers {
		transports[s.Name] = t.rig.TransportTo(s)
		s.URL = t.URL(s.Name)
	}
	return t.Connect(transports)
}

// TransportTo returns what a connector needs to reach a server that Serve has not been given.
func (r *Rig) TransportTo(s *Server) http.RoundTripper {
	r.T.Helper()
	return serverTransport{r.Stack.Egress, Must(egress.Parse(s.URL))(r.T)}
}

// serverTransport sends every request to one URL of the rig's network.
type serverTransport struct {
	guard *egress.Guard
	url   *url.URL
}

func (t serverTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.URL, req.Host = t.url, ""
	return t.guard.Do(req, egress.Administrator, math.MaxInt32)
}
