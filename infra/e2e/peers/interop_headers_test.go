package peers_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

const routedSchema = `{"type":"object","properties":{
	"region":{"type":"string","x-mcp-header":"Region"},
	"shard":{"type":"integer","x-mcp-header":"Shard"},
	"fresh":{"type":"boolean","x-mcp-header":"Fresh"},
	"tenant":{"type":"object","properties":{"id":{"type":"string","x-mcp-header":"Tenant"}}},
	"query":{"type":"string"}}}`

// mirrored returns the headers that repeat a call's name and arguments.
func mirrored(req rig.Request) map[string]string {
	headers := map[string]string{}
	for name := range req.HTTP.Header {
		if name == "Mcp-Name" || strings.HasPrefix(name, "Mcp-Param-") {
			headers[strings.TrimPrefix(name, "Mcp-")] = req.HTTP.Header.Get(name)
		}
	}
	return headers
}

// The SDK's server refuses a call whose headers disagree with its body.
func TestNameAndArgumentsAreMirroredInHeaders(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		revision, arguments string
		want                map[string]string
	}{
		"every type": {modern, `{"region":"eu west","shard":-7,"fresh":false,"tenant":{"id":"t1"},"query":"q"}`, map[string]string{
			"Name": "search", "Param-Region": "eu west", "Param-Shard": "-7", "Param-Fresh": "false", "Param-Tenant": "t1",
		}},
		"absent":                   {modern, `{"tenant":{}}`, map[string]string{"Name": "search"}},
		"an integer with a point":  {modern, `{"shard":1.0e3}`, map[string]string{"Name": "search", "Param-Shard": "1000"}},
		"not ASCII":                {modern, `{"region":"Zürich"}`, map[string]string{"Name": "search", "Param-Region": "=?base64?WsO8cmljaA==?="}},
		"a line break":             {modern, `{"region":"a\r\nb"}`, map[string]string{"Name": "search", "Param-Region": "=?base64?YQ0KYg==?="}},
		"padded":                   {modern, `{"region":" a"}`, map[string]string{"Name": "search", "Param-Region": "=?base64?IGE=?="}},
		"like an encoded value":    {modern, `{"region":"=?base64?YQ==?="}`, map[string]string{"Name": "search", "Param-Region": "=?base64?PT9iYXNlNjQ/WVE9PT89?="}},
		"not in earlier revisions": {lastHandshake, `{"region":"eu"}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			index := r.NewServer("index", rig.ServerOptions{Revision: tc.revision}, rig.Tool{Name: "search", Schema: routedSchema})
			r.Model.Plays(rig.Use("index__search", tc.arguments))

			for range 2 { // The second instance has only the cached listing to go by.
				r.Chat(askAboutTicket(index)).OK()
				rig.Equal(t, "results seen", r.Model.Last().Results(), []string{"index ran search with " + tc.arguments})
				r.Restart()
			}
			for _, req := range received(index, call) {
				rig.Equal(t, "headers", mirrored(req), tc.want)
			}
		})
	}
}

func TestInvalidHeaderMarkMattersOnlyWhereHeadersAreSent(t *testing.T) {
	t.Parallel()
	for revision, want := range map[string]struct{ offered, warnings []string }{
		modern:        {[]string{"helpdesk__get_plain"}, []string{"tool_skipped"}},
		lastHandshake: {[]string{"helpdesk__get_plain", "helpdesk__get_marked"}, nil},
	} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			r, desk := helpdesk(t, rig.ServerOptions{Revision: revision})
			r.Model.Plays()
			desk.On(list, func(w http.ResponseWriter, req rig.Request) {
				req.Respond(w, `{"tools":[
					{"name":"get_plain","inputSchema":{"properties":{"x-mcp-header":{"type":"string"}},"examples":[{"x-mcp-header":"a b"}]}},
					{"name":"get_marked","inputSchema":{"properties":{"ids":{"type":"array","items":{"type":"string","x-mcp-header":"Id"}}}}}]}`)
			})

			rig.Equal(t, "warnings", r.Chat(askAboutTicket(desk)).OK().WarningCodes(), want.warnings)
			rig.Equal(t, "tools offered", r.Model.Last().ToolNames(), want.offered)
		})
	}
}
