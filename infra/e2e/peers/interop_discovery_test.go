package peers_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestDiscoveryOfServerEverything(t *testing.T) {
	t.Parallel()
	address := startEverything(t)
	r := rig.New(t)
	allow(r, address)
	spec := rig.Object{"kind": api.KindMCP, "name": "everything", "config": rig.Object{"url": "http://" + address + "/mcp"}}
	id := rig.Manage[api.Integration](r, http.MethodPost, "/integrations", spec).ID

	first := r.Discover(id)
	tools, findings := rig.All[api.DefinedTool](r, "/tools"), rig.All[api.Finding](r, "/findings")
	const content = 6 // Its instructions, its resources and four prompts.
	rig.Equal(t, "counters", first.Counters, api.Counters{
		ServersAdded: 1, ToolsAdded: len(tools), FindingsOpened: len(findings), ContentAdded: content,
	})
	rig.Equal(t, "warnings", first.Warnings, nil)
	sum := r.Tool("everything.get-sum")
	rig.Equal(t, "class", sum.Class, "read")
	rig.Contains(t, "definition", sum.Title+string(sum.InputSchema), "Sum", `"a"`, `"b"`)
	server := r.PatchServer("everything", rig.Object{"trust_state": api.TrustApproved})
	rig.Equal(t, "revision", server.Revision, "2025-06-18")

	rig.Equal(t, "the second run", r.Discover(id).Counters, api.Counters{})
	rig.Equal(t, "tools", rig.All[api.DefinedTool](r, "/tools"), tools)
	rig.Equal(t, "findings", rig.All[api.Finding](r, "/findings"), findings)
	rig.Equal(t, "trust", r.Registered("everything").TrustState, api.TrustApproved)
}
