package peers_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// An oidcProvider is a running company.js or peruser.js.
type oidcProvider struct {
	t      *testing.T
	issuer string
}

// startProvider restarts the gateway, so that it may reach the provider.
func startProvider(t *testing.T, r *rig.Rig, script string) oidcProvider {
	t.Helper()
	address := startNode(t, script)
	r.Exempt = append(r.Exempt, address)
	r.Restart()
	return oidcProvider{t, "http://" + address}
}

func (p oidcProvider) post(path string, body rig.Object) string {
	p.t.Helper()
	content := bytes.NewReader(body.JSON())
	request := rig.Must(http.NewRequestWithContext(p.t.Context(), http.MethodPost, p.issuer+path, content))(p.t)
	request.Header.Set("Content-Type", plainJSON)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.t.Fatal(err)
	}
	defer response.Body.Close()
	text := string(rig.Must(io.ReadAll(response.Body))(p.t))
	if response.StatusCode >= http.StatusMultipleChoices {
		p.t.Fatalf("%s: %s", path, text)
	}
	return text
}

// events returns the type of each grant that the token endpoint has made, each of its refusals, and each revocation.
func (p oidcProvider) events() []string {
	return rig.Decode[[]string](p.t, p.post("/test/events", nil))
}

type registeredClient struct {
	ID     string `json:"client_id"`
	Secret string `json:"client_secret"`
}

func (p oidcProvider) register(redirect string, grants ...string) registeredClient {
	metadata := rig.Object{"redirect_uris": []string{redirect}, "grant_types": append(grants, "authorization_code")}
	return rig.Decode[registeredClient](p.t, p.post("/reg", metadata))
}

// A company has oidc-provider as the identity provider of a gateway.
type company struct {
	oidcProvider
	id string // Of the provider, at the gateway.
}

// newCompany sets sign-in up as an administrator would. The gateway's URL must not change afterwards.
func newCompany(r *rig.Rig, p oidcProvider) company {
	t := p.t
	t.Helper()
	client := p.register(r.URL+"/oauth/callback", "refresh_token")
	secret := api.SecretSpec{Value: client.Secret, AllowedURLs: []string{p.issuer}}
	rig.Must(r.Admin.PutSecret(t.Context(), "company", secret))(t)
	added := rig.Manage[api.IdentityProvider](r, http.MethodPost, "/identity-providers",
		api.IdentityProviderSpec{Name: "Company", Issuer: p.issuer, ClientID: client.ID, VaultSecret: "company"})
	rig.Equal(t, "the redirect URL", added.RedirectURL, r.URL+"/oauth/callback")
	return company{p, added.ID}
}

// An employee has a browser of their own.
type employee struct {
	tab
	email string
}

func (c company) hire(t *testing.T, email string, groups ...string) employee {
	t.Helper()
	c.setGroups(email, groups...)
	return employee{newTab(t), email}
}

func (c company) setGroups(email string, groups ...string) {
	c.post("/test/put", rig.Object{"email": email, "groups": groups})
}

// logIn goes through whichever of a provider's pages appear. One that remembers the browser shows fewer.
func (e employee) logIn() {
	e.t.Helper()
	for {
		switch text := e.text(); {
		case strings.Contains(text, "Log in to"):
			e.press("Log in to", e.email)
		case strings.Contains(text, "Pick who you are"): // The demo's.
			e.press(e.email, "")
		case strings.Contains(text, "Agree"):
			e.press("Agree", "")
		default:
			return
		}
	}
}

// allowClient signs in at the address that an MCP client or the command has asked for.
func (e employee) allowClient(address string) {
	e.t.Helper()
	e.open(address)
	e.press("Allow", "")
	e.logIn()
	if text := e.text(); !strings.Contains(text, "code=") {
		e.t.Fatalf("the sign-in ended at %s", text)
	}
}

// newCallback starts a client's redirect endpoint, and returns its URL and the query of each visit.
func newCallback(t *testing.T) (string, <-chan url.Values) {
	visits, mux := make(chan url.Values, 10), http.NewServeMux()
	mux.HandleFunc("/callback", func(w http.ResponseWriter, r *http.Request) {
		visits <- r.URL.Query()
		_, _ = io.WriteString(w, "Signed in.")
	})
	server := httptest.NewServer(mux)
	check.Cleanup(t, func() { server.CloseClientConnections(); server.Close() })
	return server.URL + "/callback", visits
}

// cameBack returns the query with which the browser has reached a callback.
func (e employee) cameBack(visits <-chan url.Values) url.Values {
	e.t.Helper()
	text := e.text()
	if len(visits) == 0 {
		e.t.Fatalf("the browser has not come back, and shows %s", text)
	}
	return <-visits
}

// signInToPortal returns a client with the token of the browser's session cookie.
func (e employee) signInToPortal(r *rig.Rig) api.Client {
	e.t.Helper()
	e.open(r.URL + api.SignInPath)
	e.logIn()
	return api.Client{URL: r.URL, Key: e.cookie(api.SessionCookie), HTTP: r.Admin.HTTP}
}
