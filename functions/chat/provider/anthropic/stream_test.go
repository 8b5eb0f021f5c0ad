package anthropic

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

func startCall(index int, id, name, input string) string {
	const event = `{"type":"content_block_start","index":%d,"content_block":{"type":"tool_use","id":%q,"name":%q,"input":%s}}`
	return fmt.Sprintf(event, index, id, name, input)
}

func more(index int, piece string) string {
	const event = `{"type":"content_block_delta","index":%d,"delta":{"type":"input_json_delta","partial_json":%s}}`
	return fmt.Sprintf(event, index, rawjson.String(piece))
}

func stopBlock(index int) string {
	return fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index)
}

func because(reason string) string {
	return fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q}}`, reason)
}

// outcome returns a stream's finish, text and calls, or "doubt" if it gives no answer.
func outcome(events []string) string {
	c := newCollector(func(conv.Delta) {})
	stream := "data: " + strings.Join(events, "\n\ndata: ") + "\n\n"
	if (Model{}).readStream(io.NopCloser(strings.NewReader(stream)), c) != nil {
		return "doubt"
	}
	answer := c.answer()
	parts := []string{string(answer.Finish)}
	for _, block := range answer.Message.Blocks {
		if block.Call != nil {
			parts = append(parts, block.Call.Name+block.Call.Arguments)
		} else {
			parts = append(parts, block.Text)
		}
	}
	return strings.Join(parts, " ")
}

func TestArgumentsAreTakenOnlyBeyondDoubt(t *testing.T) {
	const (
		one, two = `{"n":1}`, `{"n":2}`
		called   = "tool_calls get" + one
		text     = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hi."}}`
		end      = `{"type":"message_stop"}`
	)
	get, put := startCall(0, "a", "get", "{}"), startCall(0, "b", "put", "{}")
	full, stop, use := startCall(0, "a", "get", one), stopBlock(0), because("tool_use")
	for name, c := range map[string]struct {
		events []string
		want   string
	}{
		"none":                    {[]string{get, more(0, ""), stop, use, end}, "tool_calls get{}"},
		"null for none":           {[]string{startCall(0, "a", "get", "null"), stop, use, end}, "tool_calls get{}"},
		"in the start":            {[]string{full, stop, use, end}, called},
		"in the start, as text":   {[]string{startCall(0, "a", "get", `"{\"n\":1}"`), stop, use, end}, called},
		"in both":                 {[]string{full, more(0, `{"n": 1}`), stop, use, end}, `tool_calls get{"n": 1}`},
		"in the start, then {}":   {[]string{full, more(0, "{}"), stop, use, end}, called},
		"different in each":       {[]string{full, more(0, two), stop, use, end}, "doubt"},
		"{} first":                {[]string{get, more(0, "{}"), more(0, one), stop, use, end}, called},
		"all so far, each time":   {[]string{get, more(0, `{"n"`), more(0, one), stop, use, end}, called},
		"twice":                   {[]string{get, more(0, one), more(0, one), stop, use, end}, called},
		"after the block's stop":  {[]string{get, stop, more(0, one), use, end}, called},
		"around text":             {[]string{get, more(0, `{"n"`), text, more(0, ":1}"), stop, use, end}, called + " Hi."},
		"no block's stop":         {[]string{get, more(0, one), use, end}, called},
		"no stop, and cut":        {[]string{get, more(0, `{"n"`), use, end}, "doubt"},
		"no stop, and none":       {[]string{get, use, end}, "doubt"},
		"one index, in turn":      {[]string{get, more(0, one), put, more(0, two), stop, use, end}, called + " put" + two},
		"one index, both first":   {[]string{get, put, more(0, one), stop, use, end}, "doubt"},
		"started again":           {[]string{get, more(0, `{"n"`), get, more(0, ":1}"), stop, use, end}, called},
		"started again, nameless": {[]string{get, startCall(0, "c", "", "{}"), more(0, one), stop, use, end}, called},
		"sent again":              {[]string{full, stop, startCall(1, "a", "get", one), stopBlock(1), use, end}, called},
		"in a nameless block":     {[]string{get, stop, startCall(1, "c", "", "{}"), more(1, one), use, end}, "doubt"},
		"under another index":     {[]string{get, more(1, one), stop, use, end}, "doubt"},
		"no message_stop":         {[]string{full, stop, use}, called},
		"no stop reason":          {[]string{full, stop, end}, "no_stop_reason get" + one},
		"neither":                 {[]string{full, stop}, "doubt"},
		"an error at the end":     {[]string{full, stop, use, `{"type":"error","error":{"type":"api_error"}}`}, "doubt"},
		"bare text":               {[]string{text, because("end_turn"), "[DONE]"}, "stop Hi."},
		"text with no reason":     {[]string{text, end}, "stop Hi."},
	} {
		if got := outcome(c.events); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAMessageCanChangeTheEffortWithoutContent(t *testing.T) {
	settings, _ := rawjson.Members(rawjson.Value(`{"output_config":{"effort":"low"}}`))
	body, err := encodePrompt("claude-opus-5-5", conv.Prompt{
		Messages: []conv.Message{
			{Role: conv.User, Blocks: []conv.Block{conv.Text("Hi.")}},
			{Role: conv.System, Native: native(settings)},
		},
		Native: native(rawjson.Object{{Name: "max_tokens", Value: rawjson.Value("100")}}),
	})
	const want = `{"role":"system","content":[],"output_config":{"effort":"low"}}]`
	if got := string(body.Get("messages")); err != nil || !strings.HasSuffix(got, want) {
		t.Errorf("the messages are %s: %v", got, err)
	}
}

func TestUnsignedThinkingGoesBackOnlyToModelsThatNeedIt(t *testing.T) {
	thought := conv.Block{Kind: conv.KindThinking, Thinking: &conv.Thinking{Text: "Unsigned."}}
	prompt := conv.Prompt{Messages: []conv.Message{{Role: conv.Assistant, Blocks: []conv.Block{thought, conv.Text("Hi.")}}}}
	for model, want := range map[string]bool{"deepseek-v4-pro": true, "kimi-for-coding": true, "claude-opus-5": false} {
		body, err := encodePrompt(model, prompt)
		if got := strings.Contains(string(body.JSON()), "Unsigned."); err != nil || got != want {
			t.Errorf("%s gets it back: %t, %v", model, got, err)
		}
	}
}
