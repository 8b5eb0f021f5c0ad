package admin

import (
	"context"
	"strconv"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
)

// matches reports whether an item passes the filters that every list of the inventory has.
func matches(q api.ItemQuery, item api.Item, name string) bool {
	return item.Deleted == q.Deleted && rest.Is(q.IntegrationID, item.IntegrationID) &&
		rest.Is(q.Present, strconv.FormatBool(item.Present)) &&
		strings.Contains(strings.ToLower(name), strings.ToLower(q.Search))
}

func (s *service) inventoryRoutes() {
	s.assetRoutes(api.ModelAssets, registry.Models)
	s.assetRoutes(api.ResourceAssets, registry.Resources)
	s.assetRoutes(api.IdentityAssets, registry.Identities)

	rest.Serve(s.api, api.GetGraph,
		func(ctx context.Context, by *auth.Caller, _ *api.NoInput) (api.Graph, error) {
			return registry.LoadGraph(ctx, s.Store, by.Org.ID)
		})
}

func (s *service) assetRoutes(routes api.AssetRoutes, collection registry.Collection[api.Asset]) {
	rest.Serve(s.api, routes.List,
		func(ctx context.Context, by *auth.Caller, in *api.ItemQuery) (api.List[api.Asset], error) {
			return rest.Walk(ctx, s.Store, collection.Query(by.Org.ID), &in.Page, func(a *api.Asset) bool {
				return matches(*in, a.Item, a.Name)
			})
		})

	rest.Serve(s.api, routes.Get, getter(s, collection))

	rest.Serve(s.api, routes.Delete,
		func(ctx context.Context, by *auth.Caller, in *api.Removal) (asset api.Asset, err error) {
			set := registry.Set[api.Asset]{}
			err = s.edit(ctx, by, func(*registry.Inventory) (err error) {
				asset, err = one(ctx, s, collection, set, by.Org.ID, in.ID)
				return err
			}, func(c *registry.Changes) error {
				asset.Deleted = true
				remove(c, collection, set, in.ID, asset, in.Reason)
				return nil
			})
			return asset, err
		})
}

// remove stores a member that has been marked as deleted. If its source still
// reports it, the next run brings it back.
func remove[T any](c *registry.Changes, collection registry.Collection[T], set registry.Set[T], id string, member T, reason string) {
	if registry.Put(c, collection, set, id, member) {
		registry.Record(c, evidence.ItemDeleted, id, reason, struct {
			Kind string `json:"kind"`
		}{collection.Noun})
	}
}
