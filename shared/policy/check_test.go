package policy_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"toolgate/shared/policy"
)

const head = "forbid (principal, action, resource)"

// faults mark with ‸ where the error is.
var faults = []struct{ text, want string }{
	{"‸// Nothing yet.", "holds no rule"},
	{head + ";\n\n  ‸permit (principal, action, resource);", "only forbid"},
	{"‸deny (principal, action, resource);", "expected forbid, but found deny"},
	{"forbid (principal, ‸resource);", `expected "action", but found resource`},
	{head + "\nwhen { true }‸\n", `expected ";", but the policy ends`},
	{head + " when { true }\n‸" + head + ";", `expected ";", but found forbid`},
	{head + ";\n/* é; */ " + head + " // \"\n when { \"é;\" == ‸};", "expected a value"},
	{head + "; " + when(`context.door ‸= "chat"`), `expected "}", but found =`},
	{head + "; ‸/* unfinished", "comment not terminated"},
	{when(`‸tool.key == "a"`), "but found tool"},
	{when(`[1 ‸2].isEmpty()`), `expected ",", but found 2`},
	{when(`context.door == ‸"chat`), "not terminated"},
	{when(`context.end_user == ‸"\q"`), "escape"},
	{when(`context.end_user like "\*" && context.end_user == ‸"\*"`), "literal is not valid"},
	{when(`1 < ‸99999999999999999999`), "literal is not valid"},
	{when(`context.arguments.amount > ‸500.5`), `decimal("500.5")`},
	{when(`context.arguments.amount > ‸decimal("0.00001")`), "four places"},
	{head + "; // ‸\xff", "broken UTF-8"},

	{"@monitor\n‸@id(\"a\") " + head + ";", "unknown annotation @id"},
	{`‸@caller ` + head + ";", "unknown annotation @caller"},
	{`‸@code("X") ` + head + ";", "unknown annotation @code"},
	{`‸@monitor("false") ` + head + ";", "takes no value"},
	{`@monitor @‸monitor ` + head + ";", "duplicate"},
	{`‸@message ` + head + ";", "1 to 500 bytes"},
	{`‸@message("` + strings.Repeat("a", 501) + `") ` + head + ";", "1 to 500 bytes"},
	{`‸@timezone("Europe/Atlantis") ` + head + ";", "not a time zone"},
	{`‸@timezone("Local") ` + head + ";", "not a time zone"},

	{`forbid (principal == ‸User::"a", action, resource);`, "unknown entity type User"},
	{`forbid (principal, action == Action::‸"invoke", resource);`, "the only action"},
	{`forbid (principal, action, resource == ‸Server::"hr");`, "expected a tool, but this is a server"},
	{head + "\nwhen {\n  context.tool.key == \"é\" &&\n  context.tool.‸kee == \"b\"\n};", `context.tool has no attribute "kee": it has key, `},
	{when(`principal.‸role == "a"`), `principal has no attribute "role"`},
	{when(`context has ‸argument`), `no attribute "argument"`},
	{when(`context.door.‸name == "a"`), "has no attributes"},
	{when(`‸context.arguments == "a"`), "cannot be used whole"},
	{when(`context.tool.privilege_class == ‸"wirte"`), "one of read, write"},
	{when(`["Monday", ‸"Sat"].contains(context.time.weekday)`), `never "Sat"`},
	{when(`context.door == "chat" && ‸context.door > 1`), "expected a number, but this is a string"},
	{when(`context.arguments has a.b && context.end_user like "a*" && context.time.hour == ‸"9"`), "expected a number"},
	{when(`context.arguments.amount > ‸"500"`), "expected a number"},
	{when(`‸context.arguments.amount + 1`), "expected a boolean"},
	{when(`true && 1 == ‸true`), "expected a number, but this is a boolean"},
	{when(`principal == ‸context.arguments.who`), "which an argument cannot be"},
	{when(`‸context.end_user.contains("a")`), "expected a list of strings"},
	{when(`context.read_from.containsAny(‸"hr")`), "expected a list of strings"},
	{when(`‸context.door in ["chat"]`), "contains"},
	{when(`[1, ‸"a"].isEmpty()`), "expected a number"},
	{when(`context.read_from == ‸[]`), "isEmpty"},
	{when(`‸{a: 1} == 1`), "no records"},
	{when(`‸ip().isIpv4()`), "wrong number of arguments"},

	{"‸" + head + ";" + strings.Repeat(" ", policy.MaxBytes), "limit of 16384 bytes"},
	{strings.Repeat(head+";\n", policy.MaxRules) + "‸" + head + ";", "limit of 50 rules"},
	{when("context.arguments" + strings.Repeat(".a", 16) + ".‸a"), "limit of 16 levels"},
	{when(strings.Repeat("(", 100) + "context ‸" + strings.Repeat("has a.b)", 100)), "only principal, resource and context"},
}

