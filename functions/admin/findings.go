package admin

import (
	"context"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
)

func (s *service) findingRoutes() {
	rest.Serve(s.api, api.ListFindings,
		func(ctx context.Context, by *auth.Caller, in *api.FindingQuery) (api.List[api.Finding], error) {
			return rest.Walk(ctx, s.Store, registry.Findings.Query(by.Org.ID), &in.Page, func(f *api.Finding) bool {
				return rest.Is(in.Status, f.Status) && rest.Is(in.Kind, f.Kind) && rest.Is(in.Severity, f.Severity) &&
					rest.Is(in.AgentID, f.AgentID) && rest.Is(in.ServerID, f.ServerID) && rest.Is(in.ToolID, f.ToolID) &&
					rest.Is(in.Group, f.Group)
			})
		})
	rest.Serve(s.api, api.GetFinding, getter(s, registry.Findings))
	rest.Serve(s.api, api.UpdateFinding, s.updateFinding)
}

func (s *service) updateFinding(
	ctx context.Context, by *auth.Caller, in *api.Change[api.FindingPatch],
) (f api.Finding, err error) {
	err = s.edit(ctx, by, func(inv *registry.Inventory) (err error) {
		f, err = one(ctx, s, registry.Findings, inv.Findings, by.Org.ID, in.ID)
		return err
	}, func(c *registry.Changes) error {
		if f.Status, f.Reason, f.ClosedAt, f.ClosedBy = in.Body.Status, in.Body.Reason, nil, ""; f.Status != api.FindingOpen {
			f.ClosedAt, f.ClosedBy = &c.Now, by.Principal.ID
		}
		c.PutFinding(f, f.Reason)
		return nil
	})
	return f, err
}
