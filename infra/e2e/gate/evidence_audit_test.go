package gate_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/functions/sealer"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/ids"
	"toolgate/shared/jobs"
	"toolgate/shared/table"
)

// addDesk registers and approves a helpdesk, on which closing a ticket needs a reviewer.
func addDesk(r *rig.Rig) *rig.Server {
	desk := r.NewServer("desk", rig.ServerOptions{}, rig.Helpdesk()...)
	r.Discover(r.Integrate(desk))
	r.PatchServer("desk", rig.Object{"trust_state": "approved"})
	rig.Manage[api.Policy](r, http.MethodPut, "/policies/closing", api.PolicySpec{Cedar: `@reviewer forbid (principal, action, resource) when { context.tool.key == "desk.close_ticket" };`})
	return desk
}

func post[T any](r *rig.Rig, by api.CreatedKey, path string, body rig.Object) T {
	r.T.Helper()
	defer r.Jobs.Wait()
	return rig.Decode[T](r.T, r.Do(http.MethodPost, "/api/v1"+path, by.Secret, body.JSON()).OK().Body)
}

func newCaller(r *rig.Rig) api.CreatedKey {
	return r.NewKey(api.KeySpec{Name: "caller", Permissions: []api.Permission{api.ToolsCall}})
}

func propose(r *rig.Rig, by api.CreatedKey, tool, user string) api.Action {
	r.T.Helper()
	return post[api.Action](r, by, "/actions", rig.Object{"tool": tool, "user": user, "parameters": rig.Object{"id": "T-1"}})
}

// sealedOrNot runs a check on records that are pending, and again once they are sealed.
func sealedOrNot(r *rig.Rig, check func(sealed bool)) {
	check(false)
	seal(r)
	check(true)
}

func TestFilters(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk, ann, bob := addDesk(r), newCaller(r), newCaller(r)
	r.Advance(time.Hour)
	read := propose(r, ann, "desk.get_ticket", "sam@example.com")
	r.Advance(time.Hour)
	held := propose(r, bob, "desk.close_ticket", "sam@example.com")
	r.Advance(time.Hour)
	unknown := propose(r, bob, "wiki.edit", "Zoë & co")
	r.Advance(time.Hour)
	tool := r.PatchTool("desk.get_ticket", rig.Object{"blocked": true})
	server := r.Registered("desk")
	stamp := func(t time.Time) string { return t.Format(time.RFC3339Nano) }
	const decided = "kind=action.decided&"
	sealedOrNot(r, func(sealed bool) {
		for query, want := range map[string][]string{
			decided:                          {unknown.ID, held.ID, read.ID},
			"kind=action.*&order=oldest":     {read.ID, held.ID, unknown.ID},
			"kind=action":                    {},
			"principal=" + bob.ID:            {unknown.ID, held.ID},
			"end_user=sam@example.com":       {held.ID, read.ID},
			"end_user=Zo%C3%AB+%26+co":       {unknown.ID},
			"tool=desk.get_ticket":           {tool.ID, read.ID},
			"decision=deny":                  {unknown.ID},
			"decision=require_approval":      {held.ID},
			"subject=" + held.ID:             {held.ID},
			"server=desk&kind=trust.changed": {server.ID},
			decided + "server=desk":          {held.ID, read.ID},
			decided + "server=" + server.ID:  {held.ID, read.ID},
			"server=wiki":                    {},
			"decision=allow&tool=wiki.edit":  {},
			decided + "since=0001-01-01":     {unknown.ID, held.ID, read.ID},
			decided + "until=9999-12-31":     {unknown.ID, held.ID, read.ID},
			decided + "until=1960-01-01":     {},
			"since=9999-01-01":               {},
			decided + "server=" + url.QueryEscape(strings.Replace(desk.URL, "desk", "DESK", 1)+"?a=b"): {held.ID, read.ID},
			decided + "since=" + stamp(held.CreatedAt):                                                 {unknown.ID, held.ID},
			decided + "since=" + stamp(held.CreatedAt.Add(time.Microsecond)):                           {unknown.ID},
			decided + "until=" + stamp(held.CreatedAt.In(time.FixedZone("", 2*60*60))):                 {read.ID},
		} {
			var subjects []string
			for _, record := range rig.Decode[api.List[api.AuditRecord]](t, get(r, "/audit?"+query).OK().Body).Data {
				subjects = append(subjects, record.Subject)
				rig.Equal(t, "sealed, and numbered", []bool{record.Sealed, record.Seq > 0}, []bool{sealed, sealed})
			}
			rig.Equal(t, query, subjects, want)
		}
		one := rig.Decode[api.AuditRecord](t, get(r, "/audit/"+held.EvidenceID).OK().Body)
		rig.Equal(t, "by request", rig.All[api.AuditRecord](r, "/audit", "request_id", one.RequestID), []api.AuditRecord{one})
	})
	for _, query := range []string{"since=yesterday", "until=31/01/2030", "since=2030-02-01&until=2030-01-01", "decision=maybe", "cursor=eA", "cursor=!", "user=sam"} {
		get(r, "/audit?"+query).Fails(http.StatusBadRequest, "invalid_request")
	}
	for _, path := range []string{"x", ids.Ordered("evd", r.Now()), "actions/x", "actions/" + ids.Ordered("act", r.Now())} {
		get(r, "/audit/"+path).Fails(http.StatusNotFound, "not_found")
	}
}

