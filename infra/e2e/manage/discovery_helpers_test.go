package manage_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/jobs"
)

var (
	approved   = rig.Object{"trust_state": api.TrustApproved}
	errStorage = errors.New("the storage is out of reach")
)

func start(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	return rig.New(t)
}

func startLarge(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	return rig.NewLarge(t)
}

// helpdesk returns a gateway, a server, and an integration for it that has not run.
func helpdesk(t *testing.T, spec ...rig.Object) (*rig.Rig, *rig.Server, string) {
	t.Helper()
	r := start(t)
	server := r.NewServer("helpdesk", rig.ServerOptions{}, rig.Helpdesk()...)
	return r, server, r.Integrate(server, spec...)
}

// A source is a server whose listing a test writes, with its integration.
type source struct {
	*rig.Server
	r  *rig.Rig
	id string
}

func newSource(r *rig.Rig, name string, spec ...rig.Object) source {
	server := r.NewServer(name, rig.ServerOptions{})
	return source{server, r, r.Integrate(server, spec...)}
}

// lists has the server list the definitions, in pages of about 1 MB.
func (s source) lists(definitions ...string) {
	s.On("tools/list", func(w http.ResponseWriter, req rig.Request) {
		from, _ := strconv.Atoi(req.Params.Cursor)
		to, next := from, ""
		for size := 0; to < len(definitions) && (to == from || size+len(definitions[to]) < 1<<20); to++ {
			size += len(definitions[to])
		}
		if to < len(definitions) {
			next = fmt.Sprintf(`,"nextCursor":"%d"`, to)
		}
		req.Respond(w, `{"tools":[`+strings.Join(definitions[from:to], ",")+`]`+next+`}`)
	})
}

func (s source) discover(definitions ...string) api.Run {
	s.r.T.Helper()
	s.lists(definitions...)
	return s.r.Discover(s.id)
}

func tool(name, description string, more ...rig.Object) string {
	return string(rig.Object{"name": name, "description": description, "inputSchema": rig.Object{"type": "object"}}.With(more...).JSON())
}

func prefixed(server *rig.Server, prefix string) rig.Object {
	return rig.Object{"config": rig.Object{"url": server.URL, "tool_prefix": prefix}}
}

func mock(r *rig.Rig, kind string) string {
	return rig.Manage[api.Integration](r, http.MethodPost, "/integrations", rig.Object{"kind": kind, "name": "mock " + kind, "mode": api.ModeMock}).ID
}

// A forge stands in for GitHub. Its repositories are acme/1, acme/2 and so on.
type forge struct {
	r  *rig.Rig
	id string

	mu        sync.Mutex
	manifests []string
}

func newForge(r *rig.Rig) *forge { return forgeAt(r, "forge") }

func forgeAt(r *rig.Rig, name string) *forge {
	f, mux := &forge{r: r}, http.NewServeMux()
	mux.HandleFunc("GET /orgs/acme/repos", func(w http.ResponseWriter, _ *http.Request) {
		repositories := []rig.Object{}
		for i := range f.current() {
			repositories = append(repositories, rig.Object{"id": i + 1, "full_name": fmt.Sprint("acme/", i+1)})
		}
		_ = json.NewEncoder(w).Encode(repositories)
	})
	mux.HandleFunc("GET /repos/acme/{n}/contents/.cydra/agent.json", func(w http.ResponseWriter, req *http.Request) {
		n, _ := strconv.Atoi(req.PathValue("n"))
		_, _ = w.Write(rig.Object{"type": "file", "encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(f.current()[n-1]))}.JSON())
	})
	origin := r.Net.Serve(name, mux)
	r.PutSecret(name, "forge-token-8f31c2", origin)
	spec := rig.Object{"kind": api.KindGitHub, "name": name, "config": rig.Object{"base_url": origin, "org": "acme"}}
	f.id = rig.Manage[api.Integration](r, http.MethodPost, "/integrations", spec.With(credential(name))).ID
	return f
}

func (f *forge) current() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.manifests
}

func (f *forge) has(manifests ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.manifests = manifests
}

func (f *forge) discover(manifests ...string) api.Run {
	f.r.T.Helper()
	f.has(manifests...)
	return f.r.Discover(f.id)
}

func manifest(name string, keys ...string) string {
	return string(rig.Object{"name": name, "owner": rig.Object{"name": "Sam Rivera"}, "tools": append([]string{}, keys...)}.JSON())
}

func wake(r *rig.Rig, job jobs.Job) {
	r.T.Helper()
	if err := r.Jobs.Wake(r.T.Context(), job); err != nil {
		r.T.Fatal(err)
	}
	r.Jobs.Wait()
}

func sweep(r *rig.Rig) { wake(r, jobs.Job{Kind: jobs.Sweep}) }

func only[T any](t testing.TB, members []T) T {
	t.Helper()
	if len(members) != 1 {
		t.Fatalf("got %d, want one: %.2000s", len(members), fmt.Sprintf("%+v", members))
	}
	return members[0]
}

// sorted returns a text for each member.
func sorted[T any](members []T, text func(T) string) []string {
	var texts []string
	for _, member := range members {
		texts = append(texts, text(member))
	}
	slices.Sort(texts)
	return texts
}

func open(r *rig.Rig, kind string) []api.Finding {
	r.T.Helper()
	return rig.All[api.Finding](r, "/findings", "status", api.FindingOpen, "kind", kind)
}

func dismiss(r *rig.Rig, f api.Finding) {
	r.T.Helper()
	rig.Manage[api.Finding](r, http.MethodPatch, "/findings/"+f.ID, rig.Object{"status": api.FindingDismissed, "reason": "Agreed."})
}

func code(err error) string {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Code
	}
	return fmt.Sprint(err)
}

func failure(t testing.TB, run api.Run) string {
	t.Helper()
	if run.Status != api.RunFailed || run.Error == nil || run.FinishedAt == nil {
		t.Fatalf("the run has not failed: %+v", run)
	}
	return *run.Error
}

// written returns the kinds of row that f writes.
func written(r *rig.Rig, f func()) []string {
	var mu sync.Mutex
	kinds := map[string]bool{}
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		mu.Lock()
		for _, op := range trip.Ops {
			kind, _, _ := strings.Cut(op.Partition, "#")
			kinds[kind] = true
		}
		mu.Unlock()
		return do()
	})
	defer r.Storage.Around(nil)
	f()
	return slices.Sorted(maps.Keys(kinds))
}
