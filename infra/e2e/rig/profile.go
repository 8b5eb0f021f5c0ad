package rig

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"toolgate/infra/check/strict"
)

// GeminiSignature is the thought signature of the calls that a Model makes as Gemini.
const GeminiSignature = "c2lnbmVkIGJ5IHRoZSByaWc="

// A profile is how one provider of Chat Completions differs from OpenAI's own.
// It has the demands of the provider's strictest current model, or of a strict chat template.
type profile struct {
	rules []rule

	thinkingIn      func(text string) Object         // The members of a message that carry thinking.
	usageWithFinish func(chunk, usage Object) Object // Set if a stream has no chunk for usage alone.
	wholeCallIndex  func(n int) Object               // Set if a stream has each call in one piece.
	stopsAfterCalls bool                             // Its finish reason is "stop" even then.

	errorBody   func(message string) any
	errorStatus int // Of a rule's refusal, if that is not 400.
}

const (
	commonFields  = "model messages stream tools tool_choice max_tokens temperature top_p stop response_format "
	messageFields = "role content tool_calls tool_call_id name "
)

func inReasoning(text string) Object { return Object{"reasoning": text} }

func inLastChunk(chunk, usage Object) Object { return chunk.With(Object{"usage": usage}) }

var profiles = map[strict.Profile]profile{
	strict.Azure: {rules: []rule{
		refusesField("max_tokens", "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
		fixedTemperature("Unsupported value: 'temperature' does not support %v with this model. Only the default (1) value is supported."),
		threeEfforts("Unsupported value: 'reasoning_effort' does not support '%s' with this model. Supported values are: 'low', 'medium', and 'high'."),
	}},
	strict.Gemini: {
		rules: []rule{
			onlyFields(commonFields+"stream_options max_completion_tokens reasoning_effort parallel_tool_calls user",
				`Invalid JSON payload received. Unknown name "%s": Cannot find field.`),
			signedCalls,
		},
		wholeCallIndex: func(int) Object { return nil }, stopsAfterCalls: true, usageWithFinish: inLastChunk,
		errorBody: func(message string) any {
			return []Object{{"error": Object{"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}}
		},
	},
	strict.Mistral: {
		rules: []rule{
			mistralFields(commonFields+"parallel_tool_calls presence_penalty frequency_penalty random_seed", messageFields+"prefix"),
			roles("Input tag '%s' found using 'role' does not match any of the expected tags: 'assistant', 'system', 'tool', 'user'"),
			shortIDs, noUserAfterResult,
			saysSomething("Assistant message must have either content or tool_calls, but not none."),
		},
		thinkingIn: func(text string) Object {
			return Object{"content": []Object{{"type": "thinking", "thinking": []Object{{"type": "text", "text": text}}}}}
		},
		wholeCallIndex: func(n int) Object { return Object{"index": n} }, usageWithFinish: inLastChunk,
		errorBody: func(message string) any {
			return Object{"object": "error", "message": message, "type": "invalid_request_error", "code": "3230"}
		},
	},
	strict.DeepSeek: {
		rules: []rule{
			roles("Failed to deserialize the JSON body into the target type: messages[0].role: unknown variant `%s`, " +
				"expected one of `system`, `user`, `assistant`, `tool`"),
			stringContent("Failed to deserialize the JSON body into the target type: messages[%d]: invalid type: sequence, expected a string"),
			outputLimit(8192, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"),
			reasoningBack("The `reasoning_content` in the thinking mode must be passed back to the API."),
			noSchemaFormat,
		},
		usageWithFinish: inLastChunk,
	},
	strict.Groq: {
		rules: []rule{
			onlyFields(commonFields+"stream_options max_completion_tokens reasoning_effort parallel_tool_calls user seed",
				"property '%s' is unsupported, did you mean 'stop'?"),
			groqMessageFields(messageFields + "reasoning"),
			stringContent("'messages.%d' : for 'role:assistant' the following must be satisfied[('messages.content' : value must be a string)]"),
			outputLimit(16384, "`max_tokens` must be less than or equal to `16384`, the maximum value for `max_tokens` is less than the `context_window` for this model"),
			threeEfforts("`reasoning_effort` must be one of `low`, `medium`, or `high`, not %s"),
		},
		thinkingIn: inReasoning, wholeCallIndex: func(n int) Object { return Object{"index": n} },
		usageWithFinish: func(chunk, usage Object) Object { return chunk.With(Object{"x_groq": Object{"usage": usage}}) },
	},
	strict.OpenRouter: {
		rules: []rule{wholeReasoningDetails},
		thinkingIn: func(text string) Object {
			return Object{"reasoning": text, "reasoning_details": []Object{{"type": "reasoning.text", "text": text, "index": 0}}}
		},
		errorBody: func(message string) any {
			raw := string(Object{"error": Object{"message": message}}.JSON())
			return Object{"error": Object{"code": 400, "message": "Provider returned error", "metadata": Object{"raw": raw}}}
		},
	},
	strict.Moonshot: {
		rules: []rule{
			roles("Invalid request: unknown role '%s'"),
			fixedTemperature("invalid temperature: only 1 is allowed for this model, not %v"),
			reasoningBack("thinking is enabled but reasoning_content is missing in assistant tool call message"),
			saysSomething("Invalid request: the message with role 'assistant' must not be empty"),
			noForcedChoice,
		},
		usageWithFinish: func(chunk, usage Object) Object {
			choices, _ := chunk["choices"].([]Object)
			return chunk.With(Object{"choices": []Object{choices[0].With(Object{"usage": usage})}})
		},
	},
	strict.Ollama: {
		rules:      []rule{threeEfforts(`invalid think value: %q (must be "high", "medium", "low", true, or false)`)},
		thinkingIn: inReasoning, wholeCallIndex: func(int) Object { return Object{"index": 0} },
	},
	strict.VLLM: {
		rules:      []rule{roles("Unexpected message role. (%s)"), oneLeadingSystem, fitsContext},
		thinkingIn: inReasoning,
	},
	strict.LlamaCPP: {
		rules:       []rule{oneLeadingSystem, alternates},
		errorStatus: http.StatusInternalServerError,
	},
}

func (p profile) thinking(text string) Object {
	if p.thinkingIn == nil {
		return Object{"reasoning_content": text}
	}
	return p.thinkingIn(text)
}

func (profile) usage() Object {
	return Object{
		"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110,
		"prompt_tokens_details": Object{"cached_tokens": 40}, "completion_tokens_details": Object{"reasoning_tokens": 3},
	}
}

// extraInputs are the paths of fields that Mistral does not know. It refuses them in a form of their own.
type extraInputs []string

func (e extraInputs) Error() string { return "extra inputs: " + strings.Join(e, ", ") }

func mistralFields(top, inMessage string) rule {
	return func(r request) error {
		var paths extraInputs
		for _, name := range unknownFields(r.fields, top) {
			paths = append(paths, "body."+name)
		}
		for _, m := range r.messages {
			for _, name := range unknownFields(m, inMessage) {
				paths = append(paths, "body.messages.0."+m.text("role")+"."+name)
			}
		}
		if paths == nil {
			return nil
		}
		return slices.Compact(paths)
	}
}

// refuseCompletion answers a prompt of Chat Completions that its profile does not take.
func refuseCompletion(w http.ResponseWriter, p Prompt, cause error) {
	habits := profiles[p.Profile]
	paths, areExtra := errors.AsType[extraInputs](cause)
	switch {
	case areExtra:
		var detail []Object
		for _, path := range paths {
			detail = append(detail, Object{"type": "extra_forbidden", "loc": strings.Split(path, "."), "msg": "Extra inputs are not permitted"})
		}
		writeError(w, http.StatusUnprocessableEntity, Object{"object": "error", "message": Object{"detail": detail}})
	case habits.errorBody != nil:
		writeError(w, http.StatusBadRequest, habits.errorBody(cause.Error()))
	case habits.errorStatus != 0:
		Refuse(w, p, habits.errorStatus, cause.Error())
	default:
		Refuse(w, p, http.StatusBadRequest, cause.Error())
	}
}

func writeError(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
