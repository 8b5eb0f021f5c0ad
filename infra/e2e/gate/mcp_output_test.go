package gate_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestAWriteThatSucceededIsNeverSentAsAnError(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	const (
		open   = `{"type":"object","properties":{"id":{"type":"string"}}}`
		closed = `{"type":"object","properties":{"id":{"type":"string"}},"required":["id"],"additionalProperties":false}`
	)
	w.desk.Intercept(func(out http.ResponseWriter, req rig.Request) bool {
		switch req.Method {
		case "tools/list":
			req.Respond(out, `{"tools":[{"name":"create_note","outputSchema":`+closed+`},
				{"name":"get_note","outputSchema":`+closed+`}]}`)
		case "tools/call": // The arguments are the result.
			req.Respond(out, string(req.Params.Arguments))
		default:
			return false
		}
		return true
	})
	w.Discover(w.integration)
	w.PatchServer("desk", rig.Object{"trust_state": "approved"})

	tools := w.list(w.key.Secret, "/mcp")
	rig.Equal(t, "the schemas", []string{string(tools[0].OutputSchema), string(tools[1].OutputSchema)},
		[]string{open, closed})
	for result, structured := range map[string]string{
		`{"structuredContent":{"id":"1","ID":1}}`:       `{"id":"1","ID":1}`,
		`{"structuredContent":{"id":1}}`:                `{"toolgate/result":{"id":1}}`,
		`{"content":[{"type":"text","text":"Saved."}]}`: `{"toolgate/result":"Saved."}`,
	} {
		write := w.call("desk__create_note", result)
		rig.Equal(t, "the write's verdict", write.Verdict(), "allow ok")
		rig.Equal(t, "the write is an error", write.IsError, false)
		rig.Contains(t, "the write's result", string(write.Raw), `"structuredContent":`+structured)
		rig.Equal(t, "the read is an error", w.call("desk__get_note", result).IsError, true)
	}
}
