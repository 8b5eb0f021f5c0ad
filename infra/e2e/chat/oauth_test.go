package chat_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const clientSecret = "client-marker-5d1f/+"

// An issuer is an OAuth token endpoint, with a server that accepts its first three tokens.
type issuer struct {
	*rig.Rig
	desk   *rig.Server
	spec   api.SecretSpec
	minted atomic.Int64
	broken atomic.Pointer[http.HandlerFunc]
}

func newIssuer(t *testing.T) *issuer {
	t.Parallel()
	i := &issuer{Rig: rig.New(t)}
	i.desk = i.NewServer("desk", rig.ServerOptions{Tokens: []string{"access-marker-1", "access-marker-2", "access-marker-3"}}, rig.Helpdesk()...)
	origin := i.Net.Serve("login", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if broken := i.broken.Load(); broken != nil {
			(*broken)(w, req)
			return
		}
		id, secret, basic := req.BasicAuth()
		if !basic {
			id, secret = req.PostFormValue("client_id"), req.PostFormValue("client_secret")
		}
		want := map[bool]string{true: "client-marker-5d1f%2F%2B", false: clientSecret}[i.spec.OAuth.AuthMethod == ""]
		rig.Equal(t, "the grant", []string{req.PostFormValue("grant_type"), id, secret, req.PostFormValue("scope"), req.PostFormValue("resource")},
			[]string{"client_credentials", "toolgate", want, "read write", i.desk.URL})
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":"access-marker-%d","token_type":"bearer","expires_in":3600}`, i.minted.Add(1))
	}))
	i.spec = api.SecretSpec{AllowedURLs: []string{i.desk.URL}, AllowedPrincipals: []string{"*"}, OAuth: &api.OAuthSpec{
		ClientSecret: clientSecret + "\n",
		OAuthClient:  api.OAuthClient{TokenURL: origin + "/token", ClientID: "toolgate", Scopes: []string{"read", "write"}, Resource: i.desk.URL},
	}}
	i.put()
	i.Model.Script(func(p rig.Prompt) rig.Say {
		if len(p.Results()) == 0 && len(p.Tools) > 0 {
			return rig.Use("desk__get_ticket", `{"id":"1"}`)
		}
		return rig.Say{Text: "Done."}
	})
	return i
}

func (i *issuer) put() api.Secret {
	return rig.Must(i.Admin.PutSecret(i.T.Context(), "desk", i.spec))(i.T)
}

func (i *issuer) ask(more ...rig.Object) *rig.Reply {
	return i.Chat(rig.Ask("Who?", i.desk.Entry(rig.Object{"vault_secret": "desk"}).With(more...)))
}

func TestAnAccessTokenIsMintedOnceUntilItNearsExpiry(t *testing.T) {
	i := newIssuer(t)
	i.desk.Add(rig.Tool{Name: "get_ticket", Run: func(string) string { return "You sent access-marker-1." }})
	var asking sync.WaitGroup
	for range 5 {
		asking.Go(func() { rig.Equal(t, "outcomes", i.ask().Outcomes(), []string{"get_ticket ok"}) })
	}
	asking.Wait()
	i.Discover(i.Integrate(i.desk, rig.Object{"credential_ref": rig.Object{"provider": "aws_secrets_manager", "path": "desk"}}))
	rig.Equal(t, "tokens minted", i.minted.Load(), 1)
	for _, prompt := range i.Model.Prompts() {
		rig.Lacks(t, "a prompt", prompt.Body, "-marker-")
	}
	rig.Lacks(t, "what is kept and shown", i.Logs()+i.Storage.Written()+i.Do(http.MethodGet, "/api/v1/vault/secrets", i.Admin.Key, nil).Body, "-marker-")

	i.Advance(56 * time.Minute)
	i.ask().OK()
	rig.Equal(t, "tokens minted near the expiry", i.minted.Load(), 2)

	i.spec.OAuth.AuthMethod = "client_secret_post"
	rig.Equal(t, "the client that is shown", *i.put().OAuth, i.spec.OAuth.OAuthClient)
	i.ask().OK()
	rig.Equal(t, "tokens minted after a rotation", i.minted.Load(), 3)

	rig.Manage[api.Secret](i.Rig, http.MethodPost, "/vault/secrets/desk/revoke", nil)
	i.ask().Fails(http.StatusForbidden, "vault_secret_not_allowed")
}

