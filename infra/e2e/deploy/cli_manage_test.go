package deploy_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// savedAs returns a text as editors and shells save it.
func savedAs(t *testing.T, text string) []string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return []string{
		text, "\ufeff" + crlf, strings.ReplaceAll(text, "\n", "\r"),
		rig.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf))(t),
		rig.Must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text))(t),
	}
}

func TestKeysAndExitStatuses(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := adminShell(t, r)
	reader := sh.with("TOOLGATE_ADMIN_KEY=" + sh.ok("keys", "create", "reader", "-p", "inventory:read", "--expires", "30d"))
	rig.Equal(t, "no servers", reader.ok("servers", "--json"), "[]\n")
	reader.fails(3, `"code":"permission_denied"`, "keys", "--json")
	twin := asJSON[api.CreatedKey](sh, "keys", "create", "reader", "--model", hostile)
	rig.Contains(t, "the list", sh.ok("keys"), "inventory:read", twin.ID)
	sh.fails(2, twin.ID, "keys", "revoke", "reader")
	sh.ok("keys", "revoke", twin.ID)
	sh.ok("keys", "revoke", "reader", "-r", "Done & dusted.")
	reader.fails(3, "", "servers")

	sh.fails(4, "there is no key", "keys", "revoke", hostile)
	sh.fails(2, "--expires", "keys", "create", "k", "--expires", "")
	sh.fails(2, `"code":"invalid_input"`, "keys", "--json", "--frob")
	sh.with("TOOLGATE_URL=").fails(2, "set TOOLGATE_URL", "keys")
	sh.behind(r, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) }).fails(7, "502", "keys")
	sh.behind(r, func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		http.Redirect(w, req, r.URL+req.URL.Path, http.StatusFound)
	}).fails(7, "302", "keys")
}

func TestSecretsAndModels(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := adminShell(t, r)
	desk := r.NewServer("desk", rig.ServerOptions{Tokens: []string{"desk-token-1"}}, rig.Helpdesk()...)
	sh.piping("old-token").ok("secrets", "put", "desk.token", "--url", desk.URL, "--principal", "app")
	sh.ok("integrations", "add", "desk", "--url", desk.URL, "--secret", "desk.token")
	sh.fails(1, "the run failed", "discover", "desk")
	for _, input := range savedAs(t, "desk-token-1\n") {
		rotated := asJSON[api.Secret](sh.piping(input), "secrets", "rotate", "desk.token")
		rig.Equal(t, "the principals", rotated.AllowedPrincipals, []string{r.App.ID})
		sh.ok("discover", "desk", "--dry-run")
	}
	for input, want := range map[string]string{" \n": "is empty", "a\nb": "more than one line", "caf\xe9": "not UTF-8", strings.Repeat("x", 1<<20): "over the limit"} {
		sh.piping(input).fails(2, want, "secrets", "rotate", "desk.token")
	}
	_, stderr := sh.run(2, "secrets", "put", "s", "hunter2", "--url", desk.URL)
	rig.Lacks(t, "the refusal", stderr, "hunter2")

	sh.piping("first-client-secret").ok("secrets", "put", "crm", "--url", desk.URL, "--token-url", desk.URL+"/token", "--client-id", "c", "--scope", "a")
	rig.Equal(t, "the client", asJSON[api.Secret](sh.piping("second-client-secret"), "secrets", "rotate", "crm").OAuth.Scopes, []string{"a"})
	sh.ok("secrets", "revoke", "crm")
	rig.Contains(t, "the list", sh.ok("secrets"), "oauth", "desk.token")
	sh.ok("secrets", "delete", "crm")
	sh.fails(4, "crm", "secrets", "delete", "crm")

	sh.ok("models", "add", "small", "--provider", "openai", "--url", r.Model.URL, "--fallback", rig.ModelName)
	route := asJSON[api.ModelRoute](sh, "models", "update", "small", "--upstream", "tiny", "--fallback", "")
	rig.Equal(t, "the route", route.ModelRouteSpec, api.ModelRouteSpec{Name: "small", Provider: "openai", BaseURL: r.Model.URL, UpstreamModel: "tiny"})
	sh.fails(2, "choose a --model", "chat", "Hello.")
	sh.ok("models", "delete", "small")
	rig.Lacks(t, "the list", sh.ok("models"), "small")
}

