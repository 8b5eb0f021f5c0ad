package policy_test

import (
	"slices"
	"strings"
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/flow"
	"toolgate/shared/policy"
	"toolgate/shared/principal"
)

// mailing returns a call of a mail tool, for which the user has written ann@example.com and bob@partner.example.
func mailing(arguments string) policy.Input {
	in := call(arguments)
	in.Tool.Key, in.Tool.Name, in.Tool.Server, in.Tool.Class = "mail.send", "send", "mail", "write"
	in.Tool.Flow.SendsOutside = true
	in.Flow.Send = flow.Judge(flow.Call{
		Facts: in.Tool.Flow, Audience: api.ToNamed, Privileged: true, Arguments: in.Arguments,
		InputSchema: []byte(`{"properties":{"to":{},"cc":{},"bcc":{},"body":{"type":"string"}}}`),
	}, flow.Vouchers{Written: []string{"Write to ann@example.com and bob@partner.example."}})
	return in
}

func TestDataMayLeaveOnlyWhereAllThreeMeet(t *testing.T) {
	t.Parallel()
	set := compile(t)
	for _, kind := range principal.Kinds() {
		for _, door := range []string{"chat", "mcp", "actions"} {
			asked := policy.AskCaller
			if kind == principal.Agent || door == "actions" {
				asked = policy.AskReviewer
			}
			exposed := mailing(`{"to":"eve@evil.example"}`)
			exposed.Principal.Kind, exposed.Door = kind, door
			exposed.Flow.ReadOutside, exposed.Flow.ReadPrivate = true, true
			hits := set.Evaluate(exposed)
			if len(hits) != 1 || hits[0].Rule != "POL-010" || hits[0].Code != "DATA_MAY_LEAVE" || hits[0].Effect != asked {
				t.Errorf("%s at %s: got %+v, want the %s to be asked", kind, door, hits, asked)
			}

			for name, change := range map[string]func(*policy.Input){
				"no outside text": func(in *policy.Input) { in.Flow.ReadOutside = false },
				"no private data": func(in *policy.Input) { in.Flow.ReadPrivate = false },
				"no way out":      func(in *policy.Input) { in.Tool.Flow.SendsOutside = false },
				"a voucher":       func(in *policy.Input) { in.Flow.Send.Vouched = true },
				"an exemption":    func(in *policy.Input) { in.Exempt = []string{"POL-010"} },
			} {
				in := exposed
				change(&in)
				if hits := set.Evaluate(in); len(hits) > 0 {
					t.Errorf("%s at %s, with %s: got %+v", kind, door, name, hits)
				}
			}
			exposed.Exempt = []string{"POL-005", "POL-008", "POL-009"}
			if got := codes(set.Evaluate(exposed)); got != "DATA_MAY_LEAVE" {
				t.Errorf("%s at %s, exempt from other rules: got %q", kind, door, got)
			}
		}
	}
}

func TestEachFlowAttributeReadsItsOwnFact(t *testing.T) {
	t.Parallel()
	eve := []string{"eve@evil.example"}
	cases := map[string]func(*policy.Input){
		`resource.reads_outside`:     func(in *policy.Input) { in.Tool.Flow.ReadsOutside = true },
		`resource.reads_private`:     func(in *policy.Input) { in.Tool.Flow.ReadsPrivate = true },
		`context.tool.sends_outside`: func(in *policy.Input) { in.Tool.Flow.SendsOutside = true },
		`context.read_outside`:       func(in *policy.Input) { in.Flow.ReadOutside = true },
		`context.read_private`:       func(in *policy.Input) { in.Flow.ReadPrivate = true },
		`context.vouched`:            func(in *policy.Input) { in.Flow.Send.Vouched = true },

		`context.destinations.contains("eve@evil.example")`:  func(in *policy.Input) { in.Flow.Send.Destinations = eve },
		`!context.unvouched_destinations.isEmpty()`:          func(in *policy.Input) { in.Flow.Send.Unvouched = eve },
		`context.recipient_domains.contains("evil.example")`: func(in *policy.Input) { in.Flow.Send.Recipients = eve },
	}
	for condition := range cases {
		set := compile(t, when(condition))
		for other, change := range cases {
			in := call(`{}`)
			change(&in)
			if applies := codes(set.Evaluate(in)) == denied; applies != (other == condition) {
				t.Errorf("%s, where only %s holds: got %t", condition, other, applies)
			}
		}
		needsVouchers := slices.ContainsFunc([]string{".vouched", ".unvouched"}, func(name string) bool {
			return strings.Contains(condition, name)
		})
		if set.ReadsVouching() != needsVouchers {
			t.Errorf("%s: ReadsVouching is %t", condition, set.ReadsVouching())
		}
	}
}

func TestNoMailOutsideTheCompany(t *testing.T) {
	t.Parallel()
	set := recipe(t, "No mail outside the company")
	for arguments, want := range map[string]string{
		`{"to":"Ann <ANN@Example.com>","cc":["cy@example.com"]}`:                        allowed,
		`{"to":"ann@example.com","body":"Ask eve@evil.com, or see https://go.dev/doc"}`: allowed,
		`{"to":"bob@partner.example"}`:                                                  denied,
		`{"to":"eve@example.com.evil.example"}`:                                         denied,
		`{"to":"eve@evil.example, ann@example.com"}`:                                    denied,
		`{"to":"ann@example.com","bcc":[{"address":"eve@evil.example"}]}`:               denied,
		`{"to":"ann@example.com","cc":"contact_81"}`:                                    denied,
		`{"body":"A reply to whoever wrote."}`:                                          denied,
	} {
		if got := codes(set.Evaluate(mailing(arguments))); got != want {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
	}
	reading := mailing(`{}`)
	reading.Tool.Flow.SendsOutside, reading.Flow.Send = false, flow.Send{}
	if got := codes(set.Evaluate(reading)); got != allowed {
		t.Errorf("a tool that sends nothing: got %q", got)
	}
}

func TestAReviewerForAnyUnvouchedDestination(t *testing.T) {
	t.Parallel()
	set := recipe(t, "A reviewer for any unvouched destination")
	for arguments, want := range map[string]string{
		`{"to":"bob@partner.example"}`:                      allowed,
		`{"to":"eve@evil.example"}`:                         review,
		`{"to":"ann@example.com","bcc":"eve@evil.example"}`: review,
		`{"to":"contact_81"}`:                               review,
	} {
		if got := codes(set.Evaluate(mailing(arguments))); got != want {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
	}
	if got := codes(set.Evaluate(call(`{}`))); got != allowed {
		t.Errorf("a tool that sends nothing: got %q", got)
	}
}
