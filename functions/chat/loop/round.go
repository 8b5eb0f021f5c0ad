package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/toolbox"
	"toolgate/shared/schema"
	"toolgate/shared/toolname"
)

const (
	maxParallelCalls = 16
	maxInFlightChars = 4_000_000 // Twice the highest max_result_chars.
)

// openRound adds the model's answer to the turn, and gives each of its calls a slot.
func (r *Run) openRound(answer conv.Message) {
	t := r.Turn
	t.History = append(t.History, answer)
	t.Obeyed = r.Prompt.Choice
	t.Bytes += weigh(answer)
	for _, call := range answer.Calls() {
		if strings.TrimSpace(call.Arguments) == "" && call.Name != "" {
			call.Arguments = "{}"
		}
		slot := &Slot{Call: *call}
		t.Open = append(t.Open, slot)
		if posesAsApproval(call) && !hasFunction(r.Prompt, conv.ApprovalName) {
			slot.fail(fmt.Sprintf("There is no tool named %q. Only the gateway asks for approvals.", conv.ApprovalName))
			call.Arguments = replayable(call.Arguments)
			continue
		}
		if nameOf(call) == conv.ElicitationName {
			slot.fail(fmt.Sprintf("There is no tool named %q. Only servers ask questions.", conv.ElicitationName))
			call.Arguments = replayable(call.Arguments)
			continue
		}
		if call.Name == "" || hasFunction(r.Prompt, call.Name) || r.Tools.Empty() {
			t.expose(writtenByFunction(call, r.Prompt.Tools, t.Exposure))
			continue // It is the caller's to answer.
		}

		// The slot keeps arguments that are no object, for the gate to refuse. The history gets a form
		// that its provider will take back.
		slot.Call.Arguments = schema.Unwrap(call.Arguments)
		call.Arguments = replayable(slot.Call.Arguments)
		switch tool := r.Tools.ByAlias(call.Name); {
		case r.Tools.IsSearch(call.Name):
			r.search(slot)
		case tool == nil:
			slot.fail(fmt.Sprintf("There is no tool named %.100q.", call.Name))
			call.Name = toolname.Safe(call.Name)
		default:
			r.prepareCall(slot, tool)
		}
	}
}

// posesAsApproval reports whether a caller could take a model's call for a question of the gateway's.
func posesAsApproval(call *conv.Call) bool {
	members := call.Native.Members
	return call.Name == conv.ApprovalName || members.Text("type") == conv.ApprovalName ||
		members.Get(conv.ApprovalName) != nil
}

// prepareCall makes a slot one of an MCP tool, with the arguments under their real names.
func (r *Run) prepareCall(slot *Slot, tool *toolbox.Tool) {
	r.loadTools(tool)
	arguments, err := tool.ForServer(slot.Call.Arguments)
	if err != nil {
		slot.fail(fmt.Sprintf("The call was not made, because %s.", err))
		return
	}
	r.Turn.assign(slot, tool.Ref())
	slot.Call.Arguments = arguments
}

// replayable returns arguments for the history. Some providers reject one that
// holds anything but an object. The call's result says what was wrong.
func replayable(arguments string) string {
	if !conv.IsObject(arguments) {
		return "{}"
	}
	return arguments
}

// runCalls takes the round's MCP calls as far as they can go:
// side by side if all are reads, and otherwise in the model's order.
func (r *Run) runCalls(ctx context.Context) error {
	open := slices.DeleteFunc(slices.Clone(r.Turn.Open), func(s *Slot) bool { return s.Result != nil })
	if len(open) == 1 || slices.ContainsFunc(open, r.privileged) {
		return r.inOrder(ctx, open)
	}
	if err := r.sideBySide(ctx, slices.DeleteFunc(open, (*Slot).isFunction)); err != nil {
		return err
	}
	return r.refreshTools(ctx)
}

func (r *Run) privileged(s *Slot) bool {
	tool := r.Tools.Find(s.Server, s.Tool)
	return tool != nil && tool.Privileged()
}

// parallelCalls returns how many calls may run at once. Those in flight when the turn
// becomes full still add their results, so there are fewer where results may be very long.
func (r *Run) parallelCalls() int {
	return min(maxParallelCalls, maxInFlightChars/r.Caller.Org.Settings.MaxResultChars)
}

// sideBySide starts no further call once one has failed, and reports them in the model's order.
func (r *Run) sideBySide(ctx context.Context, slots []*Slot) error {
	if err := r.awaitOutcomes(); err != nil {
		return err
	}
	settled := make([]*settledCall, len(slots))
	var failed atomic.Bool
	var group errgroup.Group
	group.SetLimit(r.parallelCalls())
	for i, slot := range slots {
		group.Go(func() (err error) {
			if failed.Load() {
				return nil
			}
			settled[i], err = r.runCall(ctx, slot, false)
			if err != nil {
				failed.Store(true)
			}
			return err
		})
	}
	err := group.Wait()
	for _, call := range settled {
		r.publish(call)
	}
	return err
}

// inOrder holds back every call behind one that waits, and a privileged call behind one of the caller's own
// functions. Those held back are still decided, so that the caller is asked for all of the round's approvals at once.
func (r *Run) inOrder(ctx context.Context, slots []*Slot) error {
	var behindWait, behindFunction bool
	for _, slot := range slots {
		if slot.isFunction() {
			behindFunction = true
			continue
		}
		if err := r.awaitOutcomes(); err != nil {
			return err
		}
		held := behindWait || behindFunction && r.privileged(slot)
		settled, err := r.runCall(ctx, slot, held)
		r.publish(settled)
		if err != nil {
			return err
		}
		if err := r.refreshTools(ctx); err != nil {
			return err
		}
		behindWait = behindWait || slot.Result == nil
	}
	return nil
}

// publish reports a call, unless it is nil or waits, and exposes the turn to its result.
func (r *Run) publish(call *settledCall) {
	if call == nil {
		return
	}
	r.Turn.expose(call.exposure)
	if call.waits {
		return
	}
	r.report(call.ServerCall)
	if call.unconnected != nil {
		r.unconnected = append(r.unconnected, call.unconnected)
	}
	if call.unanswered != nil {
		r.warnUnanswered(call)
	}
	if call.sessionLost && !slices.Contains(r.toldLost, call.Server) {
		r.toldLost = append(r.toldLost, call.Server)
		r.Warn(conv.Warning{
			Code: "session_lost", Server: call.Server,
			Message: "The server has lost a session in which earlier calls were made, and the model has been told so. " +
				"The privileged calls that it had chosen by then were not made.",
		})
	}
}

// awaitOutcomes waits until the outcome of every call so far is durable. No call starts while one is not.
func (r *Run) awaitOutcomes() error {
	var err error
	for _, write := range r.outcomeWrites {
		err = cmp.Or(err, write.Wait())
	}
	r.outcomeWrites = nil
	return err
}
