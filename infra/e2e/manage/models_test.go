package manage_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
	"toolgate/shared/registry"
)

func TestAnExactRouteWinsAndThenTheLongestWildcard(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	chat(r, r.App.Secret, "other").Fails(http.StatusNotFound, "model_not_found")
	for name, upstream := range map[string]string{"*": "", "a/*": "", "a/b*": "long/*", "a/bc": "", "fixed*": "one"} {
		addRoute(r, name, upstream, "")
	}
	for model, want := range map[string]string{
		rig.ModelName: "scripted", "other": "other", "a/x/y": "x/y", "a/b": "b", "a/bc": "a/bc", "a/bcd": "long/cd", "fixed-2": "one", "A/x": "A/x",
	} {
		chat(r, r.App.Secret, model).OK()
		rig.Equal(t, model, r.Model.Last().Model, want)
	}
}

func TestChangesToARouteAreSeenByChat(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	route := addRoute(r, "old", "", "")
	one := " /model-routes/" + route.ID
	rig.Equal(t, "param", asAdmin(r, "PATCH"+one, `{"name":"`+rig.ModelName+`"}`).Fails(http.StatusConflict, "already_exists").Param, "name")

	route.Name, route.BaseURL = "new", r.Model.URL+"/?api-version=1"
	rig.Equal(t, "changed", rig.Read[api.ModelRoute](t, asAdmin(r, "PATCH"+one, `{"name":"new","base_url":"`+route.BaseURL+`"}`)), route)
	rig.Equal(t, "read back", rig.Read[api.ModelRoute](t, asAdmin(r, "GET"+one, "")), route)
	chat(r, r.App.Secret, "old").Fails(http.StatusNotFound, "model_not_found")
	chat(r, r.App.Secret, "new").OK()
	rig.Equal(t, "target", r.Model.Last().HTTP.RequestURI, "/v1/chat/completions?api-version=1")

	asAdmin(r, "DELETE"+one, "").OK()
	chat(r, r.App.Secret, "new").Fails(http.StatusNotFound, "model_not_found")
	asAdmin(r, "DELETE"+one, "").Fails(http.StatusNotFound, "not_found")
}

func TestAProvidersKeyGoesOnlyWhereItIsBound(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	bind := func(value, url string) {
		rig.Must(r.Admin.PutSecret(t.Context(), "provider", api.SecretSpec{Value: value, AllowedURLs: []string{url}}))(t)
	}
	sends := func(want string) {
		t.Helper()
		chat(r, r.App.Secret, "keyed").OK()
		rig.Equal(t, "key sent", r.Model.Last().HTTP.Header.Get("Authorization"), want)
	}
	refused := func(reply *rig.Reply) {
		t.Helper()
		reply.Fails(http.StatusForbidden, "vault_secret_not_allowed")
	}
	refused(asAdmin(r, "POST /model-routes", `{"name":"keyed","provider":"openai","vault_secret":"provider"}`))
	bind("first-key", r.Model.URL)
	refused(asAdmin(r, "POST /model-routes", `{"name":"keyed","provider":"openai","vault_secret":"provider"}`))
	patch := "PATCH /model-routes/" + addRoute(r, "keyed", "", "provider").ID
	refused(asAdmin(r, patch, `{"base_url":"`+r.Model.URL+`2"}`))
	refused(r.Chat(rig.Ask("Hello.", rig.Object{"name": "thief", "url": r.Model.URL, "vault_secret": "provider"})))
	sends("Bearer first-key")

	bind("second-key", r.Model.URL)
	sends("Bearer second-key")
	bind("", r.Model.URL+"/embeddings")
	refused(chat(r, r.App.Secret, "keyed"))
	bind("third-key", r.Model.URL)
	sends("Bearer third-key")
	rig.Must(r.Admin.RevokeSecret(t.Context(), "provider", "leaked"))(t)
	refused(chat(r, r.App.Secret, "keyed"))
	asAdmin(r, "DELETE /vault/secrets/provider", "").OK()
	refused(chat(r, r.App.Secret, "keyed"))

	asAdmin(r, patch, `{"vault_secret":""}`).OK()
	sends("")
	rig.Equal(t, "prompts", len(r.Model.Prompts()), 4)
}

func TestChangesMadeAtOnceAreAllKept(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var admins sync.WaitGroup
	for i, setting := range []string{"max_rounds", "max_result_chars", "approval_ttl_hours", "call_timeout_seconds"} {
		admins.Go(func() {
			rig.Equal(t, "status", asAdmin(r, "POST /model-routes", fmt.Sprintf(`{"name":"m%d","provider":"openai"}`, i)).Status, http.StatusCreated)
			rig.Equal(t, "status", asAdmin(r, "PATCH /settings", `{"`+setting+`":7}`).Status, http.StatusOK)
		})
	}
	admins.Wait()
	rig.Equal(t, "models", models(t, r, r.App.Secret), []string{rig.ModelName, "m0", "m1", "m2", "m3"})
	want := api.DefaultSettings()
	want.MaxRounds, want.MaxResultChars, want.ApprovalTTLHours, want.CallTimeoutSeconds = 7, 7, 7, 7
	rig.Equal(t, "settings", rig.Read[api.Settings](t, asAdmin(r, "GET /settings", "")), want)
}

func TestAnOrganisationHasAtMost200Routes(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	fill := func(routes *registry.Routes) (api.ModelRoute, error) {
		for i := len(routes.List); i < 199; i++ {
			routes.List = append(routes.List, api.ModelRoute{ModelRouteSpec: api.ModelRouteSpec{Name: fmt.Sprint("m", i)}})
		}
		return api.ModelRoute{}, nil
	}
	rig.Must(registry.ChangeRoutes(t.Context(), r.Stack.Store, evidence.Actor{Org: r.Org}, evidence.RouteCreated, "", fill))(t)
	addRoute(r, "the last", "", "")
	refusal := asAdmin(r, "POST /model-routes", `{"name":"one more","provider":"openai"}`).Fails(http.StatusBadRequest, "invalid_request")
	rig.Contains(t, "message", refusal.Message, "at most 200")
}
