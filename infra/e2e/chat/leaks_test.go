package chat_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// markerCore survives every escape of the marker but base64.
const (
	markerCore = "Qm7vXk2pZr9TfLw4"
	marker     = "mk/" + markerCore + "+Hs=="
)

func quoted(text string) string {
	out, _ := json.Marshal(text)
	return string(out)
}

// echoes are the ways in which a server can hand a credential back.
func echoes() map[string]func(http.ResponseWriter, rig.Request) {
	var escaped strings.Builder
	for _, r := range marker {
		fmt.Fprintf(&escaped, `\u%04x`, r)
	}
	result := func(body string) func(http.ResponseWriter, rig.Request) {
		return func(w http.ResponseWriter, req rig.Request) { req.Respond(w, body) }
	}
	text := func(text string) func(http.ResponseWriter, rig.Request) {
		return result(`{"content":[{"type":"text","text":` + quoted(text) + `}]}`)
	}
	status := func(code int) func(http.ResponseWriter, rig.Request) {
		return func(w http.ResponseWriter, _ rig.Request) {
			w.Header().Set("Location", "https://elsewhere.example.com/?t="+markerCore)
			http.Error(w, strings.Repeat("x", 285)+marker, code)
		}
	}
	return map[string]func(http.ResponseWriter, rig.Request){
		"text":         text("Your header was Bearer " + marker),
		"in a URL":     text("https://x.example.com/?t=" + url.QueryEscape(marker)),
		"base64":       text(base64.StdEncoding.EncodeToString([]byte("Bearer " + marker))),
		"nested JSON":  text(`{"auth":"` + strings.ReplaceAll(marker, "/", `\/`) + `"}`),
		"at the cut":   text(strings.Repeat("x", 100_000-len(marker)+3) + marker),
		"escaped":      result(`{"content":[],"structuredContent":{"` + escaped.String() + `":"` + escaped.String() + `"}}`),
		"tool's error": result(`{"isError":true,"content":[{"type":"resource","resource":{"uri":"x:` + marker + `","text":"` + marker + `"}}]}`),
		"RPC error": func(w http.ResponseWriter, req rig.Request) {
			rig.WriteEvent(w, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":"bad %s","data":{"got":"%[2]s"}}}`, req.ID, marker))
		},
		"not HTTP": func(w http.ResponseWriter, _ rig.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = fmt.Fprintf(conn, "%s\r\n\r\n", marker)
				_ = conn.Close()
			}
		},
		"400": status(400), "401": status(401), "307": status(307), "500": status(500),
	}
}

func TestATokenAppearsNowhere(t *testing.T) {
	t.Parallel()
	for name, credential := range map[string]func(*rig.Rig, *rig.Server) rig.Object{
		"inline": func(*rig.Rig, *rig.Server) rig.Object { return rig.Object{"authorization_token": marker} },
		"header": func(*rig.Rig, *rig.Server) rig.Object { return rig.Object{"headers": rig.Object{"X-Desk": marker}} },
		"query": func(_ *rig.Rig, s *rig.Server) rig.Object {
			return rig.Object{"url": s.URL + "?api_key=" + url.QueryEscape(marker)}
		},
		"vault": func(r *rig.Rig, s *rig.Server) rig.Object {
			r.PutSecret("desk", marker, s.URL)
			return rig.Object{"vault_secret": "desk"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, desk := helpdesk(t)
			desk.Add(rig.Tool{Name: "whoami", Description: "You are " + marker, Schema: `{"type":"object","properties":{"t":{"default":"` + marker + `"}}}`})
			r.Model.Plays(rig.Use(getTicket, ticket), rig.Use(closeTicket, ticket))
			ask := rig.Ask("Go.", desk.Entry(credential(r, desk))).With(rig.Object{"mcp_include_results": true})
			var seen strings.Builder
			send := func(request rig.Object, headers ...string) *rig.Reply {
				reply := r.Chat(request, headers...)
				fmt.Fprintln(&seen, reply.Header, reply.Body)
				return reply
			}
			for way, echo := range echoes() { // While listing, before anything is cached.
				desk.On("tools/list", echo)
				if send(ask).Error == nil {
					t.Errorf("%s was taken for a list of tools", way)
				}
			}
			for way, echo := range echoes() {
				desk.On("tools/call", echo)
				if pause := send(ask, "Idempotency-Key", way); pause.Error == nil {
					send(ask.Then(pause.Message(), rig.Approve(pause.Paused(1)[0].ID, true)).With(rig.Object{"stream": true})).OK()
				}
			}
			rig.Contains(t, "what the server got", fmt.Sprint(desk.Requests()[0].HTTP.Header, desk.Requests()[0].HTTP.URL), markerCore)
			rig.Contains(t, "replies", seen.String(), "Your header was Bearer [redacted]")

			var prompts strings.Builder
			for _, p := range r.Model.Prompts() {
				fmt.Fprintln(&prompts, p.HTTP.Header, p.Body)
			}
			encoded := base64.StdEncoding.EncodeToString([]byte("Bearer " + marker))[12:32]
			for place, text := range map[string]string{"a reply": seen.String(), "a prompt": prompts.String(), "a row": r.Storage.Written(), "the log": r.Logs()} {
				rig.Lacks(t, place, text, markerCore[:8], encoded, `u0051`, r.App.Secret, r.Admin.Key)
			}
		})
	}
}

