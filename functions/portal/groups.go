package portal

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/shared/api"
)

// A group's name is any text that a provider chooses, such as "/staff/finance". So it travels in a query or in a
// field, never in a path, which a browser or a proxy would tidy.
func groupPage(name string) string { return address("groups/edit", "name", name) }

func (p *portal) groupRoutes() {
	adding, editing := needing(newGroup, api.KeysWrite), needing(group, api.KeysWrite)
	p.get("/groups", listGroups)
	p.get("/new/group", adding)
	p.post("/new/group", addGroup, adding)
	p.get("/groups/edit", editing)
	p.post("/groups/edit", storeGroup, editing)
	p.post("/groups/delete", func(v *visit) (outcome, error) {
		name, err := groupName(v)
		if err == nil {
			err = send(v, api.DeleteGroup, api.NamedRemoval{Name: name, Why: v.why()})
		}
		return goTo("groups", "The group has been deleted."), err
	}, editing)
}

type groupList struct {
	listing[api.Group]
	Findings map[string]*api.Finding // The open one of each group that has one, by its name.
}

func listGroups(v *visit) (_ view, err error) {
	list := groupList{Findings: map[string]*api.Finding{}}
	if list.listing, err = browse(v, api.ListGroups); err != nil {
		return view{}, err
	}
	v.learn(each(list.Page.Data, func(g api.Group) string { return g.UpdatedBy })...)
	open, err := openFlowFindings(v, "")
	for _, f := range open {
		list.Findings[f.Group] = &f
	}
	return view{template: "groups", section: "groups", Title: "Groups", Data: list}, err
}

// openFlowFindings returns the open findings about who holds all three flow facts, if the visitor may read them.
// Without a group, it returns everybody's.
func openFlowFindings(v *visit, group string) ([]api.Finding, error) {
	if !v.Can(api.InventoryRead) {
		return nil, nil
	}
	query := api.FindingQuery{Status: api.FindingOpen, Kind: api.FindingDataMayLeave, Group: group}
	return api.ReadAll(v.ctx, v.client, api.ListFindings, query)
}

func groupName(v *visit) (string, error) {
	name := cmp.Or(v.typed("name"), v.Query("name"))
	if name == "" {
		return "", api.Invalid("name", "Name the group.")
	}
	return name, nil
}

// readGroup returns the named group. One that has not been defined gives nothing, but may have members.
func readGroup(v *visit) (g api.Group, defined bool, err error) {
	name, err := groupName(v)
	if err != nil {
		return g, false, err
	}
	g, err = call(v, api.GetGroup, api.ByName{Name: name})
	if v.isNotFound(err) {
		return api.Group{Name: name}, false, nil
	}
	return g, err == nil, err
}

const groupIntro = "A person has all that any of their groups gives, from their next request on. " +
	"A group cannot give more than you have."

func groupFields(v *visit, g api.GroupSpec) []field {
	return []field{
		{Name: "description", Label: "Description", Value: g.Description, Help: "Useful if its name is an id."},
		permissionsField(v, g.Permissions),
		{
			Name: "tools", Label: "Tools", Kind: "lines", Value: strings.Join(g.Tools, "\n"), Example: "helpdesk.*",
			Help: "One tool key a line. A trailing * matches any rest, and no line gives no tool. " +
				"An MCP client also needs tools:call.",
		},
		{
			Name: "models", Label: "Models", Kind: "lines", Value: strings.Join(g.Models, "\n"),
			Help: "One name a line, matched in the same way. Chat also needs chat:invoke.",
		},
		reasonField(false),
	}
}

func newGroup(v *visit) (view, error) {
	name := field{
		Name: "name", Label: "Name", Required: true, Options: options(seenGroups(v)...),
		Help: "Exactly as your identity provider sends it. The group " + api.Everyone + " is every person.",
	}
	return v.formView("groups", "Add a group", formPage{Back: "groups", BackLabel: "Groups", Form: form{
		Action: "new/group", Intro: groupIntro, Submit: "Add group",
		Fields: append([]field{name}, groupFields(v, api.GroupSpec{})...),
	}}), nil
}

// seenGroups returns the groups of some people who have signed in, as suggestions.
func seenGroups(v *visit) []string {
	some, _ := call(v, api.ListPeople, api.PeopleQuery{}) // A name can be typed without them.
	names := []string{api.Everyone}
	for _, person := range some.Data {
		names = append(names, person.Groups...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func group(v *visit) (view, error) {
	g, defined, err := readGroup(v)
	page := formPage{Back: "groups", BackLabel: "Groups", Form: form{
		Action: "groups/edit", Intro: groupIntro, Submit: "Save group", Edits: true,
		Fields: append([]field{hidden("name", g.Name)}, groupFields(v, g.GroupSpec)...),
	}}
	if defined {
		page.Actions = []form{v.fill(form{
			Action: "groups/delete", Open: "Delete", Title: "Delete " + g.Name, Submit: "Delete", Tone: "danger",
			Intro:  "Its members lose what it gives, at once. They stay in it, so policies that name it still apply.",
			Fields: []field{hidden("name", g.Name), reasonField(false)},
		})}
	} else {
		page.Notes = []note{{"info", "This group gives nothing yet."}}
	}
	page.Form = v.fill(page.Form)
	open, findingsErr := openFlowFindings(v, g.Name)
	for _, f := range open {
		page.Notes = append(page.Notes, note{"warn", f.Title + ". What ends that is below the form."})
	}
	return view{template: "group", section: "groups", Title: g.Name, Data: struct {
		formPage
		Findings []api.Finding
	}{page, open}}, cmp.Or(err, findingsErr)
}

func addGroup(v *visit) (outcome, error) {
	_, defined, err := readGroup(v)
	if err != nil {
		return outcome{}, err
	}
	if defined {
		refusal := api.Conflict("already_exists", "A group with this name exists. Open that one to change it.")
		return outcome{}, refusal.About("name")
	}
	return storeGroup(v)
}

func storeGroup(v *visit) (outcome, error) {
	name, err := groupName(v)
	if err != nil {
		return outcome{}, err
	}
	spec := api.GroupSpec{
		Description: v.typed("description"),
		Permissions: typedPermissions(v), Tools: v.lines("tools"), Models: v.lines("models"),
	}
	err = send(v, api.PutGroup, api.GroupWrite{Name: name, Why: v.why(), Body: spec})
	return goTo("groups", "The group has been saved."), err
}
