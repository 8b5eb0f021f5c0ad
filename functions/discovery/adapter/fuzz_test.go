package adapter_test

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/http/httpguts"

	"toolgate/functions/discovery/adapter"
	"toolgate/functions/discovery/adapter/anthropic"
	"toolgate/functions/discovery/adapter/entra"
	"toolgate/functions/discovery/adapter/github"
	"toolgate/functions/discovery/adapter/openai"
	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/redact"
)

const (
	providerHost = "provider.example.com"
	graphHost    = "graph.example.com"
)

// A script is a provider that answers from lines of "ROUTE STATUS LINK BODY". A request takes
// the first unused line whose ROUTE ends its path, or gets a 404. LINK is its Link header.
type script struct {
	mu     sync.Mutex
	lines  []string
	strays []string // What went where it must not.
}

func (s *script) stray(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.strays = append(s.strays, what)
}

func (s *script) next(path string) (status int, link, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, line := range s.lines {
		if parts := strings.SplitN(line, " ", 4); len(parts) == 4 && strings.HasSuffix(path, parts[0]) {
			s.lines = slices.Delete(s.lines, i, i+1)
			status, _ = strconv.Atoi(parts[1])
			return min(max(status, http.StatusOK), 599), parts[2], parts[3]
		}
	}
	return http.StatusNotFound, "", ""
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Entra's secret is posted to the authority, and the token that it gives is for Graph.
	form, _ := io.ReadAll(r.Body)
	if r.Host != providerHost && (r.Host != graphHost || len(form) > 0) || r.Host != graphHost && r.Header.Get("Authorization") == "Bearer "+accessToken {
		s.stray("a credential, to " + r.Host)
	}
	status, link, body := s.next(r.URL.Path)
	if httpguts.ValidHeaderFieldValue(link) {
		w.Header()["Link"], w.Header()["Location"] = []string{link}, []string{link}
	}
	if status != http.StatusForbidden || strings.Contains(strings.ToLower(body), "secondary") { // With it, every 403 would be a rate limit.
		w.Header().Set("Retry-After", "0")
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

// fuzzReplies holds an adapter to this, whatever its provider answers: it tries no host but those configured, though
// the secret's binding would allow any; its error is fit to show; and its result is consistent, and lacks the secret.
// The first seed must find an agent. The guard can dial only the script's listener, on loopback.
func fuzzReplies(f *testing.F, a adapter.Adapter, config api.Config, seeds ...string) {
	s := new(script)
	server := httptest.NewUnstartedServer(s)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	roots, known := x509.NewCertPool(), netip.MustParseAddrPort("93.184.215.1:443")
	roots.AddCert(server.Certificate())
	f.Cleanup(server.Close)
	guard := newGuard(f, egress.Config{
		RootCAs: roots,
		Resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if host != providerHost && host != graphHost {
				s.stray("a look-up of " + host)
			}
			return []netip.Addr{known.Addr()}, nil
		},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if address != known.String() {
				s.stray("a connection to " + address)
			}
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
	})
	source := adapter.Source{Config: config, Egress: guard, Secret: redact.NewSecret(secret), Covers: func(*url.URL) bool { return true }}
	discover := func(t testing.TB, replies string) (*adapter.Result, error) {
		s.mu.Lock()
		s.lines, s.strays = strings.Split(replies, "\n"), nil
		s.mu.Unlock()
		result, err := a.Discover(t.Context(), source)
		s.mu.Lock()
		defer s.mu.Unlock()
		check.Equal(t, "what went astray", s.strays, nil)
		return result, err
	}
	if result, err := discover(f, seeds[0]); err != nil || len(result.Agents) == 0 {
		f.Fatalf("the first seed finds %+v, %v", result, err)
	}
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, replies string) {
		result, err := discover(t, replies)
		if err == nil {
			checkResult(t, result)
		} else if failure, ok := errors.AsType[*adapter.Error](err); !ok || strings.Contains(failure.Message, secret) {
			t.Errorf("the error is not fit to show: %v", err)
		}
	})
}

func checkResult(t *testing.T, r *adapter.Result) {
	t.Helper()
	texts, ids := slices.Clone(r.Warnings), map[string]bool{}
	add := func(id string) {
		if id == "" || ids[id] {
			t.Errorf("the id %q is empty or repeated", id)
		}
		ids[id] = true
	}
	for _, asset := range slices.Concat(r.Models, r.Resources, r.Identities) {
		add(asset.ID)
		texts = append(texts, asset.Name, asset.Detail)
	}
	for _, agent := range r.Agents {
		add(agent.ID)
		texts = append(texts, fmt.Sprint(agent.AgentSpec, agent.ServerURLs))
		for _, id := range append([]string{agent.Model, agent.Identity}, agent.Resources...) {
			if id != "" && !ids[id] {
				t.Errorf("%q refers to %q, which the result lacks", agent.ID, id)
			}
		}
		for _, address := range agent.ServerURLs {
			if u, err := url.Parse(address); err == nil && (u.User != nil || u.RawQuery != "") {
				t.Errorf("%q may hold a credential", address)
			}
		}
	}
	for _, access := range r.Access {
		texts = append(texts, access.Name)
	}
	check.Equal(t, "the result has the secret", strings.Contains(strings.Join(texts, "\n"), secret), false)
}

