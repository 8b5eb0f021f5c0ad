package deploy_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"toolgate/infra/e2e/long"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local/demo/oauthserver"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/table"
	"toolgate/shared/table/dynamo"
	"toolgate/shared/vault/awssecrets"
)

const (
	ana, ben     = "ana@example.com", "ben@example.com"
	clientSecret = "cs-5e0b7d92a4c1f683"
	jwtAudience  = "toolgate-acme"
)

// A company is a deployment behind https, with an identity provider and a per-user server.
type company struct {
	deployment

	world    *rig.Rig // Only its network, its browsers and its stand-ins are used.
	idp      *rig.OAuthServer
	notes    *rig.PerUserServer
	provider api.IdentityProvider
	stageURL string
}

func (s site) deployCompany(t *testing.T) company {
	t.Helper()
	long.Only(t)
	c := company{world: rig.NewLarge(t)}
	c.idp = c.world.NewOAuthServer("login", rig.OAuthOptions{Loopback: true})
	c.notes = c.world.NewPerUserServer("notes", rig.OAuthOptions{Loopback: true})
	s.parameters = append(s.parameters, "ExemptHosts", "127.0.0.1:*")
	c.deployment = s.deploy(t)

	c.stageURL = c.publish("a1b2c3d4e5", "/live")
	c.URL = c.stageURL
	if slices.Contains(s.parameters, "DomainName") {
		c.URL = c.publish(strings.TrimSuffix(domainName, ".example.com"), "")
	}
	c.Admin.URL, c.Admin.HTTP = c.URL, c.world.NewBrowser().HTTP

	c.idp.AddPerson(ana, "support")
	c.notes.Auth.AddPerson(ana)
	c.offer("login-secret", clientSecret, c.idp.Issuer)
	c.provider = send[api.IdentityProvider](c.Rig, http.MethodPost, "/identity-providers", api.IdentityProviderSpec{
		Name: "Login", Issuer: c.idp.Issuer, ClientID: "toolgate", VaultSecret: "login-secret",
		Audiences: []string{jwtAudience},
	})
	rig.Equal(t, "the redirect URL", c.provider.RedirectURL, c.URL+api.SignInCallbackPath)
	c.idp.PutClient(oauthserver.Client{
		ID: "toolgate", Secret: clientSecret, RedirectURIs: []string{c.provider.RedirectURL},
	})
	c.PutGroup("support", api.GroupSpec{Permissions: api.Permissions(), Tools: []string{"*"}, Models: []string{"*"}})
	return c
}

// publish serves the API at https://NAME.example.com, and returns its URL. The portal's binary would look that name
// up on the real network, so it is never invoked.
func (c company) publish(name, base string) string {
	tp := c.lambda.tp
	gateway := apiGateway(c.lambda.t, tp, c.fleets, base, true)
	return c.world.Net.Serve(name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if function, _, _ := tp.match(r.Method, strings.TrimPrefix(r.URL.Path, base)); function != "Portal" {
			gateway.ServeHTTP(w, r)
		}
	})) + base
}

func (c company) store() *table.Store {
	return table.New(dynamo.New(c.emulator.Config, c.emulator.Stack), time.Now)
}

// signIn begins at an address of the gateway, and returns Ana's browser and the token in its cookie.
func (c company) signIn(at string) (*rig.Browser, string) {
	c.T.Helper()
	browser := c.world.NewBrowser()
	arrival := browser.Open(at + api.SignInPath + "?next=approvals").Click(ana)
	rig.Equal(c.T, "where the sign-in ends", arrival.URL.String(), c.URL+"/approvals")
	for _, cookie := range browser.HTTP.Jar.Cookies(arrival.URL) {
		if cookie.Name == api.SessionCookie {
			rig.Equal(c.T, "cookies once the flow's own is cleared", len(browser.HTTP.Jar.Cookies(c.callback())), 1)
			return browser, cookie.Value
		}
	}
	c.T.Fatal("the browser has no session")
	return nil, ""
}

func (c company) callback() *url.URL { return rig.Must(url.Parse(c.provider.RedirectURL))(c.T) }

