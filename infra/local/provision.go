package local

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"

	"toolgate/infra/local/demo"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/redact"
	"toolgate/shared/vault"
)

const (
	orgName        = "dev"
	modelKeySecret = "dev-model-key"
	keptVersion    = "current" // Of each value that one start keeps for the next.
)

// provision sets the gateway up through its own API, as an administrator would.
func (g *Gateway) provision(ctx context.Context, c Config, demoToken string) (err error) {
	if g.AdminKey, err = g.keptKey(ctx, "admin", api.ChatInvoke, g.newAdminKey); err != nil {
		return err
	}
	admin, maker := g.admin(), &keyMaker{gateway: g}
	defer func() { err = errors.Join(err, maker.retire(ctx)) }()
	g.APIKey, err = maker.keptKey(ctx, "app", api.ChatInvoke)
	if err != nil {
		return err
	}
	if c.MCPKey {
		g.MCPKey, err = maker.keptKey(ctx, "mcp", api.ToolsCall)
		if err != nil {
			return err
		}
	}
	if c.Model != nil {
		if err := g.route(ctx, *c.Model); err != nil {
			return err
		}
	}
	if c.Demo {
		spec := api.SecretSpec{Value: demoToken, AllowedURLs: []string{g.URL + demo.HelpdeskPath}, AllowedPrincipals: []string{"*"}}
		if _, err := admin.PutSecret(ctx, demo.SecretName, spec); err != nil {
			return fmt.Errorf("storing the demo's secret: %w", err)
		}
		if err := g.route(ctx, Model{Provider: api.ProviderOpenAI, Name: demo.ModelName, BaseURL: g.URL + demo.ModelPath}); err != nil {
			return err
		}
		if err := addMocks(ctx, admin, maker); err != nil {
			return fmt.Errorf("adding the demo's mock integrations: %w", err)
		}
	}
	if g.DemoPeople {
		if err := addPeople(ctx, admin); err != nil {
			return fmt.Errorf("adding the demo's people: %w", err)
		}
		if err := addNotes(ctx, admin, g.notesURL); err != nil {
			return fmt.Errorf("adding the demo's notes server: %w", err)
		}
	}
	return nil
}

func (g *Gateway) admin() api.Client {
	return api.Client{URL: g.URL, Key: g.AdminKey, HTTP: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
}

func (g *Gateway) newAdminKey(ctx context.Context) (api.CreatedKey, error) {
	_, key, err := auth.CreateOrganisation(ctx, g.stack.Store, orgName)
	if errors.Is(err, auth.ErrOrganisationExists) {
		_, key, err = auth.AddAdminKey(ctx, g.stack.Store, orgName)
	}
	return key, err
}

// A keyMaker is a second admin key, which lasts while the gateway is set up. Nobody may review the requests of a
// credential that they made, so it makes those whose requests the admin key is to review.
type keyMaker struct {
	gateway *Gateway
	key     api.CreatedKey // Zero until it is needed.
}

func (m *keyMaker) client(ctx context.Context) (client api.Client, err error) {
	if m.key.ID == "" {
		_, m.key, err = auth.AddAdminKey(ctx, m.gateway.stack.Store, orgName)
	}
	client = m.gateway.admin()
	client.Key = m.key.Secret
	return client, err
}

// keptKey is the gateway's, for a key with one permission.
func (m *keyMaker) keptKey(ctx context.Context, name string, permission api.Permission) (string, error) {
	return m.gateway.keptKey(ctx, name, permission, func(ctx context.Context) (api.CreatedKey, error) {
		client, err := m.client(ctx)
		if err != nil {
			return api.CreatedKey{}, err
		}
		return client.CreateKey(ctx, api.KeySpec{Name: name, Permissions: []api.Permission{permission}})
	})
}

func (m *keyMaker) retire(ctx context.Context) error {
	if m.key.ID == "" {
		return nil
	}
	_, err := m.gateway.admin().RevokeKey(context.WithoutCancel(ctx), m.key.ID)
	return err
}

// keptKey returns the same key at each start, since pauses belong to a key.
// It mints another if that one has been revoked.
func (g *Gateway) keptKey(
	ctx context.Context, name string, needs api.Permission, mint func(context.Context) (api.CreatedKey, error),
) (string, error) {
	location := "dev/" + name
	kept, err := g.secrets.Get(ctx, location, keptVersion)
	if err != nil && !errors.Is(err, vault.ErrNoValue) {
		return "", err
	}
	_, err = auth.NewVerifier(g.stack.Store, auth.WholeAPI).Authenticate(ctx, http.Header{"X-Api-Key": {kept.Reveal()}}, needs)
	if _, refused := errors.AsType[*api.Error](err); !refused {
		return kept.Reveal(), err
	}
	key, err := mint(ctx)
	if err != nil {
		return "", err
	}
	return key.Secret, g.keep(ctx, location, redact.NewSecret(key.Secret))
}

// keep stores a value for later starts, in the vault's file.
func (g *Gateway) keep(ctx context.Context, location string, value redact.Secret) error {
	if err := g.secrets.Delete(ctx, location); err != nil {
		return err
	}
	return g.secrets.Put(ctx, location, keptVersion, value)
}

// route creates the model's route, or points the one of that name at it.
func (g *Gateway) route(ctx context.Context, m Model) error {
	admin := g.admin()
	spec := api.ModelRouteSpec{Name: m.Name, Provider: m.Provider, BaseURL: m.BaseURL}
	if !m.Key.IsZero() {
		// One secret a base URL, so that a route from an earlier start keeps its key.
		spec.VaultSecret = fmt.Sprintf("%s-%08x", modelKeySecret, crc32.ChecksumIEEE([]byte(m.BaseURL)))
		if _, err := admin.PutSecret(ctx, spec.VaultSecret, api.SecretSpec{Value: m.Key.Reveal(), AllowedURLs: []string{m.BaseURL}}); err != nil {
			return fmt.Errorf("storing the provider's key: %w", err)
		}
	}
	routes, err := admin.ModelRoutes(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(routes, func(r api.ModelRoute) bool { return r.Name == m.Name }); i >= 0 {
		_, err = admin.UpdateModelRoute(ctx, routes[i].ID, api.ModelRoutePatch{Provider: &m.Provider, BaseURL: &spec.BaseURL, VaultSecret: &spec.VaultSecret})
	} else {
		_, err = admin.CreateModelRoute(ctx, spec)
	}
	if err != nil {
		return fmt.Errorf("routing the model %q: %w", m.Name, err)
	}
	return nil
}
