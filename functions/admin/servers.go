package admin

import (
	"cmp"
	"context"
	"strconv"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/evidence"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
	"toolgate/shared/table"
)

func (s *service) serverRoutes() {
	rest.Serve(s.api, api.ListServers,
		func(ctx context.Context, by *auth.Caller, in *api.ServerQuery) (api.List[api.Server], error) {
			return rest.Walk(ctx, s.Store, registry.Servers.Query(by.Org.ID), &in.Page, func(server *api.Server) bool {
				return matches(in.ItemQuery, server.Item, server.Name) && rest.Is(in.TrustState, server.TrustState) &&
					rest.Is(in.AwaitsReview, strconv.FormatBool(server.AwaitsReview()))
			})
		})
	rest.Serve(s.api, api.GetServer, s.getServer)
	rest.Serve(s.api, api.UpdateServer, s.updateServer)
	rest.Serve(s.api, api.DeleteServer, s.deleteServer)
}

func (s *service) getServer(ctx context.Context, by *auth.Caller, in *api.ByID) (api.Server, error) {
	server, err := getter(s, registry.Servers)(ctx, by, in)
	if err != nil {
		return server, err
	}
	server.SecretOffer, err = s.secretOffer(ctx, by.Org.ID, server)
	return server, err
}

func (s *service) updateServer(
	ctx context.Context, by *auth.Caller, in *api.Change[api.ServerPatch],
) (server api.Server, err error) {
	change := in.Body
	if change == (api.ServerPatch{CapabilityHash: change.CapabilityHash, Justified: change.Justified}) {
		return server, api.Invalid("", "Send trust_state, blocked, vault_secret, on_change or call_timeout_seconds.")
	}
	var offer *api.SecretOffer
	err = s.edit(ctx, by, func(inv *registry.Inventory) (err error) {
		if server, err = one(ctx, s, registry.Servers, inv.Servers, by.Org.ID, in.ID); err != nil {
			return err
		}
		if err := s.checkServerSecret(ctx, by.Org.ID, server, change.VaultSecret); err != nil {
			return err
		}
		if offer, err = s.secretOffer(ctx, by.Org.ID, server); err != nil {
			return err
		}
		inv.Findings, err = registry.Findings.Under(ctx, s.Store, by.Org.ID, registry.FindingPrefix(in.ID))
		return err
	}, func(c *registry.Changes) error {
		return changeServer(c, &server, change, offer)
	})
	if offer != nil && server.VaultSecret == "" {
		offer.Default = offer.Default && undecided(server)
		server.SecretOffer = offer
	}
	return server, err
}

func changeServer(c *registry.Changes, server *api.Server, change api.ServerPatch, offer *api.SecretOffer) error {
	if change.TrustState != nil {
		if err := setTrust(c, server, change); err != nil {
			return err
		}
	}
	distrusted := setOnChange(server, change.OnChange)
	earlierSecret := server.VaultSecret
	server.Blocked = *cmp.Or(change.Blocked, &server.Blocked)
	server.CallTimeoutSeconds = *cmp.Or(change.CallTimeoutSeconds, &server.CallTimeoutSeconds)
	server.VaultSecret = *cmp.Or(change.VaultSecret, &server.VaultSecret)
	if acceptsByDefault(change, offer) {
		server.VaultSecret = offer.VaultSecret
	}
	if server.VaultSecret != earlierSecret {
		server.SecretSetBy = c.Actor.Principal
	}
	if registry.Put(c, registry.Servers, c.Servers, server.ID, *server) {
		if change.TrustState != nil || distrusted {
			c.RecordTrust(*server, change.Reason)
		} else {
			registry.Record(c, evidence.ServerChanged, server.ID, change.Reason, *server)
		}
	}
	if server.ChangeFinding == "" {
		c.SyncFindings(server.ID, nil)
	}
	return nil
}

// setTrust lets a review stand only for definitions that are whole, and are the ones that were read.
func setTrust(c *registry.Changes, server *api.Server, change api.ServerPatch) error {
	server.TrustState = *change.TrustState
	server.BeginReview()
	if !server.TrustState.Reviewed() {
		return nil
	}
	switch {
	case server.CapabilityHash == "" && server.Auth == api.PerUser:
		return api.Conflict("not_discovered", "No tools of this server are known, so there is nothing to review. "+
			"Discovery runs when the administrator whom its integration's discover_as names connects to it. "+
			"If they have already, run discovery.")
	case server.CapabilityHash == "":
		return api.Conflict("not_discovered", "No tools of this server are known, so there is nothing to review. Run discovery of an MCP integration for it first.")
	case server.Updating:
		return api.Conflict("discovery_incomplete", "A run is storing this server's changed tools, or was interrupted. Review it after a run has succeeded.")
	case change.CapabilityHash != "" && change.CapabilityHash != server.CapabilityHash:
		return api.Conflict("stale_capability_hash", "The server's tools have changed since that capability_hash. Review them again.").About("capability_hash")
	}
	server.ReviewedAt, server.ReviewedBy, server.ChangeFinding = &c.Now, c.Actor.Principal, ""
	return nil
}

// setOnChange reports whether the choice ends the server's trust: it does if a change is waiting that "server" would
// have stopped it for. The other way round raises no trust, since only a review does.
func setOnChange(server *api.Server, onChange *api.OnChange) (distrusted bool) {
	if onChange == nil {
		return false
	}
	tightened := server.OnChange == api.OnChangeTool && *onChange != api.OnChangeTool
	server.OnChange = *onChange
	if !tightened || !server.TrustState.Reviewed() || server.ChangeFinding == "" {
		return false
	}
	server.TrustState, server.HeldTools = api.TrustUnknown, 0
	return true
}

func (s *service) checkServerSecret(ctx context.Context, org string, server api.Server, name *string) error {
	if name == nil || *name == "" {
		return nil
	}
	if server.Auth == api.PerUser {
		return api.Invalid("vault_secret", "This server is per_user, so it takes no shared secret. "+
			"To give it one, first remove auth from its integration's config.")
	}
	u, err := egress.ParseServer(server.URL)
	if err == nil {
		_, err = s.checkSecret(ctx, org, *name, u)
	}
	return err
}

// deleteServer keeps a block and a quarantine, and ends a review.
func (s *service) deleteServer(ctx context.Context, by *auth.Caller, in *api.Removal) (server api.Server, err error) {
	err = s.edit(ctx, by, func(inv *registry.Inventory) (err error) {
		if server, err = one(ctx, s, registry.Servers, inv.Servers, by.Org.ID, in.ID); err != nil {
			return err
		}
		return table.Walk(ctx, s.Store, registry.Tools.Query(by.Org.ID), func(row *table.Row[registry.Tool]) bool {
			if row.Value.ServerID == in.ID {
				inv.Tools[row.Value.ID] = row
			}
			return true
		})
	}, func(c *registry.Changes) error {
		server.Deleted, server.ChangeFinding = true, ""
		server.ForgetListing()
		reviewed := server.TrustState.Reviewed()
		if reviewed {
			server.TrustState = api.TrustUnknown
		}
		server.BeginReview()
		remove(c, registry.Servers, c.Servers, server.ID, server, in.Reason)
		if reviewed {
			c.RecordTrust(server, "It was deleted.")
		}
		for _, stored := range c.Tools.Sorted() {
			tool := *stored
			tool.Deleted, tool.Held = true, false
			c.PutTool(tool)
		}
		return nil
	})
	return server, err
}
