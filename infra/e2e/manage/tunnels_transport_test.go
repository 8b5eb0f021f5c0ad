package manage_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestOnlyAServersURLCanBeBehindATunnel(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const url = "tunnel://office/desk"
	r.PutSecret("desk", marker, url)
	oauth := rig.Object{"token_url": url, "client_id": "id", "client_secret": marker}
	mcp := func(config rig.Object) rig.Object { return rig.Object{"kind": "mcp", "name": "desk", "config": config} }
	for _, refused := range []struct {
		request, param string
		body           rig.Object
	}{
		{"POST /model-routes", "base_url",
			rig.Object{"name": "m", "provider": "openai", "base_url": url, "vault_secret": "desk"}},
		{"POST /notifications", "url", rig.Object{"kind": "webhook", "url": url, "vault_secret": "desk"}},
		{"POST /identity-providers", "issuer", rig.Object{"name": "p", "issuer": url, "audiences": []string{"a"}}},
		{"PUT /vault/secrets/client", "oauth.token_url", rig.Object{"allowed_urls": []string{url}, "oauth": oauth}},
		{"PUT /vault/secrets/wide", "allowed_urls[0]",
			rig.Object{"allowed_urls": []string{"tunnel://office"}, "value": marker}},
		{"POST /integrations", "config.base_url",
			rig.Object{"kind": "openai", "name": "o", "config": rig.Object{"base_url": url}}},
		{"POST /integrations", "config.auth", mcp(rig.Object{"url": url, "auth": "per_user"})},
		{"POST /integrations", "config.url", mcp(rig.Object{"url": "tunnel://office"})},
		{"POST /integrations", "config.url", mcp(rig.Object{"url": "tunnel://office:80/desk"})},
		{"POST /integrations", "config.url", mcp(rig.Object{"url": url + "?a=b"})},
	} {
		reply := call(r, r.Admin.Key, refused.request, string(refused.body.JSON()))
		rig.Equal(t, refused.request+" "+reply.Body, reply.Status, http.StatusBadRequest)
		rig.Contains(t, refused.request, reply.Body, `"param":"`+refused.param+`"`)
	}
	rig.Equal(t, "what was dialled", len(r.Net.Dialled()), 0)
}

func TestASecretGoesToOneServerBehindATunnel(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{Tokens: []string{marker}}, rig.Helpdesk()...)
	other := r.NewServer("other", rig.ServerOptions{}, rig.Helpdesk()...)
	office := r.NewTunnel("office")
	office.Connect(map[string]http.RoundTripper{"desk": r.TransportTo(desk), "desk/admin": r.TransportTo(other)})
	desk.URL, other.URL = office.URL("desk"), "tunnel://office/desk/admin"
	r.PutSecret("desk", marker, "Tunnel://Office/desk/")

	r.Discover(r.Integrate(desk, credential("desk")))
	r.PatchServer("desk", rig.Object{"trust_state": "approved"})
	rig.Equal(t, "a call", r.CallMCP(r.Admin.Key, "desk.get_ticket", `{"id":"1"}`).Verdict(), "allow ok")

	run := r.Run(r.Integrate(other, credential("desk")), api.RunRequest{})
	rig.Equal(t, "a run for a name that begins alike", run.Status, api.RunFailed)
	rig.Equal(t, "what that server received", len(other.Requests()), 0)
	for _, url := range []string{other.URL, "tunnel://home/desk", "https://office/desk"} {
		body := rig.Object{"allowed_urls": []string{url}}.JSON()
		call(r, r.Admin.Key, "PUT /vault/secrets/desk", string(body)).Fails(http.StatusBadRequest, "value_required")
	}
	call(r, r.Admin.Key, "PUT /vault/secrets/desk", `{"allowed_urls":["tunnel://office/desk"]}`).OK()
	rig.Lacks(t, "the logs", r.Logs(), marker)
}

func TestChatReachesAServerBehindATunnelOnlyWhileItIsRegistered(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
	r.NewTunnel("office").Serve(desk)
	r.PutSecret("desk", marker, desk.URL)
	r.Model.Plays(rig.Use("desk__get_ticket", `{"id":"1"}`))
	byName, byURL := rig.Object{"name": "desk"}, desk.Entry()
	withSecret := desk.Entry(rig.Object{"vault_secret": "desk"})
	isRefused := func() {
		t.Helper()
		received := len(desk.Requests())
		rig.Equal(t, "by name", r.Chat(rig.Ask("Who?", byName)).Status, http.StatusBadRequest)
		for _, entry := range []rig.Object{byURL, withSecret} {
			refusal := r.Chat(rig.Ask("Who?", entry)).Fails(http.StatusBadRequest, "url_not_allowed")
			rig.Contains(t, "the refusal", refusal.Message, "has not registered it")
		}
		rig.Equal(t, "what the server received", len(desk.Requests()), received)
	}
	isRefused()
	signIn(r, r.Admin.Key).open("playground").omits(desk.URL)

	integration := r.Integrate(desk)
	r.Discover(integration)
	for _, entry := range []rig.Object{byName, byURL, withSecret} {
		rig.Equal(t, "outcomes", r.Chat(rig.Ask("Who?", entry)).OK().Outcomes(), []string{"get_ticket ok"})
	}

	rig.Manage[api.Integration](r, http.MethodDelete, "/integrations/"+integration, nil)
	isRefused()
}

func TestATunnelAddsNothingToAServersRisk(t *testing.T) {
	t.Parallel()
	d := newTunnelDesk(t)
	direct := newPortalDesk(t)
	d.server.Add(deleteTicket)
	d.Discover(d.integration)
	rig.Equal(t, "the risk", d.Registered("desk").Risk, direct.Registered("desk").Risk)
	rig.Equal(t, "findings", len(rig.All[api.Finding](d.Rig, "/findings")),
		len(rig.All[api.Finding](direct.Rig, "/findings")))
}
