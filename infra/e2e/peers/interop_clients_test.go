package peers_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

// mcpClients are those that clients.js knows.
var mcpClients = []string{"sdk", "vercel", "langchain", "inspector", "mcp-remote"}

type clientOutput struct{ Tools, Results []string }

// runClient has a client list the tools at a URL, and make calls. It fails the test if the client throws.
func runClient(t *testing.T, client, url, key string, calls ...rig.Object) (out clientOutput) {
	t.Helper()
	var complaints bytes.Buffer
	cmd := node(t, "clients.js", client, url, string(rig.Must(json.Marshal(append([]rig.Object{}, calls...)))(t)))
	cmd.Env, cmd.Stderr = append(cmd.Env, "TOOLGATE_KEY="+key, "HOME="+t.TempDir()), &complaints
	output, err := cmd.Output()
	if err != nil || json.Unmarshal(output, &out) != nil {
		t.Fatalf("%s: %v\n%.4000s\n%.1000s", client, err, &complaints, output)
	}
	return out
}

// listing returns a server that lists exactly these definitions. A call gets the odd result that it asks for.
func listing(r *rig.Rig, name string, definitions []string) *rig.Server {
	server := r.NewServer(name, rig.ServerOptions{}, rig.Tool{Name: "unlisted"})
	server.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
		switch req.Method {
		case "tools/list":
			req.Respond(w, `{"tools":[`+strings.Join(definitions, ",")+`]}`)
		case "tools/call":
			var arguments struct{ Result int }
			rig.Equal(r.T, "reading the call", json.Unmarshal(req.Params.Arguments, &arguments), nil)
			req.Respond(w, oddResults[arguments.Result].result)
		default:
			return false
		}
		return true
	})
	return server
}

// oddSchemas each make some client drop the whole list, as an input or an output schema.
var oddSchemas = []string{
	`{"type":"object","properties":{"a":{"$ref":"#/$defs/Gone"}}}`,
	`{"type":"object","properties":{"a":{"$ref":"other.json"},"b":{"$ref":"#/properties/b"}}}`,
	`{"type":"object","properties":{"a":{"pattern":"^(?P<id>\\d+)$"},"b":{"pattern":"^[\\w-.]+\\:$"}}}`,
	`{"type":"object","properties":{"a":{"type":"unknown"},"b":true,"c":{"type":"array"}}}`,
	`{"type":"object","properties":{"a":{"nullable":true},"b":{"enum":[]},"c":{"id":"c"}}}`,
	`{"type":"object","properties":{"a":{"minimum":0,"exclusiveMinimum":true,"required":true}},"required":null}`,
	`{"type":"object","properties":{"a":{"$id":"urn:a","type":"string"}},"$id":"urn:tool"}`,
	`{"type":"object","properties":{"a":{"$id":"urn:a","type":"number"}},"$id":"urn:tool"}`,
	`{"type":"object","$schema":"http://json-schema.org/draft-04/schema#"}`,
	`{"type":"object","anyOf":[{"properties":{"a":true}}],"allOf":[{"required":["$b"]}]}`,
	`{"type":"object","anyOf":[{"properties":{"a":true}}],"nullable":true}`,
	`{"type":"object","anyOf":[{"properties":{"a":true}}]}`,
	`{"type":"object","$defs":{"a b":{},"L<é>":{}},"properties":{"a":{"$ref":"#/$defs/a b"},"b":{"$ref":"#/$defs/L<é>"}}}`,
	`{"type":"object","properties":{"a":{"$anchor":"x","enum":[1,1]},"b":{"$anchor":"y","default":{"$id":"urn:a"}}}}`,
	`{"type":"object","properties":{"a":{"x-meta":{"$id":"urn:x"}},"b":{"x-meta":{"$id":"urn:x","c":1}}}}`,
	`{"anyOf":[{"type":"object","properties":{"a":{}}},{"type":"object","properties":{"b":{}}}]}`,
}

// oddResults each make some client throw. All say Priya.
var oddResults = []struct{ outputSchema, result string }{
	{`null`, `{"content":[],"structuredContent":["Priya"]}`},
	{`null`, `{"content":[{"type":"text","text":"Priya","annotations":null,"_meta":null}],"structuredContent":null}`},
	{`null`, `{"content":[{"type":"application/json","json":"Priya"},{"type":"image","data":"?"}]}`},
	{`null`, `{"content":[{"type":"resource_link","uri":"file:///Priya"},` +
		`{"type":"audio","data":"AA","mimeType":"audio/wav"}]}`},
	{`{"type":"object","$schema":"http://json-schema.org/draft-07/schema#",` +
		`"properties":{"at":{"type":"string","format":"date-time"}}}`,
		`{"content":[{"type":"text","text":"Priya"}],"structuredContent":{"at":"yesterday"}}`},
	{`{"type":"object"}`, `{"content":[{"type":"text","text":"Priya"}]}`},
	// From here on a read's reach the client as errors.
	{`{"type":"object","additionalProperties":false}`, `{"content":[],"structuredContent":{"owner":"Priya"}}`},
	{`{"type":"object","required":["id"]}`, `{"content":[{"type":"text","text":"Priya"}]}`},
	{`{"type":"object","required":["id"]}`, `{"content":[],"structuredContent":{"error":"Priya"},"isError":true}`},
}

