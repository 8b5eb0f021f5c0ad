package upstream

import (
	"context"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
	"toolgate/shared/table"
)

// A per-user server lists its tools for one account. It may leave some out, or write that account into a
// description. Neither is a change. So where only such text differs, the registry's definition takes the listed
// one's place before the list is cached. The model then reads the reviewed text, and the gate finds its digest.

// holdToRegistry is the Rewrite of a per-user server. It notes the tools that the registry does not have.
func (c *Connection) holdToRegistry(ctx context.Context, definitions []rawjson.Value) ([]rawjson.Value, error) {
	listed := make([]*mcpclient.Tool, len(definitions)) // Nil for one that cannot be used.
	for i, definition := range definitions {
		if tool, err := mcpclient.ParseTool(definition); err == nil && !tool.Kind.IsContent() {
			listed[i] = tool
		}
	}
	usable := slices.DeleteFunc(slices.Clone(listed), func(tool *mcpclient.Tool) bool { return tool == nil })
	c.strangers = nil
	if mcpclient.CapabilityHash(usable) == c.Trust.Registered.HashOfTools() {
		return definitions, nil
	}
	known, err := loadCounterparts(ctx, c.among.opener.stack.Store, c.among.caller.Org.ID, c.Trust.Registered, usable)
	if err != nil {
		return nil, err
	}
	for i, tool := range listed {
		switch counterpart := known[tool]; {
		case tool == nil || counterpart == tool:
		case counterpart != nil && counterpart.SameButForText(tool):
			definitions[i] = counterpart.Definition
		default:
			c.strangers = append(c.strangers, tool.Shape())
		}
	}
	slices.Sort(c.strangers)
	return definitions, nil
}

// loadCounterparts returns the registry's definition of each listed tool that it has.
// That is the listed tool itself if they are the same.
func loadCounterparts(
	ctx context.Context, store *table.Store, org string, server *api.Server, listed []*mcpclient.Tool,
) (map[*mcpclient.Tool]*mcpclient.Tool, error) {
	rows, err := loadRows(ctx, store, org, server, listed)
	if err != nil {
		return nil, err
	}

	counterparts := map[*mcpclient.Tool]*mcpclient.Tool{}
	var differing []*mcpclient.Tool
	var theirRows []*api.Tool
	for i, tool := range listed {
		switch row := rows[i]; {
		case row == nil:
		case row.Digest == tool.Digest:
			counterparts[tool] = tool
		default:
			differing, theirRows = append(differing, tool), append(theirRows, &row.Tool)
		}
	}
	texts, err := registry.Definitions(ctx, store, org, theirRows...)
	if err != nil {
		return nil, err
	}
	for i, tool := range differing {
		if counterparts[tool], err = mcpclient.ParseTool(texts[i].JSON()); err != nil {
			return nil, err
		}
	}
	return counterparts, nil
}

// loadRows returns the registry's row for each of a server's listed tools, or nil where it has none.
func loadRows(
	ctx context.Context, store *table.Store, org string, server *api.Server, listed []*mcpclient.Tool,
) ([]*registry.Tool, error) {
	ids := make([]string, len(listed))
	for i, tool := range listed {
		ids[i] = registry.ToolID(org, server.ToolPrefix+"."+tool.Name)
	}
	found, err := registry.Tools.Some(ctx, store, org, ids...)
	if err != nil {
		return nil, err
	}
	rows := make([]*registry.Tool, len(listed))
	for i, id := range ids {
		if row := found.Get(id); row != nil && row.Live() && row.ServerID == server.ID {
			rows[i] = row
		}
	}
	return rows, nil
}
