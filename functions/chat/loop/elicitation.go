package loop

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/toolbox"
	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
)

// A server can answer a call with questions for the user. The call's slot then waits, as it does for an approval,
// and the pause asks the caller each question. The model is shown neither the questions nor the answers.

// What a model is told of a call that had reached its server, and that will not be finished.
const (
	stoppedToAsk   = "The server stopped to ask the user a question, and has not finished the call. "
	leftUnanswered = stoppedToAsk + "The question was left unanswered."
	questionOver   = stoppedToAsk + "The question has expired, or was closed before the answer came."
	answerNotSent  = stoppedToAsk + "The user's answer was not sent, because %s."
	answerMayBeIn  = "The server stopped to ask the user a question, and an earlier attempt may have sent the answer. " +
		gate.DoNotRepeat
)

// An Input is what a call's server waits for.
type Input struct {
	// Ticket is stored with the turn, so whoever can read the tables can open the server's state as well as the turn.
	Ticket    gate.InputTicket        `json:"ticket"`
	Questions []mcpclient.Elicitation `json:"questions"`
	Source    *gate.Source            `json:"source"`
	// PausesBefore is how many pauses the turn had had when the server asked. None of those has these questions.
	PausesBefore int `json:"pauses_before,omitzero"`
}

// questionID returns the id of one of the questions of the slot at an index.
func questionID(pause string, index, question int) string {
	return fmt.Sprintf("call_%s_q%d_%d", pause, index, question)
}

// IsServerQuestion reports whether a call in a caller's history is one that put a server's question to it.
func IsServerQuestion(call *conv.Call) bool {
	_, kind := parseID(call.ID)
	return kind == questionKind || call.Name == conv.ElicitationName
}

// serverQuestions returns the calls that put the questions of the slot at an index to the caller.
func (s *Slot) serverQuestions(pause string, index int) []conv.Call {
	calls := make([]conv.Call, len(s.Input.Questions))
	for i, question := range s.Input.Questions {
		calls[i] = conv.Call{ID: questionID(pause, index, i), Elicitation: &conv.Elicitation{
			ActionID: s.Ticket.ActionID, Server: s.Server, Tool: s.Tool, Arguments: s.Call.Arguments,
			Question: question, Source: s.Input.Source,
		}}
	}
	return calls
}

// HasServerQuestions reports whether a server waits for an answer.
func (t *Turn) HasServerQuestions() bool {
	return slices.ContainsFunc(t.Open, func(s *Slot) bool { return s.Input != nil })
}

// addResponse reads the answer to a server's question. The path is that of the message which holds it.
func (a *Answers) addResponse(id, text, path string) error {
	response, err := mcpclient.ReadInputResponse([]byte(text))
	if err != nil {
		return invalidAnswer(id, path, err)
	}
	if a.Responses == nil {
		a.Responses, a.paths = map[string]mcpclient.InputResponse{}, map[string]string{}
	}
	a.Responses[id], a.paths[id] = response, path
	return nil
}

func invalidAnswer(id, path string, problem error) error {
	return api.Errorf(http.StatusBadRequest, "invalid_answer",
		"The answer to the server's question %.64s was not sent, and can be given again: %v.", id, problem,
	).About(path + ".content")
}

// respond gives the slot at an index the answers to its server's questions, and returns how many there are.
// With none, the call is abandoned. With some, each of the others counts as cancelled.
func (a *Answers) respond(slot *Slot, index int) (given int, err error) {
	responses := map[string]mcpclient.InputResponse{}
	for i, question := range slot.Input.Questions {
		id := questionID(a.Pause, index, i)
		response, answered := a.Responses[id]
		if !answered {
			responses[question.Key] = mcpclient.InputResponse{Action: mcpclient.Cancel}
			continue
		}
		// The gate checks this too, but only once the pause has been used up.
		if err := question.Check(response); err != nil {
			return 0, invalidAnswer(id, a.paths[id], err)
		}
		responses[question.Key] = response
		given++
	}
	if given == 0 {
		slot.Abandoned = true
		return 0, nil
	}
	slot.responses = responses
	return given, nil
}

// RespondAgain is for a retry of a request that failed. A turn is stored without the answers to servers' questions,
// so this gives it those that were not sent. It leaves alone the questions that a server has asked since the pause.
func (a *Answers) RespondAgain(t *Turn) error {
	pausesBefore := slices.Index(t.Pauses, a.Pause)
	for i, slot := range t.Open {
		if slot.Input == nil || !slot.asks() || slot.Input.PausesBefore > pausesBefore {
			continue
		}
		if _, err := a.respond(slot, i); err != nil {
			return err
		}
	}
	return nil
}

