package gate_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const denyAll = `forbid (principal, action, resource);`

func (o office) put(id, cedar string, more ...rig.Object) *rig.Reply {
	o.T.Helper()
	return o.admin("PUT /policies/"+id, rig.Object{"cedar": cedar}.With(more...))
}

func (o office) version(name string) api.PolicyVersion {
	o.T.Helper()
	return rig.Read[api.PolicyVersion](o.T, o.admin("GET /policy-versions/"+name, nil))
}

func (o office) propose(arguments rig.Object) api.Action {
	o.T.Helper()
	return rig.Read[api.Action](o.T, o.call(o.asker.Secret, "POST /actions", string(rig.Object{"tool": tool, "parameters": arguments}.JSON())))
}

func TestAPolicysFaultHasItsLineAndColumn(t *testing.T) {
	t.Parallel()
	o := office{Rig: rig.New(t)}
	for cedar, want := range map[string][2]int{
		"forbid (principal, action, resource)\nwhen { true &&& };":            {2, 15},
		"// Mine.\r\n\r\n  permit (principal, action, resource);\r\n":         {3, 3},
		"forbid (principal, action, resource)\nwhen { context.dor == \"\" };": {2, 16},
	} {
		for _, reply := range []*rig.Reply{o.put("mine", cedar), o.admin("POST /policies/simulate", rig.Object{"cedar": cedar})} {
			rig.Equal(t, "param", reply.Fails(http.StatusBadRequest, "invalid_policy").Param, "cedar")
			var body api.ErrorReply
			rig.Equal(t, "reading the error", json.Unmarshal([]byte(reply.Body), &body), nil)
			rig.Equal(t, "the place of "+body.Error.Message, [2]int{body.Error.Line, body.Error.Column}, want)
		}
	}
	o.put("mine", " // Nothing yet.\n").Fails(http.StatusBadRequest, "invalid_policy")
	for _, id := range []string{"POL-005", "pol-100", "simulate", "a%20b", strings.Repeat("a", 101)} {
		rig.Equal(t, "param", o.put(id, denyAll).Fails(http.StatusBadRequest, "invalid_request").Param, "id")
	}
	o.admin("DELETE /policies/POL-005", nil).Fails(http.StatusBadRequest, "invalid_request")
	rig.Equal(t, "the version", o.version("current").Version, 0)
	const saved = "\ufeff// Saved by Notepad.\r\n" + denyAll + "\r\n"
	o.admin("POST /policies/simulate", rig.Object{"cedar": saved}).OK()
	rig.Equal(t, "a file with a byte order mark, saved again", o.put("windows", saved).OK().Body, o.put("windows", saved).OK().Body)
}

func TestEachChangeIsAVersionThatDecisionsName(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	decides := func(decision string, version int) {
		t.Helper()
		action := o.propose(nil)
		rig.Equal(t, "the decision and its version", []any{action.Decision, action.PolicyVersion}, []any{decision, version})
	}
	decides("require_approval", 1)
	stored := rig.Read[api.Policy](t, o.put("review", denyAll))
	rig.Equal(t, "the same text again", rig.Read[api.Policy](t, o.put("review", denyAll)), stored)
	rig.Equal(t, "the policy", rig.Read[api.Policy](t, o.admin("GET /policies/review", nil)), stored)
	decides("deny", 2)
	var listed []string
	for _, p := range rig.All[api.Policy](o.Rig, "/policies", "limit", "2") {
		listed = append(listed, fmt.Sprint(p.ID, " ", p.Baseline))
	}
	rig.Equal(t, "policies", listed, []string{"POL-005 true", "POL-006 true", "POL-007 true", "POL-008 true", "POL-009 true", "POL-010 true", "review false"})

	o.admin("DELETE /policies/review", nil).OK()
	decides("allow", 3)
	rig.Equal(t, "the first version", o.version("1").Policies[0].Cedar, reviewAll)
	rig.Equal(t, "the second", o.version("2").Policies, []api.Policy{stored})
	rig.Equal(t, "the one in force", o.version("current"), api.PolicyVersion{Version: 3})
	for _, request := range []string{"GET /policy-versions/4", "GET /policies/review", "DELETE /policies/review"} {
		o.admin(request, nil).Fails(http.StatusNotFound, "not_found")
	}
	o.admin("GET /policy-versions/-1", nil).Fails(http.StatusBadRequest, "invalid_request")
}

