package gate_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func trace(a api.Action) string {
	var steps []string
	for _, step := range a.Trace {
		steps = append(steps, step.Name+":"+step.Result)
	}
	return strings.Join(steps, " ")
}

func TestTheTraceNamesTheStepThatDecided(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent := w.agent(hr+"."+read, hr+"."+destructive)
	const start = "authenticate:pass replay:pass "
	for _, c := range [][3]string{
		{read, employee, "resolve:pass containment:pass permission:pass validate:pass inspect:pass policy:pass approval:pass"},
		{"nothing", employee, "resolve:deny containment:skipped permission:skipped validate:skipped inspect:skipped policy:skipped approval:skipped"},
		{write, employee, "resolve:pass containment:pass permission:deny validate:skipped inspect:skipped policy:skipped approval:skipped"},
		{read, `{}`, "resolve:pass containment:pass permission:pass validate:deny inspect:skipped policy:skipped approval:skipped"},
		{destructive, employee, "resolve:pass containment:pass permission:pass validate:pass inspect:pass policy:require_approval approval:require_approval"},
	} {
		action := w.propose(agent, c[0], c[1])
		rig.Equal(t, c[0]+" "+c[1], trace(action), start+c[2]+" evidence:recorded")
		rig.Equal(t, "as it is read later", w.poll(agent, action.ID).Ruling, action.Ruling)
		rig.Equal(t, "messages", len(action.Messages), len(action.ReasonCodes))
		var recorded []string
		for _, record := range w.Evidence("action.decided") {
			if record.ID == action.EvidenceID {
				recorded = []string{record.Subject, record.Principal, record.Call.Decision}
			}
		}
		rig.Equal(t, "its evidence", recorded, []string{action.ID, agent.id, action.Decision})
	}
	rig.Equal(t, "calls that the gateway made", w.hr.Calls(), nil)
}

func TestAProposalThatCannotBeReadIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	key := w.key()
	for body, code := range map[string]string{
		``:                        "invalid_request",
		`{}`:                      "invalid_request",
		`{"tool":"a.b","args":1}`: "invalid_request",
		`{"tool":"a.b","Parameters":{"amount":900}}`:            "invalid_request",
		`{"tool":"a.b","tool":"c.d"}`:                           "invalid_json",
		`{"tool":"a.b","parameters":{"amount":1,"amount":900}}`: "invalid_json",
		`{"tool":"a.b","parameters":{"amount":1e9999}}`:         "invalid_json",
	} {
		w.post(key, "", []byte(body)).Fails(http.StatusBadRequest, code)
	}
	w.post(principal{secret: w.App.Secret}, "", proposal(read, employee)).Fails(http.StatusForbidden, "permission_denied")
	w.post(principal{secret: key.secret[:len(key.secret)-26] + strings.Repeat("a", 26)}, "", proposal(read, employee)).Fails(http.StatusUnauthorized, "invalid_api_key")
	rig.Equal(t, "decisions", len(w.Evidence("action.")), 0)

	rig.Equal(t, "no parameters", verdict(w.decode(w.post(key, "", []byte(`{"tool":"hr-records.roles.grant"}`)))), "allow")
	rig.Equal(t, "a list", verdict(w.propose(key, admin, `[1]`)), "deny INVALID_ARGUMENTS")
}

func TestAnIdempotencyKeyStandsForOneAction(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent, once := w.agent(hr+".*"), []string{"Idempotency-Key", "crm-update-7f3c"}
	first := w.propose(agent, write, `{"employee_id":"E-1","department":"Finance"}`, once...)
	w.Restart()
	renewed := principal{agent.id, w.token(agent.id, api.TokenSpec{}).Token}
	rig.Equal(t, "the same body, laid out differently", w.propose(renewed, write, `{ "department":"Finance", "employee_id":"E-1" }`, once...), first)
	rig.Equal(t, "records", len(w.Evidence("action.")), 1)

	for _, other := range []string{
		string(proposal(write, `{"employee_id":"E-2","department":"Finance"}`)),
		string(proposal(read, `{"employee_id":"E-1","department":"Finance"}`)),
		`{"tool":"hr-records.employees.update","target":"hr://all","parameters":{"employee_id":"E-1","department":"Finance"}}`,
	} {
		w.post(agent, "", []byte(other), once...).Fails(http.StatusConflict, "idempotency_conflict")
	}
	w.propose(agent, admin, `{"n":9007199254740992}`, "Idempotency-Key", "large")
	w.post(agent, "", proposal(admin, `{"n":9007199254740993}`), "Idempotency-Key", "large").Fails(http.StatusConflict, "idempotency_conflict")

	rig.Equal(t, "another principal shares the action", w.propose(w.key(), read, employee, once...).ID == first.ID, false)
	forAna := w.decode(w.post(agent, "", []byte(`{"tool":"hr-records.roles.grant","user":"ana"}`), once...))
	rig.Equal(t, "another end user's action", forAna.EndUser, "ana")
}

