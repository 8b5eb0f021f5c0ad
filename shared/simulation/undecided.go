package simulation

import (
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/history"
	"toolgate/shared/policy"
)

// undecidedCall describes a call that cannot be decided, for want of what some rules read.
func undecidedCall(action *history.Action, doubts []policy.Doubt) api.UndecidedCall {
	call := api.UndecidedCall{
		ActionID: action.ID, Principal: action.Principal, Email: emailOf(action), Tool: action.Call.Tool,
		Reason: doubts[0].Why, At: action.CreatedAt,
	}
	for _, doubt := range doubts {
		if !slices.Contains(call.Rules, doubt.Rule) {
			call.Rules = append(call.Rules, doubt.Rule)
		}
	}
	return call
}

func emailOf(action *history.Action) string {
	if action.Person == nil {
		return ""
	}
	return action.Person.Email
}

// latestUndecided counts some calls, and lists the latest of them.
func latestUndecided(calls []api.UndecidedCall, shown int) api.Undecided {
	slices.SortFunc(calls, func(a, b api.UndecidedCall) int { return strings.Compare(b.ActionID, a.ActionID) })
	return api.Undecided{CannotTell: len(calls), Calls: calls[:min(len(calls), shown)]}
}

// notIn returns the doubts about rules of which others has none. A rule is known by its text.
func notIn(doubts, others []policy.Doubt) []policy.Doubt {
	return slices.DeleteFunc(slices.Clone(doubts), func(d policy.Doubt) bool {
		return slices.ContainsFunc(others, func(other policy.Doubt) bool { return other.Text == d.Text })
	})
}
