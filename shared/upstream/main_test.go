package upstream_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/jobs"
	"toolgate/shared/principal"
	"toolgate/shared/registry"
	"toolgate/shared/stack"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
	"toolgate/shared/vault"
	"toolgate/shared/vault/filesecrets"
)

const org = "org_a"

// A fixture is an organisation with an empty registry, and a clock that only the test moves.
type fixture struct {
	stack.Stack
	t       *testing.T
	now     time.Time
	engine  *faultyEngine
	secrets vault.Backend
	opener  *upstream.Opener
	caller  *auth.Caller
	woken   []jobs.Job
}

// A faultyEngine fails the reads of rows and the writes of a table, as a test asks. It spares leases.
type faultyEngine struct {
	table.Engine
	failGets   bool
	failWrites table.Name
}

var errStore = errors.New("the store has failed")

func (e *faultyEngine) Get(ctx context.Context, keys []table.Key) ([]table.Item, error) {
	if e.failGets {
		return nil, errStore
	}
	return e.Engine.Get(ctx, keys)
}

func (e *faultyEngine) Write(ctx context.Context, ops []table.Op, now time.Time) error {
	if ops[0].Table == e.failWrites && !table.IsTransient(ops[0].Partition) {
		return errStore
	}
	return e.Engine.Write(ctx, ops, now)
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t, now: time.Unix(2_000_000_000, 0), engine: &faultyEngine{Engine: check.Tables(t)}}
	f.Store = table.New(f.engine, func() time.Time { return f.now })
	f.secrets = filesecrets.New(filepath.Join(t.TempDir(), "vault.json"))
	f.Jobs = f
	f.exemptLoopback(true)
	f.caller = &auth.Caller{
		Org:       auth.Organisation{ID: org, HashKey: "hash key", Settings: api.DefaultSettings()},
		Principal: principal.Principal{Kind: principal.Key, ID: "key_app"},
	}
	return f
}

// exemptLoopback starts an instance whose guard allows loopback to administrators, and perhaps to requests.
// Every name resolves to a private address, and nothing but loopback is ever dialled.
func (f *fixture) exemptLoopback(forRequests bool) {
	f.t.Helper()
	guard, err := egress.New(egress.Config{
		Exempt: []string{"127.0.0.1:*"}, ExemptRequests: forRequests,
		Resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if address, err := netip.ParseAddr(host); err == nil {
				return []netip.Addr{address}, nil
			}
			return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
		},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if !strings.HasPrefix(address, "127.0.0.1:") {
				f.t.Errorf("the guard dialled %s", address)
				return nil, errors.ErrUnsupported
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	})
	check.Must(f.t, err)
	f.t.Cleanup(guard.Close)
	f.Egress = guard
	f.Vault = vault.New(f.Store, f.secrets, guard)
	f.opener = upstream.NewOpener(f.Stack, time.Minute)
}

func (f *fixture) Wake(_ context.Context, job jobs.Job) error {
	f.woken = append(f.woken, job)
	return nil
}

// register stores an approved server, after any changes to it.
func (f *fixture) register(name, url string, changes ...func(*api.Server)) *api.Server {
	f.t.Helper()
	u, err := egress.Parse(url)
	check.Must(f.t, err)
	server := &api.Server{
		Item: api.Item{ID: registry.ServerID(f.caller.Org, u), IntegrationID: "int_a", Present: true},
		Name: name, URL: url, ToolPrefix: name + "_tools", TrustState: api.TrustApproved,
	}
	for _, change := range changes {
		change(server)
	}
	check.Must(f.t, f.Store.Write(f.t.Context(), table.Put(registry.Servers.Key(org, server.ID), server)))
	return server
}

func blocked(s *api.Server) { s.Blocked = true }

func withSecret(name string) func(*api.Server) { return func(s *api.Server) { s.VaultSecret = name } }

// putSecret stores a secret for one URL. Unless the spec says otherwise, every principal may use it.
func (f *fixture) putSecret(name, url string, spec api.SecretSpec) {
	f.t.Helper()
	spec.AllowedURLs = []string{url}
	if spec.AllowedPrincipals == nil {
		spec.AllowedPrincipals = []string{"*"}
	}
	_, err := f.Vault.Put(f.t.Context(), f.caller.Actor(f.t.Context()), name, spec, "")
	check.Must(f.t, err)
}

