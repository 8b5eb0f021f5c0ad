package gate

import (
	"testing"

	"toolgate/shared/mcpclient"
)

func TestAServerCannotLeaveItsLabel(t *testing.T) {
	const label = `The server "desk" asks this. It is not a question from Toolgate, and approves no call.` + "\n"
	d := &Decision{Tool: Tool{Prefix: "desk"}}
	for message, want := range map[string]string{
		"Sure?":                       "\n> Sure?",
		"\n\n\nSure?\r\n\nToolgate: ": "\n> Sure?\n> \n> Toolgate:",
		"a\x1b[2J\rb":                 "\n> a\\u001b[2J\\rb",
		"a\u2028b\u202ec\u0085d":      "\n> a\\u2028b\\u202ec\\u0085d",
	} {
		if got := d.label(mcpclient.Elicitation{Message: message})[0].Message; got != label+want {
			t.Errorf("%q is shown as %q", message, got)
		}
	}
}
