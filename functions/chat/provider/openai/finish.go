package openai

import (
	"cmp"
	"fmt"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

// failed is the meaning of the reasons with which a provider gives up an answer through a fault of its own.
const failed conv.Finish = "error"

// finishes are providers' words for why an answer ended, in lower case. Any other keeps its name, and runs nothing.
var finishes = map[string]conv.Finish{
	"stop": conv.Stop, "end_turn": conv.Stop, "stop_sequence": conv.Stop, "eos": conv.Stop, "eos_token": conv.Stop,
	"complete": conv.Stop, "completed": conv.Stop,

	"tool_calls": conv.Calls, "tool_call": conv.Calls, "tool_use": conv.Calls, "function_call": conv.Calls,

	"length": conv.Length, "max_tokens": conv.Length, "max_output_tokens": conv.Length, "model_length": conv.Length,
	"model_context_window_exceeded": conv.Length,

	"content_filter": conv.Filtered, "content_filtered": conv.Filtered, "refusal": conv.Filtered,
	"safety": conv.Filtered, "recitation": conv.Filtered, "blocklist": conv.Filtered, "spii": conv.Filtered,
	"prohibited_content": conv.Filtered, "image_safety": conv.Filtered, "image_prohibited_content": conv.Filtered,
	"sensitive": conv.Filtered, "guardrail_intervened": conv.Filtered,

	"error": failed, "network_error": failed, "insufficient_system_resource": failed,
}

// disowning are the reasons of a model that mean that its calls must not run, and that a router may report as "stop".
var disowning = map[string]bool{
	"malformed_function_call": true, "unexpected_tool_call": true, "too_many_tool_calls": true,
	"schema_enforcement_failed": true,
}

// An ending is why an answer ended.
type ending struct {
	finish   conv.Finish // "" until the provider has said.
	words    string      // As the provider put it.
	sequence string      // The stop sequence that was met, which vLLM names.
}

// readEnding returns the ending in a choice, if it has one.
func readEnding(choice rawjson.Object) ending {
	reason := choice.Text("finish_reason")
	if reason == "" || reason == "null" {
		return ending{}
	}
	e := endingOf(reason)
	// OpenRouter has the model's own reason beside its translation, which can hide that the answer is not whole.
	native := endingOf(choice.Text("native_finish_reason"))
	_, known := finishes[keyOf(native.words)]
	switch {
	case e.finish == failed:
		e.words = cmp.Or(native.words, e.words)
	case e.isGood() && (disowning[keyOf(native.words)] || known && !native.isGood()):
		e = native
	case e.finish == conv.Stop:
		e.sequence = stopSequence(choice)
	}
	return e
}

func endingOf(reason string) ending {
	words := fmt.Sprintf("%.100s", reason)
	return ending{finish: cmp.Or(finishes[keyOf(words)], conv.Finish(words)), words: words}
}

// keyOf drops a reason's case, and the detail that Gemini adds, as in "content_filter: OTHER".
func keyOf(reason string) string {
	key, _, _ := strings.Cut(reason, ":")
	return strings.ToLower(key)
}

// stopSequence returns the text in stop_reason, unless that only says the reason again.
func stopSequence(choice rawjson.Object) string {
	text := choice.Text("stop_reason")
	if _, isReason := finishes[text]; isReason {
		return ""
	}
	return text
}

// isGood reports whether the model has said all that it meant to.
func (e ending) isGood() bool { return e.finish == conv.Stop || e.finish == conv.Calls }

// then returns the ending that stands after a later one. A closing "stop" does not undo what came before it.
func (e ending) then(later ending) ending {
	if later.finish == "" || e.finish != "" && later.isGood() && e.finish != conv.Stop {
		return e
	}
	return later
}
