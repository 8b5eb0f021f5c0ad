package approval

import (
	"context"
	"net/http"
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/table"
)

// IsQuestion reports whether the caller answers the approval apart from the call, as at /mcp. There a model makes
// every call, so no call can be an answer. In a chat the app answers by going on, and in no other way.
func (a Approval) IsQuestion() bool {
	return a.Door == api.DoorMCP && slices.Contains(a.Needs, Caller)
}

// IsQuestionFor reports whether the approval is a question to this caller's principal.
func (a Approval) IsQuestionFor(caller *auth.Caller) bool {
	return a.IsQuestion() && a.Principal == caller.Principal.ID
}

// CheckAnswerer returns the *api.Error that says why a question's asker cannot answer it now, or nil.
func (a Approval) CheckAnswerer(store *table.Store, asker *auth.Caller) error {
	switch state := a.StateAt(store.Now()); {
	case a.isAnothersKey(asker):
		return api.Errorf(http.StatusForbidden, "permission_denied",
			"Another of your credentials made this call. Sign in to answer, or use a key of yours with %s.",
			api.ApprovalsDecide)
	case state != Pending:
		return api.Conflict("already_decided", "The approval is %s, and can no longer be decided.", state)
	case a.Has(Caller):
		return api.Conflict("already_decided", "You have said yes. The approval waits for a reviewer.")
	}
	return nil
}

// isAnothersKey reports whether a person's key neither made the call, nor was made to decide for them.
// A person hands their keys to programs, and one program must not answer for another.
func (a Approval) isAnothersKey(asker *auth.Caller) bool {
	key := asker.Key
	return a.Person != nil && key.ID != "" && key.ID != a.Person.Credential &&
		!slices.Contains(key.Permissions, api.ApprovalsDecide)
}

// AnswerQuestion records the asker's answer to a question. The first counts.
func AnswerQuestion(
	ctx context.Context, store *table.Store, asker *auth.Caller, id string, review api.Review,
) (Approval, error) {
	return change(ctx, store, asker.Org.ID, id, func(a *Approval) (*evidence.Record, error) {
		if !a.IsQuestionFor(asker) {
			return nil, api.NotFound("approval", id)
		}
		if err := a.CheckAnswerer(store, asker); err != nil {
			return nil, err
		}
		by := asker.Actor(ctx)
		return a.accept(by, Caller, answerOf(by, review.Approve, review.Reason.Reason, store.Now())), nil
	})
}

// DropQuestion ends, before its deadline, a question that no rule asks any more.
// It fails with table.ErrConflict if the row has changed since it was read.
func DropQuestion(ctx context.Context, store *table.Store, by evidence.Actor, row *table.Row[Approval]) error {
	a, now := row.Value, store.Now()
	a.State, a.Deadline = Expired, now
	record := a.record(by, evidence.ApprovalExpired, Answer{At: now, Reason: "The call no longer needs an answer."})
	return store.Write(ctx, a.Put(by.Org, row.Version), record.Op())
}
