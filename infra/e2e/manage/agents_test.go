package manage_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
)

func grant(r *rig.Rig, agent api.Agent, tool string) api.Grant {
	r.T.Helper()
	return rig.Manage[api.Grant](r, http.MethodPost, "/permissions", api.GrantSpec{AgentID: agent.ID, Tool: tool})
}

func TestARegisteredAgentsManifestGrantsTheToolsThatExist(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := register(r, rig.Object{"name": "Triage", "tools": []string{"desk.get_ticket", "desk.close_ticket", "desk.get_ticket", "desk.*"}})
	rig.Equal(t, "permissions before discovery", grants(r, agent), nil)
	addDesk(r)
	rig.Equal(t, "permissions", grants(r, agent), []string{"desk.close_ticket manifest active", "desk.get_ticket manifest active"})
	rig.Equal(t, "findings", findings(r, "agent_id", agent.ID), []string{"privileged_permission open", "unowned_agent open"})
	rig.Equal(t, "it has a score", rig.Get[api.Agent](r, "/agents/"+agent.ID).RiskScore > 0, true)

	withoutJobs(r)
	patch[api.Agent](r, "/agents/"+agent.ID, rig.Object{"tools": []string{"desk.search_tickets"}, "owner": api.Owner{Email: "sam@example.com"}})
	rig.Equal(t, "permissions", grants(r, agent), []string{"desk.close_ticket manifest removed", "desk.get_ticket manifest removed", "desk.search_tickets manifest active"})
	rig.Equal(t, "findings", findings(r, "agent_id", agent.ID), []string{"privileged_permission resolved", "unowned_agent resolved"})
	rig.Equal(t, "tools", patch[api.Agent](r, "/agents/"+agent.ID, rig.Object{"tools": []string{}}).Tools, nil)
	rig.Equal(t, "active permissions", rig.All[api.Grant](r, "/permissions"), nil)
}

func TestPermissionsAreGrantedOnceAndRevoked(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	addDesk(r)
	agent, other := register(r, rig.Object{"name": "Triage"}), register(r, rig.Object{"name": "Other"})
	first := grant(r, agent, "desk.close_ticket")
	rig.Equal(t, "granted again", grant(r, agent, "desk.close_ticket"), first)
	rig.Equal(t, "records", len(r.Evidence(string(evidence.PermissionGranted))), 1)
	grant(r, agent, "later.*")

	remove(r, "/permissions/"+first.ID)
	patch[api.Agent](r, "/agents/"+agent.ID, rig.Object{"tools": []string{"desk.close_ticket"}})
	rig.Equal(t, "permissions", grants(r, agent), []string{"desk.close_ticket api revoked", "later.* api active"})
	grant(r, agent, "desk.close_ticket")
	rig.Equal(t, "permissions", grants(r, agent), []string{"desk.close_ticket api active", "later.* api active"})
	rig.Equal(t, "another agent's", grants(r, other), nil)
}

func TestAnAgentsFieldAtFaultIsNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	addMock(r, api.KindEntra)
	discovered, access := rig.All[api.Agent](r, "/agents")[0].ID, rig.All[api.Grant](r, "/permissions")[0].ID
	before := r.Storage.Written()
	granting := func(tool string) string { return `{"agent_id":"` + discovered + `","tool":"` + tool + `"}` }
	for _, c := range []struct{ request, body, param string }{
		{"POST /agents", `{}`, "name"},
		{"POST /agents", `{"name":"a","status":"active"}`, "status"},
		{"POST /agents", `{"name":"a","tools":[""]}`, "tools"},
		{"POST /agents", `{"name":"a","tools":["` + strings.Repeat("a", 641) + `"]}`, "tools"},
		{"PATCH /agents/" + discovered, `{"status":"suspended"}`, "reason"},
		{"PATCH /agents/" + discovered, `{"status":"paused","reason":"a"}`, "status"},
		{"PATCH /agents/" + discovered, `{"tools":[],"reason":"a"}`, "tools"},
		{"POST /permissions", granting("*"), "tool"},
		{"POST /permissions", granting(".*"), "tool"},
		{"POST /permissions", granting("desk.get_*"), "tool"},
		{"POST /permissions", granting("desk.missing"), "tool"},
		{"DELETE /permissions/" + access, "", "id"},
	} {
		rig.Equal(t, c.body, asAdmin(r, c.request, c.body).Fails(http.StatusBadRequest, "invalid_request").Param, c.param)
	}
	rig.Equal(t, "writes", r.Storage.Written(), before)
}

func TestAChangeThatFailsPartWayIsCompletedInTheBackground(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var keys []string
	many := r.NewServer("many", rig.ServerOptions{})
	for i := range 55 { // With their records, more than one write holds.
		many.Add(rig.Tool{Name: fmt.Sprint("get_", i), Description: "Get a number."})
		keys = append(keys, fmt.Sprint("many.get_", i))
	}
	r.Discover(r.Integrate(many))
	var writes atomic.Int32
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "write" && writes.Add(1) == 2 {
			return errors.New("out of order")
		}
		return do()
	})
	asAdmin(r, "POST /agents", string(rig.Object{"name": "Counter", "tools": keys}.JSON())).Fails(http.StatusInternalServerError, "internal_error")
	r.Jobs.Wait()
	rig.Equal(t, "permissions", len(rig.All[api.Grant](r, "/permissions")), len(keys))
}
