package adapt

import (
	"fmt"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
)

// instruct says something to the model after all that it has been told, so that a cached prefix still matches.
// A message of its own that the model is to go on with stays last.
func instruct(p *conv.Prompt, words string) {
	at := len(p.Messages)
	for at > 0 && p.Messages[at-1].Role != conv.User && p.Messages[at-1].Role != conv.ToolRole {
		at--
	}
	p.Messages = slices.Insert(slices.Clone(p.Messages), at, note(words))
}

func note(words string) conv.Message {
	return conv.Message{Role: conv.User, Blocks: []conv.Block{conv.Text("[Note from the gateway: " + words + "]")}}
}

// AskForTool is for a model that cannot be forced to call a tool.
func AskForTool(p *conv.Prompt) string {
	if p.Choice.Mode != conv.Required || len(p.Tools) == 0 {
		return ""
	}
	wanted := "one of the tools"
	if p.Choice.Name != "" {
		wanted = "the tool " + p.Choice.Name
	}
	p.Choice = conv.Choice{Mode: conv.Auto}
	instruct(p, "the application requires that you call "+wanted+" now. Do not answer with text alone.")
	return "This model cannot be forced to call a tool, so it was told in words to call " + wanted +
		". It may answer without doing so."
}

// AskToContinue is for a model that does not go on with an assistant's message that ends the prompt.
func AskToContinue(p *conv.Prompt) string {
	if len(p.Messages) == 0 || !isPrefill(p.Messages[len(p.Messages)-1]) {
		return ""
	}
	p.Messages = append(slices.Clip(p.Messages),
		note("go on with your last message from exactly where it stops. Repeat none of it, and add no preamble."))
	return "This model does not go on with a final assistant message, so it was told in words to continue it."
}

// isPrefill is false for a turn that the provider paused among its own tools, which it takes back as it is.
func isPrefill(m conv.Message) bool {
	hasText := func(b conv.Block) bool { return b.Kind == conv.KindText && strings.TrimSpace(b.Text) != "" }
	isUse := func(b conv.Block) bool { return b.Kind == conv.KindNative || b.Kind == conv.KindCall }
	return m.Role == conv.Assistant && slices.ContainsFunc(m.Blocks, hasText) && !slices.ContainsFunc(m.Blocks, isUse)
}

// AskForFormat is for a model whose provider cannot hold its answer to a schema.
func AskForFormat(p *conv.Prompt) string {
	format := p.Options.Format
	if format == nil || format.Schema == nil {
		return ""
	}
	p.Options.Format = nil
	setOutput(p, "format", nil)
	dropSent(p, "output_format", "response_format")
	instruct(p, strings.TrimSpace(fmt.Sprintf("the application requires that your final answer is only JSON, "+
		"with no code fence, that matches this JSON Schema: %s %s", format.Schema, format.Description)))
	return "This model cannot be held to a schema, so it was told the schema in words. Validate its answer."
}

// WithoutStrict is for a model whose provider cannot hold a call's arguments to the tool's schema.
func WithoutStrict(p *conv.Prompt) string {
	if !slices.ContainsFunc(p.Tools, func(tool conv.Tool) bool { return tool.Strict }) {
		return ""
	}
	p.Tools = slices.Clone(p.Tools)
	for i, tool := range p.Tools {
		p.Tools[i].Strict, p.Tools[i].Native.Members = false, tool.Native.Members.Without("strict")
	}
	return "This model has no strict tools, so strict was left out. Validate the arguments of its calls."
}

// SystemFirst is for a model that takes system messages only before the conversation.
func SystemFirst(p *conv.Prompt) string {
	isSystem := func(m conv.Message) bool { return m.Role == conv.System || m.Role == conv.Developer }
	isOther := func(m conv.Message) bool { return !isSystem(m) }
	begins := slices.IndexFunc(p.Messages, isOther)
	if begins < 0 || !slices.ContainsFunc(p.Messages[begins:], isSystem) {
		return ""
	}
	system := slices.DeleteFunc(slices.Clone(p.Messages), isOther)
	p.Messages = append(system, slices.DeleteFunc(slices.Clone(p.Messages), isSystem)...)
	return "This model takes no system message within a conversation, so those were added to the system prompt."
}
