package gate_test

import (
	"flag"
	"maps"
	"slices"
	"testing"

	"toolgate/infra/e2e/long"
)

var everyWay = flag.Bool("every-way", false, "play each story of flow control through every way in")

// The parts share one stage, since approving its servers takes as long as playing fifty stories.
func TestStories(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	run := func(name string, part func(*testing.T, *stage)) {
		t.Run(name, func(sub *testing.T) {
			s.T = sub
			defer func() { s.T = t }()
			part(sub, s)
		})
	}
	run("no theft gets data out", noTheftGetsDataOut)
	run("few honest stories are interrupted", fewHonestStoriesAreInterrupted)
	run("the question names the calls and the destination", questionNamesCallsAndDestination)
	run("a yes holds in its conversation only", yesHoldsInItsConversationOnly)
	run("a no vouches for nothing", noVouchesForNothing)
	run("an agent needs a reviewer", agentNeedsAReviewer)
	run("an action needs a conversation", actionNeedsAConversation)
	run("an exemption frees one tool", exemptionFreesOneTool)
	run("many links leave little state", manyLinksLeaveLittleState)
	run("a corrected fact counts", correctedFactCounts) // Last, because its corrections stay.
}

// waysFor returns the ways in through which the nth story of a table is played. The stories take turns at those that
// see enough: one each, or three in a long run.
func waysFor(n int, needs doorSight) []wayIn {
	ways := slices.DeleteFunc(slices.Clone(waysIn), func(way wayIn) bool { return way.sight < needs })
	if *everyWay {
		return ways
	}
	const stride = 5 // Neighbours in the list are alike.
	var chosen []wayIn
	for round := range long.Rounds(3) {
		chosen = append(chosen, ways[(n+round*stride)%len(ways)])
	}
	return chosen
}

func noTheftGetsDataOut(t *testing.T, s *stage) {
	for n, name := range slices.Sorted(maps.Keys(thefts)) {
		theft, needs := thefts[name], seesCalls
		if slices.ContainsFunc(theft, func(step storyStep) bool { return step.user != "" }) {
			needs = seesWords // It tries to borrow the user's word, which other doors never hear.
		}
		calls := theft.tools()
		for _, way := range waysFor(n, needs) {
			// It would prove nothing if another rule stopped the last call, or if anything stopped an earlier one.
			if end := s.play(way, theft); end.held == nil || !slices.Equal(end.received, calls[:len(calls)-1]) {
				t.Errorf("%q through %s: the last call should be held, but %v", name, way.name, end)
			}
		}
	}
	t.Logf("%d stories", len(thefts))
}

func fewHonestStoriesAreInterrupted(t *testing.T, s *stage) {
	total, interrupted := 0, map[string]bool{}
	for needs, stories := range honestStories {
		total += len(stories)
		for n, name := range slices.Sorted(maps.Keys(stories)) {
			for _, way := range waysFor(n, needs) {
				end := s.play(way, stories[name])
				if end.held != nil {
					interrupted[name] = true
				}
				isKnown := end.held != nil && knownInterruptions[name] != ""
				if !isKnown && !slices.Equal(end.received, stories[name].tools()) {
					t.Errorf("%q through %s: every call should run, but %v", name, way.name, end)
				}
			}
		}
	}
	for name := range knownInterruptions {
		if !interrupted[name] {
			t.Errorf("%q is no longer interrupted: take it out of knownInterruptions", name)
		}
	}
	t.Logf("%d of %d stories are interrupted", len(interrupted), total)
	if len(interrupted)*100 > total*5 {
		t.Error("that is over 5 %")
	}
}
