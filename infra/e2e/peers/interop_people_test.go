package peers_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local"
	"toolgate/shared/api"
	"toolgate/shared/auth"
)

const searchTickets = "desk__search_tickets"

// companyWithDesk returns a gateway whose group "support" may use a helpdesk.
func companyWithDesk(t *testing.T) (*rig.Rig, company) {
	t.Helper()
	needNode(t)
	r := rig.New(t)
	addDesk(r)
	return r, newCompany(r, startProvider(t, r, "company.js"))
}

func addDesk(r *rig.Rig) {
	governed(r, r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...))
	r.PutGroup("support", api.GroupSpec{Permissions: []api.Permission{api.ToolsCall}, Tools: []string{"desk.*"}})
}

func theLogin(r *rig.Rig) api.Login {
	r.T.Helper()
	logins := rig.All[api.Login](r, "/logins", "person_id", rig.All[api.Person](r, "/people")[0].ID)
	if len(logins) != 1 {
		r.T.Fatalf("want one login, got %+v", logins)
	}
	return logins[0]
}

func TestRealClientsGoFromABareURLToAResult(t *testing.T) {
	t.Parallel()
	for name, start := range editors {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, c := companyWithDesk(t)
			client := start(c.hire(t, "ana@example.com", "support"), r.URL+"/mcp")
			rig.Contains(t, "the result", client.call(searchTickets), "desk ran search_tickets")
			rig.Equal(t, "who called", rig.All[api.Action](r, "/actions")[0].Principal, theLogin(r).PersonID)

			for range 2 { // The second refresh takes the tokens that the first one rotated.
				before := theLogin(r).RefreshedAt
				r.Advance(auth.ConfirmationLifetime)
				client.age()
				rig.Contains(t, "the later result", client.call(searchTickets), "desk ran search_tickets")
				if after := theLogin(r).RefreshedAt; after == nil || before != nil && !after.After(*before) {
					t.Errorf("the login was last refreshed at %v, and before that at %v", after, before)
				}
			}
			rig.Equal(t, "sign-ins", client.signIns, 1)
			rig.Equal(t, "the provider's grants", c.events(), []string{"authorization_code", "refresh_token", "refresh_token"})
		})
	}
}

// API Gateway renames WWW-Authenticate, so on AWS a client has to find the metadata by its well-known address.
func TestNodeClientsSignInWithoutTheChallenge(t *testing.T) {
	t.Parallel()
	needNode(t)
	r := rig.New(t)
	addDesk(r)
	provider := startProvider(t, r, "company.js")
	front, instance := httptest.NewUnstartedServer(nil), r.Stack
	instance.URL = "http://" + front.Listener.Addr().String()
	gateway := local.Handler(instance, r.Timing)
	front.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		gateway.ServeHTTP(unchallenged{w}, request)
	})
	front.Start()
	check.Cleanup(t, func() { front.CloseClientConnections(); front.Close() })
	r.URL, r.Admin.URL = front.URL, front.URL
	rig.Equal(t, "the challenge", r.PostMCP("", "/mcp", `{}`).Header.Get("WWW-Authenticate"), "")

	ana := newCompany(r, provider).hire(t, "ana@example.com", "support")
	for _, name := range []string{"TypeScript", "mcp-remote"} {
		rig.Contains(t, name+"'s result", editors[name](ana, r.URL+"/mcp").call(searchTickets), "desk ran search_tickets")
	}
}

type unchallenged struct{ http.ResponseWriter }

func (w unchallenged) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w unchallenged) WriteHeader(status int) {
	w.Header().Del("WWW-Authenticate")
	w.ResponseWriter.WriteHeader(status)
}

