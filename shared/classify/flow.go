package classify

import (
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// FlowResult is how data moves through a tool, and the grounds for that.
type FlowResult struct {
	Facts   api.FlowFacts
	Reasons api.FlowReasons // Like a Result's, they never quote the server's text.

	// Audience is who gets what the tool sends. It is set whatever Facts says, since a person may correct that.
	// A tool that reads nothing but a repository's issues or pull requests has api.ToRepository too.
	Audience api.Audience
}

// Flow finds a tool's flow facts. Like Tool, it accepts any bytes, takes bounded time and is safe for concurrent use.
func Flow(name, description string, inputSchema rawjson.Value) FlowResult {
	p := newProfile(name, description, inputSchema)
	way := p.wayOut()
	outside, private := p.readsOutside(), p.readsPrivate()

	result := FlowResult{
		Facts:    api.FlowFacts{ReadsOutside: outside.holds, ReadsPrivate: private.holds, SendsOutside: way.holds},
		Reasons:  api.FlowReasons{ReadsOutside: outside.reason, ReadsPrivate: private.reason, SendsOutside: way.reason},
		Audience: way.audience,
	}
	if !way.holds && p.readsOnlyIssues() {
		result.Audience = api.ToRepository
	}
	return result
}

// A verdict says whether a tool has a fact, and why.
type verdict struct {
	holds  bool
	reason string
}

func yes(what string, c clue) verdict { return verdict{holds: true, reason: c.explain(what)} }
func no(what string, c clue) verdict  { return verdict{reason: c.explain(what)} }
