// Package formats_test holds this version to what released ones have stored.
//
// Each directory of testdata is one organisation, as a version with that format
// left it. Once that version is released its directory never changes. To write
// the directory of a format that is not released yet:
//
//	go test ./infra/e2e/formats -update
package formats_test

import (
	"context"
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local"
	"toolgate/shared/api"
	"toolgate/shared/jobs"
	"toolgate/shared/vault"
	"toolgate/shared/vault/filesecrets"
)

var update = flag.Bool("update", false, "write the fixture of the present format")

func TestMain(m *testing.M) { outside.Main(m) }

const (
	deskToken = "fake-desk-token"
	ticket    = `{"id":"T-1"}`
	reviewed  = "desk.search_tickets" // A policy sends it to a reviewer.
)

// A memory is what the organisation's users have kept outside the gateway.
type memory struct {
	Time time.Time `json:"time"`
	Org  string    `json:"org"`

	Keys     map[string]string          `json:"keys"`     // By what each is for.
	IDs      map[string]string          `json:"ids"`      // Likewise.
	Requests map[string]request         `json:"requests"` // Those that they are about to send.
	Reads    map[string]json.RawMessage `json:"reads"`    // What each path of the API answered.
}

// A request is a POST.
type request struct {
	Path    string     `json:"path"`
	Key     string     `json:"key"` // Its name in Keys.
	Headers []string   `json:"headers,omitempty"`
	Body    rig.Object `json:"body"`
}

// A world is a gateway whose secrets are the files of a directory, and all that it talks to.
type world struct {
	*rig.Rig
	memory
	desk, crm *rig.Server
	hookURL   string

	asleep   atomic.Bool // No job is woken.
	hookDown atomic.Bool
	mu       sync.Mutex
	events   []api.Event
}

func newWorld(t *testing.T, dir string) *world {
	w := &world{Rig: rig.New(t)}
	s := w.Stack
	s.Vault, s.Signing = vault.New(s.Store, filesecrets.New(filepath.Join(dir, "vault.json")), s.Egress), filesecrets.New(filepath.Join(dir, "signing.json"))
	w.Jobs = local.NewJobs(&s)
	s.Jobs = w
	server := httptest.NewServer(local.Handler(s, w.Timing))
	check.Cleanup(t, func() { server.Close(); w.Jobs.Close() })
	w.URL, w.Admin.URL = server.URL, server.URL

	w.desk = w.NewServer("desk", rig.ServerOptions{Tokens: []string{deskToken}}, append(rig.Helpdesk(), rig.Tool{Name: "delete_ticket", Description: "Delete a ticket."})...)
	w.crm = w.NewServer("crm", rig.ServerOptions{}, rig.Helpdesk()[0])
	w.Model.Plays(rig.Use("desk__get_ticket", ticket), rig.Use("desk__close_ticket", ticket))
	w.hookURL = w.Net.Serve("hooks", http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		var event api.Event
		_ = json.NewDecoder(r.Body).Decode(&event)
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.events = append(w.events, event); w.hookDown.Load() {
			reply.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	return w
}

// Wake implements jobs.Waker.
func (w *world) Wake(ctx context.Context, job jobs.Job) error {
	if w.asleep.Load() {
		return nil
	}
	return w.Jobs.Wake(ctx, job)
}

// heard returns the events that the webhook has got since it was last asked.
func (w *world) heard() (events []api.Event) {
	w.Jobs.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	events, w.events = w.events, nil
	return events
}

func (w *world) send(r request) *rig.Reply {
	w.T.Helper()
	defer w.Jobs.Wait()
	return w.Do(http.MethodPost, r.Path, w.Keys[r.Key], rig.Object{}.With(r.Body).JSON(), r.Headers...).OK()
}

func (w *world) post(key, path string, body rig.Object) *rig.Reply {
	w.T.Helper()
	return w.send(request{Path: "/api/v1" + path, Key: key, Body: body})
}

func (w *world) get(key, path string) *rig.Reply {
	w.T.Helper()
	if !strings.HasPrefix(path, "/v1/") {
		path = "/api/v1" + path
	}
	return w.Do(http.MethodGet, path, w.Keys[key], nil).OK()
}

func (w *world) export() string {
	w.T.Helper()
	var text strings.Builder
	if err := w.Admin.Export(w.T.Context(), &text); err != nil {
		w.T.Fatal(err)
	}
	return text.String()
}
