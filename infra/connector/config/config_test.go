package config

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"toolgate/infra/check"
	"toolgate/infra/connector/bridge"
	"toolgate/shared/tunnel"
)

const token = "sk_live_token_tunnel_office"

var testMachine = machine{
	home: "/home/ada", workspace: "/src/shop",
	lookupEnv: func(name string) (string, bool) {
		value, isSet := map[string]string{
			"KEY": "k-1", "EMPTY": "", "AGAIN": "${KEY}", "LINES": "a\nb", "LONG": strings.Repeat("x", 100<<10),
			TokenVariable: token + "\n", "ALIAS": token,
		}[name]
		return value, isSet
	},
	readFile: func(path string) (string, error) {
		text, found := map[string]string{
			"/src/shop/.env":       "A=from-file\nB=from-file\nC=from-file\n",
			"/src/shop/broken.env": "A=1\n\nhunter2\n",
			"/src/shop/token.env":  "toolgate_tunnel_token=another\n",
		}[path]
		if !found {
			return "", fs.ErrNotExist
		}
		return text, nil
	},
}

func parseText(text string) (File, error) { return parse(source{"mcp.json", text}, testMachine) }

// one returns a file whose only server, s, has these fields from line 3 on.
func one(fields string) string { return "{\"mcpServers\": {\n\"s\": {\n" + fields + "\n}}}" }

type pairs = map[string]string

func program(command string, env pairs, args ...string) bridge.Spec {
	return bridge.Spec{Name: "s", Transport: bridge.Stdio, Command: command, Args: args, Env: env, Dir: "/src/shop"}
}

func endpoint(transport bridge.Transport, headers pairs) bridge.Spec {
	return bridge.Spec{Name: "s", Transport: transport, URL: "https://h.example/mcp", Headers: headers}
}

func TestEachClientsFormIsRead(t *testing.T) {
	t.Parallel()
	const url = `"https://h.example/mcp"`
	inData := program("/home/ada/bin/x", nil)
	inData.Dir = "/src/shop/data"
	for text, want := range map[string]bridge.Spec{
		one(`"command": "npx", "args": ["-y", "a b", ""], "env": {"A": "1"}`): program(
			"npx", pairs{"A": "1"}, "-y", "a b", ""),

		one(`"type": "local", "command": "x", "tools": ["*"], "args": null`): program("x", nil),
		one(`"command": " npx  -y x ", "args": ["y"]`):                       program("npx", nil, "-y", "x", "y"),
		one(`"command": "C:\\Program Files\\x.exe"`):                         program(`C:\Program Files\x.exe`, nil),
		one(`"command": "~/bin/x", "cwd": "data"`):                           inData,
		one(`"command": "ssh", "args": ["host", "~/x"]`):                     program("ssh", nil, "host", "~/x"),
		one(`"command": "x", "disabled": false, "disabledTools": []`):        program("x", nil),
		one(`"command": "x", "//": "a", "//": "b", "env": {"// A": "c"}`):    program("x", nil),

		one(`"command": "x", "args": [1.10, 9007199254740993, true], "env": {"A": 0, "B": false}`): program(
			"x", pairs{"A": "0", "B": "false"}, "1.10", "9007199254740993", "true"),
		one(`"command": "x", "envFile": "${workspaceFolder}/.env", "env": {"B": "own", "C": null}`): program(
			"x", pairs{"A": "from-file", "B": "own"}),
		one(`"command": "x", "args": ["Authorization:${KEY}"], "env": {"KEY": "own ${KEY}"}`): program(
			"x", pairs{"KEY": "own k-1"}, "Authorization:own k-1"),
		one(`"command": "sh", "args": ["-c", "echo $KEY ${KEY}", "$KEY"]`): program(
			"sh", nil, "-c", "echo $KEY k-1", "k-1"),

		one(`"url": ` + url):                                      endpoint(bridge.Auto, nil),
		one(`"serverUrl": ` + url):                                endpoint(bridge.Auto, nil),
		one(`"httpUrl": ` + url):                                  endpoint(bridge.StreamableHTTP, nil),
		one(`"type": "http", "command": "", "url": ` + url):       endpoint(bridge.StreamableHTTP, nil),
		one(`"type": "streamableHttp", "url": ` + url):            endpoint(bridge.StreamableHTTP, nil),
		one(`"transport": "streamable-http", "url": ` + url):      endpoint(bridge.StreamableHTTP, nil),
		one(`"transportType": "SSE", "url": ` + url):              endpoint(bridge.SSE, nil),
		one(`"headers": {"x-key": "Bearer $KEY"}, "url": ` + url): endpoint(bridge.Auto, pairs{"X-Key": "Bearer k-1"}),

		`{"servers": {"s": {"type": "http", "url": ` + url + `}}}`:                    endpoint(bridge.Auto, nil),
		`{"a.b": 1, "mcp": {"servers": {"s": {"command": "x", "args": ["~/y"]}}}}`:    program("x", nil, "/home/ada/y"),
		`{"mcp.servers": {"s": {"command": "x"}}}`:                                    program("x", nil),
		`{"context_servers": {"s": {"source": "custom", "command": "x"}}}`:            program("x", nil),
		`{"s": {"command": "x"}}`:                                                     program("x", nil),
		`{"mcpServers": {"s": {"command": "x"}}, "servers": {"s": {"command": "x"}}}`: program("x", nil),
		"// a\n" + one(`/* b */ "command": "x", "args": [1,],`) + " // c":             program("x", nil, "1"),
	} {
		file, err := parseText(text)
		check.Must(t, err)
		if diff := cmp.Diff([]bridge.Spec{want}, file.Specs(), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s\nhas the faults %v (-want +got):\n%s", text, file.Faults(), diff)
		}
	}
}

