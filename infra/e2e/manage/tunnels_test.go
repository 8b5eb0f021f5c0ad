package manage_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/tunnel"
)

func TestATunnelShowsWhatIsConnectedAndRegistered(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	office := r.NewTunnel("office")
	shown := rig.Get[api.Tunnel](r, "/tunnels/office")
	rig.Equal(t, "a new tunnel", []any{shown.Status(), shown.LastSeenAt == nil, len(shown.Servers)},
		[]any{"offline", true, 0})

	desk := r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
	stop := office.Serve(desk, r.NewServer("wiki", rig.ServerOptions{}))
	integration := r.Integrate(desk)
	shown = rig.Get[api.Tunnel](r, "/tunnels/office")
	rig.Equal(t, "the status", shown.Status(), "connected")
	rig.Equal(t, "its connector's servers", shown.Connectors[0].Servers, []string{"desk", "wiki"})
	rig.Equal(t, "the servers", shown.Servers, []api.TunnelServer{
		{Name: "desk", URL: "tunnel://office/desk", Online: true, ToolPrefix: "desk", IntegrationID: integration},
		{Name: "wiki", URL: "tunnel://office/wiki", Online: true, ToolPrefix: "wiki"},
	})

	rig.Equal(t, "stopping", stop(), nil)
	shown = rig.All[api.Tunnel](r, "/tunnels")[0]
	rig.Equal(t, "afterwards",
		[]any{shown.Status(), shown.LastSeenAt != nil, len(shown.Connectors), shown.Servers[0].Online},
		[]any{"offline", true, 0, false})
}

// A tunnelDesk is a gateway with a discovered helpdesk behind the tunnel "office".
type tunnelDesk struct {
	*rig.Rig
	office      *rig.Tunnel
	server      *rig.Server
	transports  map[string]http.RoundTripper
	integration string
	stop        func() error
}

func newTunnelDesk(t *testing.T) tunnelDesk {
	t.Helper()
	d := tunnelDesk{Rig: rig.New(t)}
	d.office, d.server = d.NewTunnel("office"), d.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
	d.transports = map[string]http.RoundTripper{"desk": d.TransportTo(d.server)}
	d.stop = d.office.Serve(d.server)
	d.integration = d.Integrate(d.server)
	d.Discover(d.integration)
	return d
}

func (d tunnelDesk) getTicket() rig.MCPReply {
	return d.CallMCP(d.Admin.Key, "desk.get_ticket", `{"id":"1"}`)
}

func postTunnel(r *rig.Rig, key, name string) *rig.Reply {
	return call(r, key, "POST /tunnels", string(rig.Object{"name": name}.JSON()))
}

func leaveAs(r *rig.Rig, token string) *rig.Reply {
	return r.Do(http.MethodPost, tunnel.LeavePath, token, []byte(`{}`))
}

func TestATunnelsName(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	tooLong := strings.Repeat("a", 64)
	for _, name := range []string{"", "Office", "a b", "a/b", "a.b", "-a", "a-", "a_b", "é", "a\n", tooLong} {
		rig.Equal(t, "the field at fault in "+name, postTunnel(r, r.Admin.Key, name).Error.Param, "name")
	}
	for _, name := range []string{"a", "0", "a--b", strings.Repeat("a", 63)} {
		leaveAs(r, rig.Read[api.CreatedTunnel](t, postTunnel(r, r.Admin.Key, name).OK()).Token).OK()
		postTunnel(r, r.Admin.Key, name).Fails(http.StatusConflict, "already_exists")
	}
	for _, request := range []string{"GET /tunnels/other", "DELETE /tunnels/other", "GET /tunnels/" + tooLong} {
		call(r, r.Admin.Key, request, "").Fails(http.StatusNotFound, "not_found")
	}
}