func TestAnUnregisteredServerIsFoundByTheNameThatTheRequestGaveIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Model.Plays(rig.Use("crm__get_ticket", `{"id":"T-1"}`))
	r.Chat(rig.Ask("Who owns it?", r.NewServer("elsewhere", rig.ServerOptions{}, rig.Helpdesk()...).Entry(rig.Object{"name": "crm"}))).OK()
	sealedOrNot(r, func(bool) {
		rig.Equal(t, "its records", slices.Sorted(slices.Values(kindsOf(rig.All[api.AuditRecord](r, "/audit", "server", "crm")))), []string{"action.decided", "action.finished"})
	})
}

func TestOneActionLeadsToItsWholeStory(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	addDesk(r)
	caller, reviewer := newCaller(r), r.NewKey(api.KeySpec{Name: "reviewer", Permissions: []api.Permission{api.ApprovalsDecide}})
	action := propose(r, caller, "desk.close_ticket", "sam")
	propose(r, caller, "desk.close_ticket", "somebody else")
	seal(r)
	r.Advance(5 * time.Hour)
	post[api.Approval](r, reviewer, "/approvals/"+*action.ApprovalID+"/decision", rig.Object{"approve": true, "reason": "It is fixed."})
	post[api.Action](r, caller, "/actions/"+action.ID+"/claim", rig.Object{})
	post[api.Action](r, caller, "/actions/"+action.ID+"/outcome", rig.Object{"status": "ok"})
	r.Advance(31 * 24 * time.Hour)
	get(r, "/actions/"+action.ID).Fails(http.StatusNotFound, "not_found")
	sealedOrNot(r, func(bool) {
		story := rig.All[api.AuditRecord](r, "/audit/actions/"+action.ID)
		if rig.Equal(t, "the story", kindsOf(story), []string{"action.decided", "approval.reviewed", "action.claimed", "action.finished"}); t.Failed() {
			t.FailNow()
		}
		rig.Equal(t, "the request", []string{story[0].Principal, story[0].EndUser, story[0].Call.Tool}, []string{caller.ID, "sam", "desk.close_ticket"})
		rig.Equal(t, "the rule and the policy version", fmt.Sprint(story[0].Call.Rules, story[0].Call.PolicyVersion), "[closing] 1")
		rig.Equal(t, "the approver and the reason", []string{story[1].Principal, story[1].Reason}, []string{reviewer.ID, "It is fixed."})
		rig.Equal(t, "the claim and the outcome", []string{story[2].Call.Decision, story[3].Call.Status}, []string{"allow", "ok"})
	})
}

