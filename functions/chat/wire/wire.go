// Package wire holds the parts of OpenAI's Chat Completions format that its
// dialect and its provider both need.
package wire

import (
	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

// Native marks members as this format's.
func Native(members rawjson.Object, covered ...string) conv.Native {
	return conv.NewNative(conv.Completions, members, covered...)
}

// Members returns native data if it is of this format.
func Members(n conv.Native) rawjson.Object { return n.In(conv.Completions) }

// Function is the function member of a tool call.
type Function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// ReadFunction reads a function member. Some providers send the arguments as
// an object instead of as its text.
func ReadFunction(raw rawjson.Value) Function {
	members, _ := rawjson.Members(raw)
	f := Function{Name: members.Text("name"), Arguments: members.Text("arguments")}
	if arguments := members.Get("arguments"); !rawjson.Absent(arguments) && arguments.Kind() != '"' {
		f.Arguments = string(arguments)
	}
	return f
}

// Call returns a call in its wire form.
func Call(call conv.Call) rawjson.Object {
	out := rawjson.Object{{Name: "id", Value: rawjson.String(call.ID)}}
	if call.Name != "" {
		out.Set("type", rawjson.String("function"))
		out.Set("function", rawjson.Object{
			{Name: "name", Value: rawjson.String(call.Name)},
			{Name: "arguments", Value: rawjson.String(call.Arguments)},
		}.JSON())
		return append(out, Members(call.Native).Without("type")...)
	}
	return append(out, Members(call.Native)...)
}
