package registry

import (
	"toolgate/shared/api"
	"toolgate/shared/classify"
)

// A ReviewedTool is a tool as it was under its server's review. The row keeps it while the tool is changed or gone.
type ReviewedTool struct {
	Review int    `json:"review"` // The review's generation. Under a later review the rest means nothing.
	Digest string `json:"digest"`

	Class        string   `json:"class"`
	RuleClass    string   `json:"rule_class"`
	ClassReasons []string `json:"class_reasons"`
	ClassSetBy   string   `json:"class_set_by,omitzero"`
	NeedsReview  bool     `json:"needs_review,omitzero"`

	Flow        api.FlowFacts   `json:"flow"`
	RuleFlow    *api.FlowFacts  `json:"rule_flow,omitzero"`
	FlowReasons api.FlowReasons `json:"flow_reasons"`
	Corrected   api.FlowFacts   `json:"corrected,omitzero"`
	FlowSetBy   string          `json:"flow_set_by,omitzero"`
}

// WasReviewedAs reports whether a server's last review covered the tool, with the definition that has a digest.
// A tool that a person has deleted is covered by none.
func (t *Tool) WasReviewedAs(server *api.Server, digest string) bool {
	review := server.Review
	switch {
	case review == nil || t.Deleted || t.ServerID != server.ID:
		return false
	case t.Present && t.Generation <= review.Generation:
		return t.Digest == digest
	}
	return t.Reviewed != nil && t.Reviewed.Review == review.Generation && t.Reviewed.Digest == digest
}

// KeepReviewed comes before a tool changes or goes. If it is as it was reviewed, the row remembers how that is.
// If it has changed already, the row also remembers what a person has raised since: a change forgets who set what.
func (t *Tool) KeepReviewed(server *api.Server) {
	switch {
	case t.WasReviewedAs(server, t.Digest):
		t.Reviewed = &ReviewedTool{
			Review: server.Review.Generation, Digest: t.Digest,
			Class: t.Class, RuleClass: t.RuleClass, ClassReasons: t.ClassReasons, ClassSetBy: t.ClassSetBy,
			NeedsReview: t.NeedsReview,
			Flow:        t.FlowFacts, RuleFlow: t.RuleFlow, FlowReasons: t.FlowReasons, Corrected: t.Corrected,
			FlowSetBy: t.FlowSetBy,
		}
	case t.Reviewed != nil && t.WasReviewedAs(server, t.Reviewed.Digest):
		t.Reviewed = new(t.Reviewed.raisedTo(t))
	default:
		t.Reviewed = nil
	}
}

// raisedTo takes in the class and the facts that a person has set for a tool, where they are higher.
func (r ReviewedTool) raisedTo(t *Tool) ReviewedTool {
	higher := string(classify.Higher(classify.Class(t.Class), classify.Class(r.Class)))
	if t.ClassSetBy != "" && higher != r.Class {
		r.Class, r.ClassReasons, r.ClassSetBy, r.NeedsReview = t.Class, t.ClassReasons, t.ClassSetBy, t.NeedsReview
	}
	facts := pointAt(&r.Flow, &r.FlowReasons, &r.Corrected)
	for i, set := range t.flowFacts() {
		if fact := facts[i]; *set.corrected && *set.holds && !*fact.holds {
			*fact.holds, *fact.reason, *fact.corrected = true, *set.reason, true
			r.FlowSetBy = t.FlowSetBy
		}
	}
	return r
}

// ReturnToReviewed follows KeepReviewed, for a tool that is listed with its reviewed definition again.
// Its class and facts are again what they were, unless a person has set higher ones in the meantime.
func (t *Tool) ReturnToReviewed() {
	then := t.Reviewed
	t.Digest, t.Generation, t.Reviewed = then.Digest, then.Review, nil
	t.Class, t.RuleClass, t.ClassReasons = then.Class, then.RuleClass, then.ClassReasons
	t.ClassSetBy, t.NeedsReview = then.ClassSetBy, then.NeedsReview
	t.FlowFacts, t.RuleFlow, t.FlowReasons = then.Flow, then.RuleFlow, then.FlowReasons
	t.Corrected, t.FlowSetBy = then.Corrected, then.FlowSetBy
}

// HeldBy reports whether the tool waits for a review while its server's other tools go on working.
func (t *Tool) HeldBy(server *api.Server) bool { return t.Live() && server.Holds(t.Generation) }

// NewerThanReview reports whether a server has a review that does not cover the tool, whatever its state is now.
func (t *Tool) NewerThanReview(server *api.Server) bool {
	return server.Holds(t.Generation) || server.Review != nil && t.Generation > server.Review.Generation
}
