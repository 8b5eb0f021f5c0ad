package deploy_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestApprovingAServerOffersItsSecret(t *testing.T) {
	t.Parallel()
	const token = "token-of-the-desk"
	r := rig.New(t)
	sh := adminShell(t, r)
	discover := func(name string, secretFlags ...string) (approval []string) {
		server := r.NewServer(name, rig.ServerOptions{Tokens: []string{token}}, rig.Helpdesk()...)
		sh.piping(token).ok(append([]string{"secrets", "put", name + "-token", "--url", server.URL}, secretFlags...)...)
		sh.ok("integrations", "add", name, "--url", server.URL, "--secret", name+"-token")
		sh.ok("discover", name)
		return []string{"servers", "approve", name, "-r", "Read.", "--hash", r.Registered(name).CapabilityHash}
	}

	approval := discover("desk", "--principal", "*")
	rig.Contains(t, "the review", sh.ok("servers", "show", "desk"), "desk-token, its integration's", "every key and agent")
	rig.Contains(t, "the approval", sh.ok(approval...), "with the secret desk-token")
	rig.Contains(t, "the first call", r.CallMCP(r.Admin.Key, "desk.get_ticket", `{"id":"SUP-1"}`).Text(), "Priya owns it")

	sh.ok(append(discover("wiki", "--principal", "*"), "--no-secret")...)
	rig.Equal(t, "declined", r.Registered("wiki").VaultSecret, "")

	_, notes := sh.run(0, discover("crm")...)
	rig.Contains(t, "a secret that no key may use", notes, "no allowed_principals", "toolgate servers secret", "crm-token")
}
