package vault_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/infra/e2e/long"
	"toolgate/shared/api"
	"toolgate/shared/redact"
	"toolgate/shared/table"
	"toolgate/shared/table/bolt"
	"toolgate/shared/vault"
	"toolgate/shared/vault/filesecrets"
)

var errOutOfOrder = errors.New("out of order")

// A disturbed vault sends each round trip, to the tables or to the backend, through around. It is for one goroutine.
type disturbed struct {
	*fixture
	values map[[2]string]string // The backend's contents, by location and version.
	around func(step string, do func() error) error
}

func undisturbed(_ string, do func() error) error { return do() }

func newDisturbed(t *testing.T) *disturbed {
	t.Helper()
	engine, err := bolt.Open(filepath.Join(t.TempDir(), "tables.db"))
	check.Must(t, err)
	t.Cleanup(func() { _ = engine.Close() })
	d := &disturbed{fixture: &fixture{t: t}, values: map[[2]string]string{}, around: undisturbed}
	d.backend = disturbedBackend{d}
	d.store = table.New(disturbedEngine{engine, d}, func() time.Time { return time.Unix(2e9, d.elapsed.Load()) })
	d.Vault = vault.New(d.store, d.backend, nil)
	return d
}

type disturbedEngine struct {
	table.Engine
	d *disturbed
}

func (e disturbedEngine) Get(ctx context.Context, keys []table.Key) (items []table.Item, err error) {
	err = e.d.around("read", func() (err error) {
		items, err = e.Engine.Get(ctx, keys)
		return err
	})
	return items, err
}

func (e disturbedEngine) Query(ctx context.Context, q table.Query) (items []table.Item, err error) {
	err = e.d.around("query", func() (err error) {
		items, err = e.Engine.Query(ctx, q)
		return err
	})
	return items, err
}

func (e disturbedEngine) Write(ctx context.Context, ops []table.Op, now time.Time) error {
	kind, _, _ := strings.Cut(ops[0].Partition, "#")
	return e.d.around("write "+kind, func() error { return e.Engine.Write(ctx, ops, now) })
}

type disturbedBackend struct{ d *disturbed }

func (b disturbedBackend) Put(_ context.Context, location, version string, value redact.Secret) error {
	return b.d.around("put value", func() error {
		b.d.values[[2]string{location, version}] = value.Reveal()
		return nil
	})
}

func (b disturbedBackend) Get(_ context.Context, location, version string) (redact.Secret, error) {
	value, found := b.d.values[[2]string{location, version}]
	if !found {
		return redact.Secret{}, vault.ErrNoValue
	}
	return redact.NewSecret(value), nil
}

func (b disturbedBackend) Delete(_ context.Context, location string) error {
	return b.d.around("delete value", func() error {
		maps.DeleteFunc(b.d.values, func(key [2]string, _ string) bool { return key[0] == location })
		return nil
	})
}

func (disturbedBackend) Source(context.Context, string, string) (redact.Secret, error) {
	return redact.NewSecret("theirs"), nil
}

func (d *disturbed) held() []string { return slices.Sorted(maps.Values(d.values)) }

func (d *disturbed) sweepLater() error {
	d.elapsed.Add(int64(vault.CleanupDelay))
	return d.Sweep(d.t.Context(), org)
}

// settles checks that a sweep leaves the backend with the value that the binding names, and nothing else.
func (d *disturbed) settles(what string) {
	d.t.Helper()
	d.around = undisturbed
	check.Must(d.t, d.sweepLater())
	var want []string
	if b := d.binding(); b.Name != "" && b.Source == nil {
		want = []string{d.value(b)}
	}
	check.Equal(d.t, what+": the backend's values", d.held(), want)
	query := table.Query{Table: table.Registry, Partition: table.Partition("cleanup", org), Limit: 100}
	rows, err := d.store.Query(d.t.Context(), query)
	check.Must(d.t, err)
	check.Equal(d.t, what+": cleanup rows", len(rows), 0)
}

