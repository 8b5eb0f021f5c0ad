package chat

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/memory"
	"toolgate/functions/chat/once"
	"toolgate/shared/evidence"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
	"toolgate/shared/web"
)

// finishTimeout, with the write of a last outcome, fits in windDown.
const finishTimeout = 4 * time.Second

// finishing gives a step time of its own, whatever has become of the request and of the other steps.
func finishing(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
}

// An ending is how far an exchange got.
type ending struct {
	servers  *upstream.Connections
	restored memory.Restored
	loop.Result
	err error
}

// finish stores what a later request will need, and lets go of everything else. The End event
// comes last, so a caller that goes on at once finds its turn stored and its slot free.
func (x *exchange) finish(ctx context.Context, e ending) error {
	e.End.Warnings = x.warnings
	err := table.Together(
		func() error { e.servers.Release(ctx); return nil },
		func() error { x.renew(ctx); return nil },
		func() error { return x.storeEnding(ctx, &e) },
	)
	if err == nil {
		x.out(conv.Event{End: &e.End})
	}
	return err
}

// storeEnding stores the reply or the failure, and the sessions. It returns the error that the request ends with.
func (x *exchange) storeEnding(ctx context.Context, e *ending) error {
	links := e.servers.Links(x.turn.Servers)
	if e.err == nil {
		// A caller's own history says all about a turn that only calls its functions, so that needs no pause.
		pauses := x.turn.Waiting() && (len(x.targets) > 0 || x.turn.Hidden())
		var warnings []conv.Warning
		e.err = table.Together(
			func() error { warnings = x.keepSessions(ctx, e, pauses); return nil },
			func() error { return x.storeReply(ctx, e, links, pauses) },
		)
		e.End.Warnings = append(e.End.Warnings, warnings...)
	}
	if e.err == nil {
		return nil
	}
	failure := &conv.Failure{Err: e.err, Calls: e.Calls, Usage: e.End.Usage, ServerAsked: e.ServerAsked}
	suspends := x.pauseHold != nil && (len(failure.Calls) > 0 || failure.ServerAsked)
	// Sessions come first, because a retry may begin as soon as the pause is given back.
	x.keepSessionsAfterFailure(ctx, e, suspends)
	x.storeFailure(ctx, e, failure, links, suspends)
	return failure
}

