package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/toolbox"
	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/ids"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
)

// maxImages is how many of a turn's images a model is shown. Bedrock takes 20 in a prompt, the caller's included.
const maxImages = 10

const movedOn = "The call was not made, because the conversation moved on while it waited."

// A settledCall is a call that has come to an end, as the caller is told of it.
type settledCall struct {
	conv.ServerCall
	exposure    conversation.Exposure // What its result adds to the turn's.
	sessionLost bool                  // Its result says that its server has lost a session.
	unconnected *unconnectedCall      // Set if it was not made for want of a connection.
	unanswered  error                 // Why its server's question was declined for the user, if it was.

	waits bool // It has not come to an end, because its server has asked a question. Only its exposure is set.
}

// runCall takes one call through the gate. A call that is held back is decided, and not made.
//
// If it leaves the slot without a result, the call is waiting: for an approval, for the user to answer its
// server, or because it is held back.
// It returns the call to report, if there is one, also together with an error.
func (r *Run) runCall(ctx context.Context, slot *Slot, heldBack bool) (*settledCall, error) {
	tool := r.Tools.Find(slot.Server, slot.Tool)
	switch {
	case slot.Input != nil: // It has begun, so nothing holds it back.
		return r.continueCall(ctx, slot, tool)
	case tool == nil:
		return r.settle(slot, api.CallFailed, "This tool is no longer on offer. The call was not made."), nil
	case slot.Abandoned && tool.Privileged():
		slot.fail(movedOn)
		return nil, nil
	case r.turnIsFull():
		return r.settle(slot, api.CallFailed, fmt.Sprintf(
			"The call was not made, because this turn's results have passed the limit of %d MB.", maxTurnBytes>>20)), nil
	}

	recorded, err := r.decide(ctx, slot, tool, heldBack)
	if errors.Is(err, gate.ErrClaimed) {
		return r.settleUnknown(slot, tool,
			"The call was approved, and an earlier attempt may have made it. "+gate.DoNotRepeat), nil
	}
	if err != nil || recorded == nil {
		return nil, err
	}

	slot.Ticket = recorded.Ticket
	switch recorded.Verdict {
	case api.Allow:
		return r.send(ctx, slot, tool, recorded)
	case api.RequireApproval:
		slot.askFor(recorded)
		return nil, nil
	default:
		return r.settleDenied(slot, tool, recorded), recorded.EndsRequest
	}
}

// settleUnknown settles a call that an earlier attempt may have made.
func (r *Run) settleUnknown(slot *Slot, tool *toolbox.Tool, text string) *settledCall {
	settled := r.settle(slot, api.CallUnknown, text)
	settled.Sent = true
	profile := tool.Profile()
	settled.exposure = readingOf(profile, slot.Ticket.ActionID).Plus(writtenUnseen(profile, r.Turn.Exposure))
	return settled
}

func (r *Run) settleDenied(slot *Slot, tool *toolbox.Tool, denied *gate.Recorded) *settledCall {
	settled := r.settle(slot, api.CallDenied, denied.Denial())
	settled.ReasonCodes = denied.ReasonCodes()
	if denied.Disconnected {
		settled.unconnected = &unconnectedCall{Unconnected: tool.Disconnected(), slot: slot}
	}
	return settled
}

// callOf returns a slot's call as the gate takes it.
func (r *Run) callOf(slot *Slot, tool *toolbox.Tool) gate.Call {
	call := tool.Call(r.Caller, slot.Call.Arguments, r.Turn.Exposure)
	call.Conversation, call.Written = r.Conversation, r.written
	return call
}

// decide returns the recorded decision about a call, or nil while the call has to wait.
func (r *Run) decide(ctx context.Context, slot *Slot, tool *toolbox.Tool, heldBack bool) (*gate.Recorded, error) {
	call := r.callOf(slot, tool)
	if slot.Ticket.ApprovalID != "" {
		if slot.Answer == nil || heldBack {
			return nil, nil
		}
		by, answer := r.Caller.Actor(ctx), slot.Answer
		if _, err := approval.Give(ctx, r.Store, by, slot.Ticket.ApprovalID, answer.Approve, answer.Reason); err != nil {
			return nil, err
		}
		return r.Gate.Claim(ctx, call, slot.Ticket)
	}

	facts, err := r.Gate.Load(ctx, call)
	if err != nil {
		return nil, err
	}
	decision := gate.Decide(facts)
	if heldBack && decision.Verdict == api.Allow { // It is decided afresh when its turn comes.
		return nil, nil
	}
	return r.Gate.Record(ctx, decision)
}

