package admin

import (
	"context"
	"net/http"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/evidence"
	"toolgate/shared/rest"
	"toolgate/shared/table"
	"toolgate/shared/tunnel"
	"toolgate/shared/vault"
)

// maxTunnels is how many tunnels an organisation has that are not revoked.
const maxTunnels = 100

func (s *service) tunnelRoutes() {
	rest.Serve(s.api, api.CreateTunnel, s.createTunnel)
	rest.Serve(s.api, api.ListTunnels, s.listTunnels)
	rest.Serve(s.api, api.GetTunnel, s.getTunnel)
	rest.Serve(s.api, api.RevokeTunnel, s.revokeTunnel)
}

func (s *service) listTunnels(ctx context.Context, by *auth.Caller, in *api.Page) (api.List[api.Tunnel], error) {
	found, err := rest.Walk(ctx, s.Store, tunnel.All(by.Org.ID), in, func(*tunnel.Tunnel) bool { return true })
	if err != nil {
		return api.List[api.Tunnel]{}, err
	}
	shown, err := s.showTunnels(ctx, by.Org, found.Data...)
	return api.List[api.Tunnel]{Data: shown, NextCursor: found.NextCursor}, err
}

func (s *service) getTunnel(ctx context.Context, by *auth.Caller, in *api.ByName) (api.Tunnel, error) {
	row, err := s.loadTunnel(ctx, by.Org.ID, in.Name)
	if err != nil {
		return api.Tunnel{}, err
	}
	return s.showTunnel(ctx, by.Org, row.Value)
}

func (s *service) loadTunnel(ctx context.Context, org, name string) (*table.Row[tunnel.Tunnel], error) {
	if !egress.IsTunnelName(name) {
		return nil, api.NotFound("tunnel", name)
	}
	row, err := table.Load[tunnel.Tunnel](ctx, s.Store, tunnel.Ref{Org: org, Name: name}.Key())
	if err == nil && !row.Found() {
		err = api.NotFound("tunnel", name)
	}
	return row, err
}

// createTunnel works out its reply before it writes, so that no failure after the write can lose the token.
func (s *service) createTunnel(
	ctx context.Context, by *auth.Caller, in *api.Creation[api.TunnelSpec],
) (api.CreatedTunnel, error) {
	if !egress.IsTunnelName(in.Body.Name) {
		return api.CreatedTunnel{}, api.Invalid("name",
			"A tunnel's name is up to 63 lower-case letters, digits and hyphens, with no hyphen at either end.")
	}
	created, token := tunnel.New(by.Org.ID, in.Body.Name, by.Principal.ID, s.Store.Now())
	shown, err := s.showTunnel(ctx, by.Org, created)
	if err != nil {
		return api.CreatedTunnel{}, err
	}
	err = table.Retry(ctx, func() error { return s.storeTunnel(ctx, by, created, in.Reason) })
	return api.CreatedTunnel{Tunnel: shown, Token: token}, err
}

// storeTunnel also rewrites a row that names the latest tunnel. So of two creations that have counted the same
// tunnels, one must count again, and the limit holds.
func (s *service) storeTunnel(ctx context.Context, by *auth.Caller, created tunnel.Tunnel, reason string) error {
	ref := tunnel.Ref{Org: by.Org.ID, Name: created.Name}
	latestKey := table.Key{Table: table.Registry, Partition: table.Partition("tunnels", ref.Org), Sort: "latest"}
	latest, err := table.Load[string](ctx, s.Store, latestKey)
	if err != nil {
		return err
	}
	var b table.Batch
	earlier := table.Want[tunnel.Tunnel](&b, ref.Key())
	all := table.WantAll[tunnel.Tunnel](&b, tunnel.All(ref.Org))
	secrets := vault.WantAll(&b, ref.Org)
	if err := s.Store.Read(ctx, &b); err != nil {
		return err
	}
	switch {
	case earlier.Row().Value.Active():
		return api.Conflict("already_exists", "There is already a tunnel called %s. "+
			"To give it a new token, revoke it and create it again.", ref.Name).About("name")
	case countActive(all.Rows()) >= maxTunnels:
		return api.Invalid("", "An organisation has at most %d tunnels. Revoke one first.", maxTunnels)
	case (earlier.Row().Found() || anyBoundTo(ref.Name, secrets.Rows())) && !by.Has(api.VaultWrite):
		return api.Errorf(http.StatusForbidden, "permission_denied", "The name %s has been used before, or a vault "+
			"secret is bound to it. Its connector would receive the credentials that are sent to its servers, "+
			"so creating it also needs the permission %s.", ref.Name, api.VaultWrite)
	}
	record := evidence.Change(by.Actor(ctx), created.CreatedAt, tunnel.Created, ref.Name, reason, stateOf(created))
	return s.Store.Write(ctx, earlier.Row().Replace(created), record, latest.Replace(created.ID))
}

func countActive(tunnels map[string]*table.Row[tunnel.Tunnel]) (active int) {
	for _, row := range tunnels {
		if row.Value.Active() {
			active++
		}
	}
	return active
}

// anyBoundTo reports whether one of the secrets may be sent to a server behind a tunnel.
func anyBoundTo(name string, secrets map[string]*table.Row[vault.Binding]) bool {
	isBehindIt := func(allowed string) bool {
		through, _, isTunnel := egress.SplitTunnelURL(allowed)
		return isTunnel && through == name
	}
	for _, secret := range secrets {
		if slices.ContainsFunc(secret.Value.AllowedURLs, isBehindIt) {
			return true
		}
	}
	return false
}

func (s *service) revokeTunnel(ctx context.Context, by *auth.Caller, in *api.NamedRemoval) (api.Tunnel, error) {
	var revoked tunnel.Tunnel
	err := table.Retry(ctx, func() error {
		row, err := s.loadTunnel(ctx, by.Org.ID, in.Name)
		if err != nil {
			return err
		}
		revoked = row.Value
		if !revoked.Active() {
			return nil
		}
		revoked.RevokedAt = s.Store.Now()
		return s.Store.Write(ctx, row.Replace(revoked),
			evidence.Change(by.Actor(ctx), revoked.RevokedAt, tunnel.Revoked, in.Name, in.Reason, stateOf(revoked)))
	})
	if err != nil {
		return api.Tunnel{}, err
	}
	return s.showTunnel(ctx, by.Org, revoked)
}
