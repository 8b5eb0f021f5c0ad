package chat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/memory"
	"toolgate/functions/chat/once"
	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
)

const idempotencyTTL = 24 * time.Hour

// work is what an authorized request is to do. It has one of ready, samePause and turn.
type work struct {
	ready *once.Reply // A stored reply to give again. If it is set, nothing else is.

	*recalled
	place
	samePause *conv.End // The pause that the request answers, to give again while a reviewer decides.

	turn     *loop.Turn     // A new one, or one that goes on from a pause.
	resumed  bool           // The turn is the one that the path ends in.
	links    upstream.Links // Those of the pause that the request holds.
	warnings []conv.Warning

	earlierIsAnothers bool // The turns before a resumed one used credentials that the request lacks.
	inFormat1         bool // The turn comes from a pause that was stored in format 1.

	keyHold   *once.Hold // Nil unless the request holds its Idempotency-Key.
	pauseHold *once.Hold // Nil unless it holds its pause.
}

// holdsAny reports whether a later request can come back for this one's reply.
func (w *work) holdsAny() bool { return w.keyHold != nil || w.pauseHold != nil }

// takeWork makes this the only request to use its Idempotency-Key and to answer its pause.
// If an earlier request has done either, the work is to give that one's reply.
// It fails with table.ErrConflict if another request got there first. Authorize again, to find what that one left.
func (s *service) takeWork(ctx context.Context, a *authorized) (*work, error) {
	var bodyDigest string
	if a.keyEntry != nil {
		bodyDigest = a.caller.Org.Fingerprint(string(rawjson.Canonical(a.body)))
		if earlier := a.keyEntry.Record(); earlier.State(s.Store.Now()) != once.Absent {
			return s.repeatKey(ctx, a, earlier, bodyDigest)
		}
	}
	r, err := s.recall(ctx, a)
	if err != nil {
		return nil, err
	}
	w, takes, err := s.answerPause(ctx, r)
	if err != nil || w.turn == nil {
		return w, err
	}
	if a.keyEntry != nil {
		now := s.Store.Now()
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
func (s *service) answerPause(ctx context.Context, r *recalled) (w *work, takes []table.Op, err error) {
	paused, err := s.ownPause(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	from := paused.State(s.Store.Now())
	event, digest, err := arrival(r, paused, from)
	if err != nil {
		return nil, nil, err
	}
	to, effect := once.Transition(from, event)

	switch effect {
	case once.StartAfresh:
		w, err = s.withoutPause(ctx, r)
	case once.Replay:
		w, err = s.replay(ctx, r.authorized, paused)
	case once.ApplyAnswers, once.Retry, once.Continue, once.ContinueUnsure:
		w, err = s.resume(ctx, r, paused, effect)
		if errors.Is(err, errTurnGone) {
			w, err = s.withoutPause(ctx, r)
			return w, nil, err
		}
	case once.RefuseInProgress, once.RefuseInterrupted, once.RefuseAnswered:
		err = effect.Refusal()
	case once.Invalid, once.Store:
		err = fmt.Errorf("chat: a pause in state %d cannot be answered", from)
	}
	if err != nil || w.turn == nil || to != once.Running {
		return w, nil, err
	}
	hold, take := r.pauseEntry.TakePause(digest, s.Store.Now())
	w.pauseHold = hold
	w.links = paused.Servers
	return w, []table.Op{take}, nil
}

// ownPause returns the record of the pause that a request answers.
// A pause whose servers the request does not name alike may be somebody else's, so it counts as absent.
func (s *service) ownPause(ctx context.Context, r *recalled) (once.Record, error) {
	if r.pauseEntry == nil {
		return once.Record{}, nil
	}
	paused := r.pauseEntry.Record()
	if paused.Servers.CoveredBy(r.targets, r.EndUser) {
		return paused, nil
	}
	// A framework that hands over to an agent with other tools leaves servers out. It answers only functions.
	handsOver := len(r.answers.Functions) > 0 && !r.answers.NeedPause()
	if !handsOver || paused.Part == (conversation.PartRef{}) {
		return once.Record{}, nil
	}
	at, exists, err := s.placeAt(ctx, r, paused.Part)
	if !exists || memory.UsedByAnother(at.path.Last().Servers, r.targets, r.EndUser) {
		return once.Record{}, err
	}
	return paused, err
}

// arrival returns the event that a request is to its pause, and the digest of its answers.
func arrival(r *recalled, paused once.Record, state once.State) (event once.Event, digest string, err error) {
	if state != once.Absent {
		canonical, err := r.answers.Canonical()
		if err != nil {
			return event, "", err
		}
		digest = r.caller.Org.Fingerprint(string(canonical))
		if digest == paused.Digest {
			return once.SameAnswers, digest, nil
		}
	}
	if r.answers.MovedOn() {
		return once.MovedOn, digest, nil
	}
	return once.OtherAnswers, digest, nil
}

// withoutPause starts a new turn, for a history that ends in no pause that this request can resume.
func (s *service) withoutPause(ctx context.Context, r *recalled) (*work, error) {
	if r.answers.NeedPause() && !r.answers.MovedOn() {
		return nil, loop.ErrNoApproval()
	}
	w, err := s.newTurn(ctx, r)
	if err == nil && (r.answers.NeedPause() || r.answers.Pause != "") {
		w.warnings = []conv.Warning{{
			Code: "pause_not_resumed",
			Message: "The last pause in the history has expired, or is not this key's, end user's or servers'. " +
				"Nothing in it was run, and of that turn the model sees only the messages sent.",
		}}
	}
	return w, err
}

// newTurn returns the work of a turn that follows whatever the request's history leads to.
func (s *service) newTurn(ctx context.Context, r *recalled) (*work, error) {
	at, err := s.placeFound(ctx, r)
	if err != nil {
		return nil, err
	}
	return &work{recalled: r, place: at, turn: at.path.NewTurn(r.showsHistory())}, nil
}

// errTurnGone means that a pause's turn has been erased.
var errTurnGone = errors.New("chat: the turn of a pause is gone")

// resume takes up the turn of a pause.
func (s *service) resume(ctx context.Context, r *recalled, paused once.Record, effect once.Effect) (*work, error) {
	w, err := s.loadTurn(ctx, r, paused)
	if err != nil {
		return nil, err
	}
	switch effect {
	case once.ApplyAnswers:
		return s.applyAnswers(ctx, w)
	case once.Continue, once.ContinueUnsure:
		w.turn.Continue(r.answers, effect == once.ContinueUnsure)
	default: // A retry goes on from the turn as it was stored.
		return w, w.answers.RespondAgain(w.turn)
	}
	return w, nil
}

func (s *service) loadTurn(ctx context.Context, r *recalled, paused once.Record) (w *work, err error) {
	w = &work{recalled: r}
	if paused.Part == (conversation.PartRef{}) {
		if w.place, err = s.placeFound(ctx, r); err != nil {
			return nil, err
		}
		w.inFormat1 = true
		w.turn, err = s.loadFormat1Turn(ctx, r.authorized, paused)
		return w, err
	}
	if err := r.requireNamed(paused.Part); err != nil {
		return nil, err
	}
	if w.place, _, err = s.placeAt(ctx, r, paused.Part); err != nil {
		return nil, err
	}
	// The pause has been checked against the servers of its own turn, and not against those of earlier ones.
	w.earlierIsAnothers = r.responses == nil && memory.UsedByAnother(w.path.Last().Servers, r.targets, r.EndUser)
	w.turn = w.path.Resume()
	w.resumed = true
	if w.turn == nil {
		return nil, errTurnGone
	}
	return w, nil
}

// earlier returns the parts of the turns before the one that the request runs.
func (w *work) earlier() memory.Path {
	if !w.resumed {
		return w.path
	}
	earlier, _ := w.path.SplitTurn()
	return earlier
}

// applyAnswers answers the turn's questions. While a reviewer has yet to
// decide a call that the caller says yes to, the work is to give the same pause again.
func (s *service) applyAnswers(ctx context.Context, w *work) (*work, error) {
	questions := w.turn.Questions(w.answers.Pause)
	approved := w.answers.Approved(w.turn)
	if err := w.answers.Apply(w.turn); err != nil {
		return nil, err
	}
	// The same pause would have the user answer a server twice. The turn goes on, and pauses again for the reviewer.
	if w.turn.HasServerQuestions() {
		return w, nil
	}
	waiting, err := s.awaitReviewer(ctx, w.authorized, approved)
	if err != nil || !waiting {
		return w, err
	}
	if w.dialect != nil { // Its SDKs remember their answer by the item's id, and would give it again at once.
		questions = slices.Clone(questions)
		for i := range questions {
			questions[i].ID = loop.AskAgain(questions[i].ID)
		}
	}
	w.samePause = &conv.End{Finish: conv.Calls, Calls: questions}
	w.turn = nil
	return w, nil
}
