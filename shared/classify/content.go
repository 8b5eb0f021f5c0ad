package classify

import (
	"regexp"
	"slices"

	"toolgate/shared/api"
)

// Content returns the class of a server's resources, prompts and instructions. MCP only lets them be read.
func Content() Result {
	return Result{Class: Read, Reasons: []string{"resources, prompts and instructions can only be read"}}
}

var (
	openScheme = regexp.MustCompile(`^[^:]*\{`) // A URI template whose scheme is the caller's choice.
	expression = regexp.MustCompile(`\{[^}]*\}`)
	// addressName matches the name of a value that says where to connect, such as url, image_url or baseURL.
	addressName = regexp.MustCompile(`(?i)(url|uri|href|link|host|host_?name|domain|endpoint|website|webhook)s?$`)
)

// ResourcesFlow returns the flow facts of a server's resources, from their URI templates and the variables in those.
// Nothing says what a resource holds, so it is taken to hold anything.
// isRemote is flow.IsRemote, which this package may not import.
func ResourcesFlow(templates, variables []string, isRemote func(uri string) bool) FlowResult {
	result := unknownContents("a resource")
	switch {
	case slices.ContainsFunc(templates, func(template string) bool { return isRemoteTemplate(template, isRemote) }):
		result.sendsAnywhere("a template lets the caller choose a remote address")
	case slices.ContainsFunc(variables, addressName.MatchString):
		result.sendsAnywhere("a template has a variable that takes an address")
	default:
		result.Reasons.SendsOutside = "no template lets the caller choose a remote address"
	}
	return result
}

// isRemoteTemplate reports whether a URI template takes a value, and can lead to another host.
func isRemoteTemplate(template string, isRemote func(uri string) bool) bool {
	fixed := expression.ReplaceAllString(template, "")
	return openScheme.MatchString(template) || fixed != template && isRemote(fixed)
}

// ResourcesFlowBeside narrows a ResourcesFlow by what the server's tools and templates say of it. The resources
// are taken to hold no stranger's text if the server has tools, and nothing in it deals with the outside.
func ResourcesFlowBeside(resources FlowResult, tools, templates []FlowResult) FlowResult {
	dealsOutside := func(r FlowResult) bool { return r.Facts.ReadsOutside || r.Facts.SendsOutside }
	readsOutside := func(r FlowResult) bool { return r.Facts.ReadsOutside }
	if len(tools) == 0 || resources.Facts.SendsOutside ||
		slices.ContainsFunc(tools, dealsOutside) || slices.ContainsFunc(templates, readsOutside) {
		return resources
	}
	resources.Facts.ReadsOutside = false
	resources.Reasons.ReadsOutside = "none of the server's tools and templates deals with the outside"
	return resources
}

// TemplateFlow returns the flow facts of a tool that would read what a resource template describes.
func TemplateFlow(template, name, description string) FlowResult {
	return Flow("get "+expression.ReplaceAllString(template, "")+" "+name, description, []byte("{}"))
}

// PromptFlow returns the flow facts of a prompt, from the names of its arguments.
// Its messages are made when it is asked for, and can embed any resource.
func PromptFlow(arguments []string) FlowResult {
	result := unknownContents("a prompt's messages")
	result.Reasons.SendsOutside = "no argument takes an address"
	if slices.ContainsFunc(arguments, addressName.MatchString) {
		result.sendsAnywhere("an argument takes an address")
	}
	return result
}

// InstructionsFlow returns the flow facts of a server's instructions.
func InstructionsFlow() FlowResult {
	const reviewed = "only the text that was reviewed is served"
	return FlowResult{
		Reasons: api.FlowReasons{
			ReadsOutside: reviewed, ReadsPrivate: reviewed, SendsOutside: "they take no arguments",
		},
		Audience: api.ToAnywhere,
	}
}

func unknownContents(what string) FlowResult {
	return FlowResult{
		Facts: api.FlowFacts{ReadsOutside: true, ReadsPrivate: true},
		Reasons: api.FlowReasons{
			ReadsOutside: what + " can hold text that anybody wrote",
			ReadsPrivate: what + " can hold anything that the server has",
		},
		Audience: api.ToAnywhere,
	}
}

func (r *FlowResult) sendsAnywhere(reason string) {
	r.Facts.SendsOutside, r.Reasons.SendsOutside = true, reason
}
