package completions

import (
	"cmp"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/functions/chat/wire"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

func decodeMessage(in rawjson.Object, path string) (conv.Message, error) {
	m := conv.Message{Role: conv.Role(in.Text("role"))}
	if m.Role == "" {
		return m, api.Invalid(path+".role", "%s.role is required.", path)
	}
	content, err := decodeContent(in.Get("content"), path+".content")
	if err := cmp.Or(err, dialect.CheckMessage(in, path)); err != nil {
		return m, err
	}
	var covered []string
	switch m.Role {
	case conv.ToolRole:
		id := in.Text("tool_call_id")
		if id == "" {
			return m, api.Invalid(path+".tool_call_id", "%s.tool_call_id is required.", path)
		}
		m.Blocks = []conv.Block{{Kind: conv.KindResult, Result: &conv.Result{CallID: id, Blocks: content}, Cache: dialect.HoistCache(content)}}
		in, covered = in.Without("tool_call_id"), []string{"name"} // The call has the name.
	case conv.Assistant:
		calls, err := decodeCalls(in.Get("tool_calls"), path+".tool_calls")
		if err != nil {
			return m, err
		}
		reasoning := decodeEncrypted(in.Get("encrypted_reasoning"))
		m.Blocks = slices.Concat(decodeEchoes(in.Get("server_tool_calls")), reasoning, content, calls)
		in = in.Without("tool_calls", "server_tool_calls", "encrypted_reasoning", "parsed") // SDKs add the last.
		in = dialect.Present(in)
	default:
		m.Blocks = content
	}
	if mark := cacheMark(in); mark != nil && len(m.Blocks) > 0 {
		m.Blocks[len(m.Blocks)-1].Cache = mark
	}
	m.Native = native(in.Without("role", "content"), covered...)
	return m, nil
}

func decodeCalls(raw rawjson.Value, path string) ([]conv.Block, error) {
	list, isList := rawjson.Elements(raw)
	if !isList && !rawjson.Absent(raw) {
		return nil, api.Invalid(path, "%s must be a list.", path)
	}
	for i, element := range list {
		if rawjson.Absent(element) { // How OpenAI's Go SDK echoes a type of call that it does not know.
			list[i] = rawjson.Object{{Name: "type", Value: rawjson.String(conv.ApprovalName)}}.JSON()
		}
	}
	return dialect.Each(list, path, func(in rawjson.Object, at string) (conv.Block, error) {
		call := &conv.Call{ID: in.Text("id")}
		function := wire.ReadFunction(in.Get("function"))
		switch kind := cmp.Or(in.Text("type"), "function"); {
		case kind == conv.ApprovalName, function.Name == conv.ApprovalName:
			call.Approval = new(conv.Approval)
		case call.ID == "", kind == "function" && function.Name == "":
			return conv.Block{}, api.Invalid(at, "%s needs an id and a function with a name.", at)
		case kind == "function":
			call.Name, call.Arguments = function.Name, function.Arguments
			call.Native = wire.Native(in.Without("id", "type", "function", "index"))
		default:
			call.Native = wire.Native(in.Without("id", "index"))
		}
		return conv.Block{Kind: conv.KindCall, Call: call, Cache: cacheMark(in)}, nil
	})
}

// decodeEncrypted reads the encrypted reasoning that a reply with calls was given.
func decodeEncrypted(raw rawjson.Value) []conv.Block {
	var blocks []conv.Block
	list, _ := rawjson.Elements(raw)
	for _, element := range list {
		if token, _ := rawjson.Text(element); conv.IsEncryptedToken(token) {
			blocks = append(blocks, conv.Thinking{Signature: token}.Block())
		}
	}
	return blocks
}

// decodeEchoes reads server_tool_calls. Without mcp_include_results they come back with only their ids and names.
func decodeEchoes(raw rawjson.Value) []conv.Block {
	var blocks []conv.Block
	list, _ := rawjson.Elements(raw)
	for _, element := range list {
		in, _ := rawjson.Members(element)
		call := &conv.ServerCall{
			ID: in.Text("id"), Server: in.Text("server"), Tool: in.Text("tool"),
			Status: in.Text("status"), Arguments: in.Text("arguments"),
		}
		result, hasResult := rawjson.Text(in.Get("result"))
		switch {
		case hasResult:
			call.Result = result
		case conv.IsCallID(call.ID):
			call.MarkMissing(conv.KnownStatus(call.Status))
		default:
			continue
		}
		blocks = append(blocks, conv.Block{Kind: conv.KindEcho, Echo: call})
	}
	return blocks
}