func TestFromAURLToAContainedServer(t *testing.T) {
	t.Parallel()
	r, desk := rigWithHelpdesk(t)
	sh := adminShell(t, r)
	sh.ok("integrations", "add", "desk", "--url", desk.URL)
	rig.Contains(t, "the dry run", sh.ok("discover", "desk", "--dry-run"), "changed nothing", "tools added 3")
	sh.fails(4, "no MCP server", "servers", "show", "desk")
	rig.Equal(t, "tools", asJSON[api.Run](sh, "discover", "desk").Counters.ToolsAdded, 3)
	read := asJSON[api.Server](sh, "servers", "show", "desk").CapabilityHash
	sh.piping("y\n").fails(2, "--hash", "servers", "approve", "desk", "-r", "Read.", "--hash", "")
	sh.ok("servers", "approve", desk.URL, "-r", "Read.", "--hash", read)

	desk.Add(rig.Tool{Name: "search_tickets", Description: "Search\nHash  forged " + hostile})
	sh.ok("discover", "desk")
	shown := sh.ok("servers", "show", "desk")
	rig.Contains(t, "the review", shown, "- Search tickets.", "+ Search", `\u202e`, "unknown, changed", r.Registered("desk").CapabilityHash)
	rig.Lacks(t, "the review", shown, "\nHash  forged")
	rig.Contains(t, "the JSON", asJSON[api.DefinedTool](sh, "tools", "show", "desk.search_tickets").Description, hostile)
	sh.fails(5, "changed since", "servers", "approve", "desk", "-r", "Read.", "--hash", read)

	change := asJSON[[]api.Finding](sh, "findings", "--server", "desk", "--kind", api.FindingChange)[0].ID
	sh.ok("findings", "dismiss", change, "-r", hostile)
	rig.Contains(t, "the finding", sh.ok("findings", "show", change), "dismissed", `\u001b[2J`)
	rig.Lacks(t, "open findings", sh.ok("findings"), change)
	rig.Contains(t, "all findings", sh.ok("findings", "--status", "all"), change)

	sh.ok("tools", "reclassify", "desk.get_ticket", "admin", "-r", "It is.")
	sh.ok("tools", "block", "desk.get_ticket", "-r", "It is.")
	rig.Contains(t, "the tools", sh.ok("tools", "--server", "desk", "--class", "admin"),
		"desk.get_ticket  admin  reads outside, reads private  blocked")
	rig.Contains(t, "the server", sh.ok("servers", "quarantine", "desk", "-r", "Odd."), "quarantined, blocked")
	rig.Equal(t, "blocked", asJSON[api.Server](sh, "servers", "unblock", "desk", "-r", "Watched.").Blocked, false)

	updated := asJSON[api.Integration](sh, "integrations", "update", "desk", "--config", "tool_prefix=help", "--every", "0")
	rig.Equal(t, "the URL", updated.Config.Text("url"), desk.URL)
	rig.Equal(t, "runs", len(asJSON[[]api.Run](sh, "integrations", "runs", "desk")), 3)
	sh.ok("integrations", "delete", "desk")
	rig.Equal(t, "integrations", sh.ok("integrations"), "")
}

func TestPolicies(t *testing.T) {
	t.Parallel()
	r, desk := rigWithHelpdesk(t)
	r.Model.Plays(rig.Use("desk__get_ticket", `{"id":"SUP-1"}`), rig.Say{Text: "Read."})
	r.Chat(rig.Ask("Read it.", desk.Entry())).OK()
	sh := adminShell(t, r)
	const policy = "// Nothing may run, café or not.\nforbid (principal, action, resource);\n"
	rig.Contains(t, "the simulation", sh.ok("policies", "simulate", sh.save("stop.cedar", policy)), "change 1 of 1", "get_ticket")
	sh.fails(4, "stop", "policies", "show", "stop")
	for _, text := range savedAs(t, policy) {
		rig.Equal(t, "the version", asJSON[api.Policy](sh, "policies", "put", sh.save("stop.cedar", text)).Version, 1)
	}
	rig.Equal(t, "the text", sh.ok("policies", "show", "stop"), policy)
	for _, text := range savedAs(t, "// A slip.\nforbid (principal, action, resource)\nwhen { context.tool.nope == 1 };\n") {
		sh.fails(2, "toolgate: bad.cedar:3:", "policies", "put", sh.save("bad.cedar", text))
	}
	sh.fails(2, "is empty", "policies", "simulate", sh.save("stop.cedar", "\ufeff"))
	sh.piping(policy+"\n").fails(5, "", "policies", "put", "-", "--id", "stop", "--if-version", "0")
	sh.ok("policies", "delete", "stop", "--dry-run")
	rig.Contains(t, "the list", sh.ok("policies"), "stop", "POL-005")
	sh.ok("policies", "delete", "stop")
	rig.Lacks(t, "the list", sh.ok("policies"), "stop")
}

func TestAnExportIsWholeOrAbsent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := adminShell(t, r)
	paged := func(failLater bool) shell {
		return sh.behind(r, func(w http.ResponseWriter, req *http.Request, gateway http.Handler) {
			if strings.HasSuffix(req.URL.Path, "/export") && req.URL.RawQuery == "" {
				req.URL.RawQuery = "limit=2"
			} else if failLater && req.URL.RawQuery != "" {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			gateway.ServeHTTP(w, req)
		})
	}
	paged(true).fails(7, "502", "export", "first")
	rig.Equal(t, "files after a failure", len(rig.Must(os.ReadDir(sh.dir))(t)), 0)

	_, next, _ := strings.Cut(paged(false).ok("export", "first/"), "toolgate ")
	rig.Contains(t, "the command that it printed", sh.ok(strings.Fields(next)...), "Verified")
	sh.fails(5, "exists", "export", "first")
	second := asJSON[struct {
		Log     string
		Records int
	}](sh, "export", filepath.Join("2030", "second"))
	verified := asJSON[struct{ Records int }](sh, "verify", second.Log, "--key", "first/key.json", "--since", "first/checkpoint.txt")
	rig.Equal(t, "records", verified.Records, second.Records)
}
