package manage_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const secretValue = "marker-value-7d1e"

func TestARefusedFormKeepsWhatWasTypedButNoSecret(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	u := signIn(r, r.Admin.Key)
	p := u.open("new/secret").submit("Store secret", "name", "crm", "value", secretValue, "allowed_urls", "not a URL").is(http.StatusBadRequest)
	_, kept := p.form("Store secret")
	rig.Equal(t, "the form", []any{p.faulty(), kept.Get("name"), kept.Get("allowed_urls")}, []any{[]string{"allowed_urls"}, "crm", "not a URL"})
	rig.Lacks(t, "the page and the log", p.body+r.Logs(), secretValue)

	for _, status := range []int{http.StatusOK, http.StatusConflict} {
		p.submit("Store secret", "value", secretValue, "allowed_urls", "https://crm.example.com/mcp").is(status)
	}
	rig.Equal(t, "a setting out of range", u.open("settings").submit("Save settings", "max_rounds", "0").faulty(), []string{"max_rounds"})
	u.open("settings").submit("Save settings", "max_rounds", "7")
	want := api.DefaultSettings()
	want.MaxRounds = 7
	rig.Equal(t, "settings", rig.Manage[api.Settings](r, http.MethodGet, "/settings", nil), want)
}

func TestAnOAuthSecretIsNarrowedWithoutItsValue(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	u := signIn(r, r.Admin.Key)
	u.open("new/secret").submit("Store secret", "name", "crm", "kind", "oauth", "oauth.token_url", "https://id.example.com/token", "oauth.client_id", "toolgate",
		"oauth.client_secret", secretValue, "oauth.scopes", "read write", "allowed_urls", "https://crm.example.com", "allowed_principals", "*").says("OAuth client")
	rig.Equal(t, "a change without the secret", u.open("secrets/crm").submit("Save", "oauth.client_id", "other").faulty(), []string{"oauth.client_secret"})
	u.open("secrets/crm").submit("Save", "allowed_urls", "https://crm.example.com/mcp").is(http.StatusOK)
	stored := rig.All[api.Secret](r, "/vault/secrets")[0]
	rig.Equal(t, "the secret", [][]string{stored.OAuth.Scopes, stored.AllowedURLs}, [][]string{{"read", "write"}, {"https://crm.example.com/mcp"}})
	u.open("secrets/crm").submit("Revoke").says("Revoked")
	u.open("secrets/crm").submit("Delete").says("The vault is empty")
}

func TestRoutesAndNotifications(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	u, hook := signIn(r, r.Admin.Key), "https://hooks.example.com/services/"+secretValue
	r.PutSecret("shared", "a-signing-secret-of-some-length", "https://api.anthropic.com", hook)
	u.open("new/model-route").submit("Save route", "name", "claude", "provider", "anthropic", "vault_secret", "shared", "fallback", rig.ModelName).says("api.anthropic.com")
	route := rig.All[api.ModelRoute](r, "/model-routes")[1]
	u.open("model-routes/"+route.ID).submit("Save route", "upstream_model", "claude-haiku-4-5").is(http.StatusOK)
	route.UpstreamModel, route.Fallback = "claude-haiku-4-5", rig.ModelName
	rig.Equal(t, "the route", rig.All[api.ModelRoute](r, "/model-routes")[1], route)
	u.open("model-routes/"+route.ID).submit("Save route", "provider", "openai", "vault_secret", "").says("api.openai.com")

	u.open("new/notification").submit("Save notification", "kind", "slack", "url", hook, "vault_secret", "shared", "reviewers", "U123").is(http.StatusOK)
	p := u.open("notifications/" + rig.All[api.Notification](r, "/notifications")[0].ID).says("/api/v1/callbacks/slack/")
	rig.Lacks(t, "the page", p.body, secretValue)
	p.submit("Save notification", "events", "finding.opened").is(http.StatusOK)
	rig.Equal(t, "events", rig.All[api.Notification](r, "/notifications")[0].Events, []api.EventType{api.FindingOpenedEvent})
}

func TestKeysAndAgents(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	u := signIn(d.Rig, d.Admin.Key)
	key := u.open("new/key").submit("Create key", "name", "auditor", "permissions", "evidence:read", "expires_at", "2099-01-31").text("pre")
	rig.Contains(t, "the key", me(d.Rig, key).OK().Body, `"permissions":["evidence:read"]`, "2099-01-31T00:00:00Z")
	rig.Lacks(t, "the list", u.open("keys").says("auditor").body, key)

	p := u.open("new/agent").submit("Register agent", "name", "triage", "tools", "desk.get_ticket\r\n\r\n").says("From its manifest", "has no owner")
	token := p.submit("Mint token").text("pre")
	stranger(t, d.URL).open("sign-in").submit("Sign in", "key", token).is(http.StatusForbidden)
	p.submit("Grant", "tool", "desk.*").says("Granted by a person").submit("Suspend", "reason", "Odd.").submit("Save", "owner.name", "Sam", "reason", "Hers.")
	agent := rig.All[api.Agent](d.Rig, "/agents")[0]
	rig.Equal(t, "the agent", []string{agent.Status, agent.Owner.Name}, []string{api.AgentSuspended, "Sam"})
	p.submit("Remove").says("No agents yet")
	me(d.Rig, token).Fails(http.StatusUnauthorized, "invalid_api_key")
}

func TestAnIntegrationsCredential(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	d.PutSecret("desk", secretValue, d.server.URL)
	u := signIn(d.Rig, d.Admin.Key)
	at := "integrations/" + d.integration
	u.do(http.MethodPost, at+"/rotate", "credential_ref.path=desk").submit("Revoke").says("Credential revoked")
	started := u.open(at).submit("Run discovery")
	d.Jobs.Wait()
	u.open(started.at).says("It failed.")
	u.open(at).submit("Rotate", "credential_ref.path", "desk").submit("Save", "schedule_minutes", "5").says("Every 5 min", d.server.URL, "Failed", "Succeeded")
	d.Discover(d.integration)
}
