package approvals

import (
	"cmp"
	"context"
	"errors"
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

// mayRead lets a reviewer see what needs one, and a requester its own.
func mayRead(by approval.Judge, a *approval.Approval) bool {
	return a.Principal == by.Principal || a.OpenTo(by)
}

// A list passes over the approvals that are not for its reader. Among very
// many it ends a page early, so that it always answers in time.
const (
	searchFor  = 10 * time.Second
	searchRows = 250
)

func (f *Function) list(ctx context.Context, by *auth.Caller, in *api.ApprovalQuery) (api.List[api.Approval], error) {
	now, reader := f.Store.Now(), approval.JudgeOf(ctx, by)
	wanted := func(a *approval.Approval) bool {
		return mayRead(reader, a) && (in.State == "all" || in.State == string(a.StateAt(now))) &&
			rest.Is(in.Principal, a.Principal) && rest.Is(in.EndUser, a.EndUser) && rest.Is(in.Tool, a.Tool)
	}
	return rest.List(&in.Page, func(a api.Approval) string { return a.ID }, func(after string, limit int) (found []api.Approval, reached string, err error) {
		if after != "" && (!strings.HasPrefix(after, "apr_") || len(after) > 100) {
			return nil, "", api.Invalid("cursor", "cursor belongs to another list.")
		}
		size := 0
		visit := func(row *table.Row[approval.Approval]) bool {
			if a := &row.Value; wanted(a) {
				found, size = append(found, a.Show(now)), size+len(a.Arguments.Inline)
			}
			if f.Store.Now().Sub(now) > searchFor || size > web.MaxBodyBytes {
				reached = row.Value.ID
			}
			return len(found) <= limit && reached == "" // The one too many tells the page that there is another.
		}
		if indexes := indexesFor(by.Org, reader, in); indexes != nil {
			err = approval.WalkIndexes(ctx, f.Store, by.Org.ID, indexes, after, min(limit+1, searchRows), visit)
			return found, reached, err
		}
		queue := approval.Key(by.Org.ID, "").Partition
		q := table.Query{Table: table.State, Partition: queue, After: after, Limit: searchRows}
		err = table.Walk(ctx, f.Store, q, visit)
		return found, reached, err
	})
}

// indexesFor returns the indexes that hold all which a list can show, or nil if it must search the whole queue.
func indexesFor(org auth.Organisation, reader approval.Judge, in *api.ApprovalQuery) []approval.Index {
	onlyOwn := in.Principal == reader.Principal
	if reader.Person == nil || reader.Permitted && !onlyOwn {
		return nil
	}
	indexes := []approval.Index{approval.AskedBy(org, reader.Principal)}
	if !onlyOwn {
		for _, group := range reader.Groups {
			indexes = append(indexes, approval.DecidedBy(org, group))
		}
	}
	return indexes
}

func (f *Function) get(ctx context.Context, by *auth.Caller, in *api.ByID) (api.Approval, error) {
	reader := approval.JudgeOf(ctx, by)
	row, err := table.Load[approval.Approval](ctx, f.Store, approval.Key(by.Org.ID, in.ID))
	if err == nil && (!row.Found() || !mayRead(reader, &row.Value)) {
		err = api.NotFound("approval", in.ID)
	}
	if err != nil {
		return api.Approval{}, err
	}
	shown := row.Value.Show(f.Store.Now())
	if row.Value.IsQuestionFor(by) && shown.AwaitsCaller() {
		shown.CannotDecide, err = refusalIn(row.Value.CheckAnswerer(f.Store, by))
		shown.CanAnswer = shown.CannotDecide == ""
	} else {
		shown.CannotDecide, err = f.whyNot(ctx, reader, &row.Value)
	}
	if err != nil {
		return api.Approval{}, err
	}
	shown.Arguments, err = f.Store.GetBlob(ctx, row.Value.Arguments)
	return shown, err
}

// whyNot returns why a reader cannot decide an approval that waits for a reviewer. For any other it returns "".
func (f *Function) whyNot(ctx context.Context, reader approval.Judge, a *approval.Approval) (string, error) {
	switch {
	case a.StateAt(f.Store.Now()) != approval.Pending || a.Approver() != approval.Reviewer:
		return "", nil
	case !a.OpenTo(reader):
		return "It is your own request, and waits for a reviewer.", nil
	}
	return refusalIn(a.CheckJudge(ctx, f.Store, reader))
}

// refusalIn returns the words of a refusal, or else the error.
func refusalIn(err error) (string, error) {
	if refusal, refused := errors.AsType[*api.Error](err); refused {
		return refusal.Message, nil
	}
	return "", err
}

// decide takes the asker's answer to their own question, or else a review.
// Which permission that needs depends on the approval, so it is read together with the credential.
func (f *Function) decide(
	ctx context.Context, presented *auth.Caller, in *api.Change[api.Review],
) (api.Approval, error) {
	var b table.Batch
	check := presented.Credential.Want(&b)
	asked := table.Want[approval.Approval](&b, approval.Key(presented.Credential.Org, in.ID))
	if err := f.Store.Read(ctx, &b); err != nil {
		return api.Approval{}, err
	}
	by, err := check.Caller(f.Store.Now())
	if err != nil {
		return api.Approval{}, err
	}
	if asked.Row().Value.IsQuestionFor(by) {
		return f.answer(ctx, by, in.ID, in.Body)
	}
	if by.Person == nil { // A person may be in a group that needs no permission.
		if err := by.Require(api.ApprovalsDecide); err != nil {
			return api.Approval{}, err
		}
	}
	return f.review(ctx, approval.JudgeOf(ctx, by), in.ID, in.Body)
}

func (f *Function) answer(ctx context.Context, by *auth.Caller, id string, review api.Review) (api.Approval, error) {
	a, err := approval.AnswerQuestion(ctx, f.Store, by, id, review)
	if err != nil {
		return api.Approval{}, err
	}
	if a.Approver() == approval.Reviewer {
		f.Wake(ctx, jobs.Job{Kind: jobs.Notify, Org: by.Org.ID})
	}
	return a.Show(f.Store.Now()), nil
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
