package deploy_test

import (
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// A keyed transport sends a key with each request.
type keyed struct {
	key  string
	next http.RoundTripper
}

func (k keyed) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+k.key)
	return k.next.RoundTrip(r)
}

func anMCPClientCallsRegisteredTools(t *testing.T, s site) {
	d := s.deploy(t)
	d.discover(send[api.Integration](d.Rig, http.MethodPost, "/integrations", d.desk.integration("helpdesk-token")).ID, api.RunRequest{})
	change := func(server rig.Object) {
		send[api.Server](d.Rig, http.MethodPatch, "/mcp-servers/"+d.Registered("helpdesk").ID, server.With(rig.Object{"reason": "Reviewed."}))
	}
	change(rig.Object{"trust_state": "approved", "vault_secret": "helpdesk-token"})
	key := d.NewKey(api.KeySpec{Name: "client", Permissions: []api.Permission{api.ToolsCall}}).Secret

	transport := &mcp.StreamableClientTransport{Endpoint: d.URL + "/mcp", HTTPClient: &http.Client{Transport: keyed{key, d.Admin.HTTP.Transport}}}
	session := rig.Must(mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil))(t)
	rig.Equal(t, "tools", len(rig.Must(session.ListTools(t.Context(), nil))(t).Tools), 4)
	result := rig.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "helpdesk.get_ticket", Arguments: rig.Object{"id": "SUP-4412"}}))(t)
	rig.Contains(t, "the result", result.Content[0].(*mcp.TextContent).Text, "Priya")
	rig.Equal(t, "closing", session.Close(), nil)

	accepted := d.PostMCP(key, "/mcp", `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	rig.Equal(t, "a notification's reply", []any{accepted.Status, accepted.Header.Get("Content-Length")}, []any{http.StatusAccepted, "0"})

	call := func(tool string) rig.MCPReply {
		return d.MCP(key, "/mcp", "tools/call", `{"name":"helpdesk.`+tool+`","arguments":`+ticket+`}`)
	}
	d.atTheCap(func() { rig.Contains(t, "the refusal", call("get_ticket").Text(), "max_concurrent_requests") })

	d.offer("offered", deskToken, d.desk.url)
	change(rig.Object{"vault_secret": "offered"})
	d.desk.forgetful.Store(true) // The cached list is then dropped.
	rig.Equal(t, "a call that fails", call("get_ticket").Verdict(), "allow error")

	d.desk.changed.Store(true)
	send[api.Policy](d.Rig, http.MethodPut, "/policies/review", api.PolicySpec{Cedar: reviewEverything})
	rig.Equal(t, "a call that needs a reviewer", call("get_ticket").Meta.Action.Decision, "require_approval")
	d.lambda.running.Wait()
	rig.Equal(t, "findings once discovery has the sighting", len(rig.All[api.Finding](d.Rig, "/findings", "kind", "capability_change")), 1)

	d.logs(key)
}
