package peers_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// lists sends a request, and reports whether it made the gateway list the server's tools.
func lists(r *rig.Rig, server *rig.Server, request rig.Object, headers ...string) bool {
	r.T.Helper()
	return slices.Contains(during(server, func() { r.Chat(request, headers...).OK() }), list)
}

func TestListingIsKeptForFiveMinutesOrLess(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		member string
		kept   time.Duration
	}{
		"no ttlMs":       {``, 5 * time.Minute},
		"zero":           {`,"ttlMs":0`, 5 * time.Minute},
		"negative":       {`,"ttlMs":-1`, 5 * time.Minute},
		"null":           {`,"ttlMs":null`, 5 * time.Minute},
		"not a number":   {`,"ttlMs":"soon"`, 5 * time.Minute},
		"longer":         {`,"ttlMs":3600000`, 5 * time.Minute},
		"beyond a float": {`,"ttlMs":1e399`, 5 * time.Minute},
		"shorter":        {`,"ttlMs":120000`, 2 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const margin = time.Minute // The gateway's clock also runs by itself.
			r, desk := helpdesk(t, rig.ServerOptions{})
			desk.On(list, func(w http.ResponseWriter, req rig.Request) {
				req.Respond(w, `{"tools":[{"name":"get_ticket"}]`+tc.member+`}`)
			})

			rig.Equal(t, "listed at first", lists(r, desk, askAboutTicket(desk)), true)
			r.Advance(tc.kept - margin)
			rig.Equal(t, "listed before it expires", lists(r, desk, askAboutTicket(desk)), false)
			r.Advance(margin + time.Second)
			rig.Equal(t, "listed after it expires", lists(r, desk, askAboutTicket(desk)), true)
		})
	}
}

func TestShortestLifeOfAnyPageCounts(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, rig.ServerOptions{})
	desk.On(list, func(w http.ResponseWriter, req rig.Request) {
		req.Respond(w, map[string]string{
			"":  `{"tools":[{"name":"get_ticket"}],"ttlMs":1,"nextCursor":"2"}`,
			"2": `{"tools":[{"name":"get_user"}],"ttlMs":200000}`,
		}[req.Params.Cursor])
	})

	r.Chat(askAboutTicket(desk)).OK()
	rig.Equal(t, "tools offered", r.Model.Last().ToolNames(), []string{helpdeskGet, "helpdesk__get_user"})
	r.Advance(2 * time.Second)
	rig.Equal(t, "listed again", lists(r, desk, askAboutTicket(desk)), true)
}

func TestChangedToolsAppearOnceTheListingExpires(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, rig.ServerOptions{})
	r.Chat(askAboutTicket(desk)).OK()
	desk.SDK.RemoveTools("close_ticket", "search_tickets")
	desk.Add(rig.Tool{Name: "get_user"})

	r.Chat(askAboutTicket(desk)).OK()
	rig.Equal(t, "tools while cached", r.Model.Last().ToolNames(), []string{helpdeskClose, helpdeskGet, "helpdesk__search_tickets"})
	r.Advance(5*time.Minute + time.Second)
	r.Chat(askAboutTicket(desk)).OK()
	rig.Equal(t, "tools afterwards", r.Model.Last().ToolNames(), []string{helpdeskGet, "helpdesk__get_user"})
}

func TestListingBelongsToAURLTokenAndHeaders(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, rig.ServerOptions{})
	r.Model.Plays()
	base := rig.Object{"authorization_token": token, "headers": rig.Object{"X-Team": "red"}}
	r.Chat(askAboutTicket(desk, base)).OK()

	for name, change := range map[string]rig.Object{
		"another path":   {"url": desk.URL + "/v2"},
		"another query":  {"url": desk.URL + "?team=blue"},
		"another token":  {"authorization_token": token + "-2"},
		"no token":       {"authorization_token": nil},
		"another value":  {"headers": rig.Object{"X-Team": "blue"}},
		"another header": {"headers": rig.Object{"X-Group": "red"}},
		"no headers":     {"headers": nil},
	} {
		request := askAboutTicket(desk, base, change)
		rig.Equal(t, "listed, twice, with "+name, []bool{lists(r, desk, request), lists(r, desk, request)}, []bool{true, false})
	}
	rig.Equal(t, "listed with the first entry", lists(r, desk, askAboutTicket(desk, base)), false)
	rig.Equal(t, "listed under another name and filter", lists(r, desk, askAboutTicket(desk, base, rig.Object{"name": "desk", "allowed_tools": []string{"get_ticket"}})), false)
	rig.Equal(t, "tools offered then", r.Model.Last().ToolNames(), []string{"desk__get_ticket"})
}

func TestListingBelongsToAnOrganisation(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, rig.ServerOptions{})
	_, rival := r.NewOrg("rival")
	rig.Must(rival.CreateModelRoute(t.Context(), api.ModelRouteSpec{Name: rig.ModelName, Provider: api.ProviderOpenAI, BaseURL: r.Model.URL}))(t)
	colleague := r.NewKey(api.KeySpec{Name: "colleague", Permissions: []api.Permission{api.ChatInvoke}})
	r.Chat(askAboutTicket(desk)).OK()

	rig.Equal(t, "listed for another key", lists(r, desk, askAboutTicket(desk), "Authorization", "Bearer "+colleague.Secret), false)
	rig.Equal(t, "listed for another organisation", lists(r, desk, askAboutTicket(desk), "Authorization", "Bearer "+rival.Key), true)
}

func TestRotatedSecretListsAfresh(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, rig.ServerOptions{})
	request := askAboutTicket(desk, rig.Object{"vault_secret": "desk"})

	for _, value := range []string{token, token + "-2"} {
		r.PutSecret("desk", value, desk.URL)
		rig.Equal(t, "listed, twice", []bool{lists(r, desk, request), lists(r, desk, request)}, []bool{true, false})
		rig.Equal(t, "credential", desk.Requests()[len(desk.Requests())-1].HTTP.Header.Get("Authorization"), "Bearer "+value)
	}
}

func TestRefusedTokenDropsItsListing(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, rig.ServerOptions{})
	r.Chat(askAboutTicket(desk)).OK()
	desk.On(call, func(w http.ResponseWriter, _ rig.Request) { w.WriteHeader(http.StatusUnauthorized) })

	r.Chat(askAboutTicket(desk)).Fails(http.StatusFailedDependency, "mcp_server_unauthorized")

	desk.Intercept(nil)
	rig.Equal(t, "listed again", lists(r, desk, askAboutTicket(desk)), true)
}

func TestAnotherInstanceUsesTheListing(t *testing.T) {
	t.Parallel()
	for name, extra := range map[string]int{"small": 0, "larger than a row": 20} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, desk := helpdesk(t, rig.ServerOptions{})
			for i := range extra { // 36 KB each, and too random to compress below 400 KB in all.
				var noise strings.Builder
				for noise.Len() < 36<<10 {
					noise.WriteString(rand.Text())
				}
				desk.Add(rig.Tool{Name: fmt.Sprint("get_part_", i), Schema: fmt.Sprintf(`{"type":"object","description":%q}`, noise.String())})
			}
			r.Chat(askAboutTicket(desk)).OK()
			offered := r.Model.Last().Tools
			r.Restart()

			rig.Equal(t, "requests", during(desk, func() { r.Chat(askAboutTicket(desk)).OK() }), []string{call})
			rig.Equal(t, "number of tools", len(offered), 3+extra)
			rig.Equal(t, "tools offered", r.Model.Last().Tools, offered)
		})
	}
}
