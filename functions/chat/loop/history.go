package loop

import (
	"fmt"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/toolbox"
	"toolgate/shared/api"
)

const noResult = "The caller gave no result for this call."

// Clean returns a caller's history as a model can read it. Approvals and their
// answers are left out, echoed calls become calls and results, and every call
// has a result.
func Clean(messages []conv.Message) []conv.Message {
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
			echoed, rest, worthSending := splitAssistant(m, i)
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
			// The id depends on the position alone, so that a provider's prompt cache still matches.
			call, result := unfoldEcho(block, fmt.Sprintf("call_echo_%d_%d", index, i))
			echoed = append(echoed, conv.Message{Role: conv.Assistant, Blocks: append(said, call)}, result)
			said = nil
		case block.Kind == conv.KindCall && isApproval(block.Call):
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
func unfoldEcho(block conv.Block, id string) (call conv.Block, result conv.Message) {
	echo := block.Echo
	call = conv.Block{Kind: conv.KindCall, Call: &conv.Call{
		ID: id, Name: toolbox.Alias(echo.Server, echo.Tool), Arguments: replayable(echo.Arguments),
	}}
	result = conv.TextResult(id, echo.Result, echo.Status != string(api.CallOK)).Message()
	result.Blocks[0].Cache = block.Cache
	return call, result
}

func isApproval(call *conv.Call) bool {
	_, byID := parseID(call.ID)
	return byID || call.Approval != nil
}