func TestARefusedRequestDoesNotQuoteItsToken(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	entry := desk.Entry(rig.Object{"authorization_token": marker})
	for _, request := range []rig.Object{
		rig.Ask("Go.", desk.Entry(rig.Object{"authorization_token": marker + "\nX: y"})),
		rig.Ask("Go.", desk.Entry(rig.Object{"authorization_token": []string{marker}})),
		rig.Ask("Go.", desk.Entry(rig.Object{"token": marker})),
		rig.Ask("Go.", desk.Entry(rig.Object{"vault_secret": marker})),
		rig.Ask("Go.", desk.Entry(rig.Object{"vault_secret": markerCore})),
		rig.Ask("Go.", desk.Entry(rig.Object{"headers": rig.Object{"Authorization: Bearer " + marker: ""}})),
		rig.Ask("Go.", desk.Entry(rig.Object{"headers": "Authorization: " + marker})),
		rig.Ask("Go.", desk.Entry(rig.Object{"url": "https://user:" + markerCore + "@helpdesk.example.com/mcp"})),
		rig.Ask("Go.", desk.Entry(rig.Object{"url": "https://nowhere.example.com/mcp?key=" + markerCore})),
		rig.Ask("Go.", desk.Entry(rig.Object{"url": "https://%zz/" + markerCore})),
		rig.Ask("Go.").With(rig.Object{"mcp_server": []rig.Object{entry}}),
		rig.Ask("Go.").With(rig.Object{"mcpServers": []rig.Object{entry}}),
		rig.Ask("Go.").With(rig.Object{"extra_body": rig.Object{"mcp_servers": []rig.Object{entry}}}),
		rig.Ask("Go.").With(rig.Object{"tools": []rig.Object{{"type": "mcp", "authorization": marker}}}),
	} {
		reply := r.Chat(request)
		if reply.Status/100 != 4 {
			t.Errorf("%s got %d", request.JSON(), reply.Status)
		}
		rig.Lacks(t, "the reply", reply.Body, markerCore)
	}
	rig.Equal(t, "prompts", len(r.Model.Prompts()), 0)
	rig.Lacks(t, "the log", r.Logs(), markerCore)
}

func TestAVaultSecretGoesOnlyWhereItIsBound(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t)
	other := r.NewServer("other", rig.ServerOptions{}, rig.Helpdesk()...)
	origin := strings.TrimSuffix(desk.URL, "/mcp")
	rig.Must(r.Admin.PutSecret(t.Context(), "desk", api.SecretSpec{Value: marker, AllowedURLs: []string{desk.URL}, AllowedPrincipals: []string{r.App.ID}}))(t)
	rig.Must(r.Admin.PutSecret(t.Context(), "unshared", api.SecretSpec{Value: marker, AllowedURLs: []string{desk.URL}}))(t)
	using := func(secret, url string) rig.Object {
		return rig.Ask("Go.", desk.Entry(rig.Object{"vault_secret": secret, "url": url}))
	}
	for _, url := range []string{
		other.URL, origin, origin + "/mcp-admin", origin + "/mcp/../admin", origin + "/mcp/%2e%2e/admin", origin + "/mcp/..%2Fadmin",
		origin + "/MCP", origin + ":8443/mcp", origin + ".other.example.com/mcp", desk.URL + "?forward=" + other.URL,
	} {
		r.Chat(using("desk", url)).Fails(http.StatusForbidden, "vault_secret_not_allowed")
	}
	r.Chat(using("desk", desk.URL), "Authorization", "Bearer "+r.Admin.Key).Fails(http.StatusForbidden, "vault_secret_not_allowed")
	r.Chat(using("unshared", desk.URL)).Fails(http.StatusForbidden, "vault_secret_not_allowed")
	r.Chat(using("missing", desk.URL)).Fails(http.StatusForbidden, "vault_secret_not_allowed")
	rig.Equal(t, "connections made", r.Net.Dialled(), nil)

	desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		http.Redirect(w, req.HTTP, other.URL, http.StatusTemporaryRedirect)
		return true
	})
	r.Chat(using("desk", desk.URL+"/v2")).Fails(http.StatusFailedDependency, "mcp_server_unreachable")
	rig.Equal(t, "token within the binding", desk.Requests()[0].HTTP.Header.Get("Authorization"), "Bearer "+marker)
	rig.Equal(t, "requests after the redirect", len(other.Requests()), 0)
}