func TestConcurrentSavesLoseNothing(t *testing.T) {
	t.Parallel()
	o := office{Rig: rig.New(t)}
	const writers = 8
	statuses := make([]int, writers)
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() {
			rig.Equal(t, "saving one's own", o.put(fmt.Sprint("p", i), denyAll).Status, http.StatusOK)
			statuses[i] = o.put("shared", fmt.Sprintf("// %d\n%s", i, denyAll), rig.Object{"if_version": 0}).Status
		})
	}
	all.Wait()
	current := o.version("current")
	rig.Equal(t, "versions, policies and records", []int{current.Version, len(current.Policies), len(o.Evidence("policy."))}, []int{writers + 1, writers + 1, writers + 1})
	shared := current.Policies[writers]
	rig.Contains(t, "the shared policy", shared.Cedar, fmt.Sprint("// ", slices.Index(statuses, http.StatusOK)))
	rig.Equal(t, "saves that were told of another", len(slices.DeleteFunc(statuses, func(s int) bool { return s != http.StatusConflict })), writers-1)
	o.put("shared", denyAll, rig.Object{"if_version": shared.Version}).OK()
}

func TestPoliciesAreLimited(t *testing.T) {
	t.Parallel()
	o := office{Rig: rig.New(t)}
	rig.Contains(t, "a long text", o.put("a", denyAll+strings.Repeat(" ", 16<<10)).Fails(http.StatusBadRequest, "invalid_policy").Message, "16")
	rig.Contains(t, "many rules", o.put("a", strings.Repeat(denyAll, 51)).Fails(http.StatusBadRequest, "invalid_policy").Message, "50")
	for i := range 20 {
		o.put(fmt.Sprint("p", i), strings.Repeat(denyAll, 50)+"\n// "+strings.Repeat("a", 4000)).OK()
	}
	rig.Contains(t, "one rule too many", o.put("a", denyAll).Fails(http.StatusBadRequest, "invalid_policy").Message, "1000")
	o.put("p0", denyAll).OK()
	rig.Equal(t, "policies in a version of several chunks", len(o.version("20").Policies), 20)
}

func TestASimulationListsWhatADraftWouldChange(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	o.propose(rig.Object{"amount": 5})
	large := o.propose(rig.Object{"amount": 501})
	simulate := func(draft rig.Object) api.Simulation {
		return rig.Read[api.Simulation](t, o.admin("POST /policies/simulate", draft))
	}

	ceiling := rig.Object{"id": "ceiling", "cedar": `forbid (principal, action, resource) when { context.arguments.amount > 500 };`}
	rig.Equal(t, "with a ceiling", simulate(ceiling), api.Simulation{Evaluated: 2, Changed: 1, Changes: []api.ChangedDecision{
		{ActionID: large.ID, Principal: o.asker.ID, Tool: tool, From: "require_approval", To: "deny", Rules: []string{"ceiling"}, At: large.CreatedAt},
	}})
	rig.Equal(t, "changes without the review", simulate(rig.Object{"id": "review"}).Changed, 2)
	o.Advance(8 * day)
	rig.Equal(t, "actions of the last week, and of nine days", []int{simulate(ceiling).Evaluated, simulate(ceiling.With(rig.Object{"days": 9})).Evaluated}, []int{0, 2})

	o.admin("POST /policies/simulate", rig.Object{"id": "absent"}).Fails(http.StatusNotFound, "not_found")
	o.admin("POST /policies/simulate", rig.Object{}).Fails(http.StatusBadRequest, "invalid_request")
	rig.Equal(t, "the version", o.version("current").Version, 1)
}

func TestAnExemptionIsManagedThroughTheAPI(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	o.admin("DELETE /policies/review", nil).OK()
	credential := rig.Object{"query": "AKIA" + "Q3ZT7KXW2MPLR5VB"}
	spec := rig.Object{"rule": "POL-005", "tool": tool, "reason": "It searches for leaked keys."}
	for field, value := range map[string]string{"rule": "POL-006", "tool": "desk.*", "reason": " "} {
		rig.Equal(t, "param", o.admin("POST /exemptions", spec.With(rig.Object{field: value})).Fails(http.StatusBadRequest, "invalid_request").Param, field)
	}
	o.admin("POST /exemptions", spec.With(rig.Object{"tool": "desk.get_ticket"})).OK()
	o.admin("POST /exemptions", spec.With(rig.Object{"rule": "POL-008"})).OK()
	rig.Equal(t, "rules before", o.propose(credential).Rules, []string{"POL-005"})

	exemption := rig.Read[api.Exemption](t, o.admin("POST /exemptions", spec))
	o.admin("POST /exemptions", spec).Fails(http.StatusConflict, "already_exists")
	rig.Equal(t, "the exemption", rig.Read[api.Exemption](t, o.admin("GET /exemptions/"+exemption.ID, nil)), exemption)
	allowed := o.propose(credential)
	rig.Equal(t, "the decision", allowed.Decision, "allow")

	o.admin("DELETE /exemptions/"+exemption.ID, nil).OK()
	rig.Equal(t, "rules after", o.propose(credential).Rules, []string{"POL-005"})
	rig.Equal(t, "exemptions when it was allowed", o.version(fmt.Sprint(allowed.PolicyVersion)).Exemptions[2], exemption)
}
