package deploy_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// A connectorProcess is a `toolgate tunnel` that the gateway has taken in.
type connectorProcess struct {
	t       *testing.T
	process *exec.Cmd
	log     *bufio.Reader
}

// connectorShell has a new tunnel's token, and a file mcp.json with the server notes.
func connectorShell(t *testing.T, r *rig.Rig) shell {
	token := r.NewTunnel("office").Token
	sh := shell{t: t, dir: t.TempDir()}.with("TOOLGATE_URL="+r.URL, "TOOLGATE_TUNNEL_TOKEN="+token)
	sh.save("mcp.json", clientFile(t, rig.Object{"notes": notebook(t)}))
	return sh
}

func (s shell) startConnector() connectorProcess {
	s.t.Helper()
	c := connectorProcess{t: s.t, process: s.command("tunnel", "--config", "mcp.json")}
	c.log = bufio.NewReader(rig.Must(c.process.StderrPipe())(s.t))
	check.Must(s.t, c.process.Start())
	check.Cleanup(s.t, func() { _ = c.process.Process.Kill(); _ = c.process.Wait() })
	for line := ""; !strings.Contains(line, "msg=connected"); s.t.Log(line) {
		line = rig.Must(c.log.ReadString('\n'))(s.t)
	}
	return c
}

// wait returns the exit status, and the rest of the log.
func (c connectorProcess) wait() (int, string) {
	rest := rig.Must(io.ReadAll(c.log))(c.t)
	_ = c.process.Wait()
	return c.process.ProcessState.ExitCode(), string(rest)
}

func TestTheConnectorServesItsFileUntilASignal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := connectorShell(t, r)
	key := r.NewKey(api.KeySpec{Name: "editor", Permissions: []api.Permission{api.ToolsCall}}).Secret
	config := api.Config{"url": []byte(`"tunnel://office/notes"`)}
	spec := api.IntegrationSpec{Kind: api.KindMCP, Name: "notes", Config: config}
	integration := rig.Must(r.Admin.CreateIntegration(t.Context(), spec))(t)
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		connector := sh.startConnector()
		r.Discover(integration.ID)
		r.PatchServer("notes", rig.Object{"trust_state": "approved"})
		setup := r.CallMCP(key, "notes__get_setup", "{}")
		rig.Equal(t, "the call", setup.Verdict(), "allow ok")
		rig.Lacks(t, "the program's environment", setup.Text(), "TOOLGATE")

		check.Must(t, connector.process.Process.Signal(signal))
		status, log := connector.wait()
		rig.Equal(t, "the status", status, 0)
		rig.Lacks(t, "the log", log, "sk_live_", "level=WARN", "level=ERROR")
		rig.Equal(t, "the tunnel", rig.Get[api.Tunnel](r, "/tunnels/office").Status(), "offline")
	}
}

func TestARevokedTokenEndsTheConnector(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := connectorShell(t, r)
	rig.Must(api.RevokeTunnel.Call(t.Context(), r.Admin, api.NamedRemoval{Name: "office"}))(t)
	sh.fails(3, "revoked", "tunnel", "--config", "mcp.json")
}

func TestTheConnectorRefusesABadStart(t *testing.T) {
	t.Parallel()
	sh := connectorShell(t, rig.New(t))
	serve := []string{"tunnel", "--config", "mcp.json"}
	sh.with("TOOLGATE_URL=http://gateway.invalid").fails(2, "TOOLGATE_URL must use https", serve...)
	sh.with("TOOLGATE_URL=").fails(2, "set TOOLGATE_URL", serve...)
	sh.with("TOOLGATE_TUNNEL_TOKEN=a-key").fails(2, "is not a tunnel's token", serve...)
	sh.fails(2, "--max-processes must be at least 1", append(serve, "--max-processes", "0")...)
	sh.fails(2, "none.json", "tunnel", "--config", "none.json")

	sh.save("mcp.json", `{"mcpServers": {
		"good": {"command": "x"},
		"greedy": {"command": "x", "args": ["${TOOLGATE_TUNNEL_TOKEN}"]},
		"lost": {}}}`)
	_, stderr := sh.run(2, serve...)
	rig.Contains(t, "the faults", stderr, `mcp.json, line 3, server "greedy"`, `mcp.json, line 4, server "lost"`)
}

func TestCheckShowsAFileWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	sh := shell{t: t, dir: t.TempDir()}
	sh.save("mcp.json", `{"mcpServers": {
		"db\u202e": {"command": "uvx", "args": ["--key", "hunter2"], "env": {"PASSWORD": "hunter2"}, "timeout": 5},
		"wiki": {"url": "https://u:hunter2@wiki.example/hunter2?k=hunter2", "headers": {"X-Key": "hunter2"}}}}`)
	stdout, stderr := sh.run(0, "tunnel", "--config", "mcp.json", "--check")
	rig.Contains(t, "the table", stdout, "uvx (arguments: 2)", "PASSWORD", "https://wiki.example ", "X-Key")
	rig.Contains(t, "the notes", stderr, "timeout")
	rig.Lacks(t, "the output", stdout+stderr+sh.ok("tunnel", "--config", "mcp.json", "--check", "--json"), "hunter2")
}