func TestConcurrentProposalsMakeOneActionAndOneApproval(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent := w.agent(hr + ".*")
	seen := map[string]bool{}
	for _, reply := range together(10, func() *rig.Reply { return w.post(agent, "", proposal(destructive, employee), "Idempotency-Key", "k") }) {
		action := w.decode(reply)
		seen[action.ID+*action.ApprovalID+verdict(action)] = true
	}
	rig.Equal(t, "answers, records and approvals", []int{len(seen), len(w.Evidence("action.")), len(rig.All[api.Approval](w.Rig, "/approvals"))}, []int{1, 1, 1})
}

func TestARepeatIsNeverMoreLenientThanEitherDecision(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustUnknown)
	agent := w.agent(hr + ".*")
	denied := w.propose(agent, write, employee, "Idempotency-Key", "early")
	w.PatchServer(hr, rig.Object{"trust_state": "approved"})
	rig.Equal(t, "a denial stands", w.propose(agent, write, employee, "Idempotency-Key", "early").Ruling, denied.Ruling)

	allowed := w.propose(agent, write, employee, "Idempotency-Key", "later")
	w.report(agent, allowed.ID, "ok").OK()
	w.policy("second-person", `@reviewer forbid (principal, action, resource);`)
	again := w.propose(agent, write, employee, "Idempotency-Key", "later")
	rig.Equal(t, "an allow that now needs a reviewer", []string{again.ID, verdict(again), again.Status}, []string{allowed.ID, "deny POLICY_REQUIRES_REVIEW DECISION_CHANGED", "ok"})
	rig.Equal(t, "its evidence", w.Evidence("action.replay_denied")[0].ID, again.EvidenceID)
}

func TestAnApprovalIsPolledClaimedOnceAndReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent := w.agent(hr + ".*")
	asked := w.propose(agent, financial, `{"amount":9007199254740993}`)
	state := func() string { return w.poll(agent, asked.ID).ApprovalState }
	rig.Equal(t, "asked", []string{verdict(asked), asked.ApprovalState, state()}, []string{highRisk, "pending", "pending"})
	w.claim(agent, asked.ID).Fails(http.StatusConflict, "approval_pending")
	w.report(agent, asked.ID, "ok").Fails(http.StatusConflict, "not_allowed")
	rig.Equal(t, "what the reviewer sees", string(rig.All[api.Approval](w.Rig, "/approvals")[0].Arguments), `{"amount":9007199254740993}`)

	w.review(*asked.ApprovalID, true)
	rig.Equal(t, "reviewed", state(), "approved")
	w.report(agent, asked.ID, "ok").Fails(http.StatusConflict, "not_allowed")
	var verdicts []string
	for _, reply := range together(10, func() *rig.Reply { return w.claim(agent, asked.ID) }) {
		if reply.Error == nil {
			verdicts = append(verdicts, verdict(w.decode(reply)))
		} else {
			reply.Fails(http.StatusConflict, "already_claimed")
		}
	}
	rig.Equal(t, "claims that won", verdicts, []string{"allow"})
	polled := w.poll(agent, asked.ID)
	rig.Equal(t, "claimed", []string{polled.Decision, polled.Claim.Decision, polled.ApprovalState}, []string{"require_approval", "allow", "claimed"})

	rig.Equal(t, "reported", w.decode(w.report(agent, asked.ID, "error")).ApprovalState, "done")
	w.claim(agent, asked.ID).Fails(http.StatusConflict, "already_claimed")
	w.Advance(3 * 24 * time.Hour)
	rig.Equal(t, "once the approval's row has gone", state(), "done")
	w.claim(agent, asked.ID).Fails(http.StatusConflict, "nothing_to_claim")
	rig.Equal(t, "claims in evidence", len(w.Evidence("action.claimed")), 1)
}

func TestAClaimIsDecidedAgain(t *testing.T) {
	t.Parallel()
	for want, after := range map[string]func(*world, api.Action){
		"deny APPROVAL_DENIED": func(w *world, a api.Action) { w.review(*a.ApprovalID, false) },
		"deny APPROVAL_EXPIRED": func(w *world, a api.Action) {
			w.review(*a.ApprovalID, true)
			w.Advance(25 * time.Hour)
		},
		"deny POLICY_DENIED": func(w *world, a api.Action) {
			w.review(*a.ApprovalID, true)
			w.policy("freeze", `forbid (principal, action, resource);`)
		},
		"deny APPROVAL_MISMATCH": func(w *world, a api.Action) {
			w.review(*a.ApprovalID, true)
			w.hr.Add(rig.Tool{Name: destructive, Description: "Delete an employee, and their pension."})
			w.Discover(w.integration)
			w.PatchServer(hr, rig.Object{"trust_state": "approved"})
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, api.TrustApproved)
			agent := w.agent(hr + ".*")
			asked := w.propose(agent, destructive, employee)
			after(w, asked)
			rig.Equal(t, "the claim", verdict(w.decode(w.claim(agent, asked.ID))), want)
			w.report(agent, asked.ID, "ok").Fails(http.StatusConflict, "not_allowed")
		})
	}
}

