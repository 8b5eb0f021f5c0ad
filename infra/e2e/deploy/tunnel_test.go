package deploy_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/web"
)

// tunnelInstances is room for a held poll, one whose connector has gone, and the claims and replies beside them.
const tunnelInstances = 5

// newTunnel creates a tunnel, and starts the instances that a connector needs.
func (d deployment) newTunnel(name string) *rig.Tunnel {
	d.T.Helper()
	instances := d.fleets["Tunnel"]
	instances.growTo(tunnelInstances)
	check.Cleanup(d.T, func() { instances.stop() }) // Or the stand-in for API Gateway would wait for the last poll.
	return d.NewTunnel(name)
}

// archive returns a server with sessions. Its tool tells the length of a text, and pads its answer as it is asked to.
func archive() *mcp.Server {
	type request struct {
		Text    string `json:"text"`
		Padding int    `json:"padding"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "archive", Version: "1"},
		&mcp.ServerOptions{SupportedProtocolVersions: []string{lastHandshake}})
	mcp.AddTool(server, &mcp.Tool{Name: "get_length", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *mcp.CallToolRequest, in request) (*mcp.CallToolResult, any, error) {
			text := fmt.Sprintf("It has %d bytes.%s", len(in.Text), strings.Repeat(" word", in.Padding/5))
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
		})
	return server
}

// A transportTo sends every request to one server.
type transportTo struct{ server *httptest.Server }

func (t transportTo) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "http", t.server.Listener.Addr().String()
	return t.server.Client().Transport.RoundTrip(r)
}

func everyDoorReachesThroughATunnel(t *testing.T, s site) {
	d, server := s.deploy(t), archive()
	private := serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{MaxRequestBodyBytes: 2 * web.MaxBodyBytes}))
	office := d.newTunnel("office")
	disconnect := office.Connect(map[string]http.RoundTripper{"archive": transportTo{private}})
	rig.Equal(t, "connected", send[api.Tunnel](d.Rig, http.MethodGet, "/tunnels/office", nil).Connected, true)

	integration := rig.Object{"kind": api.KindMCP, "name": "archive", "config": rig.Object{"url": office.URL("archive")}}
	run := d.discover(send[api.Integration](d.Rig, http.MethodPost, "/integrations", integration).ID, api.RunRequest{})
	rig.Equal(t, "what discovery found", run.Counters, api.Counters{ServersAdded: 1, ToolsAdded: 1})
	approval := rig.Object{"trust_state": "approved", "reason": "Reviewed."}
	send[api.Server](d.Rig, http.MethodPatch, "/mcp-servers/"+d.Registered("archive").ID, approval)

	d.Model.Plays(rig.Use("archive__get_length", `{"text":"abc","padding":0}`))
	reply := d.Chat(rig.Ask("How long is it?", rig.Object{"name": "archive"})).OK()
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_length ok"})
	rig.Contains(t, "the result", d.Model.Last().Results()[0], "It has 3 bytes.")

	rig.Equal(t, "sessions that have just been used", len(slices.Collect(server.Sessions())), 1)
	d.ageTheSession()
	d.lambda.sweep("Discovery")
	rig.Equal(t, "sessions that have been idle", len(slices.Collect(server.Sessions())), 0)

	key := d.NewKey(api.KeySpec{Name: "client", Permissions: []api.Permission{api.ToolsCall}}).Secret
	const asked, answered = web.MaxBodyBytes - 1<<10, 2_000_000
	arguments := rig.Object{"text": strings.Repeat("word ", asked/5), "padding": answered}
	large := d.CallMCP(key, "archive.get_length", string(arguments.JSON()))
	rig.Equal(t, "the largest call", large.Verdict(), "allow ok")
	want := fmt.Sprintf("It has %d bytes.%s", asked/5*5, strings.Repeat(" word", answered/5))
	rig.Equal(t, "its result is whole", large.Text() == want, true)
	d.fleets["Tunnel"].checkMemory()

	rig.Equal(t, "stopping the connector", disconnect(), nil)
	offline := d.CallMCP(key, "archive.get_length", `{"text":"","padding":0}`)
	rig.Contains(t, "a call without a connector", offline.Text(), `"office" is offline`)

	send[api.Tunnel](d.Rig, http.MethodDelete, "/tunnels/office?reason=Closed", nil)
	revoked := d.Do(http.MethodPost, "/tunnel/leave", office.Token, []byte("{}"))
	revoked.Fails(http.StatusUnauthorized, "invalid_tunnel_token")
	d.feeds(d.logs(key, office.Token)["Mcp"], "TunnelOfflineAlarm")
}
