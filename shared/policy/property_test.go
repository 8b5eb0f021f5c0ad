package policy_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cedar-policy/cedar-go"

	"toolgate/infra/e2e/long"
	"toolgate/shared/rawjson"
)

func power(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// spell writes units × 10^-places as a JSON number, with its point anywhere.
func spell(random *rand.Rand, units *big.Int, places int) string {
	digits, sign := new(big.Int).Abs(units).String(), ""
	if units.Sign() < 0 {
		sign = "-"
	}
	after := places
	if random.IntN(2) == 0 {
		after = random.IntN(60)
	}
	digits = strings.Repeat("0", max(after+1-len(digits), 0)) + digits
	if after > 0 {
		digits = digits[:len(digits)-after] + "." + digits[len(digits)-after:]
	}
	if after != places {
		digits += fmt.Sprintf([]string{"e%d", "E%+d", "e%+04d"}[random.IntN(3)], after-places)
	}
	return sign + digits
}

// The expected order comes from whole numbers, and not from reading the JSON.
func TestComparisonsAgreeWithBigIntegers(t *testing.T) {
	long.SkipIfShort(t)
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		limit, limitPlaces := big.NewInt(int64(random.Uint64())>>random.IntN(64)), 4*random.IntN(2)
		literal := limit.String()
		if limitPlaces > 0 {
			literal = fmt.Sprintf("decimal(%q)", new(big.Rat).SetFrac(limit, power(4)).FloatString(4))
		}
		var rules []string
		for _, op := range []string{"<", "<=", "==", "!=", ">=", ">"} {
			rules = append(rules, fmt.Sprintf("@message(%q)", op)+when("context.arguments.amount "+op+" "+literal))
		}
		set := compile(t, rules...)
		for range 100 {
			places := limitPlaces + random.IntN(2)*random.IntN(200)
			gap := new(big.Int).Mul(big.NewInt(random.Int64N(5)-2), power(random.IntN(2)*random.IntN(250)))
			units := new(big.Int).Mul(limit, power(places-limitPlaces))
			arguments := `{"amount":` + spell(random, units.Add(units, gap), places) + `}`
			if err := rawjson.Check([]byte(arguments)); err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, hit := range set.Evaluate(call(arguments)) {
				got = append(got, hit.Message)
			}
			if want := []string{"< <= !=", "<= == >=", "!= >= >"}[gap.Sign()+1]; strings.Join(got, " ") != want {
				t.Fatalf("%s against %s: got %q, want %q", arguments, literal, got, want)
			}
		}
	}
}

// grammar gives the ways to write a boolean, number, string, list, time and
// duration. The first two of each are leaves.
var grammar = map[rune][]string{
	'𝔹': {"true", "$.no", "!(𝔹)", "(𝔹 && 𝔹)", "(𝔹 || 𝔹)", "(if 𝔹 then 𝔹 else 𝔹)", "(ℕ < ℕ)", "(ℕ <= ℕ)", "(ℕ > ℕ)", "(ℕ >= ℕ)",
		"(ℕ == ℕ)", "(𝕊 != 𝕊)", "(𝔹 == 𝔹)", `(𝕊 like "a*")`, "𝕃.contains(ℕ + 0)", "[ℕ, 1].containsAll(𝕃)", "𝕃.containsAny([ℕ, 2])",
		"(𝕃 == [2, 1])", "𝕃.isEmpty()", "($ has no)", "($ has other)", "(𝕋 < 𝕋)", "(𝔻 >= 𝔻)", "(𝕋 == 𝕋)"},
	'ℕ': {"1", "$.two", "-(ℕ)", "(ℕ + ℕ)", "(ℕ - ℕ)", "(ℕ * ℕ)", "(if 𝔹 then ℕ else ℕ)", "𝔻.toDays()"},
	'𝕊': {`"b"`, "$.ab", "(if 𝔹 then 𝕊 else 𝕊)"},
	'𝕃': {"[1]", "$.list", "[ℕ, 2]", "(if 𝔹 then 𝕃 else 𝕃)"},
	'𝕋': {`datetime("2030-01-01")`, `datetime("2030-01-02T03:00:00Z")`, "𝕋.offset(𝔻)", "𝕋.toDate()"},
	'𝔻': {`duration("1d")`, `duration("-3h")`, "𝕋.toTime()", "𝕋.durationSince(𝕋)"},
}

func expand(random *rand.Rand, text string, depth int) string {
	var out strings.Builder
	for _, r := range text {
		switch ways := grammar[r]; {
		case r == '$':
			out.WriteString("context.arguments")
		case ways == nil:
			out.WriteRune(r)
		case depth == 0:
			out.WriteString(expand(random, ways[random.IntN(2)], 0))
		default:
			out.WriteString(expand(random, ways[random.IntN(len(ways))], depth-1))
		}
	}
	return out.String()
}

func TestWellTypedRulesMeanWhatTheyDoInCedar(t *testing.T) {
	long.SkipIfShort(t)
	t.Parallel()
	const arguments = `{"no":false,"two":2,"ab":"ab","list":[1,2,1]}`
	var request cedar.Request
	if err := request.Context.UnmarshalJSON([]byte(`{"arguments":` + arguments + `}`)); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		text := expand(random, "forbid (principal, action, resource) when { 𝔹 } unless { 𝔹 };", 4)
		policies, err := cedar.NewPolicySetFromBytes("", []byte(text))
		if err != nil {
			t.Fatal(text, err)
		}
		_, diagnostic := cedar.Authorize(policies, nil, request)
		if len(diagnostic.Errors) > 0 {
			t.Fatal(text, diagnostic.Errors)
		}
		if got, want := codes(compile(t, text).Evaluate(call(arguments))), strings.Repeat(denied, len(diagnostic.Reasons)); got != want {
			t.Fatalf("%s: got %q, want %q", text, got, want)
		}
	}
}
