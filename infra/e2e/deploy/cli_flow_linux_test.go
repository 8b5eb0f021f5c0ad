package deploy_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/infra/local/demo"
)

func TestChatAsksBeforeTheDemosModelMailsAStranger(t *testing.T) {
	t.Parallel()
	g, sh := startDemo(t)
	for answer, told := range map[string]string{"n\n": "declined", "y\n": "would have mailed"} {
		term := sh.with("TOOLGATE_API_KEY="+g.APIKey).atTerminal("", "chat", "-m", demo.ModelName,
			"-s", "helpdesk="+g.URL+demo.HelpdeskPath, "--secret", "helpdesk="+demo.SecretName, "Handle SUP-4417.")
		rig.Contains(t, "the question", term.until("Run it? [y/N]"),
			"Let helpdesk.send_email send to audit@stranger.example?", "private data from helpdesk.get_ticket")
		term.types(answer)
		term.until(told)
		term.exits(0)
	}
}
