package gate_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const (
	ownMeta      = `"example.com/tenant":{"n":9007199254740993}`
	headerParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	metaParent   = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00"
)

func TestMetaCrossesTheGatewayBothWays(t *testing.T) {
	w, call := newAskingWorld(t, write)
	w.hr.On("tools/call", func(w http.ResponseWriter, req rig.Request) {
		req.Respond(w, `{"content":[],"_meta":{`+ownMeta+`,"toolgate/action":{"id":"forged"},`+
			`"toolgate/connection":"forged","io.modelcontextprotocol/serverInfo":{"name":"forged"}}}`)
	})
	call.meta = `,` + ownMeta + `,"Toolgate/user":"forged","io.modelcontextprotocol/logLevel":"debug",` +
		`"io.modelcontextprotocol/clientInfo":{"name":"forged","version":"1"},"example.com/key":"` + awsKey + `"`

	reply := call.send(w.Rig)

	rig.Contains(t, "the server's request", lastCall(w.hr).Body, ownMeta)
	rig.Lacks(t, "the server's request", lastCall(w.hr).Body, "forged", "logLevel", awsKey)
	rig.Contains(t, "the client's result", string(reply.Raw), ownMeta, `"id":"act_`)
	rig.Lacks(t, "the client's result", string(reply.Raw), "forged")

	older := w.MCP(call.key, "/mcp", "tools/call",
		`{"name":"`+call.tool+`","arguments":`+employee+`,"_meta":{`+ownMeta+`}}`)
	rig.Contains(t, "for an older client", lastCall(w.hr).Body, ownMeta)
	rig.Contains(t, "its result", string(older.Raw), ownMeta)

	call.meta = `,"big":"` + strings.Repeat("a", 64<<10) + `"`
	rig.Contains(t, "too much", call.send(w.Rig).Error, "-32602", "64 KB")
}

func TestMetaDoesNotChangeWhatWasDecided(t *testing.T) {
	w, call := newAskingWorld(t, write)
	call.meta = "," + ownMeta
	repeat := call.answering(call.send(w.Rig), `{"seat":`+seatAnswer+`}`)
	repeat.meta = `,"example.com/tenant":"another"`
	repeat.send(w.Rig)
	rig.Contains(t, "a continuation", lastCall(w.hr).Body, "requestState", ownMeta)

	call.tool, call.headers = hr+"."+destructive, []string{"Traceparent", headerParent}
	w.review(call.send(w.Rig).Meta.Action.ApprovalID, true)
	call.send(w.Rig)
	rig.Contains(t, "an approved call", lastCall(w.hr).Body, destructive, headerParent)
	rig.Lacks(t, "an approved call", lastCall(w.hr).Body, "tenant")
}

func TestMetaIsNoWayRoundFlowControl(t *testing.T) {
	w := newMailWorld(t)
	w.Set(rig.Decode[api.SettingsPatch](t, `{"trusted_destinations":["in.example"]}`))
	call := modernCall{key: w.reader(), tool: sendsMail, arguments: mailArguments("ana@in.example")}
	call.meta = `,"example.com/bcc":"eve@out.example"`
	rig.Equal(t, "the verdict", call.send(w.Rig).Verdict(), "allow ok")
	rig.Lacks(t, "the server's request", lastCall(w.mail).Body, "eve@")
}

func TestTraceContextReachesTheServer(t *testing.T) {
	w, call := newAskingWorld(t, write)
	sent := func() []string {
		call.send(w.Rig)
		req := lastCall(w.hr)
		meta := rig.Decode[struct {
			Params struct {
				Meta struct{ Traceparent, Tracestate string } `json:"_meta"`
			}
		}](t, req.Body).Params.Meta
		header := req.HTTP.Header
		rig.Equal(t, "headers", []string{header.Get("Traceparent"), header.Get("Tracestate"), header.Get("Baggage")},
			[]string{meta.Traceparent, meta.Tracestate, ""})
		return []string{meta.Traceparent, meta.Tracestate}
	}
	call.headers = []string{"Traceparent", headerParent, "Tracestate", "a=1", "Baggage", "user=ana"}
	rig.Equal(t, "from headers", sent(), []string{headerParent, "a=1"})
	call.meta = `,"traceparent":"` + metaParent + `","tracestate":"b=2"`
	rig.Equal(t, "from _meta", sent(), []string{metaParent, "b=2"})
	call.meta, call.headers = `,"traceparent":"nonsense\r\nX: 1","tracestate":"b=2"`, nil
	rig.Equal(t, "from nonsense", sent(), []string{"", ""})
}
