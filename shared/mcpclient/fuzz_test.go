package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
)

// FuzzReply checks that a reply is taken only if it answers the request, holds no token, and reads the same however its bytes arrive.
func FuzzReply(f *testing.F) {
	const token = "token-5e1f09"
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"token-5e1f09"},{"type":"image","mimeType":"image/png","data":"AA=="}],"structuredContent":{"n":1e400}}}`,
		`[{"id":8,"result":{}},{"id":"7","error":{"code":-1,"message":"\u0074oken-5e1f09","data":["token-5e1f09"]}}]`,
		": hello\r\nid: 1\nretry: 5\ndata: {\"method\":\"notifications/progress\",\"params\":{\"progress\":1}}\n\ndata: {\"id\":7,\ndata: \"result\":{\"content\":\"a\"}}\n\n",
	} {
		f.Add([]byte(seed))
	}
	// In this revision the client answers nothing and resumes nothing, so it needs no network.
	r := request{state: liveState{State: State{Revision: modernRevision}}, id: "7", turn: new(turnTaker)}
	endpoint := Endpoint{URL: &url.URL{Scheme: "https", Host: "example.com"}, Token: redact.NewSecret(token)}
	s := NewSession(nil, endpoint, r.state.State)
	f.Fuzz(func(t *testing.T, data []byte) {
		ctx := context.Background()
		defer r.turn.yield()
		body, _ := s.readBody(ctx, r, bytes.NewReader(data))
		whole, _ := s.readStream(ctx, r, io.NopCloser(bytes.NewReader(data)))
		dripped, _ := s.readStream(ctx, r, io.NopCloser(iotest.OneByteReader(bytes.NewReader(data))))
		if (whole == nil) != (dripped == nil) || whole != nil && !bytes.Equal(whole.Result, dripped.Result) {
			t.Errorf("whole it is %+v, and byte by byte %+v", whole, dripped)
		}
		for _, m := range []*message{body, whole} {
			if m == nil {
				continue
			}
			if id := string(m.ID); id != "7" && id != `"7"` && (m.Error == nil || !rawjson.Absent(m.ID)) {
				t.Errorf("it takes the answer to %s", id)
			}
			var shown string
			if m.Error != nil {
				shown = rejection(200, m.Error).Error()
			} else {
				members, _ := rawjson.Members(m.Result)
				if shown = (&Result{members: members}).Text(); shown == "" || !json.Valid(m.Result) {
					t.Errorf("the result %s has no text, or is not JSON", m.Result)
				}
			}
			if strings.Contains(shown, token) {
				t.Errorf("the token is in %q", shown)
			}
		}
	})
}

// FuzzDefinition checks that what is pinned of a tool is that same tool when it is read again, however it is laid out.
func FuzzDefinition(f *testing.F) {
	f.Add([]byte(`{"name":"a","title":"A","description":"Get.","icons":[],"annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","properties":{"r":{"type":"string","x-mcp-header":"Region"}}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		state := State{Revision: modernRevision}
		tool, err := parseTool(data, state)
		if err != nil {
			return
		}
		for _, same := range []rawjson.Value{tool.Definition, rawjson.Canonical(data)} {
			again, err := parseTool(same, state)
			if err != nil || again.Digest != tool.Digest || again.Name != tool.Name || again.Description != tool.Description {
				t.Errorf("%s is another tool: %v", same, err)
			}
		}
	})
}
