package vault_test

import (
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/table"
	"toolgate/shared/vault"
	"toolgate/shared/vault/awssecrets"
	"toolgate/shared/vault/filesecrets"
)

func TestMain(m *testing.M) { outside.Main(m) }

const (
	org  = "org_a"
	name = "desk"
	desk = "https://desk.example.com/mcp"
)

var actor = evidence.Actor{Org: org, Principal: "key_admin"}

// A fixture is an empty vault, with a clock that only the test moves.
type fixture struct {
	*vault.Vault
	t       *testing.T
	store   *table.Store
	backend vault.Backend
	elapsed atomic.Int64
}

func newFixture(t *testing.T, backend vault.Backend) *fixture {
	t.Helper()
	f := &fixture{t: t, backend: backend}
	f.store = table.New(check.Tables(t), func() time.Time { return time.Unix(2_000_000_000, f.elapsed.Load()) })
	f.Vault = vault.New(f.store, backend, nil)
	return f
}

func onFile(t *testing.T) *fixture {
	t.Helper()
	return newFixture(t, filesecrets.New(filepath.Join(t.TempDir(), "vault.json")))
}

func onBothBackends(t *testing.T, test func(t *testing.T, f *fixture)) {
	t.Helper()
	t.Run("file", func(t *testing.T) {
		t.Parallel()
		test(t, onFile(t))
	})
	t.Run("secretsmanager", func(t *testing.T) {
		t.Parallel()
		emulator := outside.Moto(t)
		test(t, newFixture(t, awssecrets.New(emulator.Config, emulator.Stack)))
	})
}

func (f *fixture) binding() vault.Binding {
	f.t.Helper()
	var b table.Batch
	row := vault.Want(&b, org, name)
	check.Must(f.t, f.store.Read(f.t.Context(), &b))
	return row.Row().Value
}

func (f *fixture) try(spec api.SecretSpec) string {
	_, err := f.Put(f.t.Context(), actor, name, spec, "")
	return outcome("stored", err)
}

func (f *fixture) put(value string) vault.Binding {
	f.t.Helper()
	check.Equal(f.t, "put", f.try(api.SecretSpec{Value: value, AllowedURLs: []string{desk}, AllowedPrincipals: []string{"*"}}), "stored")
	return f.binding()
}

func (f *fixture) value(b vault.Binding) string {
	value, err := f.Value(f.t.Context(), org, b)
	return outcome(value.Reveal(), err)
}

// outcome returns success, or else the code and parameter of the refusal.
func outcome(success string, err error) string {
	if err != nil {
		return check.Outcome(err)
	}
	return success
}