func TestVariables(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]string{
		"${KEY}/${env:KEY}/$KEY":                         "k-1/k-1/$KEY",
		"${KEY:-d} ${UNSET:-d} ${EMPTY:-d} ${UNSET:-}":   "k-1 d d ",
		"${env:UNSET:-http://h:1/}":                      "http://h:1/",
		"${EMPTY}":                                       "",
		"${AGAIN}":                                       "${KEY}",
		"$${KEY}":                                        "${KEY}",
		"pa$$word$ $2b$10$ABC x$UNSET %KEY% ~/x":         "pa$$word$ $2b$10$ABC x$UNSET %KEY% ~/x",
		"${userHome}${/}${workspaceFolderBasename}":      "/home/ada/shop",
		"${workspaceFolder} ${CLAUDE_PROJECT_DIR:-.}/db": "/src/shop /src/shop/db",
	} {
		file, err := parseText(one(fmt.Sprintf(`"command": "x", "env": {"A": %q}`, written)))
		check.Must(t, err)
		check.Must(t, file.Servers[0].Fault)
		check.Equal(t, written, file.Servers[0].Env["A"], want)
	}
}

// Each case has hunter2 where a secret could stand, and its fault on line 4.
func TestAFaultNamesItsServerAndLineAndNoSecret(t *testing.T) {
	t.Parallel()
	const asProgram, asEndpoint = "\"command\": \"x\",\n", "\"url\": \"https://h.example\",\n"
	for fields, want := range map[string]string{
		asProgram + `"args": "--key hunter2"`:                      "args must be a list",
		asProgram + `"args": [["hunter2"]]`:                        "item 1 of args must be text",
		asProgram + `"args": [null]`:                               "item 1 of args must be text",
		asProgram + `"args": ["C:\\hunter2\new"]`:                  "lone backslash",
		asProgram + `"args": ["hunter2\u0000"]`:                    "no character",
		asProgram + `"args": ["hunter2\ud800"]`:                    "no character",
		asProgram + `"args": ["${LONG}${LONG}"]`:                   "over the limit of 128 KiB",
		asProgram + "\"args\": [\"hunter2\u00a0\"]":                `if it is meant, write "\u00a0"`,
		asEndpoint + `"headers": {"A": "hunter2é"}`:                "outside plain ASCII",
		asProgram + `"env": ["A=hunter2"]`:                         "env must be an object",
		asProgram + `"env": {"A=hunter2": ""}`:                     `write "NAME": "VALUE"`,
		asProgram + `"env": {"A": "hunter2", "A": "hunter2"}`:      `"A" is there twice`,
		asProgram + `"env": {"A": "hunter2${UNSET}"}`:              "A: the variable UNSET is not set",
		asProgram + `"env": {"A": "$HUNTER2"}`:                     "A: the variable after its $ is not set",
		asProgram + `"env": {"A": "${hunter2"}`:                    "write $${",
		asProgram + `"env": {"A": "${config:hunter2}"}`:            "write $${",
		asProgram + `"env": {"A": "${UNSET:-${KEY}}"}`:             "write $${",
		asProgram + `"env": {"A": "${input:api-key}"}`:             "write ${env:API_KEY} in its place",
		asProgram + `"env": {"A": "${TOOLGATE_TUNNEL_TOKEN}"}`:     "the tunnel's token",
		asProgram + `"env": {"A": "${toolgate_tunnel_token:-x}"}`:  "the tunnel's token",
		asProgram + `"args": ["$TOOLGATE_TUNNEL_TOKEN"]`:           "the tunnel's token",
		asProgram + `"args": ["${ALIAS}"]`:                         "the tunnel's token",
		asProgram + `"args": ["` + token + `"]`:                    "the tunnel's token",
		asProgram + `"envFile": "token.env"`:                       "the tunnel's token",
		asProgram + `"envFile": "broken.env"`:                      "broken.env, line 3: write NAME=VALUE",
		asProgram + `"envFile": "none.env"`:                        "does not exist",
		asProgram + `"arg": ["hunter2"]`:                           `write "args"`,
		asProgram + `"agrs": []`:                                   `write "args"`,
		asProgram + `"Env": {}`:                                    `write "env"`,
		asProgram + `"environment": {}`:                            `write "env"`,
		asProgram + `"env_file": ".env"`:                           `write "envFile"`,
		asProgram + `"disable": true`:                              `write "disabled"`,
		asProgram + `"disabled": "true"`:                           "must be true or false",
		asProgram + `"command": "y"`:                               `"command" is there twice`,
		asProgram + `"url": "https://h.example"`:                   `both "command" and "url"`,
		asProgram + `"type": "sse"`:                                `its "type" does not go with its "command"`,
		asProgram + `"excludeTools": ["delete"]`:                   "toolgate tools block",
		asProgram + `"includeTools": []`:                           "toolgate tools block",
		asProgram + `"sandboxEnabled": true`:                       "no sandbox",
		asProgram + `"next": {"command": "y"}`:                     "a } is missing",
		asEndpoint + `"type": "stdio"`:                             `its "type" does not go with its "url"`,
		asEndpoint + `"type": "ws"`:                                `must be "stdio", "http" or "sse"`,
		asEndpoint + `"header": {"A": "hunter2"}`:                  `write "headers"`,
		asEndpoint + `"headers": {"A: hunter2": ""}`:               "a header's name",
		asEndpoint + `"headers": {"a": "1", "A": "hunter2"}`:       "the header A is there twice",
		asEndpoint + `"headers": {"A": "hunter2${LINES}"}`:         "a line break",
		asEndpoint + `"headers": {"A": "${env:ALIAS}"}`:            "the tunnel's token",
		asEndpoint + `"oauth": {"clientSecret": "hunter2"}`:        "cannot sign in",
		"\n" + `"url": "h.example/?key=hunter2"`:                   "begins with http://",
		"\n" + `"url": "https://u:hunter2%@h.example"`:             "begins with http://",
		"\n" + `"command": ["x", "hunter2"]`:                       "command must be text",
		"\n" + `"command": "${EMPTY}"`:                             "command is empty",
		"\n" + `"command": "x --key 'hunter2'"`:                    "not run by a shell",
		"\"type\": \"http\", " + asEndpoint + `"transport": "sse"`: `its "transport" does not go with its "type"`,
	} {
		file, err := parseText(one(fields))
		check.Must(t, err)
		got := fmt.Sprint(file.Faults())
		if !strings.HasPrefix(got, `[mcp.json, line 4, server "s": `) || !strings.Contains(got, want) ||
			strings.Contains(strings.ToLower(got), "hunter2") || strings.Contains(got, token) || file.Specs() != nil {
			t.Errorf("%s\ngives %s, want %s", fields, got, want)
		}
	}
}

