package connector

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// knownFor is longer than an offer usually stays in the queue, until it is claimed or withdrawn.
const knownFor = 4 * time.Second

// knownOffers are those that a connector has been given, and that may still be in the queue.
// It only saves work: the claim is what keeps a request from being sent twice.
type knownOffers struct {
	mu    sync.Mutex
	since map[string]time.Time
}

func (k *knownOffers) add(id string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.since == nil {
		k.since = map[string]time.Time{}
	}
	k.since[id] = time.Now()
}

// remove is for an offer that has left the queue.
func (k *knownOffers) remove(id string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.since, id)
}

func (k *knownOffers) list() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.since, func(_ string, at time.Time) bool { return time.Since(at) > knownFor })
	return slices.Collect(maps.Keys(k.since))
}
