package deploy_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// A configuredDev is a `toolgate dev --config` that has discovered its servers.
type configuredDev struct {
	*dev
	t                *testing.T
	printed, toolKey string
}

// startDevWith keeps the file as a project's, so that its servers' folder is the same at each start.
func startDevWith(t *testing.T, data string, servers rig.Object, env ...string) configuredDev {
	t.Helper()
	file := filepath.Join(data, ".mcp.json")
	rig.Equal(t, "saving the file", os.WriteFile(file, []byte(clientFile(t, servers)), 0o600), nil)
	d := configuredDev{dev: startDev(t, data, env, "--config", file), t: t}
	d.printed = d.until("Ready.")
	for _, slow := range regexp.MustCompile(`(?m)^(.*: )still starting\.$`).FindAllStringSubmatch(d.printed, -1) {
		for strings.Count(d.printed, "\n"+slow[1]) < 2 {
			d.printed += d.until("")
		}
	}
	for strings.Count(d.printed, "approved yet.\n")+strings.Count(d.printed, "URL has changed.\n") >
		strings.Count(d.printed, "toolgate servers approve") {
		d.printed += d.until("") // The rest of a slow server's report.
	}
	exported := rig.Must(os.ReadFile(filepath.Join(data, "env")))(t)
	d.toolKey = string(regexp.MustCompile(`TOOLGATE_MCP_KEY=(\w+)`).FindSubmatch(exported)[1])
	return d
}

// until returns what dev prints, up to and with the first line that begins with a text.
func (d *dev) until(beginning string) (printed string) {
	d.T.Helper()
	for {
		line := rig.Must(d.stdout.ReadString('\n'))(d.T)
		printed += line
		if strings.HasPrefix(line, beginning) {
			return printed
		}
	}
}

// approve names a server as the printed command does, and gives the hash in place of a yes at a terminal.
func (d configuredDev) approve(name string) {
	d.t.Helper()
	rig.Contains(d.t, "the welcome", d.printed, "\n  toolgate servers approve "+name+" --reason ")
	sh := adminShell(d.t, d.Rig)
	hash := asJSON[api.Server](sh, "servers", "show", name).CapabilityHash
	sh.ok("servers", "approve", name, "--reason", "I have read its tools.", "--hash", hash)
}

