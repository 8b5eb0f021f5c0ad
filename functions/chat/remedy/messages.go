package remedy

// These mends change single messages of Chat Completions.

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
)

// nothing stands in where a party must say something, and did not.
const nothing = "(empty)"

// A message is one of Chat Completions.
type message = rawjson.Object

// allMessages makes a mend of a body from one of its messages, which it may change in place.
func allMessages(mend func([]message) []message) func(rawjson.Object, string) rawjson.Object {
	return func(body rawjson.Object, _ string) rawjson.Object { return withList(body, "messages", mend) }
}

// eachMessage makes a mend of a body from that of one message.
func eachMessage(mend func(m message, subject string) message) func(rawjson.Object, string) rawjson.Object {
	return func(body rawjson.Object, subject string) rawjson.Object {
		return withEach(body, "messages", func(m message) message { return mend(m, subject) })
	}
}

// objectsIn returns the elements of a member that is a list of objects.
func objectsIn(in rawjson.Object, name string) []rawjson.Object {
	list, _ := rawjson.Elements(in.Get(name))
	objects := make([]rawjson.Object, len(list))
	for i, element := range list {
		objects[i], _ = rawjson.Members(element)
	}
	return objects
}

// with returns a copy of an object in which a member is set.
func with(in rawjson.Object, name string, value rawjson.Value) rawjson.Object {
	return rawjson.Object(provider.Fields(in).With(name, value))
}

func listOf(objects []rawjson.Object) rawjson.Value {
	list := make([]rawjson.Value, len(objects))
	for i, object := range objects {
		list[i] = object.JSON()
	}
	return rawjson.Array(list)
}

// withList returns an object in which a list of objects has been mended, if it has such a list.
func withList(in rawjson.Object, name string, mend func([]rawjson.Object) []rawjson.Object) rawjson.Object {
	objects := objectsIn(in, name)
	if len(objects) == 0 {
		return in
	}
	return with(in, name, listOf(mend(objects)))
}

// withEach is withList for a mend of one element.
func withEach(in rawjson.Object, name string, mend func(rawjson.Object) rawjson.Object) rawjson.Object {
	return withList(in, name, func(objects []rawjson.Object) []rawjson.Object {
		for i, object := range objects {
			objects[i] = mend(object)
		}
		return objects
	})
}

func roleOf(m message) conv.Role { return conv.Role(m.Text("role")) }

func hasCalls(m message) bool { return len(objectsIn(m, "tool_calls")) > 0 }

// withThoughtSignature gives an unsigned call the value that Gemini documents for calls which it did not make.
// It signs only the first call of a message.
func withThoughtSignature(m message, _ string) message {
	unsigned := rawjson.Value(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
	return withList(m, "tool_calls", func(calls []rawjson.Object) []rawjson.Object {
		if rawjson.Absent(calls[0].Get("extra_content")) {
			calls[0] = with(calls[0], "extra_content", unsigned)
		}
		return calls
	})
}

// withPlainIDs gives each call an id of its own, of nine letters and digits.
// An id depends only on the calls before it, so that the provider's prompt cache still matches.
func withPlainIDs(messages []message) []message {
	renamed := map[string]string{} // The ids of the latest calls.
	taken := map[string]bool{}
	rename := func(call rawjson.Object) rawjson.Object {
		id := call.Text("id")
		plain := id
		for n := 0; taken[plain] || !isPlainID(plain); n++ {
			plain = provider.Digest(id + strconv.Itoa(len(taken)+n))[:plainIDLength]
		}
		taken[plain], renamed[id] = true, plain
		return with(call, "id", rawjson.String(plain))
	}
	for i, m := range messages {
		m = withEach(m, "tool_calls", rename)
		messages[i] = with(m, "tool_call_id", provider.Text(renamed[m.Text("tool_call_id")]))
	}
	return messages
}

const plainIDLength = 9

func isPlainID(id string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return len(id) == plainIDLength && strings.Trim(id, plain) == ""
}

// withResultNames has each result name the function that it comes from.
func withResultNames(messages []message) []message {
	names := map[string]string{}
	for i, m := range messages {
		for _, call := range objectsIn(m, "tool_calls") {
			names[call.Text("id")] = provider.Inner(call, "function").Text("name")
		}
		if roleOf(m) == conv.ToolRole {
			messages[i] = with(m, "name", provider.Text(names[m.Text("tool_call_id")]))
		}
	}
	return messages
}

func withTextAsString(m message, _ string) message {
	if text, onlyText := wire.JoinText(roleOf(m), objectsIn(m, "content")); onlyText {
		return with(m, "content", rawjson.String(text))
	}
	return m
}

func withoutNullContent(m message, _ string) message {
	if rawjson.Absent(m.Get("content")) {
		return with(m, "content", rawjson.String(""))
	}
	return m
}

func withoutEmptyContent(m message, _ string) message {
	isBlank := func(part rawjson.Object) bool {
		return part.Text("type") == "text" && strings.TrimSpace(part.Text("text")) == ""
	}
	switch parts := slices.DeleteFunc(partsOf(m), isBlank); {
	case len(parts) > 0 && m.Get("content").Kind() == '[':
		return with(m, "content", listOf(parts))
	case len(parts) > 0:
		return m
	case hasCalls(m):
		return with(m, "content", rawjson.Value("null"))
	}
	return with(m, "content", rawjson.String(nothing))
}

// partsOf returns a message's content as a list of parts.
func partsOf(m message) []rawjson.Object {
	if m.Text("content") == "" {
		return objectsIn(m, "content")
	}
	return []rawjson.Object{with(rawjson.Object(provider.Typed("text")), "text", m.Get("content"))}
}

// essentials are the fields without which a message, a call or a part would mean something else.
var essentials = []string{
	"role", "content", "tool_calls", "tool_call_id", "function_call", "type", "function", "custom",
	"text", "image_url", "input_audio", "file",
}

// namedMessageFields returns the other fields of the refused messages that the refusal names.
func namedMessageFields(words string, refused *attempt) []string {
	fields := map[string]bool{}
	for _, m := range objectsIn(refused.body, "messages") {
		callsAndParts := slices.Concat(objectsIn(m, "tool_calls"), objectsIn(m, "content"))
		for _, member := range slices.Concat(m, slices.Concat(callsAndParts...)) {
			fields[member.Name] = true
		}
	}
	for _, name := range essentials {
		delete(fields, name)
	}
	return named(slices.Sorted(maps.Keys(fields)))(words, refused)
}

// withoutAssistantField drops what a model or an SDK has added to the assistant's message.
// That asks nothing of a model.
func withoutAssistantField(m message, field string) message {
	if roleOf(m) != conv.Assistant {
		return m
	}
	return withoutMessageField(m, field)
}

func withoutMessageField(m message, field string) message {
	drop := func(in rawjson.Object) rawjson.Object { return in.Without(field) }
	if field != "id" { // A call needs its own.
		m = withEach(m, "tool_calls", drop)
	}
	return drop(withEach(m, "content", drop))
}
