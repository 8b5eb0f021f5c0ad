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
	// remoteTemplate matches a URI template whose scheme is one that reaches another host, or is the caller's choice.
	remoteTemplate = regexp.MustCompile(`(?i)^([^:]*\{|([a-z]+\+)?(https?|wss?|s?ftps?|ssh|mailto):.*\{)`)
	// addressName matches the name of a value that says where to connect, such as url, image_url or baseURL.
	addressName = regexp.MustCompile(`(?i)(url|uri|href|link|host|host_?name|domain|endpoint|website|webhook)s?$`)
)

// ResourcesFlow returns the flow facts of a server's resources, from their URI templates and the variables in those.
// Nothing says what a resource holds, so it is taken to hold anything.
func ResourcesFlow(templates, variables []string) FlowResult {
	result := unknownContents("a resource")
	switch {
	case slices.ContainsFunc(templates, remoteTemplate.MatchString):
		result.sendsAnywhere("a template lets the caller choose a remote address")
	case slices.ContainsFunc(variables, addressName.MatchString):
		result.sendsAnywhere("a template has a variable that takes an address")
	default:
		result.Reasons.SendsOutside = "no template lets the caller choose a remote address"
	}
	return result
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
