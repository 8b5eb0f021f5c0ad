package claude

import (
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/ids"
)

// partBytes is what a block counts for by itself, so that empty ones have a limit too.
const partBytes = 256

// NoReason is the Finish of an answer with calls whose provider never said why it stopped.
const NoReason conv.Finish = "no_stop_reason"

// finishes are the stop reasons that we know. Any other keeps its name, and the loop then makes no call.
var finishes = map[string]conv.Finish{
	"end_turn":                      conv.Stop,
	"stop_sequence":                 conv.Stop,
	"tool_use":                      conv.Calls,
	"pause_turn":                    conv.Paused,
	"max_tokens":                    conv.Length,
	"model_context_window_exceeded": conv.Length,
	"refusal":                       conv.Filtered,
	"guardrail_intervened":          conv.Filtered,
	"content_filtered":              conv.Filtered,
}

// A Reply builds a message from numbered blocks that arrive in pieces. One that is not streamed has a piece a block.
type Reply struct {
	Emit   func(conv.Delta)
	Reason string // Why the model stopped, once the provider has said so.

	parts       []*Part
	open        map[string]*Part
	latestCall  map[string]*Part // Of each number, open or not.
	size, calls int
}

// A Part is a block as far as it has come. A call's Arguments are those that its start had.
type Part struct {
	conv.Block
	Body strings.Builder // Its text or thinking, or the input of one of the provider's own tools.
	Seal strings.Builder // Its signature.

	input   provider.Arguments // Those of a call's deltas.
	index   string
	stopped bool // The provider said that it had ended.
}

// Spend counts bytes of the reply against the limits.
func (r *Reply) Spend(bytes int) error {
	r.size += bytes
	if r.size > provider.MaxAnswerBytes || r.calls > provider.MaxCalls {
		return provider.TooLarge()
	}
	return nil
}

// Open begins a block, after it has closed any other of that number.
func (r *Reply) Open(index string, block conv.Block) *Part {
	if r.open == nil {
		r.open, r.latestCall = map[string]*Part{}, map[string]*Part{}
	}
	if call := r.open[index]; call != nil && call.isStartedAgainBy(block.Call) {
		return call
	}
	r.close(index)
	part := &Part{Block: block, index: index}
	r.parts, r.open[index] = append(r.parts, part), part
	r.size += partBytes
	if block.Call != nil {
		r.calls++
		r.latestCall[index] = part
	}
	return part
}

// At returns the open block of a number, or nil.
func (r *Reply) At(index string) *Part { return r.open[index] }

// CallAt returns the latest call of a number, or nil. Some servers end a block before the last of its arguments.
func (r *Reply) CallAt(index string) *Part { return r.latestCall[index] }

// Unended returns the numbers of the blocks that are still open, in order.
func (r *Reply) Unended() []string {
	var indexes []string
	for _, part := range r.parts {
		if r.open[part.index] == part {
			indexes = append(indexes, part.index)
		}
	}
	return indexes
}

// Add adds a piece to a block's body, and passes on what a person follows as it arrives.
func (r *Reply) Add(part *Part, piece string) {
	part.Body.WriteString(piece)
	r.size += len(piece)
	switch {
	case piece == "":
	case part.Kind == conv.KindText:
		r.Emit(conv.Delta{Text: piece})
	case part.Kind == conv.KindThinking:
		r.Emit(conv.Delta{Thinking: &conv.Thinking{Text: piece}})
	}
}

// Stop ends the open block of a number, if there is one.
func (r *Reply) Stop(index string) {
	if part := r.open[index]; part != nil {
		part.stopped = true
	}
	r.close(index)
}

func (r *Reply) close(index string) {
	part := r.open[index]
	delete(r.open, index)
	switch {
	case part == nil:
	case part.Kind == conv.KindNative:
		r.Emit(conv.Delta{Block: part.Native})
	case part.Kind == conv.KindThinking && (part.Seal.Len() > 0 || part.Thinking.Redacted != ""):
		r.Emit(conv.Delta{Thinking: &conv.Thinking{Signature: part.Seal.String(), Redacted: part.Thinking.Redacted}})
	}
}

// Finish returns the meaning of the stop reason. Text that ends without one is an answer, but calls need one.
func (r *Reply) Finish() conv.Finish {
	finish, known := finishes[r.Reason]
	switch {
	case known:
		return finish
	case r.Reason != "":
		return conv.Finish(r.Reason)
	case r.calls > 0:
		return NoReason
	}
	return conv.Stop
}

// Message returns the blocks so far.
func (r *Reply) Message() conv.Message {
	m := conv.Message{Role: conv.Assistant}
	var given []conv.Call // With the provider's own ids.
	for _, part := range r.parts {
		block, body := part.Block, part.Body.String()
		switch {
		case block.Kind == conv.KindText && body == "":
			continue
		case block.Kind == conv.KindText:
			block.Text = body
		case block.Thinking != nil:
			block.Thinking.Text, block.Thinking.Signature = body, part.Seal.String()
		case block.Call != nil:
			call := *block.Call
			call.Arguments, _ = part.arguments()
			if call.Name == "" || slices.ContainsFunc(given, func(c conv.Call) bool { return isRepeat(call, c) }) {
				continue
			}
			taken := slices.ContainsFunc(given, func(c conv.Call) bool { return c.ID == call.ID })
			given = append(given, call)
			if taken || call.ID == "" {
				call.ID = ids.New("call")
			}
			block.Call = &call
		}
		m.Blocks = append(m.Blocks, block)
	}
	return m
}

// isRepeat reports whether a server has sent the same call again, which must not run twice.
func isRepeat(call, earlier conv.Call) bool {
	return call.ID != "" && call.ID == earlier.ID && call.Name == earlier.Name && call.Arguments == earlier.Arguments
}
