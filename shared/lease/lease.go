// Package lease caps how many of an organisation's requests use MCP at once,
// across every instance, without a row that all of them write.
package lease

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/table"
)

// Duration outlasts the function's timeout, so a slot is free only once its
// holder has released it or is certainly dead.
const Duration = 330 * time.Second

// maxSlots is past any cap that settings allow.
const maxSlots = 20_000

// A query pays for every held slot, so under a large cap it is cheaper to guess again first.
const (
	slotsPerGuess = 250
	maxGuesses    = 8
)

// A Lease is a held slot.
type Lease struct {
	store *table.Store
	put   table.Op
}

// Acquire takes one of an organisation's slots. It refuses with a 429 only
// when it has seen every one of them held. A put that fails may have landed, so
// a Lease that comes with an error must be released too.
func Acquire(ctx context.Context, store *table.Store, org string, slots int) (*Lease, error) {
	partition := table.Partition(table.Lease, org)
	for slot, tries := rand.N(slots), 1; ; tries++ {
		key := table.Key{Table: table.State, Partition: partition, Sort: strconv.Itoa(slot)}
		l := &Lease{store, table.Put(key, struct{}{}).IfAbsent().Until(store.Now().Add(Duration))}
		if err := store.Write(ctx, l.put); !errors.Is(err, table.ErrConflict) {
			return l, err
		}
		if tries < min(maxGuesses, slots/slotsPerGuess) {
			slot = rand.N(slots)
			continue
		}
		held, err := store.Query(ctx, table.Query{Table: table.State, Partition: partition, Limit: maxSlots})
		if err != nil {
			return nil, err
		}
		free := freeSlots(slots, held)
		if len(free) == 0 {
			refusal := api.Errorf(http.StatusTooManyRequests, "concurrency_limit",
				"The organisation has reached its limit of %d requests using MCP at once. Retry shortly, or raise max_concurrent_requests.", slots)
			refusal.RetryAfter = 1
			return nil, refusal
		}
		slot = free[rand.N(len(free))]
	}
}

func freeSlots(slots int, held []table.Item) []int {
	taken := make(map[string]bool, len(held))
	for _, row := range held {
		taken[row.Sort] = true
	}
	var free []int
	for slot := range slots {
		if !taken[strconv.Itoa(slot)] {
			free = append(free, slot)
		}
	}
	return free
}

// Release frees the slot, unless it has expired and is now another's.
func (l *Lease) Release(ctx context.Context) error {
	if err := l.store.WriteWithRetry(ctx, table.Delete(l.put.Key).If(l.put.Version)); !errors.Is(err, table.ErrConflict) {
		return err
	}
	return nil
}
