package gate_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"toolgate/functions/sealer"
	"toolgate/functions/sealer/ledger"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/jobs"
	"toolgate/shared/redact"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

// trackedKeys notes which private keys exist. It is for one goroutine.
type trackedKeys struct {
	vault.Backend
	held map[string]bool
}

func (k trackedKeys) Put(ctx context.Context, location, version string, value redact.Secret) error {
	k.held[location] = true
	return k.Backend.Put(ctx, location, version, value)
}

func (k trackedKeys) Delete(ctx context.Context, location string) error {
	delete(k.held, location)
	return k.Backend.Delete(ctx, location)
}

func TestOnlyThePresentKeyRemainsWhereverARotationDies(t *testing.T) {
	t.Parallel()
	for _, lands := range []bool{false, true} {
		for n, died := 1, true; died; n++ {
			r := rig.NewLarge(t)
			keys := trackedKeys{r.Stack.Signing, map[string]bool{}}

			// The log has no key yet, so this makes the first and then replaces it. It never gets to delete the first.
			v := &victim{Engine: r.Storage, lands: lands, left: n, dying: func() {}}
			doomed := ledger.New(table.New(v, r.Now), victimKeys{keys, v}, evidence.Actor{Org: r.Org})
			_, _ = doomed.Rotate(t.Context(), api.KeyRotation{})
			died = v.diedAt != ""

			r.Advance(vault.CleanupDelay)
			healthy := r.Stack
			healthy.Signing = keys
			rig.Equal(t, "the sweep's error", sealer.New(healthy).Handle(t.Context(), jobs.Job{Kind: jobs.Sweep}), nil)
			what := fmt.Sprintf("private keys after write %d (%s, lands: %v)", n, v.diedAt, lands)
			rig.Equal(t, what, slices.Sorted(maps.Keys(keys.held)), []string{r.Org + "/" + head(r).Value.Secret})
			rig.Equal(t, "the export's fault", verify(t, export(r), key(r), ""), "")
		}
	}
}
