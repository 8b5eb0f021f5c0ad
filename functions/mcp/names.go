package mcp

import (
	"errors"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"toolgate/shared/api"
	"toolgate/shared/registry"
	"toolgate/shared/toolname"
)

// idStart returns what the id of a tool or of a prompt has before its digits.
func idStart(kind api.ToolKind) string { return registry.ContentIDPrefix("", kind, "") }

func prefixOf(tool *api.Tool) string { return strings.TrimSuffix(tool.Key, "."+tool.Name) }

// nameOf returns the name under which the client is shown a tool or a prompt.
func (v *visit) nameOf(tool *api.Tool) string {
	digits := strings.TrimPrefix(tool.ID, idStart(tool.Kind))
	own := strings.TrimPrefix(tool.Name, api.PromptNamePrefix)
	if v.server != "" {
		return toolname.ListedAlone(own, digits)
	}
	return toolname.Listed(prefixOf(tool), own, digits)
}

// isUnknownTool is not errors.Is, by which any JSON-RPC error is another of the same code.
func isUnknownTool(err error) bool {
	worded, _ := errors.AsType[*jsonrpc.Error](err)
	return error(worded) == errUnknownTool //nolint:errorlint // See above.
}

// keyOf returns the key of the tool that a client means by a name. For a name
// that is no tool's it returns a key that none has, and the gate records the denial.
func (v *visit) keyOf(name string) (string, error) {
	keys, err := v.keysByTag(api.KindTool, name)
	switch {
	case err != nil:
		return "", err
	case len(keys) == 1:
		return keys[0], nil
	case len(keys) > 1: // It leads to neither.
		return name, nil
	case v.server == "":
		return toolname.Key(name), nil
	case strings.HasPrefix(name, v.server+"."):
		return v.ownNameOrKey(name)
	}
	return v.server + "." + name, nil
}

// promptKeyOf is keyOf for a prompt.
func (v *visit) promptKeyOf(name string) (string, error) {
	keys, err := v.keysByTag(api.KindPrompt, name)
	switch {
	case err != nil:
		return "", err
	case len(keys) == 1:
		return keys[0], nil
	case v.server != "":
		return v.server + "." + api.PromptNamePrefix + name, nil
	}
	if prefix, own, listed := strings.Cut(name, "__"); listed && !strings.Contains(name, ".") {
		return prefix + "." + api.PromptNamePrefix + own, nil
	}
	return name, nil
}

// keysByTag returns the keys of what is listed under a name with a tag. For another name it reads nothing.
func (v *visit) keysByTag(kind api.ToolKind, name string) ([]string, error) {
	tag := toolname.Tag(name)
	if tag == "" {
		return nil, nil
	}
	rows, err := registry.Tools.Under(v.ctx, v.Store, v.caller.Org.ID, idStart(kind)+tag)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, row := range rows {
		tool := &row.Value.Tool
		if v.nameOf(tool) == name && (v.server == "" || v.server == prefixOf(tool)) {
			keys = append(keys, tool.Key)
		}
	}
	return keys, nil
}

// ownNameOrKey settles a name that begins like a key of the one server. Some
// servers begin their tools' own names that way, and a tool's own name comes first.
func (v *visit) ownNameOrKey(name string) (string, error) {
	org, key := v.caller.Org.ID, v.server+"."+name
	rows, err := registry.Tools.Some(v.ctx, v.Store, org, registry.ToolID(org, key))
	if len(rows) == 0 {
		return name, err
	}
	return key, nil
}