func TestARefusedAccessTokenIsNotUsedAgain(t *testing.T) {
	i := newIssuer(t)
	i.ask().OK()
	i.desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		revoked := req.HTTP.Header.Get("Authorization") == "Bearer access-marker-1"
		if revoked {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return revoked
	})

	for range 2 {
		rig.Equal(t, "outcomes", i.ask().Outcomes(), []string{"get_ticket ok"})
	}
	rig.Equal(t, "calls, of which one was refused", len(i.desk.Calls()), 4)
	rig.Equal(t, "tokens minted", i.minted.Load(), 2)
}

func TestATokenEndpointThatFails(t *testing.T) {
	i := newIssuer(t)
	for _, c := range []struct {
		status           int
		body, code, says string
	}{
		{401, `{"error":"invalid_client","error_description":"` + clientSecret + `"}`, "mcp_server_unauthorized", "HTTP 401 (invalid_client)"},
		{400, `{"error":"` + clientSecret + `"}`, "mcp_server_unauthorized", "HTTP 400"},
		{307, ``, "mcp_server_unauthorized", "HTTP 307"},
		{503, clientSecret, "mcp_server_unreachable", "HTTP 503"},
		{200, `{"token_type":"bearer"}`, "mcp_server_unreachable", "no bearer token"},
		{200, `{"access_token":"a","token_type":"DPoP"}`, "mcp_server_unreachable", "no bearer token"},
	} {
		i.broken.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Location", i.desk.URL)
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.body))
		})))
		message := i.ask().Fails(http.StatusFailedDependency, c.code).Message
		rig.Contains(t, "the error", message, `"desk"`, c.says)
		rig.Lacks(t, "the error and the log", message+i.Logs(), "-marker-")
	}
	rig.Equal(t, "warnings of an optional server", i.ask(rig.Object{"optional": true}).OK().WarningCodes(), []string{"mcp_server_skipped"})
	rig.Equal(t, "requests that reached the server", i.desk.Methods(), nil)
}

func TestATokenURLIsGuarded(t *testing.T) {
	i := newIssuer(t)
	i.spec.OAuth.TokenURL = "https://10.0.0.8/token"
	body := rig.Object{"oauth": i.spec.OAuth, "allowed_urls": i.spec.AllowedURLs}
	i.Do(http.MethodPut, "/api/v1/vault/secrets/desk", i.Admin.Key, body.JSON()).Fails(http.StatusBadRequest, "url_not_allowed")

	i.Net.Point("login.example.com", "10.0.0.8")
	i.ask().Fails(http.StatusFailedDependency, "mcp_server_unreachable")
	rig.Equal(t, "addresses dialled", i.Net.Dialled(), nil)
}

func TestAModelRouteWithAnOAuthSecret(t *testing.T) {
	i := newIssuer(t)
	i.spec.AllowedURLs = []string{i.Model.URL}
	i.put()
	i.ChangeRoute(rig.ModelName, api.ModelRoutePatch{VaultSecret: new("desk")})
	i.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
		if p.HTTP.Header.Get("Authorization") == "Bearer access-marker-2" {
			rig.Say{Text: "Hello."}.Write(w, p)
		} else {
			rig.Refuse(w, p, http.StatusUnauthorized, "Revoked.")
		}
	})
	i.Chat(rig.Ask("Hello.")).Fails(http.StatusBadGateway, "model_provider_unauthorized")
	i.Chat(rig.Ask("Hello.")).OK()

	i.put()
	i.broken.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })))
	rig.Contains(t, "the error", i.Chat(rig.Ask("Hello.")).Fails(http.StatusBadGateway, "model_provider_unauthorized").Message, "token endpoint", "HTTP 401")

	rig.Must(i.Admin.CreateModelRoute(t.Context(), api.ModelRouteSpec{Name: "spare", Provider: api.ProviderOpenAI, BaseURL: i.NewModel("spare").URL}))(t)
	i.ChangeRoute(rig.ModelName, api.ModelRoutePatch{Fallback: new("spare")})
	rig.Equal(t, "warnings", i.Chat(rig.Ask("Hello.")).OK().WarningCodes(), []string{"model_fallback"})
}
