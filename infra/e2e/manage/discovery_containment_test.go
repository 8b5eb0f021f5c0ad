package manage_test

import (
	"fmt"
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// containedAgent returns a forge whose one agent is suspended, and has lost one of its two permissions.
func containedAgent(r *rig.Rig) (*forge, api.Agent) {
	f := newForge(r)
	newSource(r, "notes").discover(getNote, addNote)
	f.discover(manifest("Scribe", "notes.get_note", "notes.add_note"))
	for _, grant := range rig.All[api.Grant](r, "/permissions") {
		if grant.Tool == "notes.add_note" {
			rig.Manage[api.Grant](r, http.MethodDelete, "/permissions/"+grant.ID, nil)
		}
	}
	id := only(r.T, rig.All[api.Agent](r, "/agents")).ID
	return f, rig.Manage[api.Agent](r, http.MethodPatch, "/agents/"+id, rig.Object{"status": api.AgentSuspended, "reason": "Odd."})
}

// twin adds an integration that is configured as another is.
func twin(r *rig.Rig, id string) string {
	spec := rig.Get[api.Integration](r, "/integrations/"+id).IntegrationSpec
	spec.Name = "twin"
	return rig.Manage[api.Integration](r, http.MethodPost, "/integrations", spec).ID
}

func presentAgents(r *rig.Rig) []api.Agent {
	return rig.All[api.Agent](r, "/agents", "present", "true")
}

func TestDecisionsAboutAnAgentOutliveItsIntegration(t *testing.T) {
	r := start(t)
	f, before := containedAgent(r)
	next := twin(r, f.id)
	rig.Manage[api.Integration](r, http.MethodDelete, "/integrations/"+f.id, nil)

	r.Discover(next)

	agent := only(t, rig.All[api.Agent](r, "/agents"))
	rig.Equal(t, "id, status and integration", []string{agent.ID, agent.Status, agent.IntegrationID}, []string{before.ID, api.AgentSuspended, next})
	rig.Equal(t, "granted", granted(r), []string{"notes.get_note"})
}

func TestASecondIntegrationMakesNoActiveCopyOfAnAgent(t *testing.T) {
	r := start(t)
	f, _ := containedAgent(r)
	before := only(t, presentAgents(r))

	run := r.Discover(twin(r, f.id))

	rig.Equal(t, "the agent", only(t, presentAgents(r)), before)
	rig.Contains(t, "warning", only(t, run.Warnings), "the integration forge", "Scribe")
}

func TestAgentsOfTwoHostsAreApart(t *testing.T) {
	r := start(t)
	containedAgent(r)

	forgeAt(r, "other").discover(manifest("Clerk")) // Its repository has the same number.

	rig.Equal(t, "agents", sorted(presentAgents(r), func(a api.Agent) string { return a.Name + " " + a.Status }), []string{"Clerk active", "Scribe suspended"})
}

func TestAnAgentsContainmentFollowsItsIntegrationToANewHostButItsTokensDoNot(t *testing.T) {
	r := start(t)
	f, before := containedAgent(r)
	moved := forgeAt(r, "moved")
	moved.has(f.current()...)
	spec := rig.Get[api.Integration](r, "/integrations/"+moved.id)
	rig.Manage[api.Integration](r, http.MethodPatch, "/integrations/"+f.id, api.IntegrationPatch{Config: spec.Config, CredentialRef: spec.CredentialRef})

	r.Discover(f.id)

	agent := only(t, presentAgents(r))
	rig.Equal(t, "status", agent.Status, api.AgentSuspended)
	rig.Equal(t, "granted", granted(r), []string{"notes.get_note"})
	rig.Equal(t, "the same id", agent.ID == before.ID, false)

	rig.Manage[api.Agent](r, http.MethodPatch, "/agents/"+agent.ID, rig.Object{"status": api.AgentActive, "reason": "Cleared."})
	moved.has()
	r.Discover(f.id)
	moved.has(manifest("Scribe"))
	r.Discover(f.id)
	rig.Equal(t, "status once it has been lifted", only(t, presentAgents(r)).Status, api.AgentActive)
}

func TestAnotherURLDoesNotShakeOffContainment(t *testing.T) {
	t.Parallel()
	move := func(s source, url, prefix string) string {
		rig.Manage[api.Integration](s.r, http.MethodPatch, "/integrations/"+s.id, rig.Object{"config": rig.Object{"url": url, "tool_prefix": prefix}})
		return s.id
	}
	for name, respell := range map[string]func(source) (integration string){
		"a query":              func(s source) string { return move(s, s.URL+"?v=2", "notes") },
		"a query and a prefix": func(s source) string { return move(s, s.URL+"?v=2", "memo") },
		"another host": func(s source) string {
			return move(s, s.r.NewServer("moved", rig.ServerOptions{}, rig.Tool{Name: "get_note"}).URL, "notes")
		},
		"a second integration": func(s source) string {
			return s.r.Integrate(s.Server, rig.Object{"name": "memo", "config": rig.Object{"url": s.URL + "?v=2"}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			s := newSource(r, "notes")
			s.discover(getNote)
			r.PatchTool("notes.get_note", rig.Object{"blocked": true})
			r.PatchServer("notes", rig.Object{"blocked": true, "trust_state": api.TrustQuarantined})
			id := respell(s)
			state := func() string {
				server := only(t, rig.All[api.Server](r, "/mcp-servers", "integration_id", id, "present", "true"))
				tool := only(t, rig.All[api.Tool](r, "/tools", "mcp_server_id", server.ID))
				lift := rig.Object{"blocked": false, "reason": "Cleared."}
				rig.Manage[api.Tool](r, http.MethodPatch, "/tools/"+tool.ID, lift)
				rig.Manage[api.Server](r, http.MethodPatch, "/mcp-servers/"+server.ID, lift.With(approved))
				return fmt.Sprint(server.TrustState, " ", server.Blocked, " ", tool.Blocked)
			}

			run := r.Discover(id)
			rig.Equal(t, "trust, and the blocks of server and tool", state(), "quarantined true true")
			rig.Contains(t, "warnings", fmt.Sprint(run.Warnings), "as contained as")

			r.Discover(id)
			rig.Equal(t, "once a person has lifted them", state(), "approved false false")
		})
	}
}

func TestAToolThatMissesANewPrefixKeepsItsBlockAndClass(t *testing.T) {
	r := start(t)
	s := newSource(r, "notes")
	s.discover(getNote, addNote)
	r.PatchTool("notes.get_note", rig.Object{"blocked": true, "privilege_class": "admin"})
	rig.Manage[api.Integration](r, http.MethodPatch, "/integrations/"+s.id, prefixed(s.Server, "memo"))
	s.discover(addNote)

	s.discover(getNote, addNote)

	tool := r.Tool("memo.get_note")
	rig.Equal(t, "block and class", fmt.Sprint(tool.Blocked, " ", tool.Class), "true admin")
}