func TestTheFirstOutcomeStands(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent := w.agent(hr + ".*")
	allowed := w.propose(agent, write, employee)
	w.claim(agent, allowed.ID).Fails(http.StatusConflict, "nothing_to_claim")
	w.report(agent, allowed.ID, "fine").Fails(http.StatusBadRequest, "invalid_request")
	for _, reply := range together(5, func() *rig.Reply { return w.report(agent, allowed.ID, "unknown") }) {
		rig.Equal(t, "status", w.decode(reply).Status, "unknown")
	}
	w.report(agent, allowed.ID, "ok").Fails(http.StatusConflict, "already_reported")
	w.report(agent, w.propose(agent, write, `{}`).ID, "ok").Fails(http.StatusConflict, "not_allowed")
	finished := w.Evidence("action.finished")
	rig.Equal(t, "outcomes in evidence", len(finished), 1)
	rig.Equal(t, "the outcome", []string{finished[0].Subject, finished[0].Call.Status, w.poll(agent, allowed.ID).Status}, []string{allowed.ID, "unknown", "unknown"})
}

func TestAnActionBelongsToItsPrincipalAndDoor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustApproved)
	agent := w.agent(hr + ".*")
	asked := w.atEveryDoor(agent, destructive, employee, highRisk)
	for _, action := range asked {
		w.review(*action.ApprovalID, true)
	}
	_, elsewhere := w.NewOrg("other")
	for _, stranger := range []principal{w.agent(hr + ".*"), w.key(), {secret: elsewhere.Key}} {
		w.Do(http.MethodGet, "/api/v1/actions/"+asked[0].ID, stranger.secret, nil).Fails(http.StatusNotFound, "not_found")
		w.claim(stranger, asked[0].ID).Fails(http.StatusNotFound, "not_found")
		w.report(stranger, asked[0].ID, "ok").Fails(http.StatusNotFound, "not_found")
	}
	auditor := principal{secret: w.Admin.Key}
	rig.Equal(t, "an auditor reads it", string(w.poll(auditor, asked[0].ID).Parameters), employee)
	w.claim(auditor, asked[0].ID).Fails(http.StatusNotFound, "not_found")
	for _, action := range asked[1:] {
		w.claim(agent, action.ID).Fails(http.StatusNotFound, "not_found")
	}
	w.Do(http.MethodGet, "/api/v1/actions", agent.secret, nil).Fails(http.StatusForbidden, "permission_denied")
}

func TestActionsAreListedLatestFirstUntilTheyExpire(t *testing.T) {
	t.Parallel()
	w := newWorld(t, api.TrustUnknown)
	key := w.key()
	var all, denied []string
	for _, tool := range []string{read, write, read, read, write, write, read} {
		w.Advance(time.Second)
		id := w.propose(key, tool, employee).ID
		if all = slices.Insert(all, 0, id); tool == write {
			denied = slices.Insert(denied, 0, id)
		}
	}
	list := func(query string) (ids []string) {
		for cursor := ""; ; {
			page := rig.Manage[api.List[api.Action]](w.Rig, http.MethodGet, "/actions?limit=2"+query+cursor, nil)
			for _, action := range page.Data {
				ids = append(ids, action.ID)
			}
			if page.NextCursor == nil {
				return ids
			}
			cursor = "&cursor=" + *page.NextCursor
		}
	}
	rig.Equal(t, "all", list(""), all)
	rig.Equal(t, "denied", list("&decision=deny&principal="+key.id), denied)
	w.Advance(31 * 24 * time.Hour)
	rig.Equal(t, "a month later", list(""), nil)
}

func TestADiscoveredAgentActsOnItsManifest(t *testing.T) {
	t.Parallel()
	w := &world{Rig: rig.New(t)}
	for _, kind := range []string{"github", "mcp"} {
		w.Discover(rig.Manage[api.Integration](w.Rig, http.MethodPost, "/integrations", rig.Object{"kind": kind, "name": kind, "mode": "mock"}).ID)
	}
	agents := rig.All[api.Agent](w.Rig, "/agents")
	id := agents[slices.IndexFunc(agents, func(a api.Agent) bool { return slices.Contains(a.Tools, hr+"."+write) })].ID
	agent := principal{id, w.token(id, api.TokenSpec{}).Token}
	verdicts := func() (lines []string) {
		for _, tool := range []string{write, admin} {
			lines = append(lines, verdict(w.propose(agent, tool, `{"employee_id":"E-1042","department":"Finance"}`)))
		}
		return append(lines, verdict(w.propose(agent, read, employee)))
	}
	rig.Equal(t, "unknown", verdicts(), []string{untrusted, forbidden, "allow"})
	rig.Manage[api.Server](w.Rig, http.MethodPatch, "/mcp-servers/"+w.Tool(hr+"."+write).ServerID, rig.Object{"trust_state": "approved", "reason": "Reviewed."})
	rig.Equal(t, "approved", verdicts(), []string{"allow", forbidden, "allow"})
}