func TestAFaultOfTheWholeFile(t *testing.T) {
	t.Parallel()
	many := func(n int, fields string) string {
		text := `{"mcpServers": {`
		for i := range n {
			text += fmt.Sprintf("\n\"s%d\": {%s},", i, fields)
		}
		return text + "}}"
	}
	for text, want := range map[string]string{
		one(`"command": "C:\Users\hunter2"`):         `line 3, server "s": this is not JSON: a string is not closed`,
		one(`"command": hunter2`):                    `line 3, server "s": this is not JSON: text must be in double`,
		one(`"command": "x" "hunter2": 1`):           `line 3, server "s": this is not JSON: invalid character`,
		one(`"command": “hunter2”`):                  `line 3, server "s": this is not JSON`,
		"{\"mcpServers\": {\n\"s\": {}\n\"t\": {}}}": "line 3: this is not JSON",
		"{\n\"mcpServers\": {}\n\n":                  "line 2: this is not JSON: the file ends before",
		`["hunter2"]`:                                "line 1: the file must be an object",
		`{"mcpServers": [{"command": "x"}]}`:         "line 1: mcpServers must be an object",
		`{"theme": "dark", "mcpServers": {}}`:        "it has no servers",
		`{"mcp_servers": {"s": {"command": "x"}}}`:   `write "mcpServers"`,
		"{\"servers\": {},\n\"servers\": {}}":        `line 2: "servers" is there twice`,
		one(`"disabled": true`):                      "no server that is switched on",
		strings.Repeat("[", MaxBytes):                "over the limit of 20000 objects and lists",
		many(tunnel.MaxServers+1, `"command": "x"`):  "line 152: a connector serves at most 150 servers",
		many(maxEntries+1, `"disabled": true`):       "over the limit of 1000 servers",
	} {
		_, err := parseText(text)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "mcp.json") || !strings.Contains(got, want) ||
			strings.Contains(got, "hunter2") {
			t.Errorf("%.100s\ngives %s, want %s", text, got, want)
		}
	}
}

