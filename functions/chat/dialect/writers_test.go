package dialect_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect/completions"
	"toolgate/functions/chat/dialect/messages"
	"toolgate/functions/chat/dialect/responses"
	"toolgate/shared/rawjson"
)

// A writer is what the three dialects' writers have in common.
type writer interface {
	Emit(conv.Event)
	Fail(error)
	Close()
}

// fuzzWriter gives a writer the events of any provider's answer, after a call of an MCP tool. Streamed or not, it
// must write JSON alone, end as its dialect does, and say the same text. A stream has an event a line.
func fuzzWriter(f *testing.F, open func(w http.ResponseWriter, r *http.Request, stream bool) writer, text func(data rawjson.Value, stream bool) string, last ...string) {
	upstream := newUpstream(f)
	f.Add(uint8(0), `{"choices":[{"delta":{"reasoning_content":"a","content":"b","extra":{"list":[1]}},"logprobs":{"content":[]}}],"system_fingerprint":"c"}
{"choices":[{"delta":{"refusal":"d","annotations":[{"url_citation":{"url":"u"}}],"tool_calls":[{"index":0,"id":"a","function":{"name":"b","arguments":"{"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":1}}`, `{"a":1}`)
	f.Add(uint8(0), `{"choices":[{"delta":{"content":"a\n\ndata: b"}}]}
{"error":{"code":429}}`, "{\n}")
	f.Add(uint8(1), `{"type":"message_start","message":{"content":[],"container":{"id":"a"},"usage":{"input_tokens":5}}}
{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"a","signature":"s"}}
{"type":"content_block_stop","index":0}
{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}
{"type":"content_block_delta","index":1,"delta":{"type":"citations_delta","citation":{}}}
{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"b"}}
{"type":"content_block_stop","index":1}
{"type":"message_delta","delta":{"stop_reason":"stop_sequence","stop_sequence":"c"},"context_management":{}}
{"type":"message_stop"}`, "")
	f.Add(uint8(1), `{"type":"message","content":[{"type":"redacted_thinking","data":"a"},{"type":"server_tool_use","id":"a","name":"b","input":{}},{"type":"tool_use","id":"c","name":"d","input":{}}],"stop_reason":"pause_turn"}`, "[")
	f.Add(uint8(3), `{"output":{"message":{"content":[{"reasoningContent":{"reasoningText":{"text":"a","signature":"s"}}},{"text":"b"},{"toolUse":{"toolUseId":"a","name":"b","input":{}}}]}},"stopReason":"max_tokens"}`, `"`)
	f.Fuzz(func(t *testing.T, route uint8, reply, arguments string) {
		arguments = strings.ToValidUTF8(arguments, "?") // As every text that was read from JSON is.
		events := []conv.Event{
			{Start: &conv.Start{ID: "1", Model: "m", Listings: []conv.Listing{{Server: "s"}}}},
			{ServerCall: &conv.ServerCall{ID: "call_1", Server: "s", Tool: "t", Status: "ok", Arguments: arguments, Result: arguments}},
		}
		var said strings.Builder
		_, answer, failure := upstream.ask(t, routes[int(route)%len(routes)], hello, reply, func(d conv.Delta) {
			said.WriteString(d.Text)
			events = append(events, conv.Event{Delta: &d})
		})
		if failure == nil {
			end := &conv.End{Finish: answer.Finish, StopSequence: answer.StopSequence, Usage: answer.Usage, Native: answer.Native}
			for _, call := range answer.Message.Calls() {
				end.Calls = append(end.Calls, *call)
			}
			end.Calls = append(end.Calls, conv.Call{ID: "call_2", Approval: &conv.Approval{Server: "s", Tool: "t", Arguments: arguments}})
			events = append(events, conv.Event{Delta: &conv.Delta{Native: answer.Unsent}}, conv.Event{End: end})
		}
		write := func(stream bool) *httptest.ResponseRecorder {
			out := httptest.NewRecorder()
			w := open(out, new(http.Request), stream)
			defer w.Close()
			for _, e := range events {
				w.Emit(e)
			}
			if failure != nil {
				w.Fail(failure)
			}
			return out
		}
		whole, stream := write(false), write(true).Body.String()
		body := rawjson.Value(whole.Body.Bytes())
		if !body.IsValid(rawjson.Lenient) || (whole.Code == http.StatusOK) != (failure == nil) || whole.Code == http.StatusInternalServerError {
			t.Fatalf("after %v, it answers %d: %s", failure, whole.Code, body)
		}
		data, streamed := readStream(t, stream), ""
		for _, event := range data {
			streamed += text(event, true)
		}
		if failure != nil {
			if !strings.Contains(stream, `"error":{`) || !rawjson.Has(body, "error") {
				t.Errorf("the failure is not told: %s\n%s", body, stream)
			}
			return
		}
		if end := data[len(data)-1]; !slices.Contains(last, cmp.Or(textAt(end, "type"), string(end))) {
			t.Errorf("the stream does not end with %s: %s", last, stream)
		}
		// Only Anthropic's format has no other place for a refusal than the text.
		if collected := text(body, false); streamed != collected || collected != said.String() && at(body, "stop_reason") == nil || len(collected) < said.Len() {
			t.Errorf("the model said %q, the stream %q and the body %q", &said, streamed, collected)
		}
	})
}

