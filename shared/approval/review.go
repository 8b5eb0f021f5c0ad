package approval

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/table"
)

// Reviewers says who must review a call. The zero value asks for anybody who has approvals:decide.
type Reviewers struct {
	// Groups must each say yes, through one of their members. If there are any, nobody else decides.
	Groups []string `json:"reviewer_groups,omitempty"`
	// AnyMember means that every rule named a group, so those members need no permission.
	// It is false beside a rule that names none, so that naming a group never weakens that rule.
	AnyMember bool `json:"any_member,omitzero"`
}

// Satisfy reports whether the yes of these reviewers is all that others ask for.
func (r Reviewers) Satisfy(others Reviewers) bool {
	if r.AnyMember && !others.AnyMember {
		return false
	}
	return !slices.ContainsFunc(others.Groups, func(group string) bool { return !slices.Contains(r.Groups, group) })
}

// NameGroups returns words such as: the groups "finance" and "legal".
func NameGroups(groups []string) string {
	quoted := make([]string, len(groups))
	for i, group := range groups {
		quoted[i] = strconv.Quote(group)
	}
	if len(groups) == 1 {
		return "the group " + quoted[0]
	}
	return "the groups " + strings.Join(quoted, " and ")
}

// A Judge is somebody who wants to review: a key, a person, or a notification.
type Judge struct {
	evidence.Actor
	Lineage   []string // Those from whom its credential descends, and last its own id.
	Permitted bool     // It has approvals:decide.
	Groups    []string // Those that it may speak for. Only a person has any.
	Name      string   // For a notification, the person as the other system names them.
}

// JudgeOf returns a caller as a reviewer.
func JudgeOf(ctx context.Context, caller *auth.Caller) Judge {
	by := Judge{Actor: caller.Actor(ctx), Lineage: caller.Lineage(), Permitted: caller.Has(api.ApprovalsDecide)}
	// A person hands their keys to programs. One reviews for them only if it was made to.
	if caller.Key.ID == "" || slices.Contains(caller.Key.Permissions, api.ApprovalsDecide) {
		by.Groups = caller.Principal.Groups
	}
	return by
}

func (j Judge) email() string {
	if j.Person == nil {
		return ""
	}
	return j.Person.Email
}

// among returns those of some groups that the judge may speak for.
func (j Judge) among(groups []string) []string {
	return slices.DeleteFunc(slices.Clone(groups), func(group string) bool { return !slices.Contains(j.Groups, group) })
}

// whyNoMember tells a judge why it does not count as a member of a group.
func (j Judge) whyNoMember() string {
	switch {
	case j.Person == nil:
		return "They must sign in: an app's key, a webhook or a button in Slack cannot show that they are one."
	case len(j.Groups) == 0:
		return "A person's key speaks for their groups only if it has approvals:decide. Sign in instead."
	}
	return "Your identity provider does not list you as one."
}

// OpenTo reports whether a judge may read the approval as a reviewer. What only a caller approves is nobody else's.
func (a *Approval) OpenTo(by Judge) bool {
	return a.Approver() == Reviewer && (by.Permitted || a.AnyMember && len(by.among(a.Groups)) > 0)
}

// awaitedGroups returns the groups that have yet to say yes.
func (a *Approval) awaitedGroups() []string {
	return slices.DeleteFunc(slices.Clone(a.Groups), func(group string) bool {
		return slices.ContainsFunc(a.GroupReviews, func(yes api.GroupReview) bool {
			return slices.Contains(yes.Groups, group)
		})
	})
}

// CheckJudge returns the *api.Error that says why a judge cannot decide the approval now, or nil.
func (a *Approval) CheckJudge(ctx context.Context, store *table.Store, by Judge) error {
	isMember := len(by.among(a.Groups)) > 0
	ownOrOpen := a.Principal == by.Principal || a.OpenTo(by)
	if !ownOrOpen && by.Permitted {
		return api.NotFound("approval", a.ID)
	}
	tooClose, err := a.separation(ctx, store, by)
	switch state := a.StateAt(store.Now()); {
	case err != nil:
		return err
	case tooClose != "":
		return api.Errorf(http.StatusForbidden, "own_request", "%s", tooClose)
	case len(a.Groups) > 0 && !isMember:
		return api.Errorf(http.StatusForbidden, "not_a_reviewer",
			"Only a member of %s decides this call. %s", NameGroups(a.Groups), by.whyNoMember())
	case !a.OpenTo(by) && isMember:
		return api.Errorf(http.StatusForbidden, "permission_denied",
			"This call also falls under a rule that names no group, so the member of %s who decides it needs "+
				"the permission %s. Ask an administrator to give it to one of your groups.",
			NameGroups(a.Groups), api.ApprovalsDecide)
	case !a.OpenTo(by):
		return api.Errorf(http.StatusForbidden, "permission_denied",
			"This needs the permission %s. Ask an administrator to give it to one of your groups.", api.ApprovalsDecide)
	case state != Pending:
		return api.Conflict("already_decided", "The approval is %s, and can no longer be decided.", state)
	case a.Has(Reviewer):
		return api.Conflict("already_decided", "A reviewer has said yes. The approval waits for the one who asked.")
	case isMember && len(by.among(a.awaitedGroups())) == 0:
		return api.Conflict("already_decided", "Your group has said yes. The approval waits for %s.",
			NameGroups(a.awaitedGroups()))
	}
	return nil
}

// Review records a reviewer's decision. The first counts or, where groups are named, the first of each.
func Review(ctx context.Context, store *table.Store, by Judge, id string, review api.Review) (Approval, error) {
	return change(ctx, store, by.Org, id, func(a *Approval) (*evidence.Record, error) {
		if err := a.CheckJudge(ctx, store, by); err != nil {
			return nil, err
		}
		answer := answerOf(by.Actor, review.Approve, review.Reason.Reason, store.Now())
		if by.Name != "" {
			answer.By, answer.Through = by.Name, by.Principal
		}
		groups := by.among(a.awaitedGroups())
		if review.Approve && len(groups) > 0 {
			a.GroupReviews = append(a.GroupReviews, api.GroupReview{
				Groups: groups, By: answer.By, Email: answer.Email, Reason: answer.Reason, At: answer.At,
			})
		}

		var record *evidence.Record
		if review.Approve && len(a.awaitedGroups()) > 0 {
			record = a.record(by.Actor, evidence.ApprovalReviewed, answer)
		} else {
			record = a.accept(by.Actor, Reviewer, answer)
		}
		record.Call.Reviewer, record.Call.ReviewerGroups = by.Name, groups
		return record, nil
	})
}
