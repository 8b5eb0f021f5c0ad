package gate

import (
	"toolgate/shared/api"
	"toolgate/shared/policy"
)

// Doubts returns the enforced rules that may or may not apply to a past call, because its record lacks what they
// read. The decision is the one without them. A denial has none, since no further rule could change it.
func (d *Decision) Doubts() []policy.Doubt {
	if d.facts.past == nil || d.Verdict == api.Deny {
		return nil
	}
	var doubts []policy.Doubt
	collect := func(in policy.Input) {
		for _, doubt := range d.facts.policies.set.Doubts(in) {
			if !doubt.Monitor {
				doubts = appendNew(doubts, doubt)
			}
		}
	}
	in := *d.policyInput
	collect(in)
	for _, prefix := range d.Tool.otherPrefixes {
		in.Tool.Server, in.Tool.Key = prefix, toolKey(prefix, in.Tool.Name)
		collect(in)
	}
	return doubts
}

// SameInput reports whether the policies saw the same tool and principal in two decisions of one past call.
// Those are all that an inventory can change.
func (d *Decision) SameInput(other *Decision) bool {
	a, b := d.policyInput, other.policyInput
	if a == nil || b == nil {
		return false
	}
	return a.Tool == b.Tool && a.Principal.Name == b.Principal.Name && a.Principal.Owner == b.Principal.Owner &&
		a.Principal.Environment == b.Principal.Environment && d.facts.tool.digest == other.facts.tool.digest
}

// UncheckedSchema returns the schema that a past call's arguments were not held to, because
// some of them are redacted. It is "" if they were, or if the tool has no stored schema.
func (d *Decision) UncheckedSchema() string {
	f := d.facts
	if f.past == nil || f.tool.definition == nil || pastCallCanBeValidated(f) {
		return ""
	}
	return string(f.tool.definition.InputSchema)
}

// forRecord returns the policies as they are applied to a past call.
func (p *Policies) forRecord(gaps policy.Gaps) *Policies {
	forRecord := *p
	forRecord.set = p.set.ForRecord(gaps)
	return &forRecord
}
