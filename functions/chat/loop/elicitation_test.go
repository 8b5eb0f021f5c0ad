package loop

import (
	"slices"
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/shared/ids"
	"toolgate/shared/mcpclient"
)

func TestAQuestionsIDNamesItsPauseAndFitsOpenAIsLimit(t *testing.T) {
	pause := ids.Random()
	id := questionID(pause, 255, 15)
	if got, kind := parseID(id); got != pause || kind != questionKind || len(id) > 40 || AskAgain(id) != id {
		t.Errorf("%s is read as of the pause %q and the kind %q", id, got, kind)
	}
}

func TestARetryAnswersOnlyTheQuestionsOfItsOwnPause(t *testing.T) {
	// The second pause could not be stored, so the third asked its question.
	pauses := []string{ids.Random(), ids.Random(), ids.Random()}
	for pausesBefore, wantAnswered := range map[int]bool{1: true, 2: true, 3: false} {
		questions := []mcpclient.Elicitation{{Key: "pay", Mode: mcpclient.ModeURL}}
		slot := &Slot{Server: "travel", Input: &Input{Questions: questions, PausesBefore: pausesBefore}}
		accept := conv.TextResult(questionID(pauses[2], 0, 0), `{"action":"accept"}`, false)
		answers, err := ReadAnswers([]conv.Message{accept.Message()})
		if err == nil {
			err = answers.RespondAgain(&Turn{Pauses: pauses, Open: []*Slot{slot}})
		}
		if answered := !slot.asks(); err != nil || answered != wantAnswered {
			t.Errorf("a question asked after %d pauses: answered is %t, and the error %v", pausesBefore, answered, err)
		}
	}
}

// A pause's row holds a digest of the canonical form, so that form must stay the same for the older kinds of answer.
func TestAnswersWithoutResponsesKeepTheirCanonicalForm(t *testing.T) {
	yes := conv.TextResult("call_"+ids.Random()+"_a0", `{"approve":true}`, false)
	answers, err := ReadAnswers([]conv.Message{yes.Message()})
	if err != nil {
		t.Fatal(err)
	}
	if canonical, err := answers.Canonical(); err != nil || strings.Contains(string(canonical), "responses") {
		t.Errorf("got %s, %v", canonical, err)
	}
}

func TestAQuestionWithAnotherIDIsStillKeptFromTheModel(t *testing.T) {
	call := &conv.Call{ID: "renamed-by-an-sdk", Name: conv.ElicitationName, Arguments: "{}"}
	user := conv.Message{Role: conv.User, Blocks: []conv.Block{conv.Text("Go on.")}}
	cleaned := Clean([]conv.Message{
		{Role: conv.Assistant, Blocks: []conv.Block{{Kind: conv.KindCall, Call: call}}},
		conv.TextResult(call.ID, `{"action":"decline"}`, false).Message(),
		user,
	})
	if len(cleaned) != 1 || slices.ContainsFunc(cleaned, conv.Message.HasMoreThanText) {
		t.Errorf("the model would see %+v", cleaned)
	}
}
