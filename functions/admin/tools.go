package admin

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
)

const definitionsAtOnce = 50

func (s *service) toolRoutes() {
	rest.Serve(s.api, api.ListTools, s.listTools)
	rest.Serve(s.api, api.GetTool, s.getTool)
	rest.Serve(s.api, api.UpdateTool, s.updateTool)
	rest.Serve(s.api, api.DeleteTool, s.deleteTool)
}

func (s *service) listTools(
	ctx context.Context, by *auth.Caller, in *api.ToolQuery,
) (api.List[api.DefinedTool], error) {
	q := registry.Tools.Query(by.Org.ID)
	if in.Key != "" {
		q.Prefix = registry.ToolID(by.Org.ID, in.Key)
	}
	found, err := rest.Walk(ctx, s.Store, q, &in.Page, func(tool *registry.Tool) bool {
		return matches(in.ItemQuery, tool.Item, tool.Key) && rest.Is(in.ServerID, tool.ServerID) &&
			matchesKind(in, tool.Kind) && rest.Is(in.Class, tool.Class) && mayMatch(in, tool)
	})
	page := rest.NewPager[api.DefinedTool](&in.Page)
	if err != nil {
		return page.List, err
	}
	for some := range slices.Chunk(found.Data, definitionsAtOnce) {
		defined, err := s.define(ctx, by.Org.ID, some...)
		if err != nil {
			return page.List, err
		}
		for _, tool := range defined {
			if matchesFlow(in, tool.FlowFacts) && rest.Is(in.Held, strconv.FormatBool(tool.Held)) && !page.Add(tool.ID, tool) {
				return page.List, nil
			}
		}
	}
	page.NextCursor = found.NextCursor
	return page.List, nil
}

// matchesKind leaves content out of a list that does not ask for it.
func matchesKind(q *api.ToolQuery, kind api.ToolKind) bool {
	if q.Kind == "" {
		return !kind.IsContent() || q.Key != ""
	}
	return q.Kind == api.AllKinds || q.Kind == kind.Noun()
}

// mayMatch applies the filters as far as a row can answer them. One may lack its flow facts, or be marked as held
// although its server has been reviewed since.
func mayMatch(q *api.ToolQuery, tool *registry.Tool) bool {
	return (!tool.HasFlow() || matchesFlow(q, tool.FlowFacts)) && (tool.Held || rest.Is(q.Held, "false"))
}

// checkHolds unmarks those of some tools that are no longer held.
func (s *service) checkHolds(ctx context.Context, org string, tools ...*registry.Tool) error {
	var ids []string
	for _, tool := range tools {
		if tool.Held && !slices.Contains(ids, tool.ServerID) {
			ids = append(ids, tool.ServerID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	servers, err := registry.Servers.Some(ctx, s.Store, org, ids...)
	for _, tool := range tools {
		server, _ := servers.Stored(tool.ServerID)
		tool.Held = tool.Held && tool.HeldBy(&server)
	}
	return err
}

func matchesFlow(q *api.ToolQuery, facts api.FlowFacts) bool {
	return rest.Is(q.ReadsOutside, strconv.FormatBool(facts.ReadsOutside)) &&
		rest.Is(q.ReadsPrivate, strconv.FormatBool(facts.ReadsPrivate)) &&
		rest.Is(q.SendsOutside, strconv.FormatBool(facts.SendsOutside))
}

func (s *service) define(ctx context.Context, org string, tools ...registry.Tool) ([]api.DefinedTool, error) {
	rows, pointers := make([]*registry.Tool, len(tools)), make([]*api.Tool, len(tools))
	for i := range tools {
		rows[i], pointers[i] = &tools[i], &tools[i].Tool
	}
	if err := s.checkHolds(ctx, org, rows...); err != nil {
		return nil, err
	}
	definitions, err := registry.Definitions(ctx, s.Store, org, pointers...)
	defined := make([]api.DefinedTool, len(definitions))
	for i, d := range definitions {
		tools[i].EnsureFlow(d)
		defined[i] = api.DefinedTool{
			Tool: tools[i].Tool, Title: d.Text("title"), Description: d.Text("description"),
			InputSchema: d.Get("inputSchema"), OutputSchema: d.Get("outputSchema"), Annotations: d.Get("annotations"),
			Arguments: d.Get("arguments"), ResourceTemplates: d.Get("resourceTemplates"),
		}
	}
	return defined, err
}

func (s *service) getTool(ctx context.Context, by *auth.Caller, in *api.ByID) (api.DefinedTool, error) {
	row, err := registry.Tools.Load(ctx, s.Store, by.Org.ID, in.ID)
	if err != nil {
		return api.DefinedTool{}, err
	}
	defined, err := s.define(ctx, by.Org.ID, row.Value)
	if err != nil {
		return api.DefinedTool{}, err
	}
	return defined[0], nil
}

// editTool changes a tool, and with it the findings that it gives by itself.
func (s *service) editTool(ctx context.Context, by *auth.Caller, id string, change func(*registry.Changes, *registry.Tool) error) (api.Tool, error) {
	var tool registry.Tool
	err := s.edit(ctx, by, func(inv *registry.Inventory) (err error) {
		if tool, err = one(ctx, s, registry.Tools, inv.Tools, by.Org.ID, id); err != nil {
			return err
		}
		if err := registry.LoadMissingFlow(ctx, s.Store, by.Org.ID, &tool); err != nil {
			return err
		}
		if err := s.checkHolds(ctx, by.Org.ID, &tool); err != nil {
			return err
		}
		inv.Findings, err = registry.Findings.Under(ctx, s.Store, by.Org.ID, registry.FindingPrefix(id))
		return err
	}, func(c *registry.Changes) error {
		err := change(c, &tool)
		c.DeriveTool(&tool)
		return err
	})
	return tool.Tool, err
}

func (s *service) updateTool(ctx context.Context, by *auth.Caller, in *api.Change[api.ToolPatch]) (api.Tool, error) {
	change := in.Body
	if change.Class == nil && change.Blocked == nil && change.FlowPatch == (api.FlowPatch{}) {
		return api.Tool{}, api.Invalid("", "Send privilege_class, blocked, reads_outside, reads_private or sends_outside.")
	}
	return s.editTool(ctx, by, in.ID, func(c *registry.Changes, tool *registry.Tool) error {
		if change.Digest != "" && change.Digest != tool.Digest {
			return api.Conflict("stale_digest", "The tool's definition has changed since that digest. Review it again.").About("digest")
		}
		if change.Class != nil && tool.Kind.IsContent() {
			return api.Invalid("privilege_class", "Resources, prompts and instructions can only be read, so their "+
				"class is fixed. To limit who reads them, use a block, a permission or a policy.")
		}
		tool.Blocked = *cmp.Or(change.Blocked, &tool.Blocked)
		tool.CorrectFlow(change.FlowPatch, by.Principal.ID, change.Reason)
		if change.Class != nil {
			tool.Class, tool.ClassSetBy, tool.NeedsReview = *change.Class, by.Principal.ID, false
			tool.ClassReasons = []string{"it was reclassified: " + change.Reason}
		}
		if c.PutTool(*tool) {
			registry.Record(c, evidence.ToolChanged, tool.ID, change.Reason, tool.Tool)
		}
		return nil
	})
}

func (s *service) deleteTool(ctx context.Context, by *auth.Caller, in *api.Removal) (api.Tool, error) {
	return s.editTool(ctx, by, in.ID, func(c *registry.Changes, tool *registry.Tool) error {
		tool.Deleted = true
		remove(c, registry.Tools, c.Tools, tool.ID, *tool, in.Reason)
		return nil
	})
}
