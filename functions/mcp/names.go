package mcp

import (
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/registry"
	"toolgate/shared/toolname"
)

// toolIDStart is what a tool's id has before its digits.
const toolIDStart = "tool_"

func prefixOf(tool *api.Tool) string { return strings.TrimSuffix(tool.Key, "."+tool.Name) }

// nameOf returns the name under which the client is shown a tool.
func (v *visit) nameOf(tool *api.Tool) string {
	digits := strings.TrimPrefix(tool.ID, toolIDStart)
	if v.server != "" {
		return toolname.ListedAlone(tool.Name, digits)
	}
	return toolname.Listed(prefixOf(tool), tool.Name, digits)
}

// keyOf returns the key of the tool that a client means by a name. For a name
// that is no tool's it returns a key that none has, and the gate records the denial.
func (v *visit) keyOf(name string) (string, error) {
	keys, err := v.keysByTag(name)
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

// keysByTag returns the keys of the tools that are listed under a name with a tag. For another name it reads nothing.
func (v *visit) keysByTag(name string) ([]string, error) {
	tag := toolname.Tag(name)
	if tag == "" {
		return nil, nil
	}
	rows, err := registry.Tools.Under(v.ctx, v.Store, v.caller.Org.ID, toolIDStart+tag)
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
