package chat_test

import (
	"errors"
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestAChangeInTheMiddleOfALoopStopsTheNextCall(t *testing.T) {
	t.Parallel()
	revoke := func(r *rig.Rig) error {
		_, err := r.Admin.RevokeSecret(t.Context(), "desk", "Leaked.")
		return err
	}
	put := func(r *rig.Rig, spec api.SecretSpec) error {
		spec.AllowedURLs = []string{"https://helpdesk.example.com"}
		_, err := r.Admin.PutSecret(t.Context(), "desk", spec)
		return err
	}
	rotated := api.SecretSpec{Value: "new-" + deskToken, AllowedPrincipals: []string{"*"}}
	for name, c := range map[string]struct {
		change func(*rig.Rig) error
		second string
	}{
		"secret revoked":                  {revoke, "denied CONTAINED"},
		"secret revoked and stored again": {func(r *rig.Rig) error { return errors.Join(revoke(r), put(r, rotated)) }, "denied CONTAINED"},
		"secret narrowed":                 {func(r *rig.Rig) error { return put(r, api.SecretSpec{}) }, "denied CONTAINED"},
		"secret only rotated":             {func(r *rig.Rig) error { return put(r, rotated) }, "ok"},
		"key revoked": {func(r *rig.Rig) error {
			_, err := r.Admin.RevokeKey(t.Context(), r.App.ID)
			return err
		}, "denied UNAUTHENTICATED"},
		"unregistered servers forbidden": {func(r *rig.Rig) error {
			_, err := r.Admin.UpdateSettings(t.Context(), api.SettingsPatch{AllowUnregisteredServers: new(false)})
			return err
		}, "denied UNREGISTERED_MCP_SERVER"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, desk := helpdesk(t)
			r.PutSecret("desk", deskToken, "https://helpdesk.example.com")
			first := r.URL
			r.Restart() // The change goes through this second instance.
			r.URL = first
			desk.Add(rig.Tool{Name: "search_tickets", Run: func(string) string {
				if err := c.change(r); err != nil {
					t.Error(err)
				}
				return "found"
			}})
			r.Model.Plays(rig.Use(searchTickets, "{}"), rig.Use(getTicket, ticket))

			reply := r.Chat(rig.Ask("Go.", desk.Entry(rig.Object{"vault_secret": "desk"})))
			rig.Equal(t, "outcomes", reply.Outcomes(), []string{"search_tickets ok", "get_ticket " + c.second})
			rig.Equal(t, "the second call ran", len(desk.Calls()) == 2, c.second == "ok")
			if name == "key revoked" {
				reply.Fails(http.StatusUnauthorized, "invalid_api_key")
			}
		})
	}
}

func TestARevocationStopsAReplay(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	r.PutSecret("desk", deskToken, desk.URL)
	ask := rig.Ask("Go.", desk.Entry(rig.Object{"vault_secret": "desk"}))
	r.Chat(ask, "Idempotency-Key", "k").OK()
	rig.Must(r.Admin.RevokeSecret(t.Context(), "desk", ""))(t)
	r.Chat(ask, "Idempotency-Key", "k").Fails(http.StatusForbidden, "vault_secret_not_allowed")
	rig.Must(r.Admin.RevokeKey(t.Context(), r.App.ID))(t)
	r.Chat(ask, "Idempotency-Key", "k").Fails(http.StatusUnauthorized, "invalid_api_key")
}

func TestAKeysToolPatterns(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	key := "Bearer " + r.NewKey(api.KeySpec{Name: "reader", Permissions: []api.Permission{api.ChatInvoke}, Tools: []string{"helpdesk.get_*"}}).Secret
	r.Model.Plays(rig.Use(closeTicket, ticket, getTicket, ticket))
	reply := r.Chat(rig.Ask("Go.", desk.Entry(rig.Object{"require_approval": "never"})), "Authorization", key).OK()
	rig.Equal(t, "offered", r.Model.Last().ToolNames(), []string{getTicket})
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"close_ticket denied PERMISSION_DENIED", "get_ticket ok"})

	r.Model.Plays()
	r.Chat(rig.Ask("Go.", desk.Entry(rig.Object{"name": "helpdesk.get_"})), "Authorization", key).OK()
	rig.Equal(t, "offered under a name made to match", r.Model.Last().ToolNames(), nil)
}
