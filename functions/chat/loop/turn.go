package loop

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/toolbox"
	"toolgate/shared/approval"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/ids"
	"toolgate/shared/mcpclient"
)

// A Turn is everything that has happened since the caller's question and that
// the caller's own history does not hold. It is stored with its conversation, so the model
// resumes knowing all that it knew.
type Turn struct {
	History []conv.Message `json:"history"`         // While a round is open, it ends with that round's calls.
	Open    []*Slot        `json:"open,omitempty"`  // Those calls.
	Later   []conv.Message `json:"later,omitempty"` // What the caller said after them.
	Heard   int            `json:"heard,omitzero"`  // How many of those have moved into History since the last pause.
	Images  int            `json:"images,omitzero"` // How many the model has been shown.
	Bytes   int            `json:"bytes"`           // Roughly how large History is.

	Pauses  []string      `json:"pauses,omitempty"`  // The ids of the turn's pauses so far.
	Servers []string      `json:"servers,omitempty"` // Those that it has called.
	Loaded  []toolbox.Ref `json:"loaded,omitempty"`  // The deferred tools that it has found.
	Obeyed  conv.Choice   `json:"obeyed,omitzero"`   // The tool choice that a round has already met.

	Exposure conversation.Exposure `json:"exposure,omitzero"`

	// ShedThrough is the id of the latest action whose result has given way to a note. So have all before it.
	ShedThrough string `json:"shed_through,omitzero"`

	// Unreported are the calls of a request that then failed.
	Unreported []conv.ServerCall `json:"unreported,omitempty"`
}

// A Slot is one call of the open round.
type Slot struct {
	Call   conv.Call `json:"call"`            // As the model made it, but with real names in an MCP tool's arguments.
	Server string    `json:"server,omitzero"` // "" for the caller's own function.
	Tool   string    `json:"tool,omitzero"`

	Ticket gate.Ticket  `json:"ticket,omitzero"` // Set once the gate has recorded the call.
	Result *conv.Result `json:"result,omitzero"` // Nil while the call waits.

	// These are set for a call that needs an approval.
	Approver approval.Approver `json:"approver,omitzero"`
	Grounds  conv.Grounds      `json:"grounds,omitzero"`
	AskedAs  string            `json:"asked_as,omitzero"` // The id under which the caller answered it.
	Answer   *Verdict          `json:"answer,omitzero"`

	// These are set for a call whose server has asked the user questions.
	Input     *Input `json:"input,omitzero"`      // While the server waits.
	EarlierMS int64  `json:"earlier_ms,omitzero"` // How long it took to ask.
	Declined  bool   `json:"declined,omitzero"`   // It has been sent that answer.
	Cancelled bool   `json:"cancelled,omitzero"`  // Likewise.

	// Abandoned says that the caller never answered the call's server, or something that the call was held back behind.
	Abandoned bool `json:"abandoned,omitzero"`

	answered bool // This request has brought the result of the caller's function.

	// responses are this request's answers to Input, by the key of the question. They are never stored.
	responses map[string]mcpclient.InputResponse
}

// A Verdict is a caller's answer to an approval.
type Verdict struct {
	Approve bool   `json:"approve"`
	Reason  string `json:"reason,omitzero"`
}

// isFunction reports whether the call is of one of the caller's own tools, which the caller answers.
func (s *Slot) isFunction() bool { return s.Server == "" }

func (s *Slot) fail(why string) { s.Result = conv.TextResult(s.Call.ID, why, true) }

// take gives the slot of a function the result that the caller has sent.
func (s *Slot) take(result *conv.Result) {
	s.Result = &conv.Result{CallID: s.Call.ID, Blocks: result.Blocks, IsError: result.IsError}
	s.answered = true
}

// askFor has the slot wait for the approval that a decision needs.
func (s *Slot) askFor(recorded *gate.Recorded) {
	s.Answer = nil
	s.Grounds = conv.Grounds{ReasonCodes: recorded.ReasonCodes(), Question: recorded.Question}
	s.Approver = approval.Caller
	if recorded.NeedsReviewer() {
		s.Approver = approval.Reviewer
	}
}

// reopen makes the slot's call one that the gate has not seen.
func (s *Slot) reopen() {
	s.Ticket = gate.Ticket{}
	s.Answer = nil
	s.Result = nil
}

// asks reports whether the slot is waiting for the caller.
func (s *Slot) asks() bool {
	if s.Input != nil {
		return s.Result == nil && s.responses == nil && !s.Abandoned
	}
	return s.Result == nil && (s.isFunction() || s.Ticket.ApprovalID != "" && s.Answer == nil)
}

// Waiting reports whether the turn cannot go on without the caller.
func (t *Turn) Waiting() bool {
	return slices.ContainsFunc(t.Open, func(s *Slot) bool { return s.Result == nil })
}

// Awaited returns the servers that open calls are for.
func (t *Turn) Awaited() []string {
	var servers []string
	for _, slot := range t.Open {
		sendsNoMore := slot.Input != nil && slot.Abandoned
		if slot.Result == nil && !slot.isFunction() && !sendsNoMore {
			servers = append(servers, slot.Server)
		}
	}
	return servers
}

