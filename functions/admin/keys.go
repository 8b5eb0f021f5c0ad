package admin

import (
	"cmp"
	"context"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
)

func (s *service) keyRoutes() {
	rest.Serve(s.api, api.CreateKey,
		func(ctx context.Context, by *auth.Caller, in *api.Creation[api.KeySpec]) (api.CreatedKey, error) {
			return auth.CreateKey(ctx, s.Store, by, in.Body, in.Reason)
		})

	rest.Serve(s.api, api.ListKeys,
		func(ctx context.Context, by *auth.Caller, in *api.Page) (api.List[api.Key], error) {
			return rest.Walk(ctx, s.Store, auth.Keys(by.Org.ID), in, func(k *api.Key) bool { return k.AgentID == "" })
		})

	rest.Serve(s.api, api.GetKey,
		func(ctx context.Context, by *auth.Caller, in *api.ByID) (api.Key, error) {
			return auth.GetKey(ctx, s.Store, by.Org.ID, in.ID)
		})

	rest.Serve(s.api, api.RevokeKey,
		func(ctx context.Context, by *auth.Caller, in *api.Removal) (api.Key, error) {
			return auth.RevokeKey(ctx, s.Store, by.Actor(ctx), in.ID, in.Reason)
		})

	rest.Serve(s.api, api.CreateAgentToken,
		func(ctx context.Context, by *auth.Caller, in *api.ExplainedChange[*api.TokenSpec]) (api.CreatedToken, error) {
			agent, err := registry.Agents.Load(ctx, s.Store, by.Org.ID, in.ID)
			if err != nil {
				return api.CreatedToken{}, err
			}
			return auth.CreateToken(ctx, s.Store, by, agent.Value.Item, *cmp.Or(in.Body, &api.TokenSpec{}), in.Reason)
		})

	rest.Serve(s.api, api.ListAgentTokens,
		func(ctx context.Context, by *auth.Caller, in *api.PageUnder) (api.List[api.Key], error) {
			if _, err := registry.Agents.Load(ctx, s.Store, by.Org.ID, in.ID); err != nil {
				return api.List[api.Key]{}, err
			}
			return rest.Walk(ctx, s.Store, auth.Keys(by.Org.ID), &in.Page, func(k *api.Key) bool { return k.AgentID == in.ID })
		})

	rest.Serve(s.api, api.RevokeAgentToken,
		func(ctx context.Context, by *auth.Caller, in *api.TokenRemoval) (api.Key, error) {
			token, err := auth.GetKey(ctx, s.Store, by.Org.ID, in.TokenID)
			if err == nil && token.AgentID != in.ID {
				err = api.NotFound("token of this agent with the id", in.TokenID)
			}
			if err != nil {
				return api.Key{}, err
			}
			return auth.RevokeKey(ctx, s.Store, by.Actor(ctx), in.TokenID, in.Reason)
		})
}