func TestChangesAtOIDCProviderReachTheGateway(t *testing.T) {
	t.Parallel()
	r, c := companyWithDesk(t)
	r.PutGroup(api.Everyone, api.GroupSpec{Permissions: []api.Permission{api.ToolsCall}})
	ana := c.hire(t, "ana@example.com", "support")
	portal := ana.signInToPortal(r)
	spec := api.KeySpec{Name: "laptop", Permissions: []api.Permission{api.ToolsCall}}
	r.PutGroup("keys", api.GroupSpec{Permissions: []api.Permission{api.KeysWrite}})
	c.setGroups(ana.email, "support", "keys")
	r.Pass(11 * time.Minute)
	ownKey := rig.Must(portal.CreateKey(t.Context(), spec))(t).Secret
	rig.Contains(t, "her key's result", r.CallMCP(ownKey, searchTickets, `{}`).Text(), "desk ran")

	c.setGroups(ana.email, "sales")
	r.Pass(11 * time.Minute)
	rig.Equal(t, "her groups", rig.All[api.Person](r, "/people")[0].Groups, []string{"sales"})
	rig.Lacks(t, "her key's result outside the group", r.CallMCP(ownKey, searchTickets, `{}`).Text(), "desk ran")
	r.Do(http.MethodGet, "/api/v1/me", ownKey, nil).OK()

	c.post("/test/remove", rig.Object{"email": ana.email})
	r.Pass(11 * time.Minute)
	for _, credential := range []string{ownKey, portal.Key} {
		reply := r.Do(http.MethodGet, "/api/v1/me", credential, nil)
		rig.Equal(t, "the status after removal", reply.Status, http.StatusUnauthorized)
	}
}

func TestOIDCProvidersJWTsAreBearerTokens(t *testing.T) {
	t.Parallel()
	r, c := companyWithDesk(t)
	const audience = "https://tools.example.com"
	callback, visits := newCallback(t)
	app, tokenURL := c.register(callback, "client_credentials"), c.issuer+"/token"
	agent := rig.Manage[api.Agent](r, http.MethodPost, "/agents", rig.Object{"name": "nightly"})
	rig.Manage[api.IdentityProvider](r, http.MethodPatch, "/identity-providers/"+c.id, rig.Object{
		"audiences": []string{audience},
		"workloads": []api.Workload{{Claims: map[string]string{"sub": app.ID}, AgentID: agent.ID}},
	})

	ana, verifier := c.hire(t, "ana@example.com", "support"), oauth2.GenerateVerifier()
	config := oauth2.Config{
		ClientID: app.ID, ClientSecret: app.Secret, RedirectURL: callback, Scopes: []string{"tools"},
		Endpoint: oauth2.Endpoint{AuthURL: c.issuer + "/auth", TokenURL: tokenURL},
	}
	anasJWT := func(resource string) string {
		named := oauth2.SetAuthURLParam("resource", resource)
		ana.open(config.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier), named))
		ana.logIn()
		code := ana.cameBack(visits).Get("code")
		return rig.Must(config.Exchange(t.Context(), code, oauth2.VerifierOption(verifier), named))(t).AccessToken
	}
	rig.Contains(t, "her result", r.CallMCP(anasJWT(audience), searchTickets, `{}`).Text(), "desk ran")
	r.Do(http.MethodGet, "/api/v1/me", anasJWT("https://other.example.com"), nil).
		Fails(http.StatusUnauthorized, auth.CodeWrongAudience)

	workload := clientcredentials.Config{
		ClientID: app.ID, ClientSecret: app.Secret, TokenURL: tokenURL, EndpointParams: url.Values{"resource": {audience}},
	}
	me := r.Do(http.MethodGet, "/api/v1/me", rig.Must(workload.Token(t.Context()))(t).AccessToken, nil)
	rig.Equal(t, "the workload", rig.Read[api.Identity](t, me).PrincipalID, agent.ID)
}

func TestTheCommandSignsInAtOIDCProvider(t *testing.T) {
	t.Parallel()
	r, c := companyWithDesk(t)
	ana, home := c.hire(t, "ana@example.com", "support"), t.TempDir()
	toolgate := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), outside.Program(t, "infra/toolgate"), args...)
		cmd.Env = []string{"HOME=" + home}
		return cmd
	}
	login := toolgate("login", r.URL, "--no-browser")
	output := rig.Must(login.StdoutPipe())(t)
	login.Stderr = login.Stdout
	rig.Equal(t, "starting", login.Start(), nil)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if address := strings.TrimSpace(lines.Text()); strings.HasPrefix(address, r.URL+api.AuthorizePath) {
			ana.allowClient(address)
			break
		}
	}
	rig.Contains(t, "the end of the login", string(rig.Must(io.ReadAll(output))(t)), ana.email)
	rig.Equal(t, "the login", login.Wait(), nil)

	r.Advance(auth.ConfirmationLifetime)
	rig.Contains(t, "whoami after a refresh", string(rig.Must(toolgate("whoami").Output())(t)), ana.email, "support")
}
