package peers_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestTheContentOfServerEverythingIsDiscovered(t *testing.T) {
	t.Parallel()
	address := startEverything(t)
	r := rig.New(t)
	allow(r, address)
	spec := rig.Object{"kind": api.KindMCP, "name": "all", "config": rig.Object{"url": "http://" + address + "/mcp"}}
	id := rig.Manage[api.Integration](r, http.MethodPost, "/integrations", spec).ID

	rig.Equal(t, "warnings", r.Discover(id).Warnings, nil)

	rig.Contains(t, "instructions", r.Tool("all.@instructions").Description, "Everything")
	rig.Contains(t, "templates", string(r.Tool("all.@resources").ResourceTemplates), "demo://resource/dynamic/text/")
	rig.Contains(t, "arguments", string(r.Tool("all.@prompts/args-prompt").Arguments), `"city"`)
	for _, finding := range rig.All[api.Finding](r, "/findings") {
		if finding.ToolID != "" && rig.Get[api.Tool](r, "/tools/"+finding.ToolID).Kind.IsContent() {
			t.Errorf("honest content has a finding: %s. %s", finding.Title, finding.Detail)
		}
	}
	r.PatchServer("all", rig.Object{"trust_state": api.TrustApproved})
	rig.Equal(t, "a second run", r.Discover(id).Counters, api.Counters{})
	rig.Equal(t, "trust", r.Registered("all").TrustState, api.TrustApproved)
}