func TestATunnelGetsANewTokenAndKeepsItsServers(t *testing.T) {
	t.Parallel()
	d := newTunnelDesk(t)
	reviewed := d.PatchServer("desk", rig.Object{"trust_state": "approved"})
	rig.Equal(t, "a call", d.getTicket().Verdict(), "allow ok")

	revoked := rig.Manage[api.Tunnel](d.Rig, http.MethodDelete, "/tunnels/office", nil)
	rig.Equal(t, "once revoked", []any{revoked.Status(), len(revoked.Connectors)}, []any{"revoked", 0})
	rig.Equal(t, "what depends on it", revoked.Dependants(), []api.TunnelServer{{
		Name: "desk", URL: reviewed.URL, ToolPrefix: "desk",
		IntegrationID: d.integration, ServerID: reviewed.ID, TrustState: api.TrustApproved,
	}})
	rig.Contains(t, "a call", d.getTicket().Text(), `"office" has been revoked`)
	written := d.Storage.Written()
	rig.Manage[api.Tunnel](d.Rig, http.MethodDelete, "/tunnels/office", nil)
	rig.Equal(t, "writes of a second revocation", d.Storage.Written(), written)

	again := d.NewTunnel("office")
	leaveAs(d.Rig, d.office.Token).Fails(http.StatusUnauthorized, "invalid_tunnel_token")
	rig.Equal(t, "before its connector", rig.Get[api.Tunnel](d.Rig, "/tunnels/office").Status(), "offline")
	again.Connect(d.transports)
	rig.Equal(t, "a call", d.getTicket().Verdict(), "allow ok")
	rig.Equal(t, "the calls that arrived", len(d.server.Calls()), 2)

	shown := call(d.Rig, d.Admin.Key, "GET /tunnels", "").Body + call(d.Rig, d.Admin.Key, "GET /audit", "").Body
	rig.Contains(t, "the evidence", shown, "tunnel.created", "tunnel.revoked")
	rig.Lacks(t, "lists, evidence and logs", shown+d.Logs(), d.office.Token, again.Token, "token_hash")
}

func TestANameThatWouldReceiveCredentialsAlsoNeedsTheVaultsPermission(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	controller := keyWith(r, api.InventoryControl).Secret
	keeper := keyWith(r, api.InventoryControl, api.VaultWrite).Secret
	r.PutSecret("desk", marker, "tunnel://bound/desk")
	postTunnel(r, controller, "used").OK()
	call(r, controller, "DELETE /tunnels/used", "").OK()
	for _, name := range []string{"used", "bound"} {
		refusal := postTunnel(r, controller, name).Fails(http.StatusForbidden, "permission_denied")
		rig.Contains(t, "the refusal", refusal.Message, "vault:write")
		postTunnel(r, keeper, name).OK()
	}
}

func TestTheLimitOfTunnelsHoldsForCreationsAtOnce(t *testing.T) {
	t.Parallel()
	r := rig.NewLarge(t)
	for n := range 98 {
		r.NewTunnel(fmt.Sprint("t", n))
	}
	var created atomic.Int32
	var racing sync.WaitGroup
	for n := range 5 {
		racing.Go(func() {
			if postTunnel(r, r.Admin.Key, fmt.Sprint("late", n)).Error == nil {
				created.Add(1)
			}
		})
	}
	racing.Wait()
	rig.Equal(t, "those that were created", created.Load(), 2)
	rig.Contains(t, "one more", postTunnel(r, r.Admin.Key, "more").Error.Message, "at most 100")
	call(r, r.Admin.Key, "DELETE /tunnels/t0", "").OK()
	postTunnel(r, r.Admin.Key, "more").OK()
	rig.Equal(t, "the list, in pages", len(rig.All[api.Tunnel](r, "/tunnels", "limit", "7")), 101)
}