func FuzzOpenAI(f *testing.F) {
	fuzzReplies(f, openai.Adapter{}, config("base_url", origin),
		`/models 200 - {"data":[{"id":"m","owned_by":"`+secret+`"}]}
/agents 200 - {"has_more":true,"data":[{"id":"a","model":"n","tools":[{"type":"mcp","server_label":"s","transport":{"server_url":"https://u:p@s.example.com/mcp?k=v"}}]}]}
/agents 200 - {"data":[]}`,
		`/projects 200 - {"data":[{"id":"p","name":"P"}],"has_more":false,"last_id":"p"}
/service_accounts 200 - {"data":[{"id":"s","name":"S","role":"member"}]}
/api_keys 200 - {"data":[{"id":"k","status":"active","deleted_at":0,"owner":{"user":{"id":"u","email":"e","role":"owner"}}}]}`,
		`/models 401 - {"error":{"message":"Not `+secret+`"}}
/agents 429 - {}
/agents 307 https://elsewhere.example.com/ {}`)
}

func FuzzAnthropic(f *testing.F) {
	fuzzReplies(f, anthropic.Adapter{}, config("base_url", origin),
		`/models 200 - {"data":[{"id":"m","display_name":"`+secret+`"}],"has_more":true,"last_id":"m"}
/models 200 - {"data":[]}
/agents 200 - {"next_page":"a&b","data":[{"id":"a","description":"d","model":{"id":"n"},"mcp_servers":[{"name":"s","url":"https://s.example.com/?k=v"}]}]}
/agents 200 - {"data":[]}`,
		`/users 200 - {"data":[{"id":"u","email":"e","role":"admin"}]}
/service_accounts 200 - {"data":[{"id":"s","organization_role":"user"}]}
/workspaces 200 - {"data":[{"id":"w","name":"W"}]}
/api_keys 200 - {"data":[{"id":"k","status":"active","scope":{"type":"workspace","workspace_id":"w"}},{"id":"l","status":"active","workspace_id":null}]}`,
		`/models 529 - {"error":{"message":"`+secret+`"}}
/models 302 https://elsewhere.example.com/ {}`)
}

func FuzzEntra(f *testing.F) {
	const signedIn = `/token 200 - {"access_token":"` + accessToken + `"}` + "\n"
	fuzzReplies(f, entra.Adapter{}, entraConfig("authority_url", origin, "base_url", "https://"+graphHost),
		signedIn+`/servicePrincipals 200 - {"@odata.nextLink":"https://graph.example.com/v1.0/servicePrincipals?$skiptoken=a","value":[{"id":"g","displayName":"`+secret+`","accountEnabled":false,"appRoles":[{"id":"r","value":"Mail.Send"}]}]}
/servicePrincipals 200 - {"value":[]}
.agentIdentity 200 - {"value":[{"id":"b"}]}
/owners 200 - {"value":[{"id":"u","mail":"e"}]}
b/appRoleAssignments 200 - {"value":[{"id":"1","appRoleId":"r","resourceId":"g"}]}
Grants 200 - {"value":[{"id":"1","clientId":"b","resourceId":"g","scope":"a b"}]}`,
		signedIn+`/servicePrincipals 200 - {"@odata.nextLink":"//elsewhere.example.com/v1.0/servicePrincipals","value":[]}`,
		`/token 400 - {"error_description":"`+secret+`"}`)
}

func FuzzGitHub(f *testing.F) {
	const first = `/repos 200 <%s>;rel="next" [{"id":1,"full_name":"acme/a","html_url":"` + secret + `"}]` + "\n"
	seeds := []string{fmt.Sprintf(first, origin+"/organizations/7/repos?page=2") + `/repos 200 </a>;rel="prev",</b>;rel=last [{"id":2,"full_name":"acme/b"}]
.json 301 https://elsewhere.example.com/repositories/1 {}
.json 200 - ` + file(`{"name":"a"}`).body}
	for _, link := range []string{"https://elsewhere.example.com/repos", "//provider.example.com:8443/repos", `https://provider.example.com\@elsewhere.example.com/`, "?page=2"} {
		seeds = append(seeds, fmt.Sprintf(first, link))
	}
	fuzzReplies(f, github.Adapter{}, config("base_url", origin, "org", "acme"), seeds...)
}
