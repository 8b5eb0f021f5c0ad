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
func (t *Tool) KeepReviewed(server *api.Server) {
	if !t.WasReviewedAs(server, t.Digest) {
		if t.Reviewed != nil && !t.WasReviewedAs(server, t.Reviewed.Digest) {
			t.Reviewed = nil
		}
		return
	}
	t.Reviewed = &ReviewedTool{
		Review: server.Review.Generation, Digest: t.Digest,
		Class: t.Class, RuleClass: t.RuleClass, ClassReasons: t.ClassReasons, ClassSetBy: t.ClassSetBy,
		NeedsReview: t.NeedsReview,
		Flow:        t.FlowFacts, RuleFlow: t.RuleFlow, FlowReasons: t.FlowReasons, Corrected: t.Corrected,
		FlowSetBy: t.FlowSetBy,
	}
}

// ReturnToReviewed follows KeepReviewed, for a tool that is listed with its reviewed definition again.
// Its class and facts are again what they were, unless a person has set higher ones in the meantime.
func (t *Tool) ReturnToReviewed() {
	then, meantime := t.Reviewed, *t
	t.Digest, t.Generation, t.Reviewed = then.Digest, then.Review, nil

	t.RuleClass = then.RuleClass
	higher := string(classify.Higher(classify.Class(t.Class), classify.Class(then.Class)))
	if raised := t.ClassSetBy != "" && higher != then.Class; !raised {
		t.Class, t.ClassReasons, t.ClassSetBy, t.NeedsReview = then.Class, then.ClassReasons, then.ClassSetBy, then.NeedsReview
	}

	t.FlowFacts, t.RuleFlow, t.FlowReasons = then.Flow, then.RuleFlow, then.FlowReasons
	t.Corrected, t.FlowSetBy = then.Corrected, then.FlowSetBy
	facts := t.flowFacts()
	for i, set := range meantime.flowFacts() {
		if fact := facts[i]; *set.corrected && *set.holds && !*fact.holds {
			*fact.holds, *fact.reason, *fact.corrected = true, *set.reason, true
			t.FlowSetBy = meantime.FlowSetBy
		}
	}
}

// HeldBy reports whether the tool waits for a review while its server's other tools go on working.
func (t *Tool) HeldBy(server *api.Server) bool { return t.Live() && server.Holds(t.Generation) }
