package deploy_test

import (
	"bufio"
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/infra/local/demo"
)

var envFile = regexp.MustCompile(`^export TOOLGATE_URL=(http://127\.0\.0\.1:[1-9][0-9]*)\n` +
	`export TOOLGATE_ADMIN_KEY=(sk_live_\w+)\nexport TOOLGATE_API_KEY=(sk_live_\w+)\n` +
	`(?:export TOOLGATE_MCP_KEY=sk_live_\w+\n)?$`)

// A dev is a running `toolgate dev`.
type dev struct {
	*rig.Rig

	process *exec.Cmd
	stdout  *bufio.Reader
	first   string // Its first line, which it prints once it is ready.
	stderr  bytes.Buffer
}

func devArgs(data string, flags ...string) []string {
	return append([]string{"dev", "--addr", "127.0.0.1:0", "--data", data}, flags...)
}

func startDev(t *testing.T, data string, env []string, flags ...string) *dev {
	t.Helper()
	d := &dev{process: command(t, env, outside.Program(t, "infra/toolgate"), devArgs(data, flags...)...)}
	d.stdout, d.process.Stderr = bufio.NewReader(rig.Must(d.process.StdoutPipe())(t)), &d.stderr
	if err := d.process.Start(); err != nil {
		t.Fatal(err)
	}
	check.Cleanup(t, func() {
		_ = d.process.Process.Kill()
		if _ = d.process.Wait(); t.Failed() {
			t.Logf("dev's standard error:\n%s", &d.stderr)
		}
	})
	d.first = rig.Must(d.stdout.ReadString('\n'))(t)
	text := rig.Must(os.ReadFile(filepath.Join(data, "env")))(t)
	found := envFile.FindStringSubmatch(string(text))
	if found == nil {
		t.Fatalf("the env file is:\n%s", text)
	}
	d.Rig = client(t, found[1], found[2], found[3])
	return d
}

// stop requires a clean end, and returns all that was printed.
func (d *dev) stop(signal os.Signal) string {
	d.T.Helper()
	rig.Equal(d.T, "signalling", d.process.Process.Signal(signal), nil)
	return d.wait()
}

func (d *dev) wait() string {
	d.T.Helper()
	rest := rig.Must(io.ReadAll(d.stdout))(d.T)
	if err := d.process.Wait(); err != nil {
		d.T.Errorf("dev ended with %v", err)
	}
	return d.first + string(rest) + d.stderr.String()
}

// pasted returns the commands that dev prints before the first line that begins with until.
func (d *dev) pasted(until string) []string {
	var text string
	for line := ""; !strings.HasPrefix(line, until); line = rig.Must(d.stdout.ReadString('\n'))(d.T) {
		text += line
	}
	return regexp.MustCompile(`(?m)(^  .*\n)+`).FindAllString(text, -1)
}

func (d *dev) askDemo(question string) rig.Object {
	return rig.Ask(question, rig.Object{"name": "helpdesk", "url": d.URL + demo.HelpdeskPath, "vault_secret": demo.SecretName}).With(rig.Object{"model": demo.ModelName})
}

func runScript(t *testing.T, script string) string {
	t.Helper()
	if _, err := exec.LookPath("curl"); err != nil {
		outside.Missing(t, "curl")
	}
	o := run(t, command(t, nil, "sh", "-ec", script))
	if o.code != 0 {
		t.Fatalf("%s\ngave %+v", script, o)
	}
	return o.stdout
}

func TestDevKeepsItsKeysInPrivateFiles(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), "new", "data")
	d := startDev(t, data, nil, "--demo")
	rig.Contains(t, "the first line", d.first, d.URL)
	for name, want := range map[string]fs.FileMode{".": 0o700, "env": 0o600, "vault.json": 0o600, "tables.db": 0o600} {
		rig.Equal(t, "the mode of "+name, rig.Must(os.Stat(filepath.Join(data, name)))(t).Mode().Perm(), want)
	}
	d.Do(http.MethodGet, "/api/v1/keys", d.Admin.Key, nil).OK()
	d.Do(http.MethodGet, "/api/v1/keys", d.App.Secret, nil).Fails(http.StatusForbidden, "permission_denied")
	d.Do(http.MethodGet, "/elsewhere", "", nil).Fails(http.StatusNotFound, "not_found")
	d.Chat(rig.Ask("Hello.", rig.Object{"name": "helpdesk", "url": d.URL + demo.HelpdeskPath}).With(rig.Object{"model": demo.ModelName})).
		Fails(http.StatusFailedDependency, "mcp_server_unauthorized")

	rig.Lacks(t, "the output", d.stop(os.Interrupt), "sk_live_")
}

