package reconcile

import (
	"fmt"
	"maps"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
	"toolgate/shared/registry"
)

func (p *Planner) tools(server api.Server, tools listing, resources map[string][]string, earlierPrefix string) {
	serverID := server.ID
	for _, key := range slices.Sorted(maps.Keys(tools.now)) {
		listed, id := tools.now[key], registry.ToolID(p.Org.ID, key)
		tool, known := p.Tools.Stored(id)
		held := tool.Digest // The definition that is stored under this id.
		if held != listed.Digest || tool.ServerID != serverID || !tool.Live() {
			tool.Generation = server.Generation
		}
		added := p.see(&tool.Item, id)
		changed := held != "" && (held != listed.Digest || tool.ServerID != serverID)
		tool.Key, tool.Name, tool.ServerID, tool.Digest, tool.ReadOnlyHint = key, listed.Name, serverID, listed.Digest, listed.ReadOnlyHint
		containTool(&tool, known, earlierPrefix+"."+listed.Name, tools.namesakes[listed.Name])
		reclassify(&tool, listed, changed)
		tool.FollowFlowRules(listed.Flow(), changed)
		tool.Flags, tool.Mentions, tool.ResourceIDs = inspect.Definition(listed.Definition), inspect.Mentions(listed.Definition), p.resourceIDs(resources[listed.Name])
		if !p.PutTool(tool) {
			continue
		}
		if held != listed.Digest {
			p.Define(&tool.Tool, listed.Definition)
		}
		if changed && !added {
			p.Count(func(n *api.Counters) { n.ToolsChanged++ })
		}
		p.counted(added, func(n *api.Counters) { n.ToolsAdded++ }, "tool", key)
	}
	for _, key := range slices.Sorted(maps.Keys(tools.before)) {
		if tools.now[key] == nil {
			p.leaveTool(tools.before[key].ID, serverID)
		}
	}
}

// reclassify gives a tool its class. A person's stands until the definition
// changes. From then on the class can only rise, until a person sets it again.
func reclassify(tool *registry.Tool, listed *mcpclient.Tool, changed bool) {
	rules := listed.Classification()
	earlier := classify.Higher(classify.Class(tool.Class), classify.Class(tool.RuleClass))
	tool.RuleClass = string(rules.Class)
	if tool.ClassSetBy != "" && !changed {
		return
	}
	class := classify.Higher(rules.Class, earlier)
	tool.Class, tool.ClassReasons, tool.ClassSetBy, tool.NeedsReview = string(class), rules.Reasons, "", rules.NeedsReview
	if class != rules.Class {
		tool.ClassReasons = append([]string{fmt.Sprintf("it was %s before it changed, and stays so until it is reclassified", class)}, rules.Reasons...)
		tool.NeedsReview = true
	}
}

func (p *Planner) leaveTool(id, serverID string) {
	if tool, _ := p.Tools.Stored(id); tool.Live() && tool.ServerID == serverID {
		p.leave(&tool.Item)
		p.PutTool(tool)
		p.Notef("Mark the tool %s as gone", inspect.Visible(tool.Key))
	}
}
