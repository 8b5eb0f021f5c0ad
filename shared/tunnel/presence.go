package tunnel

import (
	"bytes"
	"slices"
	"time"

	"toolgate/shared/table"
)

// The limits of one tunnel.
const (
	MaxConnectors = 8
	MaxServers    = 150 // Of one connector.
)

const (
	// PollTime is how long a poll waits for an offer. API Gateway ends a request after 29 seconds.
	PollTime = 25 * time.Second

	renewAfter = 15 * time.Second // A poll that finds its connector's entry older writes it again.
	onlineFor  = renewAfter + PollTime + 10*time.Second
)

// A Connector is one running `toolgate tunnel`, as it describes itself. Its id and key end with its process.
type Connector struct {
	ID        string   `json:"id"`
	PublicKey []byte   `json:"public_key"`
	Host      string   `json:"host"` // Its machine's name, for people to tell connectors apart.
	Servers   []string `json:"servers"`
}

// A Sighting is a connector, and when it last polled.
type Sighting struct {
	Connector
	SeenAt time.Time `json:"seen_at"`
}

// Presence is the row that says who serves a tunnel. Only the tunnel function writes it.
type Presence struct {
	TunnelID   string     `json:"tunnel_id"` // An earlier tunnel of the same name has another.
	Connectors []Sighting `json:"connectors"`

	// These outlast the connectors.
	LastSeenAt  time.Time `json:"last_seen_at"`
	LastServers []string  `json:"last_servers"`
}

// PresenceKey addresses the tunnel's Presence.
func (r Ref) PresenceKey() table.Key {
	return table.Key{Table: table.State, Partition: table.Partition("presence", r.Org), Sort: r.Name}
}

// Of returns the Presence if it is of this tunnel, and otherwise one in which nobody has been seen.
func (p Presence) Of(t Tunnel) Presence {
	if p.TunnelID != t.ID {
		return Presence{TunnelID: t.ID}
	}
	if !t.Active() {
		p.Connectors = nil
	}
	return p
}

// Online returns the connectors that have polled lately. One that was killed is among them for up to 50 seconds.
func (p Presence) Online(now time.Time) []Sighting {
	return slices.DeleteFunc(slices.Clone(p.Connectors), func(s Sighting) bool { return now.Sub(s.SeenAt) >= onlineFor })
}

// Servers returns, sorted, what the online connectors serve. If there are none, it is what the last one did.
func (p Presence) Servers(now time.Time) []string {
	online := p.Online(now)
	if len(online) == 0 {
		return slices.Sorted(slices.Values(p.LastServers))
	}
	var servers []string
	for _, s := range online {
		servers = append(servers, s.Servers...)
	}
	slices.Sort(servers)
	return slices.Compact(servers)
}

// IsCurrent reports whether a poll by this connector has nothing to write.
func (p Presence) IsCurrent(c Connector, now time.Time) bool {
	return slices.ContainsFunc(p.Connectors, func(s Sighting) bool {
		same := s.ID == c.ID && bytes.Equal(s.PublicKey, c.PublicKey) && slices.Equal(s.Servers, c.Servers)
		return same && now.Sub(s.SeenAt) < renewAfter
	})
}

// With returns the Presence after a poll. Past MaxConnectors, the one that has been silent for longest gives way,
// so that a connector which keeps restarting cannot lock itself out.
func (p Presence) With(c Connector, now time.Time) Presence {
	p = p.Without(c.ID, now)
	p.Connectors = append(p.Connectors, Sighting{c, now})
	p.Connectors = p.Connectors[max(0, len(p.Connectors)-MaxConnectors):]
	p.LastServers = c.Servers
	return p
}

// Without returns the Presence after a connector has said that it is stopping.
func (p Presence) Without(connectorID string, now time.Time) Presence {
	p.Connectors = slices.DeleteFunc(p.Online(now), func(s Sighting) bool { return s.ID == connectorID })
	p.LastSeenAt = now
	return p
}