func TestEveryEntryIsAccountedFor(t *testing.T) {
	t.Parallel()
	file, err := parseText(`{
		"mcp": {"excluded": ["excluded"]},
		"mcpServers": {
			"good": {"command": "x", "autoApprove": ["a"], "timeout": 60, "comment": "", "headers": {"A": "1"}},
			"twice": {"command": "x"},
			"disabled": {"disabled": true, "command": "${UNSET}", "agrs": 1},
			"not enabled": {"enabled": false},
			"excluded": {"command": "x"},
			"gateway": {"url": "http://localhost:8787/mcp/?search=true"},
			"empty": {},
			"..": {"command": "x"},
			"twice": {"command": "y"}},
		"astray": {"command": "x"},
		"projects": {"/src": {"mcpServers": {"s": {"command": "x"}}}}}`)
	check.Must(t, err)
	file.LeaveOut("http://127.0.0.1:8787")
	var got []string
	for _, server := range file.Servers {
		switch {
		case server.Fault != nil:
			got = append(got, server.Fault.Error())
		case server.Off:
			got = append(got, server.Name+" is off")
		default:
			got = append(got, fmt.Sprint(server.Name, " ignores ", server.Ignored))
		}
	}
	check.Equal(t, "servers and notes", append(got, file.Notes...), []string{
		"good ignores [autoApprove timeout comment headers]",
		`mcp.json, line 12, server "twice": an earlier server has this name too: rename or remove one`,
		"disabled is off", "not enabled is off", "excluded is off", "gateway is off",
		`mcp.json, line 10, server "empty": it needs a "command" or a "url"`,
		`mcp.json, line 11, server "..": a server behind a tunnel needs a name, as in tunnel://NAME/SERVER`,
		`mcp.json, line 13: "astray" is outside "mcpServers", so it is not served`,
		`mcp.json, line 14: the servers under "projects" are not served`,
	})
	check.Equal(t, "served", len(file.Specs()), 1)

	file, err = parseText(`{"mcp": {"allowed": ["b"]}, "mcpServers": {"a": {"command": "x"}, "b": {"command": "x"}}}`)
	check.Must(t, err)
	check.Equal(t, "off under mcp.allowed", []bool{file.Servers[0].Off, file.Servers[1].Off}, []bool{true, false})
}

