package chat

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/once"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/ids"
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

// finish stores what a later request will need, and lets go of everything else. The failure is
// the run's, if it had one. The End event comes last, so a caller that answers at once finds its
// pause stored and its slot free.
func (x *exchange) finish(ctx context.Context, servers *upstream.Connections, result loop.Result, failure error) error {
	end := result.End
	end.Warnings = x.warnings
	end.Exposure = x.turn.Exposure
	err := table.Together(
		func() error { return x.storeEnding(ctx, servers, &end, result.Calls, failure) },
		func() error { servers.Release(ctx); return nil },
		func() error { x.recordUsage(ctx, result, failure != nil); return nil },
	)
	if err == nil {
		x.out(conv.Event{End: &end})
	}
	return err
}

// storeEnding stores the new pause, the reply or the failure, and ends the sessions that none of them goes on with.
// It returns the error that the request ends with.
func (x *exchange) storeEnding(
	ctx context.Context, servers *upstream.Connections, end *conv.End, calls []conv.ServerCall, err error,
) error {
	ctx, cancel := finishing(ctx)
	defer cancel()
	var keep upstream.Links
	if err == nil && x.turn.Waiting() {
		end.Calls, keep, err = x.storePause(ctx, servers)
	}
	if err != nil {
		failure := &conv.Failure{Err: err, Calls: calls, Usage: end.Usage}
		servers.EndSessions(ctx, x.storeFailure(ctx, servers, failure))
		return failure
	}
	x.storeReply(ctx, servers, end)
	servers.EndSessions(ctx, keep)
	return nil
}

// recordUsage leaves the record from which the sealer sums requests and tokens.
func (x *exchange) recordUsage(ctx context.Context, result loop.Result, failed bool) {
	if !result.AskedModel {
		return
	}
	ctx, cancel := finishing(ctx)
	defer cancel()
	used := result.End.Usage
	record := evidence.New(x.caller.Actor(ctx), x.Store.Now(), evidence.RequestFinished, x.id, "")
	record.Usage = &evidence.Usage{
		Model: fmt.Sprintf("%.200s", x.Model), InputTokens: used.Input, OutputTokens: used.Output, Failed: failed,
		CachedTokens: used.InputDetails[conv.CachedTokens], ReasoningTokens: used.OutputDetails[conv.ReasoningTokens],
	}
	logFailure(ctx, "a request's usage was not recorded", x.Store.WriteWithRetry(ctx, record.Op()))
}

// storePause returns the questions of a waiting turn, and the sessions that its answer will go on with.
// It stores the turn, unless the caller's own history will say everything about it.
func (x *exchange) storePause(ctx context.Context, servers *upstream.Connections) ([]conv.Call, upstream.Links, error) {
	if len(x.targets) == 0 && !x.turn.Hidden() {
		return x.turn.Questions(""), nil, nil
	}
	id, deadline := ids.Random(), x.pauseDeadline(x.caller)
	turn, err := x.pack(ctx, x.turn.PausedAs(id), deadline)
	if err != nil {
		return nil, nil, err
	}
	links := servers.Links(x.turn.Servers)
	return x.turn.Questions(id), links, x.Store.WriteWithRetry(ctx, once.PutPause(x.owner(), id, turn, links, deadline))
}

func (s *service) pauseDeadline(caller *auth.Caller) time.Time {
	return s.Store.Now().Add(caller.Org.Settings.ApprovalTTL())
}

func (x *exchange) pack(ctx context.Context, turn *loop.Turn, deadline time.Time) (table.Blob, error) {
	return table.Pack(ctx, x.Store, table.State, x.caller.Org.ID, turn, once.KeptUntil(deadline))
}

// progress returns the turn as it now stands, for the pause that the request holds.
// It has every server that the turn has used, since its reply is for nobody who lacks one of them.
func (x *exchange) progress(ctx context.Context, servers *upstream.Connections, until time.Time) (once.Progress, error) {
	turn, err := x.pack(ctx, x.turn, until)
	return once.Progress{Turn: turn, Servers: servers.Links(x.turn.Servers)}, err
}

// storeReply keeps the reply for repeats of the request. If that
// fails the caller still gets it, and repeats are refused rather than run.
func (x *exchange) storeReply(ctx context.Context, servers *upstream.Connections, end *conv.End) {
	x.reply.Add(conv.Event{End: end})
	if x.pauseHold != nil {
		x.turn.Unreported = nil
		deadline := x.pauseDeadline(x.caller)
		progress, err := x.progress(ctx, servers, deadline)
		if err == nil {
			err = x.finishHold(ctx, x.pauseHold, x.reply, progress, deadline)
		}
		logFailure(ctx, "a reply was not stored", err)
	}
	if x.keyHold != nil {
		x.finishKey(ctx, x.reply)
	}
}

func (x *exchange) finishKey(ctx context.Context, reply once.Reply) {
	err := x.finishHold(ctx, x.keyHold, reply, once.Progress{}, x.Store.Now().Add(idempotencyTTL))
	logFailure(ctx, "a reply was not stored", err)
}

func (x *exchange) finishHold(
	ctx context.Context, hold *once.Hold, reply once.Reply, progress once.Progress, deadline time.Time,
) error {
	stored, err := table.Pack(ctx, x.Store, table.State, x.caller.Org.ID, reply, once.KeptUntil(deadline))
	if err != nil {
		return err
	}
	return x.Store.WriteWithRetry(ctx, hold.Finish(stored, progress, deadline))
}

// storeFailure makes a retry safe, and returns the sessions that a retry will go on with.
//
// A request that did nothing gives back what it holds. Otherwise its Idempotency-Key keeps the error,
// and its pause keeps the progress, so that the same answers go on from there and run nothing twice.
func (x *exchange) storeFailure(ctx context.Context, servers *upstream.Connections, failure *conv.Failure) upstream.Links {
	if x.keyHold != nil && failure.Acted() {
		x.finishKey(ctx, once.Failed(web.Explain(ctx, failure), failure))
	} else {
		x.giveBack(ctx, x.keyHold)
	}
	if x.pauseHold == nil || len(failure.Calls) == 0 {
		x.giveBack(ctx, x.pauseHold)
		return x.sessions
	}
	x.turn.Unreported = failure.Calls
	progress, err := x.progress(ctx, servers, x.pauseHold.Deadline())
	if err == nil {
		err = x.Store.WriteWithRetry(ctx, x.pauseHold.Suspend(progress))
	}
	logFailure(ctx, "a pause stays taken", err)
	return progress.Servers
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
