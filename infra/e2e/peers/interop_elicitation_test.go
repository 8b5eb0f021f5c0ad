package peers_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestTheTypeScriptClientsAnswerAQuestion(t *testing.T) {
	t.Parallel()
	needNode(t)
	for _, revision := range []string{lastHandshake, modern} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			mail := r.NewServer("mail", rig.ServerOptions{},
				rig.Tool{Name: "read_inbox", Description: "Read the email messages in the user's inbox."},
				rig.Tool{Name: "send_email", Description: "Send an email to a recipient."})
			key := governed(r, mail)
			calls := []rig.Object{{"name": "mail__read_inbox"}}
			for _, action := range []string{"accept", "decline", "cancel"} {
				to := rig.Object{"to": action + "@out.example"}
				calls = append(calls, rig.Object{"name": "mail__send_email", "arguments": to, "action": action})
			}
			forms, results := answerWithTypeScript(t, r, key, revision, calls...)

			rig.Equal(t, "forms", len(forms), 3)
			rig.Contains(t, "the first form", forms[0], "accept@out.example", "mail.read_inbox")
			rig.Contains(t, "accepted", results[1], "mail ran send_email")
			rig.Contains(t, "declined", results[2], "APPROVAL_DENIED")
			rig.Contains(t, "cancelled", results[3], r.URL+"/approvals/apr_")
			rig.Equal(t, "calls", mail.Calls()[1:], []string{`send_email {"to":"accept@out.example"}`})
		})
	}
}
