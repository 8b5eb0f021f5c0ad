package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/toolname"
	"toolgate/shared/tunnel"
)

func (s *service) showTunnel(ctx context.Context, org auth.Organisation, t tunnel.Tunnel) (api.Tunnel, error) {
	shown, err := s.showTunnels(ctx, org, t)
	if err != nil {
		return api.Tunnel{}, err
	}
	return shown[0], nil
}

// showTunnels describes tunnels with their connectors and servers.
func (s *service) showTunnels(ctx context.Context, org auth.Organisation, all ...tunnel.Tunnel) ([]api.Tunnel, error) {
	var b table.Batch
	integrations := registry.Integrations.WantUnder(&b, org.ID, "")
	presences := make([]*table.Wanted[tunnel.Presence], len(all))
	for i, t := range all {
		presences[i] = table.Want[tunnel.Presence](&b, tunnel.Ref{Org: org.ID, Name: t.Name}.PresenceKey())
	}
	if err := s.Store.Read(ctx, &b); err != nil {
		return nil, err
	}
	known := newRegistrations(org, integrations.Rows())
	now := s.Store.Now()
	var behind []serverBehind
	for i, t := range all {
		for _, name := range known.names(t.Name, presences[i].Row().Value.Of(t).Servers(now)) {
			behind = append(behind, serverBehind{t.Name, name})
		}
	}
	servers, err := s.loadServersBehind(ctx, known, behind)
	if err != nil {
		return nil, err
	}
	known = known.with(servers)
	shown := make([]api.Tunnel, len(all))
	for i, t := range all {
		shown[i] = describeTunnel(t, presences[i].Row().Value.Of(t), known, now)
	}
	return shown, nil
}

// A serverBehind is a server by its tunnel's name and its own.
type serverBehind struct{ tunnel, name string }

// loadServersBehind reads servers by key. If one is not registered it reads all of the organisation's,
// since that one is offered a prefix which no other has.
func (s *service) loadServersBehind(
	ctx context.Context, known registrations, behind []serverBehind,
) (registry.Set[api.Server], error) {
	var b table.Batch
	wanted := map[string]*table.Wanted[api.Server]{}
	for _, server := range behind {
		if known.integrations[server.tunnel][server.name] == nil {
			return registry.Servers.All(ctx, s.Store, known.org.ID)
		}
		id := registry.ServerID(known.org, egress.TunnelURL(server.tunnel, server.name))
		wanted[id] = table.Want[api.Server](&b, registry.Servers.Key(known.org.ID, id))
	}
	if err := s.Store.Read(ctx, &b); err != nil {
		return nil, err
	}
	servers := registry.Set[api.Server]{}
	for id, server := range wanted {
		if server.Row().Found() {
			servers[id] = server.Row()
		}
	}
	return servers, nil
}

func describeTunnel(t tunnel.Tunnel, presence tunnel.Presence, known registrations, now time.Time) api.Tunnel {
	shown := api.Tunnel{TunnelState: stateOf(t), LastSeenAt: optionalTime(presence.LastSeenAt)}
	for _, c := range presence.Online(now) {
		shown.Connected = true
		shown.Connectors = append(shown.Connectors,
			api.TunnelConnector{ID: c.ID, Host: c.Host, LastSeenAt: c.SeenAt, Servers: c.Servers})
	}
	served := presence.Servers(now)
	for _, name := range known.names(t.Name, served) {
		server := known.describe(t.Name, name)
		server.Online = shown.Connected && slices.Contains(served, name)
		shown.Servers = append(shown.Servers, server)
	}
	return shown
}

// registrations are what the registry says about servers behind tunnels.
type registrations struct {
	org          auth.Organisation
	servers      registry.Set[api.Server]
	integrations map[string]map[string]*api.Integration // By tunnel, and then by server.
	prefixes     map[string]string                      // The URL that has each tool prefix, which is in lower case.
}

func newRegistrations(org auth.Organisation, integrations registry.Set[api.Integration]) registrations {
	r := registrations{org, nil, map[string]map[string]*api.Integration{}, map[string]string{}}
	for _, i := range slices.Backward(integrations.Sorted()) { // Of two for one server, the older counts.
		if i.Kind != api.KindMCP || i.Mode != api.ModeLive {
			continue
		}
		r.prefixes[strings.ToLower(toolPrefixOf(i.IntegrationSpec))] = i.Config.Text("url")
		if name, server, isTunnel := egress.SplitTunnelURL(i.Config.Text("url")); isTunnel {
			if r.integrations[name] == nil {
				r.integrations[name] = map[string]*api.Integration{}
			}
			r.integrations[name][server] = i
		}
	}
	return r
}

// with adds servers. One that is gone keeps its tools' keys, and so its prefix, unless an integration has that now.
func (r registrations) with(servers registry.Set[api.Server]) registrations {
	prefixes := map[string]string{}
	for _, server := range servers.Sorted() {
		prefixes[strings.ToLower(server.ToolPrefix)] = server.URL
	}
	maps.Copy(prefixes, r.prefixes)
	return registrations{r.org, servers, r.integrations, prefixes}
}

// names returns a tunnel's servers in order: those that are served, and those that are registered.
func (r registrations) names(tunnelName string, served []string) []string {
	names := slices.AppendSeq(slices.Clone(served), maps.Keys(r.integrations[tunnelName]))
	slices.Sort(names)
	return slices.Compact(names)
}

// describe returns a server's registration, or else the prefix that it could be registered with.
func (r registrations) describe(tunnelName, name string) api.TunnelServer {
	u := egress.TunnelURL(tunnelName, name)
	shown := api.TunnelServer{Name: name, URL: u.String()}
	stored, _ := r.servers.Stored(registry.ServerID(r.org, u))
	integration := r.integrations[tunnelName][name]
	if integration == nil {
		shown.ToolPrefix = r.reservePrefix(shown.URL, cmp.Or(stored.ToolPrefix, toolname.Prefix(name)),
			toolname.Prefix(tunnelName+"-"+name))
		return shown
	}
	shown.IntegrationID, shown.ToolPrefix = integration.ID, toolPrefixOf(integration.IntegrationSpec)
	if stored.Live() && stored.IntegrationID != "" {
		shown.ServerID, shown.TrustState = stored.ID, stored.TrustState
	}
	return shown
}

// reservePrefix returns the first that no other server has of best, fallback, fallback-2, fallback-3 and so on.
// No later server of this reply is offered it.
func (r registrations) reservePrefix(url, best, fallback string) string {
	prefix := best
	for n := 1; cmp.Or(r.prefixes[strings.ToLower(prefix)], url) != url; n++ {
		prefix = fallback
		if n > 1 {
			prefix = fmt.Sprintf("%s-%d", fallback, n)
		}
	}
	r.prefixes[strings.ToLower(prefix)] = url
	return prefix
}

func stateOf(t tunnel.Tunnel) api.TunnelState {
	return api.TunnelState{
		ID: t.ID, Name: t.Name, CreatedAt: t.CreatedAt, CreatedBy: t.CreatedBy, RevokedAt: optionalTime(t.RevokedAt),
	}
}

func optionalTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}
