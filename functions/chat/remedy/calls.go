package remedy

// These mends change the calls in the messages of Chat Completions, for servers that render them with a chat template.

import (
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/rawjson"
)

// withObjectArguments makes each call's arguments an object. What a model wrote in place of one is kept within it.
func withObjectArguments(m message, _ string) message {
	return withEach(m, "tool_calls", func(call rawjson.Object) rawjson.Object {
		function := provider.Inner(call, "function")
		written := strings.TrimSpace(function.Text("arguments"))
		if function == nil || strings.HasPrefix(written, "{") && rawjson.Value(written).IsValid(rawjson.Lenient) {
			return call
		}
		arguments := rawjson.Object(provider.Field("invalid_json", provider.Text(written))).JSON()
		return with(call, "function", with(function, "arguments", rawjson.String(string(arguments))).JSON())
	})
}

// withSingleCalls gives each call a message of its own, which its result follows.
func withSingleCalls(messages []message) []message {
	var out []message
	for len(messages) > 0 {
		m, calls := messages[0], objectsIn(messages[0], "tool_calls")
		messages = messages[1:]
		if len(calls) < 2 {
			out = append(out, m)
			continue
		}
		for _, call := range calls {
			out = append(out, with(m, "tool_calls", listOf([]rawjson.Object{call})))
			m = says(conv.Assistant, "")
			isItsResult := func(later message) bool { return later.Text("tool_call_id") == call.Text("id") }
			if i := slices.IndexFunc(messages, isItsResult); i >= 0 {
				out = append(out, messages[i])
				messages = slices.Delete(messages, i, i+1)
			}
		}
	}
	return out
}
