// Package connector is the far end of a tunnel. It runs beside private servers, takes their
// requests from the gateway, and posts their replies. It listens on no port.
package connector

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/ids"
	"toolgate/shared/tunnel"
)

const (
	stopGrace    = 10 * time.Second // How long a stopping connector lets calls finish.
	leaveTimeout = 2 * time.Second
)

// Config is what a connector needs.
type Config struct {
	URL   string // The gateway's.
	Token string // The tunnel's.

	// Servers are all that the gateway can reach, by name. Each answers a request as an MCP server with the streamable
	// HTTP transport would, and ignores its URL. An error, also of a reply's body, should be a *tunnel.Failure.
	Servers map[string]http.RoundTripper

	Log       *slog.Logger
	Transport http.RoundTripper // To the gateway. If it is nil, that is http.DefaultTransport, with the proxy variables.
	Connected func()            // If it is set, it is called each time that the gateway has taken the connector in.
}

type connector struct {
	Config
	gateway gateway
	key     tunnel.PrivateKey
	self    tunnel.Connector

	exchanges sync.WaitGroup
	slots     chan struct{} // It has an element for each exchange that has reached a server.
	known     knownOffers
}

// Run serves a tunnel until ctx ends, and then lets calls that are under way finish for a while.
// It reconnects by itself. It fails only if the gateway refuses it, as for a revoked token.
func Run(ctx context.Context, config Config) error {
	if _, isToken := tunnel.RefOf(config.Token); !isToken {
		return errors.New("the token is not a tunnel's: create one with `toolgate tunnels create NAME`")
	}
	key, err := tunnel.NewPrivateKey()
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // It is only a label.
	c := &connector{
		Config: config, gateway: newGateway(config), key: key, slots: make(chan struct{}, maxExchanges),
		self: tunnel.Connector{
			ID: ids.Random(), PublicKey: key.Public(), Host: host, Servers: slices.Sorted(maps.Keys(config.Servers)),
		},
	}

	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	err = c.pollUntilStopped(ctx, work)
	if err == nil {
		c.leave(work)
	}
	defer time.AfterFunc(stopGrace, abandon).Stop()
	c.exchanges.Wait()
	return err
}

// pollUntilStopped polls until ctx ends. The exchanges that it starts run until work does.
func (c *connector) pollUntilStopped(ctx, work context.Context) error {
	lastOffer := time.Now()
	connected, failures := false, 0
	for {
		poll := tunnel.Poll{
			Connector: c.self, Known: c.known.list(), IdleMS: time.Since(lastOffer).Milliseconds(), NoWait: !connected,
		}
		offers, err := c.gateway.poll(ctx, poll)
		switch {
		case ctx.Err() != nil:
			return nil
		case isRefusal(err):
			return err
		case err != nil:
			failures++
			if failures == 1 {
				c.Log.Warn("the gateway cannot be reached; trying again", "error", err.Error())
			}
			connected = false
			pause(ctx, failures)
			continue
		case !connected:
			connected, failures = true, 0
			c.announce()
		}
		for _, offer := range offers {
			lastOffer = time.Now()
			c.known.add(offer.ID)
			c.exchanges.Go(func() { c.take(work, offer) })
		}
	}
}

func (c *connector) announce() {
	ref, _ := tunnel.RefOf(c.Token)
	c.Log.Info("connected", "tunnel", ref.Name, "servers", len(c.Servers))
	if c.Connected != nil {
		c.Connected()
	}
}

// leave spares the doors from waiting for a connector that has gone. They find out by themselves if it fails.
func (c *connector) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	_, _ = post[tunnel.Proceed](ctx, c.gateway, tunnel.LeavePath, tunnel.Leave{ConnectorID: c.self.ID})
}

// isRefusal reports whether the gateway itself has said no, so that to ask again would be of no use.
func isRefusal(err error) bool {
	refusal, fromGateway := errors.AsType[*api.Error](err)
	return fromGateway && (refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusBadRequest)
}
