package portal

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/shared/api"
)

// stillPresent leaves out of a list what its source no longer reports.
var stillPresent = api.ItemQuery{Present: "true"}

// itemFilters returns the filters of every list of the inventory, around a list's own.
func itemFilters(own ...field) []field {
	present := field{Name: "present", Label: "Presence", Options: []option{{Label: "Present or gone"}, {Value: "true", Label: "Present"}, {Value: "false", Label: "Gone"}}}
	return append(append([]field{search("q", "Search by name")}, own...), present, hidden("integration_id", ""))
}

func (p *portal) inventoryRoutes() {
	p.get("/tools", func(v *visit) (view, error) {
		own := append([]field{oneOf("privilege_class", "Any class", classes...)}, flowFilters()...)
		own = append(own, yesOrNo("held", "Held", "Held or not", "Held for review", "Not held"))
		found, err := browse(v, api.ListTools, itemFilters(own...)...)
		slices.SortFunc(found.Page.Data, func(a, b api.DefinedTool) int { return cmp.Compare(a.Key, b.Key) })
		return view{template: "tools", section: "assets", Title: "Tools", Data: found}, err
	})
	p.toolFlowRoutes()
	p.signedIn("GET /tools/{id}", func(v *visit) {
		if tool, err := get(v, api.GetTool); err != nil {
			v.fail(err)
		} else {
			v.redirect(placeOfTool(tool.Tool), "")
		}
	})
	assets := map[string]api.AssetRoutes{
		"models": api.ModelAssets, "identities": api.IdentityAssets, "resources": api.ResourceAssets,
	}
	for kind, routes := range assets {
		show := func(v *visit) (view, error) {
			found, err := rank(v, routes.List, byName, itemFilters()...)
			return view{template: "assets", section: "assets", Title: label(kind), Data: found}, err
		}
		p.get("/"+kind, show)
		p.post("/"+kind+"/{id}/delete", removal(routes.Delete, kind, "It has been removed."), show)
	}
	p.get("/permissions", permissions)
}

func byName(a, b api.Asset) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) }

// permissions searches by itself, since the API's list cannot.
func permissions(v *visit) (view, error) {
	chosen, query := v.choose([]field{search("q", "Search by tool, role or scope"), oneOf("status", "Active", "removed", "revoked", "all"), hidden("identity_id", "")})
	text := strings.ToLower(query.Get("q"))
	wanted := api.GrantQuery{Status: query.Get("status"), IdentityID: query.Get("identity_id")}
	grants, err := api.ReadAll(v.ctx, v.client, api.ListPermissions, wanted)
	if err != nil {
		return view{}, err
	}
	found, err := paged(v, slices.DeleteFunc(grants, func(g api.Grant) bool { return !strings.Contains(strings.ToLower(g.Tool+g.Access), text) }), chosen)
	var ids []string
	for _, g := range found.Page.Data {
		ids = append(ids, g.AgentID, g.IdentityID, g.ResourceID)
	}
	v.learn(ids...)
	return view{template: "permissions", section: "assets", Title: "Permissions", Data: found}, err
}

// Removal is the dialog that removes a member of the list on this page.
func (v *visit) Removal(a api.Asset) form {
	return v.confirmation(strings.Split(v.r.URL.Path, "/")[1]+"/"+a.ID+"/delete", "Remove", "Remove "+a.Name, "Discovery brings it back if its source still reports it.", false)
}
