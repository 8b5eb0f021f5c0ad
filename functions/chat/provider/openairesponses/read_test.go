package openairesponses

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

var model = Model{Name: "m", Endpoint: &url.URL{Host: "llm.example.com"}}

// shorthand spells out the parts that the streams below have in common. A stream has an event a line.
var shorthand = strings.NewReplacer(
	"ADDED", `"type":"response.output_item.added"`, "DONE", `"type":"response.output_item.done"`,
	"PIECE", `"type":"response.function_call_arguments.delta"`, "TEXT", `"type":"response.output_text.delta"`,
	"COMPLETED", `"type":"response.completed"`, "END", `{"type":"response.completed","response":{"output":[]}}`,
	"CALL", `"type":"function_call","name":"get"`, "ONE", `"{\"id\":1}"`, "TWO", `"{\"id\":2}"`,
)

func read(events string, wantsJSON bool) (answer conv.Answer, passed string, err error) {
	c := &collector{origin: model.origin(), wantsJSON: wantsJSON, emit: func(d conv.Delta) { passed += d.Text }}
	stream := "data: " + strings.ReplaceAll(shorthand.Replace(events), "\n", "\n\ndata: ") + "\n\n"
	err = model.readStream(io.NopCloser(strings.NewReader(stream)), c)
	return c.answer(), passed, err
}

// outline returns the finish and the blocks of an answer, or the status and the code of an error.
func outline(answer conv.Answer, err error) string {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return fmt.Sprint(refusal.Status, " ", refusal.Code)
	}
	words := []string{string(answer.Finish)}
	for _, b := range answer.Message.Blocks {
		switch {
		case b.Call != nil:
			words = append(words, b.Call.Name+b.Call.Arguments)
		case b.Thinking != nil:
			words = append(words, fmt.Sprintf("%q/%s", b.Thinking.Text, b.Encrypted(model.origin())))
		default:
			words = append(words, b.Text)
		}
	}
	return strings.Join(words, " ")
}

const doubtful = "502 model_interrupted"

