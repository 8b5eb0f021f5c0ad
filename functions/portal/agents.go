package portal

import (
	"strings"

	"toolgate/shared/api"
)

func (p *portal) agentRoutes() {
	p.get("/agents", func(v *visit) (view, error) {
		found, err := rank(v, api.ListAgents, byRiskOf(agentNode),
			itemFilters(oneOf("status", "Any status", api.AgentActive, api.AgentSuspended))...)
		return view{template: "agents", section: "agents", Title: "Agents", Data: found}, err
	})
	registering := needing(newAgent, api.InventoryWrite)
	p.get("/new/agent", registering)
	p.post("/new/agent", registerAgent, registering)
	p.get("/agents/{id}", agent)
	for verb, status := range map[string]string{"suspend": api.AgentSuspended, "resume": api.AgentActive} {
		p.post("/agents/{id}/"+verb, func(v *visit) (outcome, error) {
			return patchAgent(v, api.AgentPatch{Status: &status}, "The agent is "+status+".")
		}, agent)
	}
	p.post("/agents/{id}/owner", func(v *visit) (outcome, error) {
		return patchAgent(v, api.AgentPatch{Owner: new(typedOwner(v))}, "The owner has been saved.")
	}, agent)
	p.post("/agents/{id}/delete", removal(api.DeleteAgent, "agents", "The agent has been removed."), agent)
	p.post("/agents/{id}/permissions", func(v *visit) (outcome, error) {
		spec := api.GrantSpec{AgentID: v.member(), Tool: v.typed("tool"), Reason: v.reason()}
		err := send(v, api.GrantPermission, api.Submission[api.GrantSpec]{Body: spec})
		return goTo("agents/"+v.id(), "The permission has been granted."), err
	}, agent)
	p.post("/agents/{id}/permissions/{member}/revoke", func(v *visit) (outcome, error) {
		err := send(v, api.RevokePermission, api.Removal{ID: v.r.PathValue("member"), Why: v.why()})
		return goTo("agents/"+v.id(), "The permission has been revoked."), err
	}, agent)
	p.post("/agents/{id}/tokens", func(v *visit) (outcome, error) {
		spec := &api.TokenSpec{Name: v.typed("name")}
		token, err := call(v, api.CreateAgentToken, api.ExplainedChange[*api.TokenSpec]{ID: v.member(), Body: spec})
		return shownOnce("agents", "agents/"+v.id(), token.Key, token.Token), err
	}, agent)
	p.post("/agents/{id}/tokens/{member}/revoke", func(v *visit) (outcome, error) {
		token := api.TokenRemoval{ID: v.member(), TokenID: v.r.PathValue("member"), Why: v.why()}
		return goTo("agents/"+v.id(), "The token has been revoked."), send(v, api.RevokeAgentToken, token)
	}, agent)
}

func ownerFields(o api.Owner) []field {
	return []field{{Name: "owner.name", Label: "Owner's name", Value: o.Name, Help: "Who answers for the agent."}, {Name: "owner.email", Label: "Owner's email", Value: o.Email}}
}

func typedOwner(v *visit) api.Owner {
	return api.Owner{Name: v.typed("owner.name"), Email: v.typed("owner.email")}
}

func newAgent(v *visit) (view, error) {
	fields := append([]field{
		{Name: "name", Label: "Name", Required: true},
		{Name: "purpose", Label: "Purpose"},
		{Name: "description", Label: "Description"},
		{Name: "framework", Label: "Framework", Example: "langgraph"},
		{Name: "environment", Label: "Environment", Example: "production"},
		{Name: "tools", Label: "Tools", Kind: "lines", Example: "helpdesk.get_ticket", Help: "One tool key a line. Each becomes a permission once that tool is in the inventory."},
	}, ownerFields(api.Owner{})...)
	return v.formView("agents", "Register an agent", formPage{
		Back: "agents", BackLabel: "Agents", Form: form{Action: "new/agent", Intro: "For an agent that no integration reports.", Submit: "Register agent", Fields: fields},
	}), nil
}