func (c company) postForm(path string, form url.Values) *rig.Reply {
	c.T.Helper()
	return c.Do(http.MethodPost, path, "", []byte(form.Encode()), "Content-Type", "application/x-www-form-urlencoded")
}

// authorize gets a client its tokens, and refreshes them once.
func (c company) authorize(clientID, resource string) api.Tokens {
	c.T.Helper()
	const redirect = "http://127.0.0.1:9/callback" // The browser stops before it.
	verifier := oauth2.GenerateVerifier()
	query := url.Values{
		"response_type": {"code"}, "client_id": {clientID}, "redirect_uri": {redirect}, "state": {"a b+c"},
		"resource":       {resource},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
	}
	consent := c.world.NewBrowser().Open(c.URL + api.AuthorizePath + "?" + query.Encode())
	back := consent.Click("Allow").Click(ana).Location.Query()
	rig.Equal(c.T, "the issuer and the state", []string{back.Get("iss"), back.Get("state")}, []string{c.URL, "a b+c"})
	first := rig.Read[api.Tokens](c.T, c.postForm(api.TokenPath, url.Values{
		"grant_type": {"authorization_code"}, "client_id": {clientID}, "redirect_uri": {redirect},
		"code": {back.Get("code")}, "code_verifier": {verifier},
	}))
	return rig.Read[api.Tokens](c.T, c.postForm(api.TokenPath, url.Values{
		"grant_type": {"refresh_token"}, "client_id": {clientID}, "refresh_token": {first.RefreshToken},
	}))
}

func (c company) me(token string) api.Identity {
	c.T.Helper()
	return rig.Read[api.Identity](c.T, c.Do(http.MethodGet, "/api/v1/me", token, nil))
}

func (c company) refuses(token string) bool {
	return c.Do(http.MethodGet, "/api/v1/me", token, nil).Status == http.StatusUnauthorized
}

// sweepLater sweeps as if the provider had last vouched for a person 11 minutes ago, since the functions' clocks
// cannot be moved. A confirmation's key begins with the time at which it is due.
func (c company) sweepLater(personID string) {
	c.T.Helper()
	ctx, store := c.T.Context(), c.store()
	query := table.Query{Table: table.Registry, Partition: table.Partition("confirmation", c.Org), Limit: 10}
	confirmations := rig.Must(store.Query(ctx, query))(c.T)
	if len(confirmations) != 1 {
		c.T.Fatalf("there are %d confirmations", len(confirmations))
	}
	person := rig.Must(auth.LoadPerson(ctx, store, c.Org, personID))(c.T)
	person.Value.ConfirmedAt = new(time.Now().Add(-11 * time.Minute))
	due := confirmations[0]
	due.Sort = fmt.Sprintf("%012d#%s", person.Value.ConfirmedAt.Add(10*time.Minute).Unix(), personID)
	err := store.Write(ctx, person.Replace(person.Value), table.Delete(confirmations[0].Key), table.Op{Item: due})
	rig.Equal(c.T, "ageing the person", err, nil)
	c.lambda.sweep("Identity")
}

func (c company) logsWithout(secrets ...string) map[string]string {
	c.T.Helper()
	return c.logs(slices.Concat(secrets, c.idp.Issued(), c.notes.Auth.Issued(), []string{clientSecret})...)
}

func peopleSignInBelowTheStage(t *testing.T, s site) {
	c := s.deployCompany(t)
	test := send[api.SignInTest](c.Rig, http.MethodGet, "/identity-providers/"+c.provider.ID+"/test", nil)
	rig.Contains(t, "the test sign-in", c.world.NewBrowser().Open(test.URL).Click(ana).Text(), ana, "support")

	_, session := c.signIn(c.URL)
	rig.Equal(t, "the portal's person", c.me(session).Person.Email, ana)
	tokens := c.authorize(api.CommandClientID, c.URL)
	rig.Equal(t, "the command's login", c.me(tokens.AccessToken).Login.Kind, api.CommandLogin)

	c.postForm(api.RevokePath, url.Values{"client_id": {api.CommandClientID}, "token": {tokens.RefreshToken}}).OK()
	rig.Equal(t, "refused after logout", c.refuses(tokens.AccessToken), true)

	c.replaceTheWrappingKey()
	_, session = c.signIn(c.URL)
	rig.Equal(t, "the person under a new wrapping key", c.me(session).Person.Email, ana)

	send[api.IdentityProvider](c.Rig, http.MethodDelete, "/identity-providers/"+c.provider.ID, nil)
	rig.Equal(t, "refused without the provider", c.refuses(session), true)
	c.lambda.sweep("Identity")
	c.logsWithout(session, tokens.AccessToken, tokens.RefreshToken)
}

