package manage_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
)

func TestBlocksAndQuarantinesOutliveDeletion(t *testing.T) {
	t.Parallel()
	for _, deleted := range []string{"tool", "server", "integration"} {
		t.Run(deleted, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			desk, id := addDesk(r)
			server := r.PatchServer("desk", rig.Object{"trust_state": "quarantined", "blocked": true})
			tool := r.PatchTool("desk.close_ticket", rig.Object{"blocked": true})
			path := map[string]string{"tool": "/tools/" + tool.ID, "server": "/mcp-servers/" + server.ID, "integration": "/integrations/" + id}[deleted]
			remove(r, path)
			asAdmin(r, "GET "+path, "").Fails(http.StatusNotFound, "not_found")
			rig.Equal(t, "the tool is listed as present", toolKeys(r, "key", tool.Key, "present", "true"), nil)

			if deleted == "integration" {
				id = r.Integrate(desk)
			}
			r.Discover(id)
			again := r.Registered("desk")
			rig.Equal(t, "trust", again.TrustState, api.TrustQuarantined)
			rig.Equal(t, "blocked", []bool{again.Blocked, r.Tool(tool.Key).Blocked, r.Tool("desk.get_ticket").Blocked}, []bool{true, true, false})
		})
	}
}

func TestAnApprovalDoesNotOutliveDeletion(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	_, id := addDesk(r)
	path := "/mcp-servers/" + r.PatchServer("desk", rig.Object{"trust_state": "approved", "blocked": true}).ID
	remove(r, path)
	rig.Equal(t, "records of trust", len(r.Evidence(string(evidence.TrustChanged))), 2)
	rig.Equal(t, "deleted tools", toolKeys(r, "deleted", "true"), []string{"desk.close_ticket", "desk.get_ticket", "desk.search_tickets"})
	asAdmin(r, "PATCH "+path, `{"trust_state":"approved","reason":"a"}`).Fails(http.StatusConflict, "not_discovered")
	patch[api.Server](r, path, rig.Object{"blocked": false})

	r.Discover(id)
	again := r.Registered("desk")
	rig.Equal(t, "trust", again.TrustState, api.TrustUnknown)
	rig.Equal(t, "blocked", again.Blocked, false)
}

func TestASuspensionAndARevocationOutliveDeletion(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	addMock(r, api.KindMCP)
	id := addMock(r, api.KindGitHub)
	agent := rig.All[api.Agent](r, "/agents", "q", "code review")[0]
	path := "/agents/" + agent.ID
	patch[api.Agent](r, path, rig.Object{"status": "suspended", "owner": api.Owner{Name: "Sam"}})
	for _, grant := range rig.All[api.Grant](r, "/permissions", "agent_id", agent.ID) {
		if grant.Tool == "github.comments.create" {
			remove(r, "/permissions/"+grant.ID)
		}
	}
	grant(r, agent, "mail.*")
	remove(r, path)
	rig.Equal(t, "active permissions", rig.All[api.Grant](r, "/permissions", "agent_id", agent.ID), nil)
	asAdmin(r, "POST /permissions", `{"agent_id":"`+agent.ID+`","tool":"mail.*"}`).Fails(http.StatusNotFound, "not_found")

	rig.Equal(t, "agents added", r.Discover(id).Counters.AgentsAdded, 1)
	again := rig.Get[api.Agent](r, path)
	rig.Equal(t, "status and owner", []string{again.Status, again.Owner.Name}, []string{api.AgentSuspended, "Sam"})
	rig.Equal(t, "permissions", grants(r, agent), []string{"github.comments.create manifest revoked", "github.pull_requests.read manifest active", "mail.* api removed"})
}