// assign says which MCP tool a slot's call is of.
func (t *Turn) assign(slot *Slot, tool toolbox.Ref) {
	slot.Server, slot.Tool = tool.Server, tool.Tool
	if !slices.Contains(t.Servers, tool.Server) {
		t.Servers = append(t.Servers, tool.Server)
	}
}

// closeRound moves the round's results into the history, and then what the caller said after them.
func (t *Turn) closeRound() {
	for _, slot := range t.Open {
		t.History = append(t.History, slot.Result.Message())
	}
	t.History = append(t.History, t.Later...)
	t.Heard += len(t.Later)
	t.Open, t.Later = nil, nil
}

// conclude adds the model's last answer, without any calls that were not made.
func (t *Turn) conclude(m conv.Message) {
	m.Blocks = slices.DeleteFunc(m.Blocks, func(b conv.Block) bool { return b.Kind == conv.KindCall })
	if len(m.Blocks) > 0 {
		t.History = append(t.History, m)
	}
}

// Hidden reports whether the turn holds anything that a caller who echoes the
// reply might not send back.
func (t *Turn) Hidden() bool {
	opaqueBlock := func(b conv.Block) bool { return b.Thinking != nil || !b.Native.IsZero() }
	hiddenCall := func(s *Slot) bool { return !s.isFunction() || s.Call.Name != "" && !s.Call.Native.IsZero() }
	first := t.History[0]
	return len(t.History) > 1 || !first.Native.IsZero() ||
		slices.ContainsFunc(first.Blocks, opaqueBlock) || slices.ContainsFunc(t.Open, hiddenCall)
}

// The id of a call in a stored pause holds the pause's id, a letter for its
// kind, and its slot. AskAgain and questionID add to that. It stays within the 40 characters that OpenAI allows.
var pausedCallID = regexp.MustCompile(`^call_(` + ids.Pattern + `)_([afq])[0-9]{1,3}(?:_[0-9]{1,2})?(x[a-z2-7]{3})?$`)

// The letters for an approval and for a server's question. The third is for one of the caller's functions.
const (
	approvalKind = "a"
	questionKind = "q"
)

// AskAgain returns a new id for an approval's question, which is answered like the first.
// That of a function's call stays as it is, since its caller would otherwise run the function again.
func AskAgain(id string) string {
	if _, kind := parseID(id); kind != approvalKind {
		return id
	}
	return id + "x" + ids.Random()[:3]
}

// firstID returns the id under which a question was first asked.
func firstID(id string) string {
	if parts := pausedCallID.FindStringSubmatch(id); parts != nil {
		return strings.TrimSuffix(id, parts[3])
	}
	return id
}

// PauseOf returns the id of the pause whose question a message asks or answers, or "".
func PauseOf(m conv.Message) string {
	for _, id := range slices.Backward(callIDs(m)) {
		if pause, _ := parseID(id); pause != "" {
			return pause
		}
	}
	return ""
}

func (s *Slot) publicID(pause string, index int) string {
	switch {
	case pause == "":
		return ids.New("call")
	case s.isFunction():
		return fmt.Sprintf("call_%s_f%d", pause, index)
	}
	return fmt.Sprintf("call_%s_a%d", pause, index)
}

// parseID returns the pause that a call id belongs to and the letter for its kind, or "" for both.
func parseID(id string) (pause, kind string) {
	if parts := pausedCallID.FindStringSubmatch(id); parts != nil {
		return parts[1], parts[2]
	}
	return "", ""
}

// Questions returns the calls that the caller must answer. The pause is "" if the turn is not stored.
func (t *Turn) Questions(pause string) []conv.Call {
	var calls []conv.Call
	for i, slot := range t.Open {
		if !slot.asks() {
			continue
		}
		if slot.Input != nil {
			calls = append(calls, slot.serverQuestions(pause, i)...)
			continue
		}
		call := slot.Call
		if !slot.isFunction() {
			call = conv.Call{Approval: &conv.Approval{
				ID: slot.Ticket.ApprovalID, Server: slot.Server, Tool: slot.Tool,
				Arguments: slot.Call.Arguments, Approver: string(slot.Approver), Grounds: slot.Grounds,
			}}
		}
		call.ID = slot.publicID(pause, i)
		calls = append(calls, call)
	}
	return calls
}

// weigh returns roughly how many bytes a message holds.
func weigh(m conv.Message) int {
	bytes := len(m.Native.Members.JSON())
	for _, block := range m.Blocks {
		bytes += len(block.Text) + len(block.Native.Members.JSON())
		if block.Media != nil {
			bytes += len(block.Media.Data)
		}
		if t := block.Thinking; t != nil {
			bytes += len(t.Text) + len(t.Signature) + len(t.Redacted)
		}
		if block.Call != nil {
			bytes += len(block.Call.Arguments) + len(block.Call.Native.Members.JSON())
		}
	}
	return bytes
}
