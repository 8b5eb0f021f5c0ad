package registry

import (
	"toolgate/shared/api"
	"toolgate/shared/table"
)

// Overrides index the few tools that are blocked or held, or whose class or flow facts are not what
// the rules give, by their server's id. With them a request knows what to show
// a model without reading the row of every tool.
var Overrides = Collection[Tool]{"tool", "override"}

func (t *Tool) overridden() bool {
	return t.Blocked || t.Held || t.Class != t.RuleClass || t.HasFlow() && t.FlowFacts != *t.RuleFlow
}

// override returns as much of a row as the gate needs from the index.
func (t *Tool) override() Tool {
	return Tool{RuleClass: t.RuleClass, RuleFlow: t.RuleFlow, Generation: t.Generation, Tool: api.Tool{
		Item: t.Item, Key: t.Key, ServerID: t.ServerID, Digest: t.Digest, Class: t.Class, Blocked: t.Blocked,
		Kind: t.Kind, FlowFacts: t.FlowFacts,
	}}
}

// PutTool is Put for a tool, and keeps the index in the same step.
func (c *Changes) PutTool(tool Tool) bool {
	earlier, _ := c.Tools.Stored(tool.ID)
	if !Put(c, Tools, c.Tools, tool.ID, tool) {
		return false
	}
	if earlier.overridden() && (!tool.overridden() || earlier.ServerID != tool.ServerID) {
		c.Also(table.Delete(Overrides.Key(c.Org.ID, earlier.ServerID+tool.ID)))
	}
	if tool.overridden() {
		c.Also(table.Put(Overrides.Key(c.Org.ID, tool.ServerID+tool.ID), tool.override()))
	}
	return true
}
