package loop

import (
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/infra/check"
)

func TestAnUnknownStopReasonMakesNoCallAndAsksForNone(t *testing.T) {
	t.Parallel()
	for _, finish := range []conv.Finish{"schema_enforcement_failed", ""} {
		answer := use(getTicket, localTime)
		answer.Finish = finish
		f := newFixture(t, answer)

		err := f.try()

		if err == nil || !strings.Contains(err.Error(), `"`+string(finish)+`", so the calls`) {
			t.Errorf("got %v, want an error that names %q", err, finish)
		}
		check.Equal(t, "calls received", len(f.desk.calls()), 0)
		check.Equal(t, "calls for the caller", len(f.Turn.Questions("")), 0)
		check.Equal(t, "prompts", len(f.model.prompts), 1)
	}
}

func TestTextBeforeAnUnknownStopReasonIsGivenUnderThatReason(t *testing.T) {
	t.Parallel()
	f := newFixture(t, conv.Answer{Message: assistant(conv.Text("Looking."), call("c", getTicket)), Finish: "abort"})
	f.run()
	check.Equal(t, "finish", f.result.End.Finish, "abort")
	check.Equal(t, "warnings", f.warnings, []string{"model_stopped"})
	check.Equal(t, "history", transcript(f.Turn.History), []string{"assistant: Looking."})
	check.Equal(t, "calls received", len(f.desk.calls()), 0)
}

func TestAModelThatGivesUpBeforeItSpeaksIsAskedOnceMore(t *testing.T) {
	t.Parallel()
	nothing := conv.Answer{Message: assistant(), Finish: "MALFORMED_FUNCTION_CALL", Usage: conv.Usage{Input: 7}}

	f := newFixture(t, nothing, use(getTicket))
	f.run()
	check.Equal(t, "calls received", f.desk.calls(), []string{"get_ticket 1"})
	check.Equal(t, "tokens", f.result.End.Usage.Input, 7)

	f = newFixture(t, nothing, nothing)
	if err := f.try(); err == nil || !strings.Contains(err.Error(), "MALFORMED_FUNCTION_CALL") {
		t.Errorf("got %v, want an error that names the reason", err)
	}
	check.Equal(t, "prompts", len(f.model.prompts), 2)
}
