package approval_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/evidence"
)

func TestTheLifeCycle(t *testing.T) {
	t.Parallel()
	byCaller := []approval.Approver{approval.Caller}
	byReviewer := []approval.Approver{approval.Reviewer}
	byBoth := []approval.Approver{approval.Caller, approval.Reviewer}
	f := newFixture(t)
	for _, c := range []struct {
		needs     []approval.Approver
		steps     string // The caller says yes or no. A reviewer approves or denies.
		last      string // The outcome of the last step.
		state     approval.State
		records   int    // Of evidence.
		announced string // The states that notifications are owed for, sorted.
	}{
		{byCaller, "yes", "ok", approval.Approved, 1, ""},
		{byCaller, "yes yes", "ok", approval.Approved, 1, ""},
		{byCaller, "no", "ok", approval.Denied, 1, ""},
		{byCaller, "no yes", "ok", approval.Denied, 1, ""},
		{byCaller, "yes no", "ok", approval.Denied, 2, ""},
		{byCaller, "yes claimed no", "ok", approval.Claimed, 1, ""},
		{byCaller, "yes done no", "ok", approval.Done, 1, ""},
		{byCaller, "yes unknown no", "ok", approval.Unknown, 1, ""},
		{byCaller, "approve", "not_found", approval.Pending, 0, ""},

		{byCaller, "sweep", "ok", approval.Pending, 0, ""},
		{byCaller, "deadline yes", "ok", approval.Expired, 0, ""},
		{byCaller, "yes deadline", "ok", approval.Expired, 1, ""},
		{byCaller, "deadline sweep sweep", "ok", approval.Expired, 1, ""},
		{byCaller, "no deadline sweep", "ok", approval.Denied, 1, ""},
		{byCaller, "yes claimed deadline sweep", "ok", approval.Claimed, 1, ""},

		{byReviewer, "approve", "ok", approval.Approved, 1, "approved"},
		{byReviewer, "yes", "ok", approval.Pending, 1, ""},
		{byReviewer, "deny yes", "ok", approval.Denied, 1, "denied"},
		{byReviewer, "deny approve", "already_decided", approval.Denied, 1, "denied"},
		{byReviewer, "approve deny", "already_decided", approval.Approved, 1, "approved"},
		{byReviewer, "no approve", "already_decided", approval.Denied, 1, "denied"},
		{byReviewer, "approve no", "ok", approval.Denied, 2, "approved denied"},
		{byReviewer, "deadline approve", "already_decided", approval.Expired, 0, ""},
		{byReviewer, "deadline sweep", "ok", approval.Expired, 1, "expired"},

		{byBoth, "approve", "ok", approval.Pending, 1, ""},
		{byBoth, "approve deny", "already_decided", approval.Pending, 1, ""},
		{byBoth, "approve yes", "ok", approval.Approved, 2, "approved"},
		{byBoth, "yes approve", "ok", approval.Approved, 2, "approved"},
		{byBoth, "yes deny", "ok", approval.Denied, 2, "denied"},
	} {
		t.Run(c.steps, func(t *testing.T) {
			id := f.ask(c.needs...)
			f.engine.records = 0
			var err error
			for step := range strings.FieldsSeq(c.steps) {
				check.Must(t, err)
				err = f.do(id, step)
			}
			check.Equal(t, "the last step", check.Outcome(err), c.last)
			check.Equal(t, "state", f.load(id).Value.StateAt(f.now), c.state)
			check.Equal(t, "records of evidence", f.engine.records, c.records)
			check.Equal(t, "announced", strings.Join(slices.Sorted(slices.Values(f.announced(id))), " "), c.announced)
		})
	}
	check.Must(t, f.do("apr_gone", "sweep")) // A row that has gone must not stop a sweep.
}

func TestOfTwoRacingReviewsTheFirstToWriteCounts(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.ask(approval.Reviewer)
	f.engine.beforeWrite = func() { check.Must(t, f.do(id, "deny")) }
	check.Equal(t, "the slower review", check.Outcome(f.do(id, "approve")), "already_decided")
	check.Equal(t, "state", f.load(id).Value.State, approval.Denied)
	check.Equal(t, "records of evidence", f.engine.records, 1)
}

