package gate_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func (w *world) exempt(rule, key string) api.Exemption {
	w.T.Helper()
	return rig.Manage[api.Exemption](w.Rig, http.MethodPost, "/exemptions", rig.Object{"rule": rule, "tool": key, "reason": "It is meant to."})
}

// POL-007 is in servers_test.go, and POL-009 in taint_test.go.
func TestEachBaselineRuleNamesItself(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent := w.agent(hr+"."+read, hr+"."+write, hr+"."+destructive)
	for _, name := range []string{"employees.promote", "Employees.get", read + " "} {
		unknown := w.propose(agent, name, employee)
		rig.Equal(t, name, append(unknown.Rules, verdict(unknown)), []string{"POL-001", "deny UNKNOWN_TOOL"})
	}
	w.atEveryDoor(agent, admin, employee, forbidden, "POL-003")
	for _, arguments := range []string{`{}`, `{"employee_id":7}`, `{"employee_id":"E-1","Employee_ID":"E-2"}`} {
		w.atEveryDoor(agent, read, arguments, "deny INVALID_ARGUMENTS", "POL-004")
	}
	w.atEveryDoor(agent, read, `{"employee_id":"`+awsKey+`"}`, "deny SECRET_IN_ARGUMENTS", "POL-005")
	w.atEveryDoor(agent, destructive, employee, highRisk, "POL-008")
	w.atEveryDoor(agent, destructive, `{"note":"`+awsKey+`"}`, "deny SECRET_IN_ARGUMENTS", "POL-005")

	w.PatchTool(hr+"."+write, rig.Object{"privilege_class": "admin"})
	w.atEveryDoor(agent, write, employee, highRisk, "POL-008")
	w.PatchServer(hr, rig.Object{"trust_state": "unsigned"})
	w.atEveryDoor(agent, write, employee, untrusted, "POL-006")
	w.PatchTool(hr+"."+read, rig.Object{"blocked": true})
	w.atEveryDoor(agent, read, employee, contained, "POL-002")

	rig.Manage[api.Tool](w.Rig, http.MethodDelete, "/tools/"+w.Tool(hr+"."+write).ID, nil)
	rig.Equal(t, "a deleted tool", verdict(w.propose(agent, write, employee)), "deny UNKNOWN_TOOL")
}

func TestAnExemptionLiftsOneRuleForOneTool(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent, withKey := w.agent(hr+".*"), `{"employee_id":"`+awsKey+`"}`
	w.exempt("POL-005", hr+"."+read)
	deleting := w.exempt("POL-008", hr+"."+destructive)
	w.atEveryDoor(agent, read, withKey, "allow")
	w.atEveryDoor(agent, destructive, employee, "allow")
	w.atEveryDoor(agent, destructive, withKey, "deny SECRET_IN_ARGUMENTS")
	w.atEveryDoor(agent, financial, employee, highRisk)

	namesake := w.NewServer("namesake", rig.ServerOptions{}, hrTools()...)
	w.Model.Plays(use(hr, read, withKey))
	for _, entry := range []rig.Object{unasked(namesake, rig.Object{"name": hr}), unasked(w.hr, rig.Object{"url": w.hr.URL + "?x"})} {
		rig.Equal(t, "under the same key elsewhere", w.Chat(rig.Ask("Go.", entry)).OK().Outcomes(), []string{read + " denied SECRET_IN_ARGUMENTS"})
	}
	rig.Manage[api.Exemption](w.Rig, http.MethodDelete, "/exemptions/"+deleting.ID, nil)
	w.atEveryDoor(agent, destructive, employee, highRisk)
	rig.Lacks(t, "what is stored", w.Storage.Written(), awsKey)
}

func TestAPolicyDeniesAsksOrWatches(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	key := w.key()
	const updating = `forbid (principal, action, resource == Tool::"hr-records.employees.update")`
	w.policy("ask", `@reviewer `+updating+` when { context.arguments has department };`)
	w.policy("deny", `@message("Nobody moves to Sales.") `+updating+` when { context.arguments has department && context.arguments.department == "Sales" };`)
	w.policy("watch", `@monitor `+updating+`;`)
	w.policy("watch-broken", `@monitor `+updating+` when { context.arguments.missing > 1 };`)

	for _, action := range w.atEveryDoor(key, write, employee, "allow") {
		rig.Equal(t, "monitored", action.Monitored, []string{"watch", "watch-broken"})
	}
	rig.Equal(t, "monitored, in evidence", w.Evidence("action.decided")[0].Call.Monitored, []string{"watch", "watch-broken"})
	w.atEveryDoor(key, write, `{"employee_id":"E-1","department":"Finance"}`, "require_approval POLICY_REQUIRES_REVIEW", "ask")
	const toSales = `{"employee_id":"E-1","department":"Sales"}`
	w.atEveryDoor(key, write, toSales, "deny POLICY_DENIED", "deny")
	rig.Equal(t, "what an agent is told", w.propose(key, write, toSales).Messages, []string{"Nobody moves to Sales."})
	rig.Contains(t, "what a model is told", w.Model.Last().Results()[0], "Nobody moves to Sales.")
}