func TestServersOfAnyNameAreRegisteredUnderFreePrefixes(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Discover(r.Integrate(r.NewServer("files", rig.ServerOptions{}, rig.Helpdesk()...)))
	desk := r.TransportTo(r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...))
	prefixes := map[string]string{
		" My Desk* ": "My-Desk", "my desk": "office-my-desk", "my.desk": "office-my-desk-2",
		"files": "office-files", "io.example/a?b#c%/": "io-example-a-b-c", "服务": "server",
	}
	transports := map[string]http.RoundTripper{}
	for name := range prefixes {
		transports[name] = desk
	}
	r.NewTunnel("office").Connect(transports)
	for _, server := range rig.Get[api.Tunnel](r, "/tunnels/office").Servers {
		rig.Must(r.Admin.RegisterTunnelServer(t.Context(), server, nil))(t)
		r.Jobs.Wait()
	}

	registered := map[string]string{}
	for _, server := range rig.Get[api.Tunnel](r, "/tunnels/office").Servers {
		registered[server.Name] = server.ToolPrefix
		rig.Equal(t, "the trust of "+server.Name, server.TrustState, api.TrustUnknown)
		reply := r.CallMCP(r.Admin.Key, server.ToolPrefix+"__get_ticket", `{"id":"1"}`)
		rig.Equal(t, "a call to "+server.Name, reply.Meta.Action.Status, "ok")
	}
	rig.Equal(t, "the prefixes", registered, prefixes)
}

func TestATunnelsTokenAndAKeyDoNotStandInForEachOther(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	token := r.NewTunnel("office").Token
	for _, request := range []string{
		"GET /api/v1/me", "GET /api/v1/tunnels", "GET /api/v1/tunnels/office", "GET /api/v1/actions", "GET /v1/models",
	} {
		method, path, _ := strings.Cut(request, " ")
		rig.Equal(t, request, r.Do(method, path, token, nil).Status, http.StatusUnauthorized)
	}
	rig.Equal(t, "chat", r.Chat(rig.Ask("Hello."), "Authorization", "Bearer "+token).Status, http.StatusUnauthorized)
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	rig.Equal(t, "/mcp", r.PostMCP(token, "/mcp", ping).Status, http.StatusUnauthorized)
	stranger(t, r.URL).open("sign-in").submit("Sign in", "key", token).is(http.StatusUnauthorized).omits(token)

	for _, path := range []string{tunnel.PollPath, tunnel.ClaimPath, tunnel.ReplyPath, tunnel.LeavePath} {
		for _, key := range []string{r.Admin.Key, r.App.Secret} {
			r.Do(http.MethodPost, path, key, []byte(`{}`)).Fails(http.StatusUnauthorized, "invalid_tunnel_token")
		}
	}
	leaveAs(r, r.Admin.Key+"_tunnel_office").Fails(http.StatusUnauthorized, "invalid_tunnel_token")
}

func TestAnotherOrganisationsTunnelOfTheSameNameIsSeparate(t *testing.T) {
	t.Parallel()
	d := newTunnelDesk(t)
	ctx := t.Context()
	org, other := d.NewOrg("other")
	theirs := d.NewTunnelOf(other, "office")
	shown := rig.Must(api.GetTunnel.Call(ctx, other, api.ByName{Name: "office"}))(t)
	rig.Equal(t, "their tunnel", []any{shown.Status(), len(shown.Servers)}, []any{"offline", 0})
	relabelled := strings.Replace(d.office.Token, strings.TrimPrefix(d.Org, "org_"), strings.TrimPrefix(org, "org_"), 1)
	leaveAs(d.Rig, relabelled).Fails(http.StatusUnauthorized, "invalid_tunnel_token")

	theirDesk := d.NewServer("their-desk", rig.ServerOptions{}, rig.Helpdesk()...)
	theirs.Connect(map[string]http.RoundTripper{"desk": d.TransportTo(theirDesk)})
	shown = rig.Must(api.GetTunnel.Call(ctx, other, api.ByName{Name: "office"}))(t)
	rig.Must(other.RegisterTunnelServer(ctx, shown.Servers[0], nil))(t)
	d.Jobs.Wait()
	d.CallMCP(other.Key, "desk.get_ticket", `{"id":"theirs"}`)
	rig.Must(api.RevokeTunnel.Call(ctx, other, api.NamedRemoval{Name: "office"}))(t)
	d.getTicket()
	rig.Equal(t, "their calls", theirDesk.Calls(), []string{`get_ticket {"id":"theirs"}`})
	rig.Equal(t, "our calls", d.server.Calls(), []string{`get_ticket {"id":"1"}`})
}
