package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/ids"
	"toolgate/shared/jobs"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
	"toolgate/shared/table"
)

const defaultScheduleMinutes = 60

func (s *service) integrationRoutes() {
	rest.Serve(s.api, api.ListConnectors, listConnectors)
	rest.Serve(s.api, api.CreateIntegration, s.createIntegration)
	rest.Serve(s.api, api.ListIntegrations,
		func(ctx context.Context, by *auth.Caller, in *api.Page) (api.List[api.Integration], error) {
			return rest.Walk(ctx, s.Store, registry.Integrations.Query(by.Org.ID), in, func(*api.Integration) bool { return true })
		})
	rest.Serve(s.api, api.GetIntegration, getter(s, registry.Integrations))
	rest.Serve(s.api, api.UpdateIntegration, s.updateIntegration)
	rest.Serve(s.api, api.RevokeIntegration, s.revokeIntegration)
	rest.Serve(s.api, api.DeleteIntegration,
		func(ctx context.Context, by *auth.Caller, in *api.Removal) (api.Integration, error) {
			integration, err := registry.DeleteIntegration(ctx, s.Store, by.Actor(ctx), in.ID, in.Reason)
			if err == nil {
				s.Wake(ctx, jobs.Job{Kind: jobs.Recalculate, Org: by.Org.ID})
			}
			return integration, err
		})
}

func listConnectors(_ context.Context, _ *auth.Caller, in *api.Page) (api.List[api.Connector], error) {
	return rest.List(in, func(c api.Connector) string { return c.Key }, func(after string, _ int) ([]api.Connector, string, error) {
		catalogue := registry.Connectors()
		return catalogue[1+slices.IndexFunc(catalogue, func(c api.Connector) bool { return c.Key == after }):], "", nil
	})
}

func (s *service) createIntegration(
	ctx context.Context, by *auth.Caller, in *api.Creation[api.IntegrationSpec],
) (api.Integration, error) {
	now := s.Store.Now()
	added := api.Integration{ID: ids.Ordered("int", now), IntegrationSpec: in.Body, CreatedAt: now}
	added.Mode, added.ScheduleMinutes = cmp.Or(added.Mode, api.ModeLive), cmp.Or(added.ScheduleMinutes, new(defaultScheduleMinutes))
	if err := s.settleIntegration(ctx, by, api.Integration{}, &added); err != nil {
		return added, err
	}
	absent := &table.Row[api.Integration]{Key: registry.Integrations.Key(by.Org.ID, added.ID)}
	return added, table.Retry(ctx, func() error {
		return s.storeIntegration(ctx, by, absent, added, evidence.IntegrationCreated, in.Reason)
	})
}

// settleIntegration checks an integration that is about to be stored, and completes its config.
func (s *service) settleIntegration(
	ctx context.Context, by *auth.Caller, before api.Integration, i *api.Integration,
) error {
	if i.Kind == api.KindMCP {
		joinScopes(i.Config)
	}
	if err := s.checkIntegration(i.IntegrationSpec); err != nil {
		return err
	}
	return s.settleAuth(ctx, by, before, i)
}

// storeIntegration writes an integration in place of a row, with its evidence and what follows for its servers.
func (s *service) storeIntegration(
	ctx context.Context, by *auth.Caller, row *table.Row[api.Integration], i api.Integration,
	kind evidence.Kind, reason string,
) error {
	servers, err := s.serverOps(ctx, by, row.Value, i)
	if err != nil {
		return err
	}
	record := evidence.Change(by.Actor(ctx), s.Store.Now(), kind, i.ID, reason, i)
	err = s.Store.Write(ctx, append(servers, row.Replace(i), record)...)
	if err == nil && len(servers) > 0 {
		s.Wake(ctx, jobs.Job{Kind: jobs.Recalculate, Org: by.Org.ID})
	}
	return err
}

func (s *service) editIntegration(ctx context.Context, by *auth.Caller, id string, kind evidence.Kind, reason string, change func(*api.Integration) error) (integration api.Integration, err error) {
	err = table.Retry(ctx, func() error {
		row, err := registry.Integrations.Load(ctx, s.Store, by.Org.ID, id)
		if integration = row.Value; err == nil {
			err = change(&integration)
		}
		if err != nil {
			return err
		}
		return s.storeIntegration(ctx, by, row, integration, kind, reason)
	})
	return integration, err
}

func (s *service) updateIntegration(
	ctx context.Context, by *auth.Caller, in *api.Change[api.IntegrationPatch],
) (api.Integration, error) {
	change := in.Body
	if change.Name == nil && change.CredentialRef == nil && change.Config == nil && change.ScheduleMinutes == nil {
		return api.Integration{}, api.Invalid("", "Send name, credential_ref, config or schedule_minutes.")
	}
	return s.editIntegration(ctx, by, in.ID, evidence.IntegrationChanged, change.Reason.Reason, func(i *api.Integration) error {
		before := *i
		prefix := toolPrefixOf(i.IntegrationSpec)
		i.Name, i.ScheduleMinutes = *cmp.Or(change.Name, &i.Name), cmp.Or(change.ScheduleMinutes, i.ScheduleMinutes)
		if change.Config != nil {
			i.Config = maps.Clone(change.Config) // It is completed below, and a retry needs it as it was sent.
		}
		// Permissions name tools by key, so only an explicit tool_prefix changes the keys.
		if i.Kind == api.KindMCP && i.Mode == api.ModeLive && i.Config.Text("tool_prefix") == "" && i.Name != prefix && i.Config != nil {
			i.Config["tool_prefix"] = rawjson.String(prefix)
		}
		if change.CredentialRef != nil {
			if i.CredentialRevokedAt != nil && i.CredentialRef != nil && *i.CredentialRef == *change.CredentialRef {
				if err := by.Require(api.InventoryControl); err != nil { // That would only undo the revocation.
					return err
				}
			}
			i.CredentialRef, i.CredentialRevokedAt = change.CredentialRef, nil
		}
		return s.settleIntegration(ctx, by, before, i)
	})
}

func (s *service) revokeIntegration(
	ctx context.Context, by *auth.Caller, in *api.Change[*api.Reason],
) (api.Integration, error) {
	return s.editIntegration(ctx, by, in.ID, evidence.IntegrationRevoked, cmp.Or(in.Body, &api.Reason{}).Reason, func(i *api.Integration) error {
		if i.CredentialRef == nil {
			return api.Invalid("id", "This integration has no credential_ref to revoke.")
		}
		i.CredentialRevokedAt = cmp.Or(i.CredentialRevokedAt, new(s.Store.Now()))
		return nil
	})
}
