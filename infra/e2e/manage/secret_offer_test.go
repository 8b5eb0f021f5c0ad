package manage_test

import (
	"net/http"
	"slices"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const offeredToken = "token-of-the-desk"

// discoverWithSecret discovers a server that needs a token. The secret has the server's name.
func discoverWithSecret(r *rig.Rig, name string, principals ...string) (integration string) {
	server := r.NewServer(name, rig.ServerOptions{Tokens: []string{offeredToken}}, rig.Helpdesk()...)
	spec := api.SecretSpec{Value: offeredToken, AllowedURLs: []string{server.URL}, AllowedPrincipals: principals}
	rig.Must(r.Admin.PutSecret(r.T.Context(), name, spec))(r.T)
	ref := rig.Object{"provider": "aws_secrets_manager", "path": name}
	integration = r.Integrate(server, rig.Object{"credential_ref": ref})
	r.Discover(integration)
	return integration
}

func firstCall(r *rig.Rig, server string) string {
	return r.CallMCP(r.Admin.Key, server+".get_ticket", `{"id":"SUP-1"}`).Text()
}

func TestAFirstApprovalAcceptsTheIntegrationsSecret(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	discoverWithSecret(r, "desk", "*")
	before := rig.Get[api.Server](r, "/mcp-servers/"+r.Registered("desk").ID)
	rig.Equal(t, "the offer", before.SecretOffer, &api.SecretOffer{VaultSecret: "desk", Default: true, Everyone: true})
	rig.Equal(t, "after a block", r.PatchServer("desk", rig.Object{"blocked": false}).VaultSecret, "")
	rig.Equal(t, "after a quarantine", r.PatchServer("desk", rig.Object{"trust_state": "quarantined"}).VaultSecret, "")

	approval := rig.Object{"trust_state": "approved", "reason": "Read all three."}
	rig.Equal(t, "after the approval", r.PatchServer("desk", approval).VaultSecret, "desk")
	rig.Contains(t, "the first call", firstCall(r, "desk"), "Priya owns it")
	records := rig.All[api.AuditRecord](r, "/audit", "subject", before.ID)
	chosen := slices.DeleteFunc(records, func(record api.AuditRecord) bool {
		return record.Reason != "Read all three."
	})
	rig.Equal(t, "records of the choice", len(chosen), 1)
	recorded := rig.Decode[api.Server](t, string(chosen[0].State))
	rig.Equal(t, "what was chosen, and by whom",
		[]string{recorded.VaultSecret, recorded.SecretSetBy}, []string{"desk", chosen[0].Principal})

	r.PatchServer("desk", rig.Object{"vault_secret": ""})
	again := r.PatchServer("desk", approval)
	rig.Equal(t, "a later approval", []any{again.VaultSecret, again.SecretOffer.Default}, []any{"", false})
}

func TestAnApprovalGivesNobodyASecretThatIsNotTheirs(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	approval := rig.Object{"trust_state": "approved"}

	discoverWithSecret(r, "declined", "*")
	rig.Equal(t, "declined", r.PatchServer("declined", approval.With(rig.Object{"vault_secret": ""})).VaultSecret, "")

	discoverWithSecret(r, "removed", "*")
	r.PatchServer("removed", rig.Object{"vault_secret": "removed"})
	r.PatchServer("removed", rig.Object{"vault_secret": ""})
	rig.Equal(t, "removed before the first review", r.PatchServer("removed", approval).VaultSecret, "")

	integration := discoverWithSecret(r, "revoked", "*")
	rig.Manage[api.Integration](r, http.MethodPost, "/integrations/"+integration+"/revoke", rig.Object{})
	rig.Equal(t, "a revoked reference", r.PatchServer("revoked", approval).VaultSecret, "")

	discoverWithSecret(r, "unshared")
	unshared := r.PatchServer("unshared", approval)
	rig.Equal(t, "a secret for discovery alone", unshared.VaultSecret, "")
	rig.Contains(t, "the problem", unshared.SecretOffer.Problem, "no allowed_principals")

	discoverWithSecret(r, "private", r.App.ID)
	rig.Equal(t, "a secret for one key", r.PatchServer("private", approval).VaultSecret, "private")
	r.Chat(rig.Ask("Go.", rig.Object{"name": "private"}), "Authorization", "Bearer "+r.Admin.Key).
		Fails(http.StatusForbidden, "vault_secret_not_allowed")
}

func TestThePortalOffersTheIntegrationsSecret(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{Tokens: []string{offeredToken}}, rig.Helpdesk()...)
	u := signIn(r, r.Admin.Key)
	u.open("new/secret").submit("Store secret", "name", "desk-token", "value", offeredToken, "allowed_urls", desk.URL)
	u.open("new/integration/mcp").
		submit("Add integration", "name", "desk", "config.url", desk.URL, "credential_ref.path", "desk-token")
	r.Discover(rig.All[api.Integration](r, "/integrations")[0].ID)
	review := func(name string) *page { return u.open("servers/" + r.Registered(name).ID) }

	review("desk").says("Calls cannot use its integration's secret", "no allowed_principals")
	u.open("secrets/desk-token").submit("Save", "value", offeredToken, "allowed_principals", "*")
	review("desk").says("Use its integration's secret, desk-token, for calls", "every key and agent").
		submit("Approve these definitions", "reason", "Read.").says("Calls now use its integration's secret")
	rig.Contains(t, "the first call", firstCall(r, "desk"), "Priya owns it")

	discoverWithSecret(r, "wiki", "*")
	review("wiki").submit("Approve these definitions", "reason", "Read.", "use_secret", "").
		says("Calls are sent without a secret")
	rig.Equal(t, "declined", r.Registered("wiki").VaultSecret, "")
}