// readStream returns the data of each event, which must be one line of JSON whose type is the event's name.
func readStream(t *testing.T, stream string) (events []rawjson.Value) {
	t.Helper()
	for event := range strings.SplitSeq(strings.TrimSuffix(stream, "\n\n"), "\n\n") {
		head, data, _ := strings.Cut(event, "data: ")
		named := head == "" || head == "event: "+textAt(rawjson.Value(data), "type")+"\n"
		if !named || strings.ContainsAny(data, "\r\n") || data != "[DONE]" && !rawjson.Value(data).IsValid(rawjson.Lenient) {
			t.Fatalf("this is not an event: %q", event)
		}
		events = append(events, rawjson.Value(data))
	}
	return events
}

// at returns the values at a path of members' names, through every element of any list on the way.
func at(value rawjson.Value, path ...string) (found []rawjson.Value) {
	if elements, isList := rawjson.Elements(value); isList {
		for _, element := range elements {
			found = append(found, at(element, path...)...)
		}
		return found
	}
	if len(path) == 0 {
		return []rawjson.Value{value}
	}
	if members, _ := rawjson.Members(value); members.Get(path[0]) != nil {
		return at(members.Get(path[0]), path[1:]...)
	}
	return nil
}

func textAt(value rawjson.Value, path ...string) (joined string) {
	for _, found := range at(value, path...) {
		text, _ := rawjson.Text(found)
		joined += text
	}
	return joined
}

// typedText joins a member of those values that are of a type.
func typedText(values []rawjson.Value, kind, member string) (joined string) {
	for _, value := range values {
		if textAt(value, "type") == kind {
			joined += textAt(value, member)
		}
	}
	return joined
}

func FuzzCompletionsWriter(f *testing.F) {
	fuzzWriter(f, func(w http.ResponseWriter, r *http.Request, stream bool) writer {
		return completions.NewWriter(w, r, completions.Style{Stream: stream, StreamUsage: true, IncludeResults: true, ApprovalType: "function"}, time.Hour)
	}, func(data rawjson.Value, stream bool) string {
		if stream {
			return textAt(data, "choices", "delta", "content")
		}
		return textAt(data, "choices", "message", "content")
	}, "[DONE]")
}

func FuzzMessagesWriter(f *testing.F) {
	fuzzWriter(f, func(w http.ResponseWriter, r *http.Request, stream bool) writer {
		return messages.NewWriter(w, r, messages.Style{Stream: stream}, time.Hour)
	}, func(data rawjson.Value, stream bool) string {
		if stream {
			return typedText(at(data, "delta"), "text_delta", "text")
		}
		return typedText(at(data, "content"), "text", "text")
	}, "message_stop")
}

func FuzzResponsesWriter(f *testing.F) {
	fuzzWriter(f, func(w http.ResponseWriter, r *http.Request, stream bool) writer {
		request := new(responses.Request)
		request.Stream = stream
		return responses.NewWriter(w, r, request, time.Hour)
	}, func(data rawjson.Value, stream bool) string {
		if stream {
			return typedText(at(data), "response.output_text.delta", "delta")
		}
		return typedText(at(data, "output", "content"), "output_text", "text")
	}, "response.completed", "response.incomplete")
}
