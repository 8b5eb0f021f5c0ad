package deploy_test

import (
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local"
	"toolgate/infra/local/demo"
	"toolgate/shared/api"
)

func startDemo(t *testing.T) (*local.Gateway, shell) {
	sh := shell{t: t, dir: t.TempDir()}
	g := rig.Must(local.Start(t.Context(), local.Config{Addr: "127.0.0.1:0", Data: filepath.Join(sh.dir, ".toolgate"), Demo: true, Log: slog.New(slog.DiscardHandler)}))(t)
	check.Cleanup(t, func() { _ = g.Close() })
	return g, sh.with("TOOLGATE_URL="+g.URL, "TOOLGATE_ADMIN_KEY="+g.AdminKey)
}

func TestTheDemoPassesTheDoctor(t *testing.T) {
	t.Parallel()
	_, sh := startDemo(t)
	sh.doctor(0)
}

func TestTheDemosModelSearchesForADeferredTool(t *testing.T) {
	t.Parallel()
	g, _ := startDemo(t)
	ask := func(question string, server rig.Object) string {
		server = server.With(rig.Object{"name": "helpdesk", "url": g.URL + demo.HelpdeskPath, "vault_secret": demo.SecretName, "defer_loading": true})
		client := api.Client{URL: g.URL, Key: g.APIKey, HTTP: http.DefaultClient}
		resp, err := client.Open(t.Context(), http.MethodPost, "/v1/chat/completions", rig.Ask(question, server).With(rig.Object{"model": demo.ModelName}))
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		return string(rig.Must(io.ReadAll(resp.Body))(t))
	}
	rig.Contains(t, "reading", ask("Who owns SUP-4412?", rig.Object{}), "assigned to Priya")
	rig.Contains(t, "searching", ask("What is Mei working on?", rig.Object{}), "SUP-4420")
	rig.Contains(t, "closing", ask("Close SUP-4412.", rig.Object{}), `"type":"mcp_approval"`, "close_ticket")
	reply := ask("Close SUP-4412.", rig.Object{"allowed_tools": []string{"get_ticket"}})
	rig.Contains(t, "a tool that no search finds", reply, "close_ticket, which this request does not offer")
	rig.Lacks(t, "a tool that no search finds", reply, "max_rounds")
}

func TestTheManualsFirstCallAtMCPWorks(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		outside.Missing(t, "curl")
	}
	_, sh := startDemo(t)
	script := regexp.MustCompile("(?s)```sh\n(.*?)```").FindSubmatch(rig.Must(os.ReadFile("../../../docs/mcp.md"))(t))[1]
	// There is no terminal here at which to say yes, so the hash is given instead.
	script = regexp.MustCompile(`servers approve helpdesk`).ReplaceAllLiteral(script, []byte(`servers approve helpdesk --hash "$(toolgate servers show helpdesk | sed -n 's/^Hash *//p')"`))
	c := exec.CommandContext(t.Context(), "sh", "-ec", string(script))
	bin := filepath.Dir(outside.Program(t, "infra/toolgate"))
	c.Dir, c.Env = sh.dir, []string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")}
	output, err := c.CombinedOutput()
	rig.Equal(t, string(output), err, nil)
	rig.Contains(t, "the output", string(output), "is now approved", `"decision":"allow"`, `"assignee":"Priya"`)
}
