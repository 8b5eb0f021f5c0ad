package policy_test

import (
	"strings"
	"testing"

	"toolgate/shared/flow"
	"toolgate/shared/inspect"
	"toolgate/shared/policy"
)

const cannotTell = "cannot tell"

// replayed returns the codes that a condition gives for a record, or cannotTell.
func replayed(t *testing.T, condition string, in policy.Input, gaps policy.Gaps) string {
	t.Helper()
	set := compile(t, when(condition)).ForRecord(gaps)
	for _, doubt := range set.Doubts(in) {
		if doubt.Rule == "p0" {
			return cannotTell + codes(set.Evaluate(in))
		}
	}
	return codes(set.Evaluate(in))
}

func TestARuleIsAnsweredForARecordUnlessRedactionHidesTheAnswer(t *testing.T) {
	t.Parallel()
	live := call(`{"token":"USDC","order_id":4111111111111111,"amount":700,"note":"card 4111111111111111",` +
		`"cards":["4111111111111111"],"credentials":{"user":"ann"},"by_card":{"4111111111111111":1}}`)
	record := live
	record.Arguments = inspect.Conceal(live.Arguments)

	for condition, want := range map[string]string{
		`$token == "USDC"`:                    cannotTell,
		`$token != "USDC"`:                    cannotTell,
		`$token == "[redacted]"`:              cannotTell,
		`$order_id == 4111111111111111`:       cannotTell,
		`$order_id + 1 > 0`:                   cannotTell,
		`["USDC", "DAI"].contains($token)`:    cannotTell,
		`$note like "*4111*"`:                 cannotTell,
		`$cards.contains("4111111111111111")`: cannotTell,
		`$credentials.user == "ann"`:          cannotTell,
		`$credentials has user`:               cannotTell,
		`$by_card has "4111111111111111"`:     cannotTell,

		`$token == "USDC" && $amount > 500`:              cannotTell,
		`$token == "USDC" && $amount > 900`:              allowed,
		`$amount > 900 && $token == "USDC"`:              allowed,
		`$token == "USDC" || $amount > 500`:              denied,
		`$token == "USDC" && resource == Tool::"other"`:  allowed,
		`if $token == "USDC" then true else $amount > 1`: denied,
		`if $token == "USDC" then true else false`:       cannotTell,

		// The real value decides whether the missing argument counts.
		`$missing > 1 && $token == "DAI"`:                 cannotTell,
		`$token == "DAI" && $missing > 1`:                 cannotTell,
		`if $missing > 1 then true else $token == "USDC"`: cannotTell,

		`context.arguments has token`: denied,
		`$by_card has other`:          allowed,
		`$cards.isEmpty()`:            allowed,
		`$note > 1`:                   failed,
		`$missing > 1`:                failed,
	} {
		condition = strings.ReplaceAll(condition, "$", "context.arguments.")
		if got := replayed(t, condition, record, policy.Gaps{}); got != want {
			t.Errorf("%s: got %q, want %q", condition, got, want)
		}
		if was := codes(compile(t, when(condition)).Evaluate(live)); want != cannotTell && was != want {
			t.Errorf("%s: the call itself gave %q, and its record %q", condition, was, want)
		}
	}
}

func TestACallerCannotEscapeARuleBySendingTheMark(t *testing.T) {
	t.Parallel()
	set := compile(t, when(`context.arguments.env != "test"`), when(`context.target != "test"`))
	in := call(`{"env":"[redacted]"}`)
	in.Target = "[redacted]"
	if got := codes(set.Evaluate(in)); got != denied+" "+denied {
		t.Errorf("got %q", got)
	}
}

func TestARuleIsNotAnsweredFromWhatARecordLacks(t *testing.T) {
	t.Parallel()
	ann, hidden := []string{"ann@example.com"}, []string{"[redacted].example.com"}
	sending := func(send flow.Send, partial bool) policy.Input {
		in := call(`{}`)
		in.Operation, in.Target = "open db://ann:[redacted]@db", "db://ann:[redacted]@db"
		in.Tool.Flow.SendsOutside = true
		in.Flow = policy.Flow{Known: true, Send: send, Partial: partial}
		return in
	}
	var (
		whole      = sending(flow.Send{Destinations: ann, Unvouched: ann}, false)
		partial    = sending(flow.Send{Destinations: ann, Unvouched: ann}, true)
		vouched    = sending(flow.Send{Destinations: ann, Vouched: true}, true)
		redacted   = sending(flow.Send{Destinations: hidden, Unvouched: hidden}, false)
		old        = call(`{}`)
		none       = policy.Gaps{}
		everything = policy.Gaps{Facts: true, Send: true}
	)
	const toAnn = `context.destinations.contains("ann@example.com")`
	for i, c := range []struct {
		condition string
		in        policy.Input
		gaps      policy.Gaps
		want      string
	}{
		{`context.operation like "*hunter2*"`, whole, none, cannotTell},
		{`context.target == "db"`, whole, none, cannotTell},
		{`context.operation == "invoke"`, old, everything, denied},

		{`resource.sends_outside`, old, everything, cannotTell},
		{`resource.reads_private || resource.reads_outside`, old, everything, cannotTell},
		{`context.read_outside || context.read_private`, old, everything, cannotTell},
		{toAnn, old, everything, cannotTell},
		{`context.read_private && context.door == "mcp"`, old, everything, allowed},
		{`context.read_private`, whole, none, allowed},

		{`!context.vouched`, whole, none, denied},
		{`!context.vouched`, partial, none, cannotTell},
		{`context.unvouched_destinations.isEmpty()`, partial, none, cannotTell},
		{toAnn, partial, none, denied},
		{`context.vouched && context.unvouched_destinations.isEmpty()`, vouched, none, denied},

		{toAnn, redacted, none, cannotTell},
		{`!context.vouched`, redacted, none, denied},
		{toAnn, whole, policy.Gaps{Send: true}, cannotTell},
		{`resource.sends_outside`, whole, policy.Gaps{Send: true}, denied},
	} {
		if got := replayed(t, c.condition, c.in, c.gaps); got != c.want {
			t.Errorf("case %d, %s: got %q, want %q", i, c.condition, got, c.want)
		}
	}
}
