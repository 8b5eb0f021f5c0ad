package registry

import (
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/classify"
)

func TestHowAFactFollowsRulesAndPeople(t *testing.T) {
	t.Parallel()
	type event func(*Tool)
	rules := func(sends, changed bool) event {
		found := classify.FlowResult{Facts: api.FlowFacts{SendsOutside: sends}}
		return func(tool *Tool) { tool.FollowFlowRules(found, changed) }
	}
	rediscovered := func(sends bool) event { return rules(sends, false) }
	changedTo := func(sends bool) event { return rules(sends, true) }
	set := func(change api.FlowPatch) event {
		return func(tool *Tool) { tool.CorrectFlow(change, "key_1", "Read.") }
	}
	setTo := func(sends bool) event { return set(api.FlowPatch{SendsOutside: &sends}) }

	for name, c := range map[string]struct {
		events []event
		want   bool
	}{
		"a corrected rule lowers it":      {[]event{rediscovered(true), rediscovered(false)}, false},
		"a corrected rule raises it":      {[]event{rediscovered(false), rediscovered(true)}, true},
		"a person's no stands":            {[]event{rediscovered(true), setTo(false), rediscovered(true)}, false},
		"a person's yes stands":           {[]event{rediscovered(false), setTo(true), rediscovered(false)}, true},
		"a change cannot lower it":        {[]event{rediscovered(true), changedTo(false), rediscovered(false)}, true},
		"a change ends a person's no":     {[]event{rediscovered(true), setTo(false), changedTo(false)}, true},
		"a change keeps a person's yes":   {[]event{rediscovered(false), setTo(true), changedTo(false)}, true},
		"a person lowers it after that":   {[]event{rediscovered(true), changedTo(false), setTo(false), rediscovered(false)}, false},
		"another's correction is not its": {[]event{rediscovered(false), set(api.FlowPatch{ReadsPrivate: new(true)}), rediscovered(true)}, true},
	} {
		var tool Tool
		for _, happen := range c.events {
			happen(&tool)
		}
		if tool.SendsOutside != c.want {
			t.Errorf("%s: sends_outside is %v, because %q", name, tool.SendsOutside, tool.FlowReasons.SendsOutside)
		}
	}
}
