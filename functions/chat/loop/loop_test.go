package loop

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/gate"
)

func TestReadsRunSideBySideAndAreHeardInTheModelsOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(getTicket, getTicket, getTicket))
	// Each call answers only after the next one has, so they must overlap.
	answered := map[string]chan bool{"1": make(chan bool), "2": make(chan bool), "3": make(chan bool)}
	waitsFor := map[string]chan bool{"1": answered["2"], "2": answered["3"]}
	f.desk.handle(func(call string) (string, int) {
		n := strings.TrimPrefix(call, "get_ticket ")
		defer close(answered[n])
		if next := waitsFor[n]; next != nil {
			select {
			case <-next:
			case <-t.Context().Done():
			}
		}
		return n, http.StatusOK
	})
	f.run()
	check.Equal(t, "results", f.heard()[2:], []string{"tool: 1", "tool: 2", "tool: 3"})
	for i, reported := range f.result.Calls {
		check.Equal(t, "reported", "tool: "+reported.Result, f.heard()[2+i])
	}
	check.Equal(t, "calls counted", f.result.End.Usage.MCPCalls, 3)
}

func TestARoundThatWritesRunsOneCallAtATime(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(getTicket, closeTicket, getTicket, closeTicket))
	f.entry.Approval = neverAsk
	var reported atomic.Int64
	f.Emit = func(conv.Event) { reported.Add(1) }
	f.desk.handle(func(call string) (string, int) {
		check.Equal(t, "calls reported before "+call, int(reported.Load()), len(f.desk.calls())-1)
		return call, http.StatusOK
	})
	f.run()
	check.Equal(t, "calls", f.desk.calls(), []string{"get_ticket 1", "close_ticket 2", "get_ticket 3", "close_ticket 4"})
}

func TestCallsBehindAnApprovalAreHeldBackAndAskedForAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(getTicket, closeTicket, getTicket, closeTicket))
	f.run()
	questions := f.pause(2)
	check.Equal(t, "calls before the pause", f.desk.calls(), []string{"get_ticket 1"})

	f.answer(result(questions[1], yes), result(questions[0], no))
	f.run()
	check.Equal(t, "outcomes", f.outcomes(), []string{
		"close_ticket denied APPROVAL_DENIED", "get_ticket ok", "close_ticket ok",
	})
	check.Equal(t, "calls", f.desk.calls(), []string{"get_ticket 1", "get_ticket 3", "close_ticket 4"})
}

func TestOnlyAWriteWaitsForTheCallersEarlierFunction(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(localTime, getTicket, closeTicket))
	f.entry.Approval = neverAsk
	f.run()
	check.Equal(t, "calls before the answer", f.desk.calls(), []string{"get_ticket 2"})

	f.answer(result(f.pause(1)[0], "noon"))
	f.run()
	check.Equal(t, "outcomes", f.outcomes(), []string{"close_ticket ok"})
	check.Equal(t, "results", f.heard()[2:], []string{"tool: noon", "tool: get_ticket 2", "tool: close_ticket 3"})
}

func TestMovingOnDeclinesAnApprovalAndDropsTheWritesBehindIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(closeTicket, addComment, getTicket))
	f.entry.Approval.Tools = []string{"close_ticket"}
	f.run()
	f.pause(1)
	f.answer(user("Never mind."))
	f.run()
	check.Equal(t, "outcomes", f.outcomes(), []string{"close_ticket denied APPROVAL_DENIED", "get_ticket ok"})
	check.Equal(t, "prompt", f.heard()[3:], []string{"tool: error: " + movedOn, "tool: get_ticket 3", "user: Never mind."})
}

func TestAModelHearsATurnOfSeveralPausesOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(closeTicket), use(localTime), use(addComment))
	for _, answer := range []string{yes, "noon", yes} {
		f.run()
		f.answer(result(f.pause(1)[0], answer))
	}
	f.run()
	check.Equal(t, "prompt", f.heard(), []string{
		"user: Go.", "assistant: <desk__close_ticket>", "tool: close_ticket 1",
		"assistant: <local_time>", "tool: noon", "assistant: <desk__add_comment>", "tool: add_comment 1",
	})
	check.Equal(t, "calls", f.desk.calls(), []string{"close_ticket 1", "add_comment 1"})
}

func TestAnApprovedCallIsSentAtMostOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(closeTicket))
	f.run()
	f.answer(result(f.pause(1)[0], yes))
	stale := *f.Turn
	stale.Open = []*Slot{new(*f.Turn.Open[0])}
	f.run()

	f.Turn = &stale // As if the first request's progress had never been stored.
	f.run()
	check.Equal(t, "outcomes", f.outcomes(), []string{"close_ticket unknown"})
	check.Equal(t, "calls", f.desk.calls(), []string{"close_ticket 1"})
}

func TestACallThatMayHaveArrivedIsUnknownAndTheTurnGoesOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(getTicket))
	f.desk.handle(func(string) (string, int) { return "", http.StatusBadGateway })
	f.run()
	check.Equal(t, "outcomes", f.outcomes(), []string{"get_ticket unknown"})
	check.Equal(t, "the model is warned", strings.HasSuffix(f.heard()[2], gate.DoNotRepeat), true)
	check.Equal(t, "calls", len(f.desk.calls()), 1)
}

func TestAnApprovedCallThatWasRefusedEndsTheRequestAndAsksAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(closeTicket, getTicket))
	f.run()
	f.answer(result(f.pause(1)[0], yes))
	f.desk.handle(func(string) (string, int) { return "", http.StatusUnauthorized })
	check.Equal(t, "outcome", check.Outcome(f.try()), "mcp_server_unauthorized")

	f.desk.handle(nil)
	f.run()
	f.pause(1)
	check.Equal(t, "calls", f.desk.calls(), []string{"close_ticket 1"})
}

