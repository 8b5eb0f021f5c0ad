package manage_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"toolgate/functions/portal"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local"
	"toolgate/shared/api"
)

func TestPagesOfferOnlyWhatTheKeyMayDo(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	d.ask()
	// The first part of each form's action, beside signing out.
	for permission, want := range map[api.Permission]string{
		api.ChatInvoke: "", api.ToolsCall: "", api.InventoryRead: "", api.InventoryControl: "new", api.InventoryWrite: "integrations new",
		api.PoliciesWrite: "new", api.ApprovalsDecide: "approvals", api.EvidenceRead: "evidence", api.VaultWrite: "new", api.KeysWrite: "keys new",
		api.SettingsWrite: "model-routes new settings",
	} {
		var offered []string
		for _, p := range signIn(d.Rig, keyWith(d.Rig, permission).Secret).crawl(1) {
			for _, form := range p.all("form") {
				if first, _, _ := strings.Cut(attr(form, "action"), "/"); attr(form, "method") == "post" && first != "sign-out" {
					offered = append(offered, first)
				}
			}
		}
		rig.Equal(t, string(permission), strings.Join(slices.Compact(slices.Sorted(slices.Values(offered))), " "), want)
	}
}

func TestAFormDoesNothingThatTheKeyCannot(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	action, values := signIn(d.Rig, d.Admin.Key).open(d.page).form("Approve these definitions")
	values.Set("reason", "Trust me.")
	reader := signIn(d.Rig, keyWith(d.Rig, api.InventoryRead).Secret)
	reader.do(http.MethodPost, action, values.Encode()).is(http.StatusForbidden).says("inventory:control")
	rig.Equal(t, "trust", d.Registered("desk").TrustState, api.TrustUnknown)
	for _, path := range []string{"keys", "new/key", "secrets", "settings", "playground", "activity", "evidence/export", "policies"} {
		reader.open(path).is(http.StatusForbidden)
	}
	_, other := d.NewOrg("other")
	signIn(d.Rig, other.Key).open(d.page).is(http.StatusNotFound)
}

func TestCrossOriginPostsAreRefused(t *testing.T) {
	t.Parallel()
	d := newPortalDesk(t)
	u := signIn(d.Rig, d.Admin.Key)
	before := d.Storage.Written()
	for _, from := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://elsewhere.example"}, {"Origin", "null"}} {
		for _, path := range []string{d.page + "/block", "sign-in", "sign-out", "playground/chat"} {
			rig.Contains(t, path, u.do(http.MethodPost, path, "reason=x&key="+d.Admin.Key, from...).is(http.StatusForbidden).body, "cross_origin")
		}
	}
	u.open(d.page + "/block?reason=x").is(http.StatusNotFound)
	rig.Equal(t, "writes", d.Storage.Written(), before)
	u.do(http.MethodPost, d.page+"/block", "reason=x", "Origin", d.URL).says("The server is blocked.")
}

func TestEveryReplyIsLockedDown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	u := signIn(r, r.Admin.Key)
	for _, p := range append(u.crawl(1), u.open("sign-in"), u.open("nowhere").is(http.StatusNotFound).says("no page"), u.open("static/icons.svg").is(http.StatusOK)) {
		policy := p.header.Get("Content-Security-Policy")
		rig.Contains(t, p.at, policy, "default-src 'none'", "script-src 'self';", "style-src 'self';", "form-action 'self'", "frame-ancestors 'none'")
		rig.Lacks(t, p.at, policy, "unsafe", "*", "http", "data:")
		rig.Equal(t, p.at, []string{p.header.Get("X-Frame-Options"), p.header.Get("X-Content-Type-Options"), p.header.Get("Cache-Control")}, []string{"DENY", "nosniff", "no-store"})
	}
	for _, path := range []string{"api/v1/nothing", "api/v2/keys", "v1/nothing"} {
		rig.Contains(t, path, u.open(path).is(http.StatusNotFound).body, `"code":"not_found"`)
	}
}

func TestOnLambdaEachRequestNamesTheGateway(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	gateway := r.Net.Serve("gateway", http.StripPrefix("/prod", local.Handler(r.Stack, r.Timing))) + "/prod"
	req, reply := httptest.NewRequest(http.MethodPost, "/sign-in", strings.NewReader("next=keys&key="+r.Admin.Key)), httptest.NewRecorder()
	req.Header = http.Header{api.BaseURLHeader: {gateway}, "Content-Type": {"application/x-www-form-urlencoded"}}
	portal.New("", r.Stack.Egress, r.Stack.Log).ServeHTTP(reply, req)
	rig.Equal(t, "location", reply.Header().Get("Location"), "/prod/keys")
	rig.Contains(t, "the cookie", reply.Header().Get("Set-Cookie"), "Path=/prod;", "Secure")

	// Where the host knows the URL, a client's header counts for nothing.
	rig.Contains(t, "the page", stranger(t, r.URL).do(http.MethodGet, "sign-in", "", api.BaseURLHeader, gateway).body, `<base href="/">`)
}

func TestATokenIsOfferedOnlyToAKeyThatCanMintIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	at := "agents/" + rig.Manage[api.Agent](r, http.MethodPost, "/agents", api.AgentSpec{Name: "triage"}).ID
	signIn(r, keyWith(r, api.InventoryRead, api.KeysWrite, api.ChatInvoke, api.ToolsCall).Secret).open(at).submit("Mint token", "name", "first").says("Copy it now")
	for _, one := range []api.Permission{api.ChatInvoke, api.ToolsCall} {
		p := signIn(r, keyWith(r, api.InventoryRead, api.KeysWrite, one).Secret).open(at).says("first", "Revoke")
		rig.Lacks(t, "the page", p.body, "Mint token")
	}
}
