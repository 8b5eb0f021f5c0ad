package loop

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
)

const maxReasonChars = 1000

// Answers are what the end of a caller's history says to a pause. Only ids,
// verdicts, responses and function results are read from it. The JSON form identifies the
// answers, so that repeating them can be told from changing them.
type Answers struct {
	Pause     string                  `json:"-"` // "" if the history does not end in a stored pause.
	Verdicts  map[string]Verdict      `json:"verdicts"`
	Functions map[string]*conv.Result `json:"functions"`
	Later     []conv.Message          `json:"later"` // What else the caller says.

	Responses map[string]mcpclient.InputResponse `json:"responses,omitempty"` // To servers' questions.

	askedAs map[string]string // For each verdict, the id as the caller gave it.
	paths   map[string]string // For each response, the message that holds it.
}

// NeedPause reports whether there are answers that mean nothing without their stored pause.
func (a *Answers) NeedPause() bool { return len(a.Verdicts)+len(a.Responses) > 0 }

// ErrNoApproval is the one refusal for every approval or server's question that cannot be answered,
// so that it does not tell whether the id exists.
func ErrNoApproval() error {
	return api.Errorf(http.StatusNotFound, "approval_not_found",
		"The approval or question is unknown or has expired, and nothing was run. An answer must come with "+
			"the same key, end user, and MCP server names, URLs, headers and credentials as the request that paused.",
	).About("messages")
}

// ReadAnswers looks at the last assistant message and what follows it.
func ReadAnswers(messages []conv.Message) (*Answers, error) {
	a := &Answers{Verdicts: map[string]Verdict{}, Functions: map[string]*conv.Result{}, askedAs: map[string]string{}}
	from := max(0, LastAssistant(messages))
	for _, m := range messages[from:] {
		a.Pause = cmp.Or(PauseOf(m), a.Pause)
	}
	if a.Pause != "" {
		from = firstMessageOf(messages, []string{a.Pause})
	}
	calls := callsByID(messages)
	for i := from; i < len(messages); i++ {
		m := messages[i]
		if result := m.Result(); result != nil {
			if err := a.add(result, calls[result.CallID], fmt.Sprintf("messages[%d]", i)); err != nil {
				return nil, err
			}
		} else if m.Role == conv.Assistant { // The pause, which is given again while a reviewer decides.
			clear(a.Verdicts)
			clear(a.Functions)
			clear(a.Responses)
		} else if i > from {
			a.Later = append(a.Later, m)
		}
	}
	return a, nil
}

func (a *Answers) add(result *conv.Result, call *conv.Call, path string) error {
	id := firstID(result.CallID)
	pause, kind := parseID(id)
	verdict, isVerdict := readVerdict(result.Text())
	_, hasVerdict := a.Verdicts[id]
	_, hasResponse := a.Responses[id]
	if hasVerdict || hasResponse || pause != "" && a.Functions[id] != nil {
		return api.Invalid(path, "%s answers a call that an earlier message has answered.", path)
	}
	unknownID := call == nil && pause == ""
	answersApproval := kind == approvalKind || call != nil && call.Approval != nil || unknownID && isVerdict
	switch {
	case kind == questionKind, call != nil && IsServerQuestion(call):
		return a.addResponse(id, result.Text(), path)
	case answersApproval && !isVerdict:
		return api.Invalid(path+".content", `%s.content answers an approval, so it must be {"approve": true} `+
			`or {"approve": false}, with at most a "reason" beside it.`, path)
	case answersApproval:
		a.Verdicts[id] = verdict
		a.askedAs[id] = result.CallID
	case unknownID:
		return api.Invalid(path+".tool_call_id", "%s.tool_call_id is not the id of a call in an assistant message.", path)
	default:
		a.Functions[id] = result
	}
	return nil
}

func readVerdict(text string) (Verdict, bool) {
	var in struct {
		Approve *bool  `json:"approve"`
		Reason  string `json:"reason"`
	}
	if json.Unmarshal([]byte(text), &in, json.RejectUnknownMembers(true)) != nil || in.Approve == nil {
		return Verdict{}, false
	}
	return Verdict{*in.Approve, fmt.Sprintf("%.*s", maxReasonChars, in.Reason)}, true
}

// Canonical returns the answers in a form that is the same however a caller spells them.
func (a *Answers) Canonical() ([]byte, error) {
	encoded, err := json.Marshal(a, json.Deterministic(true), rawjson.Lenient)
	return rawjson.Canonical(encoded), err
}