func TestACallersYesDoesNotReplaceAReviewers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent := w.agent(hr + ".*")
	w.Model.Plays(use(hr, destructive, employee))
	ask := rig.Ask("Go.", w.hr.Entry())
	call := w.Chat(ask, agent.header()...).Paused(1)[0]
	rig.Equal(t, "approver", call.Approval.Approver, "reviewer")
	yes := ask.Then(rig.Approve(call.ID, true))
	rig.Equal(t, "the pause, again", w.Chat(yes, agent.header()...).Paused(1)[0], call)
	rig.Equal(t, "calls before the review", w.hr.Calls(), nil)
	w.review(call.Approval.ID, true)
	rig.Equal(t, "outcomes", w.Chat(yes, agent.header()...).OK().Outcomes(), []string{destructive + " ok"})
}

func TestEachDecisionNamesItsPolicyVersion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	w.secondInstance()
	key := w.key()
	check := func(want string, version int) {
		t.Helper()
		for _, action := range w.atEveryDoor(key, read, employee, want) {
			rig.Equal(t, "version", action.PolicyVersion, version)
		}
		records := w.Evidence("action.decided")
		rig.Equal(t, "version in evidence", records[len(records)-1].Call.PolicyVersion, version)
	}
	check("allow", 0)
	w.policy("freeze", `forbid (principal, action, resource);`)
	check("deny POLICY_DENIED", 1)
	w.policy("freeze", `forbid (principal is Agent, action, resource);`)
	check("allow", 2)
	w.exempt("POL-005", hr+"."+read)
	check("allow", 3)
}

func TestPoliciesSeeWhoAsksForWhat(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent := w.agent(hr + ".*")
	w.policy("facts", `forbid (principal == Agent::"`+agent.id+`", action, resource in Server::"hr-records") when {
		principal.name == "HR agent" && principal.environment == "production" && context.end_user == "ana" &&
		context.tool.target_type == "mcp_tool" && context.tool.mcp_trust_state == "approved" && context.tool.privilege_class == "read" &&
		(context.door == "actions" && context.operation == "export" && context.target == "hr://all" ||
		 context.door == "chat" && context.operation == "invoke" && context.target == "")
	};`)
	body := rig.Object{"tool": hr + "." + read, "parameters": rig.Object{"employee_id": "E-1"}, "operation": "export", "target": "hr://all", "user": "ana"}
	rig.Equal(t, "an action", verdict(w.decode(w.post(agent, "", body.JSON()))), "deny POLICY_DENIED")
	w.Model.Plays(use("people", read, employee))
	ask := rig.Ask("Go.", w.hr.Entry(rig.Object{"name": "people"})).With(rig.Object{"user": "ana"})
	rig.Equal(t, "a chat that calls the server something else", w.Chat(ask, agent.header()...).Outcomes(), []string{read + " denied POLICY_DENIED"})
	w.atEveryDoor(agent, read, employee, "allow")
}

func TestACeilingHoldsHoweverTheAmountIsWritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	key := w.key()
	w.policy("ceiling", `forbid (principal, action, resource == Tool::"hr-records.refunds.create") when { context.arguments.amount > 500 };`)
	for want, amounts := range map[string][]string{
		"allow":              {`500`, `500.0`, `499.99`, `5e2`, `5000E-1`, `-900`, `1e-400`, `-1e308`},
		"deny POLICY_DENIED": {`501`, `500.01`, `500.00000000000000000001`, `5.001e2`, `1E+3`, `18446744073709551617`, `1e400`},
		"deny POLICY_ERROR":  {`"900"`, `[900]`, `{"value":900}`, `true`, `null`, `1,"Amount":900`},
	} {
		for _, amount := range amounts {
			w.atEveryDoor(key, financial, `{"amount":`+amount+`}`, want)
		}
	}
	w.atEveryDoor(key, financial, `{"AMOUNT":900}`, "deny POLICY_ERROR", "ceiling")
	w.atEveryDoor(key, financial, `{"\u0061mount":900}`, "deny POLICY_DENIED", "ceiling")
	w.atEveryDoor(key, admin, `{"amount":"all"}`, "allow")

	w.policy("ceiling", `@reviewer forbid (principal, action, resource) when { context.arguments has amount && context.arguments.amount > 500 };`)
	w.atEveryDoor(key, financial, `{}`, "allow")
	w.atEveryDoor(key, financial, `{"Amount":900}`, "deny POLICY_ERROR", "ceiling")
}

func TestSecretsAndPersonalDataInArguments(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent := w.agent(hr + ".*")
	const card = "4111 1111 1111 1111"
	w.policy("cards", `forbid (principal, action, resource) when { context.personal_data.contains("payment_card") };`)
	for _, note := range []string{`["` + awsKey + `"]`, `"\u0041` + awsKey[1:] + `"`, `"my token is ` + agent.secret + `"`} {
		w.atEveryDoor(agent, write, `{"employee_id":"E-1","note":`+note+`}`, "deny SECRET_IN_ARGUMENTS")
	}
	for _, action := range w.atEveryDoor(agent, write, `{"employee_id":"E-1","note":"card `+card+`","password":"hunter2"}`, "deny POLICY_DENIED", "cards") {
		rig.Equal(t, "the arguments as kept", string(action.Parameters), `{"employee_id":"E-1","note":"card [redacted]","password":"[redacted]"}`)
	}
	w.atEveryDoor(agent, write, `{"employee_id":"ana@example.com"}`, "allow")

	for _, field := range []string{"tool", "operation", "target", "justification"} {
		w.post(agent, "", rig.Object{"tool": hr + "." + read, "parameters": rig.Object{"employee_id": "E-1"}}.With(rig.Object{field: "use " + awsKey}).JSON()).OK()
	}
	rig.Lacks(t, "rows and logs", w.Storage.Written()+w.Logs(), awsKey[1:], agent.secret[35:87], card, "hunter2")
}