// awaitInput has a slot wait for the answers to its server's questions.
func (r *Run) awaitInput(slot *Slot, tool *toolbox.Tool, allowed *gate.Recorded, outcome *gate.Outcome) *settledCall {
	slot.Input = &Input{
		Ticket: outcome.Input.Ticket, Questions: outcome.Input.Questions, Source: tool.Source(),
		PausesBefore: len(r.Turn.Pauses),
	}
	slot.responses = nil
	slot.EarlierMS += outcome.Duration.Milliseconds()

	text := outcome.Text()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.ServerAsked = true
	r.Turn.Bytes += len(text)
	for _, question := range outcome.Input.Questions {
		r.Turn.Bytes += len(question.Schema)
	}
	return &settledCall{waits: true, exposure: allowed.Exposure(inspect.Injected(text))}
}

// continueCall is runCall for a call whose server has asked questions. The tool is nil if it is no longer on offer.
func (r *Run) continueCall(ctx context.Context, slot *Slot, tool *toolbox.Tool) (settled *settledCall, err error) {
	switch {
	case slot.asks():
		return nil, nil
	case slot.Abandoned:
		settled, err = r.abandon(ctx, slot, leftUnanswered)
	case tool == nil:
		settled, err = r.abandon(ctx, slot, fmt.Sprintf(answerNotSent, "the tool is no longer on offer"))
	case r.turnIsFull():
		settled, err = r.abandon(ctx, slot, fmt.Sprintf(answerNotSent, "this turn's results have passed their limit"))
	default:
		settled, err = r.sendResponses(ctx, slot, tool)
	}
	if settled != nil && !settled.waits {
		slot.Input = nil
		settled.Sent = true // Whatever became of the answers, the call itself had arrived.
		settled.DurationMS += slot.EarlierMS
	}
	return settled, err
}

// abandon ends a call without sending its server anything more.
func (r *Run) abandon(ctx context.Context, slot *Slot, why string) (*settledCall, error) {
	switch err := r.Gate.Abandon(ctx, r.Caller, slot.Input.Ticket); {
	case errors.Is(err, gate.ErrClaimed):
		return r.settle(slot, api.CallUnknown, answerMayBeIn), nil
	case err != nil && !errors.Is(err, gate.ErrInputOver):
		return nil, err
	}
	return r.settle(slot, api.CallFailed, why), nil
}

// sendResponses has the gate decide a call again, and repeats it with the user's answers.
func (r *Run) sendResponses(ctx context.Context, slot *Slot, tool *toolbox.Tool) (*settledCall, error) {
	recorded, err := r.Gate.Continue(ctx, r.callOf(slot, tool), slot.Input.Ticket, slot.responses)
	switch {
	case errors.Is(err, gate.ErrClaimed):
		return r.settleUnknown(slot, tool, answerMayBeIn), nil
	case errors.Is(err, gate.ErrInputOver):
		return r.settle(slot, api.CallFailed, questionOver), nil
	case err != nil:
		return nil, err
	case recorded.Verdict != api.Allow:
		return r.settleDenied(slot, tool, recorded), recorded.EndsRequest
	}
	for _, response := range slot.responses {
		slot.Declined = slot.Declined || response.Action == mcpclient.Decline
		slot.Cancelled = slot.Cancelled || response.Action == mcpclient.Cancel
	}
	return r.send(ctx, slot, tool, recorded)
}

// warnUnanswered tells the caller of a question that could not be put to it.
func (r *Run) warnUnanswered(call *settledCall) {
	r.warnOnce(conv.Warning{
		Code: "elicitation_declined", Server: call.Server, Tool: fmt.Sprintf("%.200s", call.Tool),
		Message: fmt.Sprintf("The gateway declined a question that the server had for the user, because %v. "+
			"The model has been told so.", call.unanswered),
	})
}

// refusalNote tells a model what a server's result may not: that the user would not answer. It is "" if they did.
func (s *Slot) refusalNote() string {
	switch {
	case s.Declined:
		return "[During this call the server asked the user a question, and the user declined to answer it.]"
	case s.Cancelled:
		return "[During this call the server asked the user a question, and it was dismissed without an answer.]"
	}
	return ""
}
