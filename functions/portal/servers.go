package portal

import (
	"cmp"
	"slices"

	"toolgate/shared/api"
)

var classes = []string{"read", "write", "destructive", "financial", "admin"}

func (p *portal) serverRoutes() {
	p.get("/servers", func(v *visit) (view, error) {
		trust := oneOf("trust_state", "Any trust", "approved", "unknown", "unsigned", "quarantined", "unregistered")
		waiting := yesOrNo("awaits_review", "Review", "Waiting or not", "Waiting for review", "Not waiting")
		found, err := rank(v, api.ListServers, byRiskOf(serverNode), itemFilters(trust, waiting)...)
		return view{template: "servers", section: "servers", Title: "MCP servers", Data: found}, err
	})
	p.get("/servers/{id}", server)
	p.post("/servers/{id}/approve", approveServer, server)
	p.post("/servers/{id}/quarantine", func(v *visit) (outcome, error) {
		change := api.ServerPatch{TrustState: new(api.TrustQuarantined)}
		if v.typed("blocked") != "" {
			change.Blocked = new(true)
		}
		return patchServer(v, change, "The server is quarantined.")
	}, server)
	p.post("/servers/{id}/release", func(v *visit) (outcome, error) {
		return patchServer(v, api.ServerPatch{TrustState: new(api.TrustUnknown)}, "The quarantine is lifted.")
	}, server)
	for verb, blocked := range map[string]bool{"block": true, "unblock": false} {
		p.post("/servers/{id}/"+verb, func(v *visit) (outcome, error) {
			return patchServer(v, api.ServerPatch{Blocked: &blocked}, "The server is "+verb+"ed.")
		}, server)
		p.post("/servers/{id}/tools/{tool}/"+verb, func(v *visit) (outcome, error) {
			return patchTool(v, api.ToolPatch{Blocked: &blocked}, "The tool is "+verb+"ed.")
		}, server)
	}
	p.post("/servers/{id}/tools/{tool}/class", func(v *visit) (outcome, error) {
		return patchTool(v, api.ToolPatch{Class: new(v.typed("privilege_class")), Digest: v.typed("digest")}, "The tool has been reclassified.")
	}, server)
	p.post("/servers/{id}/secret", func(v *visit) (outcome, error) {
		return patchServer(v, api.ServerPatch{VaultSecret: new(v.typed("vault_secret"))}, "The server's credential has been saved.")
	}, server)
	p.post("/servers/{id}/on-change", func(v *visit) (outcome, error) {
		change := api.ServerPatch{OnChange: new(api.OnChange(v.typed("on_change")))}
		return patchServer(v, change, "Your choice has been saved.")
	}, server)
	p.post("/servers/{id}/timeout", setServerTimeout, server)
	p.post("/servers/{id}/delete", removal(api.DeleteServer, "servers", "The server has been removed."), server)
}

func approveServer(v *visit) (outcome, error) {
	change := api.ServerPatch{TrustState: new(api.TrustApproved), CapabilityHash: v.typed("capability_hash")}
	if change.CapabilityHash == "" { // Without it, the API would approve whatever is there now.
		return outcome{}, api.Invalid("", "The form does not say which definitions you read. Review them here, and approve again.")
	}
	if v.typed("unsigned") != "" {
		change.TrustState = new(api.TrustUnsigned)
	}
	if chosen := v.typed("on_change"); chosen != "" {
		change.OnChange = new(api.OnChange(chosen))
	}
	notice := "Your review has been recorded."
	if offered := v.typed("offered_secret"); offered != "" && v.typed("use_secret") != "" {
		change.VaultSecret = &offered
		notice += " Calls now use its integration's secret."
	} else {
		// Left out, the API would accept a secret that was declined, or that the page did not show.
		current, err := get(v, api.GetServer)
		if err != nil {
			return outcome{}, err
		}
		change.VaultSecret = current.DeclineOffer()
	}
	return patchServer(v, change, notice)
}

func patchServer(v *visit, change api.ServerPatch, notice string) (outcome, error) {
	change.Justified = v.justified()
	return goTo("servers/"+v.id(), notice), update(v, api.UpdateServer, change)
}

func patchTool(v *visit, change api.ToolPatch, notice string) (outcome, error) {
	change.Justified = v.justified()
	err := send(v, api.UpdateTool, api.Change[api.ToolPatch]{ID: v.r.PathValue("tool"), Body: change})
	return goTo("servers/"+v.id(), notice), err
}

type review struct {
	api.Server
	Tools    []reviewedTool
	Content  []reviewedTool // Its resources, prompts and instructions.
	Held     []api.Tool     // Of its tools.
	Findings []api.Finding
	Change   api.Finding
	Actions  []form
	Upkeep   []form

	Discoverer *discoverer
	Passage    *passage
}

// HoldsContent reports whether any of the server's content is held.
func (r review) HoldsContent() bool {
	return slices.ContainsFunc(r.Content, func(c reviewedTool) bool { return c.Held })
}

type reviewedTool struct {
	api.DefinedTool
	Unread   bool // It awaits review, so nothing of it is folded away.
	Editable bool
	Actions  []form
}

// server reads the server before and after its tools. If they change in between,
// its hash is not that of the definitions shown, and the page offers no approval.
func server(v *visit) (_ view, err error) {
	var r review
	var tools []api.DefinedTool
	r.Server, err = get(v, api.GetServer)
	if err != nil {
		return view{}, err
	}
	reads := []func() error{
		allInto(&tools, v, api.ListTools, api.ToolQuery{ServerID: r.ID, Kind: api.AllKinds}),
		allInto(&r.Findings, v, api.ListFindings, api.FindingQuery{ServerID: r.ID, Status: api.FindingOpen}),
		func() error { v.learn(r.ReviewedBy); return nil },
		func() (err error) {
			r.Passage, err = passageTo(v, r.URL)
			return err
		},
	}
	if r.ChangeFinding != "" {
		reads = append(reads, into(&r.Change, v, api.GetFinding, api.ByID{ID: r.ChangeFinding}))
	}
	if err := together(reads...); err != nil {
		return view{}, err
	}
	r.Discoverer, err = discovererOfServer(v, r.Server)
	if err != nil {
		return view{}, err
	}
	after, err := get(v, api.GetServer)
	r.Updating = !r.SteadyUntil(after)
	slices.SortFunc(tools, func(a, b api.DefinedTool) int {
		return cmp.Or(slices.Index(classes, b.Class)-slices.Index(classes, a.Class), cmp.Compare(a.Name, b.Name))
	})
	for _, tool := range tools {
		shown := reviewedTool{
			DefinedTool: tool, Unread: tool.Held || !r.TrustState.Reviewed(),
			Editable: v.Can(api.InventoryControl), Actions: toolForms(v, tool.Tool),
		}
		if tool.Kind.IsContent() {
			r.Content = append(r.Content, shown)
			continue
		}
		r.Tools = append(r.Tools, shown)
		if tool.Held {
			r.Held = append(r.Held, tool.Tool)
		}
	}
	if v.Can(api.InventoryControl) && !r.Deleted {
		r.Actions, r.Upkeep = trustForms(v, r.Server), upkeepForms(v, r.Server)
	}
	return view{template: "server", section: "servers", Title: r.Name, Data: r}, err
}
