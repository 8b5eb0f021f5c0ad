package gate_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// A door puts one call of an HR tool to the gate, asking for no approval of its own.
type door struct {
	name string
	runs bool // The gateway makes the calls that it allows.
	// reviewsKeys says that POL-008 holds a key to a reviewer, as it does an agent at every door.
	reviewsKeys bool
	// send returns the decision that the caller was told, and the id of the action.
	send func(w *world, by principal, tool, arguments string) (decision, action string)
}

// Every test that uses atEveryDoor or decide covers a door that is added here.
var doors = []door{
	{name: "actions", send: func(w *world, by principal, tool, arguments string) (string, string) {
		action := w.propose(by, tool, arguments)
		return action.Decision, action.ID
	}},
	{name: "chat", runs: true, send: func(w *world, by principal, tool, arguments string) (string, string) {
		w.Model.Plays(use(hr, tool, arguments))
		reply := w.Chat(rig.Ask("Go.", unasked(w.hr)), by.header()...).OK()
		if reply.Finish == "tool_calls" {
			return "require_approval", w.actionOf(by, reply.Paused(1)[0].Approval.ID)
		}
		call := reply.ServerCalls[0]
		return map[string]string{"ok": "allow", "denied": "deny"}[call.Status], call.ID
	}},
	{name: "mcp", runs: true, reviewsKeys: true, send: func(w *world, by principal, tool, arguments string) (string, string) {
		action := w.CallMCP(by.secret, hr+"."+tool, arguments).Meta.Action
		return action.Decision, action.ID
	}},
}

func (w *world) actionOf(by principal, approval string) string {
	w.T.Helper()
	client := api.Client{URL: w.URL, Key: by.secret, HTTP: w.Admin.HTTP}
	return rig.Must(api.Send[api.Approval](w.T.Context(), client, http.MethodGet, "/approvals/"+approval, nil))(w.T).ActionID
}

// decide returns the action as it is recorded. That is what the caller was told, and the tool has run only if it is allowed.
func (d door) decide(w *world, by principal, tool, arguments string) api.Action {
	w.T.Helper()
	before, what := len(w.hr.Calls()), fmt.Sprintf("%s %.100s through %s: ", tool, arguments, d.name)
	told, id := d.send(w, by, tool, arguments)
	action := w.poll(by, id)
	rig.Equal(w.T, what+"decision and door", []string{action.Decision, action.Door}, []string{told, d.name})
	var want []string
	if d.runs && told == "allow" {
		want = []string{tool + " " + arguments}
	}
	rig.Equal(w.T, what+"calls received", w.hr.Calls()[before:], want)
	return action
}

// atEveryDoor holds each door to one verdict, and to the rules if any are given.
func (w *world) atEveryDoor(by principal, tool, arguments, want string, rules ...string) (actions []api.Action) {
	w.T.Helper()
	for _, d := range doors {
		action, what := d.decide(w, by, tool, arguments), fmt.Sprintf("%s %.100s through %s", tool, arguments, d.name)
		want := want
		if d.reviewsKeys && want == "allow" && slices.Contains([]string{destructive, financial, admin}, tool) && strings.HasPrefix(by.id, "key_") {
			want = highRisk
		}
		if rig.Equal(w.T, what, verdict(action), want); rules != nil {
			rig.Equal(w.T, what+": rules", action.Rules, rules)
		}
		actions = append(actions, action)
	}
	return actions
}

func TestEveryDoorGivesTheSameDecision(t *testing.T) {
	t.Parallel()
	tools := [...]string{read, write, destructive, financial, admin}
	classes := [...]string{"read", "write", "destructive", "financial", "admin"}
	type row [len(tools)]string
	var (
		all       = row{"allow", "allow", "allow", "allow", "allow"}
		reviewed  = row{"allow", "allow", highRisk, highRisk, highRisk}
		onlyReads = row{"allow", untrusted, untrusted, untrusted, untrusted}
		none      = row{forbidden, forbidden, forbidden, forbidden, forbidden}
	)
	for trust, want := range map[api.TrustState]map[string]row{
		api.TrustApproved:    {"permitted key": all, "permitted agent": reviewed, "other key": none, "other agent": none},
		api.TrustUnknown:     {"permitted key": onlyReads, "permitted agent": onlyReads, "other key": none, "other agent": none},
		api.TrustUnsigned:    {"permitted key": onlyReads, "permitted agent": onlyReads, "other key": none, "other agent": none},
		api.TrustQuarantined: {"permitted key": onlyReads, "permitted agent": onlyReads, "other key": none, "other agent": none},
	} {
		t.Run(string(trust), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, trust)
			for who, by := range map[string]principal{
				"permitted key": w.key(hr + ".*"), "permitted agent": w.agent(hr + ".*"), "other key": w.key("mail.*"), "other agent": w.agent("mail.*"),
			} {
				for _, d := range doors {
					expected := want[who]
					if d.reviewsKeys {
						expected = want[strings.Replace(who, "key", "agent", 1)]
					}
					for i, tool := range tools {
						action := d.decide(w, by, tool, employee)
						rig.Equal(t, fmt.Sprintf("%s, %s, through %s", who, tool, d.name),
							[]string{verdict(action), action.Class, action.TrustState, action.Principal, action.Tool},
							[]string{expected[i], classes[i], string(trust), by.id, hr + "." + tool})
					}
				}
			}
		})
	}
}

func TestAPrivilegedToolFollowsItsServersReview(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustUnknown)
	agent := w.agent(hr+"."+read, hr+"."+write)
	transfer := []byte(`{
		"tool": "hr-records.employees.update", "operation": "invoke", "target": "hr://employees/E-1042",
		"parameters": {"employee_id": "E-1042", "department": "Finance"}, "justification": "Transfer approved by HR ticket HR-5521"
	}`)
	check := func(stage, want string) {
		t.Helper()
		rig.Equal(t, stage, verdict(w.decode(w.post(agent, "", transfer, "Idempotency-Key", stage))), want)
		w.atEveryDoor(agent, write, employee, want)
		w.atEveryDoor(agent, read, employee, "allow")
	}
	check("discovered", untrusted)
	w.PatchServer(hr, rig.Object{"trust_state": "approved"})
	check("approved", "allow")
	w.hr.Add(rig.Tool{Name: destructive, Description: "Delete an employee, and their pension."})
	w.Discover(w.integration)
	check("changed", untrusted)
}