const firstErrorResult = 6

func TestRealClientsListAndCallAtMCP(t *testing.T) {
	t.Parallel()
	needNode(t)
	r := rig.New(t)
	var definitions []string
	for i, schema := range oddSchemas {
		definitions = append(definitions,
			fmt.Sprintf(`{"name":"get.%d","inputSchema":%s,"outputSchema":%[2]s}`, i, schema))
	}
	calls := []rig.Object{{"name": "desk__get_ticket", "arguments": rig.Object{"id": "1"}}}
	// The last two successes, from a tool that writes, are no error to any client.
	for i := firstErrorResult; i < firstErrorResult+2; i++ {
		definitions = append(definitions,
			fmt.Sprintf(`{"name":"create_%d","outputSchema":%s}`, i, oddResults[i].outputSchema))
		calls = append(calls, rig.Object{"name": fmt.Sprint("odd__create_", i), "arguments": rig.Object{"result": i}})
	}
	succeeding := len(calls) + firstErrorResult
	for i, odd := range oddResults {
		definitions = append(definitions, fmt.Sprintf(`{"name":"get_%d","outputSchema":%s}`, i, odd.outputSchema))
		calls = append(calls, rig.Object{"name": fmt.Sprint("odd__get_", i), "arguments": rig.Object{"result": i}})
	}
	governed(r, listing(r, "odd", definitions))
	key := governed(r, r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...))

	for _, client := range mcpClients {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			calls := calls
			if client == "inspector" { // Its exit status tells an error result from a good one.
				calls = calls[:succeeding]
			}
			out := runClient(t, client, r.URL+"/mcp", key, calls...)

			rig.Equal(t, "tools", len(out.Tools), len(rig.Helpdesk())+len(definitions))
			rig.Equal(t, "results", len(out.Results), len(calls))
			for i, result := range out.Results {
				rig.Contains(t, fmt.Sprint("the result of ", calls[i]["name"]), result, "Priya")
			}

			out = runClient(t, client, r.URL+"/mcp?search=true", key,
				rig.Object{"name": "tool_search", "arguments": rig.Object{"query": "ticket"}},
				rig.Object{"name": "call_tool", "arguments": calls[0]})

			rig.Equal(t, "the tools for searching", out.Tools, []string{"tool_search", "call_tool"})
			rig.Contains(t, "the search", out.Results[0], "desk__get_ticket")
			rig.Contains(t, "the call", out.Results[1], "Priya")
		})
	}
}

// TestSchemaCorpusAtMCP has each client list the tools of TestSchemaCorpus.
// Each schema is also its tool's output schema, which is the one that clients compile.
func TestSchemaCorpusAtMCP(t *testing.T) {
	t.Parallel()
	paths := filepath.SplitList(os.Getenv("TOOLGATE_SCHEMA_CORPUS"))
	if len(paths) == 0 {
		t.Skip("TOOLGATE_SCHEMA_CORPUS does not name a JSON Lines file of tools")
	}
	needNode(t)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { listCorpus(t, path) })
	}
}

func listCorpus(t *testing.T, path string) {
	t.Helper()
	r := rig.New(t)
	byServer, tools := map[string][]string{}, 0
	for line := range bytes.Lines(rig.Must(os.ReadFile(path))(t)) {
		var tool struct {
			Server, Name, Description string
			Schema                    json.RawMessage `json:"input_schema"`
		}
		rig.Equal(t, "reading a tool", json.Unmarshal(line, &tool), nil)
		definition := rig.Object{
			"name": tool.Name, "description": tool.Description, "inputSchema": tool.Schema, "outputSchema": tool.Schema,
		}
		byServer[tool.Server] = append(byServer[tool.Server], string(definition.JSON()))
		tools++
	}
	var key string
	for i, server := range slices.Sorted(maps.Keys(byServer)) {
		key = governed(r, listing(r, fmt.Sprint("server", i), byServer[server]))
	}
	for _, client := range mcpClients {
		listed := len(runClient(t, client, r.URL+"/mcp", key).Tools)
		t.Logf("%s lists %d of %d tools", client, listed, tools)
		if tools == 0 || listed != tools {
			t.Fail()
		}
	}
}
