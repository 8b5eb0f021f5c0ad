package admin

import (
	"context"
	"maps"
	"slices"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/tunnel"
)

func (s *service) showTunnel(ctx context.Context, org auth.Organisation, t tunnel.Tunnel) (api.Tunnel, error) {
	shown, err := s.showTunnels(ctx, org, t)
	if err != nil {
		return api.Tunnel{}, err
	}
	return shown[0], nil
}

// showTunnels describes tunnels with their connectors and servers, in two round trips.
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
	registered := registrationsOf(integrations.Rows())
	shown := make([]api.Tunnel, len(all))
	for i, t := range all {
		shown[i] = describeTunnel(t, presences[i].Row().Value.Of(t), registered[t.Name], s.Store.Now())
	}
	return shown, s.addDiscovered(ctx, org, shown)
}

// registrations maps the names of one tunnel's servers to the ids of their integrations.
type registrations map[string]string

// registrationsOf returns the registrations of each tunnel. Of two integrations for one server, the older counts.
func registrationsOf(integrations registry.Set[api.Integration]) map[string]registrations {
	byTunnel := map[string]registrations{}
	for _, i := range slices.Backward(integrations.Sorted()) {
		name, server, isTunnel := egress.SplitTunnelURL(i.Config.Text("url"))
		if !isTunnel || i.Kind != api.KindMCP || i.Mode != api.ModeLive {
			continue
		}
		if byTunnel[name] == nil {
			byTunnel[name] = registrations{}
		}
		byTunnel[name][server] = i.ID
	}
	return byTunnel
}

func describeTunnel(t tunnel.Tunnel, presence tunnel.Presence, registered registrations, now time.Time) api.Tunnel {
	shown := api.Tunnel{TunnelState: stateOf(t), LastSeenAt: optionalTime(presence.LastSeenAt)}
	for _, c := range presence.Online(now) {
		shown.Connected = true
		shown.Connectors = append(shown.Connectors,
			api.TunnelConnector{ID: c.ID, Host: c.Host, LastSeenAt: c.SeenAt, Servers: c.Servers})
	}
	served := presence.Servers(now)
	names := slices.AppendSeq(slices.Clone(served), maps.Keys(registered))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		shown.Servers = append(shown.Servers, api.TunnelServer{
			Name: name, URL: egress.TunnelURL(t.Name, name).String(),
			Online: shown.Connected && slices.Contains(served, name), IntegrationID: registered[name],
		})
	}
	return shown
}

// addDiscovered completes the registered servers that the inventory has.
func (s *service) addDiscovered(ctx context.Context, org auth.Organisation, tunnels []api.Tunnel) error {
	var b table.Batch
	rows := map[*api.TunnelServer]*table.Wanted[api.Server]{}
	for _, t := range tunnels {
		for i, server := range t.Servers {
			if server.Registered() {
				id := registry.ServerID(org, egress.TunnelURL(t.Name, server.Name))
				rows[&t.Servers[i]] = table.Want[api.Server](&b, registry.Servers.Key(org.ID, id))
			}
		}
	}
	if err := s.Store.Read(ctx, &b); err != nil {
		return err
	}
	for server, wanted := range rows {
		if stored := wanted.Row().Value; stored.Live() {
			server.ServerID, server.TrustState = stored.ID, stored.TrustState
		}
	}
	return nil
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
