package gate_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

func rpcRequest(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
}

func TestAReplyHasTheFormThatTheClientAccepts(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	call := rpcRequest("tools/call", `{"name":"desk__get_ticket","arguments":{"id":"1"},"_meta":{"progressToken":1}}`)
	for accept, want := range map[string]string{
		"application/json": "application/json", "*/*": "application/json", "": "application/json",
		"application/json, text/event-stream;q=0": "application/json",
		"text/event-stream":                       "text/event-stream",
		"application/json,Text/Event-Stream;q=.9": "text/event-stream",
	} {
		reply := w.Do(http.MethodPost, "/mcp", w.key.Secret, []byte(call), "Accept", accept).OK()

		rig.Equal(t, "the type for "+accept, reply.Header.Get("Content-Type"), want)
		rig.Equal(t, "the body is bare JSON", strings.HasPrefix(reply.Body, "{"), want == "application/json")
		rig.Contains(t, "the body for "+accept, reply.Body, "Priya")
	}
}

func TestWhatRealClientsSendIsAnswered(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	const agreed = `"protocolVersion":"2025-06-18"`
	for _, c := range []struct{ body, want, header, value string }{
		{body: rpcRequest("resources/list", `{}`), want: `"resources":[]`},
		{body: rpcRequest("resources/templates/list", `null`), want: `"resourceTemplates":[]`},
		{body: rpcRequest("prompts/list", `{"cursor":null}`), want: `"prompts":[]`},
		{body: rpcRequest("logging/setLevel", `{"level":"debug"}`), want: `"result":{}`},
		{body: rpcRequest("resources/read", `{"uri":"file:///a"}`), want: "not found"},
		{body: rpcRequest("tasks/list", `{}`), want: "-32601"},
		{body: rpcRequest("server/discover", `{}`), want: "-32601"},
		{body: rpcRequest("tools/list", `{"cursor":"","_meta":null}`), want: "desk__get_ticket"},
		{body: rpcRequest("tools/list", `[]`), want: "desk__get_ticket"},
		{body: rpcRequest("notifications/initialized", `{}`), want: `"result":{}`},
		{body: rpcRequest("initialize", `{`+agreed+`,"clientName":"a"}`), want: agreed},
		{body: rpcRequest("initialize", `{`+agreed+`,"capabilities":{"roots":true,"sampling":[]}}`), want: agreed},
		{body: `{"jsonrpc":"2.0","id":0,"method":"initialize"}`, want: `"tools":{}`},
		{rpcRequest("initialize", `{`+agreed+`}`), agreed, "Mcp-Protocol-Version", "2024-10-07"},
		{rpcRequest("initialize", `{`+agreed+`}`), agreed, "Mcp-Protocol-Version", "2031-01-01"},
		{rpcRequest("ping", `{}`), `"result":{}`, "Content-Type", "text/plain;charset=UTF-8"},
	} {
		var headers []string
		if c.header != "" {
			headers = []string{c.header, c.value}
		}
		reply := w.Do(http.MethodPost, "/mcp", w.key.Secret, []byte(c.body), headers...)
		rig.Equal(t, "the status of "+c.body, reply.Status, http.StatusOK)
		rig.Contains(t, "the answer to "+c.body, reply.Body, c.want)
	}
	for _, method := range []string{
		"notifications/initialized", "initialized", "notifications/progress", "notifications/x",
	} {
		reply := w.PostMCP(w.key.Secret, "/mcp", `{"jsonrpc":"2.0","method":"`+method+`"}`)
		rig.Equal(t, "the status and body for "+method, []any{reply.Status, reply.Body}, []any{http.StatusAccepted, ""})
	}
	rig.Lacks(t, "the only page", string(w.MCP(w.key.Secret, "/mcp", "tools/list", "{}").Raw), "nextCursor")
	rig.Contains(t, "the list at /mcp/", names(w.list(w.key.Secret, "/mcp/")), "desk__get_ticket")
}

func TestAResultIsInTheClientsRevision(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	w.desk.On("tools/call", func(out http.ResponseWriter, req rig.Request) {
		req.Respond(out, `{"content":[{"type":"resource_link","uri":"file:///a","name":"a"}],"structuredContent":[1]}`)
	})
	const call = `{"name":"desk__search_tickets"`
	const meta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientCapabilities":{}}`
	answer := func(revision, params string) string {
		return w.Do(http.MethodPost, "/mcp", w.key.Secret, []byte(rpcRequest("tools/call", params+"}")),
			"Mcp-Protocol-Version", revision, "Mcp-Method", "tools/call", "Mcp-Name", "desk__search_tickets").OK().Body
	}

	rig.Contains(t, "2025-03-26", answer("2025-03-26", call), `"content":[{"type":"text"`, `"text":"[1]"`)
	rig.Contains(t, "2025-11-25", answer("2025-11-25", call), `"content":[{"type":"resource_link"`, `{"result":[1]}`)
	rig.Contains(t, "2026-07-28", answer("2026-07-28", call+meta), `"structuredContent":[1]`)
}
