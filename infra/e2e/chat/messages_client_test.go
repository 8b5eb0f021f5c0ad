package chat_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"toolgate/infra/e2e/rig"
)

// A messagesReply is the gateway's answer. A stream is collected, and held to the order of Anthropic's events.
type messagesReply struct {
	*rig.Reply
	r       *rig.Rig
	message object
	content list
	events  list
	failure *envelope
}

type envelope struct {
	Type      string
	RequestID string `json:"request_id"`
	Error     struct {
		Type, Code, Message, Param string
		Calls                      []rig.ServerCall `json:"server_tool_calls"`
		Usage                      object
	}
}

// parse keeps each number's digits.
func parse[T any](r *rig.Rig, data string) (out T) {
	r.T.Helper()
	dec := json.NewDecoder(strings.NewReader(data))
	if dec.UseNumber(); dec.Decode(&out) != nil {
		r.T.Fatalf("this is not the JSON expected: %.2000s", data)
	}
	return out
}

func member(o object, name string) object {
	inner, _ := o[name].(map[string]any)
	return inner
}

func send(r *rig.Rig, request object, headers ...string) *messagesReply {
	r.T.Helper()
	return postMessages(r, "/v1/messages", request.JSON(), headers...)
}

func postMessages(r *rig.Rig, path string, body []byte, headers ...string) *messagesReply {
	r.T.Helper()
	got := &messagesReply{r: r, Reply: r.Do(http.MethodPost, path, r.App.Secret, body, headers...)}
	switch {
	case got.Status != http.StatusOK:
		got.failure = parse[*envelope](r, got.Body)
	case got.Header.Get("Content-Type") == "text/event-stream":
		got.collect()
	default:
		got.message, got.content = parse[object](r, got.Body), parse[struct{ Content list }](r, got.Body).Content
	}
	delete(got.message, "content")
	return got
}

func (got *messagesReply) collect() {
	got.r.T.Helper()
	last, input := "", ""
	follows := map[string]string{
		"message_start": "", "content_block_start": "message_start content_block_stop", "message_delta": "message_start content_block_stop",
		"content_block_delta": "content_block_start content_block_delta", "content_block_stop": "content_block_start content_block_delta", "message_stop": "message_delta",
	}
	for frame := range strings.SplitSeq(strings.TrimSuffix(got.Body, "\n\n"), "\n\n") {
		name, data, _ := strings.Cut(strings.TrimPrefix(frame, "event: "), "\ndata: ")
		e := parse[object](got.r, data)
		before, ordered := follows[name]
		if got.events = append(got.events, e); e["type"] != name || got.failure != nil || ordered && (!strings.Contains(before, last) || (last == "") != (before == "")) {
			got.r.T.Fatalf("the event %s cannot follow %s:\n%.4000s", frame, last, got.Body)
		}
		switch name {
		case "ping":
			continue
		case "error":
			got.failure = parse[*envelope](got.r, data)
		case "message_start":
			got.message = member(e, "message").With()
		case "content_block_start":
			got.content, input = append(got.content, member(e, "content_block").With()), ""
		case "content_block_delta":
			input += extend(got.content[len(got.content)-1], member(e, "delta"))
		case "content_block_stop":
			if input != "" {
				got.content[len(got.content)-1]["input"] = parse[map[string]any](got.r, input)
			}
		case "message_delta":
			maps.Copy(got.message, e.With(member(e, "delta"), object{"type": "message"}))
			delete(got.message, "delta")
		}
		if last = name; strings.HasPrefix(name, "content_block") && fmt.Sprint(e["index"]) != fmt.Sprint(len(got.content)-1) {
			got.r.T.Fatalf("this event has the wrong index: %s", frame)
		}
	}
	if last != "message_stop" && last != "error" {
		got.r.T.Fatalf("the stream has no end:\n%.4000s", got.Body)
	}
}

// extend applies a delta to a block, and returns any piece of its input.
func extend(block, delta object) string {
	switch kind := strings.TrimSuffix(fmt.Sprint(delta["type"]), "_delta"); kind {
	case "input_json":
		return fmt.Sprint(delta["partial_json"])
	case "citations":
		earlier, _ := block[kind].([]any)
		block[kind] = append(earlier, delta["citation"])
	default:
		block[kind] = fmt.Sprint(block[kind]) + fmt.Sprint(delta[kind])
	}
	return ""
}

// stops ends the test unless the request succeeded, with this stop_reason.
func (got *messagesReply) stops(reason string) *messagesReply {
	got.r.T.Helper()
	if got.failure != nil || got.message["stop_reason"] != reason {
		got.r.T.Fatalf("want %s, got %d: %.4000s", reason, got.Status, got.Body)
	}
	return got
}

// fails ends the test unless the request failed in Anthropic's envelope, with this status unless a stream had begun.
func (got *messagesReply) fails(status int, kind, code string) *envelope {
	got.r.T.Helper()
	f := got.failure
	if f == nil || f.Type != "error" || f.Error.Type != kind || f.Error.Code != code || got.Status != status && got.events == nil || f.RequestID != got.Header.Get("Request-Id") || f.RequestID == "" {
		got.r.T.Fatalf("want %d %s %s, got %d: %.4000s", status, kind, code, got.Status, got.Body)
	}
	return f
}

func (got *messagesReply) echo() object { return assistant(got.content...) }

func (got *messagesReply) lastID() string { return fmt.Sprint(got.content[len(got.content)-1]["id"]) }

// outline returns a line a block: its type, and its name, status or text.
func (got *messagesReply) outline() (lines []string) {
	for _, b := range got.content {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(b["type"], " ", cmp.Or(b["name"], b["status"], b["text"], b["thinking"], ""))))
	}
	return lines
}