// MovedOn reports whether the caller has said more after the pause. The
// request then makes sense even if the pause cannot be resumed.
func (a *Answers) MovedOn() bool {
	return slices.ContainsFunc(a.Later, func(m conv.Message) bool { return m.Role == conv.User })
}

// Approved returns the ids of the turn's approvals to which the answer is yes.
func (a *Answers) Approved(t *Turn) []string {
	var approvals []string
	for i, slot := range t.Open {
		if slot.asks() && a.Verdicts[slot.publicID(a.Pause, i)].Approve {
			approvals = append(approvals, slot.Ticket.ApprovalID)
		}
	}
	return approvals
}

// Apply answers the turn's questions. An approval left unanswered is declined.
func (a *Answers) Apply(t *Turn) error {
	used, unanswered := 0, false
	for i, slot := range t.Open {
		id := slot.publicID(a.Pause, i)
		verdict, decided := a.Verdicts[id]
		switch result := a.Functions[id]; {
		case !slot.asks():
			slot.Abandoned = unanswered && slot.Result == nil && slot.Answer == nil
		case slot.Input != nil:
			given, err := a.respond(slot, i)
			if err != nil {
				return err
			}
			used += given
			unanswered = unanswered || given == 0
		case result != nil:
			slot.take(result)
			t.Bytes += len(result.Text())
			used++
		case decided:
			slot.Answer = &verdict
			slot.AskedAs = cmp.Or(a.askedAs[id], id)
			used++
		case slot.isFunction():
			slot.fail(noResult)
			unanswered = true
		default:
			slot.Answer = &Verdict{Reason: "It was left unanswered."}
			unanswered = true
		}
	}
	if used < len(a.Verdicts)+len(a.Functions)+len(a.Responses) {
		return ErrNoApproval()
	}
	t.Later = a.Later
	t.Heard = 0
	for _, m := range a.Later {
		t.Bytes += weigh(m)
	}
	return nil
}

// Continue takes up a turn that an earlier request answered, for a caller who
// never got that reply and has moved on. What the turn had not got to is left
// undone. If that request died, the turn is as it was before, and nobody knows.
func (t *Turn) Continue(a *Answers, died bool) {
	for i, slot := range t.Open {
		switch result := a.Functions[slot.publicID(a.Pause, i)]; {
		case slot.Result != nil:
		case died && result != nil:
			slot.take(result)
		case died && !slot.isFunction():
			slot.fail("The gateway stopped while it was handling this call. " + gate.DoNotRepeat)
		case slot.Input != nil:
			slot.Abandoned = true
		default:
			slot.fail(movedOn)
		}
	}
	if died {
		t.Heard = 0
	}
	// The turn's history has the messages that it heard. The last one is new, whatever that count says.
	t.Later = a.Later[min(t.Heard, len(a.Later)-1):]
	t.Obeyed = conv.Choice{}
}

// Before returns the messages that come before a resumed turn. The turn itself
// stands in for the caller's account of it.
func (t *Turn) Before(messages []conv.Message) []conv.Message {
	return messages[:firstMessageOf(messages, t.Pauses)]
}

// firstMessageOf returns the index of the first message of any of the pauses, or the end.
func firstMessageOf(messages []conv.Message, pauses []string) int {
	for i, m := range messages {
		for _, id := range callIDs(m) {
			if pause, _ := parseID(id); !slices.Contains(pauses, pause) {
				continue
			}
			if m.Role == conv.ToolRole && i > 0 && messages[i-1].Role == conv.Assistant {
				return i - 1 // An SDK echoed the call without its id.
			}
			return i
		}
	}
	return len(messages)
}

// LastAssistant returns the index of the assistant's last message, or -1.
func LastAssistant(messages []conv.Message) int {
	for i, m := range slices.Backward(messages) {
		if m.Role == conv.Assistant {
			return i
		}
	}
	return -1
}

// callIDs returns the ids of the calls that a message makes or answers.
func callIDs(m conv.Message) []string {
	if result := m.Result(); result != nil {
		return []string{result.CallID}
	}
	var list []string
	for _, call := range m.Calls() {
		list = append(list, call.ID)
	}
	return list
}

func callsByID(messages []conv.Message) map[string]*conv.Call {
	calls := map[string]*conv.Call{}
	for _, m := range messages {
		for _, call := range m.Calls() {
			calls[call.ID] = call
		}
	}
	return calls
}
