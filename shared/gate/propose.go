package gate

import (
	"cmp"
	"context"
	"errors"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/evidence"
	"toolgate/shared/history"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// usedKey is the row of an idempotency key.
type usedKey struct {
	Ticket
	Digest string `json:"digest"` // Of the call that used it.
}

// Propose decides and records a call that its caller will make itself. It authenticates the
// credential too, so that all takes three round trips. A repeat with the same idempotency key
// gets the same action, unless the call would no longer be allowed.
func (g *Gate) Propose(
	ctx context.Context, credential auth.Credential, request api.ActionRequest, idempotencyKey string,
) (action api.Action, err error) {
	err = table.Retry(ctx, func() error {
		action, err = g.propose(ctx, credential, request, idempotencyKey)
		return err
	})
	return action, err
}

func (g *Gate) propose(
	ctx context.Context, credential auth.Credential, request api.ActionRequest, idempotencyKey string,
) (api.Action, error) {
	var b table.Batch
	first := wantFirstRead(&b, credential, request.Tool)
	var used *table.Wanted[usedKey]
	if idempotencyKey != "" {
		used = table.Want[usedKey](&b, credential.Owner(request.User).Key("actionkey", idempotencyKey, "action"))
	}
	if err := g.store.Read(ctx, &b); err != nil {
		return api.Action{}, err
	}
	// The first step checks these too. Here a stranger is turned away before anything is recorded.
	caller, err := first.check.Caller(g.store.Now())
	if err != nil {
		return api.Action{}, err
	}
	if err := caller.Require(api.ToolsCall); err != nil {
		return api.Action{}, err
	}
	call := proposedCall(caller, request)

	var useKey func(*Recorded) []table.Op
	if used != nil {
		row := used.Row()
		digest := proposalDigest(call)
		switch {
		case row.Found() && row.Value.Digest != digest:
			return api.Action{}, api.Conflict("idempotency_conflict",
				"This Idempotency-Key was used with another body. Use a new key.")
		case row.Found():
			return g.repeat(ctx, call, first, row.Value.Ticket)
		}
		useKey = func(r *Recorded) []table.Op {
			return []table.Op{row.Replace(usedKey{r.Ticket, digest}).Until(r.action.ExpiresAt)}
		}
	}

	facts, err := g.loadByKey(ctx, new(table.Batch), call, first)
	if err != nil {
		return api.Action{}, err
	}
	decision := Decide(facts)
	if decision.EndsRequest != nil {
		return api.Action{}, decision.EndsRequest
	}
	recorded, err := g.record(ctx, decision, useKey)
	if err != nil {
		return api.Action{}, err
	}
	return reply(&recorded.action, recorded.action.Ruling, decision.Messages(), approval.Pending), nil
}

// proposalDigest returns what tells a repeat from another request with the same idempotency key.
func proposalDigest(call Call) string {
	arguments := string(rawjson.Canonical(call.Arguments))
	parts := []string{call.Key, call.Operation, call.Target, call.Justification, arguments}
	if call.Conversation.Name != "" { // The digests that format 1 stored have no such part.
		parts = append(parts, call.Conversation.Name)
	}
	return call.Caller.Org.Fingerprint(parts...)
}

func proposedCall(caller *auth.Caller, request api.ActionRequest) Call {
	call := Call{
		Kind: ToolCall, Door: api.DoorActions, Caller: caller.ActingFor(request.User),
		Key: request.Tool, Arguments: request.Parameters, Ask: AskNever,
		Operation: cmp.Or(request.Operation, Invoke), Target: request.Target, Justification: request.Justification,
	}
	call.Conversation = conversation.Named(caller.Credential.Owner(request.User), request.Conversation)
	if rawjson.Absent(call.Arguments) {
		call.Arguments = []byte("{}")
	}
	return call
}

// reply returns an action as the request that has just decided it sees it.
func reply(action *history.Action, ruling api.Ruling, messages []string, state approval.State) api.Action {
	shown := action.Show()
	shown.Ruling = ruling
	shown.Messages = messages
	if action.ApprovalID != "" {
		shown.ApprovalState = string(state)
	}
	return shown
}

// repeat answers a call whose idempotency key has been used. The answer is
// the earlier decision, or a denial if the call has since been ruled out.
func (g *Gate) repeat(ctx context.Context, call Call, first firstRead, ticket Ticket) (api.Action, error) {
	var b table.Batch
	rows := wantTicket(&b, call.Caller.Org.ID, ticket)
	facts, err := g.loadByKey(ctx, &b, call, first)
	if err != nil {
		return api.Action{}, err
	}
	if !rows.action.Row().Found() {
		// The action and its key expire together, and have just done so. The next attempt finds neither.
		return api.Action{}, table.ErrConflict
	}
	earlier := &rows.action.Row().Value
	facts.earlier = earlier
	d := Decide(facts)
	if d.EndsRequest != nil {
		return api.Action{}, d.EndsRequest
	}

	was := api.Verdict(earlier.Ruling.Decision)
	state := earlier.ApprovalState(rows.approval.Row(), facts.now)
	if was == api.Allow && d.Verdict == api.Allow {
		// The agent may make the call only now, when what the first decision stored may have expired.
		return reply(earlier, earlier.Ruling, nil, state), g.writeWithExposure(ctx, d, earlier.ID)
	}
	if was == api.Deny || d.Verdict != api.Deny {
		return reply(earlier, earlier.Ruling, nil, state), nil
	}
	denied := *earlier // The denial gets a record of its own. The stored action does not change.
	ruling, record := addRuling(ctx, &denied, d, evidence.Replay)
	return reply(earlier, ruling, d.Messages(), state), g.store.Write(ctx, record)
}

// loadProposed reads an action that the caller proposed, and its approval. Any other is a 404.
func (g *Gate) loadProposed(
	ctx context.Context, caller *auth.Caller, id string,
) (*table.Row[history.Action], *table.Row[approval.Approval], error) {
	row, itsApproval, err := history.Load(ctx, g.store, caller.Org.ID, id)
	if err != nil {
		return nil, nil, err
	}
	if row.Value.Principal != caller.Principal.ID || row.Value.Call.Door != string(api.DoorActions) {
		return nil, nil, api.NotFound("action", id)
	}
	return row, itsApproval, nil
}

// ClaimAction is Claim for a proposed action. It answers Allow once.
func (g *Gate) ClaimAction(ctx context.Context, caller *auth.Caller, id string) (api.Action, error) {
	row, itsApproval, err := g.loadProposed(ctx, caller, id)
	if err != nil {
		return api.Action{}, err
	}
	if !itsApproval.Found() {
		return api.Action{}, api.Conflict("nothing_to_claim", "The action needed no approval, or its approval is long over.")
	}
	held := itsApproval.Value
	arguments, err := g.store.GetBlob(ctx, held.Arguments)
	if err != nil {
		return api.Action{}, err
	}
	call := proposedCall(caller, api.ActionRequest{
		Tool: held.Tool, Parameters: arguments, Operation: held.Operation, Target: held.Target, User: row.Value.EndUser,
	})
	// The stored name is redacted, so the id cannot be derived from it again.
	call.Conversation = conversation.Ref{ID: row.Value.ConversationID, Name: row.Value.Conversation}

	r, err := g.Claim(ctx, call, Ticket{row.Value.ID, row.Value.ApprovalID})
	switch {
	case errors.Is(err, ErrClaimed):
		return api.Action{}, api.Conflict("already_claimed", "The approval has been used. It allows the call once.")
	case err != nil:
		return api.Action{}, err
	case r.EndsRequest != nil:
		return api.Action{}, r.EndsRequest
	case r.Verdict == api.RequireApproval:
		return api.Action{}, api.Conflict("approval_pending",
			"No reviewer has decided yet. Poll the action until its approval_state is approved.")
	}
	state := approval.Claimed
	if r.Verdict == api.Deny {
		state = r.facts.approval.StateAt(r.facts.now)
	}
	return reply(&r.action, *r.action.Claim, r.Messages(), state), nil
}

// Report records what became of a proposed action that was allowed. The first report stands.
func (g *Gate) Report(
	ctx context.Context, caller *auth.Caller, id string, status api.CallStatus,
) (shown api.Action, err error) {
	err = table.Retry(ctx, func() error {
		row, claimed, err := g.loadProposed(ctx, caller, id)
		if err != nil {
			return err
		}
		action, now := &row.Value, g.store.Now()
		switch reported := api.CallStatus(action.Call.Status); {
		case !action.Allowed():
			return api.Conflict("not_allowed", "The action has not been allowed, so it has no outcome.")
		case reported == "":
			end := history.Ending{Status: status, By: caller.ActingFor(action.EndUser).Actor(ctx), At: now}
			put, others := action.Finish(end, claimed)
			if err := g.store.Write(ctx, append(others, put.If(row.Version))...); err != nil {
				return err
			}
		case reported != status:
			return api.Conflict("already_reported", "The action's outcome is recorded as %s.", reported)
		}
		shown = action.Show()
		shown.ApprovalState = string(action.ApprovalState(nil, now))
		return nil
	})
	return shown, err
}
