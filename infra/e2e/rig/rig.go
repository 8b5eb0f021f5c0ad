// Package rig runs the gateway for a test, wired as in production, between a
// scripted model and real MCP servers. Everything is on loopback.
//
// The tables are bbolt and the vault is a file. With TOOLGATE_TEST_ENGINE=aws
// they are DynamoDB and Secrets Manager on moto, so a package that uses the rig
// needs outside.Main as its TestMain.
package rig

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/functions/chat"
	"toolgate/infra/check"
	"toolgate/infra/check/network"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/local"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/stack"
	"toolgate/shared/table"
	"toolgate/shared/table/bolt"
	"toolgate/shared/vault"
	"toolgate/shared/vault/awssecrets"
	"toolgate/shared/vault/filesecrets"
)

// ModelName is the route to the scripted model.
const ModelName = "Amara S1.2"

// A Rig is a gateway with one organisation, which has a model route and an app's key.
type Rig struct {
	T     testing.TB
	URL   string
	Stack stack.Stack
	Org   string
	Admin api.Client
	App   api.CreatedKey // It has chat:invoke.

	Jobs    *local.Jobs // Nothing runs on a schedule: a test wakes jobs.Sweep itself.
	Net     *network.Network
	Model   *Model
	Storage *Storage

	// These take effect at the next Restart.
	Timing chat.Timing
	Exempt []string // HOST:PORT, as `dev --allow-host` would exempt them.

	ahead   atomic.Int64
	stopped atomic.Pointer[time.Time]
	logs    logBuffer

	provider ownProvider
}

// New starts a Rig.
func New(t testing.TB) *Rig {
	t.Helper()
	if os.Getenv("TOOLGATE_TEST_ENGINE") != "aws" {
		return NewLarge(t)
	}
	emulator := outside.Moto(t)
	return start(t, &Storage{engine: emulator.Tables(t), secrets: awssecrets.New(emulator.Config, emulator.Stack), signing: awssecrets.New(emulator.Config, emulator.Stack+"-signing")})
}

// NewLarge starts a Rig on bbolt whatever the engine, for a test of hundreds
// of rows. moto copies a whole table for each row of a transaction.
func NewLarge(t testing.TB) *Rig {
	t.Helper()
	dir := t.TempDir()
	engine := Must(bolt.Open(filepath.Join(dir, "tables.db")))(t)
	check.Cleanup(t, func() { _ = engine.Close() })
	return start(t, &Storage{engine: engine, secrets: filesecrets.New(filepath.Join(dir, "vault.json")), signing: filesecrets.New(filepath.Join(dir, "signing.json"))})
}

func start(t testing.TB, storage *Storage) *Rig {
	t.Helper()
	r := &Rig{T: t, Net: network.New(t), Storage: storage, Timing: chat.DefaultTiming()}
	r.Model = newModel(r)
	check.Cleanup(t, func() {
		if t.Failed() {
			t.Logf("the gateway's log:\n%.20000s", r.Logs())
		}
	})
	r.Restart()
	r.Org, r.Admin = r.NewOrg("acme")
	r.App = r.NewKey(api.KeySpec{Name: "app", Permissions: []api.Permission{api.ChatInvoke}})
	Must(r.Admin.CreateModelRoute(t.Context(), api.ModelRouteSpec{Name: ModelName, Provider: api.ProviderOpenAI, BaseURL: r.Model.URL, UpstreamModel: "scripted"}))(t)
	return r
}

// Restart starts another instance, which shares only the storage, and sends
// later requests to it. Earlier instances keep running at their URLs.
func (r *Rig) Restart() {
	guard := Must(egress.New(r.Net.Egress(r.Exempt...)))(r.T)
	store := table.New(r.Storage, r.Now)
	r.Stack = stack.Stack{
		Store: store, Vault: vault.New(store, backend{r.Storage}, guard), Egress: guard, Signing: r.Storage.signing,
		Log: slog.New(slog.NewJSONHandler(&r.logs, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	server := httptest.NewUnstartedServer(nil)
	r.Stack.URL = "http://" + server.Listener.Addr().String()
	background := local.NewJobs(&r.Stack)
	r.Jobs = background
	server.Config.Handler = onDemand(r.Stack, r.Timing)
	server.Start()
	check.Cleanup(r.T, func() { server.Close(); background.Close(); guard.Close() })
	r.URL, r.Admin.URL, r.Admin.HTTP = server.URL, server.URL, server.Client()
}

// onDemand is local.Handler, built when a request first needs it. Building the management API is most of what an
// instance costs, and many instances are only ever asked to chat. So chat is built apart from the rest.
func onDemand(s stack.Stack, timing chat.Timing) http.Handler {
	onlyChat := sync.OnceValue(func() http.Handler { return chat.New(s, timing) })
	everything := sync.OnceValue(func() http.Handler { return local.Handler(s, timing) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			onlyChat().ServeHTTP(w, r)
			return
		}
		everything().ServeHTTP(w, r)
	})
}

// Now is the gateway's clock.
func (r *Rig) Now() time.Time {
	now := time.Now()
	if stopped := r.stopped.Load(); stopped != nil {
		now = *stopped
	}
	return now.Add(time.Duration(r.ahead.Load()))
}

// StopClock leaves Advance as the only thing that moves the gateway's clock. A test needs it if the seconds that a
// busy machine adds would change its result. Ids made at one instant have no order.
func (r *Rig) StopClock() { r.stopped.Store(new(time.Now())) }

// Advance moves the gateway's clock, by which rows and approvals expire. Timeouts run on real time.
func (r *Rig) Advance(d time.Duration) { r.ahead.Add(int64(d)) }

// NewOrg creates an organisation, and returns its id and its administrator's client.
func (r *Rig) NewOrg(name string) (string, api.Client) {
	r.T.Helper()
	org, key, err := auth.CreateOrganisation(r.T.Context(), r.Stack.Store, name)
	if err != nil {
		r.T.Fatal(err)
	}
	return org, api.Client{URL: r.URL, Key: key.Secret, HTTP: r.Admin.HTTP}
}

// NewKey mints a key in the rig's organisation.
func (r *Rig) NewKey(spec api.KeySpec) api.CreatedKey {
	r.T.Helper()
	return Must(r.Admin.CreateKey(r.T.Context(), spec))(r.T)
}

// PutSecret stores a vault secret that every key may send to the URLs.
func (r *Rig) PutSecret(name, value string, urls ...string) {
	r.T.Helper()
	Must(r.Admin.PutSecret(r.T.Context(), name, api.SecretSpec{Value: value, AllowedURLs: urls, AllowedPrincipals: []string{"*"}}))(r.T)
}

// Set changes the organisation's settings.
func (r *Rig) Set(change api.SettingsPatch) {
	r.T.Helper()
	Must(r.Admin.UpdateSettings(r.T.Context(), change))(r.T)
}

// Logs returns all that every instance has logged.
func (r *Rig) Logs() string {
	r.logs.mu.Lock()
	defer r.logs.mu.Unlock()
	return r.logs.text.String()
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}
