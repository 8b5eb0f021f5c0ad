package conv

import (
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
)

// ElicitationName is the name of the function whose call puts a server's question to the caller.
// No model is shown a tool of this name, and no model's call of it reaches the caller.
const ElicitationName = "mcp_elicitation"

// An Elicitation is a question that a server asks the user before it will finish a call.
type Elicitation struct {
	ActionID  string `json:"action_id"`
	Server    string `json:"server"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`

	Question mcpclient.Elicitation `json:"question"`
	Source   *gate.Source          `json:"source"` // As in ServerCall.
}

// readModes reads an entry's elicitation, which lists the kinds of question that the app can put to its user.
func readModes(names []string) (modes mcpclient.Modes, ok bool) {
	for _, name := range names {
		switch name {
		case mcpclient.ModeForm:
			modes.Forms = true
		case mcpclient.ModeURL:
			modes.Links = true
		default:
			return modes, false
		}
	}
	return modes, true
}
