package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/evidence"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
	"toolgate/shared/registry"
)

// completeFlow stores the facts of a server's tools that have none, where the listing does not have their definitions.
// What follows a change depends on the facts before it.
func (p *Planner) completeFlow(ctx context.Context, tools listing) error {
	var lacking []*registry.Tool
	for _, key := range slices.Sorted(maps.Keys(tools.before)) {
		before, now := tools.before[key], tools.now[key]
		if !before.HasFlow() && (now == nil || now.Digest != before.Digest) {
			lacking = append(lacking, new(*before))
		}
	}
	if err := registry.LoadMissingFlow(ctx, p.Store, p.Org.ID, lacking...); err != nil {
		return err
	}
	for _, tool := range lacking {
		p.PutTool(*tool)
		tools.before[tool.Key] = tool
	}
	return nil
}

func (p *Planner) tools(server *api.Server, tools listing, resources map[string][]string, earlierPrefix string) {
	serverID := server.ID
	for _, key := range slices.Sorted(maps.Keys(tools.now)) {
		listed, id := tools.now[key], registry.ToolID(p.Org.ID, key)
		tool, known := p.Tools.Stored(id)
		before, stored := tool, tool.Digest
		if stored != listed.Digest || tool.ServerID != serverID || !tool.Live() {
			tool.KeepReviewed(server)
			if tool.WasReviewedAs(server, listed.Digest) {
				tool.ReturnToReviewed()
			} else {
				tool.Generation = server.Generation
			}
		}
		added := p.see(&tool.Item, id)
		replaced := stored != "" && (stored != listed.Digest || tool.ServerID != serverID)
		changed := replaced && (tool.Digest != listed.Digest || tool.ServerID != serverID) // And not back again.
		tool.Held = tool.HeldBy(server)
		tool.Key, tool.Name, tool.ServerID, tool.Digest, tool.ReadOnlyHint = key, listed.Name, serverID, listed.Digest, listed.ReadOnlyHint
		tool.Kind = listed.Kind
		containTool(&tool, known, earlierPrefix+"."+listed.Name, tools.namesakes[listed.Name])
		reclassify(&tool, listed, changed)
		tool.FollowFlowRules(tools.flowOf(listed, &tool), changed)
		tool.Flags, tool.Mentions, tool.ResourceIDs = inspect.Definition(listed.Definition), inspect.Mentions(listed.Definition), p.resourceIDs(resources[listed.Name])
		if !p.PutTool(tool) {
			continue
		}
		if stored != listed.Digest {
			p.Define(&tool.Tool, listed.Definition)
		}
		if before.Live() && !replaced && isJudgedOtherwise(&before, &tool) {
			registry.Record(p.Changes, evidence.ToolChanged, id, "The rules now judge its definition otherwise.", tool.Tool)
		}
		if replaced && !added {
			p.Count(countChanged(tool.Kind))
		}
		p.counted(added, countAdded(tool.Kind), tool.Kind.Noun(), key)
	}
	for _, key := range slices.Sorted(maps.Keys(tools.before)) {
		if tools.now[key] == nil {
			p.leaveTool(tools.before[key].ID, server)
		}
	}
}

func countAdded(kind api.ToolKind) func(*api.Counters) {
	if kind.IsContent() {
		return func(n *api.Counters) { n.ContentAdded++ }
	}
	return func(n *api.Counters) { n.ToolsAdded++ }
}

func countChanged(kind api.ToolKind) func(*api.Counters) {
	if kind.IsContent() {
		return func(n *api.Counters) { n.ContentChanged++ }
	}
	return func(n *api.Counters) { n.ToolsChanged++ }
}

// isJudgedOtherwise reports whether a tool's class or flow facts are no longer those that it had.
func isJudgedOtherwise(before, now *registry.Tool) bool {
	return before.Class != now.Class || before.HasFlow() && before.FlowFacts != now.FlowFacts
}

// reclassify gives a tool its class. A person's stands until the definition
// changes. From then on the class can only rise, until a person sets it again.
func reclassify(tool *registry.Tool, listed *mcpclient.Tool, changed bool) {
	rules := listed.Classification()
	earlier := classify.Higher(classify.Class(tool.Class), classify.Class(tool.RuleClass))
	if !changed && tool.Class == tool.RuleClass { // Only the rules gave it, and they may have been corrected since.
		earlier = rules.Class
	}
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

func (p *Planner) leaveTool(id string, server *api.Server) {
	if tool, _ := p.Tools.Stored(id); tool.Live() && tool.ServerID == server.ID {
		tool.KeepReviewed(server)
		p.leave(&tool.Item)
		tool.Held = false
		p.PutTool(tool)
		p.Notef("Mark the %s %s as gone", tool.Kind.Noun(), inspect.Visible(tool.Key))
	}
}
