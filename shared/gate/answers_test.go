package gate

import (
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/mcpclient"
	"toolgate/shared/principal"
)

func TestAnAgentsCallIsNeverContinuedWithAnswers(t *testing.T) {
	answers := map[string]mcpclient.InputResponse{"k": {Action: mcpclient.Accept}}
	for name, c := range map[string]struct {
		kind    principal.Kind
		answers map[string]mcpclient.InputResponse
		want    api.Verdict
	}{
		"a key's answer":           {principal.Key, answers, api.Allow},
		"an agent's answer":        {principal.Agent, answers, api.Deny},
		"an agent's with no input": {principal.Agent, nil, api.Allow},
	} {
		facts := usualFacts(as(c.kind, "desk.get_ticket"))
		if d := decideContinuation(facts, conversation.Exposure{}, nil, c.answers); d.Verdict != c.want {
			t.Errorf("%s gets %s, want %s", name, summary(d), c.want)
		}
	}
}