// storeReply stores a turn that has ended or that pauses, in one write.
//
// A pause that cannot be stored is an error, since it could not be answered. Any other reply
// is given all the same, because its tools have run. Repeats of it are then refused, and not run.
func (x *exchange) storeReply(ctx context.Context, e *ending, links upstream.Links, pauses bool) error {
	ctx, cancel := finishing(ctx)
	defer cancel()
	now := x.Store.Now()
	pauseDeadline := now.Add(x.caller.Org.Settings.ApprovalTTL())
	progress := once.Progress{Part: x.partRef(), Servers: links}
	x.turn.Unreported = nil // This reply reports them.

	var ops []table.Op
	var neededUntil time.Time
	if pauses {
		x.turn.Pauses = append(x.turn.Pauses, x.replyID)
		e.End.Calls = x.turn.Questions(x.replyID)
		ops = append(ops, once.PutPause(x.owner(), x.replyID, progress, pauseDeadline))
		neededUntil = pauseDeadline
	} else {
		e.End.Calls = x.turn.Questions("")
	}
	if x.pauseHold != nil {
		ops = append(ops, x.pauseHold.Finish(progress, pauseDeadline))
		neededUntil = pauseDeadline
	}
	if x.keyHold != nil {
		ops = append(ops, x.keyHold.Finish(once.Progress{Part: progress.Part}, now.Add(idempotencyTTL)))
		neededUntil = later(neededUntil, now.Add(idempotencyTTL))
	}

	reply := x.reply
	reply.Add(conv.Event{End: &e.End})
	err := x.storePart(ctx, e, &reply, neededUntil, append(ops, x.usageRecord(ctx, e)...))
	if err == nil || pauses {
		return err
	}
	logFailure(ctx, "a reply was not stored", err)
	x.warnNotStored(&e.End)
	x.recordUsage(ctx, e)
	return nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (x *exchange) warnNotStored(end *conv.End) {
	switch {
	case x.storesResponse():
		end.NotStored = true
		end.Warnings = append(end.Warnings, conv.Warning{
			Code: "response_not_stored",
			Message: "The response could not be stored. " +
				"To go on from it, send its output back in input instead of using previous_response_id.",
		})
	case x.remembers():
		end.Warnings = append(end.Warnings, conv.Warning{
			Code: "history_not_stored", Message: "This turn could not be stored, so later turns will not see its calls.",
		})
	}
}

// storeFailure makes a retry safe.
//
// A request that did nothing gives back what it holds. Otherwise its Idempotency-Key keeps the error,
// and its pause keeps the progress, so that the same answers go on from there and run nothing twice.
func (x *exchange) storeFailure(
	ctx context.Context, e *ending, failure *conv.Failure, links upstream.Links, suspends bool,
) {
	x.recordUsage(ctx, e)
	ctx, cancel := finishing(ctx)
	defer cancel()
	var ops []table.Op
	var neededUntil time.Time
	if x.keyHold != nil && failure.Acted() {
		neededUntil = x.Store.Now().Add(idempotencyTTL)
		ops = append(ops, x.keyHold.Finish(once.Progress{Part: x.partRef()}, neededUntil))
	} else {
		x.giveBack(ctx, x.keyHold)
	}
	if suspends {
		x.turn.Unreported = failure.Calls
		ops = append(ops, x.pauseHold.Suspend(once.Progress{Part: x.partRef(), Servers: links}))
		neededUntil = later(neededUntil, x.pauseHold.Deadline())
	} else {
		x.giveBack(ctx, x.pauseHold)
	}

	// Only a stream that has begun has told its caller the id of the failed response.
	readable := x.storesResponse() && x.Stream && len(x.reply.Events) > 1
	if len(ops) > 0 || readable {
		reply := x.reply.Failed(web.Explain(ctx, failure), failure)
		logFailure(ctx, "a failed request's progress was not stored", x.storePart(ctx, e, reply, neededUntil, ops))
	}
}

// usageRecord returns the put of the record from which the sealer sums requests and tokens, if there is to be one.
// Its id is the same each time, so that a write which may have landed cannot have the request counted twice.
func (x *exchange) usageRecord(ctx context.Context, e *ending) []table.Op {
	if !e.AskedModel {
		return nil
	}
	if x.usage == nil {
		x.usage = new(evidence.New(x.caller.Actor(ctx), x.Store.Now(), evidence.RequestFinished, x.replyID, ""))
	}
	used := e.End.Usage
	x.usage.Usage = &evidence.Usage{
		Model: fmt.Sprintf("%.200s", x.Model), InputTokens: used.Input, OutputTokens: used.Output, Failed: e.err != nil,
		CachedTokens: used.InputDetails[conv.CachedTokens], ReasoningTokens: used.OutputDetails[conv.ReasoningTokens],
	}
	return []table.Op{x.usage.Op()}
}

func (x *exchange) recordUsage(ctx context.Context, e *ending) {
	ctx, cancel := finishing(ctx)
	defer cancel()
	logFailure(ctx, "a request's usage was not recorded", x.Store.WriteWithRetry(ctx, x.usageRecord(ctx, e)...))
}

// giveBack leaves work as if this request had never taken it. A nil hold is nothing to give back.
func (s *service) giveBack(ctx context.Context, holds ...*once.Hold) {
	ctx, cancel := finishing(ctx)
	defer cancel()
	for _, hold := range holds {
		if hold != nil {
			logFailure(ctx, "a pause or an Idempotency-Key stays taken", s.Store.WriteWithRetry(ctx, hold.GiveBack()))
		}
	}
}

// logFailure logs a failure that the caller need not hear of. A conflict is none: the row was never this request's.
func logFailure(ctx context.Context, consequence string, err error) {
	if err != nil && !errors.Is(err, table.ErrConflict) {
		web.Log(ctx).Error(consequence, "error", err.Error())
	}
}