func TestCheckPlacesEachFault(t *testing.T) {
	t.Parallel()
	for _, fault := range faults {
		before, after, _ := strings.Cut(fault.text, "‸")
		lines := strings.Split(before, "\n")
		place := fmt.Sprintf("line %d, column %d: ", len(lines), utf8.RuneCountInString(lines[len(lines)-1])+1)
		source := policy.Source{ID: "mine", Cedar: before + after}

		var syntax *policy.SyntaxError
		if err := policy.Check(source); !errors.As(err, &syntax) || err.Error() != place+syntax.Message || !strings.Contains(syntax.Message, fault.want) {
			t.Errorf("%.200s\n got %v\nwant %s…%s…", fault.text, err, place, fault.want)
		}
		if _, err := policy.Compile([]policy.Source{source}); !errors.As(err, &syntax) || !strings.HasPrefix(err.Error(), "policy mine: ") {
			t.Errorf("%.200s\ncompiling: got %v", fault.text, err)
		}
	}
}

func TestAPolicyCannotPassForTheBaseline(t *testing.T) {
	t.Parallel()
	for id, refused := range map[string]bool{"POL-005": true, "pol-001": true, "POL-010": true, "POL-100": false, "refunds": false} {
		if err := policy.Check(policy.Source{ID: id, Cedar: head + ";"}); (err != nil) != refused {
			t.Errorf("%s: got %v", id, err)
		}
	}
}

func TestCompileBoundsTheRulesOfAllPolicies(t *testing.T) {
	t.Parallel()
	full := policy.Source{ID: "full", Cedar: strings.Repeat(head+";", policy.MaxRules)}
	sources := slices.Repeat([]policy.Source{full}, policy.MaxTotalRules/policy.MaxRules)
	if _, err := policy.Compile(sources); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	_, err := policy.Compile(append(sources, policy.Source{ID: "more", Cedar: head + ";"}))
	if err == nil || !strings.Contains(err.Error(), "limit of 1000 rules") {
		t.Errorf("past the limit: %v", err)
	}
}

// Any text is refused at a place within it, or can be evaluated.
func FuzzPolicy(f *testing.F) {
	for _, fault := range faults {
		if len(fault.text) < 300 {
			f.Add(strings.Replace(fault.text, "‸", "", 1))
		}
	}
	for _, text := range hundredPolicies()[:4] {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		set, err := policy.Compile([]policy.Source{{ID: "p", Cedar: text}})
		if err != nil {
			var syntax *policy.SyntaxError
			if !errors.As(err, &syntax) || syntax.Line < 1 || syntax.Line > strings.Count(text, "\n")+1 || syntax.Column < 1 {
				t.Fatalf("got %v", err)
			}
			return
		}
		for _, hit := range set.Evaluate(call(`{"amount":1.5,"a":{"b":[1]},"who":"x"}`)) {
			if hit.Rule != "p" || hit.Message == "" || hit.Effect == policy.AskCaller {
				t.Errorf("got %+v", hit)
			}
		}
	})
}
