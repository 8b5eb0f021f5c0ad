package registry

import (
	"time"

	"toolgate/shared/table"
)

// sightingLifetime is how long a sighting waits to be folded in.
const sightingLifetime = 24 * time.Hour

// A Sighting is what a door noticed and cannot store itself, since doors only
// read the registry: a server that is not in it, or tools that may not be the reviewed ones.
type Sighting struct {
	URL string `json:"url,omitzero"` // Of an unregistered server, without its query.

	ServerID    string     `json:"mcp_server_id,omitzero"`
	Definitions table.Blob `json:"definitions,omitzero"` // All that it listed.
	// Elicitation says that the server listed these to a client that had declared it.
	Elicitation bool `json:"elicitation,omitzero"`
}

// Sightings is the query of an organisation's sightings.
func Sightings(org string) table.Query {
	return table.Query{Table: table.State, Partition: table.Partition("sighting", org)}
}

// SightingUntil returns when a sighting made now, and its blob, may expire.
func SightingUntil(now time.Time) time.Time { return now.Add(sightingLifetime) }

// Put returns the ops that report the sighting. One with the same fingerprint replaces it.
func (s Sighting) Put(org, fingerprint string, now time.Time) []table.Op {
	key := table.Key{Table: table.State, Partition: Sightings(org).Partition, Sort: fingerprint}
	return []table.Op{table.Put(key, s).Until(SightingUntil(now)), MarkStale(org)}
}
