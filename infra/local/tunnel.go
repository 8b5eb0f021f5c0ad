package local

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"sync"

	tunnelfunction "toolgate/functions/tunnel"
	"toolgate/infra/connector"
	"toolgate/infra/connector/bridge"
	"toolgate/shared/api"
	"toolgate/shared/redact"
	"toolgate/shared/tunnel"
)

// configTunnel is the name of the tunnel through which the gateway reaches the servers of a configuration file.
const configTunnel = "dev-config"

// tunnelHandler is the tunnel function as one process needs it. Only its faults are logged, since each MCP request
// takes several of its own. A poll ends when the gateway stops, which would otherwise wait for it.
func (g *Gateway) tunnelHandler() http.Handler {
	s := g.stack
	s.Log = slog.New(onlyWarnings{s.Log.Handler()})
	function := tunnelfunction.New(s)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == tunnel.PollPath {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(g.running, cancel)()
			r = r.WithContext(ctx)
		}
		function.ServeHTTP(w, r)
	})
}

type onlyWarnings struct{ slog.Handler }

func (h onlyWarnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (h onlyWarnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return onlyWarnings{h.Handler.WithAttrs(attrs)}
}

// renewTunnel returns a token for configTunnel. No token is stored, so each start replaces the tunnel.
// Its servers keep their URLs, and with them their approvals.
func (g *Gateway) renewTunnel(ctx context.Context) (string, error) {
	why := api.Why{Reason: "toolgate dev has started again."}
	_, err := api.RevokeTunnel.Call(ctx, g.admin(), api.NamedRemoval{Name: configTunnel, Why: why})
	if err != nil && !hasCode(err, "not_found") {
		return "", err
	}
	request := api.Creation[api.TunnelSpec]{Body: api.TunnelSpec{Name: configTunnel}}
	created, err := api.CreateTunnel.Call(ctx, g.admin(), request)
	return created.Token, err
}

// hideKeys has the gateway's own keys masked in what the servers send, in case one of them can read its files.
func (g *Gateway) hideKeys(specs []bridge.Spec) []bridge.Spec {
	keys := []redact.Secret{redact.NewSecret(g.AdminKey), redact.NewSecret(g.APIKey), redact.NewSecret(g.MCPKey)}
	specs = slices.Clone(specs)
	for i := range specs {
		specs[i].Hidden = keys
	}
	return specs
}

// runConnector returns once a connector of this process serves configTunnel. Close stops it.
func (g *Gateway) runConnector(ctx context.Context, specs []bridge.Spec, maxProcesses int) (*bridge.Servers, error) {
	token, err := g.renewTunnel(ctx)
	if err != nil {
		return nil, err
	}
	logFile, err := os.OpenFile(g.ServersLog, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	log := slog.New(slog.NewTextHandler(logFile, nil))
	servers := bridge.Open(g.hideKeys(specs), bridge.Options{MaxProcesses: maxProcesses, Log: log})
	direct := &http.Transport{MaxIdleConnsPerHost: 32} // The gateway is this process, so no proxy applies.
	connected, ended := make(chan struct{}), make(chan struct{})
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	g.stopConnector = func() {
		stop()
		<-ended
	}
	go func() {
		defer close(ended)
		defer func() { _ = logFile.Close() }()
		defer direct.CloseIdleConnections()
		defer servers.Close()
		err := connector.Run(running, connector.Config{
			URL: g.URL, Token: token, Servers: servers.ByName(), Transport: direct,
			Log: g.stack.Log, Connected: sync.OnceFunc(func() { close(connected) }),
		})
		if err != nil {
			g.stack.Log.Error("the file's servers are cut off until the next start", "error", err.Error())
		}
	}()
	select {
	case <-connected:
		return servers, nil
	case <-ended:
		return nil, errors.New("the gateway has refused its own connector")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
