package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

func (s Say) writeCompletion(w http.ResponseWriter, p Prompt) {
	var reasoning string
	for _, thought := range s.Thinking {
		reasoning += thought.Text
	}
	usage := json.RawMessage(`{"prompt_tokens":100,"completion_tokens":10,"total_tokens":110,` +
		`"prompt_tokens_details":{"cached_tokens":40},"completion_tokens_details":{"reasoning_tokens":3}}`)
	finish := cmp.Or(s.Finish, "stop")
	var calls []Object
	for i, call := range s.Calls {
		finish = cmp.Or(s.Finish, "tool_calls")
		calls = append(calls, Object{"id": fmt.Sprintf("call_%d", i), "type": "function", "function": Object{"name": call.Name, "arguments": call.Arguments}}.With(call.Extra))
	}
	if !p.Stream {
		message := Object{"role": "assistant", "content": s.Text, "tool_calls": calls, "refusal": nil}.With(s.Extra)
		if reasoning != "" {
			message["reasoning_content"] = reasoning
		}
		writeJSON(w, Object{"id": "upstream", "choices": []Object{{"message": message, "finish_reason": finish}}, "usage": usage})
		return
	}
	WriteDelta(w, Object{"role": "assistant"}.With(s.Extra))
	for _, piece := range s.pieces(reasoning) {
		WriteDelta(w, Object{"reasoning_content": piece})
	}
	for _, word := range s.words(s.Text) {
		WriteDelta(w, Object{"content": word})
	}
	for i, call := range s.Calls {
		WriteDelta(w, Object{"tool_calls": []Object{calls[i].With(Object{"index": i, "function": Object{"name": call.Name, "arguments": ""}})}})
		for _, piece := range s.pieces(call.Arguments) {
			WriteDelta(w, Object{"tool_calls": []Object{{"index": i, "function": Object{"arguments": piece}}}})
		}
	}
	WriteEvent(w, string(Object{"id": "upstream", "choices": []Object{{"delta": Object{}, "finish_reason": finish}}}.JSON()))
	WriteEvent(w, string(Object{"id": "upstream", "choices": []Object{}, "usage": usage}.JSON()))
	WriteEvent(w, "[DONE]")
}

// WriteDelta sends one chunk of a model's stream.
func WriteDelta(w http.ResponseWriter, delta Object) {
	WriteEvent(w, string(Object{"id": "upstream", "choices": []Object{{"index": 0, "delta": delta}}}.JSON()))
}

// WriteEvent sends one server-sent event at once.
func WriteEvent(w http.ResponseWriter, data string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush()
}

// refuseCompletion answers a malformed prompt of Chat Completions.
func refuseCompletion(w http.ResponseWriter, p Prompt, cause error) {
	Refuse(w, p, http.StatusBadRequest, cause.Error())
}
