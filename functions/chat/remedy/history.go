package remedy

// These mends change a history before it has any provider's format.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
)

// withoutOthersData keeps what another model wrote for itself, such as its thinking, from the model at an origin.
// A message that a caller has sent has no origin, so only a refusal can show that it is another's.
func withoutOthersData(messages []conv.Message, origin string) []conv.Message {
	isOthers := func(m conv.Message) bool { return m.Origin != "" && m.Origin != origin }
	if !slices.ContainsFunc(messages, isOthers) {
		return messages
	}
	return conv.NeutralWhere(messages, isOthers)
}

func withoutThinking(p conv.Prompt, _ string) conv.Prompt {
	binding := provider.Inner(provider.Inner(p.Native.Members, "thinking"), "block_binding")
	if binding.Text("prefix_mismatch_behavior") == "error" { //nolint:misspell // Anthropic's word.
		return p // The caller wants the refusal.
	}
	p.Messages = slices.Clone(p.Messages)
	for i, m := range p.Messages {
		if m.Role != conv.Assistant {
			continue
		}
		m.Native = conv.Native{}
		m.Blocks = slices.DeleteFunc(slices.Clone(m.Blocks), func(b conv.Block) bool { return b.Thinking != nil })
		for j, block := range m.Blocks {
			if call := block.Call; call != nil && call.Name != "" {
				m.Blocks[j].Call = &conv.Call{ID: call.ID, Name: call.Name, Arguments: call.Arguments}
			}
		}
		p.Messages[i] = m
	}
	return p
}

// withBlocks returns a prompt in which each block has been mended, those within results too.
func withBlocks(p conv.Prompt, mend func(conv.Role, conv.Block) conv.Block) conv.Prompt {
	var mendAll func(conv.Role, []conv.Block) []conv.Block
	mendAll = func(role conv.Role, blocks []conv.Block) []conv.Block {
		blocks = slices.Clone(blocks)
		for i, block := range blocks {
			if block.Result != nil {
				block.Result = new(*block.Result)
				block.Result.Blocks = mendAll(role, block.Result.Blocks)
			}
			blocks[i] = mend(role, block)
		}
		return blocks
	}
	p.Messages = slices.Clone(p.Messages)
	for i, m := range p.Messages {
		p.Messages[i].Blocks = mendAll(m.Role, m.Blocks)
	}
	return p
}

func withToolReferencesAsText(p conv.Prompt, _ string) conv.Prompt {
	return withBlocks(p, func(_ conv.Role, b conv.Block) conv.Block {
		if b.Kind != conv.KindNative || b.Native.Members.Text("type") != "tool_reference" {
			return b
		}
		return conv.Text(fmt.Sprintf("[Found the tool %s.]", b.Native.Members.Text("tool_name")))
	})
}

func withoutProviderSteps(p conv.Prompt, _ string) conv.Prompt {
	return withBlocks(p, func(role conv.Role, b conv.Block) conv.Block {
		if role != conv.Assistant || b.Kind != conv.KindNative {
			return b
		}
		kind := b.Native.Members.Text("type")
		return conv.Text(fmt.Sprintf("[Note from the gateway: a %.60s cannot be shown here.]\n", kind))
	})
}

func withoutResultImages(p conv.Prompt, _ string) conv.Prompt {
	p.Messages = provider.WithoutResultImages(p.Messages)
	return p
}

// withReasoningContent gives each of the assistant's messages the thinking that a caller sent back in another dialect.
// Signed or encrypted thinking is another provider's.
// Where there is none a space stands for it, since "" counts as missing.
func withReasoningContent(p conv.Prompt, _ string) conv.Prompt {
	const field = "reasoning_content"
	p.Messages = slices.Clone(p.Messages)
	for i, m := range p.Messages {
		members := slices.Clone(wire.Members(m.Native))
		if m.Role != conv.Assistant || members.Text(field) != "" {
			continue
		}
		var thought strings.Builder
		for _, block := range m.Blocks {
			if block.Thinking != nil && block.Thinking.Signature == "" && block.Native.IsZero() {
				thought.WriteString(block.Thinking.Text)
			}
		}
		members.Set(field, rawjson.String(cmp.Or(thought.String(), " ")))
		p.Messages[i].Native = wire.Native(members)
	}
	return p
}
