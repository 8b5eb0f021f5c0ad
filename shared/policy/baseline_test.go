package policy_test

import (
	"slices"
	"strings"
	"testing"

	"toolgate/shared/policy"
	"toolgate/shared/principal"
)

func TestBaseline(t *testing.T) {
	t.Parallel()
	const (
		secret       = "POL-005 SECRET_IN_ARGUMENTS deny;"
		untrusted    = "POL-006 UNTRUSTED_MCP_PRIVILEGED_TOOL deny;"
		unregistered = "POL-007 UNREGISTERED_MCP_SERVER deny;"
		high         = "POL-008 HIGH_PRIVILEGE_TOOL reviewer;"
		caller       = "POL-009 TAINTED_CONVERSATION caller;"
		reviewer     = "POL-009 TAINTED_CONVERSATION reviewer;"
	)
	type change = func(*policy.Input)
	taint := func(by ...string) change { return func(in *policy.Input) { in.Tainted, in.TaintedBy = true, by } }
	exempt := func(rules ...string) change { return func(in *policy.Input) { in.Exempt = rules } }
	credential := func(in *policy.Input) { in.Credentials = []string{"jwt"} }
	personal := func(in *policy.Input) { in.PersonalData = []string{"email"} }
	open := func(in *policy.Input) { in.AllowUnregistered = true }
	all := exempt("POL-005", "POL-006", "POL-007", "POL-008", "POL-009")

	set := compile(t)
	for _, test := range []struct {
		call    string // The principal's kind, the door, the class and the trust state.
		changes []change
		want    string
	}{
		{"key chat admin approved", nil, ""},
		{"agent actions write approved", []change{personal}, ""},
		{"key chat read approved", []change{credential}, secret},

		{"agent actions read unknown", nil, ""},
		{"key mcp read unsigned", nil, ""},
		{"key chat read quarantined", nil, ""},
		{"agent actions write unknown", nil, untrusted},
		{"key chat destructive unsigned", nil, untrusted},
		{"key chat financial quarantined", nil, untrusted},
		{"key chat admin unknown", nil, untrusted},
		{"key chat unheard-of unheard-of", nil, untrusted},

		{"key chat admin unregistered", []change{open}, ""},
		{"key chat read unregistered", nil, unregistered},
		{"agent chat read unregistered", []change{open}, unregistered},

		{"agent chat destructive approved", nil, high},
		{"agent actions financial approved", nil, high},
		{"key mcp admin approved", nil, high},
		{"key mcp write approved", nil, ""},
		{"key actions admin approved", nil, ""},

		{"key chat read approved", []change{taint("payments")}, ""},
		{"agent chat read approved", []change{taint("payments", "payments")}, ""},
		{"key chat write approved", []change{taint("payments")}, caller},
		{"key chat read approved", []change{taint("web")}, caller},
		{"key chat read approved", []change{taint("payments", "web")}, caller},
		{"key chat read approved", []change{taint()}, caller},
		{"agent chat write approved", []change{taint("payments")}, reviewer},
		{"agent chat read approved", []change{taint("web")}, reviewer},
		{"key mcp read approved", []change{taint("web")}, reviewer},
		{"key actions read approved", []change{taint()}, reviewer},

		{"agent actions admin unknown", []change{credential, taint()}, secret + untrusted + high + reviewer},
		{"agent actions admin unknown", []change{credential, taint(), exempt("POL-008")}, secret + untrusted + reviewer},
		{"agent actions admin unknown", []change{credential, taint(), all}, untrusted},
		{"key chat admin unregistered", []change{credential, taint(), all}, unregistered},
	} {
		in, words := call(`{}`), strings.Fields(test.call)
		in.Principal.Kind = principal.Kind(words[0])
		in.Door, in.Tool.Class, in.Tool.Trust = words[1], words[2], words[3]
		for _, change := range test.changes {
			change(&in)
		}
		got := ""
		for _, hit := range set.Evaluate(in) {
			got += hit.Rule + " " + hit.Code + " " + string(hit.Effect) + ";"
			if hit.Message == "" || hit.Monitor {
				t.Errorf("%+v must have a message, and be enforced", hit)
			}
		}
		if got != test.want {
			t.Errorf("%+v:\n got %q\nwant %q", in, got, test.want)
		}
	}
}

func TestWhichBaselineRulesAreExemptible(t *testing.T) {
	t.Parallel()
	var ids, exemptible []string
	for _, source := range policy.Baseline() {
		if ids = append(ids, source.ID); policy.Exemptible(source.ID) {
			exemptible = append(exemptible, source.ID)
		}
	}
	if !slices.Equal(ids, []string{"POL-005", "POL-006", "POL-007", "POL-008", "POL-009", "POL-010"}) ||
		!slices.Equal(exemptible, []string{"POL-005", "POL-008", "POL-009", "POL-010"}) {
		t.Errorf("the baseline is %v, of which %v are exemptible", ids, exemptible)
	}
}
