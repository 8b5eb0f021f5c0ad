package toolbox

import (
	"fmt"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/classify"
)

// A Profile is what flow control needs to know of a tool whose result has not come through the gate.
type Profile struct {
	Key        string // As policies know it. A function has only its name.
	Prefix     string
	Flow       api.FlowFacts
	Privileged bool
}

// Profile returns the tool's as the request began, with what people have corrected in the registry.
func (t *Tool) Profile() Profile {
	return Profile{Key: t.key, Prefix: t.prefix, Flow: t.flow, Privileged: t.Privileged()}
}

// GuessProfile returns that of a tool which no server of the request lists. The server is "" for a function.
func GuessProfile(server string, tool conv.Tool) Profile {
	profile := Profile{
		Key: fmt.Sprintf("%.200s", tool.Name), Prefix: fmt.Sprintf("%.200s", server),
		Flow:       classify.Flow(tool.Name, tool.Description, tool.Schema).Facts,
		Privileged: classify.Tool(tool.Name, tool.Description).Class.Privileged(),
	}
	if server != "" {
		profile.Key = profile.Prefix + "." + profile.Key
	}
	return profile
}
