package gate

import (
	"errors"
	"fmt"

	"toolgate/shared/auth"
	"toolgate/shared/mcpclient"
	"toolgate/shared/principal"
)

// Policies and flow control take an answer to a server's question as a person's own words, and do not judge it.
// This file says who may give one, and what may be sent as one.

var (
	errNoPerson = errors.New("the caller is an agent, which has no person to answer a server's question")
	// errMisfit is for a model to read, so it says nothing of what the answer was.
	errMisfit = errors.New("the user's answer did not fit the question, and was not sent")
)

// MayAnswer reports whether a server's questions may be put to a caller. An agent's answer would be its model's,
// which could send in a form whatever it is stopped from sending in arguments.
func MayAnswer(caller *auth.Caller) bool { return caller.Principal.Kind != principal.Agent }

// An AnswerError says why answers cannot be sent. Nothing has changed, so the call can be answered again.
// Its text may quote an answer, and so must not be logged.
type AnswerError struct{ error }

// take keeps the answers that are to the call's questions, or fails with an AnswerError.
func (w *waitingCall) take(answers map[string]mcpclient.InputResponse) error {
	w.answers = map[string]mcpclient.InputResponse{}
	for _, question := range w.Questions {
		answer, given := answers[question.Key]
		if !given {
			continue
		}
		if err := question.Check(answer); err != nil {
			return AnswerError{fmt.Errorf("for the question %q, %w", question.Key, err)}
		}
		w.answers[question.Key] = answer
	}
	if len(w.answers) == 0 && len(w.State) == 0 { // The server could not tell it from a second call.
		return AnswerError{errors.New("none of the server's questions has an answer")}
	}
	return nil
}
