package peers_test

import (
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local"
	"toolgate/infra/local/demo"
	"toolgate/shared/api"
)

const whoAmI = "tracker__whoami"

var connectLink = regexp.MustCompile(`http://\S+` + api.ConnectPath + `\?\S+`)

// connect follows the link in a text, through the sign-in and through the server's consent.
func (e employee) connect(text string) {
	e.t.Helper()
	link := connectLink.FindString(text)
	if link == "" {
		e.t.Fatalf("there is no link to connect in %q", text)
	}
	e.open(link)
	e.logIn()
	e.press("Continue", "")
	e.logIn()
	rig.Contains(e.t, "the last page", e.text(), "Connected")
}

// addTracker has an administrator register the per-user server, connect to it, and approve what discovery finds.
func addTracker(r *rig.Rig, tracker oidcProvider, admin employee) {
	t := admin.t
	t.Helper()
	client := admin.signInToPortal(r)
	config := rig.Object{"url": tracker.issuer + "/mcp", "auth": api.PerUser}
	spec := rig.Object{"kind": api.KindMCP, "name": "tracker", "config": config}
	rig.Must(api.Send[api.Integration](t.Context(), client, http.MethodPost, "/integrations", spec))(t)
	wanted := api.ConnectionRequest{Body: api.ConnectionSpec{Server: "tracker"}}
	admin.connect(rig.Must(api.CreateConnection.Call(t.Context(), client, wanted))(t).ConnectURL)
	r.Jobs.Wait()
	r.PatchServer("tracker", rig.Object{"trust_state": api.TrustApproved})
}

// Others wrote the provider, the server, its authorization server, the clients and the browser.
func TestAThirdPartyServerSeesEachPersonAsThemselves(t *testing.T) {
	t.Parallel()
	needNode(t)
	r := rig.New(t)
	tracker := startProvider(t, r, "peruser.js")
	c := newCompany(r, startProvider(t, r, "company.js"))
	r.PutGroup("admins", api.GroupSpec{Permissions: api.Permissions()})
	r.PutGroup("staff", api.GroupSpec{
		Permissions: []api.Permission{api.ToolsCall, api.ChatInvoke}, Tools: []string{"tracker.*"}, Models: []string{"*"},
	})
	addTracker(r, tracker, c.hire(t, "root@example.com", "admins"))
	r.Model.Plays(rig.Use(whoAmI, `{}`))
	chat := func(token string) *rig.Reply {
		return r.Chat(rig.Ask("Who am I?", rig.Object{"name": "tracker"}), "Authorization", "Bearer "+token)
	}

	// Ana meets the link in her MCP client, and Ben in chat.
	ana, ben := c.hire(t, "ana@example.com", "staff"), c.hire(t, "ben@example.com", "staff")
	clients := map[string]*editor{ana.email: editors["mcp-remote"](ana, r.URL+"/mcp")}
	ana.connect(clients[ana.email].call(whoAmI))
	tokens := map[string]string{ana.email: ana.cookie(api.SessionCookie), ben.email: ben.signInToPortal(r).Key}
	refusal := chat(tokens[ben.email])
	refusal.Fails(http.StatusFailedDependency, "mcp_connection_required")
	ben.connect(rig.Decode[struct{ Error api.Error }](t, refusal.Body).Error.ConnectURL)
	clients[ben.email] = editors["Go"](ben, r.URL+"/mcp")

	seenAsThemselves := func() {
		for email, client := range clients {
			rig.Equal(t, "the account at /mcp", client.call(whoAmI), email)
			chat(tokens[email]).OK()
			rig.Equal(t, "the account in chat", r.Model.Last().Results(), []string{email})
		}
	}
	seenAsThemselves()
	r.Advance(6 * time.Minute) // The tracker's access tokens last five.
	seenAsThemselves()

	owner := rig.All[api.Person](r, "/people", "q", ben.email)[0].ID
	his := rig.All[api.Connection](r, "/connections", "owner", owner)[0]
	revoked := rig.Manage[api.Connection](r, http.MethodDelete, "/connections/"+his.ID, nil)
	rig.Equal(t, "whether the tracker revoked it", revoked.RevokedUpstream, new(true))
	chat(tokens[ben.email]).Fails(http.StatusFailedDependency, "mcp_connection_required")
	rig.Equal(t, "Ana's account afterwards", clients[ana.email].call(whoAmI), ana.email)

	want := append(slices.Repeat([]string{"authorization_code"}, 3), "refresh_token", "refresh_token", "revoked")
	rig.Equal(t, "what the tracker granted", tracker.events(), want)
}

func TestARealClientConnectsInTheDemoAsLocalhost(t *testing.T) {
	t.Parallel()
	needNode(t)
	config := local.Config{Addr: "127.0.0.1:0", Data: t.TempDir(), Demo: true, Log: slog.New(slog.DiscardHandler)}
	gateway := rig.Must(local.Start(t.Context(), config))(t)
	check.Cleanup(t, func() { _ = gateway.Close() })
	emeka := employee{newTab(t), demo.Employee.Email}
	client := editors["TypeScript"](emeka, strings.Replace(gateway.URL, "127.0.0.1", "localhost", 1)+api.MCPPath)

	const tool = demo.NotesName + "__whoami"
	emeka.connect(client.call(tool))
	rig.Equal(t, "the account", client.call(tool), emeka.email)
}