func TestPagingMissesAndRepeatsNothingWhileRecordsAreSealed(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, random := rig.New(t), rand.New(rand.NewPCG(seed, 1))
			// They commit in no order, so segments overlap and late records lie deep in the past.
			ops := decisions(r.Org, 60, r.Now(), 9*time.Second)
			var want []string
			for _, op := range ops {
				want = append(want, op.Sort)
			}
			order, slow := []string{"oldest", "latest"}[seed%2], seed >= 2
			if order == "latest" {
				slices.Reverse(want)
			}
			random.Shuffle(len(ops), func(i, j int) { ops[i], ops[j] = ops[j], ops[i] })
			for some := range slices.Chunk(ops[:30], 15) {
				writeRows(r, some...)
				sweep(r)
			}
			writeRows(r, ops[30:]...)

			// The rest are sealed in the middle of the second page's reads.
			var queries atomic.Int64
			sealAt := 19 + random.Int64N(14)
			r.Storage.Around(func(trip rig.Trip, do func() error) error {
				if trip.Kind == "query" && queries.Add(1) == sealAt {
					if err := sealer.New(r.Stack).Handle(t.Context(), jobs.Job{Kind: jobs.Sweep}); err != nil {
						t.Error(err)
					}
				}
				if slow && trip.Kind == "get" && trip.Touches("segment") {
					r.Advance(6 * time.Second) // Pages run out of time.
				}
				return do()
			})
			rig.Equal(t, "the records", idsOf(rig.All[api.AuditRecord](r, "/audit", "kind", "action.decided", "order", order, "limit", "13")), want)
			rig.Equal(t, "decisions left pending", len(r.Evidence("action.")), 0)
		})
	}
}

func TestASearchThatRunsOutOfTimeGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var ops []table.Op
	var want []string
	for i := range 150 { // All in one partition, which takes three reads.
		record := decision(r.Org, r.Now().Add(time.Duration(i-150)*5*time.Second))
		if record.ID = record.ID[:len(record.ID)-1] + "a"; i%70 == 3 {
			record.EndUser, want = "rare", append(want, record.ID)
		}
		ops = append(ops, record.Op())
	}
	writeRows(r, ops...)
	sealedOrNot(r, func(bool) {
		r.Storage.Around(func(trip rig.Trip, do func() error) error {
			if trip.Kind == "query" {
				r.Advance(time.Minute)
			}
			return do()
		})
		defer r.Storage.Around(nil)
		first := rig.Decode[api.List[api.AuditRecord]](t, get(r, "/audit?end_user=rare").OK().Body)
		rig.Equal(t, "the first page is short, and has a cursor", len(first.Data) < len(want) && first.NextCursor != nil, true)
		rig.Equal(t, "oldest first", idsOf(rig.All[api.AuditRecord](r, "/audit", "end_user", "rare", "order", "oldest")), want)
		latest := idsOf(rig.All[api.AuditRecord](r, "/audit", "end_user", "rare"))
		slices.Reverse(latest)
		rig.Equal(t, "latest first, reversed", latest, want)
	})
}

func TestASearchReadsOnlyTheSegmentsThatMayMatch(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ops := decisions(r.Org, 12, r.Now().Add(-time.Hour), time.Hour)
	writeRows(r, ops...)
	seal(r)
	middle := rig.Decode[api.AuditRecord](t, string(ops[5].Value))
	var reads atomic.Int64
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Touches("segment") {
			reads.Add(1)
		}
		return do()
	})
	for _, path := range []string{"/audit/actions/" + middle.Subject, "/audit/" + middle.ID, "/audit?request_id=" + middle.RequestID, "/audit?limit=1"} {
		get(r, path).OK()
		rig.Equal(t, "segments read for "+path, reads.Swap(0), 1)
	}
}
