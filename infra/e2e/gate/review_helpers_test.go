package gate_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/jobs"
)

const (
	reviewAll = `@reviewer forbid (principal, action, resource);`
	tool      = "desk.search_tickets"
	yes       = `{"approve":true}`
	day       = 24 * time.Hour
)

// An office is a gateway on which every call needs a reviewer.
type office struct {
	*rig.Rig
	desk            *rig.Server
	asker, reviewer api.CreatedKey
}

func newOffice(t *testing.T) office {
	t.Helper()
	o := office{Rig: rig.New(t)}
	o.desk = o.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
	o.Discover(o.Integrate(o.desk))
	rig.Manage[api.Policy](o.Rig, http.MethodPut, "/policies/review", api.PolicySpec{Cedar: reviewAll})
	o.asker, o.reviewer = o.key(api.ToolsCall), o.key(api.ApprovalsDecide)
	return o
}

func (o office) key(permissions ...api.Permission) api.CreatedKey {
	o.T.Helper()
	return o.NewKey(api.KeySpec{Name: "app", Permissions: permissions})
}

// call sends a request such as "GET /approvals", and waits for the work that follows from it.
func (o office) call(key, request, body string, headers ...string) *rig.Reply {
	o.T.Helper()
	defer o.Jobs.Wait()
	method, path, _ := strings.Cut(request, " ")
	return o.Do(method, "/api/v1"+path, key, []byte(body), headers...)
}

func (o office) admin(request string, body rig.Object) *rig.Reply {
	o.T.Helper()
	if body == nil {
		return o.call(o.Admin.Key, request, "")
	}
	return o.call(o.Admin.Key, request, string(body.JSON()))
}

// askAs proposes a call, and returns the id of its approval.
func (o office) askAs(key string, more ...rig.Object) string {
	o.T.Helper()
	request := rig.Object{"tool": tool, "parameters": rig.Object{"query": "overdue"}}.With(more...)
	reply := o.call(key, "POST /actions", string(request.JSON()))
	action := rig.Read[api.Action](o.T, reply)
	if action.ApprovalID == nil {
		o.T.Fatalf("the call needs no approval: %.2000s", reply.Body)
	}
	return *action.ApprovalID
}

func (o office) ask(more ...rig.Object) string {
	o.T.Helper()
	return o.askAs(o.asker.Secret, more...)
}

func (o office) approval(id string) api.Approval {
	o.T.Helper()
	return rig.Read[api.Approval](o.T, o.call(o.reviewer.Secret, "GET /approvals/"+id, ""))
}

func (o office) decide(id, body string) *rig.Reply {
	o.T.Helper()
	return o.call(o.reviewer.Secret, "POST /approvals/"+id+"/decision", body)
}

func (o office) claim(id string) *rig.Reply {
	o.T.Helper()
	return o.call(o.asker.Secret, "POST /actions/"+o.approval(id).ActionID+"/claim", "")
}

// after lets time pass, and runs the schedule.
func (o office) after(d time.Duration) {
	o.Advance(d)
	o.Stack.Wake(o.T.Context(), jobs.Job{Kind: jobs.Sweep})
	o.Jobs.Wait()
}
