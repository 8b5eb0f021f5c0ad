package rig

import (
	"cmp"
	"fmt"
	"net/http"

	"toolgate/infra/check/strict"
)

// writeCompletion sends an answer in Chat Completions, with the habits of the prompt's profile.
func (s Say) writeCompletion(w http.ResponseWriter, p Prompt) {
	habits := profiles[p.Profile]
	var reasoning string
	for _, thought := range s.Thinking {
		reasoning += thought.Text
	}
	calls := s.completionCalls(p)
	finish := cmp.Or(s.Finish, "stop")
	if len(calls) > 0 && !habits.stopsAfterCalls {
		finish = cmp.Or(s.Finish, "tool_calls")
	}
	if !p.Stream {
		message := Object{"role": "assistant", "content": s.Text, "tool_calls": calls, "refusal": nil}.With(s.Extra)
		if reasoning != "" {
			message = message.With(habits.thinking(reasoning))
		}
		if parts, isList := message["content"].([]Object); isList && reasoning != "" {
			message["content"] = append(parts, Object{"type": "text", "text": s.Text})
		}
		choices := []Object{{"message": message, "finish_reason": finish}}
		writeJSON(w, Object{"id": "upstream", "choices": choices, "usage": habits.usage()})
		return
	}

	if p.Profile == strict.Azure {
		WriteEvent(w, `{"id":"","choices":[],"prompt_filter_results":[{"prompt_index":0,"content_filter_results":{}}]}`)
	}
	WriteDelta(w, Object{"role": "assistant"}.With(s.Extra))
	for _, piece := range s.pieces(reasoning) {
		WriteDelta(w, habits.thinking(piece))
	}
	for _, word := range s.words(s.Text) {
		WriteDelta(w, Object{"content": word})
	}
	s.streamCalls(w, p, calls)
	last := Object{"id": "upstream", "choices": []Object{{"delta": Object{}, "finish_reason": finish}}}
	if habits.usageWithFinish != nil {
		WriteEvent(w, string(habits.usageWithFinish(last, habits.usage()).JSON()))
	} else {
		WriteEvent(w, string(last.JSON()))
		WriteEvent(w, string(Object{"id": "upstream", "choices": []Object{}, "usage": habits.usage()}.JSON()))
	}
	WriteEvent(w, "[DONE]")
}

func (s Say) completionCalls(p Prompt) []Object {
	var calls []Object
	for i, say := range s.Calls {
		call := Object{"id": fmt.Sprintf("call_%d", i), "type": "function", "function": Object{"name": say.Name, "arguments": say.Arguments}}
		switch p.Profile {
		case strict.Mistral:
			call["id"] = fmt.Sprintf("m%04d%04d", len(p.Messages), i)
		case strict.Moonshot:
			call["id"] = fmt.Sprintf("%.30s:%d", say.Name, i)
		case strict.Gemini:
			if i == 0 {
				call["extra_content"] = Object{"google": Object{"thought_signature": GeminiSignature}}
			}
		default:
		}
		calls = append(calls, call.With(say.Extra))
	}
	return calls
}

func (s Say) streamCalls(w http.ResponseWriter, p Prompt, calls []Object) {
	for i, call := range s.Calls {
		if index := profiles[p.Profile].wholeCallIndex; index != nil {
			WriteDelta(w, Object{"tool_calls": []Object{calls[i].With(index(i))}})
			continue
		}
		opening := calls[i].With(Object{"index": i, "function": Object{"name": call.Name, "arguments": ""}})
		WriteDelta(w, Object{"tool_calls": []Object{opening}})
		for _, piece := range s.pieces(call.Arguments) {
			WriteDelta(w, Object{"tool_calls": []Object{{"index": i, "function": Object{"arguments": piece}}}})
		}
	}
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
