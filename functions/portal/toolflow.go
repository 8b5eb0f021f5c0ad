package portal

import (
	"net/url"

	"toolgate/shared/api"
)

// A tool's flow facts are corrected on a page of their own. A dialog for each would swell a large server's page.
func (p *portal) toolFlowRoutes() {
	p.get("/tools/{id}/flow", toolFlow)
	p.post("/tools/{id}/flow", correctFlow, toolFlow)
}

// A toolFact is one of a tool's flow facts, with its place in a patch.
type toolFact struct {
	name, label string
	holds       bool
	reason      string
	change      **bool
}

func toolFacts(t api.Tool, p *api.FlowPatch) []toolFact {
	return []toolFact{
		{"reads_outside", "Reads outside text", t.ReadsOutside, t.FlowReasons.ReadsOutside, &p.ReadsOutside},
		{"reads_private", "Reads private data", t.ReadsPrivate, t.FlowReasons.ReadsPrivate, &p.ReadsPrivate},
		{"sends_outside", "Sends outside", t.SendsOutside, t.FlowReasons.SendsOutside, &p.SendsOutside},
	}
}

// yesOrNo is a choice of true, false or neither.
func yesOrNo(name, label, neither, yes, no string) field {
	return field{Name: name, Label: label, Kind: "select", Options: []option{
		{Label: neither}, {Value: "true", Label: yes}, {Value: "false", Label: no},
	}}
}

func flowFilters() (fields []field) {
	for _, fact := range toolFacts(api.Tool{}, new(api.FlowPatch)) {
		fields = append(fields, yesOrNo(fact.name, fact.label, fact.label+": any", fact.label+": yes", fact.label+": no"))
	}
	return fields
}

func toolFlow(v *visit) (view, error) {
	tool, err := get(v, api.GetTool)
	fields := []field{hidden("digest", tool.Digest)}
	for _, fact := range toolFacts(tool.Tool, new(api.FlowPatch)) {
		choice := yesOrNo(fact.name, fact.label, "Leave as it is", "Yes", "No")
		choice.Help = "It does not, because " + fact.reason + "."
		if fact.holds {
			choice.Help = "It does, because " + fact.reason + "."
		}
		fields = append(fields, choice)
	}
	return v.formView("servers", "The flow facts of "+tool.Key, formPage{
		Back: placeOfTool(tool.Tool), BackLabel: "Its definition",
		Form: form{
			Action: "tools/" + tool.ID + "/flow", Submit: "Correct", Fields: append(fields, reasonField(true)),
			Intro: "A call that sends outside needs a yes once its conversation has read both a stranger's text and " +
				"private data. A correction stands until the definition changes.",
		},
	}), err
}

func correctFlow(v *visit) (outcome, error) {
	change := api.ToolPatch{Digest: v.typed("digest"), Justified: v.justified()}
	for _, fact := range toolFacts(api.Tool{}, &change.FlowPatch) {
		if chosen := v.typed(fact.name); chosen == "true" || chosen == "false" {
			*fact.change = new(chosen == "true")
		}
	}
	if change.FlowPatch == (api.FlowPatch{}) {
		return outcome{}, api.Invalid("", "Choose Yes or No for the facts that you want to correct.")
	}
	tool, err := call(v, api.UpdateTool, api.Change[api.ToolPatch]{ID: v.id(), Body: change})
	return goTo("servers/"+tool.ServerID, "The tool's flow facts have been corrected."), err
}

// placeOfTool is where a tool is shown: on its server's page.
func placeOfTool(t api.Tool) string { return "servers/" + t.ServerID + "#" + url.PathEscape(t.ID) }
