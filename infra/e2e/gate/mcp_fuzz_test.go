package gate_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/functions/mcp"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// FuzzBody checks that no body is the gateway's fault, and that only a permitted tool runs, on the bytes that were sent.
func FuzzBody(f *testing.F) {
	r := rig.New(f)
	var ran atomic.Pointer[string]
	note := func(tool string) func(string) string {
		return func(arguments string) string {
			ran.Store(new(tool + arguments))
			return "Done."
		}
	}
	r.Discover(r.Integrate(r.NewServer("desk", rig.ServerOptions{},
		rig.Tool{Name: "get_a", Description: "Get one.", Run: note("")}, rig.Tool{Name: "get_b", Description: "Get another.", Run: note("the blocked tool: ")})))
	r.PatchTool("desk.get_b", rig.Object{"blocked": true})
	key := r.NewKey(api.KeySpec{Name: "editor", Permissions: []api.Permission{api.ToolsCall}}).Secret
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"desk.get_a","arguments":{"n": 1.0},"_meta":{"progressToken":1}}}`,
		`{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"desk.get_b","Name":"desk.get_a"}}`,
		`[{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"cursor":"after:a"}},{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}]`,
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":null}`,
		"",
	} {
		f.Add(seed)
	}
	door := mcp.New(r.Stack)
	f.Fuzz(func(t *testing.T, body string) {
		req, w := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(body)), httptest.NewRecorder()
		req.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		door.ServeHTTP(w, req)
		reply := rig.Reply{Status: w.Code, Body: w.Body.String()}
		if reply.Status >= http.StatusInternalServerError || strings.Contains(reply.Body, `"code":-32603`) {
			t.Errorf("it answers %d: %s", reply.Status, reply.Body)
		}
		for line := range strings.Lines(reply.Body) {
			if data, isEvent := strings.CutPrefix(line, "data: "); isEvent && !json.Valid([]byte(data)) {
				t.Errorf("an event is not JSON: %s", data)
			}
		}
		if arguments := ran.Swap(nil); arguments != nil && *arguments != "{}" && !strings.Contains(body, *arguments) {
			t.Errorf("what ran was not asked for, or not permitted: %s", *arguments)
		}
	})
}
