package manage_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestATunnelFromItsCreationToAReviewInThePortal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	u := signIn(r, r.Admin.Key)
	form := u.open("tunnels").says("No tunnels yet").follow("Create a tunnel")
	rig.Equal(t, "a wrong name", form.submit("Create tunnel", "name", "My office").faulty(), []string{"name"})
	created := form.submit("Create tunnel", "name", "office")
	token := textOf(created.all("pre")[0])
	rig.Equal(t, "the commands", strings.Split(textOf(created.all("pre")[1]), "\n"), []string{
		"export TOOLGATE_URL=" + r.URL, "export TOOLGATE_TUNNEL_TOKEN=" + token, "toolgate tunnel --config mcp.json",
	})
	rig.Equal(t, "caching", created.header.Get("Cache-Control"), "no-store")
	created.follow("See what is connected").says("No connector is running.").omits(token)

	r.TunnelWith("office", token).Serve(r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...))
	connected := u.open("tunnels").says("Connected", "0 of 1 registered").follow("office").says("tunnel://office/desk")
	run := connected.submit("Register").is(http.StatusOK)
	r.Jobs.Wait()
	review := u.open(strings.TrimPrefix(run.at, "/")).follow("Review").says("Waiting for review.", "Behind the tunnel")
	review.omits("It cannot be reached.")
	review.submit("Approve these definitions", "reason", "Read.").follow("office").says("Approved")

	connected.submit("Register").is(http.StatusOK)
	r.Jobs.Wait()
	rig.Equal(t, "integrations after a second click", len(rig.All[api.Integration](r, "/integrations")), 1)
}

func TestAServersPageSaysWhyItsTunnelCannotReachIt(t *testing.T) {
	t.Parallel()
	d := newTunnelDesk(t)
	u, page := signIn(d.Rig, d.Admin.Key), "servers/"+d.Registered("desk").ID
	rig.Equal(t, "stopping", d.stop(), nil)
	u.open(page).says("Its tunnel is offline")
	d.office.Connect(map[string]http.RoundTripper{"wiki": d.transports["desk"]})
	tunnel := u.open(page).says("no connector's file has this server").follow("Open office")

	revoked := tunnel.says("calls to these servers fail: desk.").submit("Revoke").says("Its token opens nothing.")
	u.open(page).says("Its tunnel has been revoked.")
	revoked.follow("Create it again").submit("Create tunnel").says("Copy it now")
	rig.Equal(t, "the tunnel", rig.Get[api.Tunnel](d.Rig, "/tunnels/office").Status(), "offline")
}

func TestATunnelsPagesKeepTextAsTextAndOfferOnlyWhatTheKeyMayDo(t *testing.T) {
	t.Parallel()
	d := newTunnelDesk(t)
	d.office.Connect(map[string]http.RoundTripper{" " + markup: d.transports["desk"]})
	for permission, want := range map[api.Permission]string{
		api.InventoryRead:    "",
		api.InventoryWrite:   "tunnels/office/register",
		api.InventoryControl: "tunnels/office/revoke",
	} {
		u := signIn(d.Rig, keyWith(d.Rig, permission).Secret)
		staysText(t, u.crawl(2), "/tunnels/office")
		var offered string
		for _, form := range u.open("tunnels/office").all("form") {
			offered += strings.TrimPrefix(attr(form, "action"), "sign-out")
		}
		rig.Equal(t, string(permission), offered, want)
	}

	u := signIn(d.Rig, d.Admin.Key)
	u.open("tunnels/office").submit("Register", "server", "absent").is(http.StatusNotFound)
	u.open("tunnels/office").submit("Register").is(http.StatusOK)
	d.Jobs.Wait()
	rig.Equal(t, "registered servers", len(rig.Get[api.Tunnel](d.Rig, "/tunnels/office").Dependants()), 2)
	staysText(t, u.crawl(3), "/tunnels/office")
}

func TestAServersTimeoutInThePortal(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	p := signIn(d.Rig, d.Admin.Key).open(d.page)
	save := func(seconds string) *page {
		return p.submit("Save timeout", "call_timeout_seconds", seconds, "reason", "Slow.")
	}
	for _, wrong := range []string{"291", "-1", "1.5"} {
		rig.Equal(t, wrong, save(wrong).faulty(), []string{"call_timeout_seconds"})
	}
	save("120").says("120 s")
	rig.Equal(t, "the timeout", d.Registered("desk").CallTimeoutSeconds, 120)
	save("").says("The organisation's")
	rig.Equal(t, "the timeout", d.Registered("desk").CallTimeoutSeconds, 0)
}

func TestRegisteringInThePortalTakesASecret(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.NewTunnel("office").Serve(r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...))
	secret := api.SecretSpec{Value: "desk-0123456789", AllowedURLs: []string{"tunnel://office/desk"}}
	rig.Must(r.Admin.PutSecret(t.Context(), "desk-token", secret))(t)
	page := signIn(r, r.Admin.Key).open("tunnels/office")
	page.submit("Register", "credential_ref.path", "desk-token").is(http.StatusOK)
	r.Jobs.Wait()
	rig.Equal(t, "its secret", rig.All[api.Integration](r, "/integrations")[0].CredentialRef.Path, "desk-token")
}
