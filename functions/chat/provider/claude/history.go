// Package claude holds what Anthropic's Messages and Bedrock's Converse have in
// common: turns of typed blocks, signed thinking, and Claude's own settings.
package claude

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/rawjson"
)

// Nothing stands in where a party must say something, and did not.
const Nothing = "(empty)"

// maxName is the length of the longest id or name of a call that both formats take.
const maxName = 64

var unfitInCall = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// A History is a conversation as both formats want it. Parties take turns, results
// are the user's, no text is blank, and each call has a well-formed id of its own.
type History struct {
	System []conv.Block
	Turns  []conv.Message

	renamed map[string]string // The ids of the latest calls.
	taken   map[string]bool
}

// Rules are where providers differ about a History.
type Rules struct {
	LaterSystem bool                  // A system message can stay where it is, after the conversation has begun.
	Replays     func(conv.Block) bool // The provider takes this thinking back.
	ShortIDs    bool                  // A call's id must be nine letters and digits, as Mistral's are.
}

// IsSigned reports whether thinking has what lets its model verify it.
func IsSigned(b conv.Block) bool { return b.Thinking.Signature != "" || b.Thinking.Redacted != "" }

// IsUnmarked is false for thinking that is marked as another format's. What a caller sends back has no mark.
func IsUnmarked(thinking conv.Block) bool {
	return thinking.Native.IsZero() || thinking.Native.Dialect == conv.Messages
}

// Arrange returns the History of messages.
func Arrange(messages []conv.Message, rules Rules) (*History, error) {
	h := &History{renamed: map[string]string{}, taken: map[string]bool{}}
	for _, m := range messages {
		switch m.Role {
		case conv.ToolRole:
			m.Role = conv.User
		case conv.Developer:
			m.Role = conv.System
		case conv.System, conv.User, conv.Assistant:
		default:
			return nil, conv.Untranslatable("messages", "A message with the role "+string(m.Role))
		}
		m.Blocks = h.clean(m.Blocks, rules)
		switch last := len(h.Turns) - 1; {
		case m.Role == conv.System && (last < 0 || !rules.LaterSystem):
			if slices.ContainsFunc(m.Blocks, func(b conv.Block) bool { return b.Media != nil }) {
				return nil, conv.Untranslatable("messages", "An image or a document in a system message")
			}
			h.System = append(h.System, m.Blocks...)
		case m.Role == conv.System && !m.Native.IsZero(): // It has settings for what follows, such as an effort.
			h.Turns = append(h.Turns, m)
		case len(m.Blocks) == 0 && m.Role != conv.User:
		case last >= 0 && h.Turns[last].Role == m.Role:
			h.Turns[last].Blocks = append(h.Turns[last].Blocks, m.Blocks...)
			if !m.Native.IsZero() {
				h.Turns[last].Native = m.Native
			}
		default:
			h.Turns = append(h.Turns, m)
		}
	}
	for i, turn := range h.Turns {
		// Without the user's turn, the model would go on with its own last message.
		if len(turn.Blocks) == 0 && turn.Role == conv.User {
			h.Turns[i].Blocks = []conv.Block{conv.Text(Nothing)}
		}
	}
	return h, nil
}

func (h *History) clean(blocks []conv.Block, rules Rules) (out []conv.Block) {
	for _, b := range blocks {
		switch {
		case b.Kind == conv.KindText && strings.TrimSpace(b.Text) == "":
			if last := len(out) - 1; last >= 0 {
				out[last].Cache = cmp.Or(out[last].Cache, b.Cache)
			}
			continue
		case b.Thinking != nil && !rules.Replays(b):
			continue
		case b.Call != nil:
			b.Call = h.call(*b.Call, rules)
		case b.Result != nil:
			result := conv.Result{CallID: cmp.Or(h.renamed[b.Result.CallID], b.Result.CallID), Blocks: h.clean(b.Result.Blocks, rules), IsError: b.Result.IsError}
			if len(result.Blocks) == 0 && result.IsError {
				result.Blocks = []conv.Block{conv.Text(Nothing)}
			}
			for i, inner := range result.Blocks { // A cached prefix can end only after a whole result.
				b.Cache, result.Blocks[i].Cache = cmp.Or(b.Cache, inner.Cache), nil
			}
			b.Result = &result
		}
		out = append(out, b)
	}
	return out
}

// call renames by position alone, so that a provider's prompt cache still matches.
func (h *History) call(call conv.Call, rules Rules) *conv.Call {
	id := call.ID
	if rules.ShortIDs {
		id = fmt.Sprintf("call%05d", len(h.taken))
	}
	for n := len(h.taken); h.taken[id] || id == "" || len(id) > maxName || unfitInCall.MatchString(id); n++ {
		id = fmt.Sprintf("call_renamed_%d", n)
	}
	h.taken[id], h.renamed[call.ID], call.ID = true, id, id
	if unfitInCall.MatchString(call.Name) { // A model made it up, or another provider allowed it.
		call.Name = fmt.Sprintf("%.*s", maxName, unfitInCall.ReplaceAllString(call.Name, "_"))
	}
	if !conv.IsObject(call.Arguments) {
		call.Arguments = "{}"
	}
	return &call
}

// Unthought reports whether the assistant is in the middle of a turn that did not begin with
// thinking, as when another provider began it. Claude refuses to think with a budget in such a turn.
func (h *History) Unthought() bool {
	unthought := false
	for _, turn := range slices.Backward(h.Turns) {
		switch {
		case turn.Role == conv.Assistant && len(turn.Calls()) > 0:
			unthought = turn.Blocks[0].Thinking == nil
		case turn.Role == conv.User && turn.Blocks[0].Result == nil:
			return unthought
		}
	}
	return unthought
}

// Called returns the names of the tools that the history calls.
func (h *History) Called() []string {
	var names []string
	for _, turn := range h.Turns {
		for _, call := range turn.Calls() {
			names = append(names, call.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Schema returns a tool's schema with the type that both formats require.
func Schema(schema rawjson.Value) rawjson.Value {
	members, _ := rawjson.Members(schema)
	if members.Get("type") != nil {
		return schema
	}
	return provider.Typed("object").And(members).JSON()
}