func TestARevocationInTheMiddleOfARoundEndsTheRequest(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(closeTicket, addComment, getTicket))
	f.entry.Approval = neverAsk
	f.Emit = func(conv.Event) {
		_, err := auth.RevokeKey(t.Context(), f.Store, f.Caller.Actor(t.Context()), f.Caller.Key.ID, "")
		check.Must(t, err)
	}
	check.Equal(t, "outcome", check.Outcome(f.try()), "invalid_api_key")
	check.Equal(t, "calls", f.desk.calls(), []string{"close_ticket 1"})
	check.Equal(t, "prompts", len(f.model.prompts), 1)
}

func TestAModelsMistakesAreAnsweredAndReachNoServer(t *testing.T) {
	t.Parallel()
	mistakes := use("no such.tool", getTicket, closeTicket)
	mistakes.Message.Calls()[1].Arguments = `{"n":`
	f := newFixture(t, mistakes)
	f.entry.DeniedTools = []string{"close_ticket"}
	f.run()
	check.Equal(t, "outcomes", f.outcomes(), []string{
		"get_ticket denied " + gate.CodeInvalidArguments, "close_ticket denied " + gate.CodePermissionDenied,
	})
	check.Equal(t, "calls", f.desk.calls(), nil)
	check.Equal(t, "result", f.heard()[2], `tool: error: There is no tool named "no such.tool".`)

	replayed := f.model.last().Messages[1].Calls()
	check.Equal(t, "the name that a provider is sent back", replayed[0].Name, "no_such_tool")
	check.Equal(t, "the arguments that it is sent back", replayed[1].Arguments, "{}")
}

func TestCallsInAnAnswerThatWasCutShortAreNotMade(t *testing.T) {
	t.Parallel()
	for _, finish := range []conv.Finish{conv.Length, conv.Filtered} {
		answer := use(getTicket)
		answer.Finish = finish
		f := newFixture(t, answer)
		f.run()
		check.Equal(t, "finish", f.result.End.Finish, finish)
		check.Equal(t, "calls", f.desk.calls(), nil)
		check.Equal(t, "history", transcript(f.Turn.History), nil)
	}
}

func TestAtTheLimitOnRoundsTheModelAnswersWithoutTools(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(getTicket), use(getTicket), use(getTicket))
	f.Caller.Org.Settings.MaxRounds = 2
	f.run()
	check.Equal(t, "calls", len(f.desk.calls()), 2)
	check.Equal(t, "tools in the last prompt", len(f.model.last().Tools), 0)
	check.Equal(t, "finish", f.result.End.Finish, conv.Stop)
	check.Equal(t, "warnings", f.warnings, []string{"max_rounds"})
}

func TestAResumableTurnIsHandedBackAtALimit(t *testing.T) {
	t.Parallel()
	// A request of the fixture's has an hour.
	for name, c := range map[string]struct {
		within time.Duration
		calls  int
	}{
		"of rounds": {time.Nanosecond, 2},
		"of time":   {2 * time.Hour, 1},
	} {
		f := newFixture(t, use(getTicket), use(getTicket), use(getTicket))
		f.Caller.Org.Settings.MaxRounds = 2
		f.PauseWithin = c.within
		f.run()
		check.Equal(t, name+": finish", f.result.End.Finish, conv.Paused)
		check.Equal(t, name+": calls", len(f.desk.calls()), c.calls)
		check.Equal(t, name+": warnings", f.warnings, nil)
	}
}

func TestAFullTurnMakesNoFurtherCall(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(closeTicket, closeTicket))
	f.entry.Approval = neverAsk
	f.Turn.Bytes = maxTurnBytes - 100
	f.desk.handle(func(string) (string, int) { return strings.Repeat("x", 100), http.StatusOK })
	f.run()
	check.Equal(t, "outcomes", f.outcomes(), []string{"close_ticket ok", "close_ticket " + string(api.CallFailed)})
	check.Equal(t, "calls", f.desk.calls(), []string{"close_ticket 1"})
	check.Equal(t, "tools in the last prompt", len(f.model.last().Tools), 0)
	check.Equal(t, "warnings", f.warnings, []string{"max_turn_size"})
}

func TestAResultIsCutToTheOrganisationsLimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(getTicket))
	f.Caller.Org.Settings.MaxResultChars = 3
	f.run()
	const want = "get\n[Truncated: only the first 3 of this result's 12 characters are shown.]"
	check.Equal(t, "for the model", f.heard()[2], "tool: "+want)
	check.Equal(t, "for the caller", f.result.Calls[0].Result, want)
}

func TestMoreToolsThanTheModelTakesAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.MaxTools = 3
	check.Equal(t, "one too many", check.Outcome(f.try()), "too_many_tools tools")
	check.Equal(t, "prompts", len(f.model.prompts), 0)
	f.MaxTools = 4
	check.Equal(t, "at the limit", check.Outcome(f.try()), "ok")
}

func TestAForcedChoiceIsForcedOnceEvenAcrossAPause(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(closeTicket))
	f.Prompt.Choice = conv.Choice{Mode: conv.Required, Name: "missing"}
	check.Equal(t, "a choice of no tool", check.Outcome(f.try()), "invalid_request tool_choice")

	f.Prompt.Choice.Name = "desk.close_ticket"
	f.run()
	check.Equal(t, "first choice", f.model.last().Choice, conv.Choice{Mode: conv.Required, Name: closeTicket})
	f.answer(result(f.pause(1)[0], yes))
	f.run()
	check.Equal(t, "resumed choice", f.model.last().Choice, conv.Choice{})
}