func TestABareNameIsExpandedOrNoted(t *testing.T) {
	t.Parallel()
	const note = `mcp.json, line 3, server "s": %s has a $NAME, which is passed on as text: ` +
		"for a variable, write ${NAME}"
	for _, c := range []struct {
		name, written, want string
		gemini              bool
	}{
		{"A", "$KEY", "k-1", false},
		{"A", "Bearer $KEY", "Bearer k-1", false},
		{"A", "--dir=$KEY/notes", "--dir=k-1/notes", false},
		{"PATH", "/opt/bin:$KEY", "/opt/bin:k-1", false},
		{"PATH", "/opt/bin:$UNSET", "/opt/bin:$UNSET", false},
		{"A", "k9$KEY!x", "k9$KEY!x", false},
		{"A", "echo $KEY", "echo $KEY", false},
		{"A", "postgres://u:$UNSET@h/$KEY", "postgres://u:$UNSET@h/$KEY", false},
		{"A", "k9$KEY!x", "k9k-1!x", true},
		{"A", "k9$unset!x", "k9$unset!x", true},
	} {
		machine := testMachine
		machine.gemini = c.gemini
		text := one(fmt.Sprintf(`"command": "x", "env": {%q: %q}`, c.name, c.written))
		file, err := parse(source{"mcp.json", text}, machine)
		check.Must(t, err)
		check.Equal(t, c.written, file.Servers[0].Env[c.name], c.want)
		var notes []string
		if c.want == c.written {
			notes = []string{fmt.Sprintf(note, c.name)}
		}
		check.Equal(t, "the notes on "+c.written, file.Servers[0].Notes, notes)
	}
	for path, want := range map[string]bool{"/src/.gemini/settings.json": true, "/src/.gemini/a/mcp.json": false} {
		machine, err := thisMachine(path)
		check.Must(t, err)
		check.Equal(t, path, machine.gemini, want)
	}
}

func TestTheGatewaysOwnEntryIsLeftOut(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]bool{
		`"command": "npx", "args": ["mcp-remote", "https://gw.example/mcp"]`:                      true,
		`"command": "npx mcp-remote https://GW.example/mcp/"`:                                     true,
		`"command": "x", "args": ["--url=${GW}/mcp?a=b"], "env": {"GW": "https://gw.example"}`:    true,
		`"command": "sh", "args": ["-c", "x 'https://gw.example/mcp'"]`:                           true,
		`"command": "x", "args": ["https://gw.example/mcp", "${input:key}"]`:                      true,
		`"url": "https://gw.example/mcp", "headers": {"Authorization": "Bearer ${input:key}"}`:    true,
		`"url": "https://gw.example/mcp?server=${input:name}", "oauth": {"clientId": "toolgate"}`: true,
		`"command": "x", "args": ["https://gw.example/mcp2", "https://gw.example", "/mcp"]`:       false,
		`"url": "https://other.example/mcp", "headers": {"Authorization": "${input:key}"}`:        false,
	} {
		file, err := parseText(one(fields))
		check.Must(t, err)
		file.LeaveOut("https://gw.example")
		check.Equal(t, fields, file.Servers[0].Off && file.Faults() == nil, want)
	}
}

