// Package table is the gateway's storage: rows addressed by table, partition
// and sort key, on DynamoDB or bbolt. A Store adds to either engine what must
// be the same on both: DynamoDB's limits, expiry, versions and encoding.
package table

import (
	"context"
	"errors"
	"strings"
	"time"
)

// Name is one of the four tables.
type Name string

// The tables.
const (
	Registry  Name = "registry"
	ToolCache Name = "toolcache"
	State     Name = "state"
	Evidence  Name = "evidence"
)

// Names returns every table.
func Names() []Name { return []Name{Registry, ToolCache, State, Evidence} }

// Format is the version of the records that this program writes, and the
// latest that it reads.
const Format = 1

// ErrConflict means that a write's condition did not hold, and nothing was written.
var ErrConflict = errors.New("table: the row is not as the write expected")

// A Key addresses one row.
type Key struct {
	Table     Name
	Partition string
	Sort      string
}

// Partition joins a kind of row, its organisation and any further parts.
func Partition(kind, org string, parts ...string) string {
	return strings.Join(append([]string{kind, org}, parts...), "#")
}

// The transient kinds of row. They mean nothing once the requests that wrote them are dead,
// so an engine that dies with those requests need not make them durable. Each is written alone.
const (
	Lease = "lease" // A slot or a lock that a request holds.
	Relay = "relay" // A request or a reply on its way through a tunnel.
)

// IsTransient reports whether a partition holds transient rows.
func IsTransient(partition string) bool {
	return strings.HasPrefix(partition, Lease+"#") || strings.HasPrefix(partition, Relay+"#")
}

// An Item is a stored row.
type Item struct {
	Key
	Version string // Random, and new with each write.
	Format  int
	Value   []byte
	Expires int64 // Unix seconds; 0 is never.
}

// Live reports whether the row exists and has not expired.
func (i Item) Live(now time.Time) bool {
	return i.Version != "" && (i.Expires == 0 || i.Expires > now.Unix())
}

// A Query reads one partition in order of sort key.
type Query struct {
	Table      Name
	Partition  string
	Prefix     string // Only sort keys that begin with this.
	After      string // Start past this sort key, which has the Prefix.
	Descending bool
	Limit      int
}

// An Engine stores rows. It may return expired ones, which the Store hides.
type Engine interface {
	// Get reads distinct keys with strong consistency, though not as one
	// snapshot. It returns the rows that exist, in any order.
	Get(ctx context.Context, keys []Key) ([]Item, error)

	// Query returns up to q.Limit rows, and fewer only at the end.
	Query(ctx context.Context, q Query) ([]Item, error)

	// Write applies every op or none. It returns ErrConflict if a condition
	// does not hold at the time now. A put's condition also holds if the row
	// has the put's own version, so a write whose reply was lost can be repeated.
	Write(ctx context.Context, ops []Op, now time.Time) error
}
