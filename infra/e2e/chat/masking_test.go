package chat_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestOrdinaryHeadersAlterNothing(t *testing.T) {
	t.Parallel()
	const (
		schema = `{"type":"object","properties":{"env":{"type":"string","enum":["production","staging"]}}}`
		result = `{"account":12345678,"production":"3 pull_requests are open in production"}`
	)
	r := rig.New(t)
	code := r.NewServer("code", rig.ServerOptions{},
		rig.Tool{Name: "list_pull_requests", Schema: schema, Run: func(string) string { return result }},
		rig.Tool{Name: "close_pull_requests", Description: "Close them in production.", Schema: schema})
	r.Discover(r.Integrate(code))
	r.PatchServer("code", object{"trust_state": "approved"})

	const inProduction = `{"env":"production"}`
	r.Model.Plays(
		rig.Use("code__list_pull_requests", inProduction, "code__close_pull_requests", inProduction),
		rig.Say{Text: "Done."})
	headers := object{"X-Environment": "production", "X-Account-Id": "12345678", "X-MCP-Toolsets": "pull_requests"}
	reply := r.Chat(rig.Ask("Go.", code.Entry(object{"headers": headers, "require_approval": "never"}))).OK()
	r.Jobs.Wait()

	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"list_pull_requests ok", "close_pull_requests ok"})
	rig.Equal(t, "the result", r.Model.Last().Results()[0], result)
	rig.Lacks(t, "the prompt", r.Model.Last().Body, "[redacted]")
	rig.Equal(t, "trust", r.Registered("code").TrustState, api.TrustApproved)
}

func TestACredentialIsMaskedWhereverItWasSent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{},
		rig.Tool{Name: "get_status", Run: func(string) string { return "reporting signed in with " + markerCore }})
	login := base64.StdEncoding.EncodeToString([]byte("reporting:" + markerCore))
	for _, entry := range []object{
		{"headers": object{"Authorization": "Basic " + login}},
		{"headers": object{"X-Database-Url": "postgres://reporting:" + markerCore + "@db.example.com/orders"}},
		{"headers": object{"X-Config": `{"user":"reporting","password":"` + markerCore + `"}`}},
		{"headers": object{"Cookie": "team=reporting; sid=" + markerCore}},
		{"authorization_token": "reporting:" + markerCore},
		{"url": desk.URL + "?view=reporting&code=" + markerCore},
		{"url": desk.URL + "/reporting/s/" + markerCore},
	} {
		r.Model.Plays(rig.Use("desk__get_status", `{}`), rig.Say{Text: "Done."})
		r.Chat(rig.Ask("Go.", desk.Entry(entry))).OK()
		rig.Equal(t, fmt.Sprint(entry), r.Model.Last().Results(), []string{"reporting signed in with [redacted]"})
	}
}

func TestASecretThatIsAWordBreaksNoToolAtAnyDoor(t *testing.T) {
	t.Parallel()
	const word = "text"
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{Tokens: []string{word}}, rig.Tool{
		Name: "get-text", Schema: `{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`,
		Run: func(string) string { return "You sent Bearer " + word },
	})
	approveWithSecret(r, desk, word)
	const arguments, want = `{"text":"a"}`, "You sent Bearer [redacted]"

	r.Model.Plays(rig.Use("desk__get-text", arguments), rig.Say{Text: "Done."})
	r.Chat(rig.Ask("Go.", desk.Entry())).OK()
	rig.Equal(t, "in chat", r.Model.Last().Results(), []string{want})
	rig.Equal(t, "at /mcp", r.CallMCP(r.Admin.Key, "desk.get-text", arguments).Text(), want)
}

// approveWithSecret does what a new user does: it stores a secret, adds an integration, discovers and approves.
func approveWithSecret(r *rig.Rig, server *rig.Server, token string) {
	r.PutSecret(server.Name, token, server.URL)
	ref := object{"provider": "aws_secrets_manager", "path": server.Name}
	r.Discover(r.Integrate(server, object{"credential_ref": ref}))
	r.PatchServer(server.Name, object{"trust_state": "approved"})
}

func TestARegisteredURLGetsItsServersSecretInEveryDialect(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := r.NewServer("desk", rig.ServerOptions{Tokens: []string{marker}}, rig.Helpdesk()...)
	approveWithSecret(r, desk, marker)
	for _, more := range []object{{}, {"headers": object{"X-MCP-Toolsets": "tickets"}}} {
		for path, request := range map[string]object{
			"/v1/chat/completions": rig.Ask("Go.", desk.Entry(more)),
			"/v1/messages":         askMessages(desk.Entry(more)),
			"/v1/responses":        askResponses(mcpTool(desk, more, object{"require_approval": "never"})),
		} {
			r.Model.Plays(rig.Use("desk__get_ticket", ticket), rig.Say{Text: "Done."})
			rig.Equal(t, path, r.Do(http.MethodPost, path, r.App.Secret, request.JSON()).Status, http.StatusOK)
			rig.Contains(t, path, strings.Join(r.Model.Last().Results(), ""), "Priya owns it")
		}
	}

	before := len(desk.Requests())
	for _, other := range []object{{"url": desk.URL + "/south"}, {"headers": object{"X-Api-Key": "their-own"}}} {
		r.Chat(rig.Ask("Go.", desk.Entry(other))).Fails(http.StatusFailedDependency, "mcp_server_unauthorized")
	}
	for _, request := range desk.Requests()[before:] {
		rig.Equal(t, "the secret that was sent", request.HTTP.Header.Get("Authorization"), "")
	}
}
