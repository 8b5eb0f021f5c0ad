package deploy_test

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/infra/local/demo"
	"toolgate/shared/api"
	"toolgate/shared/vault"
)

func TestASlipInTheCommandLineIsStatus2(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := adminShell(t, r)
	sh.save("file", "text")
	for line, message := range map[string]string{
		"dev --model x":                               "--model needs --model-url",
		"dev --model-url " + r.URL:                    "--model-url needs --model",
		"dev --provider openai":                       "OPENAI_API_KEY",
		"dev --model x --model-url nowhere":           "--model-url: ",
		"dev --model x --model-url http://0.0.0.0:1/": "--model-url: ",
		"dev --addr 8787":                             "--addr",
		"dev --addr 127.0.0.1:87870":                  "--addr",
		"dev --allow-host localhost":                  "--allow-host: ",
		"dev --data file":                             "--data: ",
		"init --stack=":                               "need a name",
		"init --stack s --org=":                       "need a name",
		"init --stack s --url nowhere":                "--url must be",
		"classify absent.json":                        "absent.json",
		"classify .":                                  "directory",
		"policies put absent.cedar":                   "absent.cedar",
		"export file/below":                           "not a directory",
	} {
		sh.fails(2, message, strings.Fields(line)...)
	}
	sh.with("AWS_PROFILE=absent").fails(2, "absent", "init", "--stack", "s")
	sh.with("TOOLGATE_ADMIN_KEY=sk_live_a\nb").fails(2, "on one line", "keys")
	_, err := os.Stat(filepath.Join(sh.dir, ".toolgate"))
	rig.Equal(t, "dev made no directory", os.IsNotExist(err), true)
}

func TestWhatDoesNotExistIsStatus4(t *testing.T) {
	t.Parallel()
	sh := adminShell(t, rig.New(t))
	for _, line := range []string{
		"servers approve nosuch -r x", "servers approve nosuch -r x --hash h", "servers secret nosuch s -r x", "tools block nosuch -r x",
		"secrets rotate nosuch", "models update nosuch", "integrations update nosuch", "discover nosuch", "keys revoke nosuch", "policies delete nosuch",
	} {
		sh.fails(4, "nosuch", strings.Fields(line)...)
	}
}

func TestVersionNeedsNoGateway(t *testing.T) {
	t.Parallel()
	// The tests' build has no stamp of its commit.
	rig.Equal(t, "the version", shell{t: t, dir: t.TempDir()}.ok("--version"), "toolgate (devel) "+runtime.Version()+" "+runtime.GOOS+"/"+runtime.GOARCH+"\n")
}

func TestChatSaysInItsOwnTermsWhatToChange(t *testing.T) {
	t.Parallel()
	g, sh := startDemo(t)
	const question = "Who owns SUP-4412?"
	named := "helpdesk=" + g.URL + demo.HelpdeskPath
	for _, c := range []struct {
		status      int
		flags, want string
	}{
		{2, "-s helpdesk", "-s helpdesk=URL, or register it with `toolgate integrations add helpdesk --url URL`"},
		{3, "-s " + named + " --secret helpdesk=nosuch", `the --secret of "helpdesk" is missing`},
		{2, "-s " + named + " -s " + named, "give each its own, with -s NAME=URL"},
		{4, "-m nosuch", "`toolgate models add`"},
	} {
		_, stderr := sh.run(c.status, append([]string{"chat", question}, strings.Fields(c.flags)...)...)
		rig.Contains(t, c.flags, stderr, c.want)
		rig.Lacks(t, c.flags, stderr, "mcp_servers", "vault_secret", "/v1/")
	}
	rig.Contains(t, "the manual", string(rig.Must(os.ReadFile("../../../docs/cli.md"))(t)), "-s helpdesk=$TOOLGATE_URL"+demo.HelpdeskPath+" --secret helpdesk="+demo.SecretName)
	rig.Contains(t, "the answer", sh.ok("chat", question, "-s", named, "--secret", "helpdesk="+demo.SecretName), "Priya")
}

func TestChatAsksForAModelBehindAWildcardRoute(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := adminShell(t, r).with("TOOLGATE_API_KEY=" + r.App.Secret)
	sh.ok("models", "update", rig.ModelName, "--name", "*", "--upstream", "")
	_, stderr := sh.run(2, "chat", "Hello.")
	rig.Contains(t, "the error", stderr, "give --model NAME", "(*)")
	rig.Lacks(t, "the error", stderr, "models add")
	sh.with("TOOLGATE_ADMIN_KEY=").fails(2, "give a --model", "chat", "Hello.")
}

func TestAServersSecretThatTheCallerMayNotUse(t *testing.T) {
	t.Parallel()
	r, desk := rigWithHelpdesk(t)
	r.Discover(r.Integrate(desk))
	sh := adminShell(t, r)
	set := func(sh shell, flags ...string) string {
		adminShell(t, r).piping("desk-token-1").ok(append([]string{"secrets", "put", "hush", "--url", desk.URL}, flags...)...)
		_, stderr := sh.run(0, "servers", "secret", "desk", "hush", "-r", "For chat.")
		return stderr
	}
	controller := r.NewKey(api.KeySpec{Name: "controller", Permissions: []api.Permission{api.InventoryRead, api.InventoryControl, api.ToolsCall}})
	rig.Equal(t, "for all", set(sh, "--principal", "*"), "")
	rig.Contains(t, "for one", set(sh, "--principal", "app"), "Only these may use hush", r.App.ID)
	rig.Contains(t, "without vault:write", set(sh.with("TOOLGATE_ADMIN_KEY="+controller.Secret)), "unless its key is a principal of hush")
	rig.Contains(t, "for none", set(sh), "no key may use hush", "--principal")

	const refusal = `is registered with a vault secret that this caller cannot use`
	_, unshared := sh.run(3, "chat", "-s", "desk", "Who?")
	rig.Contains(t, "chat", unshared, `"desk" `+refusal, "toolgate servers show desk")
	call := r.Do(http.MethodPost, "/mcp", controller.Secret, []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"desk.get_ticket","arguments":{"id":"SUP-1"}}}`),
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	rig.Contains(t, "/mcp", call.Body, refusal)
	rig.Lacks(t, "the refusals", unshared+call.Body, "hush", "vault_secret names")
	set(sh, "--principal", "*")
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "vault" {
			return vault.ErrNoValue
		}
		return do()
	})
	_, lost := sh.run(3, "chat", "-s", "desk", "Who?")
	rig.Equal(t, "the refusal once the value is lost", lost, unshared)
	r.Storage.Around(nil)
	for _, end := range []string{"revoke", "delete"} {
		sh.ok("secrets", end, "hush")
		_, stderr := sh.run(3, "chat", "-s", "desk", "Who?")
		rig.Equal(t, "the refusal after "+end, stderr, unshared)
	}
}
