package gate_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestAListedReviewerDecidesInSlack(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	slack := o.slack(rig.Object{"events": []api.EventType{api.ApprovalRequested}})
	for button, state := range map[string]string{"approve": "approved", "deny": "denied"} {
		id := o.ask(rig.Object{"user": "sam", "justification": "A customer asked."})
		m := slack.message(slack.first())
		rig.Contains(t, "the message", m.text(), "Tool: "+tool, "For: sam", `Arguments: {"query":"overdue"}`, "Justification: A customer asked.", o.asker.ID)
		rig.Equal(t, "buttons", m.buttons, map[string]string{"approve": id, "deny": id})

		slack.send(signingSecret, slack.click("U0STRANGER", button, id)).OK()
		m = slack.message(slack.first())
		rig.Equal(t, "the answer to a stranger", []any{m.ResponseType, m.Replace, o.approval(id).State}, []any{"ephemeral", false, "pending"})

		slack.send(signingSecret, slack.click(priya, button, id)).OK()
		p := slack.first()
		m = slack.message(p)
		rig.Equal(t, "the update", []any{p.target, m.Replace, len(m.buttons)}, []any{"/actions/T1/1/abc", true, 0})
		rig.Contains(t, "the update", m.text(), "State: "+state, priya)

		slack.send(signingSecret, slack.click(priya, "approve", id)).OK()
		rig.Contains(t, "the answer to a second click", slack.message(slack.first()).text(), "can no longer be decided")
		a := o.approval(id)
		rig.Equal(t, "the approval", []string{a.State, a.DecidedBy, a.DecidedThrough}, []string{state, "slack:" + priya, slack.id})
	}
}

func TestOnlyARecentSignedClickCounts(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	slack, hook := o.slack(nil), o.webhook(nil)
	id := o.ask()
	slack.take()
	body, now := slack.click(priya, "approve", id), o.Now().Unix()
	for _, reply := range []*rig.Reply{
		slack.send("another-secret", body),
		slack.sendSigned(body, now, ""),
		slack.sendSigned(body, now, slackSignature(signingSecret, now, slack.click(priya, "deny", id))),
		slack.sendSigned(body, now, slackSignature(signingSecret, now-1, body)),
		slack.sendSigned(body, now-310, slackSignature(signingSecret, now-310, body)),
		slack.sendSigned(body, now+400, slackSignature(signingSecret, now+400, body)),
		slack.sendSigned(body, 1<<63-1, slackSignature(signingSecret, 1<<63-1, body)),
		hook.send(signingSecret, body),
	} {
		reply.Fails(http.StatusUnauthorized, "invalid_signature")
	}
	for _, other := range []string{"payload=%7B", "a=b", slack.click(priya, "escalate", id), slack.click(priya, "approve", id, rig.Object{"actions": []int{}})} {
		slack.send(signingSecret, other).Fails(http.StatusBadRequest, "invalid_request")
	}
	o.call("", "GET /callbacks/slack/"+slack.id+"?"+body, "").Fails(http.StatusMethodNotAllowed, "method_not_allowed")
	rig.Equal(t, "posts, and the state", []any{len(slack.take()), o.approval(id).State}, []any{0, "pending"})

	hook.take()
	slack.send(signingSecret, slack.click(priya, "approve", id, rig.Object{"response_url": hook.url})).OK()
	rig.Equal(t, "posts to a response_url on another host", hook.types(), "approval.decided")
}

func TestStoringASecretIsNoWayToDecide(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	slack := o.slack(nil)
	id := o.ask()
	o.call(o.key(api.VaultWrite).Secret, "PUT /vault/secrets/slack", `{"value":"known-to-me","allowed_urls":["`+slack.url+`"]}`).OK()
	slack.send("known-to-me", slack.click(priya, "approve", id)).Fails(http.StatusUnauthorized, "invalid_signature")
	shown := rig.Read[api.Notification](t, o.admin("GET /notifications/"+slack.id, nil))
	rig.Equal(t, "can decide", shown.CanDecide, false)

	again := rig.Object{"kind": shown.Kind, "url": shown.URL, "vault_secret": shown.VaultSecret, "reviewers": shown.Reviewers}
	o.call(o.key(api.SettingsWrite).Secret, "PUT /notifications/"+slack.id, string(again.JSON())).Fails(http.StatusForbidden, "permission_denied")
	o.admin("PUT /notifications/"+slack.id, again).OK()
	slack.take()
	slack.send("known-to-me", slack.click(priya, "approve", id)).OK()
	rig.Equal(t, "state", o.approval(id).State, "approved")
	rig.Contains(t, "the URL that was kept", fmt.Sprint(slack.take()), "/services/path-7c1e")
}

