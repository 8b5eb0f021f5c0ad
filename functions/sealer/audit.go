package sealer

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"toolgate/functions/sealer/ledger"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/egress"
	"toolgate/shared/evidence"
	"toolgate/shared/registry"
	"toolgate/shared/rest"
	"toolgate/shared/table"
)

// clockSkew is more than the clocks of two functions differ by.
const clockSkew = time.Minute

func (f *Function) audit(
	ctx context.Context, by *auth.Caller, in *api.AuditQuery,
) (page api.List[api.AuditRecord], err error) {
	since, until, err := in.Times()
	if err != nil {
		return page, err
	}
	search := ledger.Between(since, until)
	search.Oldest = in.Order == "oldest"
	for field, value := range map[string]string{
		"kind": in.Kind, "principal": in.Principal, "end_user": in.EndUser, "tool": in.Tool,
		"decision": in.Decision, "subject": in.Subject, "request_id": in.RequestID,
	} {
		if value != "" {
			search.Terms = append(search.Terms, []ledger.Term{{Field: field, Value: value}})
		}
	}
	if in.Server != "" {
		servers, err := f.servers(ctx, by.Org.ID, in.Server)
		if err != nil {
			return page, err
		}
		search.Terms = append(search.Terms, servers)
	}
	return f.find(ctx, by, search, &in.Page)
}

// servers returns the terms of the servers that a URL, a name or an id stands for, deleted or not.
func (f *Function) servers(ctx context.Context, org, named string) ([]ledger.Term, error) {
	if u, err := egress.ParseServer(named); err == nil {
		return []ledger.Term{ledger.ServerTerm(egress.Display(u))}, nil
	}
	terms := []ledger.Term{ledger.ServerTerm(named)}
	err := table.Walk(ctx, f.Store, registry.Servers.Query(org), func(row *table.Row[api.Server]) bool {
		if row.Value.Name == named || row.Value.ID == named {
			terms = append(terms, ledger.ServerTerm(row.Value.URL))
		}
		return true
	})
	return terms, err
}

func (f *Function) find(
	ctx context.Context, by *auth.Caller, search ledger.Search, page *api.Page,
) (api.List[api.AuditRecord], error) {
	return rest.List(page, func(r api.AuditRecord) string { return r.ID }, func(cursor string, limit int) ([]api.AuditRecord, string, error) {
		if err := search.Resume(cursor); err != nil {
			return nil, "", err
		}
		// The one too many tells the page that there is another.
		search.Limit, search.Deadline = limit+1, f.Store.Now().Add(readFor)
		return f.log(ctx, by).Find(ctx, search)
	})
}

func (f *Function) record(ctx context.Context, by *auth.Caller, in *api.ByID) (api.AuditRecord, error) {
	return f.log(ctx, by).Record(ctx, in.ID)
}

// stages is the order of an action's records within one millisecond.
var stages = []evidence.Kind{
	evidence.Decision, evidence.ApprovalReviewed, evidence.ApprovalAnswered, evidence.ApprovalExpired, evidence.Claim,
	evidence.InputRequired, evidence.Continued, evidence.Outcome, evidence.Replay,
}

// story reads only the evidence, so it can be told after the action's own row has expired.
func (f *Function) story(
	ctx context.Context, by *auth.Caller, in *api.PageUnder,
) (page api.List[api.AuditRecord], err error) {
	if decided, ok := ledger.TimeOf(in.ID); ok && strings.HasPrefix(in.ID, "act_") {
		search := ledger.Between(decided.Add(-clockSkew), time.Time{})
		search.Oldest, search.Terms = true, [][]ledger.Term{{{Field: "subject", Value: in.ID}}}
		page, err = f.find(ctx, by, search, &in.Page)
	}
	if err == nil && len(page.Data) == 0 && page.NextCursor == nil && in.Cursor == "" {
		return page, api.NotFound("action", in.ID)
	}
	stage := func(r api.AuditRecord) int { return slices.Index(stages, evidence.Kind(r.Kind)) }
	slices.SortStableFunc(page.Data, func(a, b api.AuditRecord) int { return cmp.Or(a.Time.Compare(b.Time), stage(a)-stage(b)) })
	return page, err
}
