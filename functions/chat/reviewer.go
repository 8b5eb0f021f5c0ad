package chat

import (
	"context"
	"time"

	"toolgate/shared/approval"
)

const reviewerPoll = 500 * time.Millisecond

// awaitReviewer reports whether any of the approvals still waits for a reviewer.
//
// On /v1/responses it first waits a while for the decision. Agent frameworks answer
// a pause there as soon as they get it, and give up after a few in a row.
func (s *service) awaitReviewer(ctx context.Context, a *authorized, approvals []string) (bool, error) {
	var patience time.Duration
	if a.dialect != nil {
		patience = s.timing.Reviewer
	}
	giveUp := time.Now().Add(patience)
	for {
		waiting, err := approval.AwaitReviewer(ctx, s.Store, a.caller.Org.ID, approvals)
		left := time.Until(giveUp)
		if err != nil || !waiting || left <= 0 {
			return waiting, err
		}
		select {
		case <-time.After(min(reviewerPoll, left)):
		case <-ctx.Done():
			return true, nil
		}
	}
}
