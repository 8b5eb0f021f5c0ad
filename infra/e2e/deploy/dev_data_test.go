package deploy_test

import (
	"bufio"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
)

// devIn runs dev as the README does, with no --data, and returns all that it has printed once it is ready.
func devIn(sh shell) string {
	d := &dev{Rig: &rig.Rig{T: sh.t}, process: sh.command("dev", "--addr", "127.0.0.1:0", "--config", "mcp.json")}
	d.stdout = bufio.NewReader(rig.Must(d.process.StdoutPipe())(sh.t))
	check.Must(sh.t, d.process.Start())
	return d.until("Ready.") + d.stop(os.Interrupt)
}

func TestDevKeepsItsKeysWhereNoServerIsPointed(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	start := func(project string) (envFile string) {
		sh := shell{t: t, dir: project}.with("HOME=" + home)
		sh.save("mcp.json", clientFile(t, rig.Object{"here": notebook(t, "."), "wide": notebook(t, "${userHome}")}))
		printed := devIn(sh)
		rig.Contains(t, "the output", printed, "wide: not started: argument 2 of", "holds the gateway's keys")
		rig.Lacks(t, "the output", printed, "here: not started")
		rig.Equal(t, "the project's files", len(rig.Must(os.ReadDir(project))(t)), 1)
		return regexp.MustCompile(`\n  \. '(.*)'\n`).FindStringSubmatch(printed)[1]
	}
	project := t.TempDir()
	first := start(project)
	rig.Equal(t, first+" is in the home", strings.HasPrefix(first, home), true)
	rig.Contains(t, "the env file", string(rig.Must(os.ReadFile(first))(t)), "TOOLGATE_ADMIN_KEY=")
	rig.Equal(t, "the same project's", start(project), first)
	rig.Equal(t, "another project shares it", start(t.TempDir()) == first, false)
}

func TestDevIsReadyWithoutASlowServer(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	file, release := filepath.Join(data, ".mcp.json"), filepath.Join(data, "release")
	script := `until [ -e "$0" ]; do sleep 0.1; done; exec "$@"`
	slow := rig.Object{
		"command": "/bin/sh", "args": []string{"-c", script, release, rig.Must(os.Executable())(t), serveStdio},
		"env": rig.Object{"PATH": "/usr/bin:/bin"},
	}
	check.Must(t, os.WriteFile(file, []byte(clientFile(t, rig.Object{"slow": slow})), 0o600))
	d := startDev(t, data, nil, "--config", file)
	rig.Contains(t, "the start", d.until("Ready."), "\nslow: still starting.\n")
	rig.Must(d.Admin.ModelRoutes(t.Context()))(t)
	check.Must(t, os.WriteFile(release, nil, 0o600))
	rig.Contains(t, "the report", d.until("slow: "), "slow: 2 tools, not approved yet.")
	rig.Contains(t, "the log", d.stop(os.Interrupt), "level=INFO")
}

func TestTheConnectorPassesOverTheGatewaysOwnEntry(t *testing.T) {
	t.Parallel()
	sh := shell{t: t, dir: t.TempDir()}.with("TOOLGATE_URL=https://gateway.invalid")
	sh.save("mcp.json", `{"servers": {"db": {"command": "x", "env": {"PASSWORD": "k9$HUNTER2!x"}},
		"own": {"command": "npx", "args": ["mcp-remote", "https://gateway.invalid/mcp", "${input:key}"]}}}`)
	status, stdout, stderr := sh.try("tunnel", "--config", "mcp.json", "--check")
	rig.Equal(t, "the status", status, 0)
	rig.Contains(t, "the table", strings.Join(strings.Fields(stdout), " "), "own off")
	rig.Contains(t, "the notes", stderr, `line 1, server "db": PASSWORD has a $NAME`)
	rig.Lacks(t, "the notes", stderr, "HUNTER2")
}
