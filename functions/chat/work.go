package chat

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/once"
	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
)

const idempotencyTTL = 24 * time.Hour

// work is what an authorized request is to do: give a reply that is ready, or run a turn.
type work struct {
	*authorized
	ready *once.Reply // If it is set, nothing below is.

	turn     *loop.Turn     // A new one, or one that goes on from a pause.
	sessions upstream.Links // Those of the pause that the request holds.
	warnings []conv.Warning

	keyHold   *once.Hold // Nil unless the request holds its Idempotency-Key.
	pauseHold *once.Hold // Nil unless it holds its pause.
}

// holdsAny reports whether a later request can come back for this one's reply.
func (w *work) holdsAny() bool { return w.keyHold != nil || w.pauseHold != nil }

// takeWork makes this the only request to use its Idempotency-Key and to answer its pause.
// If an earlier request has done either, the work is to give that one's reply.
// It fails with table.ErrConflict if another request got there first. Authorize again, to find what that one left.
func (s *service) takeWork(ctx context.Context, a *authorized) (*work, error) {
	now := s.Store.Now()
	var bodyDigest string
	if a.keyEntry != nil {
		bodyDigest = a.caller.Org.Fingerprint(string(rawjson.Canonical(a.body)))
		if earlier := a.keyEntry.Record(); earlier.State(now) != once.Absent {
			return s.repeatKey(ctx, a, earlier, bodyDigest)
		}
	}
	w, takes, err := s.answerPause(ctx, a)
	if err != nil || w.ready != nil {
		return w, err
	}
	if a.keyEntry != nil {
		hold, take := a.keyEntry.TakeKey(bodyDigest, now, now.Add(idempotencyTTL))
		w.keyHold = hold
		takes = append(takes, take)
	}
	if err := s.Store.Write(ctx, takes...); err != nil {
		if !errors.Is(err, table.ErrConflict) { // The write may have landed.
			s.giveBack(ctx, w.keyHold, w.pauseHold)
		}
		return nil, err
	}
	return w, nil
}

// repeatKey answers a request whose Idempotency-Key has been used.
func (s *service) repeatKey(ctx context.Context, a *authorized, earlier once.Record, bodyDigest string) (*work, error) {
	if earlier.Digest != bodyDigest {
		return nil, api.Conflict("idempotency_conflict", "This Idempotency-Key was used with another body. Use a new key.")
	}
	_, effect := once.Transition(earlier.State(s.Store.Now()), once.SameAnswers)
	if err := effect.Refusal(); err != nil {
		return nil, err
	}
	return s.replay(ctx, a, earlier)
}

// answerPause finds what follows from the pause that a request answers, if it answers one.
// If the request is to hold the pause, it also returns the put that takes it.
func (s *service) answerPause(ctx context.Context, a *authorized) (w *work, takes []table.Op, err error) {
	var paused once.Record
	// A pause whose servers the request does not name alike may be somebody else's, so it counts as absent.
	if a.pauseEntry != nil && a.pauseEntry.Record().Servers.CoveredBy(a.targets, a.EndUser) {
		paused = a.pauseEntry.Record()
	}
	now := s.Store.Now()
	from := paused.State(now)
	event, digest, err := arrival(a, paused, from)
	if err != nil {
		return nil, nil, err
	}
	to, effect := once.Transition(from, event)

	switch effect {
	case once.StartAfresh:
		w, err = withoutPause(a)
	case once.Replay:
		w, err = s.replay(ctx, a, paused)
	case once.ApplyAnswers, once.Retry, once.Continue, once.ContinueUnsure:
		w, err = s.resume(ctx, a, paused, effect)
	case once.RefuseInProgress, once.RefuseInterrupted, once.RefuseAnswered:
		err = effect.Refusal()
	case once.Invalid, once.Store:
		err = fmt.Errorf("chat: a pause in state %d cannot be answered", from)
	}
	if err != nil || w.ready != nil || to != once.Running {
		return w, nil, err
	}
	hold, take := a.pauseEntry.TakePause(digest, now)
	w.pauseHold = hold
	w.sessions = paused.Servers
	return w, []table.Op{take}, nil
}

// arrival returns the event that a request is to its pause, and the digest of its answers.
func arrival(a *authorized, paused once.Record, state once.State) (event once.Event, digest string, err error) {
	if state != once.Absent {
		canonical, err := a.answers.Canonical()
		if err != nil {
			return event, "", err
		}
		digest = a.caller.Org.Fingerprint(string(canonical))
		if digest == paused.Digest {
			return once.SameAnswers, digest, nil
		}
	}
	if a.answers.MovedOn() {
		return once.MovedOn, digest, nil
	}
	return once.OtherAnswers, digest, nil
}

// withoutPause starts a new turn, for a history that ends in no pause that this request can resume.
func withoutPause(a *authorized) (*work, error) {
	answersApproval := len(a.answers.Verdicts) > 0
	if answersApproval && !a.answers.MovedOn() {
		return nil, loop.ErrNoApproval()
	}
	w := &work{authorized: a, turn: new(loop.Turn)}
	if answersApproval || a.answers.Pause != "" {
		w.warnings = []conv.Warning{{
			Code: "pause_not_resumed",
			Message: "The last pause in the history has expired, or is not this key's, end user's or servers'. " +
				"Nothing in it was run, and the model sees only the messages sent.",
		}}
	}
	return w, nil
}

// resume takes up the turn of a pause.
func (s *service) resume(ctx context.Context, a *authorized, paused once.Record, effect once.Effect) (*work, error) {
	turn, err := table.Unpack[*loop.Turn](ctx, s.Store, paused.Turn)
	if err != nil {
		return nil, err
	}
	switch effect {
	case once.ApplyAnswers:
		samePause, err := s.applyAnswers(ctx, a, turn)
		if samePause != nil || err != nil {
			return &work{authorized: a, ready: samePause}, err
		}
	case once.Continue, once.ContinueUnsure:
		turn.Continue(a.answers, effect == once.ContinueUnsure)
	default: // A retry goes on from the turn as it was stored.
	}
	warnings, err := s.withholdFromTurn(ctx, a.caller, turn)
	return &work{authorized: a, turn: turn, warnings: warnings}, err
}

// applyAnswers answers the turn's questions. While a reviewer has yet to
// decide a call that the caller says yes to, it returns the same pause as the reply.
func (s *service) applyAnswers(ctx context.Context, a *authorized, turn *loop.Turn) (*once.Reply, error) {
	questions := turn.Questions(a.answers.Pause)
	approved := a.answers.Approved(turn)
	if err := a.answers.Apply(turn); err != nil {
		return nil, err
	}
	waiting, err := approval.AwaitReviewer(ctx, s.Store, a.caller.Org.ID, approved)
	if err != nil || !waiting {
		return nil, err
	}
	return &once.Reply{Events: []conv.Event{
		{Start: s.startOf(a.request)},
		{End: &conv.End{Finish: conv.Calls, Calls: questions, Exposure: turn.Exposure}},
	}}, nil
}
