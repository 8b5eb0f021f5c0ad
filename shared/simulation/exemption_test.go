package simulation

import (
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/history"
	"toolgate/shared/policy"
	"toolgate/shared/registry"
)

func TestAnExemptionLiftsNothingForAHeldDefinition(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		trust        api.TrustState
		held, lifted bool
	}{
		{api.TrustUnknown, false, true},
		{api.TrustUnknown, true, false},
		{api.TrustApproved, true, true}, // The call came before the change.
	} {
		action := history.Action{PolicyInput: &policy.Input{Tool: policy.Tool{Key: "web.fetch", Trust: string(c.trust)}}}
		tool := registry.Tool{Tool: api.Tool{Key: "web.fetch", Held: c.held}}
		exemption := Exemption{Rule: "POL-010", Tool: &tool}
		if lifted := exemption.rulesLifted(&action) != nil; lifted != c.lifted {
			t.Errorf("%+v: lifted is %v", c, lifted)
		}
	}
}