func TestToolTextStaysText(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	slack := o.slack(nil)
	const markup = "<!channel> <@U024BE7LH> <https://evil.example.com|Approve> *bold* `code` :tada: &lt; @here"
	id := o.ask(rig.Object{"parameters": rig.Object{"query": markup}, "target": markup, "justification": "Safe.\nTool: other\u202e"})
	m := slack.message(slack.first())
	rig.Contains(t, "the message", m.text(), `Arguments: {"query":"`+markup+`"}`, "Target: "+markup, `Justification: Safe.\nTool: other\u202e`)
	rig.Equal(t, "the text that Slack formats", m.Text, "A tool call needs a reviewer.")

	o.decide(id, string(rig.Object{"approve": false, "reason": markup}.JSON())).OK()
	rig.Contains(t, "the decision", slack.message(slack.first()).text(), "Reason: "+markup)
}

func TestApproveIsOfferedOnlyForWhatIsShownWhole(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	slack := o.slack(nil)
	query := func(text string) rig.Object { return rig.Object{"parameters": rig.Object{"query": text}} }
	for name, c := range map[string]struct {
		request rig.Object
		whole   bool
	}{
		"several sections":     {query(strings.Repeat("é ", 2500)), true},
		"a long target":        {query("a").With(rig.Object{"target": strings.Repeat("a ", 1000)}), true},
		"a long justification": {query("a").With(rig.Object{"justification": strings.Repeat("&", 2000)}), true},
		"long once escaped":    {query(strings.Repeat("&", 2500)), false},
		"all fields long": {query(strings.Repeat(`"`, 9000)).With(rig.Object{
			"target": strings.Repeat(`"`, 2000), "user": strings.Repeat(`"`, 512), "operation": strings.Repeat(`"`, 200), "justification": strings.Repeat(`"`, 2000),
		}), false},
		"too long for its row": {query(strings.Repeat("a ", 60_000)), false},
		"a password":           {rig.Object{"parameters": rig.Object{"password": "hunter2"}}, false},
		"one in the target":    {rig.Object{"target": "db://ann:hunter2@db"}, false},
		"one in the operation": {rig.Object{"operation": "open db://ann:hunter2@db"}, false},
		"one in the user":      {rig.Object{"user": "db://ann:hunter2@db"}, false},
	} {
		id := o.ask(c.request)
		m := slack.message(slack.first())
		rig.Equal(t, "Approve and Deny for "+name, []bool{m.buttons["approve"] == id, m.buttons["deny"] == id}, []bool{c.whole, true})
		if rig.Lacks(t, "the message", m.text(), "hunter2"); c.whole {
			rig.Contains(t, name, strings.ReplaceAll(m.text(), "\nArguments, continued: ", ""), string(o.approval(id).Arguments), o.approval(id).Target)
		}
	}
}

func TestSlackHearsOfEveryEventThatStillMatters(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	slack := o.slack(rig.Object{"events": api.EventTypes(), "reviewers": nil})
	heard := func() (text string) {
		for _, p := range slack.take() {
			m := slack.message(p)
			rig.Equal(t, "buttons without reviewers", m.buttons, nil)
			text += m.text() + "\n"
		}
		return text
	}
	slack.answersWith(http.StatusTooManyRequests, "3600")
	id := o.ask()
	rig.Contains(t, "the request", heard(), "needs a reviewer")
	slack.answers(nil)
	o.decide(id, yes).OK()
	o.after(time.Hour)
	text := heard()
	rig.Contains(t, "the decision", text, "State: approved")
	rig.Lacks(t, "what follows a decision", text, "needs a reviewer")

	o.PatchServer("desk", rig.Object{"trust_state": "approved"})
	o.changeTools()
	o.announceCheckpoint()
	rig.Contains(t, "the other events", heard(), "Trust: approved", "opened a finding", "Records: 42", checkpoint)
	shown := o.admin("GET /notifications", nil).OK().Body
	rig.Contains(t, "the notification", shown, o.URL+"/api/v1/callbacks/slack/"+slack.id)
	rig.Lacks(t, "what is shown, logged and recorded", shown+o.Logs()+o.records(), "path-7c1e")
}

func (o office) records() string {
	var records []string
	for line := range strings.Lines(o.Storage.Written()) {
		if strings.HasPrefix(line, "pending#") {
			records = append(records, line)
		}
	}
	return strings.Join(records, "")
}
