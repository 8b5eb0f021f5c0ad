package openai

import (
	"io"
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

// Whatever a provider streams, the text passed on is the answer's, and the answer can be sent back as JSON.
func FuzzStream(f *testing.F) {
	f.Add(`{"choices":[{"delta":{"reasoning_content":"a","content":"b","extra":{"list":[1]}}}]}
{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"b","arguments":"{"}}]}}]}
{"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":1}}
[DONE]`)
	f.Add(`{"error":{"code":429}}`)
	f.Fuzz(func(t *testing.T, events string) {
		var passed, kept string
		c := &collector{emit: func(d conv.Delta) { passed += d.Text }}
		stream := "data: " + strings.ReplaceAll(events, "\n", "\n\ndata: ") + "\n\n"
		err := Model{}.readStream(io.NopCloser(strings.NewReader(stream)), c)
		m := c.answer().Message
		if err != nil {
			return
		}
		for _, block := range m.Blocks {
			kept += block.Text
		}
		if passed != kept {
			t.Errorf("passed on %q, and kept %q", passed, kept)
		}
		if body, err := encodePrompt("m", conv.Prompt{Messages: []conv.Message{m}}); err != nil || !body.JSON().IsValid(rawjson.Lenient) {
			t.Errorf("cannot send it back: %v: %s", err, body)
		}
	})
}
