package loop

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/infra/check"
	"toolgate/shared/gate"
	"toolgate/shared/ids"
)

// The pause of pausedTurn, and the ids of its questions.
var (
	pauseID    = ids.Random()
	functionID = "call_" + pauseID + "_f1"
	approvalID = "call_" + pauseID + "_a2"
)

// pausedTurn has a call that has run, a function, an approval, and a call that is held back behind those.
func pausedTurn() *Turn {
	return &Turn{Pauses: []string{pauseID}, Open: []*Slot{
		{Call: conv.Call{ID: "c0"}, Server: "desk", Result: conv.TextResult("c0", "read", false)},
		{Call: conv.Call{ID: "c1"}},
		{Call: conv.Call{ID: "c2"}, Server: "desk", Ticket: gate.Ticket{ApprovalID: "apr_a"}},
		{Call: conv.Call{ID: "c3"}, Server: "desk"},
	}}
}

func pauseMessage() conv.Message { return assistant(call(functionID, localTime), call(approvalID, "")) }

// afterPause returns a history in which messages follow the pause of pausedTurn.
func afterPause(messages ...conv.Message) []conv.Message {
	return append([]conv.Message{user("Go."), pauseMessage()}, messages...)
}

func answersOf(t *testing.T, messages ...conv.Message) *Answers {
	t.Helper()
	answers, err := ReadAnswers(afterPause(messages...))
	check.Must(t, err)
	return answers
}

func slotResults(turn *Turn) (results []string) {
	for _, slot := range turn.Open {
		results = append(results, describe(slot.Result))
	}
	return results
}

func TestReadAnswers(t *testing.T) {
	approve, noon := result(approvalID, yes), result(functionID, "noon")
	const (
		nothing  = "paused false, verdicts 0, functions 0, moved on false"
		approved = "paused true, verdicts 1, functions 0, moved on false"
	)
	type history = []conv.Message
	for name, c := range map[string]struct {
		history history
		want    string
	}{
		"no messages":        {nil, nothing},
		"a first question":   {history{user("Go.")}, nothing},
		"a yes":              {afterPause(approve), approved},
		"without its echo":   {history{user("Go."), approve}, approved},
		"an echo with no id": {history{user("Go."), assistant(call("", "")), approve}, approved},
		"a pause given again": {
			afterPause(approve, noon, pauseMessage(), approve), approved,
		},
		"both answers and a new message": {
			afterPause(noon, approve, user("And?")), "paused true, verdicts 1, functions 1, moved on true",
		},
		"a system message is not moving on": {afterPause(approve, conv.Message{Role: conv.System}), approved},
		"a function's result that looks like a yes": {
			afterPause(result(functionID, yes)), "paused true, verdicts 0, functions 1, moved on false",
		},
		"a pause that is over": {
			afterPause(approve, assistant(conv.Text("Done.")), user("Thanks.")),
			"paused false, verdicts 0, functions 0, moved on true",
		},
		"two verdicts":      {afterPause(result(approvalID, no), approve), "invalid_request messages[3]"},
		"two results":       {afterPause(noon, noon), "invalid_request messages[3]"},
		"a result, no call": {afterPause(result("call_z", "noon")), "invalid_request messages[2].tool_call_id"},
	} {
		a, err := ReadAnswers(c.history)
		got := check.Outcome(err)
		if err == nil {
			got = fmt.Sprintf("paused %v, verdicts %d, functions %d, moved on %v",
				a.Pause == pauseID, len(a.Verdicts), len(a.Functions), a.MovedOn())
		}
		check.Equal(t, name, got, c.want)
	}
}

func TestOnlyAPlainYesOrNoIsAVerdict(t *testing.T) {
	for _, text := range []string{
		"", "yes", "true", "{}", `{"approve":"true"}`, `{"approve":1}`, `{"approve":null}`, `{"Approve":true}`,
		`{"approve":false,"approve":true}`, `[{"approve":true}]`, `{"approve":true} {}`,
		`{"approve":true,"arguments":{}}`,
	} {
		_, err := ReadAnswers(afterPause(result(approvalID, text)))
		check.Equal(t, text, check.Outcome(err), "invalid_request messages[2].content")
	}

	long := answersOf(t, result(approvalID, `{"approve":false,"reason":"`+strings.Repeat("é", 1001)+`"}`))
	check.Equal(t, "a long reason", long.Verdicts[approvalID], Verdict{Reason: strings.Repeat("é", 1000)})
}

