package table

import (
	"slices"
	"sync"
)

// watchers are those who wait for a write to a transient partition.
type watchers struct {
	mu      sync.Mutex
	waiting map[string][]chan struct{} // By partition.
}

// Watch returns a channel that receives after this Store has written to a transient partition.
// It is only a hint to look sooner: it knows nothing of other instances' writes. Call stop when done.
func (s *Store) Watch(partition string) (written <-chan struct{}, stop func()) {
	w, channel := &s.watchers, make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting == nil {
		w.waiting = map[string][]chan struct{}{}
	}
	w.waiting[partition] = append(w.waiting[partition], channel)
	return channel, func() { w.remove(partition, channel) }
}

func (w *watchers) remove(partition string, channel chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting[partition] = slices.DeleteFunc(w.waiting[partition], func(c chan struct{}) bool { return c == channel })
	if len(w.waiting[partition]) == 0 {
		delete(w.waiting, partition)
	}
}

func (w *watchers) notify(partition string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, channel := range w.waiting[partition] {
		select {
		case channel <- struct{}{}:
		default: // It has yet to take the last hint.
		}
	}
}
