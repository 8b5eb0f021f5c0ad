package manage_test

import (
	"net/http"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestAnOldFormDoesNotUndoAnothersChange(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	d.PutSecret("crm", secretValue, "https://crm.example.com", "https://hooks.example.com")
	u := signIn(d.Rig, d.Admin.Key)
	u.open("new/notification").submit("Save notification", "url", "https://hooks.example.com/a", "vault_secret", "crm").is(http.StatusOK)
	agent := rig.Manage[api.Agent](d.Rig, http.MethodPost, "/agents", api.AgentSpec{Name: "triage"})

	for _, c := range []struct {
		page, button string
		theirs, mine [2]string
	}{
		{"settings", "Save settings", [2]string{"allow_unregistered_servers", ""}, [2]string{"max_rounds", "7"}},
		{"model-routes/" + rig.All[api.ModelRoute](d.Rig, "/model-routes")[0].ID, "Save route", [2]string{"upstream_model", "safer"}, [2]string{"name", "renamed"}},
		{"notifications/" + rig.All[api.Notification](d.Rig, "/notifications")[0].ID, "Save notification", [2]string{"events", "finding.opened"}, [2]string{"url", "https://crm.example.com/"}},
		{"integrations/" + d.integration, "Save", [2]string{"schedule_minutes", "5"}, [2]string{"name", "helpdesk"}},
		{"agents/" + agent.ID, "Save", [2]string{"owner.email", "sam@example.com"}, [2]string{"owner.name", "Sam"}},
	} {
		old := u.open(c.page)
		for range 2 { // Pressing twice is no conflict.
			old.submit(c.button, "reason", "Theirs.", c.theirs[0], c.theirs[1]).is(http.StatusOK)
		}
		old.submit(c.button, "reason", "Mine.", c.mine[0], c.mine[1]).is(http.StatusConflict).says("changed since you opened").submit(c.button).is(http.StatusOK)
		_, saved := u.open(c.page).form(c.button)
		rig.Equal(t, c.page, []string{saved.Get(c.theirs[0]), saved.Get(c.mine[0])}, []string{c.theirs[1], c.mine[1]})
	}

	old := u.open("secrets/crm")
	old.submit("Save", "allowed_urls", "https://crm.example.com/mcp").is(http.StatusOK)
	old.submit("Save", "value", "rotated-value").is(http.StatusConflict).submit("Save", "value", "rotated-value").is(http.StatusOK)
	rig.Equal(t, "where the rotated secret goes", rig.Manage[api.Secret](d.Rig, http.MethodGet, "/vault/secrets/crm", nil).AllowedURLs, []string{"https://crm.example.com/mcp"})

	old = u.open("secrets/crm")
	old.submit("Revoke").is(http.StatusOK)
	old.submit("Save", "value", "another-value").is(http.StatusConflict).says("This secret is revoked")
}

func TestASecretChangesItsKindOnlyWithAValue(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	u := signIn(r, r.Admin.Key)
	u.open("new/secret").submit("Store secret", "name", "crm", "kind", "oauth", "oauth.token_url", "https://id.example.com/token", "oauth.client_id", "toolgate",
		"oauth.client_secret", secretValue, "allowed_urls", "https://crm.example.com").is(http.StatusOK)
	rig.Equal(t, "fields at fault", u.open("secrets/crm").submit("Save", "kind", "token").faulty(), []string{"value"})
}

func TestAChangeAfterTheSessionSaysThatItWasNotMade(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	p := signIn(d.Rig, d.Admin.Key).open(d.page)
	d.Advance(8 * time.Hour)
	for range 2 { // With the cookie, and once the browser has dropped it.
		p.submit("Quarantine", "reason", "Suspect.").says("nothing was changed")
	}
}
