package openai

import (
	"regexp"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider/adapt"
	"toolgate/functions/chat/wire"
)

// commonForm returns a prompt's messages in the form that every compatible server takes: one system
// message at the start, and text as one string. A caller that wrote this format keeps its own form,
// except in the instructions: some chat templates show only the first system message, or its first part.
func commonForm(model string, p conv.Prompt) []conv.Message {
	if dropsLaterSystem.MatchString(model) {
		adapt.SystemFirst(&p)
	}
	out := make([]conv.Message, 0, len(p.Messages))
	for _, m := range p.Messages {
		// Some chat templates pass over a role that they do not know, and the instructions are lost.
		if m.Role == conv.Developer && !ownModel.MatchString(model) {
			m.Role = conv.System
		}
		joins := !p.InCompletions || m.Role == conv.System && !ownModel.MatchString(model)
		if joins && len(out) == 1 && isBareSystem(out[0]) && isBareSystem(m) {
			m.Blocks = slices.Concat(out[0].Blocks, m.Blocks)
			out = out[:0]
		}
		// The gateway adds its notes to the assistant's messages, whoever wrote them.
		if joins || m.Role == conv.Assistant {
			m.Blocks = joinText(m.Role, m.Blocks)
		}
		out = append(out, m)
	}
	return out
}

// dropsLaterSystem matches the models whose chat templates pass over a system message within a conversation.
var dropsLaterSystem = regexp.MustCompile(`(?i)gpt-oss|qwen3-coder`)

// isBareSystem reports whether a message is a system message with no field, such as a name, that joining would lose.
func isBareSystem(m conv.Message) bool {
	return m.Role == conv.System && len(wire.Members(m.Native)) == 0
}

// joinText returns blocks in which the texts are one, unless the message needs a list of parts anyway.
func joinText(role conv.Role, blocks []conv.Block) []conv.Block {
	if len(blocks) == 0 || len(blocks) == 1 && blocks[0].Result == nil {
		return blocks
	}
	var texts []string
	var others []conv.Block
	for _, b := range blocks {
		switch {
		case b.Kind == conv.KindText && wire.Members(b.Native) == nil:
			texts = append(texts, b.Text)
		case b.Kind == conv.KindText, b.Kind == conv.KindMedia, b.Kind == conv.KindNative:
			return blocks
		case b.Result != nil && len(b.Result.Blocks) > 1:
			result := *b.Result
			result.Blocks = joinText(role, result.Blocks)
			others = append(others, conv.Block{Kind: conv.KindResult, Result: &result})
		default:
			others = append(others, b)
		}
	}
	if len(texts) == 0 {
		return others
	}
	return append(others, conv.Text(strings.Join(texts, wire.Separator(role))))
}