// replaceTheWrappingKey follows the steps of docs/operations.md.
func (c company) replaceTheWrappingKey() {
	c.T.Helper()
	ctx, key := c.T.Context(), table.Key{Table: table.Registry, Partition: "wrapping#" + c.Org, Sort: "current"}
	current := func() string { return rig.Must(table.Load[rig.Object](ctx, c.store(), key))(c.T).Value["id"].(string) }
	old := current()
	rig.Equal(c.T, "deleting the row", c.store().Write(ctx, table.Delete(key)), nil)
	secrets := awssecrets.New(c.emulator.Config, c.emulator.Stack)
	rig.Equal(c.T, "deleting the secret", secrets.Delete(ctx, c.Org+"/_wrapping/"+old), nil)
	send[api.SignInTest](c.Rig, http.MethodGet, "/identity-providers/"+c.provider.ID+"/test", nil)
	rig.Equal(c.T, "the key is new", current() != old, true)
}

func aPersonsJourneyOnTheDomain(t *testing.T, s site) {
	s.parameters = withDomain()
	c := s.deployCompany(t)
	c.hasOneURLAtBothHosts()
	browser, session := c.signIn(c.stageURL)
	person := api.Client{URL: c.URL, Key: session, HTTP: c.Admin.HTTP}

	config := rig.Object{"url": c.notes.URL, "auth": api.PerUser}
	spec := rig.Object{"kind": api.KindMCP, "name": "notes", "config": config}
	integration := rig.Must(api.Send[api.Integration](t.Context(), person, http.MethodPost, "/integrations", spec))(t)
	asked := api.ConnectionRequest{Body: api.ConnectionSpec{Server: "notes"}}
	connection := rig.Must(api.CreateConnection.Call(t.Context(), person, asked))(t)
	rig.Contains(t, "the page", browser.Open(connection.ConnectURL).Click("Continue").Click(ana).Text(), "Connected")
	c.lambda.running.Wait()
	rig.Equal(t, "tools that her connection discovered", c.Registered("notes").ToolCount, 3)
	send[api.Server](c.Rig, http.MethodPatch, "/mcp-servers/"+connection.ServerID,
		rig.Object{"trust_state": "approved", "reason": "Read."})

	registration := rig.Object{
		"client_name": "Editor", "redirect_uris": []string{"http://127.0.0.1/callback"},
		"token_endpoint_auth_method": "none",
	}
	registered := c.Do(http.MethodPost, api.RegisterPath, "", registration.JSON(), "Content-Type", "application/json")
	tokens := c.authorize(rig.Decode[rig.Object](t, registered.Body)["client_id"].(string), c.URL+api.MCPPath)

	c.Model.Plays(rig.Use("notes__whoami", "{}"))
	chat := rig.Ask("Who am I?", rig.Object{"name": "notes"})
	for function, use := range map[string]func(){
		"mcp": func() { rig.Equal(t, "who at /mcp", c.CallMCP(tokens.AccessToken, "notes.whoami", "{}").Text(), ana) },
		"chat": func() {
			c.Do(http.MethodPost, api.ChatCompletionsPath, session, chat.JSON()).OK()
			rig.Contains(t, "who in chat", c.Model.Last().Results()[0], ana)
		},
		"discovery": func() {
			rig.Equal(t, "the run", c.discover(integration.ID, api.RunRequest{}).Status, api.RunSucceeded)
		},
	} {
		before := c.notes.Auth.Refreshes()
		c.notes.Auth.ExpireTokens()
		use()
		c.lambda.running.Wait()
		rig.Equal(t, "refreshes by "+function, c.notes.Auth.Refreshes(), before+1)
	}

	c.anAppConnectsItsUser()
	revoked := rig.Must(api.RevokeConnection.Call(t.Context(), person, api.Removal{ID: connection.ID}))(t)
	rig.Equal(t, "revoked at the server", revoked.RevokedUpstream, new(true))
	refusal := c.Do(http.MethodPost, api.ChatCompletionsPath, session, chat.JSON())
	refusal.Fails(http.StatusFailedDependency, "mcp_connection_required")
	rig.Contains(t, "the refusal", refusal.Body, c.URL+api.ConnectPath)

	personID := c.me(session).Person.ID
	c.idp.AddPerson(ana, "support", "finance")
	c.idp.RotateKey(true)
	c.sweepLater(personID)
	rig.Equal(t, "her groups after a sweep", c.me(session).Person.Groups, []string{"finance", "support"})
	c.idp.RemovePerson(ana)
	c.sweepLater(personID)
	rig.Equal(t, "a leaver is refused", c.refuses(session), true)

	c.feeds(c.logsWithout(session, tokens.AccessToken, tokens.RefreshToken)["Identity"], "IdentityStalledAlarm")
}

