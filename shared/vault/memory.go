package vault

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"toolgate/shared/redact"
)

// memory holds the only values that outlast a request: providers' keys and minted tokens.
type memory struct {
	now      func() time.Time
	fetching singleflight.Group
	values   sync.Map // Of *remembered.
}

type remembered struct {
	value redact.Secret
	until time.Time
}

// memoryID changes with a rotation, which so takes effect at once.
func memoryID(org string, b Binding) string { return org + "/" + b.Name + "/" + b.Version }

// get returns a value that it still has, or fetches it, once for all who wait.
func (m *memory) get(ctx context.Context, id string, fetch func(context.Context) (redact.Secret, time.Duration, error)) (redact.Secret, error) {
	if kept, ok := m.values.Load(id); ok && m.now().Before(kept.(*remembered).until) {
		return kept.(*remembered).value, nil
	}
	value, err, _ := m.fetching.Do(id, func() (any, error) {
		value, lifetime, err := fetch(context.WithoutCancel(ctx)) // One caller's hanging up must not fail the others.
		if err == nil {
			kept := &remembered{value, m.now().Add(lifetime)}
			m.values.Store(id, kept)
			time.AfterFunc(lifetime, func() { m.values.CompareAndDelete(id, kept) })
		}
		return value, err
	})
	return value.(redact.Secret), err
}

// dropIf forgets a value, unless another has taken its place.
func (m *memory) dropIf(id string, value redact.Secret) {
	if kept, ok := m.values.Load(id); ok && kept.(*remembered).value.Reveal() == value.Reveal() {
		m.values.CompareAndDelete(id, kept)
	}
}
