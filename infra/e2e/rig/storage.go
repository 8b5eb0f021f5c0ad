package rig

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"toolgate/shared/evidence"
	"toolgate/shared/ids"
	"toolgate/shared/redact"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// A Trip is one round trip to the tables or the vault.
type Trip struct {
	Kind string // "get", "query", "write" or "vault".
	Keys []table.Key
	Ops  []table.Op
}

// Touches reports whether the trip names a row of this kind, such as "lease" or "pending".
func (t Trip) Touches(kind string) bool {
	return slices.ContainsFunc(t.Keys, func(k table.Key) bool { return strings.HasPrefix(k.Partition, kind+"#") })
}

// Storage is the real engine and vault backend, with a way to watch and disturb them.
type Storage struct {
	engine  table.Engine
	secrets vault.Backend
	signing vault.Backend

	mu      sync.Mutex
	around  func(Trip, func() error) error
	written []table.Op
}

// Around has each later round trip go through f, which performs it by calling do. Nil stops that.
func (s *Storage) Around(f func(trip Trip, do func() error) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.around = f
}

// TripsInSequence returns the longest chain of round trips in a request, in which each began after the one before
// had ended. It may make the request several times.
//
// Each trip is held for a moment, so that those sent side by side are seen to overlap. A hold that is too short for
// the machine can only lengthen the chain, so a chain longer than want is measured again with a longer hold.
func (s *Storage) TripsInSequence(want int, request func()) (chain int) {
	WithLongerWaits(20*time.Millisecond, func(hold time.Duration) bool {
		chain = s.longestChain(hold, request)
		return chain <= want
	})
	return chain
}

func (s *Storage) longestChain(hold time.Duration, request func()) int {
	var mu sync.Mutex
	longest := 0
	s.Around(func(_ Trip, do func() error) error {
		mu.Lock()
		depth := longest + 1
		mu.Unlock()
		time.Sleep(hold)
		err := do()
		mu.Lock()
		defer mu.Unlock()
		longest = max(longest, depth)
		return err
	})
	defer s.Around(nil)
	request()
	mu.Lock()
	defer mu.Unlock()
	return longest
}

// Written returns the keys and values of every write that was ever attempted, and then what was compressed in them.
func (s *Storage) Written() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text strings.Builder
	for _, op := range s.written {
		text.WriteString(op.Partition + " " + op.Sort + " " + string(op.Value) + "\n")
	}
	return text.String() + uncompressed(s.written)
}

func (s *Storage) trip(t Trip, do func() error) error {
	s.mu.Lock()
	around := s.around
	s.written = append(s.written, t.Ops...)
	s.mu.Unlock()
	if around == nil {
		return do()
	}
	return around(t, do)
}

// Get implements table.Engine.
func (s *Storage) Get(ctx context.Context, keys []table.Key) (items []table.Item, err error) {
	err = s.trip(Trip{Kind: "get", Keys: keys}, func() (err error) {
		items, err = s.engine.Get(ctx, keys)
		return err
	})
	return items, err
}

// Query implements table.Engine.
func (s *Storage) Query(ctx context.Context, q table.Query) (items []table.Item, err error) {
	start := table.Key{Table: q.Table, Partition: q.Partition, Sort: q.Prefix}
	err = s.trip(Trip{Kind: "query", Keys: []table.Key{start}}, func() (err error) {
		items, err = s.engine.Query(ctx, q)
		return err
	})
	return items, err
}

// Write implements table.Engine.
func (s *Storage) Write(ctx context.Context, ops []table.Op, now time.Time) error {
	t := Trip{Kind: "write", Ops: ops}
	for _, op := range ops {
		t.Keys = append(t.Keys, op.Key)
	}
	return s.trip(t, func() error { return s.engine.Write(ctx, ops, now) })
}

// Secrets returns the vault's backend, for an instance that the rig does not run itself.
func (s *Storage) Secrets() vault.Backend { return backend{s} }

// backend is the vault's side of a Storage.
type backend struct{ s *Storage }

func (b backend) Put(ctx context.Context, location, version string, value redact.Secret) error {
	return b.s.trip(Trip{Kind: "vault"}, func() error { return b.s.secrets.Put(ctx, location, version, value) })
}

func (b backend) Get(ctx context.Context, location, version string) (value redact.Secret, err error) {
	err = b.s.trip(Trip{Kind: "vault"}, func() (err error) {
		value, err = b.s.secrets.Get(ctx, location, version)
		return err
	})
	return value, err
}

func (b backend) Delete(ctx context.Context, location string) error {
	return b.s.trip(Trip{Kind: "vault"}, func() error { return b.s.secrets.Delete(ctx, location) })
}

func (b backend) Source(ctx context.Context, arn, org string) (redact.Secret, error) {
	return b.s.secrets.Source(ctx, arn, org)
}

// Rows returns the live rows of one of the organisation's partitions, read behind the gateway's back.
func (r *Rig) Rows(name table.Name, partition string) []table.Item {
	r.T.Helper()
	return Must(table.New(r.Storage.engine, r.Now).Query(r.T.Context(), table.Query{Table: name, Partition: partition, Limit: 100_000}))(r.T)
}

// Evidence returns the organisation's records whose kind begins with a prefix, such as "action.", by time.
func (r *Rig) Evidence(prefix string) []evidence.Record {
	r.T.Helper()
	var records []evidence.Record
	for shard := range ids.Shards {
		for _, row := range r.Rows(table.Evidence, evidence.Pending(r.Org, shard)) {
			var record evidence.Record
			if err := json.Unmarshal(row.Value, &record); err != nil {
				r.T.Fatal(err)
			}
			if strings.HasPrefix(string(record.Kind), prefix) {
				records = append(records, record)
			}
		}
	}
	slices.SortFunc(records, func(a, b evidence.Record) int { return strings.Compare(a.ID, b.ID) })
	return records
}