func valued(value string) api.SecretSpec {
	return api.SecretSpec{Value: value, AllowedURLs: []string{desk}}
}

// changes are what can be done to a secret. Any of them may fail here: what counts is what they leave.
var changes = map[string]func(d *disturbed){
	"put":    func(d *disturbed) { d.try(valued("new")) },
	"source": func(d *disturbed) { d.try(sourced("arn", "")) },
	"narrow": func(d *disturbed) { d.try(api.SecretSpec{AllowedURLs: []string{desk + "/a"}}) },
	"revoke": func(d *disturbed) { _, _ = d.Revoke(d.t.Context(), actor, name, "") },
	"delete": func(d *disturbed) { _, _ = d.Delete(d.t.Context(), actor, name, "") },
	"sweep":  func(d *disturbed) { _ = d.sweepLater() },
}

// atEachStep makes each change from each state, once for each of its round trips. It calls disturb for that trip,
// and for each later one with the number of trips since.
func atEachStep(t *testing.T, disturb func(d *disturbed, since int, do func() error) error) {
	t.Helper()
	d := newDisturbed(t)
	for _, state := range []string{"", "put put", "put revoke", "put source"} {
		for change, perform := range changes {
			for at, reached := 1, true; reached; at++ {
				changes["delete"](d)
				for earlier := range strings.FieldsSeq(state) {
					changes[earlier](d)
				}
				trips := 0
				d.around = func(_ string, do func() error) error {
					trips++
					if trips < at {
						return do()
					}
					return disturb(d, trips-at, do)
				}
				perform(d)
				reached = trips >= at
				d.settles(fmt.Sprintf("%s after %q, at trip %d", change, state, at))
			}
		}
	}
}

func TestNoFaultStrandsAValueOrDeletesOneInUse(t *testing.T) {
	long.SkipIfShort(t)
	t.Parallel()
	fail := func(func() error) error { return errOutOfOrder }
	pass := func(do func() error) error { return do() }
	loseReply := func(do func() error) error {
		_ = do()
		return errOutOfOrder
	}
	repeat := func(do func() error) error {
		_ = do()
		return do()
	}
	for fault, c := range map[string]struct{ first, later func(do func() error) error }{
		"a failure":            {fail, pass},
		"a lost reply":         {loseReply, pass},
		"a repeated request":   {repeat, pass},
		"a crash before":       {fail, fail},
		"a crash after a step": {loseReply, fail},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			atEachStep(t, func(_ *disturbed, since int, do func() error) error {
				if since == 0 {
					return c.first(do)
				}
				return c.later(do)
			})
		})
	}
}

func TestNoRaceStrandsAValueOrDeletesOneInUse(t *testing.T) {
	long.SkipIfShort(t)
	t.Parallel()
	for rival, overtake := range changes {
		t.Run(rival, func(t *testing.T) {
			t.Parallel()
			atEachStep(t, func(d *disturbed, _ int, do func() error) error {
				d.around = undisturbed
				overtake(d)
				return do()
			})
		})
	}
}

func TestASweepLosesToAnAdoptionThatItHasNotSeen(t *testing.T) {
	t.Parallel()
	d := newDisturbed(t)
	neverInUse := func(context.Context, string) (bool, error) { return false, nil }
	keeper := vault.Keeper{Store: d.store, Backend: d.backend, Table: table.Registry, Org: org, InUse: neverInUse}
	staged, err := keeper.Stage(t.Context(), org+"/a", "1", redact.NewSecret("adopted"))
	check.Must(t, err)
	d.around = func(_ string, do func() error) error { // The sweep reads the cleanup row just before it goes.
		d.around = undisturbed
		return errors.Join(do(), d.store.Write(t.Context(), staged.Adopt()))
	}
	d.elapsed.Add(int64(vault.CleanupDelay))
	check.Must(t, keeper.Sweep(t.Context()))
	check.Equal(t, "values", d.held(), []string{"adopted"})
}

