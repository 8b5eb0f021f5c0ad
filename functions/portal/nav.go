package portal

import (
	"slices"
	"strconv"
	"sync"

	"toolgate/shared/api"
)

type navGroup struct {
	Name  string
	Items []navItem
}

type navItem struct {
	Section, Label, Link, Count string
}

// An entry is offered to a visitor with any of its permissions, or to all if it has none.
type entry struct {
	group, section, label, link string
	waiting                     func(*visit) string // Counts what waits for a person there.
	needs                       []api.Permission
}

func anyOf(permissions ...api.Permission) []api.Permission { return permissions }

var entries = []entry{
	{"", "overview", "Overview", "./", nil, nil},
	{"", "me", "Your tools", "me", nil, nil},
	{"", "playground", "Playground", "playground", nil, anyOf(api.ChatInvoke)},
	{"Review", "approvals", "Approvals", "approvals", pendingApprovals, nil},
	{"Review", "findings", "Findings", "findings", openFindings, anyOf(api.InventoryRead)},
	{"Review", "activity", "Activity", "activity", nil, anyOf(api.EvidenceRead)},
	{"Review", "evidence", "Evidence", "evidence", nil, anyOf(api.EvidenceRead)},
	{"Inventory", "graph", "Security graph", "graph", nil, anyOf(api.InventoryRead)},
	{"Inventory", "servers", "MCP servers", "servers", unknownServers, anyOf(api.InventoryRead)},
	{"Inventory", "agents", "Agents", "agents", nil, anyOf(api.InventoryRead)},
	{"Inventory", "assets", "Tools and assets", "tools", nil, anyOf(api.InventoryRead)},
	{"Inventory", "integrations", "Integrations", "integrations", nil, anyOf(api.InventoryRead, api.InventoryWrite)},
	{"Inventory", "tunnels", "Tunnels", "tunnels", nil, api.ListTunnels.Needs},
	{"Access", "people", "People", "people", nil, api.ListPeople.Needs},
	{"Access", "groups", "Groups", "groups", nil, api.ListGroups.Needs},
	{"Access", "providers", "Identity providers", providersPage, nil, api.ListIdentityProviders.Needs},
	{"Access", "connections", "Connections", "connections", nil, api.ListConnections.Needs},
	{"Access", "keys", "Keys", "keys", nil, anyOf(api.KeysWrite)},
	{"Control", "policies", "Policies", "policies", nil, anyOf(api.PoliciesWrite, api.EvidenceRead)},
	{"Control", "secrets", "Vault secrets", "secrets", nil, anyOf(api.VaultWrite)},
	{"Control", "routes", "Model routes", "model-routes", nil, anyOf(api.SettingsWrite)},
	{"Control", "notifications", "Notifications", "notifications", nil, anyOf(api.SettingsWrite)},
	{"Control", "settings", "Settings", "settings", nil, anyOf(api.SettingsWrite)},
}

func (v *visit) offers(e entry) bool {
	switch e.section {
	case "overview":
		return !v.onlyUsesTools()
	case "me":
		return v.Me.Person != nil
	}
	return e.needs == nil || v.canAny(e.needs)
}

// counted is as much of a list as is read in order to count it.
var counted = api.Page{Limit: 99}

func pendingApprovals(v *visit) string {
	return badge(v, api.ListApprovals, api.ApprovalQuery{State: "pending"})
}

func openFindings(v *visit) string {
	return badge(v, api.ListFindings, api.FindingQuery{Status: api.FindingOpen})
}

func unknownServers(v *visit) string {
	return badge(v, api.ListServers, api.ServerQuery{ItemQuery: stillPresent, AwaitsReview: "true"})
}

// badge returns the count of a list, or nothing if it is empty or cannot be read.
func badge[In api.Paged, T any](v *visit, route api.Route[In, api.List[T]], in In) string {
	found, _ := api.ReadPage(v.ctx, v.client, route, in, counted)
	if len(found.Data) == 0 {
		return ""
	}
	return count(found)
}

// navigation returns the sidebar. A count that cannot be read is left out, and its own page says why.
func (v *visit) navigation() (groups []navGroup) {
	open := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !v.offers(e) })
	counts := make([]string, len(open))
	var counting sync.WaitGroup
	for i, e := range open {
		if e.waiting != nil {
			counting.Go(func() { counts[i] = e.waiting(v) })
		}
	}
	counting.Wait()
	for i, e := range open {
		if i == 0 || open[i-1].group != e.group {
			groups = append(groups, navGroup{Name: e.group})
		}
		last := &groups[len(groups)-1]
		last.Items = append(last.Items, navItem{e.section, e.label, e.link, counts[i]})
	}
	return groups
}

func count[T any](found api.List[T]) string {
	if found.NextCursor != nil {
		return strconv.Itoa(len(found.Data)) + "+"
	}
	return strconv.Itoa(len(found.Data))
}
