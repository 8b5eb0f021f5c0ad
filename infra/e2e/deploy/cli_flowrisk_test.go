package deploy_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestTheCommandSaysWhatEndsAFlowRisk(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Discover(r.Integrate(r.NewServer("web", rig.ServerOptions{}, rig.Tool{Name: "get_page"})))
	r.PatchTool("web.get_page", rig.Object{"reads_outside": true, "reads_private": true, "sends_outside": true})
	r.PutGroup("sales", api.GroupSpec{Tools: []string{"web.*"}})
	agent := rig.Manage[api.Agent](r, http.MethodPost, "/agents", api.AgentSpec{Name: "assistant"})
	grant := rig.Manage[api.Grant](r, http.MethodPost, "/permissions", api.GrantSpec{AgentID: agent.ID, Tool: "web.*"})

	sh := adminShell(t, r)
	var shown string
	for _, f := range asJSON[[]api.Finding](sh, "findings", "--kind", api.FindingDataMayLeave) {
		shown += sh.ok("findings", "show", f.ID)
	}
	rig.Contains(t, "the findings", shown,
		"Sends outside", "web.*, from the group sales", "DELETE /api/v1/permissions/"+grant.ID)
}
