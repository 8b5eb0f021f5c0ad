// Package completions is the dialect of POST /v1/chat/completions.
package completions

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/functions/chat/wire"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

// Style is how a caller wants its reply written.
type Style struct {
	Stream         bool
	StreamUsage    bool
	IncludeResults bool
	ApprovalType   string
}

type request struct {
	Model         string          `json:"model"`
	Messages      []rawjson.Value `json:"messages"`
	Tools         []rawjson.Value `json:"tools"`
	ToolChoice    rawjson.Value   `json:"tool_choice"`
	N             *int            `json:"n"`
	Stream        bool            `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool          `json:"include_usage"`
		Others       rawjson.Value `json:",embed"`
	} `json:"stream_options"`

	Servers        []rawjson.Value `json:"mcp_servers"`
	IncludeResults bool            `json:"mcp_include_results"`
	ApprovalType   string          `json:"mcp_approval_type"`
	History        *string         `json:"mcp_history"`

	Others rawjson.Value `json:",embed"`
}

// ownFields are those that the gateway acts on, and does not pass through.
var ownFields = []string{"model", "messages", "tools", "tool_choice", "n", "stream", "stream_options"}

// Decode reads a request's body.
func Decode(body []byte) (*conv.Request, Style, error) {
	in, err := web.Decode[request](body, "")
	style := Style{in.Stream, in.StreamOptions.IncludeUsage, in.IncludeResults, cmp.Or(in.ApprovalType, conv.ApprovalName)}
	if err != nil {
		return nil, style, err
	}
	others, _ := rawjson.Members(in.Others)
	passed := others
	if more := in.StreamOptions.Others; len(more) > 0 {
		passed = append(slices.Clip(others), rawjson.Member{Name: "stream_options", Value: more})
	}
	neutral, covered := dialect.ReadOptions(passed, options)
	req := &conv.Request{Model: in.Model, Prompt: conv.Prompt{Stream: in.Stream, Options: neutral, Native: wire.Native(passed, covered...)}}
	for _, step := range []func() error{
		func() error { return in.check(style, others) },
		func() (err error) { req.EndUser, err = dialect.EndUser(others); return err },
		func() (err error) { req.NoHistory, err = dialect.NoHistory(in.History); return err },
		func() (err error) { req.Servers, err = conv.DecodeServers(in.Servers); return err },
		func() (err error) {
			req.Messages, err = dialect.Each(in.Messages, "messages", decodeMessage)
			return err
		},
		func() (err error) { req.Tools, err = dialect.Each(in.Tools, "tools", decodeTool); return err },
		func() (err error) { req.Choice, err = decodeChoice(in.ToolChoice); return err },
	} {
		if err := step(); err != nil {
			return nil, style, err
		}
	}
	req.InCompletions = true
	req.Options.EndUser = req.EndUser
	req.NoStore = others.Get("store").Kind() == 'f'
	// An SDK's tool runner answers only functions that it declares. The model is not shown these.
	req.Tools = slices.DeleteFunc(req.Tools, func(t conv.Tool) bool {
		return t.Name == conv.ApprovalName || t.Name == conv.ElicitationName
	})
	return req, style, nil
}

func (in request) check(style Style, others rawjson.Object) error {
	if err := dialect.CheckPassed(others, ownFields, "The gateway's own are mcp_servers, mcp_history, mcp_include_results and mcp_approval_type, and names are lower-case."); err != nil {
		return err
	}
	if err := dialect.CheckRequired(in.Model, in.Messages); err != nil {
		return err
	}
	switch {
	case in.N != nil && *in.N != 1:
		return api.Invalid("n", "n must be 1: each further choice would run the tools again.")
	case style.ApprovalType != conv.ApprovalName && style.ApprovalType != "function":
		return api.Invalid("mcp_approval_type", `mcp_approval_type must be "mcp_approval" or "function".`)
	}
	return nil
}

func decodeTool(tool rawjson.Object, path string) (conv.Tool, error) {
	function, _ := rawjson.Members(tool.Get("function"))
	switch kind, name := cmp.Or(tool.Text("type"), "function"), function.Text("name"); {
	case strings.HasPrefix(strings.ToLower(kind), "mcp"), dialect.HasCredential(tool):
		return conv.Tool{}, api.Invalid(path, "%s names an MCP server. On this endpoint, put it in mcp_servers.", path)
	case kind != "function":
		return conv.Tool{Native: wire.Native(tool)}, dialect.CheckRouting(tool, path)
	case name == "":
		return conv.Tool{}, api.Invalid(path+".function.name", "%s.function.name is required.", path)
	default:
		tool.Set("type", rawjson.String(kind))
		covered := []string{"type"}
		if dialect.Only(function, "name", "description", "parameters", "strict") {
			covered = append(covered, "function")
		}
		return conv.Tool{
			Name: name, Description: function.Text("description"), Schema: dialect.Present(function).Get("parameters"),
			Strict: function.Get("strict").Kind() == 't', Cache: cacheMark(tool), Native: native(tool, covered...),
		}, nil
	}
}

func decodeChoice(raw rawjson.Value) (conv.Choice, error) {
	word, _ := rawjson.Text(raw)
	members, isObject := rawjson.Members(raw)
	function, _ := rawjson.Members(members.Get("function"))
	switch mode := conv.ChoiceMode(word); {
	case rawjson.Absent(raw), mode == conv.Auto, mode == conv.None, mode == conv.Required:
		return conv.Choice{Mode: mode}, nil
	case function.Text("name") != "":
		return conv.Choice{Mode: conv.Required, Name: function.Text("name")}, nil
	case isObject:
		if allowed, _ := rawjson.Members(members.Get("allowed_tools")); allowed.Text("mode") == string(conv.Auto) {
			return conv.Choice{Mode: conv.Auto, Native: wire.Native(members)}, nil
		}
		return conv.Choice{Mode: conv.Required, Native: wire.Native(members)}, nil
	}
	return conv.Choice{}, api.Invalid("tool_choice", `tool_choice must be "auto", "none", "required" or an object that names a tool.`)
}
