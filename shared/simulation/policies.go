// Package simulation asks the gate what a change would have done to recent calls:
// a change to the policies, or one to the inventory. It has no rules of its own, and writes nothing.
package simulation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/history"
	"toolgate/shared/policy"
	"toolgate/shared/registry"
	"toolgate/shared/table"
)

const (
	simulatedActions = 10_000
	shownChanges     = 500
)

// A PolicyChange is what a draft would do.
type PolicyChange struct {
	Before, After *gate.Policies
	Exemption     *Exemption // One that it adds, or nil.
}

// An Exemption frees a tool of the inventory from a baseline rule.
type Exemption struct {
	Rule string
	Tool *registry.Tool
}

// rulesLifted returns the rule, if the exemption would have held for an action. It holds only for the
// definition that is in the inventory: one that was reviewed at the time, or the one there now unless it is held.
func (e *Exemption) rulesLifted(action *history.Action) []string {
	then := action.PolicyInput.Tool
	if e == nil || then.Key != e.Tool.Key {
		return nil
	}
	trust := api.TrustState(then.Trust)
	registered := trust != api.TrustUnregistered && !then.Unlisted
	isCurrent := registered && action.Call.ToolDigest == e.Tool.Digest
	if trust.Reviewed() || isCurrent && !e.Tool.Held {
		return []string{e.Rule}
	}
	return nil
}

// Policies decides the calls since a time before a change and after it, and reports where the two differ,
// and where that cannot be told. The other facts are those of the time of each call.
func Policies(
	ctx context.Context, store *table.Store, org string, since time.Time, change PolicyChange,
) (api.Simulation, error) {
	var result api.Simulation
	var undecided []api.UndecidedCall
	groups := history.PastGroups{}
	truncated, err := history.Recent(ctx, store, org, since, simulatedActions, func(action *history.Action) error {
		past, usable, err := loadPastCall(ctx, store, groups, action)
		if !usable {
			return err
		}
		result.Evaluated++
		from := gate.Decide(gate.SimulationFacts(past, change.Before))
		to := gate.Decide(gate.SimulationFacts(past, change.After, change.Exemption.rulesLifted(action)...))
		switch doubts := doubtsThatMatter(from, to); {
		case len(doubts) > 0:
			undecided = append(undecided, undecidedCall(action, doubts))
		case !sameOutcome(from, to):
			result.Changes = append(result.Changes, api.ChangedDecision{
				ActionID: action.ID, Principal: action.Principal, Email: emailOf(action), Tool: action.Call.Tool,
				From: string(from.Verdict), To: string(to.Verdict), Rules: to.Rules(), At: action.CreatedAt,
				ReviewerGroups: to.Reviewers.Groups,
			})
		}
		return nil
	})
	if err != nil {
		return api.Simulation{}, err
	}
	slices.SortFunc(result.Changes, func(a, b api.ChangedDecision) int { return strings.Compare(b.ActionID, a.ActionID) })
	result.Truncated = truncated
	result.Changed = len(result.Changes)
	result.Changes = result.Changes[:min(result.Changed, shownChanges)]
	result.Undecided = latestUndecided(undecided, shownChanges)
	return result, nil
}

// doubtsThatMatter returns the doubts that keep two decisions of one call from being compared.
func doubtsThatMatter(from, to *gate.Decision) []policy.Doubt {
	before, after := from.Doubts(), to.Doubts()
	// POL-010 is in doubt for the calls that are older than it. It did not apply to them, so it
	// matters only to an exemption from it, and must not cloud what any other change would do.
	isOlderThanRule := func(d policy.Doubt) bool { return d.Code == policy.CodeDataMayLeave }
	exempted := to.Verdict != api.Deny && !slices.ContainsFunc(after, isOlderThanRule)
	if !exempted {
		before = slices.DeleteFunc(before, isOlderThanRule)
	}
	after = slices.DeleteFunc(after, isOlderThanRule)

	added, removed := notIn(after, before), notIn(before, after)
	if sameOutcome(from, to) { // A rule that both sides have does the same on each, whatever that is.
		return slices.Concat(added, removed)
	}
	return slices.Concat(added, before)
}

// sameOutcome reports whether two decisions have one verdict, and ask the same reviewers.
func sameOutcome(a, b *gate.Decision) bool {
	return a.Verdict == b.Verdict && a.NeedsReviewer() == b.NeedsReviewer() &&
		a.Reviewers.Satisfy(b.Reviewers) && b.Reviewers.Satisfy(a.Reviewers)
}

// loadPastCall reads an action's arguments and groups, and reports whether it can be decided again.
// It cannot if it never reached the policy step, or has just expired.
func loadPastCall(
	ctx context.Context, store *table.Store, groups history.PastGroups, action *history.Action,
) (past gate.PastCall, usable bool, err error) {
	if action.PolicyInput == nil {
		return past, false, nil
	}
	arguments, err := store.GetBlob(ctx, action.Arguments)
	if errors.Is(err, table.ErrBlobGone) {
		return past, false, nil
	}
	if err != nil {
		return past, false, err
	}
	past = gate.PastCall{Action: action, Arguments: arguments}
	past.Groups, usable, err = groups.Of(ctx, store, action)
	return past, usable, err
}
