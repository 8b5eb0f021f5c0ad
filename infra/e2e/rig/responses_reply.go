package rig

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// outputItems returns the answer as the output of a response.
func (s Say) outputItems(p Prompt) []Object {
	var items []Object
	for i, thought := range s.Thinking {
		item := Object{"type": "reasoning", "id": fmt.Sprintf("rs_%d", i), "summary": []Object{}}
		if thought.Text != "" && !thought.Redacted {
			item["summary"] = []Object{{"type": "summary_text", "text": thought.Text}}
		}
		if strings.Contains(p.Body, `"reasoning.encrypted_content"`) {
			item["encrypted_content"] = thought.Encrypted()
		}
		items = append(items, item)
	}
	items = append(items, s.Blocks...)
	if s.Text != "" {
		part := Object{"type": "output_text", "text": s.Text, "annotations": append([]Object{}, s.Citations...)}
		message := Object{
			"type": "message", "id": "msg_0", "role": "assistant", "status": "completed", "content": []Object{part},
		}
		if s.Phase != "" {
			message["phase"] = s.Phase
		}
		items = append(items, message)
	}
	for i, call := range s.Calls {
		items = append(items, Object{
			"type": "function_call", "id": fmt.Sprintf("fc_%d", i), "call_id": fmt.Sprintf("call_%d", i),
			"name": call.Name, "arguments": call.Arguments, "status": "completed",
		}.With(call.Extra))
	}
	return items
}

func (s Say) writeResponse(w http.ResponseWriter, p Prompt) {
	items := s.outputItems(p)
	response := Object{
		"id": "resp_upstream", "object": "response", "status": "completed", "error": nil,
		"output": append([]Object{}, items...),
		"usage": json.RawMessage(`{"input_tokens":100,"output_tokens":10,"total_tokens":110,` +
			`"input_tokens_details":{"cached_tokens":40},"output_tokens_details":{"reasoning_tokens":3}}`),
	}
	if !slices.Contains([]string{"", "stop", "tool_calls"}, s.Finish) {
		response["status"] = "incomplete"
		response["incomplete_details"] = Object{"reason": strings.Replace(s.Finish, "length", "max_output_tokens", 1)}
	}
	if !p.Stream {
		writeJSON(w, response)
		return
	}
	send := func(name string, event Object) {
		WriteEvent(w, string(event.With(Object{"type": "response." + name}).JSON()))
	}
	send("created", Object{"response": Object{"id": "resp_upstream", "status": "in_progress", "output": []Object{}}})
	for i, item := range items {
		added, event, pieces := s.inPieces(item)
		send("output_item.added", Object{"output_index": i, "item": added})
		for _, piece := range pieces {
			send(event, Object{"output_index": i, "item_id": item["id"], "delta": piece})
		}
		send("output_item.done", Object{"output_index": i, "item": item})
	}
	send(fmt.Sprint(response["status"]), Object{"response": response})
}

// inPieces returns an item as a stream first has it, and the event and the pieces that then fill it.
func (s Say) inPieces(item Object) (added Object, event string, pieces []string) {
	switch item["type"] {
	case "message":
		return item.With(Object{"content": []Object{}, "status": "in_progress"}), "output_text.delta", s.words(s.Text)
	case "function_call":
		added = item.With(Object{"arguments": "", "status": "in_progress"})
		return added, "function_call_arguments.delta", s.pieces(fmt.Sprint(item["arguments"]))
	case "reasoning":
		summary, _ := item["summary"].([]Object)
		for _, part := range summary {
			pieces = s.pieces(fmt.Sprint(part["text"]))
		}
		added = item.With(Object{"summary": []Object{}, "encrypted_content": "gAAAAcut"})
		return added, "reasoning_summary_text.delta", pieces
	}
	return item, "", nil
}
