package simulation

import (
	"slices"
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/history"
	"toolgate/shared/policy"
	"toolgate/shared/principal"
)

func TestACallFromBeforeFlowControlIsInDoubtOnlyWhereThatMatters(t *testing.T) {
	t.Parallel()
	old := gate.PastCall{Arguments: []byte(`{}`), Action: &history.Action{PolicyInput: &policy.Input{
		Principal: policy.Principal{Kind: principal.Key}, Door: "chat",
		Tool: policy.Tool{Key: "mail.send", Name: "send", Server: "mail", Class: "write", Trust: "approved"},
	}}}
	decide := func(cedar string, exempt ...string) *gate.Decision {
		var version api.PolicyVersion
		if cedar != "" {
			version.Policies = []api.Policy{{ID: "draft", Cedar: cedar}}
		}
		policies, err := gate.CompilePolicies(version)
		if err != nil {
			t.Fatal(err)
		}
		return gate.Decide(gate.SimulationFacts(old, policies, exempt...))
	}
	from := decide("")
	if from.Verdict != api.Allow {
		t.Fatalf("the call was allowed, and is now %s", from.Verdict)
	}

	const all = "forbid (principal, action, resource)"
	for name, c := range map[string]struct {
		to   *gate.Decision
		want []string
	}{
		"no change":                 {decide(""), nil},
		"a reviewer for everything": {decide("@reviewer " + all + ";"), nil},
		"a denial of everything":    {decide(all + ";"), nil},
		"another exemption":         {decide("", "POL-005"), nil},
		"a rule about its tool":     {decide(all + " when { resource.sends_outside };"), []string{"draft"}},
		"a rule about its past":     {decide(all + " when { context.read_private };"), []string{"draft"}},
		"an exemption from POL-010": {decide("", "POL-010"), []string{"POL-010"}},
	} {
		var got []string
		if doubts := doubtsThatMatter(from, c.to); len(doubts) > 0 {
			got = undecidedCall(old.Action, doubts).Rules
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %v are in doubt, want %v", name, got, c.want)
		}
	}
}
