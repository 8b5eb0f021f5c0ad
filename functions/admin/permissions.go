package admin

import (
	"cmp"
	"context"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
)

func (s *service) permissionRoutes() {
	rest.Serve(s.api, api.GrantPermission, s.grant)
	rest.Serve(s.api, api.ListPermissions, s.listGrants)
	rest.Serve(s.api, api.GetPermission, getter(s, registry.Grants))
	rest.Serve(s.api, api.RevokePermission, s.revokeGrant)
}

func (s *service) listGrants(ctx context.Context, by *auth.Caller, in *api.GrantQuery) (api.List[api.Grant], error) {
	q := registry.Grants.Query(by.Org.ID)
	if subject := cmp.Or(in.AgentID, in.IdentityID); subject != "" {
		q.Prefix = registry.GrantPrefix(subject)
	}
	return rest.Walk(ctx, s.Store, q, &in.Page, func(g *api.Grant) bool {
		return rest.Is(in.AgentID, g.AgentID) && rest.Is(in.IdentityID, g.IdentityID) && (in.Status == "all" || in.Status == g.Status)
	})
}

func (s *service) grant(
	ctx context.Context, by *auth.Caller, in *api.Submission[api.GrantSpec],
) (grant api.Grant, err error) {
	spec := in.Body
	prefix, wild := strings.CutSuffix(spec.Tool, ".*")
	if prefix == "" || strings.Contains(prefix, "*") {
		return grant, api.Invalid("tool", "tool must be a tool's key, or a prefix followed by .* as in helpdesk.*.")
	}
	_, err = s.editAgent(ctx, by, spec.AgentID, []string{spec.Tool}, func(c *registry.Changes, agent *api.Agent) error {
		if agent.Deleted {
			return api.NotFound(registry.Agents.Noun, agent.ID)
		}
		if !wild && c.ToolByKey(spec.Tool) == nil {
			return api.Invalid("tool", "No tool in the inventory has the key %.200q.", spec.Tool)
		}
		id := registry.GrantID(by.Org, agent.ID, spec.Tool)
		if grant, _ = c.Grants.Stored(id); grant.Origin == api.GrantFromAPI && grant.Status == api.GrantActive {
			return nil
		}
		grant = api.Grant{
			ID: id, AgentID: agent.ID, Tool: spec.Tool,
			Origin: api.GrantFromAPI, Status: api.GrantActive, Mock: agent.Mock, CreatedAt: c.Now,
		}
		c.PutGrant(grant, spec.Reason.Reason)
		return nil
	})
	return grant, err
}

func (s *service) revokeGrant(ctx context.Context, by *auth.Caller, in *api.Removal) (grant api.Grant, err error) {
	row, err := registry.Grants.Load(ctx, s.Store, by.Org.ID, in.ID)
	if err != nil {
		return grant, err
	}
	if row.Value.AgentID == "" {
		return grant, api.Invalid("id", "This permission describes an identity's access at its source, and only there can it be revoked.")
	}
	_, err = s.editAgent(ctx, by, row.Value.AgentID, nil, func(c *registry.Changes, _ *api.Agent) error {
		grant, _ = c.Grants.Stored(in.ID)
		grant.Status = api.GrantRevoked
		c.PutGrant(grant, in.Reason)
		return nil
	})
	return grant, err
}
