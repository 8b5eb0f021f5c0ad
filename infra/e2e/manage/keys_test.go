package manage_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

var chatOnly = []api.Permission{api.ChatInvoke}

func TestAKeyIsShownOnceAndStoredHashed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	reply := asAdmin(r, "POST /keys", `{"name":"bot","owner":"Zoë","permissions":["chat:invoke"]}`)
	key := rig.Read[api.CreatedKey](t, reply)
	rig.Equal(t, "status", reply.Status, http.StatusCreated)
	rig.Equal(t, "spec", key.KeySpec, api.KeySpec{Name: "bot", Owner: "Zoë", Permissions: chatOnly})
	rig.Equal(t, "prefix", key.Secret[:8], "sk_live_")
	chat(r, key.Secret, rig.ModelName).OK()

	described, slip := asAdmin(r, "GET /keys/"+key.ID, ""), asAdmin(r, "DELETE /keys/"+key.Secret, "")
	rig.Equal(t, "description", rig.Read[api.Key](t, described), key.Key)
	slip.Fails(http.StatusNotFound, "not_found")
	shown := described.Body + slip.Body + asAdmin(r, "GET /keys", "").OK().Body
	rig.Lacks(t, "replies", shown, `"hash"`, `"key"`)
	rig.Lacks(t, "replies, rows and logs", shown+r.Storage.Written()+r.Logs(), key.Secret[len(key.Secret)-20:], r.Admin.Key[len(r.Admin.Key)-20:])
}

func TestHowAKeyIsPresented(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	key := r.Admin.Key
	otherOrg, _ := r.NewOrg("other")
	for _, c := range []struct{ authorization, apiKey, refusal string }{
		{"bearer  " + key, "", ""},
		{"", key, ""},
		{"Bearer", key, ""},
		{"Basic dXNlcjpwYXNz", key, ""},
		{"", "", "missing_api_key"},
		{key, "", "missing_api_key"},
		{"Bearer " + marker, key, "invalid_api_key"},
		{"Bearer " + key + "a", "", "invalid_api_key"},
		{"Bearer " + key[:len(key)-10] + "aaaaaaaaaa", "", "invalid_api_key"},
		{"Bearer " + strings.Replace(key, r.Org[4:], otherOrg[4:], 1), "", "invalid_api_key"},
	} {
		for _, path := range []string{"/api/v1/settings", "/v1/models"} {
			reply := r.Do(http.MethodGet, path, "", nil, "Authorization", c.authorization, "X-Api-Key", c.apiKey)
			if c.refusal == "" {
				reply.OK()
				continue
			}
			rig.Equal(t, "type", reply.Fails(http.StatusUnauthorized, c.refusal).Type, "authentication_error")
			rig.Lacks(t, "refusal", reply.Body, marker, key[40:60])
		}
	}
}

func TestNoKeyCreatesOneWithMore(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	expiry := r.Now().Add(time.Hour).UTC().Truncate(time.Second)
	parent := r.NewKey(api.KeySpec{
		Name: "parent", Permissions: []api.Permission{api.KeysWrite, api.ChatInvoke}, ExpiresAt: &expiry,
		Tools: []string{"desk.*", "crm.get"}, Models: []string{},
	})
	create := func(more rig.Object) *rig.Reply {
		return call(r, parent.Secret, "POST /keys", string(rig.Object{"name": "child", "permissions": chatOnly}.With(more).JSON()))
	}
	for _, more := range []rig.Object{
		{"permissions": []string{"chat:invoke", "vault:write"}},
		{"expires_at": expiry.Add(time.Millisecond)},
		{"tools": []string{"*"}}, {"tools": []string{"desk*"}}, {"tools": []string{"crm.get*"}}, {"tools": []string{"desk.a", "crm.put"}},
		{"models": []string{rig.ModelName}},
	} {
		rig.Contains(t, "request", string(more.JSON()), `{"`+create(more).Fails(http.StatusForbidden, "permission_denied").Param+`"`)
	}
	for _, more := range []rig.Object{nil, {"tools": nil, "models": nil, "expires_at": nil}} {
		child := rig.Read[api.CreatedKey](t, create(more))
		rig.Equal(t, "inherited", child.KeySpec, api.KeySpec{Name: "child", Permissions: chatOnly, ExpiresAt: &expiry, Tools: parent.Tools})
		rig.Equal(t, "creator", child.CreatedBy, parent.ID)
		chat(r, child.Secret, rig.ModelName).Fails(http.StatusForbidden, "permission_denied")
	}
	narrower := []string{"desk.get_*", "crm.get"}
	rig.Equal(t, "tools", rig.Read[api.Key](t, create(rig.Object{"tools": narrower, "expires_at": expiry})).Tools, narrower)
}

func TestRevocationAndExpiryEndAKeyOnEveryInstance(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	brief := r.NewKey(api.KeySpec{Name: "brief", Permissions: chatOnly, ExpiresAt: new(r.Now().Add(time.Hour))})
	chat(r, r.App.Secret, rig.ModelName).OK()
	warm := r.URL
	r.Restart()
	revoked := rig.Must(r.Admin.RevokeKey(t.Context(), r.App.ID))(t)
	r.URL = warm
	rig.Contains(t, "message", chat(r, r.App.Secret, rig.ModelName).Fails(http.StatusUnauthorized, "invalid_api_key").Message, "revoked")

	chat(r, brief.Secret, rig.ModelName).OK()
	r.Advance(time.Hour)
	rig.Contains(t, "message", chat(r, brief.Secret, rig.ModelName).Fails(http.StatusUnauthorized, "invalid_api_key").Message, "expired")
	rig.Equal(t, "a second revocation", rig.Must(r.Admin.RevokeKey(t.Context(), r.App.ID))(t), revoked)
	rig.Equal(t, "records", len(r.Evidence("key.revoked")), 1)
	rig.Equal(t, "prompts", len(r.Model.Prompts()), 2)
}

func TestModelPatternsNarrowChatAndTheListOfModels(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, name := range []string{"big", "bigger", "small-1", "small-*"} {
		addRoute(r, name, "", "")
	}
	key := r.NewKey(api.KeySpec{Name: "narrow", Permissions: chatOnly, Models: []string{"big", "small-*"}}).Secret
	rig.Equal(t, "the narrow key's models", models(t, r, key), []string{"big", "small-1"})
	rig.Equal(t, "the app's models", models(t, r, r.App.Secret), []string{rig.ModelName, "big", "bigger", "small-1"})
	for _, name := range []string{"big", "small-1", "small-x/y"} {
		chat(r, key, name).OK()
		rig.Equal(t, "id", rig.Read[struct{ ID string }](t, r.Do(http.MethodGet, "/v1/models/"+name, key, nil)).ID, name)
	}
	for _, name := range []string{"bigger", "BIG", "unrouted"} {
		rig.Equal(t, "param", chat(r, key, name).Fails(http.StatusForbidden, "permission_denied").Param, "model")
		r.Do(http.MethodGet, "/v1/models/"+name, key, nil).Fails(http.StatusForbidden, "permission_denied")
	}
	rig.Equal(t, "prompts", len(r.Model.Prompts()), 3)
}
