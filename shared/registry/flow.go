package registry

import (
	"context"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

const flowHeldOver = "it did before it changed, and that stands until it is corrected"

// HasFlow reports whether the row has its flow facts. One that was stored in format 1 has none until it is
// brought up to date, and they must then be derived from its definition.
func (t *Tool) HasFlow() bool { return t.RuleFlow != nil }

// A flowFact points at one of a tool's three facts.
type flowFact struct {
	holds     *bool
	reason    *string
	corrected *bool
}

func (t *Tool) flowFacts() [3]flowFact { return pointAt(&t.FlowFacts, &t.FlowReasons, &t.Corrected) }

func pointAt(facts *api.FlowFacts, reasons *api.FlowReasons, corrected *api.FlowFacts) [3]flowFact {
	return [3]flowFact{
		{&facts.ReadsOutside, &reasons.ReadsOutside, &corrected.ReadsOutside},
		{&facts.ReadsPrivate, &reasons.ReadsPrivate, &corrected.ReadsPrivate},
		{&facts.SendsOutside, &reasons.SendsOutside, &corrected.SendsOutside},
	}
}

// inOrder lists facts as flowFacts does.
func inOrder(f *api.FlowFacts) [3]bool {
	if f == nil {
		return [3]bool{}
	}
	return [3]bool{f.ReadsOutside, f.ReadsPrivate, f.SendsOutside}
}

// FollowFlowRules gives a tool the facts that the rules find in its definition. A person's correction stands
// until the definition changes. From then on a fact can only rise, until a person sets it again.
func (t *Tool) FollowFlowRules(rules classify.FlowResult, changed bool) {
	found, foundBefore := inOrder(&rules.Facts), inOrder(t.RuleFlow)
	reasons := [3]string{rules.Reasons.ReadsOutside, rules.Reasons.ReadsPrivate, rules.Reasons.SendsOutside}
	if changed {
		t.Corrected, t.FlowSetBy = api.FlowFacts{}, ""
	}
	for i, fact := range t.flowFacts() {
		if *fact.corrected {
			continue
		}
		// In an unchanged definition, a fact that only the rules gave goes when they no longer give it.
		heldOver := *fact.holds && !foundBefore[i]
		if changed {
			heldOver = *fact.holds || foundBefore[i]
		}
		*fact.holds, *fact.reason = found[i], reasons[i]
		if heldOver && !found[i] {
			*fact.holds, *fact.reason = true, flowHeldOver
		}
	}
	t.RuleFlow = &rules.Facts
}

// CorrectFlow sets the facts that a person has given. The tool must have its facts already.
func (t *Tool) CorrectFlow(change api.FlowPatch, by, reason string) {
	given := [3]*bool{change.ReadsOutside, change.ReadsPrivate, change.SendsOutside}
	for i, fact := range t.flowFacts() {
		if given[i] != nil {
			*fact.holds, *fact.reason, *fact.corrected = *given[i], "it was corrected: "+reason, true
			t.FlowSetBy = by
		}
	}
}

// EnsureFlow gives a tool that has no flow facts those of its stored definition.
func (t *Tool) EnsureFlow(definition rawjson.Object) {
	if t.HasFlow() {
		return
	}
	schema := definition.Get("inputSchema")
	if rawjson.Absent(schema) {
		schema = rawjson.Value("{}")
	}
	t.FollowFlowRules(classify.Flow(t.Name, definition.Text("description"), schema), false)
}

// LoadMissingFlow is EnsureFlow for tools whose definitions are not at hand. It stores nothing.
func LoadMissingFlow(ctx context.Context, store *table.Store, org string, tools ...*Tool) error {
	var lacking []*Tool
	var rows []*api.Tool
	for _, tool := range tools {
		if !tool.HasFlow() {
			lacking, rows = append(lacking, tool), append(rows, &tool.Tool)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	definitions, err := Definitions(ctx, store, org, rows...)
	for i, definition := range definitions {
		lacking[i].EnsureFlow(definition)
	}
	return err
}
