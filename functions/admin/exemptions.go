package admin

import (
	"cmp"
	"context"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/ids"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
)

func (s *service) exemptionRoutes() {
	rest.Serve(s.api, api.CreateExemption, s.createExemption)

	rest.Serve(s.api, api.ListExemptions,
		func(ctx context.Context, by *auth.Caller, in *api.Page) (api.List[api.Exemption], error) {
			current, err := registry.CurrentPolicies(ctx, s.Store, by.Org.ID)
			return pageOf(in, current.Exemptions, func(e api.Exemption) string { return e.ID }, err)
		})

	rest.Serve(s.api, api.GetExemption,
		func(ctx context.Context, by *auth.Caller, in *api.ByID) (api.Exemption, error) {
			current, err := registry.CurrentPolicies(ctx, s.Store, by.Org.ID)
			if i := slices.IndexFunc(current.Exemptions, func(e api.Exemption) bool { return e.ID == in.ID }); i >= 0 {
				return current.Exemptions[i], nil
			}
			return api.Exemption{}, cmp.Or(err, error(api.NotFound("exemption", in.ID)))
		})

	rest.Serve(s.api, api.DeleteExemption,
		func(ctx context.Context, by *auth.Caller, in *api.Removal) (api.Exemption, error) {
			return registry.ChangePolicies(ctx, s.Store, by.Actor(ctx), evidence.ExemptionDeleted, in.Reason, func(next *api.PolicyVersion) (_ string, ended api.Exemption, err error) {
				i := slices.IndexFunc(next.Exemptions, func(e api.Exemption) bool { return e.ID == in.ID })
				if i < 0 {
					return "", ended, api.NotFound("exemption", in.ID)
				}
				ended = next.Exemptions[i]
				next.Exemptions = slices.Delete(next.Exemptions, i, i+1)
				return in.ID, ended, nil
			})
		})
}

// toolToExempt returns the tool with a key, or a refusal of the request's field that has the key.
func (s *service) toolToExempt(ctx context.Context, org, key, field string) (*registry.Tool, error) {
	id := registry.ToolID(org, key)
	tools, err := registry.Tools.Some(ctx, s.Store, org, id)
	if err != nil {
		return nil, err
	}
	if tools.Get(id) == nil {
		return nil, api.Invalid(field, "No tool in the inventory has the key %.200q.", key)
	}
	return tools.Get(id), nil
}

func (s *service) createExemption(
	ctx context.Context, by *auth.Caller, in *api.Submission[api.ExemptionSpec],
) (api.Exemption, error) {
	spec, now := in.Body, s.Store.Now()
	added := api.Exemption{ID: ids.Ordered("exm", now), ExemptionSpec: spec, CreatedAt: now, CreatedBy: by.Principal.ID}
	if _, err := s.toolToExempt(ctx, by.Org.ID, spec.Tool, "tool"); err != nil {
		return api.Exemption{}, err
	}
	return registry.ChangePolicies(ctx, s.Store, by.Actor(ctx), evidence.ExemptionCreated, spec.Reason, func(next *api.PolicyVersion) (string, api.Exemption, error) {
		if slices.ContainsFunc(next.Exemptions, func(e api.Exemption) bool { return e.Rule == spec.Rule && e.Tool == spec.Tool }) {
			return "", added, api.Conflict("already_exists", "The tool is already exempt from %s.", spec.Rule)
		}
		next.Exemptions = append(next.Exemptions, added)
		return added.ID, added, nil
	})
}