// failing makes one kind of step fail.
func failing(kind string) func(string, func() error) error {
	return func(step string, do func() error) error {
		if step == kind {
			return errOutOfOrder
		}
		return do()
	}
}

func TestADeletionHoldsWhileTheBackendFails(t *testing.T) {
	t.Parallel()
	d := newDisturbed(t)
	d.put("first")
	d.around = failing("delete value")
	_, err := d.Delete(t.Context(), actor, name, "")
	check.Must(t, err)
	check.Equal(t, "the binding", d.binding(), vault.Binding{})
	check.Equal(t, "the sweep reports the fault", errors.Is(d.sweepLater(), errOutOfOrder), true)
	d.put("second")
	d.settles("once the backend works")
	check.Equal(t, "values", d.held(), []string{"second"})
}

func TestAValueThatTheBackendCannotSeeYetIsDeletedLater(t *testing.T) {
	t.Parallel()
	d := newDisturbed(t)
	d.put("first")
	d.around = func(step string, do func() error) error {
		if step == "delete value" {
			return nil
		}
		return do()
	}
	changes["delete"](d)
	check.Equal(t, "values", d.held(), []string{"first"})
	d.settles("later")
}

func TestAPutWhoseBindingFailsTakesItsValueBack(t *testing.T) {
	t.Parallel()
	d := newDisturbed(t)
	d.around = failing("write secret")
	check.Equal(t, "put", d.try(valued("first")), "table: write: out of order")
	check.Equal(t, "values", d.held(), nil)
}

func TestAPutWhoseWriteIsRepeatedSucceeds(t *testing.T) {
	t.Parallel()
	d := newDisturbed(t)
	d.around = func(_ string, do func() error) error {
		_ = do()
		return do()
	}
	check.Equal(t, "value", d.value(d.put("first")), "first")
}

func TestAReplacedValueOutlastsRunningRequests(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, f *fixture) {
		first, second := f.put("first"), f.put("second")
		afterSweep := func(wait time.Duration) []string {
			f.elapsed.Add(int64(wait))
			check.Must(t, f.Sweep(t.Context(), org))
			return []string{f.value(first), f.value(second)}
		}
		check.Equal(t, "just before the delay ends", afterSweep(vault.CleanupDelay-time.Second), []string{"first", "second"})
		check.Equal(t, "when it ends", afterSweep(time.Second), []string{"vault_secret_not_allowed", "second"})
		check.Must(t, f.backend.Delete(t.Context(), first.Location)) // A deletion can be repeated.
	})
}

func TestACleanupRowCannotDeleteAValueInUse(t *testing.T) {
	t.Parallel()
	d := newDisturbed(t)
	stray := vault.Keeper{Store: d.store, Table: table.Registry, Org: org}.Retire(d.put("live").Location)
	check.Must(t, d.store.Write(t.Context(), stray))
	d.settles("a stray row")
	check.Equal(t, "values", d.held(), []string{"live"})
}

// A stored binding may have a source and also a location, which may hold several versions.
func TestAValueBehindASourceIsDeletedWithTheNextChange(t *testing.T) {
	t.Parallel()
	for _, change := range []string{"put", "source", "delete"} {
		d := newDisturbed(t)
		b := d.put("first")
		check.Must(t, d.backend.Put(t.Context(), b.Location, "2", redact.NewSecret("second")))
		b.Source = &api.SecretSource{ARN: "arn"}
		key := table.Key{Table: table.Registry, Partition: table.Partition("secret", org), Sort: name}
		check.Must(t, d.store.Write(t.Context(), table.Put(key, b)))
		changes[change](d)
		d.settles(change)
	}
}

func TestACopyOfTheFileThatACrashLeftIsRemoved(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "vault.json")
	check.Must(t, os.WriteFile(path+".tmp", []byte("a value"), 0o600))
	check.Must(t, filesecrets.New(path).Delete(t.Context(), "o/a"))
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	check.Must(t, err)
	check.Equal(t, "files", files, []string{path})
}
