package gate_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// queue reads a list of approvals two at a time.
func (o office) queue(key, query string) (ids []string) {
	o.T.Helper()
	for cursor := ""; ; {
		page := rig.Read[api.List[api.Approval]](o.T, o.call(key, "GET /approvals?limit=2&"+query+cursor, ""))
		rig.Equal(o.T, "the page is full, or the last", len(page.Data) == 2 || len(page.Data) < 2 && page.NextCursor == nil, true)
		for _, a := range page.Data {
			ids = append(ids, a.ID)
		}
		if page.NextCursor == nil {
			return ids
		}
		cursor = "&cursor=" + *page.NextCursor
	}
}

func TestTheQueueIsFilteredAndPagedOldestFirst(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	rig.Contains(t, "an empty queue", o.call(o.reviewer.Secret, "GET /approvals", "").OK().Body, `"data":[]`)
	var ids []string
	for i := range 9 {
		ids = append(ids, o.ask())
		if o.Advance(time.Second); i == 0 {
			o.Advance(day)
		}
	}
	o.decide(ids[2], yes).OK()
	o.decide(ids[3], `{"approve":false}`).OK()
	o.decide(ids[5], yes).OK()
	o.claim(ids[5]).OK()
	for query, want := range map[string][]string{
		"": {ids[1], ids[4], ids[6], ids[7], ids[8]}, "state=all": ids, "state=done": nil,
		"state=expired": ids[:1], "state=approved": ids[2:3], "state=denied": ids[3:4], "state=claimed": ids[5:6],
	} {
		rig.Equal(t, "the queue with "+query, o.queue(o.reviewer.Secret, query), want)
	}
	for query, param := range map[string]string{"state=open": "state", "limit=1001": "limit", "cursor=!": "cursor"} {
		rig.Equal(t, "param", o.call(o.reviewer.Secret, "GET /approvals?"+query, "").Fails(http.StatusBadRequest, "invalid_request").Param, param)
	}
}

func TestASlowSearchEndsItsPageEarly(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	o.decide(o.ask(), yes).OK()
	o.Advance(time.Second)
	pending := o.ask()
	o.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "query" {
			o.Advance(11 * time.Second)
		}
		return do()
	})
	page := rig.Read[api.List[api.Approval]](t, o.call(o.reviewer.Secret, "GET /approvals", ""))
	rig.Equal(t, "an empty page with a cursor", len(page.Data) == 0 && page.NextCursor != nil, true)
	all := rig.All[api.Approval](o.Rig, "/approvals")
	rig.Equal(t, "all the pages", all, []api.Approval{o.approval(pending)})
}

func TestAReviewerSeesExactlyWhatWouldRun(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	const arguments = `{"z":1.50,"a":12345678901234567890}`
	id := o.ask(rig.Object{"parameters": json.RawMessage(arguments), "user": "sam", "operation": "search", "target": "EU", "justification": "A customer asked."})
	got := o.approval(id)
	rig.Equal(t, "the approval", got, api.Approval{
		Awaits: []string{"reviewer"},
		ID:     id, ActionID: got.ActionID, State: "pending", Approver: "reviewer", Principal: o.asker.ID, PrincipalName: "app", EndUser: "sam",
		Server: o.desk.URL, Tool: tool, Class: "read", Operation: "search", Target: "EU", Arguments: []byte(arguments), Justification: "A customer asked.",
		ReasonCodes: []string{"POLICY_REQUIRES_REVIEW"}, Rules: []string{"review"}, CreatedAt: got.CreatedAt, ExpiresAt: got.CreatedAt.Add(day),
	})

	large := rig.Object{"query": strings.Repeat("a ", 60_000)}
	id = o.ask(rig.Object{"parameters": large})
	rig.Equal(t, "large arguments", string(o.approval(id).Arguments), string(large.JSON()))
	listed := rig.All[api.Approval](o.Rig, "/approvals")
	rig.Equal(t, "large arguments in a list", listed[slices.IndexFunc(listed, func(a api.Approval) bool { return a.ID == id })].Arguments, nil)
}

func TestARequesterReadsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	other := o.key(api.ToolsCall, api.EvidenceRead)
	mine, theirs := o.ask(), o.askAs(other.Secret)
	rig.Equal(t, "the asker's list", o.queue(o.asker.Secret, "state=all"), []string{mine})
	rig.Equal(t, "the other's list", o.queue(other.Secret, "state=all"), []string{theirs})
	o.call(o.asker.Secret, "GET /approvals/"+mine, "").OK()
	for _, id := range []string{theirs, "apr_none", strings.Repeat("a", 3000), "%ff"} {
		o.call(o.asker.Secret, "GET /approvals/"+id, "").Fails(http.StatusNotFound, "not_found")
		o.call(o.asker.Secret, "POST /approvals/"+id+"/withdraw", "").Fails(http.StatusNotFound, "not_found")
	}
	o.call(o.reviewer.Secret, "POST /approvals/"+mine+"/withdraw", "").Fails(http.StatusNotFound, "not_found")
}

func TestTheQueueIsFilteredByWhoAskedForWhat(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	other := o.key(api.ToolsCall)
	var ids []string
	for _, c := range []struct {
		by      api.CreatedKey
		request rig.Object
	}{
		{o.asker, rig.Object{"user": "zoë b"}}, {other, rig.Object{"user": "zoë b"}}, {o.asker, nil},
		{o.asker, rig.Object{"user": "zoë b", "tool": "desk.get_ticket", "parameters": rig.Object{"id": "T-1"}}},
	} {
		ids = append(ids, o.askAs(c.by.Secret, c.request))
		o.Advance(time.Second)
	}
	const zoe = "end_user=zo%C3%AB+b"
	for query, want := range map[string][]string{
		"principal=" + other.ID: ids[1:2], "tool=" + tool: ids[:3], zoe: {ids[0], ids[1], ids[3]}, "end_user=zo": nil,
		zoe + "&tool=" + tool + "&principal=" + o.asker.ID: ids[:1], zoe + "&state=denied": nil,
	} {
		rig.Equal(t, "the queue with "+query, o.queue(o.reviewer.Secret, query), want)
	}
	rig.Equal(t, "another's requests", o.queue(o.asker.Secret, "principal="+other.ID), nil)
}
