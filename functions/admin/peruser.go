package admin

import (
	"context"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

const maxScopeBytes = 2000

// scopeList is RFC 6749's grammar, with any white space between scopes.
var scopeList = regexp.MustCompile(`^[\s!#-\[\]-~]*$`)

// settleAuth checks and completes what an MCP integration's config says about connections.
// The integration as it was before is zero if it is new.
func (s *service) settleAuth(ctx context.Context, by *auth.Caller, before api.Integration, i *api.Integration) error {
	if i.Kind != api.KindMCP || i.Mode != api.ModeLive {
		return nil
	}
	server, perUser := registry.PerUserServerOf(by.Org, *i)
	if !perUser {
		if i.Config.Text(api.ConfigOAuthClient) != "" {
			return api.Invalid("config.oauth_client", `config.oauth_client needs config.auth to be "per_user".`)
		}
		return nil
	}
	// A reference that was there before cannot be removed, and is no longer used.
	if ref := i.CredentialRef; ref != nil && (before.CredentialRef == nil || *ref != *before.CredentialRef) {
		return api.Invalid("credential_ref", "A per_user server is discovered with an administrator's connection. "+
			"Leave out credential_ref. A client that you have registered goes in config.oauth_client.")
	}
	if scopes := i.Config.Text(api.ConfigScopes); len(scopes) > maxScopeBytes || !scopeList.MatchString(scopes) {
		return api.Invalid("config.scopes",
			"config.scopes is up to %d bytes of OAuth scopes, separated by spaces, with no quotes.", maxScopeBytes)
	}
	earlier, _ := registry.PerUserServerOf(by.Org, before)
	if server.OAuthClient != earlier.OAuthClient || server.ID != earlier.ID {
		if err := s.checkOAuthClient(ctx, by.Org.ID, server); err != nil {
			return err
		}
	}
	lender, err := discoverAs(by.Principal.ID, earlier, server)
	if err != nil {
		return err
	}
	i.Config[api.ConfigDiscoverAs] = rawjson.String(lender)
	return nil
}

// withoutAuth returns the config that is searched for secrets. An MCP integration's auth is named like one, so it
// may have only its one value.
func withoutAuth(spec api.IntegrationSpec) (api.Config, error) {
	raw, present := spec.Config[api.ConfigAuth]
	if spec.Kind != api.KindMCP || !present {
		return spec.Config, nil
	}
	if text, isText := rawjson.Text(raw); !isText || text != api.PerUser && text != "" {
		return nil, api.Errorf(http.StatusBadRequest, "secret_in_config",
			`config.auth can only be "per_user", and cannot hold a secret. %s`, useTheVault).About("config.auth")
	}
	rest := maps.Clone(spec.Config)
	delete(rest, api.ConfigAuth)
	return rest, nil
}

// joinScopes turns a list of scopes into the text that a config stores.
func joinScopes(config api.Config) {
	var scopes []string
	if raw := config[api.ConfigScopes]; raw.Kind() == '[' && json.Unmarshal(raw, &scopes) == nil {
		config[api.ConfigScopes] = rawjson.String(strings.Join(scopes, " "))
	}
}

func (s *service) checkOAuthClient(ctx context.Context, org string, server registry.PerUserServer) error {
	if server.OAuthClient == "" {
		return nil
	}
	secret, err := vault.Load(ctx, s.Store, org, server.OAuthClient)
	if err == nil && !secret.Value.IsClientFor(server.URL) {
		return api.Invalid("config.oauth_client", "config.oauth_client must name a vault secret that is not revoked, "+
			"has oauth.client_id and oauth.token_url, and whose allowed_urls cover config.url.")
	}
	return err
}

// discoverAs returns whose connection discovery is to use. Each can offer only their own, and only for one server.
func discoverAs(editor string, earlier, server registry.PerUserServer) (string, error) {
	switch server.DiscoverAs {
	case "me", editor:
		return editor, nil
	case "", earlier.DiscoverAs:
		if server.ID == earlier.ID && earlier.DiscoverAs != "" {
			return earlier.DiscoverAs, nil
		}
		return editor, nil
	}
	return "", api.Invalid("config.discover_as", `config.discover_as can only be set to "me". `+
		"To discover with somebody else's connection, have them set it.")
}

// serverOps returns the writes that go with an integration's, so that its servers take their Auth at once.
// A per_user server is registered before its first discovery, which needs somebody to have connected to it.
func (s *service) serverOps(ctx context.Context, by *auth.Caller, before, i api.Integration) ([]table.Op, error) {
	if !registry.IsPerUser(before.IntegrationSpec) && !registry.IsPerUser(i.IntegrationSpec) {
		return nil, nil
	}
	servers, err := registry.Servers.All(ctx, s.Store, by.Org.ID)
	if err != nil {
		return nil, err
	}
	changed := map[string]api.Server{}
	for _, stored := range servers.Sorted() {
		if stored.IntegrationID != i.ID || !stored.Present {
			continue
		}
		server := *stored
		registry.FollowAuth(&server, i.IntegrationSpec)
		if server.Auth != stored.Auth {
			changed[server.ID] = server
		}
	}
	if wanted, perUser := registry.PerUserServerOf(by.Org, i); perUser {
		stored, _ := servers.Stored(wanted.ID)
		if stored.IntegrationID != i.ID || !stored.Live() {
			if err := s.checkUnclaimed(ctx, by.Org.ID, stored); err != nil {
				return nil, err
			}
			changed[wanted.ID] = s.undiscoveredServer(wanted, i, servers)
		}
	}

	ops := []table.Op{registry.MarkStale(by.Org.ID)}
	for _, id := range slices.Sorted(maps.Keys(changed)) {
		version := ""
		if row := servers[id]; row != nil {
			version = row.Version
		}
		ops = append(ops, table.Put(registry.Servers.Key(by.Org.ID, id), changed[id]).If(version),
			evidence.Change(by.Actor(ctx), s.Store.Now(), evidence.ServerChanged, id,
				"Its integration says how callers sign in to it.", changed[id]))
	}
	return ops, nil
}

// checkUnclaimed refuses a server that another integration reports, which would go on using its shared secret.
func (s *service) checkUnclaimed(ctx context.Context, org string, server api.Server) error {
	if !server.Live() || server.IntegrationID == "" {
		return nil
	}
	holder, err := table.Load[api.Integration](ctx, s.Store, registry.Integrations.Key(org, server.IntegrationID))
	if err == nil && holder.Found() {
		return api.Conflict("server_taken", "The server at config.url belongs to the integration %.100q. "+
			"Set auth in that integration's config, or delete it first.", holder.Value.Name).About("config.url")
	}
	return err
}

// undiscoveredServer returns the row of a server whose tools are not known yet. A row from before keeps its
// containment and loses its review. Until now the gate has held the URL to the containment of its whole host.
func (s *service) undiscoveredServer(
	wanted registry.PerUserServer, i api.Integration, servers registry.Set[api.Server],
) api.Server {
	server, _ := servers.Stored(wanted.ID)
	if server.ID == "" || server.Deleted {
		server.FirstSeenAt = s.Store.Now()
	}
	server.Item = api.Item{ID: wanted.ID, IntegrationID: i.ID, Present: true, FirstSeenAt: server.FirstSeenAt}
	server.Name, server.URL, server.ToolPrefix = wanted.Name, wanted.URL.String(), wanted.ToolPrefix
	server.ForgetListing()
	server.Updating = false
	if server.TrustState != api.TrustQuarantined {
		server.TrustState = api.TrustUnknown
	}
	server.BeginReview()
	for id, neighbour := range servers {
		if strings.HasPrefix(id, registry.HostPrefix(wanted.URL)) {
			registry.InheritContainment(&server, neighbour.Value)
		}
	}
	registry.FollowAuth(&server, i.IntegrationSpec)
	return server
}
