package history

import (
	"time"

	"toolgate/shared/api"
	"toolgate/shared/outbox"
	"toolgate/shared/table"
)

const unansweredReason = "The server asked for input, and got none. It did not finish the call."

// An InputStage is where a call stands once its server has asked for input. Such a call outlives its request.
type InputStage struct {
	// Waiting says that the server has replied with a question, and is not working on the call.
	// Otherwise the call has been sent again, with the answer.
	Waiting bool `json:"waiting,omitzero"`
	// Until is when the stage is certainly over.
	Until time.Time `json:"until"`
}

// WaitsForInput reports whether the call's server has asked a question, and the call has not ended.
func (a *Action) WaitsForInput() bool { return a.Call.Status == "" && a.Input.Waiting }

// EnterStage moves the action on. It returns the op that has a sweep look at it when the stage is over.
func (a *Action) EnterStage(stage InputStage) table.Op {
	a.Input = stage
	if kept := stage.Until.Add(RequestLifetime); a.ExpiresAt.Before(kept) {
		a.ExpiresAt = kept
	}
	return outbox.Deadline{ApprovalID: a.ApprovalID, ClaimedAction: a.ID, At: stage.Until}.Put(a.Org)
}

// Unanswered is the ending of a call that waited for input in vain. Nothing about it is unknown.
func (a *Action) Unanswered(now time.Time) Ending {
	return Ending{Status: api.CallFailed, By: a.Actor, At: now, Reason: unansweredReason}
}
