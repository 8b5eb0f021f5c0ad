package approvals

import (
	"cmp"
	"context"
	"strings"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/auth"
	"toolgate/shared/jobs"
	"toolgate/shared/rest"
	"toolgate/shared/table"
	"toolgate/shared/web"
)

// mayRead lets a reviewer see what needs one, and a requester its own. What
// only a caller approves is nobody else's to read.
func mayRead(by *auth.Caller, a *approval.Approval) bool {
	return a.Principal == by.Principal.ID || a.Approver() == approval.Reviewer && by.Has(api.ApprovalsDecide)
}

// A list passes over the approvals that are not for its reader. Among very
// many it ends a page early, so that it always answers in time.
const (
	searchFor  = 10 * time.Second
	searchRows = 250
)

func (f *Function) list(ctx context.Context, by *auth.Caller, in *api.ApprovalQuery) (api.List[api.Approval], error) {
	now := f.Store.Now()
	wanted := func(a *approval.Approval) bool {
		return mayRead(by, a) && (in.State == "all" || in.State == string(a.StateAt(now))) &&
			rest.Is(in.Principal, a.Principal) && rest.Is(in.EndUser, a.EndUser) && rest.Is(in.Tool, a.Tool)
	}
	return rest.List(&in.Page, func(a api.Approval) string { return a.ID }, func(after string, limit int) (found []api.Approval, reached string, err error) {
		if after != "" && (!strings.HasPrefix(after, "apr_") || len(after) > 100) {
			return nil, "", api.Invalid("cursor", "cursor belongs to another list.")
		}
		q := table.Query{Table: table.State, Partition: approval.Key(by.Org.ID, "").Partition, After: after, Limit: searchRows}
		size := 0
		err = table.Walk(ctx, f.Store, q, func(row *table.Row[approval.Approval]) bool {
			if a := &row.Value; wanted(a) {
				found, size = append(found, a.Show(now)), size+len(a.Arguments.Inline)
			}
			if f.Store.Now().Sub(now) > searchFor || size > web.MaxBodyBytes {
				reached = row.Value.ID
			}
			return len(found) <= limit && reached == "" // The one too many tells the page that there is another.
		})
		return found, reached, err
	})
}

func (f *Function) get(ctx context.Context, by *auth.Caller, in *api.ByID) (api.Approval, error) {
	row, err := table.Load[approval.Approval](ctx, f.Store, approval.Key(by.Org.ID, in.ID))
	if err == nil && (!row.Found() || !mayRead(by, &row.Value)) {
		err = api.NotFound("approval", in.ID)
	}
	if err != nil {
		return api.Approval{}, err
	}
	shown := row.Value.Show(f.Store.Now())
	shown.Arguments, err = f.Store.GetBlob(ctx, row.Value.Arguments)
	return shown, err
}

func (f *Function) decide(ctx context.Context, by *auth.Caller, in *api.Change[api.Review]) (api.Approval, error) {
	return f.review(ctx, approval.Judge{Actor: by.Actor(ctx), Lineage: by.Lineage()}, in.ID, in.Body)
}

func (f *Function) review(ctx context.Context, by approval.Judge, id string, review api.Review) (api.Approval, error) {
	a, err := approval.Review(ctx, f.Store, by, id, review)
	if err != nil {
		return api.Approval{}, err
	}
	f.Wake(ctx, jobs.Job{Kind: jobs.Notify, Org: by.Org})
	return a.Show(f.Store.Now()), nil
}

func (f *Function) withdraw(ctx context.Context, by *auth.Caller, in *api.Change[*api.Reason]) (api.Approval, error) {
	a, err := approval.Give(ctx, f.Store, by.Actor(ctx), in.ID, false, cmp.Or(in.Body, &api.Reason{}).Reason)
	if err != nil {
		return api.Approval{}, err
	}
	shown := a.Show(f.Store.Now())
	if !shown.Withdrawn {
		return api.Approval{}, api.Conflict("already_decided", "The approval is %s, and can no longer be withdrawn.", shown.State)
	}
	f.Wake(ctx, jobs.Job{Kind: jobs.Notify, Org: by.Org.ID})
	return shown, nil
}
