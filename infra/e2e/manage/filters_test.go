package manage_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestListsOfTheInventory(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	mocks := map[string]string{}
	for _, kind := range []string{api.KindMCP, api.KindOpenAI, api.KindEntra, api.KindGitHub} {
		mocks[kind] = addMock(r, kind)
	}
	agent, server := rig.All[api.Agent](r, "/agents", "q", "SHIPPING opt")[0], r.PatchServer("Parcel Pigeon", rig.Object{"trust_state": "quarantined"})
	patch[api.Agent](r, "/agents/"+agent.ID, rig.Object{"status": "suspended"})
	access := rig.All[api.Grant](r, "/permissions")
	identity := access[slices.IndexFunc(access, func(g api.Grant) bool { return g.IdentityID != "" })].IdentityID

	t.Run("filters keep exactly the members with that value", func(t *testing.T) {
		r.T = t
		for path, queries := range map[string][]string{
			"/agents":         {"status=suspended", "integration_id=" + mocks[api.KindGitHub]},
			"/resources":      {"integration_id=" + mocks[api.KindMCP]},
			"/mcp-servers":    {"trust_state=quarantined"},
			"/tools":          {"key=mail.messages.send", "privilege_class=read", "mcp_server_id=" + server.ID + "&privilege_class=write"},
			"/permissions":    {"agent_id=" + agent.ID, "identity_id=" + identity},
			"/findings":       {"kind=unowned_agent", "severity=high&status=open", "agent_id=" + agent.ID, "mcp_server_id=" + server.ID, "tool_id=" + r.Tool("parcel-pigeon.rates.get").ID},
			"/discovery-runs": {"status=succeeded&integration_id=" + mocks[api.KindEntra]},
		} {
			whole := rig.All[rig.Object](r, path)
			for _, query := range queries {
				filters, want := strings.FieldsFunc(query, func(c rune) bool { return c == '&' || c == '=' }), slices.Clone(whole)
				for pair := range slices.Chunk(filters, 2) {
					want = slices.DeleteFunc(want, func(member rig.Object) bool { return member[pair[0]] != pair[1] })
				}
				rig.Equal(t, path+"?"+query+" keeps some and drops some", len(want) > 0 && len(want) < len(whole), true)
				rig.Equal(t, path+"?"+query, rig.All[rig.Object](r, path, filters...), want)
			}
		}
	})

	t.Run("pages join to the whole list", func(t *testing.T) {
		r.T = t
		paths := []string{"/connectors?", "/integrations?", "/discovery-runs?", "/tools?privilege_class=read&", "/permissions?agent_id=" + agent.ID + "&"}
		for _, path := range collections {
			paths = append(paths, path+"?")
		}
		for _, path := range paths {
			whole := rig.Read[api.List[rig.Object]](t, asAdmin(r, "GET "+path+"limit=1000", "")).Data
			size := max(1, len(whole)/3)
			var pages [][]rig.Object
			for cursor := new(""); cursor != nil && len(pages) <= len(whole); {
				next := rig.Read[api.List[rig.Object]](t, asAdmin(r, fmt.Sprintf("GET %slimit=%d&cursor=%s", path, size, *cursor), ""))
				pages, cursor = append(pages, next.Data), next.NextCursor
			}
			rig.Equal(t, path+" has several pages", len(pages) > 1, true)
			rig.Equal(t, path, pages, slices.Collect(slices.Chunk(whole, size)))
		}
	})

	t.Run("a query at fault is named", func(t *testing.T) {
		r.T = t
		for request, param := range map[string]string{
			"/tools?privilege_class=root": "privilege_class", "/tools?class=read": "class", "/agents?present=perhaps": "present",
			"/findings?status=closed": "status", "/tools?key=a&cursor=YQ": "cursor", "/connectors?cursor=!": "cursor",
		} {
			rig.Equal(t, request, asAdmin(r, "GET "+request, "").Fails(http.StatusBadRequest, "invalid_request").Param, param)
		}
	})
}
