package gate_test

import (
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strings"
	"unicode/utf8"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const priya = "U024BE7LH"

func (o office) slack(more rig.Object) *receiver {
	o.T.Helper()
	return o.receiver("slack").subscribe(api.NotifySlack, rig.Object{"reviewers": []string{priya}}.With(more))
}

type textObject struct {
	Type, Text string
	Emoji      bool
}

// A message is a Slack message as a person sees it.
type message struct {
	Text         string
	ResponseType string `json:"response_type"`
	Replace      bool   `json:"replace_original"`
	Blocks       []struct {
		Type     string
		Text     *textObject
		Elements []struct {
			Type, Style, Value string
			Text               textObject
			ActionID           string `json:"action_id"`
		}
	}

	lines   []string
	buttons map[string]string // The value of each action_id.
}

// message reads a post, and holds it to Block Kit's shapes and limits.
func (r *receiver) message(p receivedPost) (m message) {
	t := r.T
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(p.body))
	decoder.DisallowUnknownFields()
	rig.Equal(t, "reading the message", decoder.Decode(&m), nil)
	rig.Equal(t, "it is within 50 blocks and 13,000 bytes", len(m.Blocks) <= 50 && len(p.body) <= 13_000, true)
	rig.Lacks(t, "the message", p.body, "<", ">")
	show := func(text textObject, limit int) string {
		length := utf8.RuneCountInString(text.Text)
		rig.Equal(t, "a text object", []any{text.Type, text.Emoji, length > 0 && length <= limit}, []any{"plain_text", false, true})
		return html.UnescapeString(text.Text)
	}
	m.buttons = map[string]string{}
	for _, block := range m.Blocks {
		if block.Type != "actions" {
			m.lines = append(m.lines, show(*block.Text, map[string]int{"header": 150, "section": 3000}[block.Type]))
		}
		for _, button := range block.Elements {
			rig.Equal(t, "an element", button.Type+" "+strings.ToLower(show(button.Text, 75)), "button "+button.ActionID)
			m.buttons[button.ActionID] = button.Value
		}
	}
	return m
}

func (m message) text() string { return strings.Join(m.lines, "\n") }

func slackSignature(secret string, timestamp int64, body string) string {
	return fmt.Sprintf("v0=%x", mac([]byte(secret), fmt.Sprintf("v0:%d:%s", timestamp, body)))
}

// click returns the body of Slack's request for a button.
func (r *receiver) click(user, button, value string, more ...rig.Object) string {
	payload := rig.Object{
		"type": "block_actions", "api_app_id": "A1", "team": rig.Object{"id": "T1"}, "user": rig.Object{"id": user, "username": "priya", "team_id": "T1"},
		"container": rig.Object{"type": "message", "message_ts": "1.2"}, "response_url": r.url + "/actions/T1/1/abc",
		"actions": []rig.Object{{"type": "button", "block_id": "b1", "action_id": button, "value": value, "action_ts": "1.3"}},
	}
	return url.Values{"payload": {string(payload.With(more...).JSON())}}.Encode()
}

func (r *receiver) sendSigned(body string, timestamp int64, signature string) *rig.Reply {
	r.T.Helper()
	return r.call("", "POST /callbacks/slack/"+r.id, body,
		"Content-Type", "application/x-www-form-urlencoded", "X-Slack-Request-Timestamp", fmt.Sprint(timestamp), "X-Slack-Signature", signature)
}

func (r *receiver) send(secret, body string) *rig.Reply {
	r.T.Helper()
	now := r.Now().Unix()
	return r.sendSigned(body, now, slackSignature(secret, now, body))
}
