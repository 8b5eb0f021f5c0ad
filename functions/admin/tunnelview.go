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

// showTunnels describes tunnels with their connectors and servers, in one round trip.
func (s *service) showTunnels(ctx context.Context, org auth.Organisation, all ...tunnel.Tunnel) ([]api.Tunnel, error) {
	var b table.Batch
	integrations := registry.Integrations.WantUnder(&b, org.ID, "")
	servers := registry.Servers.WantUnder(&b, org.ID, "")
	presences := make([]*table.Wanted[tunnel.Presence], len(all))
	for i, t := range all {
		presences[i] = table.Want[tunnel.Presence](&b, tunnel.Ref{Org: org.ID, Name: t.Name}.PresenceKey())
	}
	if err := s.Store.Read(ctx, &b); err != nil {
		return nil, err
	}
	known := newRegistrations(org, integrations.Rows(), servers.Rows())
	shown := make([]api.Tunnel, len(all))
	for i, t := range all {
		shown[i] = describeTunnel(t, presences[i].Row().Value.Of(t), known, s.Store.Now())
	}
	return shown, nil
}

func describeTunnel(t tunnel.Tunnel, presence tunnel.Presence, known registrations, now time.Time) api.Tunnel {
	shown := api.Tunnel{TunnelState: stateOf(t), LastSeenAt: optionalTime(presence.LastSeenAt)}
	for _, c := range presence.Online(now) {
		shown.Connected = true
		shown.Connectors = append(shown.Connectors,
			api.TunnelConnector{ID: c.ID, Host: c.Host, LastSeenAt: c.SeenAt, Servers: c.Servers})
	}
	served := presence.Servers(now)
	names := slices.AppendSeq(slices.Clone(served), maps.Keys(known.integrations[t.Name]))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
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

func newRegistrations(
	org auth.Organisation, integrations registry.Set[api.Integration], servers registry.Set[api.Server],
) registrations {
	r := registrations{org, servers, map[string]map[string]*api.Integration{}, map[string]string{}}
	for _, server := range servers.Sorted() { // One that is gone keeps its tools' keys.
		r.prefixes[strings.ToLower(server.ToolPrefix)] = server.URL
	}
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