func TestEnvFile(t *testing.T) {
	t.Parallel()
	env, err := parseEnvFile("# note\n\nexport A=1\n B = two words  # note\nC=pa$SWORD#1\nD=\nE= # note\n" +
		"F={\"a\":\"b\"}\nG='x # y\\n'\nH=\"x\\ny\" # note\nI=\"x\ny\"\nJ=C:\\new\nA=last")
	check.Must(t, err)
	check.Equal(t, "variables", env, pairs{
		"A": "last", "B": "two words", "C": "pa$SWORD#1", "D": "", "E": "", "F": `{"a":"b"}`,
		"G": `x # y\n`, "H": "x\ny", "I": "x\ny", "J": `C:\new`,
	})
	for _, text := range []string{`A="open`, `A="x"y`, "A: 1", "=1", "A=#1", "A=x\u200b"} {
		_, err := parseEnvFile("B=1\n" + text)
		check.Equal(t, text, strings.HasPrefix(fmt.Sprint(err), "line 2: "), true)
	}
}

func TestTheWorkspace(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]string{
		"/src/shop/.vscode/mcp.json": "/src/shop", "../shop/.mcp.json": "/src/shop", ".cursor/mcp.json": "/src/here",
		"/home/ada/.cursor/mcp.json": "/src/here", "/etc/toolgate/mcp.json": "/src/here",
	} {
		check.Equal(t, path, workspaceOf(path, "/src/here", "/home/ada/"), want)
	}
}

func TestReadTakesWhatWindowsSaves(t *testing.T) {
	t.Parallel()
	text := "\ufeff" + strings.ReplaceAll(one(`"command": "é" // note`), "\n", "\r\n")
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text)))
	check.Must(t, err)
	path := filepath.Join(t.TempDir(), "mcp.json")
	for _, data := range [][]byte{[]byte(text), wide} {
		check.Must(t, os.WriteFile(path, data, 0o600))
		file, err := Read(path)
		check.Must(t, err)
		check.Equal(t, "the command", file.Servers[0].Command, "é")
	}
	check.Must(t, os.WriteFile(path, []byte(text+strings.Repeat(" ", MaxBytes)), 0o600))
	_, err = Read(path)
	check.Equal(t, "a large file", fmt.Sprint(err), path+" is over the limit of 2048 KiB")
}

func FuzzParse(f *testing.F) {
	f.Add(one(`"command": "npx -y x", "args": ["${KEY:-d}", 1, "$ALIAS"], "env": {"A": null}, "envFile": ".env"`))
	f.Add(`{"mcp": {"servers": {"s": {"url": "http://h/${/}", "headers": {"A": "$${"},}}, "allowed": ["s"]}} // c`)
	f.Add(`{"s": {"command": "x", "tools": ["*"]}, "t": {"url": 1`)
	f.Add("A='1' # c\nexport B=\"x\\n\"")
	placed := regexp.MustCompile(`^mcp\.json, line [1-9]`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseEnvFile(text)
		file, _ := parseText(text)
		for _, fault := range file.Faults() {
			if !placed.MatchString(fault.Error()) {
				t.Errorf("a fault has no line: %v", fault)
			}
		}
		names := map[string]bool{}
		for _, spec := range file.Specs() {
			given := fmt.Sprint(spec.Command, spec.Args, spec.Dir, spec.URL)
			isProgram := spec.Transport == bridge.Stdio
			if names[spec.Name] || isProgram != (spec.Command != "") || isProgram == (spec.URL != "") ||
				strings.Contains(given, token) {
				t.Errorf("served %+v", spec)
			}
			names[spec.Name] = true
		}
	})
}
