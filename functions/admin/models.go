package admin

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/evidence"
	"toolgate/shared/ids"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
	"toolgate/shared/vault"
)

func (s *service) modelRoutes() {
	rest.Serve(s.api, api.CreateModelRoute, s.createRoute)
	rest.Serve(s.api, api.ListModelRoutes, s.listRoutes)
	rest.Serve(s.api, api.GetModelRoute, s.getRoute)
	rest.Serve(s.api, api.UpdateModelRoute, s.updateRoute)
	rest.Serve(s.api, api.DeleteModelRoute, s.deleteRoute)
}

func (s *service) createRoute(
	ctx context.Context, by *auth.Caller, in *api.Creation[api.ModelRouteSpec],
) (api.ModelRoute, error) {
	spec, err := s.checkRoute(ctx, by.Org.ID, in.Body)
	if err != nil {
		return api.ModelRoute{}, err
	}
	added := api.ModelRoute{ID: ids.New("route"), ModelRouteSpec: spec, CreatedAt: s.Store.Now()}
	return registry.ChangeRoutes(ctx, s.Store, by.Actor(ctx), evidence.RouteCreated, in.Reason, func(routes *registry.Routes) (api.ModelRoute, error) {
		routes.List = append(routes.List, added)
		return added, nil
	})
}

func (s *service) listRoutes(ctx context.Context, by *auth.Caller, in *api.Page) (api.List[api.ModelRoute], error) {
	routes, err := registry.LoadRoutes(ctx, s.Store, by.Org.ID)
	return pageOf(in, routes.List, func(r api.ModelRoute) string { return r.Name }, err)
}

func (s *service) getRoute(ctx context.Context, by *auth.Caller, in *api.ByID) (api.ModelRoute, error) {
	routes, err := registry.LoadRoutes(ctx, s.Store, by.Org.ID)
	if err != nil {
		return api.ModelRoute{}, err
	}
	return routes.Get(in.ID)
}

func (s *service) updateRoute(
	ctx context.Context, by *auth.Caller, in *api.ExplainedChange[api.ModelRoutePatch],
) (api.ModelRoute, error) {
	return registry.ChangeRoutes(ctx, s.Store, by.Actor(ctx), evidence.RouteChanged, in.Reason, func(routes *registry.Routes) (api.ModelRoute, error) {
		changed, err := routes.Take(in.ID)
		if err == nil {
			changed.ModelRouteSpec, err = s.checkRoute(ctx, by.Org.ID, in.Body.Apply(changed.ModelRouteSpec))
		}
		routes.List = append(routes.List, changed)
		return changed, err
	})
}

func (s *service) deleteRoute(ctx context.Context, by *auth.Caller, in *api.Removal) (api.ModelRoute, error) {
	return registry.ChangeRoutes(ctx, s.Store, by.Actor(ctx), evidence.RouteDeleted, in.Reason, func(routes *registry.Routes) (api.ModelRoute, error) {
		return routes.Take(in.ID)
	})
}

// checkRoute refuses a route that could never serve a request, and fills in its defaults.
func (s *service) checkRoute(ctx context.Context, org string, spec api.ModelRouteSpec) (api.ModelRouteSpec, error) {
	spec.BaseURL = cmp.Or(strings.TrimSpace(spec.BaseURL), registry.DefaultBaseURL(spec.Provider))
	if strings.HasSuffix(spec.UpstreamModel, "*") && !strings.HasSuffix(spec.Name, "*") {
		return spec, api.Invalid("upstream_model", "upstream_model can end in * only if name does.")
	}
	if err := checkRouteHeaders(spec.Headers); err != nil {
		return spec, err
	}
	endpoint, err := registry.Endpoint(spec)
	if err == nil {
		err = s.Egress.Check(endpoint, egress.Administrator)
	}
	if err != nil {
		return spec, urlNotAllowed("base_url", err)
	}
	if added := registry.Operation(spec.Provider); strings.HasSuffix(endpoint.Path, added+added) {
		return spec, api.Invalid("base_url", "base_url must end before %s, which the gateway adds.", added)
	}
	switch {
	case spec.VaultSecret != "":
		return spec, s.checkRouteSecret(ctx, org, spec.VaultSecret, endpoint)
	case spec.Provider == api.ProviderBedrock:
		return spec, registry.CheckRoleHost(s.Egress, endpoint)
	}
	return spec, nil
}

func (s *service) checkRouteSecret(ctx context.Context, org, name string, endpoint *url.URL) error {
	secret, err := vault.Load(ctx, s.Store, org, name)
	if err == nil && !registry.KeyMayGo(secret.Value.Covers, endpoint) {
		refusal := vault.NotAllowed().About("vault_secret")
		refusal.Message += " This route sends it to " + endpoint.Scheme + "://" + endpoint.Host + endpoint.EscapedPath()
		return refusal
	}
	return err
}
