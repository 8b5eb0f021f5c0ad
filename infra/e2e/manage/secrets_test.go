package manage_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestASecretsValueIsNeverShown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const put, valid = "PUT /vault/secrets/desk", `{"value":"@","allowed_urls":["HTTPS://Desk.example.com:443/mcp"]}`
	var shown strings.Builder
	send := func(request, body string) *rig.Reply {
		reply := asAdmin(r, request, strings.ReplaceAll(body, "@", marker))
		shown.WriteString(reply.Body)
		return reply
	}
	rig.Equal(t, "allowed_urls", rig.Read[api.Secret](t, send(put, valid)).AllowedURLs, []string{deskURL})
	for _, body := range []string{
		`"@"`, `["@"]`, `@`, `{"value":"@"}`, `{"value":"@`, `{"value":@}`, `{"value":"@","value":"@"}`,
		strings.Replace(valid, `"@"`, `["@"]`, 1),
		strings.Replace(valid, `"@"`, `"@\n@"`, 1),
		strings.Replace(valid, `"@"`, `"`+strings.Repeat("@", 1000)+`"`, 1),
		strings.Replace(valid, `"value"`, `"token"`, 1),
		strings.Replace(valid, `"value"`, `"source"`, 1),
		strings.Replace(valid, `{`, `{"source":{"arn":"@"},`, 1),
		strings.Replace(valid, `{`, `{"allowed_principals":["@"],`, 1),
		`{"value":"x","allowed_urls":["ftp://desk.example.com/?token=@"]}`,
	} {
		rig.Equal(t, "status of "+body[:min(len(body), 80)], send(put, body).Status, http.StatusBadRequest)
	}
	send("POST /model-routes", `{"name":"a","provider":"openai","vault_secret":"@"}`).Fails(http.StatusForbidden, "vault_secret_not_allowed")
	for _, kind := range []string{"vault", "write"} {
		r.Storage.Around(failing(kind))
		send(put, valid).Fails(http.StatusInternalServerError, "internal_error")
	}
	r.Storage.Around(nil)
	for _, request := range []string{"GET /vault/secrets", "GET /vault/secrets/desk", "POST /vault/secrets/desk/revoke", "DELETE /vault/secrets/desk"} {
		rig.Contains(t, request, send(request, "").OK().Body, deskURL)
	}
	rig.Lacks(t, "replies", shown.String(), marker, `"location"`, `"version"`, `"epoch"`, "out of order")
	rig.Lacks(t, "rows and logs", r.Storage.Written()+r.Logs(), marker)
}

func TestARotationThatFailsLeavesTheOldValueAndBinding(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.PutSecret("provider", "first-key", r.Model.URL)
	addRoute(r, "keyed", "", "provider")
	r.Storage.Around(failing("write"))
	asAdmin(r, "PUT /vault/secrets/provider", `{"value":"another-service's-key","allowed_urls":["`+deskURL+`"]}`).Fails(http.StatusInternalServerError, "internal_error")
	r.Storage.Around(nil)
	chat(r, r.App.Secret, "keyed").OK()
	rig.Equal(t, "key sent", r.Model.Last().HTTP.Header.Get("Authorization"), "Bearer first-key")
}

func failing(kind string) func(rig.Trip, func() error) error {
	return func(trip rig.Trip, do func() error) error {
		if trip.Kind == kind {
			return errors.New("out of order")
		}
		return do()
	}
}