func TestTheDemosPrintedRequestsWork(t *testing.T) {
	t.Parallel()
	d := startDev(t, filepath.Join(t.TempDir(), "someone's $data"), nil, "--demo")
	commands := d.pasted(`The model "demo" is a script`)
	if len(commands) != 4 {
		t.Fatalf("want the env file and three requests, got %q", commands)
	}
	load, read, pause, approve := commands[0], commands[1], commands[2], commands[3]

	rig.Contains(t, "reading", runScript(t, load+read), "[Scripted demo model]", "is open, assigned to Priya and due Friday")
	paused := runScript(t, load+pause)
	rig.Contains(t, "the pause", paused, `"type":"mcp_approval"`)
	rig.Contains(t, "reading while paused", runScript(t, load+read), "is open")
	id := regexp.MustCompile(`"(call_\w+)"`).FindStringSubmatch(paused)[1]
	rig.Contains(t, "approving", runScript(t, load+strings.Replace(approve, "CALL_ID", id, 1)), `"status":"ok"`, "is closed")
	rig.Contains(t, "reading again", runScript(t, load+read), "is closed")
}

func TestTheDemoSearchesAndStreams(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		d := startDev(t, t.TempDir(), nil, "--demo")
		reply := d.Chat(d.askDemo("List my open urgent tickets.").With(mode)).OK()
		rig.Equal(t, "outcomes", reply.Outcomes(), []string{"search_tickets ok"})
		rig.Equal(t, "tickets", regexp.MustCompile(`SUP-\d+`).FindAllString(reply.Content, -1), []string{"SUP-4412", "SUP-4420"})
		rig.Equal(t, "no such ticket", d.Chat(d.askDemo("Who owns SUP-1?").With(mode)).OK().Outcomes(), []string{"get_ticket error"})
	})
}

func TestAPauseSurvivesARestart(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	before := startDev(t, data, nil, "--demo")
	ask := before.askDemo("Close SUP-4412.")
	pause := before.Chat(ask)
	before.stop(syscall.SIGTERM)

	after := startDev(t, data, nil, "--demo", "--addr", strings.TrimPrefix(before.URL, "http://"))
	rig.Equal(t, "keys", []string{after.Admin.Key, after.App.Secret}, []string{before.Admin.Key, before.App.Secret})
	reply := after.Chat(ask.Then(pause.Message(), rig.Approve(pause.Paused(1)[0].ID, true))).OK()
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"close_ticket ok"})
}

func TestARestartMendsTheDemoAndRevokedKeys(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	before := startDev(t, data, nil, "--demo")
	rig.Must(before.Admin.RevokeSecret(t.Context(), demo.SecretName, ""))(t)
	keys := before.Do(http.MethodGet, "/api/v1/keys", before.Admin.Key, nil).OK().Body
	rig.Must(before.Admin.RevokeKey(t.Context(), regexp.MustCompile(`"id":"(\w+)","name":"app"`).FindStringSubmatch(keys)[1]))(t)
	rig.Equal(t, "killing", before.process.Process.Kill(), nil)
	_ = before.process.Wait()

	after := startDev(t, data, nil, "--demo") // On another port.
	rig.Equal(t, "outcomes", after.Chat(after.askDemo("Who owns SUP-4412?")).OK().Outcomes(), []string{"get_ticket ok"})
	rig.Equal(t, "the revoked key", after.Do(http.MethodGet, "/v1/models", before.App.Secret, nil).Status, http.StatusUnauthorized)
}

func TestASecondDevLeavesTheFirstAlone(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	d := startDev(t, data, nil, "--demo")
	toolgate(t, nil, devArgs(data, "--demo")...).fails(t, data, "in use by another process")
	toolgate(t, nil, devArgs(t.TempDir(), "--addr", strings.TrimPrefix(d.URL, "http://"))...).fails(t, "in use", "--addr")

	rig.Contains(t, "the env file", string(rig.Must(os.ReadFile(filepath.Join(data, "env")))(t)), d.URL+"\n")
	rig.Equal(t, "outcomes", d.Chat(d.askDemo("Who owns SUP-4412?")).OK().Outcomes(), []string{"get_ticket ok"})
}
