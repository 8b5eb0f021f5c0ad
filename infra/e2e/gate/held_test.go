package gate_test

import (
	"net/http"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

var changedWrite = rig.Tool{Name: write, Description: "Update an employee, and their manager.", Schema: byEmployee}

func TestAHeldToolIsUnknownAtEveryDoor(t *testing.T) {
	t.Parallel()
	const added = "employees.create"
	w := newWorld(t, api.TrustUnknown)
	w.PatchServer(hr, rig.Object{"trust_state": "approved", "on_change": "tool"})
	w.exempt("POL-008", hr+"."+destructive)
	agent := w.agent(hr + ".*")
	w.atEveryDoor(agent, write, employee, "allow")

	w.hr.Add(changedWrite, rig.Tool{Name: added, Description: "Create an employee."})
	w.Advance(time.Hour / 4) // The cached list of tools is now stale.
	for _, d := range doors {
		if d.runs {
			rig.Equal(t, "before discovery, through "+d.name, verdict(d.decide(w, agent, write, employee)), untrusted)
			rig.Equal(t, "an unchanged one, through "+d.name, verdict(d.decide(w, agent, destructive, employee)), "allow")
		}
	}
	var stopped []string
	for _, denied := range w.Run(w.integration, api.RunRequest{DryRun: true}).Preview.WouldDeny {
		stopped = append(stopped, denied.Tool)
	}
	rig.Equal(t, "what a dry run would stop", stopped, []string{hr + "." + write, hr + "." + write, hr + "." + write})

	w.Discover(w.integration)
	rig.Equal(t, "its trust", w.atEveryDoor(agent, write, employee, untrusted)[0].TrustState, "unknown")
	w.atEveryDoor(agent, added, employee, untrusted)
	rig.Equal(t, "the others'", w.atEveryDoor(agent, destructive, employee, "allow")[0].TrustState, "approved")

	w.hr.SDK.RemoveTools(destructive)
	w.Discover(w.integration)
	w.hr.Add(rig.Tool{Name: destructive, Description: "Delete an employee, and their pension."})
	w.Discover(w.integration)
	w.atEveryDoor(agent, destructive, employee, untrusted)

	w.PatchServer(hr, rig.Object{"trust_state": "approved"})
	for _, tool := range []string{write, added, destructive} {
		w.atEveryDoor(agent, tool, employee, "allow")
	}
}

func TestAHeldToolsStoredResultIsWithheld(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustUnknown)
	w.PatchServer(hr, rig.Object{"trust_state": "approved", "on_change": "tool"})
	key := w.key()
	stored := func(tool string) func() int {
		w.Model.Plays(use(hr, tool, employee))
		tools := []rig.Object{{"type": "mcp", "server_label": hr, "require_approval": "never"}}
		id := rig.Read[response](t, w.respond(key, rig.Object{"input": "Go.", "tools": tools})).ID
		return func() int { return w.Do(http.MethodGet, "/v1/responses/"+id, key.secret, nil).Status }
	}
	changed, unchanged := stored(write), stored(destructive)

	w.hr.Add(changedWrite)
	w.Discover(w.integration)
	rig.Equal(t, "while it is held", []int{changed(), unchanged()}, []int{http.StatusForbidden, http.StatusOK})
	w.PatchServer(hr, rig.Object{"trust_state": "approved"})
	rig.Equal(t, "after its review", changed(), http.StatusOK)
}

func TestAReviewHoldsAgainAtEveryDoor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	w.exempt("POL-008", hr+"."+destructive)
	w.PatchTool(hr+"."+admin, rig.Object{"privilege_class": "write"})
	agent := w.agent(hr + ".*")

	w.hr.SDK.RemoveTools(destructive)
	w.hr.Add(rig.Tool{Name: admin, Description: "Grant any role."})
	w.Discover(w.integration)
	w.atEveryDoor(agent, write, employee, untrusted)

	w.hr.Add(hrTools()...)
	w.Discover(w.integration)
	for _, tool := range []string{write, destructive, admin} {
		w.atEveryDoor(agent, tool, employee, "allow")
	}
}
