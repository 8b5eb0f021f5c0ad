package adapter_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"
	"time"

	"toolgate/functions/discovery/adapter"
	"toolgate/functions/discovery/adapter/entra"
	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/redact"
)

const (
	accessToken = "minted-3f8a61c0e97d"
	global      = "login.microsoftonline.com"
	graph       = "graph.microsoft.com"

	entraPrincipals = "/v1.0/servicePrincipals?$select=id,displayName,servicePrincipalType,accountEnabled,appRoles"
	entraAgents     = "/v1.0/servicePrincipals/microsoft.graph.agentIdentity"
	entraOwners     = "/v1.0/servicePrincipals/b/microsoft.graph.agentIdentity/owners"
	entraGrants     = "/v1.0/oauth2PermissionGrants"
)

var nothing = answer{body: `{"value":[]}`}

// tenant serves an authority and Graph under the given names, from one listener
// on loopback that is the only thing its guard can dial. The secret is bound to the authority.
func tenant(t *testing.T, authority, graph string, answers map[string]answer) adapter.Source {
	mux := http.NewServeMux()
	mux.Handle("/", &provider{t: t})
	mux.Handle(graph+"/", &provider{t: t, needs: headers{"Authorization": "Bearer " + accessToken}, answers: answers})
	mux.HandleFunc("POST "+authority+"/acme/oauth2/v2.0/token", func(w http.ResponseWriter, r *http.Request) {
		want := url.Values{"grant_type": {"client_credentials"}, "client_id": {"app"}, "client_secret": {secret}, "scope": {"https://" + graph + "/.default"}}
		if r.ParseForm() != nil || r.PostForm.Encode() != want.Encode() {
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = io.WriteString(w, `{"error":"invalid_client","error_description":"AADSTS7000215: `+r.PostForm.Get("client_secret")+`"}`)
			return
		}
		_, _ = io.WriteString(w, `{"token_type":"Bearer","expires_in":3599,"access_token":"`+accessToken+`"}`)
	})

	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{DNSNames: []string{authority, graph, "*.example.com"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check.Must(t, err)
	parsed, err := x509.ParseCertificate(certificate)
	check.Must(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(parsed)
	server := httptest.NewUnstartedServer(mux)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	guard := newGuard(t, egress.Config{
		RootCAs: roots,
		Resolve: func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("93.184.215.1")}, nil
		},
		Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
	})
	return adapter.Source{Config: entraConfig(), Egress: guard, Secret: redact.NewSecret(secret), Covers: boundTo("https://" + authority + "/acme")}
}

func entraConfig(pairs ...string) api.Config {
	return config(append([]string{"tenant_id", "acme", "client_id", "app"}, pairs...)...)
}

func TestEntra(t *testing.T) {
	t.Parallel()
	source := tenant(t, global, graph, map[string]answer{
		entraPrincipals: {body: `{"@odata.nextLink":"https://graph.microsoft.com/v1.0/servicePrincipals?$skiptoken=X%2By","value":[
			{"id":"g","displayName":"Graph","servicePrincipalType":"Application","accountEnabled":true,
			 "appRoles":[{"id":"r1","value":"Mail.Send"},{"id":"r2","value":"User.ReadBasic.All"}]}]}`},
		"/v1.0/servicePrincipals?$skiptoken=X+y": {body: `{"value":[{"id":"m","displayName":"Old job","servicePrincipalType":"ManagedIdentity","accountEnabled":false}]}`},
		entraAgents:                              {body: `{"value":[{"id":"b","displayName":"Mail bot"}]}`},
		entraOwners:                              {body: `{"value":[{"id":"u2"},{"id":"u1","displayName":"Sam","mail":"sam@example.com"}]}`},

		"/v1.0/servicePrincipals/g/appRoleAssignments": nothing,
		"/v1.0/servicePrincipals/m/appRoleAssignments": {status: 404, body: `{"error":{"message":"Gone for ` + accessToken + `"}}`},
		"/v1.0/servicePrincipals/b/appRoleAssignments": {body: `{"value":[{"id":"1","appRoleId":"r1","resourceId":"g"},{"id":"2","appRoleId":"r2","resourceId":"g"},
			{"id":"3","appRoleId":"00000000-0000-0000-0000-000000000000","resourceId":"g"}]}`},
		entraGrants: {body: `{"value":[{"id":"1","clientId":"b","resourceId":"g","scope":" openid Files.ReadWrite.All"},{"id":"2","clientId":"b","resourceId":"g","scope":"openid"}]}`},
	})
	got, err := entra.Adapter{}.Discover(t.Context(), source)
	access := func(name string, privileged bool) adapter.Access {
		return adapter.Access{Identity: "service_principal:b", Resource: "api:g", Name: name, Privileged: privileged}
	}
	wantResult(t, got, err, adapter.Result{
		Agents: []adapter.Agent{{ID: "agent:b", Identity: "service_principal:b",
			AgentSpec: api.AgentSpec{Name: "Mail bot", Framework: "entra-agent-id", Owner: api.Owner{Name: "Sam", Email: "sam@example.com"}}}},
		Resources: []adapter.Asset{{ID: "api:g", Name: "Graph", Kind: "api"}},
		Identities: []adapter.Asset{
			{ID: "service_principal:g", Name: "Graph", Kind: "service_principal", Detail: "Application"},
			{ID: "service_principal:m", Name: "Old job", Kind: "service_principal", Detail: "ManagedIdentity, disabled"},
			{ID: "service_principal:b", Name: "Mail bot", Kind: "agent_identity", Detail: "ServiceIdentity"},
		},
		Access: []adapter.Access{
			access("Mail.Send", true), access("User.ReadBasic.All", false), access("Default access", false),
			access("openid (delegated)", false), access("Files.ReadWrite.All (delegated)", true),
		},
		Unread:   []string{"api:", "service_principal:m"},
		Warnings: []string{`roles of "Old job"`},
	})
}

func TestEntraWithAgentIdentitiesAlone(t *testing.T) {
	t.Parallel()
	source := tenant(t, global, graph, map[string]answer{entraPrincipals: denied, entraAgents: {body: `{"value":[{"id":"b"}]}`}, entraOwners: denied})
	got, err := entra.Adapter{}.Discover(t.Context(), source)
	wantResult(t, got, err, adapter.Result{
		Agents:     []adapter.Agent{{ID: "agent:b", Identity: "service_principal:b", AgentSpec: api.AgentSpec{Name: "b", Framework: "entra-agent-id"}}},
		Identities: []adapter.Asset{{ID: "service_principal:b", Name: "b", Kind: "agent_identity", Detail: "ServiceIdentity"}},
		Unread:     []string{"api:", "service_principal:"},
		Warnings:   []string{"Application.Read.All", "owners"},
	})
}

func TestEntraSendsItsTokenOnlyToGraph(t *testing.T) {
	t.Parallel()
	const usa, own = "login.microsoftonline.us", "graph.example.com"
	for name, c := range map[string]struct {
		authority, graph string
		config           []string
		alsoBound, fails string
	}{
		"a cloud by its authority":      {authority: usa, graph: "graph.microsoft.us", config: []string{"authority_url", "https://" + usa}},
		"a cloud by its Graph":          {authority: usa, graph: "dod-graph.microsoft.us", config: []string{"base_url", "https://dod-graph.microsoft.us/v1.0"}},
		"a base_url in the binding":     {authority: global, graph: own, config: []string{"base_url", "https://" + own}, alsoBound: "https://" + own},
		"a base_url outside it":         {authority: global, graph: own, config: []string{"base_url", "https://" + own}, fails: "do not cover it"},
		"another cloud's Graph":         {authority: usa, graph: graph, config: []string{"authority_url", "https://" + usa, "base_url", "https://" + graph}, fails: "do not cover it"},
		"an authority outside it":       {authority: global, graph: own, config: []string{"authority_url", origin, "base_url", "https://" + own}, alsoBound: "https://" + own, fails: "do not cover " + origin},
		"another tenant":                {authority: global, graph: graph, config: []string{"tenant_id", "other"}, fails: "do not cover"},
		"a tenant that is a path":       {authority: global, graph: graph, config: []string{"tenant_id", "acme/../other"}, fails: "config.tenant_id"},
		"no application":                {authority: global, graph: graph, config: []string{"client_id", ""}, fails: "config.client_id"},
		"an application that is denied": {authority: global, graph: graph, config: []string{"client_id", "other"}, fails: "AADSTS7000215: [redacted]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			answers := map[string]answer{entraPrincipals: nothing, entraAgents: nothing, entraGrants: nothing}
			if c.fails != "" {
				answers = nil
			}
			source := tenant(t, c.authority, c.graph, answers)
			source.Config, source.Covers = entraConfig(c.config...), boundTo("https://"+c.authority+"/acme", c.alsoBound)
			if got, err := (entra.Adapter{}).Discover(t.Context(), source); c.fails == "" {
				wantResult(t, got, err, adapter.Result{})
			} else {
				wantError(t, err, c.fails)
			}
		})
	}
}