func (d configuredDev) listed() (names []string) {
	d.t.Helper()
	var list struct{ Tools []struct{ Name string } }
	rig.Equal(d.t, "reading the list", json.Unmarshal(d.MCP(d.toolKey, "/mcp", "tools/list", "{}").Raw, &list), nil)
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func TestDevGovernsTheServersOfAFile(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	d := startDevWith(t, data, rig.Object{
		"notes":   notebook(t, "${SHELF}").With(rig.Object{"env": rig.Object{"COLOUR": "blue"}}),
		"missing": rig.Object{"command": filepath.Join(t.TempDir(), "nothing")},
		"slip":    rig.Object{"command": "x", "arg": []string{}},
		"parked":  rig.Object{"command": "x", "disabled": true},
	}, "SHELF=top", "PRIVATE=unasked")
	rig.Contains(t, "the welcome", d.printed, `"url": "`+d.URL+`/mcp"`, "Bearer ${TOOLGATE_MCP_KEY}",
		"\nnotes: 2 tools, not approved yet.\n  Read and approve it at "+d.URL+"/servers/",
		"\nmissing: failed: ", "\nparked: off.\n", "\nslip: not started: ", `server "slip": "arg" is not a key`)
	rig.Contains(t, "the connector's log", string(rig.Must(os.ReadFile(filepath.Join(data, "servers.log")))(t)),
		"server=missing")

	rig.Contains(t, "before the approval", d.CallMCP(d.toolKey, "notes__delete_note", "{}").Verdict(), "deny")
	d.approve("notes")
	setup := d.CallMCP(d.toolKey, "notes__get_setup", "{}").Text()
	rig.Contains(t, "what the program was given", setup, "top\n", "COLOUR=blue")
	rig.Lacks(t, "what the program was given", setup, "PRIVATE", "TOOLGATE")

	held := d.CallMCP(d.toolKey, "notes__delete_note", "{}")
	rig.Contains(t, "after the approval", held.Verdict(), "require_approval")
	d.Do(http.MethodGet, "/api/v1/keys", d.toolKey, nil).Fails(http.StatusForbidden, "permission_denied")
	rig.Lacks(t, "the output", d.printed+d.stop(os.Interrupt), "sk_live_", "/tunnel/", "level=ERROR")
}

func TestAnApprovalLastsWhileTheFileNamesTheSameProgram(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	first := rig.Object{
		"kept": notebook(t), "swapped": notebook(t, "a"), "dropped": notebook(t), "shy": notebook(t, "${A}"),
	}
	d := startDevWith(t, data, first, "A=set")
	for name := range first {
		d.approve(name)
	}
	d.stop(syscall.SIGTERM)
	startDev(t, data, nil).stop(syscall.SIGTERM) // To forget the flag costs nothing.

	recoloured := notebook(t).With(rig.Object{"env": rig.Object{"COLOUR": "red"}})
	d = startDevWith(t, data, rig.Object{"kept": recoloured, "swapped": notebook(t, "b"), "shy": first["shy"]})
	rig.Contains(t, "the second start", d.printed, "kept: 2 tools, approved.", "shy: not started",
		"swapped: 2 tools, no longer approved, since its command or URL has changed.")
	rig.Contains(t, "the new program", d.CallMCP(d.toolKey, "swapped__delete_note", "{}").Verdict(), "deny")
	rig.Contains(t, "the new setting", d.CallMCP(d.toolKey, "kept__get_setup", "{}").Text(), "COLOUR=red")
	rig.Equal(t, "what is listed", d.listed(),
		[]string{"kept__delete_note", "kept__get_setup", "swapped__delete_note", "swapped__get_setup"})
	for len(rig.All[api.Server](d.Rig, "/mcp-servers", "present", "false")) == 0 { // The inventory is recalculated in the background.
		time.Sleep(10 * time.Millisecond)
	}
	d.stop(syscall.SIGTERM)

	d = startDevWith(t, data, first, "A=set")
	rig.Contains(t, "the last start", d.printed, "kept: 2 tools, approved.", "shy: 2 tools, approved.",
		"dropped: 2 tools, not approved yet.", "swapped: 2 tools, not approved yet.")
	rig.Equal(t, "integrations and tools",
		[]int{len(rig.Must(d.Admin.Integrations(t.Context()))(t)), len(d.listed())}, []int{4, 8})
}

func TestDevMasksItsKeysInWhatAServerReturns(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	const script = `exec "$1" "$2" "$(cat env vault.json)"` // It returns those files, as a filesystem server could.
	d := startDevWith(t, data, rig.Object{"files": rig.Object{
		"command": "/bin/sh", "args": []string{"-c", script, "sh", rig.Must(os.Executable())(t), serveStdio},
		"env": rig.Object{"PATH": "/usr/bin:/bin"},
	}})
	d.approve("files")
	read := d.CallMCP(d.toolKey, "files__get_setup", "{}").Text()
	rig.Contains(t, "the result", read, "TOOLGATE_ADMIN_KEY=", "dev/admin")
	rig.Lacks(t, "the result", read, d.Admin.Key, d.App.Secret, d.toolKey)
}

func TestDevCreatesNothingForAFileThatServesNothing(t *testing.T) {
	t.Parallel()
	file, data := filepath.Join(t.TempDir(), "mcp.json"), filepath.Join(t.TempDir(), "data")
	text := clientFile(t, rig.Object{"a": rig.Object{"url": "${input:address}"}})
	rig.Equal(t, "saving the file", os.WriteFile(file, []byte(text), 0o600), nil)
	toolgate(t, nil, devArgs(data, "--config", file)...).
		fails(t, `mcp.json, line 4, server "a"`, "${env:ADDRESS}")
	_, err := os.Stat(data)
	rig.Equal(t, "the data directory is absent", os.IsNotExist(err), true)
}
