package loop

import (
	"cmp"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/shared/classify"
	"toolgate/shared/conversation"
	"toolgate/shared/flow"
	"toolgate/shared/rawjson"
)

// nameOf returns the name of the function, or of the custom tool, that a call is of.
func nameOf(call *conv.Call) string {
	if call.Name != "" {
		return call.Name
	}
	return customMembers(call.Native).Text("name")
}

// definitionOf returns one of the caller's tools. If the request no longer declares it, that has only the name.
func definitionOf(name string, functions []conv.Tool) conv.Tool {
	for _, tool := range functions {
		if tool.Name == name {
			return tool
		}
		if tool.Name != "" {
			continue
		}
		if custom := customMembers(tool.Native); custom.Text("name") == name {
			return conv.Tool{Name: name, Description: custom.Text("description")}
		}
	}
	return conv.Tool{Name: name}
}

// customMembers returns those of a custom tool, or of its call. Chat Completions nests them, and Responses does not.
func customMembers(n conv.Native) rawjson.Object {
	if nested, isNested := rawjson.Members(n.Members.Get("custom")); isNested {
		return nested
	}
	return n.Members
}

// writtenByFunction returns what a call of one of the caller's functions adds to what has been read.
// A function can store a link that holds private data, which a server then shows as if it had always been there.
func writtenByFunction(call *conv.Call, functions []conv.Tool, read conversation.Exposure) conversation.Exposure {
	if !read.ReadPrivate() || slices.Contains(read.WroteTo, conversation.AnyServer) {
		return conversation.Exposure{}
	}
	function := definitionOf(nameOf(call), functions)
	if !classify.Tool(function.Name, function.Description).Class.Privileged() {
		return conversation.Exposure{}
	}
	arguments := rawjson.Value(call.Arguments)
	if rawjson.Check(arguments) != nil || arguments.Kind() != '{' { // As with a custom tool's input.
		input := cmp.Or(call.Arguments, customMembers(call.Native).Text("input"))
		arguments = rawjson.Object{{Name: "input", Value: rawjson.String(input)}}.JSON()
	}
	if !flow.NamesHost(flow.Call{Privileged: true, InputSchema: function.Schema, Arguments: arguments}) {
		return conversation.Exposure{}
	}
	return conversation.Exposure{WroteTo: []string{conversation.AnyServer}}
}
