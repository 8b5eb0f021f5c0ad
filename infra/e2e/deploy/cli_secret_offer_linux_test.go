package deploy_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestTheQuestionNamesTheSecretThatAYesAccepts(t *testing.T) {
	t.Parallel()
	r, desk := rigWithHelpdesk(t)
	r.PutSecret("desk-token", "token-of-the-desk", desk.URL)
	ref := rig.Object{"provider": "aws_secrets_manager", "path": "desk-token"}
	r.Discover(r.Integrate(desk, rig.Object{"credential_ref": ref}))
	term := adminShell(t, r).atTerminal("", "servers", "approve", "desk", "-r", "Read it.")
	rig.Contains(t, "the question", term.until("[y/N]"), "use the secret desk-token for calls?")
	term.types("y\n")
	term.exits(0)
	rig.Equal(t, "the server's secret", r.Registered("desk").VaultSecret, "desk-token")
}
