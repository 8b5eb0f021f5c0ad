package responses

import (
	"fmt"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

// toolChoice is the object form of tool_choice, and an entry of its tools. A
// caller may repeat a whole tool there, token and all, so only this is echoed.
type toolChoice struct {
	Type   string       `json:"type"`
	Name   string       `json:"name,omitzero"`
	Server string       `json:"server_label,omitzero"`
	Mode   string       `json:"mode,omitzero"`
	Tools  []toolChoice `json:"tools,omitzero"`
}

const chooseOwn = "Choose a function or an MCP tool."

func (r *Request) readChoice(in body) error {
	word, _ := rawjson.Text(in.ToolChoice)
	switch mode := conv.ChoiceMode(word); {
	case rawjson.Absent(in.ToolChoice):
		r.echo.ToolChoice = rawjson.String(string(conv.Auto))
		return nil
	case mode == conv.Auto, mode == conv.None, mode == conv.Required:
		r.Choice.Mode = mode
		return nil
	case in.ToolChoice.Kind() != '{':
		return api.Invalid("tool_choice", `tool_choice must be "auto", "none", "required" or an object that names a tool.`)
	}
	choice, err := web.Decode[toolChoice](in.ToolChoice, "tool_choice")
	if err != nil {
		return err
	}
	r.echo.ToolChoice = encode(choice)
	if choice.Type == "allowed_tools" {
		return r.narrow(choice)
	}
	if passedTools.MatchString(choice.Type) {
		members, _ := rawjson.Members(r.echo.ToolChoice)
		r.Choice.Mode = conv.Required
		r.passer.note("tool_choice.type", fmt.Sprintf("The tool_choice type %.100q", choice.Type), chooseOwn)
		r.Choice.Native = native(members)
		return nil
	}
	if err := r.has(choice, "tool_choice"); err != nil {
		return err
	}
	r.Choice = conv.Choice{Mode: conv.Required, Name: choice.Name}
	switch {
	case choice.Type == "function":
	case choice.Name != "":
		r.Choice.Name = choice.Server + "." + choice.Name
	case len(r.Tools)+len(r.Servers) > 1:
		return unsupported("tool_choice", "A tool_choice of a whole MCP server, beside other tools,", `Name one of its tools, or use "allowed_tools".`)
	}
	return nil
}

// has checks that the request has the function or server that a choice names.
func (r *Request) has(choice toolChoice, path string) error {
	switch choice.Type {
	case "function":
		if !slices.ContainsFunc(r.Tools, func(t conv.Tool) bool { return t.Name == choice.Name }) {
			return api.Invalid(path+".name", "%s.name must be that of a function in tools.", path)
		}
	case "mcp":
		if !slices.ContainsFunc(r.Servers, func(s conv.Server) bool { return s.Name == choice.Server }) {
			return api.Invalid(path+".server_label", "%s.server_label must be that of an MCP server in tools.", path)
		}
	default:
		return unsupported(path+".type", fmt.Sprintf("The tool_choice type %.100q", choice.Type), chooseOwn)
	}
	return nil
}

// maxAllowed bounds the work of matching allowed_tools against the request's tools.
const maxAllowed = 2000

// narrow leaves the model only the tools that the choice allows.
func (r *Request) narrow(choice toolChoice) error {
	if r.Choice.Mode = conv.ChoiceMode(choice.Mode); r.Choice.Mode != conv.Auto && r.Choice.Mode != conv.Required {
		return api.Invalid("tool_choice.mode", `tool_choice.mode must be "auto" or "required".`)
	}
	if len(choice.Tools) > maxAllowed {
		return api.Invalid("tool_choice.tools", "tool_choice.tools names more tools than the limit of %d.", maxAllowed)
	}
	functions, servers := map[string]bool{}, map[string][]string{}
	for i, allowed := range choice.Tools {
		if err := r.has(allowed, fmt.Sprintf("tool_choice.tools[%d]", i)); err != nil {
			return err
		}
		if allowed.Type == "function" {
			functions[allowed.Name] = true
		} else {
			servers[allowed.Server] = append(servers[allowed.Server], allowed.Name)
		}
	}
	r.Tools = slices.DeleteFunc(r.Tools, func(t conv.Tool) bool { return !functions[t.Name] })
	for i, s := range r.Servers {
		if names := servers[s.Name]; !slices.Contains(names, "") { // An entry without a name allows the whole server.
			r.Servers[i].AllowedTools = slices.DeleteFunc(append([]string{}, names...), func(name string) bool {
				return s.AllowedTools != nil && !slices.Contains(s.AllowedTools, name)
			})
		}
	}
	return nil
}