func (c company) hasOneURLAtBothHosts() {
	c.T.Helper()
	const want = "https://" + domainName
	for _, host := range []string{c.URL, c.stageURL} {
		at := client(c.lambda.t, host, c.Admin.Key, "")
		at.Admin.HTTP = c.Admin.HTTP
		metadata := rig.Read[rig.Object](c.T, at.Do(http.MethodGet, api.ServerMetadataPath, "", nil))
		resource := rig.Read[rig.Object](c.T, at.Do(http.MethodGet, api.ResourceMetadataPath+api.MCPPath, "", nil))
		provider := send[api.IdentityProvider](at, http.MethodGet, "/identity-providers/"+c.provider.ID, nil)
		rig.Equal(c.T, "the issuer, the resource and the redirect URL at "+host,
			[]any{metadata["issuer"], resource["resource"], provider.RedirectURL},
			[]any{want, want + api.MCPPath, want + api.SignInCallbackPath})
	}
}

func (c company) anAppConnectsItsUser() {
	c.T.Helper()
	ctx, app := c.T.Context(), api.Client{URL: c.URL, Key: c.App.Secret, HTTP: c.Admin.HTTP}
	c.notes.Auth.AddPerson(ben)
	spec := api.ConnectionSpec{Server: "notes", User: "ben", ReturnURL: "http://127.0.0.1:9/back"}
	connection := rig.Must(api.CreateConnection.Call(ctx, app, api.ConnectionRequest{Body: spec}))(c.T)
	back := c.world.NewBrowser().Open(connection.ConnectURL).Click("Continue").Click(ben).Location.Query()
	confirmation := api.ConnectionConfirmation{User: "ben", Confirmation: back.Get("confirmation")}
	completion := api.Change[api.ConnectionConfirmation]{ID: connection.ID, Body: confirmation}
	rig.Must(api.CompleteConnection.Call(ctx, app, completion))(c.T)
	rig.Equal(c.T, "active connections", len(rig.All[api.Connection](c.Rig, "/connections", "status", "active")), 2)
}

func everyFunctionTakesAJWT(t *testing.T, s site) {
	c := s.deployCompany(t)
	jwt := c.idp.JWT(rig.Object{"aud": jwtAudience, "sub": ben, "email": ben, "groups": []string{"support"}})
	for _, path := range []string{
		"/v1/models", "/api/v1/actions", "/api/v1/approvals", "/api/v1/usage", "/api/v1/connections",
	} {
		c.Do(http.MethodGet, path, jwt, nil).OK()
	}
	rig.Equal(t, "a ping's error", c.MCP(jwt, api.MCPPath, "ping", "{}").Error, "")
	id := c.me(jwt).Person.ID

	c.lambda.sweep("Admin")
	rig.Equal(t, "newcomers after the sweep", len(rig.Must(auth.Newcomers(t.Context(), c.store(), c.Org))(t)), 0)
	send[api.Person](c.Rig, http.MethodPatch, "/people/"+id,
		rig.Object{"status": api.PersonSuspended, "reason": "Lost laptop."})
	c.Do(http.MethodGet, "/v1/models", jwt, nil).Fails(http.StatusForbidden, "person_suspended")
	c.logsWithout()
}
