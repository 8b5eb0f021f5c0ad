package bedrock

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

// frames returns a stream with a frame for each line, which is its type and its payload.
func frames(events string) (*bytes.Buffer, error) {
	stream := new(bytes.Buffer)
	for line := range strings.Lines(events) {
		kind, payload, _ := strings.Cut(line, " ")
		frame := eventstream.Message{Payload: []byte(payload)}
		frame.Headers.Set(":message-type", eventstream.StringValue("event"))
		frame.Headers.Set(":event-type", eventstream.StringValue(kind))
		if err := eventstream.NewEncoder().Encode(stream, frame); err != nil {
			return nil, err
		}
	}
	return stream, nil
}

func TestArgumentsAreTakenOnlyBeyondDoubt(t *testing.T) {
	const (
		start  = `contentBlockStart {"contentBlockIndex":0,"start":{"toolUse":{"toolUseId":"a","name":"get"}}}` + "\n"
		empty  = `contentBlockDelta {"contentBlockIndex":0,"delta":{"toolUse":{"input":"{}"}}}` + "\n"
		input  = `contentBlockDelta {"contentBlockIndex":0,"delta":{"toolUse":{"input":"{\"n\":1}"}}}` + "\n"
		stray  = `contentBlockDelta {"contentBlockIndex":1,"delta":{"toolUse":{"input":"{\"n\":1}"}}}` + "\n"
		text   = `contentBlockDelta {"contentBlockIndex":0,"delta":{"text":""}}` + "\n"
		stop   = `contentBlockStop {"contentBlockIndex":0}` + "\n"
		use    = `messageStop {"stopReason":"tool_use"}` + "\n"
		usage  = `metadata {"usage":{"inputTokens":1}}` + "\n"
		called = `tool_calls {"n":1}`
	)
	for name, c := range map[string]struct{ events, want string }{
		"none":                {start + stop + use + usage, "tool_calls {}"},
		"{} first":            {start + empty + input + stop + use + usage, called},
		"after text":          {start + text + input + stop + use + usage, called},
		"no block's stop":     {start + input + use + usage, called},
		"no stop, and none":   {start + use + usage, "doubt"},
		"under another index": {start + stray + stop + use + usage, "doubt"},
		"no usage":            {start + input + stop + use, called},
		"no messageStop":      {start + input + stop + usage, "doubt"},
		"no stop reason":      {start + input + stop + "messageStop {}\n" + usage, `no_stop_reason {"n":1}`},
	} {
		stream, err := frames(c.events)
		if err != nil {
			t.Fatal(err)
		}
		into, got := newCollector("m", func(conv.Delta) {}), "doubt"
		if (call{Response: &http.Response{Body: io.NopCloser(stream)}}).readStream(into) == nil {
			answer := into.answer()
			got = string(answer.Finish) + " " + answer.Message.Calls()[0].Arguments
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestOnlyAModelsOwnThinkingGoesBackToIt(t *testing.T) {
	const sonnet, grok = "us.anthropic.claude-sonnet-5", "us.xai.grok-4.6"
	marks := map[string]conv.Native{
		sonnet:  {},
		grok:    newCollector(grok, nil).signedBy,
		"other": conv.NewNative(conv.Completions, rawjson.Object{{Name: "id", Value: rawjson.String("rs_1")}}),
	}
	for _, model := range []string{sonnet, grok} {
		for author, mark := range marks {
			if got := takesBack(model, conv.Block{Thinking: &conv.Thinking{Signature: "s"}, Native: mark}); got != (author == model) {
				t.Errorf("%s gets the thinking of %s: %t", model, author, got)
			}
		}
	}
}