func registerAgent(v *visit) (outcome, error) {
	spec := api.AgentSpec{
		Name: v.typed("name"), Purpose: v.typed("purpose"), Description: v.typed("description"), Framework: v.typed("framework"),
		Environment: v.typed("environment"), Owner: typedOwner(v), Tools: v.lines("tools"),
	}
	added, err := call(v, api.RegisterAgent, api.Creation[api.AgentSpec]{Body: spec})
	if !v.Can(api.InventoryRead) {
		return goTo("new/agent", "The agent has been registered as "+added.ID+"."), err
	}
	return goTo("agents/"+added.ID, "The agent has been registered."), err
}

func patchAgent(v *visit, change api.AgentPatch, notice string) (outcome, error) {
	change.Justified = v.justified()
	return goTo("agents/"+v.id(), notice), update(v, api.UpdateAgent, change)
}

type profile struct {
	api.Agent
	Grants      []api.Grant
	ShowTokens  bool
	Tokens      []api.Key
	Findings    []api.Finding
	Actions     []form
	Grant, Mint form
}

func agent(v *visit) (_ view, err error) {
	var a profile
	a.Agent, err = get(v, api.GetAgent)
	if err != nil {
		return view{}, err
	}
	at := "agents/" + a.ID
	reads := []func() error{
		allInto(&a.Grants, v, api.ListPermissions, api.GrantQuery{AgentID: a.ID}),
		allInto(&a.Findings, v, api.ListFindings, api.FindingQuery{AgentID: a.ID, Status: api.FindingOpen}),
		func() error { v.learn(a.ModelID, a.IdentityID); return nil },
	}
	if a.ShowTokens = v.Can(api.KeysWrite) && !a.Deleted; a.ShowTokens {
		reads = append(reads, allInto(&a.Tokens, v, api.ListAgentTokens, api.PageUnder{ID: a.ID}))
	}
	if a.ShowTokens && v.Can(api.ChatInvoke) && v.Can(api.ToolsCall) {
		a.Mint = v.fill(form{Action: at + "/tokens", Open: "Mint token", Title: "Mint a workload token", Intro: "It acts as this agent for 30 days, or until your key expires.", Submit: "Mint token", Fields: []field{{Name: "name", Label: "Name"}}})
	}
	if v.Can(api.InventoryControl) && !a.Deleted {
		status := v.confirmation(at+"/suspend", "Suspend", "Suspend "+a.Name, "Its calls are denied at once.", true)
		if a.Status == api.AgentSuspended {
			status = v.fill(form{Action: at + "/resume", Open: "Resume", Title: "Resume " + a.Name, Submit: "Resume", Fields: []field{reasonField(true)}})
		}
		a.Actions = []form{
			v.fill(form{Action: at + "/owner", Open: "Set owner", Title: "Set the owner", Submit: "Save", Edits: true, Fields: append(ownerFields(a.Owner), reasonField(true))}),
			status, v.confirmation(at+"/delete", "Remove", "Remove "+a.Name, "Its tokens and permissions end for good.", false),
		}
		a.Grant = v.fill(form{Action: at + "/permissions", Open: "Grant", Title: "Grant a permission", Submit: "Grant", Fields: []field{
			{Name: "tool", Label: "Tool", Required: true, Help: "A tool's key, or a prefix and .* for every key below it."}, reasonField(false),
		}})
	}
	err = together(reads...)
	return view{template: "agent", section: "agents", Title: a.Name, Data: a}, err
}

// Revocation is the dialog that revokes what the path's parts name.
func (v *visit) Revocation(name string, path ...string) form {
	return v.confirmation(strings.Join(path, "/")+"/revoke", "Revoke", "Revoke "+name, "It stops working at once.", false)
}
