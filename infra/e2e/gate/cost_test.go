package gate_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/ids"
)

func TestAnActionIsThreeRoundTrips(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cold            bool
		tool, arguments string
		want            string
	}{
		"warm":     {false, write, employee, "allow"},
		"cold":     {true, write, employee, "allow"},
		"denied":   {true, write, `{}`, "deny INVALID_ARGUMENTS"},
		"unknown":  {true, "nothing", employee, "deny UNKNOWN_TOOL"},
		"reviewed": {true, destructive, employee, highRisk},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, api.TrustApproved)
			agent := w.agent(hr + ".*")
			w.policy("harmless", `forbid (principal is Key, action, resource);`)
			w.propose(agent, write, employee)
			trips := w.Storage.TripsInSequence(3, func() {
				if c.cold {
					w.Restart()
				}
				w.Jobs.Close() // Notifying is another function's work.
				action := w.propose(agent, c.tool, c.arguments, "Idempotency-Key", ids.Random())
				rig.Equal(t, "decision", verdict(action), c.want)
			})
			rig.Equal(t, "round trips in sequence", trips, 3)
		})
	}
}

func TestAnAgentsChatWithARegisteredServerIsSixRoundTrips(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent := w.agent(hr + ".*")
	w.policy("harmless", `forbid (principal is Key, action, resource);`)
	w.PutSecret("hr", "from-the-vault", w.hr.URL)
	w.PatchServer(hr, rig.Object{"vault_secret": "hr"})
	entry := rig.Object{"name": hr}
	w.outcome(agent, entry, read)
	trips := w.Storage.TripsInSequence(6, func() { rig.Equal(t, "outcome", w.outcome(agent, entry, read), "ok") })
	rig.Equal(t, "round trips in sequence", trips, 6)
}