func TestWhoMayReview(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for name, c := range map[string]struct {
		by   approval.Judge
		want string
	}{
		"another key":            {reviewer, "ok"},
		"the key that asked":     {judge(org, "key_admin", "key_app"), "own_request"},
		"a key that it created":  {judge(org, "key_admin", "key_app", "key_child"), "own_request"},
		"a later descendant":     {judge(org, "key_app", "key_child", "key_grandchild"), "own_request"},
		"another organisation's": {judge("org_b", "key_reviewer"), "not_found"},
	} {
		id := f.ask(approval.Reviewer)
		_, err := approval.Review(t.Context(), f.store, c.by, id, api.Review{Approve: true})
		check.Equal(t, name, check.Outcome(err), c.want)
		check.Equal(t, name+": approved", f.load(id).Value.State == approval.Approved, c.want == "ok")
	}
}

func TestOnlyTheOneWhoAskedAnswers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.ask(approval.Caller)
	for _, stranger := range []evidence.Actor{reviewer.Actor, {Org: "org_b", Principal: asker.Principal}} {
		_, err := approval.Give(t.Context(), f.store, stranger, id, true, "")
		check.Equal(t, "outcome", check.Outcome(err), "not_found")
	}
	check.Equal(t, "state", f.load(id).Value.State, approval.Pending)
}

func TestAnApprovalShowsWhoDecided(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.ask(approval.Reviewer)
	shown := func() []any {
		a := f.load(id).Value.Show(f.now)
		return []any{a.DecidedBy, a.DecidedThrough, a.Withdrawn}
	}
	check.Must(t, f.do(id, "yes"))
	check.Equal(t, "after the caller's yes", shown(), []any{"", "", false})

	notification := judge(org, "key_admin", "ntf_a")
	notification.Name = "Ana"
	_, err := approval.Review(t.Context(), f.store, notification, id, api.Review{Approve: true})
	check.Must(t, err)
	check.Equal(t, "after a review through a notification", shown(), []any{"Ana", "ntf_a", false})

	check.Must(t, f.do(id, "no"))
	check.Equal(t, "after the caller's no", shown(), []any{asker.Principal, "", true})
}

func TestAwaitReviewer(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	callers, reviewers := f.ask(approval.Caller), f.ask(approval.Reviewer)
	awaits := func(ids ...string) bool {
		waiting, err := approval.AwaitReviewer(t.Context(), f.store, org, ids)
		check.Must(t, err)
		return waiting
	}
	check.Equal(t, "none needs a reviewer", awaits(callers, "apr_gone"), false)
	check.Equal(t, "one does", awaits(callers, reviewers), true)
	check.Must(t, f.do(reviewers, "deadline"))
	check.Equal(t, "it has expired", awaits(reviewers), false)
}

func TestAdmits(t *testing.T) {
	token, refreshed := approval.InlineToken("a"), approval.InlineToken("b")
	secret := approval.VaultSecret("a")
	for name, c := range map[string]struct {
		before, later, endUser string
		want                   bool
	}{
		"no credential":                   {"", "", "", true},
		"the same token":                  {token, token, "", true},
		"the same secret":                 {secret, secret, "", true},
		"another token":                   {token, refreshed, "", false},
		"another token of the named user": {token, refreshed, "ana", true},
		"another secret":                  {secret, approval.VaultSecret("b"), "ana", false},
		"a secret for a token":            {token, secret, "ana", false},
		"a token for a secret":            {secret, token, "ana", false},
		"a token is added":                {"", token, "ana", false},
		"a token is dropped":              {token, "", "ana", false},
	} {
		before := approval.Destination{Address: "here", Credential: c.before}
		later := approval.Destination{Address: "here", Credential: c.later}
		check.Equal(t, name, before.Admits(later, c.endUser), c.want)
		later.Address = "there"
		check.Equal(t, name+", at another address", before.Admits(later, c.endUser), false)
	}
}

func TestAnApprovalCoversOnlyTheSameCall(t *testing.T) {
	asked := approval.Subject{
		Principal: "key_app", EndUser: "ana", Tool: "close_ticket",
		Destination: approval.Destination{Address: "here", Credential: approval.InlineToken("a")},
	}
	check.Equal(t, "itself", asked.Covers(asked), true)

	// Reflection reaches a field that is added later too.
	for field := range reflect.TypeFor[approval.Subject]().Fields() {
		later := asked
		if field.Name == "Destination" {
			later.Destination.Address = "there"
		} else {
			reflect.ValueOf(&later).Elem().FieldByName(field.Name).SetString("another")
		}
		check.Equal(t, "another "+field.Name, asked.Covers(later), false)
	}

	refreshed := asked
	refreshed.Destination.Credential = approval.InlineToken("b")
	check.Equal(t, "a refreshed token", asked.Covers(refreshed), true)
	asked.EndUser, refreshed.EndUser = "", ""
	check.Equal(t, "another token, with no end user", asked.Covers(refreshed), false)
}
