package loop

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/toolname"
)

const noResult = "The caller gave no result for this call."

// Clean returns a caller's history as a model can read it. Approvals, servers' questions and the answers
// to both are left out, echoed calls become calls and results, and every call has a result.
func Clean(messages []conv.Message) []conv.Message { return clean(messages, 0) }

// A Replacement is what the model sees in place of some of the caller's messages.
type Replacement struct {
	From, To int
	Messages []conv.Message
	Supplied bool // The messages are still the caller's. Otherwise they are an earlier turn, as it was stored.
}

// assemble returns a caller's history as the model sees it, and apart from
// that the messages that the caller supplied and those that were restored.
func assemble(history []conv.Message, replacements []Replacement) (prompt, supplied, restored []conv.Message) {
	var own []conv.Message // The caller's, since the last that were restored.
	ownFrom, next := 0, 0
	flush := func() {
		prompt = append(prompt, clean(own, ownFrom)...)
		supplied = append(supplied, own...)
	}
	for _, r := range replacements {
		own = append(own, history[next:r.From]...)
		next = r.To
		if r.Supplied {
			own = append(own, r.Messages...)
			continue
		}
		flush()
		own, ownFrom = nil, r.To
		prompt = append(prompt, r.Messages...)
		restored = append(restored, r.Messages...)
	}
	own = append(own, history[next:]...)
	flush()
	return prompt, supplied, restored
}

// clean is Clean for messages that begin at an index of the history.
func clean(messages []conv.Message, from int) []conv.Message {
	var out []conv.Message
	var unanswered []string
	flush := func() {
		for _, id := range unanswered {
			out = append(out, conv.TextResult(id, noResult, true).Message())
		}
		unanswered = nil
	}
	for i, m := range messages {
		if result := m.Result(); result != nil {
			if at := slices.Index(unanswered, result.CallID); at >= 0 {
				out = append(out, m)
				unanswered = slices.Delete(unanswered, at, at+1)
			}
			continue
		}
		flush()
		if m.Role == conv.Assistant {
			echoed, rest, worthSending := splitAssistant(m, from+i)
			out = append(out, echoed...)
			if !worthSending {
				continue
			}
			m = rest
			unanswered = callIDs(m)
		}
		out = append(out, m)
	}
	flush()
	return out
}

// splitAssistant turns the echoed calls of the message at an index into calls and results, each with
// what was said before it. It also returns the rest of the message, and whether that is worth sending.
func splitAssistant(m conv.Message, index int) (echoed []conv.Message, rest conv.Message, worthSending bool) {
	var said, calls []conv.Block
	for i, block := range m.Blocks {
		switch {
		case block.Kind == conv.KindEcho:
			call, result := unfoldEcho(block, index, i)
			echoed = append(echoed, conv.Message{Role: conv.Assistant, Blocks: append(said, call)}, result)
			said = nil
		case block.Kind == conv.KindCall && asksCaller(block.Call):
		case block.Kind == conv.KindCall: // Its result comes after the whole message.
			calls = append(calls, block)
		default:
			said = append(said, block)
		}
	}
	rest = conv.Message{Role: m.Role, Native: m.Native, Blocks: append(said, calls...)}
	untouched := len(rest.Blocks) == len(m.Blocks)
	return echoed, rest, untouched || slices.ContainsFunc(rest.Blocks, hasContent)
}

func hasContent(block conv.Block) bool {
	return block.Text != "" || block.Kind != conv.KindText && block.Kind != conv.KindThinking
}

// unfoldEcho returns an echoed call as a model made it, and the message with its result.
func unfoldEcho(block conv.Block, message, at int) (call conv.Block, result conv.Message) {
	// The id depends on the position alone, so that a provider's prompt cache still matches.
	id := echoID(message, at)
	position := fmt.Sprintf("%07d%07d", message, at)
	echo := block.Echo
	call = conv.Block{Kind: conv.KindCall, Call: &conv.Call{
		ID: id, Name: toolname.Alias(echo.Server, echo.Tool), Arguments: replayable(echo.Arguments),
	}}
	result = conv.TextResult(id, echo.Result, echo.Status != string(api.CallOK)).Message()
	result.Blocks[0].Cache = block.Cache
	result.Result().ActionID = echo.ID
	if !conv.IsCallID(echo.ID) {
		result.Result().ActionID = "a" + position // Its place in the history must do, which sorts before any action's id.
	}
	return call, result
}

// echoID returns nine letters and digits, which is the one form of id that every provider takes.
func echoID(message, at int) string {
	return fmt.Sprintf("e%04s%04s", strconv.FormatInt(int64(message), 36), strconv.FormatInt(int64(at), 36))
}

var isEchoID = regexp.MustCompile(`^e[0-9a-z]{8}$`).MatchString

// aliasEchoedArguments gives the echoed calls in the prompt their arguments as the model wrote them.
// The caller was told the real names of the properties, and the model may know others.
func (r *Run) aliasEchoedArguments() {
	for _, m := range r.Prompt.Messages {
		for i, block := range m.Blocks {
			if block.Call == nil || !isEchoID(block.Call.ID) {
				continue
			}
			if tool := r.Tools.ByAlias(block.Call.Name); tool != nil {
				call := *block.Call
				call.Arguments = tool.ForModel(call.Arguments)
				m.Blocks[i].Call = &call
			}
		}
	}
}

// asksCaller reports whether a call in a history is none of a model's: it asked for an approval, or for a server.
func asksCaller(call *conv.Call) bool {
	_, kind := parseID(call.ID)
	return kind == approvalKind || call.Approval != nil || IsServerQuestion(call)
}
