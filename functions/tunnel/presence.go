package tunnel

import (
	"regexp"

	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/ids"
	"toolgate/shared/table"
	"toolgate/shared/tunnel"
)

const maxHostBytes = 253

var connectorID = regexp.MustCompile(`^` + ids.Pattern + `$`)

func checkConnector(c tunnel.Connector) error {
	switch {
	case !connectorID.MatchString(c.ID):
		return api.Invalid("connector.id", "connector.id is not the id of a connector.")
	case tunnel.CheckPublicKey(c.PublicKey) != nil:
		return api.Invalid("connector.public_key", "connector.public_key is not an X25519 key.")
	case len(c.Host) > maxHostBytes:
		return api.Invalid("connector.host", "connector.host is longer than the limit of %d bytes.", maxHostBytes)
	case len(c.Servers) > tunnel.MaxServers:
		return api.Invalid("connector.servers", "A connector has at most %d servers.", tunnel.MaxServers)
	}
	for _, server := range c.Servers {
		if err := egress.CheckTunnelServer(server); err != nil {
			return api.Invalid("connector.servers", "The server %.100q cannot be served: %v.", server, err)
		}
	}
	return nil
}

// announce checks the token, and keeps a connector in its tunnel's Presence.
func (v *visit) announce(c tunnel.Connector) error {
	return v.changePresence(func(p tunnel.Presence) (tunnel.Presence, bool) {
		now := v.store.Now()
		return p.With(c, now), !p.IsCurrent(c, now)
	})
}

func (v *visit) leave(in tunnel.Leave) (tunnel.Proceed, error) {
	return tunnel.Proceed{}, v.changePresence(func(p tunnel.Presence) (tunnel.Presence, bool) {
		return p.Without(in.ConnectorID, v.store.Now()), true
	})
}

func (v *visit) changePresence(change func(tunnel.Presence) (changed tunnel.Presence, write bool)) error {
	return table.Retry(v.ctx, func() error {
		var b table.Batch
		wanted := table.Want[tunnel.Presence](&b, v.ref.PresenceKey())
		t, err := v.read(&b)
		if err != nil {
			return err
		}
		changed, write := change(wanted.Row().Value.Of(t))
		if !write {
			return nil
		}
		return v.store.Write(v.ctx, wanted.Row().Replace(changed))
	})
}
