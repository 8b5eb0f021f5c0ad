package gate_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestSimulateListsTheDecisionsThatWouldChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	key, names := w.key(hr+"."+financial), map[string]string{}
	propose := func(name, tool, arguments string) {
		w.Advance(time.Second)
		names[w.propose(key, tool, arguments).ID] = name
	}
	const over = `forbid (principal, action, resource) when { context.arguments.amount > %d };`
	propose("old", financial, `{"amount":700}`)
	w.Advance(8 * 24 * time.Hour)
	w.policy("ceiling", fmt.Sprintf(over, 1000))
	propose("small", financial, `{"amount":20}`)
	propose("middling", financial, `{"amount":500.5,"note":"`+strings.Repeat("long ", 30_000)+`"}`)
	propose("large", financial, `{"amount":2e3}`)
	propose("not permitted", admin, `{"amount":700}`)
	w.Advance(time.Second)
	w.Model.Plays(use(hr, financial, `{"amount":600}`))
	names[w.actionOf(key, w.Chat(rig.Ask("Go.", w.hr.Entry()), key.header()...).Paused(1)[0].Approval.ID)] = "paused"

	records := len(w.Evidence(""))
	simulate := func(draft api.Draft) (lines []string) {
		result := rig.Manage[api.Simulation](w.Rig, http.MethodPost, "/policies/simulate", draft)
		for _, c := range result.Changes {
			lines = append(lines, fmt.Sprint(names[c.ActionID], ": ", c.From, " to ", c.To, c.Rules))
		}
		return append(lines, fmt.Sprint(result.Changed, " of ", result.Evaluated))
	}
	rig.Equal(t, "added", simulate(api.Draft{Cedar: fmt.Sprintf(over, 500)}),
		[]string{"paused: require_approval to deny[draft]", "middling: allow to deny[draft]", "2 of 4"})
	rig.Equal(t, "replaced, over a month", simulate(api.Draft{ID: "ceiling", Cedar: "@reviewer " + fmt.Sprintf(over, 650), Days: 30}),
		[]string{"large: deny to require_approval[ceiling]", "old: allow to require_approval[ceiling]", "2 of 5"})
	rig.Equal(t, "deleted", simulate(api.Draft{ID: "ceiling"}), []string{"large: deny to allow[]", "1 of 4"})
	rig.Equal(t, "records that simulating wrote", len(w.Evidence(""))-records, 0)
	w.atEveryDoor(key, financial, `{"amount":600}`, "allow")
}
