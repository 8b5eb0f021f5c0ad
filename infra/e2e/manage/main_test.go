// Package manage_test tests how an organisation is managed. A file's prefix says what it is about:
//
//   - none: the management API, and what chat makes of its changes
//   - discovery: runs, reconciliation, trust and findings
//   - portal: the portal as people use it, over plain HTTP and in a browser
package manage_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestMain(m *testing.M) { outside.MainUnlessShort(m) }

const (
	marker  = "marker-5f1c9e0b7a3d"
	deskURL = "https://desk.example.com/mcp"
)

// call sends a request such as "GET /keys" with a key.
func call(r *rig.Rig, key, request, body string) *rig.Reply {
	r.T.Helper()
	method, path, _ := strings.Cut(request, " ")
	return r.Do(method, "/api/v1"+path, key, []byte(body))
}

// asAdmin is call with the administrator's key.
func asAdmin(r *rig.Rig, request, body string) *rig.Reply {
	r.T.Helper()
	return call(r, r.Admin.Key, request, body)
}

func chat(r *rig.Rig, key, model string) *rig.Reply {
	r.T.Helper()
	return r.Chat(rig.Ask("Hello.").With(rig.Object{"model": model}), "Authorization", "Bearer "+key)
}

func models(t *testing.T, r *rig.Rig, key string) (names []string) {
	t.Helper()
	for _, model := range rig.Read[api.List[struct{ ID string }]](t, r.Do(http.MethodGet, "/v1/models", key, nil)).Data {
		names = append(names, model.ID)
	}
	return names
}

// addRoute routes a name to the rig's model.
func addRoute(r *rig.Rig, name, upstream, secret string) api.ModelRoute {
	r.T.Helper()
	return rig.Must(r.Admin.CreateModelRoute(r.T.Context(), api.ModelRouteSpec{
		Name: name, Provider: api.ProviderOpenAI, BaseURL: r.Model.URL, UpstreamModel: upstream, VaultSecret: secret,
	}))(r.T)
}
