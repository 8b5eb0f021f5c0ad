package mcpclient

import (
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"

	"toolgate/shared/rawjson"
)

func TestWhichMetaCrossesTheGateway(t *testing.T) {
	for key, crosses := range map[string]bool{
		"example.com/tenant": true, "baggage": true, "ui": true, "com.example.mcpish/a": true, "example.com/mcp": true,
		"progressToken": false, "progreſſToken": false, "TraceParent": false, "tracestate": false,
		"io.modelcontextprotocol/related-task": false, "dev.mcp/a": false, "modelcontextprotocol.io/a": false,
		"toolgate/action": false, "com.Toolgate/user": false, "toolgate_user": false,
	} {
		meta := rawjson.Object{{Name: key, Value: rawjson.Value("1")}}.JSON()
		if got := len(ForeignMeta(meta)) == 1; got != crosses {
			t.Errorf("%s crosses: %t", key, got)
		}
	}
}

const aParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

func TestOnlyValidTraceContextIsKept(t *testing.T) {
	for given, want := range map[Trace]Trace{
		{aParent, "a=1, b@c=x y"}:                            {aParent, "a=1, b@c=x y"},
		{aParent, "no entry"}:                                {aParent, ""},
		{aParent, "a=" + strings.Repeat("1", 511)}:           {aParent, ""},
		{aParent, "a=AKIA" + "IOSFODNN7EXAMPLQ"}:             {aParent, ""},
		{aParent + "\n", "a=1"}:                              {},
		{strings.ToUpper(aParent), "a=1"}:                    {},
		{aParent[:36] + strings.Repeat("0", 16) + "-01", ""}: {},
	} {
		if got := newTrace(given.parent, given.state); got != want {
			t.Errorf("%q gives %q", given, got)
		}
	}
}

func FuzzTrace(f *testing.F) {
	f.Add(aParent, "a=1,b=2")
	f.Fuzz(func(t *testing.T, parent, state string) {
		newTrace(parent, state).each(func(name, value string) {
			if !httpguts.ValidHeaderFieldValue(value) || len(value) > maxTraceStateBytes {
				t.Errorf("%s is sent as %q", name, value)
			}
		})
	})
}
