// Package adapter_test tests the live adapters against strict stand-ins of their providers.
package adapter_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"toolgate/functions/discovery/adapter"
	"toolgate/infra/check"
	"toolgate/infra/check/network"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
	"toolgate/shared/vault"
)

const (
	secret = "credential-7c1e5a90d2b4"
	origin = "https://provider.example.com"
)

type headers = map[string]string

// An answer is what a stand-in says to one path and query.
type answer struct {
	status int // By default 200.
	body   string
	header headers
	needs  headers // Beyond the provider's usual ones.
	then   *answer // For later requests.
}

// A provider is a stand-in that fails the test for any request but a GET that
// it has an answer to, with the headers that it needs.
type provider struct {
	t       *testing.T
	needs   headers
	answers map[string]answer

	mu       sync.Mutex
	requests int
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	query, _ := url.QueryUnescape(r.URL.Query().Encode())
	route := strings.TrimSuffix(r.URL.Path+"?"+query, "?")
	a, ok := p.answers[route]
	ok = ok && r.Method == http.MethodGet
	for _, needs := range []headers{p.needs, a.needs} {
		for name, value := range needs {
			ok = ok && r.Header.Get(name) == value
		}
	}
	if !ok {
		p.t.Errorf("unexpected request: %s %s %v", r.Method, route, r.Header)
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	if a.then != nil {
		p.answers[route] = *a.then
	}
	for name, value := range a.header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(max(a.status, http.StatusOK))
	_, _ = io.WriteString(w, a.body)
}

func (p *provider) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests
}

// serve starts the provider at origin, and one that expects no request at
// elsewhere.example.com. It returns a source whose secret is bound to origin.
func serve(t *testing.T, needs headers, answers map[string]answer) (adapter.Source, *provider) {
	internet, p := network.New(t), &provider{t: t, needs: needs, answers: answers}
	internet.Serve("provider", p)
	internet.Serve("elsewhere", &provider{t: t})
	return adapter.Source{Config: config("base_url", origin), Egress: newGuard(t, internet.Egress()), Secret: redact.NewSecret(secret), Covers: boundTo(origin)}, p
}

func newGuard(t testing.TB, config egress.Config) *egress.Guard {
	t.Helper()
	guard, err := egress.New(config)
	check.Must(t, err)
	t.Cleanup(guard.Close)
	return guard
}

func boundTo(urls ...string) func(*url.URL) bool {
	var binding vault.Binding
	binding.AllowedURLs = urls
	return binding.Covers
}

func config(pairs ...string) api.Config {
	c := api.Config{}
	for i := 0; i < len(pairs); i += 2 {
		c[pairs[i]] = []byte(rawjson.String(pairs[i+1]))
	}
	return c
}

// wantResult compares a result, but for its stand-in's host. Each wanted warning is a part of the real one.
func wantResult(t *testing.T, got *adapter.Result, err error, want adapter.Result) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(&want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(want, "Host", "Warnings")); diff != "" {
		t.Errorf("result (-want +got):\n%s", diff)
	}
	if len(got.Warnings) != len(want.Warnings) {
		t.Fatalf("warnings %q, want %q", got.Warnings, want.Warnings)
	}
	for i, part := range want.Warnings {
		if !strings.Contains(got.Warnings[i], part) {
			t.Errorf("warning %q lacks %q", got.Warnings[i], part)
		}
	}
	wantNoSecret(t, fmt.Sprint(got))
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	failure, ok := errors.AsType[*adapter.Error](err)
	if !ok || !strings.Contains(failure.Message, part) {
		t.Fatalf("error %v, want an *adapter.Error with %q", err, part)
	}
	wantNoSecret(t, failure.Message)
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	for _, leak := range []string{secret, accessToken, "hint"} {
		if strings.Contains(text, leak) {
			t.Errorf("%q is in %q", leak, text)
		}
	}
}
