package bedrock

import (
	"io"
	"net/http"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

// Whatever a provider streams, the text passed on is the answer's, and the answer can be sent back as JSON.
// Each line is a frame's type and its payload, so that checksums hold. The tail follows as it is.
func FuzzStream(f *testing.F) {
	f.Add(`contentBlockDelta {"contentBlockIndex":0,"delta":{"reasoningContent":{"text":"a","signature":"s"}}}
contentBlockDelta {"contentBlockIndex":0,"delta":{"reasoningContent":{"redactedContent":"YQ=="}}}
contentBlockDelta {"contentBlockIndex":0,"delta":{"text":"b"}}
contentBlockStop {"contentBlockIndex":0}
contentBlockStart {"contentBlockIndex":1,"start":{"toolUse":{"toolUseId":"a","name":"b"}}}
contentBlockDelta {"contentBlockIndex":1,"delta":{"toolUse":{"input":"{}"}}}
contentBlockStop {"contentBlockIndex":1}
messageStop {"stopReason":"tool_use"}
metadata {"usage":{"inputTokens":1}}`, []byte{})
	f.Add(`messageStart {}`, []byte{0, 0, 0, 16, 0, 0, 0, 0, 0x05, 0xc2, 0x48, 0xeb, 0x7d, 0x98, 0xc8, 0xff})
	f.Fuzz(func(t *testing.T, events string, tail []byte) {
		stream, err := frames(events)
		if err != nil {
			return
		}
		stream.Write(tail)
		var passed, kept string
		c := newCollector("anthropic.claude", func(d conv.Delta) { passed += d.Text })
		err = call{Response: &http.Response{Body: io.NopCloser(stream)}}.readStream(c)
		m := c.answer().Message
		if err != nil {
			return
		}
		for _, block := range m.Blocks {
			kept += block.Text
		}
		if len(passed) != len(kept) { // Blocks that interleave change only the order.
			t.Errorf("passed on %q, and kept %q", passed, kept)
		}
		for _, tools := range [][]conv.Tool{nil, {{Name: "b"}}} {
			out, err := Model{Name: "anthropic.claude"}.encodePrompt(conv.Prompt{Messages: []conv.Message{m}, Tools: tools})
			if body := out.input; err != nil || !body.JSON().IsValid(rawjson.Lenient) {
				t.Errorf("cannot send it back: %v: %s", err, body.JSON())
			}
		}
	})
}
