package local

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"toolgate/infra/connector/bridge"
	"toolgate/infra/connector/config"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/redact"
	"toolgate/shared/vault"
)

// A Discovered is how the start of one server of a configuration file has ended.
type Discovered struct {
	Name     string     // In the file.
	Server   api.Server // It is set unless Err is.
	Warnings []string
	Replaced bool // Its approval has ended, because the file now has another command or URL under its name.
	Err      error
}

// Serve makes a file's servers the gateway's own, in place of those of an earlier start. Call it once.
// It sends one Discovered for each of the file's Specs as that answers, so that a slow server holds up no other.
func (g *Gateway) Serve(ctx context.Context, file config.File, maxProcesses int) (<-chan Discovered, error) {
	if err := g.retireServers(ctx, file); err != nil {
		return nil, err
	}
	specs := file.Specs()
	// This comes before the connector, so that no call reaches a new program under an old approval.
	replaced, err := g.distrustReplaced(ctx, specs)
	if err != nil {
		return nil, err
	}
	servers, err := g.runConnector(ctx, specs, maxProcesses)
	if err != nil {
		return nil, err
	}
	tunnel, err := api.GetTunnel.Call(ctx, g.admin(), api.ByName{Name: configTunnel})
	if err != nil {
		return nil, err
	}
	results := make(chan Discovered, len(specs))
	for _, spec := range specs {
		g.tasks.Go(func() {
			result := Discovered{Name: spec.Name, Replaced: replaced[spec.Name]}
			result.Err = servers.Started(ctx, spec.Name)
			if result.Err == nil {
				result.Server, result.Warnings, result.Err = g.discoverServer(ctx, tunnel, spec.Name)
			}
			results <- result
		})
	}
	return results, nil
}

// retireServers deletes the integration of each server that the file has dropped or switched off. Its tools are then
// gone, and its approval with them. A server with a fault is spared, since a variable may only be unset this once.
func (g *Gateway) retireServers(ctx context.Context, file config.File) error {
	tunnel, err := api.GetTunnel.Call(ctx, g.admin(), api.ByName{Name: configTunnel})
	if hasCode(err, "not_found") {
		return nil
	}
	if err != nil {
		return err
	}
	for _, server := range tunnel.Dependants() {
		if slices.ContainsFunc(file.Servers, func(s config.Server) bool { return s.Name == server.Name && !s.Off }) {
			continue
		}
		removal := api.Removal{ID: server.IntegrationID, Why: api.Why{Reason: "toolgate dev no longer serves it."}}
		err := afterAnyRun(func() error {
			_, err := api.DeleteIntegration.Call(ctx, g.admin(), removal)
			return err
		})
		if err != nil {
			return fmt.Errorf("removing the server %q: %w", server.Name, err)
		}
	}
	return nil
}

// afterAnyRun repeats a request while its integration has a run. The schedule starts one that is due at each start.
func afterAnyRun(request func() error) error {
	began := time.Now()
	for {
		if err := request(); !hasCode(err, "run_in_progress") {
			return err
		}
		pauseSince(began)
	}
}

// distrustReplaced ends the approval of each server whose name now stands for another program or address.
// The gateway cannot see that by itself: the server's tunnel:// URL is the same, and its tools may be.
func (g *Gateway) distrustReplaced(ctx context.Context, specs []bridge.Spec) (map[string]bool, error) {
	known, err := api.ReadAll(ctx, g.admin(), api.ListServers, api.ServerQuery{})
	if err != nil {
		return nil, err
	}
	replaced := map[string]bool{}
	for _, spec := range specs {
		url := egress.TunnelURL(configTunnel, spec.Name).String()
		location := "dev/targets/" + url
		earlier, err := g.secrets.Get(ctx, location, keptVersion)
		if err != nil && !errors.Is(err, vault.ErrNoValue) {
			return nil, err
		}
		if earlier.Reveal() == targetOf(spec) {
			continue
		}
		i := slices.IndexFunc(known, func(server api.Server) bool { return server.URL == url })
		if i >= 0 && known[i].TrustState.Reviewed() {
			patch := api.ServerPatch{TrustState: new(api.TrustUnknown)}
			patch.Reason = "Its command or URL has changed in the configuration file."
			_, err := api.UpdateServer.Call(ctx, g.admin(), api.Change[api.ServerPatch]{ID: known[i].ID, Body: patch})
			if err != nil {
				return nil, err
			}
			replaced[spec.Name] = true
		}
		if err := g.keep(ctx, location, redact.NewSecret(targetOf(spec))); err != nil {
			return nil, err
		}
	}
	return replaced, nil
}

// targetOf returns a digest of what a server runs or reaches. It leaves out the environment and the headers,
// so that a new credential needs no new approval.
func targetOf(spec bridge.Spec) string {
	target := fmt.Appendf(nil, "%q %q %q %q", spec.Command, spec.Args, spec.Dir, spec.URL)
	return fmt.Sprintf("%x", sha256.Sum256(target))
}

// discoverServer registers a server unless it is, and returns it with the warnings of a new run.
func (g *Gateway) discoverServer(ctx context.Context, tunnel api.Tunnel, name string) (api.Server, []string, error) {
	admin := g.admin()
	behind, err := tunnel.Server(name)
	if err != nil {
		return api.Server{}, nil, err
	}
	var run api.Run
	err = afterAnyRun(func() (err error) {
		run, err = admin.RegisterTunnelServer(ctx, behind, nil)
		return err
	})
	if err == nil {
		run, err = awaitRun(ctx, admin, run)
	}
	if err != nil {
		return api.Server{}, nil, err
	}
	if run.Error != nil {
		return api.Server{}, run.Warnings, errors.New(*run.Error)
	}
	query := api.ServerQuery{ItemQuery: api.ItemQuery{IntegrationID: run.IntegrationID, Present: "true"}}
	found, err := api.ReadAll(ctx, admin, api.ListServers, query)
	if err != nil || len(found) == 0 {
		return api.Server{}, run.Warnings, cmp.Or(err, errors.New("discovery has left it out of the inventory"))
	}
	return found[0], run.Warnings, nil
}