func TestAnswersAreTheSameHoweverTheyAreSpelt(t *testing.T) {
	canonical := func(messages ...conv.Message) string {
		data, err := answersOf(t, messages...).Canonical()
		check.Must(t, err)
		return string(data)
	}
	approve, noon := result(approvalID, yes), result(functionID, "noon")
	first := canonical(approve, noon)
	check.Equal(t, "reordered and spaced", canonical(noon, result(approvalID, " { \"approve\": true }\n")), first)
	for name, other := range map[string]string{
		"another verdict": canonical(result(approvalID, no), noon),
		"another result":  canonical(approve, result(functionID, "midnight")),
		"a new message":   canonical(approve, noon, user("And?")),
	} {
		check.Equal(t, name+" is the same", other == first, false)
	}
}

func TestApply(t *testing.T) {
	approve, noon := result(approvalID, yes), result(functionID, "noon")
	for name, c := range map[string]struct {
		messages  []conv.Message
		function  string
		verdict   Verdict
		abandoned bool // The call that is held back.
	}{
		"both":        {[]conv.Message{approve, noon}, "noon", Verdict{Approve: true}, false},
		"a no":        {[]conv.Message{result(approvalID, no), noon}, "noon", Verdict{}, false},
		"no verdict":  {[]conv.Message{noon}, "noon", Verdict{Reason: "It was left unanswered."}, true},
		"no function": {[]conv.Message{approve}, "error: " + noResult, Verdict{Approve: true}, true},
	} {
		turn, answers := pausedTurn(), answersOf(t, c.messages...)
		check.Equal(t, name+": approved", len(answers.Approved(turn)) == 1, c.verdict.Approve)
		check.Must(t, answers.Apply(turn))
		check.Equal(t, name+": results", slotResults(turn), []string{"read", c.function, "waiting", "waiting"})
		check.Equal(t, name+": the model's own id", turn.Open[1].Result.CallID, "c1")
		check.Equal(t, name+": verdict", turn.Open[2].Answer, &c.verdict)
		check.Equal(t, name+": abandoned", turn.Open[3].Abandoned, c.abandoned)
	}
}

func TestAnAnswerToWhatWasNotAskedIsRefused(t *testing.T) {
	for name, id := range map[string]string{
		"a call that has run":      "call_" + pauseID + "_a0",
		"a function, as approval":  "call_" + pauseID + "_a1",
		"an approval, as function": "call_" + pauseID + "_f2",
		"a call that is held back": "call_" + pauseID + "_a3",
		"the approval's own id":    "apr_a",
	} {
		err := answersOf(t, result(id, yes)).Apply(pausedTurn())
		check.Equal(t, name, check.Outcome(err), "approval_not_found messages")
	}
}

func TestContinue(t *testing.T) {
	failed := conv.TextResult(functionID, "no clock", true).Message()
	answers := answersOf(t, failed, result(approvalID, yes), user("One."), user("Two."))
	const (
		undone = "error: " + movedOn
		unsure = "error: The gateway stopped while it was handling this call. " + gate.DoNotRepeat
	)
	for name, c := range map[string]struct {
		died           bool
		heard          int
		results, later []string
	}{
		"after a failure": {false, 1, []string{"read", undone, undone, undone}, []string{"user: Two."}},
		"all were heard":  {false, 5, []string{"read", undone, undone, undone}, []string{"user: Two."}},
		"after a death": {
			true, 1, []string{"read", "error: no clock", unsure, unsure}, []string{"user: One.", "user: Two."},
		},
	} {
		turn := pausedTurn()
		turn.Heard, turn.Obeyed = c.heard, conv.Choice{Mode: conv.Required}
		turn.Continue(answers, c.died)
		check.Equal(t, name+": results", slotResults(turn), c.results)
		check.Equal(t, name+": still to be heard", transcript(turn.Later), c.later)
		check.Equal(t, name+": the new message's choice is unmet", turn.Obeyed.Mode, "")
	}
}
