package messages

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

func isSearch(tool rawjson.Object) bool {
	return strings.HasPrefix(tool.Text("type"), "tool_search_tool_")
}

// decodeTools follows decodeServers and decodeHistory, and adds to what they have read.
func decodeTools(req *conv.Request, list []rawjson.Value) error {
	searches := slices.ContainsFunc(list, func(raw rawjson.Value) bool {
		tool, _ := rawjson.Members(raw)
		return isSearch(tool)
	})
	configured := map[string]bool{}
	tools, err := dialect.Each(list, "tools", func(in rawjson.Object, path string) (*conv.Tool, error) {
		switch kind := in.Text("type"); {
		case kind == "mcp_toolset":
			cacheAfterTools(req, in)
			return nil, applyToolset(req.Servers, configured, in, path)
		case strings.HasPrefix(strings.ToLower(kind), "mcp"), dialect.HasCredential(in):
			return nil, api.Invalid(path, `%s looks like an MCP server. Put it in mcp_servers, and choose its tools with the type "mcp_toolset".`, path)
		case isSearch(in), in.Text("name") == conv.ApprovalName, in.Text("name") == conv.ElicitationName:
			// The gateway has its own search. A tool runner answers only tools that it declares.
			cacheAfterTools(req, in)
			return nil, nil
		case searches: // That search finds only MCP tools, so this one has to be shown.
			in = in.Without("defer_loading")
		}
		return decodeTool(in, path)
	})
	for _, tool := range tools {
		if tool != nil {
			req.Tools = append(req.Tools, *tool)
		}
	}
	return err
}

// cacheAfterTools moves the mark of an entry that no provider sees to the first block that follows the tools.
func cacheAfterTools(req *conv.Request, tool rawjson.Object) {
	if len(req.Messages) > 0 && len(req.Messages[0].Blocks) > 0 {
		first := &req.Messages[0].Blocks[0]
		first.Cache = cmp.Or(first.Cache, dialect.Cache(tool.Get("cache_control")))
	}
}

func decodeTool(in rawjson.Object, path string) (*conv.Tool, error) {
	if err := dialect.CheckRouting(in, path); err != nil {
		return nil, err
	}
	tool := &conv.Tool{Name: in.Text("name"), Cache: dialect.Cache(in.Get("cache_control"))}
	if cmp.Or(in.Text("type"), "custom") != "custom" { // One of Anthropic's. The model calls it by its name.
		tool.Native = native(in)
		return tool, nil
	}
	if tool.Name == "" || in.Get("input_schema").Kind() != '{' {
		return nil, api.Invalid(path, "%s needs a name, and an object as its input_schema.", path)
	}
	tool.Description, tool.Schema, tool.Strict = in.Text("description"), in.Get("input_schema"), in.Get("strict").Kind() == 't'
	covered := []string{"type", "name", "description", "input_schema", "strict", "eager_input_streaming", "defer_loading"}
	if dialect.Default(`["direct"]`)(nil, in.Get("allowed_callers")) {
		covered = append(covered, "allowed_callers")
	}
	tool.Native = native(in, covered...)
	return tool, nil
}

var choiceModes = map[string]conv.ChoiceMode{"auto": conv.Auto, "none": conv.None, "any": conv.Required, "tool": conv.Required}

func decodeChoice(req *conv.Request, raw rawjson.Value) error {
	if rawjson.Absent(raw) {
		return nil
	}
	in, _ := rawjson.Members(raw)
	in = dialect.Present(in)
	req.Choice = conv.Choice{Mode: choiceModes[in.Text("type")], Name: in.Text("name")}
	serial := in.Get("disable_parallel_tool_use")
	req.Options.SerialCalls = serial.Kind() == 't'
	if req.Choice.Mode == "" || (in.Text("type") == "tool") != (req.Choice.Name != "") || serial != nil && serial.Kind() != 't' && serial.Kind() != 'f' {
		return api.Invalid("tool_choice", `tool_choice must be an object whose type is "auto", "any", "none", or "tool" with a name. disable_parallel_tool_use is true or false.`)
	}
	if !dialect.Only(in, "type", "name", "disable_parallel_tool_use") {
		req.Choice.Native = native(in)
	}
	return nil
}
