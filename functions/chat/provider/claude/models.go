package claude

import (
	"regexp"
	"strconv"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/adapt"
	"toolgate/shared/rawjson"
)

var (
	// Such as claude-3-7-sonnet, claude-opus-4-8 and claude-opus-4.8. A date is too long for a minor version.
	versionInName = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d)(?:[-.](\d\d?))?(?:[^a-z0-9]|$)`)
	familyInName  = regexp.MustCompile(`opus|sonnet|haiku|fable|mythos`)
)

// A version is 100 times the major number, plus the minor one.
type version int

// A release is a Claude model, as far as its name says. The zero release is any other model, or one behind an alias.
type release struct {
	family  string
	version version
}

func releaseOf(model string) release {
	model = strings.ToLower(model)
	numbers := versionInName.FindStringSubmatch(model)
	if numbers == nil {
		return release{}
	}
	major, _ := strconv.Atoi(numbers[1])
	minor, _ := strconv.Atoi(numbers[2]) // It is 0 if there is none.
	return release{familyInName.FindString(model), version(100*major + minor)}
}

func (r release) upTo(last version) bool { return r.version != 0 && r.version <= last }

// thinksOnlyInBudget is false for later models, which choose for themselves how much to think, by an effort.
func (r release) thinksOnlyInBudget() bool { return r.upTo(405) }

func (r release) thinksBetweenTools() bool { return r == release{"sonnet", 505} }

func (r release) alwaysThinks() bool {
	return r.family == "fable" || r.family == "mythos" || r.version >= 505 && r.family != "haiku"
}

// Adapt changes a prompt to what a model takes, if its name says which Claude it is. A version that
// is yet to come is taken for the latest. What this misses is mended when the model refuses it.
func Adapt(model string, p *conv.Prompt) []conv.Warning {
	r := releaseOf(model)
	if r.version == 0 {
		return nil
	}
	// Think and Arrange already write what came in another format as each model takes it.
	asSent := p.Native.In(conv.Messages)
	hasThinking := !rawjson.Absent(asSent.Get("thinking"))
	// With a token, the provider takes back the turn that it broke off.
	resumes := provider.Inner(asSent, "resumption").Text("token") != ""

	var warnings []conv.Warning
	for _, rule := range []struct {
		holds bool
		mend  adapt.Mend
	}{
		{r.upTo(305), adapt.WithoutReasoning},
		{!r.thinksBetweenTools(), adapt.ThinkingOff},
		{r.thinksBetweenTools(), adapt.ThinkBetweenTools},
		{r.alwaysThinks() && !r.thinksBetweenTools(), adapt.ThinkLeast},
		{r.version >= 407, adapt.ThinkByEffort},
		{r.thinksOnlyInBudget() && hasThinking, adapt.ThinkInBudget},

		{r.upTo(405) && r != release{"opus", 405} && asSent != nil, adapt.WithoutEffort},
		{r.upTo(405) && asSent != nil, adapt.EffortUpToHigh},
		{r.version == 406, adapt.WithoutExtraHigh},
		{r.version >= 500, adapt.EffortWithoutThinking},

		{r.version >= 501 && r.family != "haiku", adapt.AskForTool},
		{r.thinksInBudget(p), adapt.ForceWithoutThinking},

		{r.version >= 407, adapt.WithoutSampling},
		{adapt.AsksToThink(p), adapt.ThinkWithoutSampling},
		{r.version >= 401, adapt.WithoutTopP},
		{true, adapt.TemperatureUpToOne},

		{r.upTo(407) && asSent != nil, adapt.SystemFirst},
		{r.version >= 406 && !resumes, adapt.AskToContinue},
	} {
		if rule.holds {
			warnings = append(warnings, adapt.Apply(p, rule.mend)...)
		}
	}
	return warnings
}

// thinksInBudget reports whether a prompt will have the model think within a budget.
func (r release) thinksInBudget(p *conv.Prompt) bool {
	if !adapt.AsksToThink(p) {
		return false
	}
	hasBudget := p.Options.Reasoning != nil && p.Options.Reasoning.Budget > 0
	return r.upTo(405) || r.upTo(406) && hasBudget
}
