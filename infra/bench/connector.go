package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"sync"

	"toolgate/infra/connector"
	"toolgate/infra/connector/bridge"
	"toolgate/shared/api"
)

const tunnelName = "bench"

type connectorSettings struct {
	URL, Token string
	Servers    map[string]string // Their URLs, by name.
}

// withConnector runs a connector, in a process of its own, for the servers of the tunnelled workloads.
func (u *upstream) withConnector(ctx context.Context, gatewayURL, token string, use func() error) error {
	c, err := startChild(ctx, "connector")
	if err != nil {
		return err
	}
	settings := connectorSettings{URL: gatewayURL, Token: token, Servers: map[string]string{}}
	for _, w := range tunnelled {
		settings.Servers[w.server] = u.serverURL(w)
	}
	var connected bool
	if err = c.ask(settings, &connected); err == nil {
		err = use()
	}
	return errors.Join(err, c.stop())
}

// withTunnel creates a tunnel, and registers and approves its servers. They are connected while use runs.
func (u *upstream) withTunnel(ctx context.Context, g *gateway, use func(token string) error) error {
	created, err := api.CreateTunnel.Call(ctx, g.admin, api.Creation[api.TunnelSpec]{Body: api.TunnelSpec{Name: tunnelName}})
	if err != nil {
		return err
	}
	return u.withConnector(ctx, g.admin.URL, created.Token, func() error {
		for _, w := range tunnelled {
			entry := u.entry(w.behindTunnel())
			if err := discover(ctx, g.admin, entry.Name, entry.URL); err != nil {
				return err
			}
		}
		if err := approveServers(ctx, g.admin); err != nil {
			return err
		}
		return use(created.Token)
	})
}

func serveConnector() error {
	in := bufio.NewReader(os.Stdin)
	var settings connectorSettings
	if err := readLine(in, &settings); err != nil {
		return err
	}
	log := slog.New(slog.DiscardHandler)
	var specs []bridge.Spec
	for name, url := range settings.Servers {
		specs = append(specs, bridge.Spec{Name: name, Transport: bridge.StreamableHTTP, URL: url})
	}
	servers := bridge.Open(specs, bridge.Options{Log: log})
	defer servers.Close()

	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		_, _ = io.Copy(io.Discard, in)
	}()
	return connector.Run(ctx, connector.Config{
		URL: settings.URL, Token: settings.Token, Servers: servers.ByName(), Log: log,
		Connected: sync.OnceFunc(func() { _ = writeLine(os.Stdout, true) }),
	})
}
