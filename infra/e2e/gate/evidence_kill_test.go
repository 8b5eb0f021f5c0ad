package gate_test

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/functions/sealer"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/jobs"
	"toolgate/shared/redact"
	"toolgate/shared/table"
	"toolgate/shared/vault"
)

var errKilled = errors.New("the process is gone")

// A victim is a sealer's storage. At its nth write the sealer dies, before that write lands or after.
type victim struct {
	table.Engine
	lands bool
	dying func() // Called as that write begins.

	mu     sync.Mutex
	left   int
	diedAt string
}

func (v *victim) write(kind string, do func() error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch v.left--; {
	case v.left > 0:
		return do()
	case v.left == 0:
		v.diedAt = kind
		if v.dying(); v.lands {
			_ = do()
		}
	}
	return errKilled
}

func (v *victim) Write(ctx context.Context, ops []table.Op, now time.Time) error {
	kind, _, _ := strings.Cut(ops[len(ops)-1].Partition, "#")
	first, _, _ := strings.Cut(ops[0].Partition, "#")
	return v.write(first+" "+kind, func() error { return v.Engine.Write(ctx, ops, now) })
}

type victimKeys struct {
	vault.Backend
	*victim
}

func (k victimKeys) Put(ctx context.Context, location, version string, value redact.Secret) error {
	return k.write("secret", func() error { return k.Backend.Put(ctx, location, version, value) })
}

func (k victimKeys) Get(ctx context.Context, location, version string) (redact.Secret, error) {
	return k.Backend.Get(ctx, location, version)
}

func TestEveryRecordIsSealedOnceWhereverARacingSealerDies(t *testing.T) {
	t.Parallel()
	writers, moments := 64, map[string]bool{"before the write": false, "after the write": true}
	if os.Getenv("TOOLGATE_TEST_ENGINE") == "aws" {
		// The emulator is slow, so more writers would only queue. To die before a write leaves the rows of dying after the one before.
		writers, moments = 2, map[string]bool{"after the write": true}
	}
	for name, lands := range moments {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			deaths := map[string]bool{}
			for n := 1; !t.Failed(); n++ {
				diedAt := raceAndKill(t, writers, n, lands)
				if diedAt == "" {
					break
				}
				deaths[diedAt] = true
			}
			rig.Equal(t, "the writes that it died at, by first and last row", slices.Sorted(maps.Keys(deaths)),
				[]string{"chunk chunk", "cleanup cleanup", "head outbox", "head pending", "pending pending", "secret", "segment head", "usage usage"})
		})
	}
}

// raceAndKill lets a rival and the writers loose as a sealer begins its nth write, which is its last.
func raceAndKill(t *testing.T, writers, n int, lands bool) (diedAt string) {
	r := rig.New(t)
	backlog := append(decisions(r.Org, 4, r.Now(), time.Minute), bulky(r, 150<<10)) // Two segments, of which one needs a chunk.
	writeRows(r, backlog...)

	var others sync.WaitGroup
	proposed := make([]api.Action, writers)
	loose := sync.OnceFunc(func() {
		for i := range proposed {
			others.Go(func() {
				reply := r.Do(http.MethodPost, "/api/v1/actions", r.Admin.Key, []byte(`{"tool":"desk.get_ticket"}`))
				proposed[i] = rig.Decode[api.Action](t, reply.Body)
			})
		}
		others.Go(func() {
			if err := sealer.New(r.Stack).Handle(t.Context(), jobs.Job{Kind: jobs.Sweep}); err != nil {
				t.Error(err)
			}
		})
	})
	v, doomed := &victim{Engine: r.Storage, lands: lands, left: n, dying: loose}, r.Stack
	doomed.Store, doomed.Signing = table.New(v, r.Now), victimKeys{r.Stack.Signing, v}
	if err := sealer.New(doomed).Handle(t.Context(), jobs.Job{Kind: jobs.Sweep}); err != nil && !errors.Is(err, errKilled) {
		t.Errorf("write %d: %v", n, err)
	}
	loose()
	others.Wait()

	sweep(r)
	sealed := holdsOnce(r, backlog...)
	for _, action := range proposed {
		rig.Contains(t, "the record of "+action.ID, sealed[action.EvidenceID], `"subject":"`+action.ID+`"`)
	}
	rig.Equal(t, "the decisions counted", total(r, api.ByDay)[""].Decisions, api.Decisions{Allow: int64(len(backlog)), Deny: int64(len(proposed))})
	return v.diedAt
}

func TestSealersAndRotationsRaceFreely(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	first := key(r)
	ops := decisions(r.Org, 64*2, r.Now(), time.Second)
	var all sync.WaitGroup
	for some := range slices.Chunk(ops, 2) {
		all.Go(func() {
			for _, op := range some {
				if err := r.Stack.Store.Write(t.Context(), op); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for _, path := range []string{"seal", "seal", "seal", "key/rotate", "key/rotate"} {
		all.Go(func() {
			for range 3 {
				reply := r.Do(http.MethodPost, "/api/v1/evidence/"+path, r.Admin.Key, nil)
				rig.Equal(t, reply.Body, reply.Status, http.StatusOK)
			}
		})
	}
	all.Wait()
	seal(r)
	holdsOnce(r, ops...)
	rig.Equal(t, "the fault, by the first key", verify(t, export(r), first, ""), "")
	rig.Equal(t, "keys", len(rig.Manage[api.SigningKeys](r, http.MethodGet, "/evidence/key", nil).Keys), 7)
	rig.Equal(t, "the decisions counted", total(r, api.ByDay)[""].Decisions.Allow, int64(len(ops)))
}

func TestLostRepliesToTheSealersWritesChangeNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ops := append(decisions(r.Org, 20, r.Now(), time.Millisecond), bulky(r, 150<<10))
	writeRows(r, ops...)
	// Each commit lands, another sealer moves the log on, and only then is the commit repeated.
	var lost sync.Map
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		err := do()
		if err != nil || trip.Kind != "write" || !trip.Touches("head") || trip.Touches("outbox") {
			return err
		}
		if _, again := lost.LoadOrStore(trip.Touches("segment"), true); again {
			return nil
		}
		more := decision(r.Org, r.Now()).Op()
		ops = append(ops, more)
		if err := errors.Join(r.Stack.Store.Write(t.Context(), more), sealer.New(r.Stack).Handle(t.Context(), jobs.Job{Kind: jobs.Sweep})); err != nil {
			t.Error(err)
		}
		return errors.New("the reply was lost")
	})
	seal(r)
	r.Storage.Around(nil)
	seal(r)
	holdsOnce(r, ops...)
	rig.Equal(t, "commits whose reply was lost", len(ops), 21+2)
}