// send makes a call that the gate has allowed. Of the server's answer, only what the model will see outlives it.
func (r *Run) send(ctx context.Context, slot *Slot, tool *toolbox.Tool, allowed *gate.Recorded) (*settledCall, error) {
	// A caller that hangs up must not turn a call in flight into an unknown one.
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	options := mcpclient.Options{Modes: tool.Elicitation(), Trace: r.Trace}
	outcome, err := r.Gate.Run(ctx, allowed, tool.Session(), options)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	r.outcomeWrites = append(r.outcomeWrites, outcome.Write)
	r.mu.Unlock()

	if outcome.Input != nil {
		return r.awaitInput(slot, tool, allowed, outcome), nil
	}
	if outcome.Failure != nil {
		if unconnected := tool.Unconnected(outcome.Failure); unconnected != nil {
			return r.settleUnconnected(ctx, slot, tool, outcome, unconnected), nil
		}
	}

	text := truncate(outcome.Text(), r.Caller.Org.Settings.MaxResultChars)
	settled := r.settle(slot, outcome.Status, withNotes(text, outcome, slot))
	settled.sessionLost = outcome.SessionLost
	settled.unanswered = outcome.Unanswered
	settled.DurationMS = outcome.Duration.Milliseconds()
	if outcome.Delivered() {
		settled.Sent = true
		settled.exposure = allowed.Exposure(inspect.Injected(text))
		settled.Source = tool.Source()
		slot.Result.Source = settled.Source
		slot.Result.ActionID = allowed.ActionID
	}
	if outcome.Failure == nil {
		r.attachImages(slot.Result, outcome.Result.Images())
		return settled, nil
	}
	err = tool.NoteFailure(ctx, outcome.Failure)
	if err != nil { // The call never arrived, so a retry of the request decides it afresh.
		slot.reopen()
	}
	return settled, err
}

// withNotes returns a call's shortened text, with all that the model must know of a lost session or a question.
func withNotes(text string, outcome *gate.Outcome, slot *Slot) string {
	if outcome.SessionLost && !outcome.Delivered() { // The whole text is our own.
		text = outcome.Text()
	}
	for _, note := range []string{outcome.Note(), slot.refusalNote()} {
		if note != "" {
			text += "\n" + note
		}
	}
	return text
}

// settle gives a slot its result, and returns the report of it.
func (r *Run) settle(slot *Slot, status api.CallStatus, text string) *settledCall {
	r.mu.Lock()
	r.Turn.Bytes += len(text)
	r.mu.Unlock()
	slot.Result = conv.TextResult(slot.Call.ID, text, status != api.CallOK)
	return &settledCall{ServerCall: conv.ServerCall{
		ID: cmp.Or(slot.Ticket.ActionID, ids.New("srv")), Server: slot.Server, Tool: slot.Tool,
		Status: string(status), Arguments: slot.Call.Arguments, Result: text, AskedAs: slot.AskedAs,
	}}
}

func (r *Run) turnIsFull() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Turn.Bytes > maxTurnBytes
}

// attachImages adds a tool's images to its result, or a note for each that the model is not shown.
func (r *Run) attachImages(result *conv.Result, images []mcpclient.Image) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, image := range images {
		block := conv.Text(conv.ImageLeftOut)
		if r.Turn.Images < maxImages && !result.IsError {
			block.Kind = conv.KindMedia
			block.Media = &conv.Media{Type: image.Type, Data: image.Data}
			r.Turn.Images++
			r.Turn.Bytes += len(image.Data)
		}
		result.Blocks = append(result.Blocks, block)
	}
}

// truncate shortens text to a number of characters, and says so. The shorter text is a copy, so the long one can go.
func truncate(text string, chars int) string {
	total := utf8.RuneCountInString(text)
	if total <= chars {
		return text
	}
	end := 0
	for range chars {
		_, width := utf8.DecodeRuneInString(text[end:])
		end += width
	}
	return fmt.Sprintf("%s\n[Truncated: only the first %d of this result's %d characters are shown.]",
		text[:end], chars, total)
}
