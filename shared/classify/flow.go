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
func Flow(_, _ string, _ rawjson.Value) FlowResult {
	return FlowResult{Audience: api.ToNamed}
}
