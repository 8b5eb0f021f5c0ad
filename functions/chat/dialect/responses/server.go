package responses

import (
	"fmt"
	"net/url"

	"github.com/go-json-experiment/json"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

// entryNames gives the members of an MCP tool their names in an entry of mcp_servers.
var entryNames = map[string]string{
	"server_label": "name", "server_url": "url", "authorization": "authorization_token",
	"headers": "headers", "vault_secret": "vault_secret", "defer_loading": "defer_loading", "optional": "optional",
	"elicitation": "elicitation",
}

// addServer reads an MCP tool, and returns what a response may show of it.
func (r *Request) addServer(tool rawjson.Object, path string) (rawjson.Value, error) {
	if !rawjson.Absent(tool.Get("connector_id")) {
		return nil, unsupported(path+".connector_id", path+".connector_id", "Give the MCP server's server_url.")
	}
	var entry, others rawjson.Object
	for _, m := range tool.Without("type", "allowed_tools", "require_approval", "server_description") {
		if name := entryNames[m.Name]; name != "" {
			entry.Set(name, m.Value)
		} else {
			others = append(others, m)
		}
	}
	err := onlyDefaults(others, path, map[string][]string{"allowed_callers": directOnly})
	if err != nil {
		return nil, err
	}
	if r.Servers, err = conv.AppendServer(r.Servers, entry.JSON(), path); err != nil {
		reword(err)
		return nil, err
	}
	s := &r.Servers[len(r.Servers)-1]
	allowed, err := readFilter(tool.Get("allowed_tools"), path+".allowed_tools")
	if err != nil {
		return nil, err
	}
	s.AllowedTools, s.ReadOnly = allowed.Names, allowed.ReadOnly
	if s.Approval, err = readApproval(tool.Get("require_approval"), path+".require_approval"); err != nil {
		return nil, err
	}
	description, isText := rawjson.Text(tool.Get("server_description"))
	if !isText && !rawjson.Absent(tool.Get("server_description")) {
		return nil, api.Invalid(path+".server_description", "%s.server_description must be a string.", path)
	}
	if description != "" {
		r.preamble = append(r.preamble, fmt.Sprintf("About the MCP server %q: %s", s.Name, description))
	}
	return shown(tool), nil
}

// shown leaves out the token, the headers, and the parts of the URL that may hold a secret.
func shown(tool rawjson.Object) rawjson.Value {
	out := tool.Without("authorization", "headers", "server_url")
	if u, err := url.Parse(tool.Text("server_url")); err == nil && u.Host != "" {
		out.Set("server_url", rawjson.String(u.Scheme+"://"+u.Host+u.EscapedPath()))
	}
	if rawjson.Absent(out.Get("require_approval")) {
		out.Set("require_approval", rawjson.String("always"))
	}
	return out.JSON()
}

// A filter matches the tools that meet each of its members that is set.
type filter struct {
	Names    []string `json:"tool_names"`
	ReadOnly bool     `json:"read_only"`
}

// readFilter also takes a plain list of names.
func readFilter(raw rawjson.Value, path string) (f filter, err error) {
	switch {
	case raw.Kind() == '[':
		f.Names, err = web.Decode[[]string](raw, path)
	case raw.Kind() == '{':
		f, err = web.Decode[filter](raw, path, json.RejectUnknownMembers(true))
	case !rawjson.Absent(raw):
		err = api.Invalid(path, "%s must be a list of tool names, or an object with tool_names or read_only.", path)
	}
	return f, err
}

// readApproval reads a rule. In its object form every tool asks, but for those that never matches.
func readApproval(raw rawjson.Value, path string) (rule conv.ApprovalRule, err error) {
	word, _ := rawjson.Text(raw)
	switch {
	case rawjson.Absent(raw), word == "always":
		return conv.ApprovalRule{Always: true}, nil
	case word == "never":
		return conv.ApprovalRule{Tools: []string{}}, nil
	case raw.Kind() == '[':
		rule.Tools, err = web.Decode[[]string](raw, path)
		return rule, err
	case raw.Kind() != '{':
		return rule, api.Invalid(path, `%s must be "always", "never", a list of tool names, or an object with always or never.`, path)
	}
	in, err := web.Decode[struct {
		Always filter `json:"always"`
		Never  filter `json:"never"`
	}](raw, path, json.RejectUnknownMembers(true))
	if in.Always.ReadOnly && in.Always.Names == nil && in.Never.Names == nil { // Both filters are about every read.
		in.Never.ReadOnly = false
	}
	return conv.ApprovalRule{Always: true, Tools: in.Always.Names, Except: in.Never.Names, ExceptReads: in.Never.ReadOnly}, err
}
