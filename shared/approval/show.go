package approval

import (
	"time"

	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// Then returns the approval as it was in an earlier state.
func (a Approval) Then(state State) Approval {
	a.State = state
	return a
}

// Show returns an approval as the API does. It leaves out arguments that are too large for its row.
func (a Approval) Show(now time.Time) api.Approval {
	shown := api.Approval{
		ID: a.ID, ActionID: a.ActionID, State: string(a.StateAt(now)), Approver: string(a.Approver()),
		Principal: a.Principal, PrincipalName: a.PrincipalName, EndUser: a.EndUser, Server: a.Server, Tool: a.Tool, Class: a.Class,
		Operation: a.Operation, Target: a.Target, Justification: a.Justification, ReasonCodes: a.ReasonCodes, Rules: a.Rules,
		CreatedAt: a.CreatedAt, ExpiresAt: a.Deadline, ConversationID: a.ConversationID,
		Person: a.Person, ReviewerGroups: a.Groups, GroupReviews: a.GroupReviews, Question: a.Question,
	}
	if a.StateAt(now) == Pending {
		shown.AwaitedGroups = a.awaitedGroups()
		for _, approver := range a.Awaited() {
			shown.Awaits = append(shown.Awaits, string(approver))
		}
	}
	if a.Arguments.Inline != "" {
		shown.Arguments = rawjson.Value(a.Arguments.Inline)
	}
	decisive, answered := a.Answers[a.Approver()]
	if a.State == Denied {
		var who Approver
		who, decisive = a.Refusal()
		shown.Withdrawn, answered = who == Caller, true
	}
	if answered {
		shown.DecidedBy, shown.DecidedThrough, shown.DecidedAt, shown.Reason = decisive.By, decisive.Through, &decisive.At, decisive.Reason
		shown.DecidedByEmail = decisive.Email
	}
	return shown
}
