package mcp

import (
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/gate"
	"toolgate/shared/table"
	"toolgate/shared/tunnel"
)

// withoutUnserved drops the rows of each server whose tunnel is connected, but whose connectors do not have it.
// Those of an offline tunnel stay, since a client that connects during a restart would keep the shorter list.
// If no server is behind a tunnel, it reads nothing.
func (v *visit) withoutUnserved(catalogue *gate.Catalogue, rows []*api.Tool) ([]*api.Tool, error) {
	var b table.Batch
	servers := catalogue.Servers()
	presences := map[string]*table.Wanted[tunnel.Presence]{}
	for _, server := range servers {
		if name, _, isTunnel := egress.SplitTunnelURL(server.URL); isTunnel && presences[name] == nil {
			ref := tunnel.Ref{Org: v.caller.Org.ID, Name: name}
			presences[name] = table.Want[tunnel.Presence](&b, ref.PresenceKey())
		}
	}
	if err := v.Store.Read(v.ctx, &b); err != nil {
		return nil, err
	}
	unserved, now := map[string]bool{}, v.Store.Now()
	for _, server := range servers {
		if tunnelName, name, isTunnel := egress.SplitTunnelURL(server.URL); isTunnel {
			presence := presences[tunnelName].Row().Value
			unserved[server.ID] = len(presence.Online(now)) > 0 && !slices.Contains(presence.Servers(now), name)
		}
	}
	return slices.DeleteFunc(rows, func(row *api.Tool) bool { return unserved[row.ServerID] }), nil
}
