package mcpclient

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// CacheTTL is how long a listing is used.
const CacheTTL = 5 * time.Minute

// parsedBytes bounds the definitions whose parsed form an instance keeps.
const parsedBytes = 20 << 20

// A Cache keeps servers' raw definitions in the tool cache table, and their
// parsed form in memory, by content. An entry only points to the definitions,
// so a warm request reads a small row however many tools there are.
type Cache struct {
	store *table.Store

	mu     sync.Mutex
	parsed *simplelru.LRU[string, parsedListing]
	size   int
}

type parsedListing struct {
	*Listing
	size int
}

type cached struct {
	Server      State      `json:"server"`
	Hash        string     `json:"hash"`
	Definitions table.Blob `json:"definitions"`
	Known       bool       `json:"known,omitzero"` // What Checks.AreKnown said.
}

// An Entry is one endpoint's place in the cache.
type Entry struct {
	cache  *Cache
	org    string
	wanted *table.Wanted[cached]
}

// NewCache returns a Cache.
func NewCache(store *table.Store) *Cache {
	c := &Cache{store: store}
	// The one error is for a size below one. Bytes bound it, not entries.
	c.parsed, _ = simplelru.NewLRU(math.MaxInt, func(_ string, p parsedListing) { c.size -= p.size })
	return c
}

// Want adds the read of an entry to a batch. The fingerprint is a keyed hash of
// the endpoint's URL, headers and credential, and of what the caller Answers.
func (c *Cache) Want(b *table.Batch, org, fingerprint string) Entry {
	key := table.Key{Table: table.ToolCache, Partition: table.Partition("tools", org, fingerprint), Sort: "list"}
	return Entry{c, org, table.Want[cached](b, key)}
}

// Cached returns the tools that the entry holds, or nil if it has none. It contacts no server.
// It tells the session which revision the server speaks, so that the session need not find out.
func (e Entry) Cached(ctx context.Context, s *Session) (*Listing, error) {
	row := e.wanted.Row()
	if !row.Found() || s.hasOwnTools() {
		return nil, nil
	}
	listing, err := e.parse(row.Value, func() ([]byte, error) {
		return e.cache.store.GetBlob(ctx, row.Value.Definitions)
	})
	if errors.Is(err, table.ErrBlobGone) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	s.assume(row.Value.Server)
	return listing, nil
}

// Known returns what Checks.AreKnown said of the tools that Cached returns.
func (e Entry) Known() bool { return e.wanted.Row().Value.Known }

// Checks are made once for a list, before it is cached. Either may be nil.
type Checks struct {
	// Rewrite returns the definitions to keep in place of those that the server has listed.
	Rewrite func(context.Context, []rawjson.Value) ([]rawjson.Value, error)
	// AreKnown reports whether the registry has all of the tools. The entry keeps the answer.
	AreKnown func(context.Context, *Listing) (bool, error)
}

// Fetch asks the session's server for its tools, and stores them in the entry unless they are the session's own.
// The server has timeout to list them. Its failures are of type *Failure.
func (e Entry) Fetch(ctx context.Context, s *Session, timeout time.Duration, checks Checks) (*Listing, error) {
	listCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	definitions, ttl, failure := s.list(listCtx, CacheTTL)
	if failure != nil {
		return nil, failure
	}
	var err error
	if checks.Rewrite != nil {
		if definitions, err = checks.Rewrite(ctx, definitions); err != nil {
			return nil, err
		}
	}
	data, state := rawjson.Array(definitions), s.State()
	server := State{Revision: state.Revision, Stateful: state.Stateful} // Others read the entry, so it has no more.
	sum := sha256.Sum256(data)
	entry := cached{Server: server, Hash: hex.EncodeToString(sum[:])}
	listing, err := e.parse(entry, func() ([]byte, error) { return data, nil })
	if err == nil && checks.AreKnown != nil {
		entry.Known, err = checks.AreKnown(ctx, listing)
	}
	if err != nil {
		return nil, err
	}
	if s.hasOwnTools() {
		return listing, nil
	}
	store, until := e.cache.store, e.cache.store.Now().Add(ttl)
	if entry.Definitions, err = store.PutChunks(ctx, table.ToolCache, e.org, data, until); err != nil {
		return nil, err
	}
	if err := store.Write(ctx, table.Put(e.wanted.Row().Key, entry).Until(until)); err != nil {
		return nil, err
	}
	return listing, nil
}

// parse returns an entry's listing, and loads its text only if this instance has not parsed it yet.
func (e Entry) parse(entry cached, load func() ([]byte, error)) (*Listing, error) {
	c, id := e.cache, e.org+entry.Server.Revision+entry.Hash
	c.mu.Lock()
	known, ok := c.parsed.Get(id)
	c.mu.Unlock()
	if ok {
		return known.Listing, nil
	}
	data, err := load()
	if err != nil {
		return nil, err
	}
	definitions, _ := rawjson.Elements(data)
	fresh := parsedListing{parseListing(definitions, entry.Server), len(data) + 1<<10}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.parsed.Remove(id)
	c.parsed.Add(id, fresh)
	for c.size += fresh.size; c.size > parsedBytes; {
		c.parsed.RemoveOldest()
	}
	return fresh.Listing, nil
}

// Forget drops the entry, so that the next request asks the server.
func (e Entry) Forget(ctx context.Context) error {
	return e.cache.store.Write(ctx, table.Delete(e.wanted.Row().Key))
}
