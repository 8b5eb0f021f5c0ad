package chat

import (
	"context"

	"toolgate/functions/chat/conv"
	"toolgate/shared/conversation"
)

// keepSessions stores the sessions of a turn that has ended or paused. It returns a warning if that fails.
func (x *exchange) keepSessions(ctx context.Context, e *ending, pauses bool) []conv.Warning {
	var change conversation.Pauses
	if x.pauseHold != nil {
		change.Answered = x.answers.Pause
	}
	if pauses {
		change.Waiting = x.replyID
		change.Deadline = x.Store.Now().Add(x.caller.Org.Settings.ApprovalTTL())
	}
	err := e.servers.KeepSessions(ctx, change)
	if err == nil {
		return nil
	}
	logFailure(ctx, "a server's session was not stored", err)
	return []conv.Warning{{
		Code:    "session_not_stored",
		Message: "A server's session could not be stored, so later turns may not find what this one set up there.",
	}}
}

// keepSessionsAfterFailure leaves the sessions as a retry needs them.
// Suspended says that the request's pause keeps its progress, so that a retry knows all that this request did.
func (x *exchange) keepSessionsAfterFailure(ctx context.Context, e *ending, suspended bool) {
	mayStorePart := suspended || x.keyHold != nil || x.storesResponse() && x.Stream
	if !mayStorePart && x.thread == nil && x.named.ID == "" { // No later request can find this conversation.
		e.servers.DropSessions(ctx)
		return
	}
	if !suspended { // The model of a retry will not have seen the result that told of a loss.
		e.servers.RestoreLosses()
	}
	change := conversation.Pauses{Answered: x.replyID} // If this request was to pause, that pause was not stored.
	if x.pauseHold != nil {
		change.Waiting = x.answers.Pause
		change.Deadline = x.pauseHold.Deadline()
	}
	logFailure(ctx, "a server's session was not stored", e.servers.KeepSessions(ctx, change))
}