var streams = map[string]struct{ events, want string }{
	"a call that the last event leaves out": {`{DONE,"item":{CALL,"arguments":ONE}}
END`, `tool_calls get{"id":1}`},
	"everything only in the last event": {`{COMPLETED,"response":{"output":[{"type":"message","content":[{"text":"Hi."}]},` +
		`{CALL,"arguments":ONE}]}}`, `tool_calls Hi. get{"id":1}`},
	"arguments only in their own last event": {`{ADDED,"item":{CALL}}
{"type":"response.function_call_arguments.done","arguments":ONE}
END`, `tool_calls get{"id":1}`},
	"arguments only in pieces": {`{ADDED,"item":{CALL}}
{PIECE,"delta":"{\"id\""}
{PIECE,"delta":":1}"}
{DONE,"item":{CALL,"arguments":""}}
END`, `tool_calls get{"id":1}`},
	"a new id in each event": {`{ADDED,"output_index":0,"item":{CALL,"id":"a"}}
{PIECE,"output_index":0,"item_id":"b","delta":ONE}
{DONE,"output_index":0,"item":{CALL,"id":"c","arguments":ONE}}
{COMPLETED,"response":{"output":[{CALL,"id":"d","arguments":"{\"id\": 1}"}]}}`, `tool_calls get{"id": 1}`},
	"two calls at one index": {`{ADDED,"output_index":0,"item":{CALL,"id":"a"}}
{ADDED,"output_index":0,"item":{CALL,"id":"b"}}
{PIECE,"output_index":0,"item_id":"a","delta":ONE}
{PIECE,"output_index":0,"item_id":"b","delta":TWO}
{DONE,"output_index":0,"item":{CALL,"id":"a"}}
{DONE,"output_index":0,"item":{CALL,"id":"b"}}
END`, `tool_calls get{"id":1} get{"id":2}`},
	"a call that is done twice": {`{DONE,"item":{CALL,"call_id":"a","arguments":ONE}}
{DONE,"item":{CALL,"call_id":"a","arguments":ONE}}
END`, `tool_calls get{"id":1}`},
	"a call that never ends": {`{ADDED,"item":{CALL}}
END`, doubtful},
	"a call marked incomplete": {`{DONE,"item":{CALL,"arguments":"{}","status":"incomplete"}}
END`, doubtful},
	"pieces that the whole contradicts": {`{ADDED,"item":{CALL}}
{PIECE,"delta":ONE}
{DONE,"item":{CALL,"arguments":TWO}}
END`, doubtful},
	"a last event that contradicts": {`{DONE,"item":{CALL,"arguments":ONE}}
{COMPLETED,"response":{"output":[{CALL,"arguments":TWO}]}}`, doubtful},
	"no last event": {`{DONE,"item":{CALL,"arguments":ONE}}`, doubtful},
	"a limit": {`{TEXT,"delta":"Hi"}
{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`, "length Hi"},
	"a new reason":          {`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"steered"}}}`, "steered"},
	"a reason that we know": {`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"stop"}}}`, "incomplete"},
	"a new status":          {`{COMPLETED,"response":{"status":"held","output":[{CALL,"arguments":ONE}]}}`, `held get{"id":1}`},
	"encrypted content only when whole": {`{ADDED,"item":{"type":"reasoning","encrypted_content":"cut"}}
{"type":"response.reasoning_summary_text.delta","summary_index":0,"delta":"A."}
{"type":"response.reasoning_summary_text.delta","summary_index":1,"delta":"B."}
{DONE,"item":{"type":"reasoning"}}
{COMPLETED,"response":{"output":[{"type":"reasoning","encrypted_content":"whole"}]}}`, `stop "A.\n\nB."/whole`},
	"text that the pieces lack": {`{TEXT,"delta":"Hi"}
{DONE,"item":{"type":"message","content":[{"text":"Hi there."}]}}
END`, "stop Hi there."},
	"an error event":  {`{"type":"error","code":"rate_limit_exceeded","message":"Wait."}`, "429 rate_limit_exceeded"},
	"a nested error":  {`{"type":"error","error":{"code":"context_length_exceeded","message":"Long."}}`, "400 context_length_exceeded"},
	"a failure":       {`{"type":"response.failed","response":{"error":{"code":"server_error","message":"Oh."}}}`, "502 model_provider_error"},
	"a policy's stop": {`{"type":"response.failed","response":{"error":{"code":"bio_policy","message":"No."}}}`, "400 bio_policy"},
}

func TestStreams(t *testing.T) {
	for name, c := range streams {
		answer, _, err := read(c.events, false)
		if got := outline(answer, err); got != c.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, c.want)
		}
	}
}

func TestCommentaryStaysOutOfAnAnswerInJSON(t *testing.T) {
	_, passed, err := read(`{COMPLETED,"response":{"output":[{"type":"message","phase":"commentary","content":[{"text":"Well."}]},`+
		`{"type":"message","phase":"final_answer","content":[{"text":"{}"}]}]}}`, true)
	if passed != "{}" || err != nil {
		t.Errorf("got %q, %v", passed, err)
	}
}

// Whatever a provider streams, the answer can be sent back as JSON, and has all of the text that was passed on.
func FuzzStream(f *testing.F) {
	for _, c := range streams {
		f.Add(c.events)
	}
	f.Fuzz(func(t *testing.T, events string) {
		answer, passed, err := read(events, false)
		if err != nil {
			return
		}
		if kept := (&conv.Result{Blocks: answer.Message.Blocks}).Text(); len(kept) != len(passed) {
			t.Errorf("passed on %q, and kept %q", passed, kept)
		}
		body, err := model.encodePrompt(conv.Prompt{Messages: []conv.Message{answer.Message}})
		if err != nil || !body.JSON().IsValid(rawjson.Lenient) {
			t.Errorf("cannot send it back: %v: %s", err, body.JSON())
		}
	})
}
