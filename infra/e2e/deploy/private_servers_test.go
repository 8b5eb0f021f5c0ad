package deploy_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const thought = `{"thought":"Go on.","thoughtNumber":1,"totalThoughts":3,"nextThoughtNeeded":true}`

func TestRealServersInAPrivateNetwork(t *testing.T) {
	t.Parallel()
	t.Run("in one process", func(t *testing.T) {
		t.Parallel()
		outside.Node(t)
		r := rig.New(t)
		useRealServers(t, r, r.NewTunnel("office"), r.Jobs.Wait)
	})
	t.Run("on Lambda", func(t *testing.T) {
		t.Parallel()
		outside.Node(t)
		d := site{used: new(sync.Map)}.deploy(t)
		d.fleets["Mcp"].growTo(2) // One holds a call, and the other takes the answer to its question.
		tunnel := d.newTunnel("office")
		useRealServers(t, d.Rig, tunnel, d.lambda.running.Wait)
		d.logs(tunnel.Token)
	})
}

// An office is a gateway, and the official servers behind its tunnel.
type office struct {
	*rig.Rig
	files string // The folder of the filesystem server.
}

func useRealServers(t *testing.T, r *rig.Rig, tunnel *rig.Tunnel, awaitJobs func()) {
	o, network := office{r, t.TempDir()}, newPrivateNetwork(t, r.URL)
	stop := o.connect(network, tunnel.Token)

	o.discoverAndApprove(awaitJobs)
	o.chat()
	o.callAtMCP()
	network.checkClosed()

	ended := stop()
	rig.Equal(t, "the connector's exit status", ended.code, 0)
	rig.Lacks(t, "the connector's log", ended.stderr, tunnel.Token, "level=WARN", "level=ERROR")
	rig.Equal(t, "connected afterwards", send[api.Tunnel](r, http.MethodGet, "/tunnels/office", nil).Connected, false)
}

// connect starts server-everything, and `toolgate tunnel` with a file that names it and three programs.
func (o office) connect(network privateNetwork, token string) (stop func() outcome) {
	t := network.t
	node := outside.Node(t)
	arguments := func(server string, more ...string) []string {
		script := filepath.Join(node, "node_modules/@modelcontextprotocol", server, "dist/index.js")
		return append([]string{"--import", filepath.Join(node, "loopback.js"), script}, more...)
	}
	network.start("Server is running", []string{fmt.Sprint("PORT=", network.serverPort)},
		append([]string{"node"}, arguments("server-everything", "sse")...)...)

	home := t.TempDir()
	config := rig.Object{"mcpServers": rig.Object{
		"files":    rig.Object{"command": "node", "args": arguments("server-filesystem", o.files)},
		"thinking": rig.Object{"command": "node", "args": arguments("server-sequential-thinking")},
		"memory": rig.Object{
			"command": "node", "args": arguments("server-memory"),
			"env": rig.Object{"MEMORY_FILE_PATH": filepath.Join(home, "memory.jsonl")},
		},
		"everything": rig.Object{"type": "sse", "url": fmt.Sprintf("http://127.0.0.1:%d/sse", network.serverPort)},
	}}
	file := filepath.Join(home, "mcp.json")
	rig.Equal(t, "writing the file", os.WriteFile(file, config.JSON(), 0o600), nil)
	env := []string{"TOOLGATE_URL=" + network.gatewayURL, "TOOLGATE_TUNNEL_TOKEN=" + token}
	return network.start("msg=connected", env, outside.Program(t, "infra/toolgate"), "tunnel", "--config", file)
}

func (o office) discoverAndApprove(awaitJobs func()) {
	servers := send[api.Tunnel](o.Rig, http.MethodGet, "/tunnels/office", nil).Servers
	var names []string
	for _, server := range servers {
		rig.Must(o.Admin.RegisterTunnelServer(o.T.Context(), server, nil))(o.T)
		names = append(names, server.Name)
	}
	rig.Equal(o.T, "the tunnel's servers", names, []string{"everything", "files", "memory", "thinking"})
	awaitJobs()
	for _, run := range rig.All[api.Run](o.Rig, "/discovery-runs") {
		if run.Error != nil {
			o.T.Fatalf("a run has failed: %s", *run.Error)
		}
	}
	for _, name := range names {
		server := o.Registered(name)
		rig.Equal(o.T, name+" is approved before its review", server.TrustState == api.TrustApproved, false)
		approval := rig.Object{"trust_state": "approved", "reason": "Reviewed."}
		send[api.Server](o.Rig, http.MethodPatch, "/mcp-servers/"+server.ID, approval)
	}
	awaitJobs()
}