func (f *fixture) authorise(specs ...upstream.Spec) ([]*upstream.Target, error) {
	f.t.Helper()
	var b table.Batch
	plan := f.opener.Plan(&b, auth.Owner{Org: org, Principal: f.caller.Principal.ID, EndUser: f.caller.EndUser}, specs...)
	check.Must(f.t, f.Store.Read(f.t.Context(), &b))
	return plan.Authorize(f.caller)
}

func (f *fixture) targets(specs ...upstream.Spec) []*upstream.Target {
	f.t.Helper()
	targets, err := f.authorise(specs...)
	check.Must(f.t, err)
	return targets
}

func (f *fixture) tryOpen(request upstream.Request, specs ...upstream.Spec) (*upstream.Connections, error) {
	f.t.Helper()
	request.Caller, request.Targets = f.caller, f.targets(specs...)
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	return f.opener.Open(ctx, request)
}

func (f *fixture) open(specs ...upstream.Spec) *upstream.Connections {
	f.t.Helper()
	open, err := f.tryOpen(upstream.Request{}, specs...)
	check.Must(f.t, err)
	return open
}

// visit opens one server and closes it again.
func (f *fixture) visit(spec upstream.Spec) *upstream.Connection {
	f.t.Helper()
	open := f.open(spec)
	open.Close(f.t.Context())
	return open.Each[0]
}

func (f *fixture) slotsHeld() int {
	f.t.Helper()
	leases := table.Query{Table: table.State, Partition: table.Partition(table.Lease, org), Limit: 100}
	held, err := f.Store.Query(f.t.Context(), leases)
	check.Must(f.t, err)
	return len(held)
}

// A server is an MCP server on loopback that has sessions and one tool. It is also an OAuth token endpoint.
type server struct {
	url, tokenURL string

	mu   sync.Mutex
	seen traffic
	fail map[string]int // The HTTP status with which to fail an MCP method, or "token".
}

// traffic is what a server has seen.
type traffic struct {
	requests, minted, started int
	live                      []string      // The sessions that have not been ended.
	header                    http.Header   // Of the latest tools/list.
	ending                    *http.Request // The latest DELETE.
}

func newServer(t *testing.T) *server {
	s := &server{fail: map[string]int{}}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.url, s.tokenURL = listener.URL+"/mcp", listener.URL+"/token"
	return s
}

func (s *server) spec(name string) upstream.Spec {
	return upstream.Spec{Param: name, Name: name, URL: s.url}
}

func (s *server) traffic() traffic {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen
}

// answer makes a method fail with a status, or work again if that is 0.
func (s *server) answer(method string, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fail[method] = status
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen.requests++
	var in struct {
		ID     json.RawMessage
		Method string
	}
	_ = json.NewDecoder(r.Body).Decode(&in) // Not every request is JSON.
	if r.URL.Path == "/token" {
		in.Method = "token"
	}
	w.Header().Set("Content-Type", "application/json")
	reply := func(result string) { _, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, in.ID, result) }

	switch {
	case s.fail[in.Method] != 0:
		w.WriteHeader(s.fail[in.Method])
	case r.Method == http.MethodDelete:
		s.seen.ending = r
		ended := func(id string) bool { return id == r.Header.Get("Mcp-Session-Id") }
		s.seen.live = slices.DeleteFunc(slices.Clone(s.seen.live), ended)
	case in.Method == "token":
		s.seen.minted++
		_, _ = fmt.Fprintf(w, `{"access_token":"minted-%d","token_type":"Bearer","expires_in":3600}`, s.seen.minted)
	case in.Method == "initialize":
		s.seen.started++
		id := fmt.Sprint("session-", s.seen.started)
		s.seen.live = append(s.seen.live, id)
		w.Header().Set("Mcp-Session-Id", id)
		reply(`{"protocolVersion":"2025-11-25"}`)
	case r.Header.Get("Mcp-Session-Id") != "" && !slices.Contains(s.seen.live, r.Header.Get("Mcp-Session-Id")):
		w.WriteHeader(http.StatusNotFound)
	case in.Method == "tools/list":
		s.seen.header = r.Header
		reply(`{"tools":[{"name":"get_ticket","inputSchema":{"type":"object"}}]}`)
	case in.ID != nil:
		reply(`{}`)
	}
}