func (o office) chat() {
	t, note := o.T, filepath.Join(o.files, "note.txt")
	ask := rig.Ask("Think, and add.", rig.Object{"name": "thinking"}, rig.Object{"name": "everything"},
		rig.Object{"name": "files"}, rig.Object{"name": "memory"})

	o.Model.Plays(
		rig.Use("thinking__sequentialthinking", thought, "everything__get-sum", `{"a":2,"b":40}`),
		rig.Say{Text: "It is 42."},
		rig.Use("files__write_file", string(rig.Object{"path": note, "content": "Größe: 42"}.JSON()),
			"memory__create_entities",
			`{"entities":[{"name":"Priya","entityType":"person","observations":["Owns SUP-4412"]}]}`),
		rig.Use("thinking__sequentialthinking", thought),
	)
	first := o.Chat(ask).OK()
	rig.Equal(t, "the first turn", first.Outcomes(), []string{"sequentialthinking ok", "get-sum ok"})
	rig.Contains(t, "its results", o.results(), `"thoughtHistoryLength": 1`, "The sum of 2 and 40 is 42.")

	// The second turn finds the process of the first, also across a pause.
	ask = ask.Then(first.Message(), rig.User("Note it down."))
	pause := o.Chat(ask)
	waiting := pause.Paused(2)
	rig.Equal(t, "files before the approval", len(rig.Must(os.ReadDir(o.files))(t)), 0)
	second := o.Chat(ask.Then(pause.Message(), rig.Approve(waiting[0].ID, true), rig.Approve(waiting[1].ID, true))).OK()
	rig.Equal(t, "the second turn", second.Outcomes(),
		[]string{"write_file ok", "create_entities ok", "sequentialthinking ok"})
	rig.Contains(t, "its results", o.results(), `"thoughtHistoryLength": 2`)
	rig.Equal(t, "the file", string(rig.Must(os.ReadFile(note))(t)), "Größe: 42")

	o.Model.Plays(rig.Use("thinking__sequentialthinking", thought))
	o.Chat(rig.Ask("Think of something else.", rig.Object{"name": "thinking"})).OK()
	rig.Contains(t, "the result in another conversation", o.results(), `"thoughtHistoryLength": 1`)
}

// results returns those that the model was last shown.
func (o office) results() string { return strings.Join(o.Model.Last().Results(), "\n") }

// callAtMCP reads what chat has written, and uses the rest of MCP on server-everything.
func (o office) callAtMCP() {
	t, user := o.T, newMCPUser(o.Rig, lastHandshake)
	for _, step := range []struct{ tool, arguments, want string }{
		{"thinking__sequentialthinking", thought, `"thoughtHistoryLength": 1`},
		{"everything__echo", `{"message":"héllo\n世界"}`, "Echo: héllo\n世界"},
		{"everything__trigger-elicitation-request", "{}", "Name: Priya"},
		{"files__read_text_file", string(rig.Object{"path": filepath.Join(o.files, "note.txt")}.JSON()), "Größe: 42"},
		{"memory__search_nodes", `{"query":"Priya"}`, "Owns SUP-4412"},
		{"thinking__sequentialthinking", thought, `"thoughtHistoryLength": 2`},
	} {
		rig.Contains(t, step.tool, user.call(step.tool, step.arguments), step.want)
	}
	rig.Contains(t, "the server's question", user.question(), "everything", "Please provide inputs")

	rig.Contains(t, "a resource", user.read("toolgate://everything/demo://resource/dynamic/text/7"), "Resource 7")
	rig.Contains(t, "a program's resource", user.read("toolgate://memory/memory://knowledge-graph"), "Owns SUP-4412")
	rig.Contains(t, "a prompt", user.prompt("everything__args-prompt", map[string]string{"city": "Oslo"}),
		"weather in Oslo")
	rig.Equal(t, "closing", user.Close(), nil)
}
