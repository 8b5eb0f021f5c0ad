package openairesponses

import (
	"cmp"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/rawjson"
)

// An input turns messages into items.
type input struct {
	origin     string
	marksCache bool // The caller knows that the model takes breakpoints, which older ones refuse.

	items []provider.Fields
	calls map[string]sentCall // The latest call of each id.
	taken map[string]bool
}

// A sentCall is what a result must know of its call.
type sentCall struct{ id, kind string }

func (in *input) add(m conv.Message) error {
	passed := m.Native.In(conv.Responses)
	switch {
	case m.Result() != nil:
		return in.addResult(m.Blocks[0])
	case m.Role == conv.Assistant:
		return in.addAssistant(m)
	case passed.Get("type") != nil: // An item that is no message.
		in.items = append(in.items, provider.Fields(passed))
		return nil
	case m.Role != conv.User && m.Role != conv.System && m.Role != conv.Developer:
		return conv.Untranslatable("messages", "A message with the role "+string(m.Role))
	}
	content, err := in.content(m.Blocks)
	in.items = append(in.items, message(m.Role, content).And(passed))
	return err
}

func message(role conv.Role, content rawjson.Value) provider.Fields {
	return provider.Typed("message").With("role", rawjson.String(string(role))).With("content", content)
}

// addAssistant adds an item for each block. Reasoning waits for the item that it led to: alone, it is refused.
func (in *input) addAssistant(m conv.Message) error {
	var reasoning []provider.Fields
	add := func(item provider.Fields) {
		in.items = append(append(in.items, reasoning...), item)
		reasoning = nil
	}
	for _, b := range m.Blocks {
		passed := b.Native.In(conv.Responses)
		switch {
		case b.Kind == conv.KindThinking:
			if content := b.Encrypted(in.origin); content != "" {
				reasoning = append(reasoning, reasoningItem(b.Thinking.Text, content))
			}
		case b.Kind == conv.KindText && b.Text != "":
			add(message(conv.Assistant, rawjson.String(b.Text)).With("phase", passed.Get("phase")))
		case b.Kind == conv.KindCall:
			add(in.call(b.Call))
		case b.Kind == conv.KindNative && passed.Text("type") == "web_search_call": // Others of these require their id.
			add(provider.Fields(passed.Without("id")))
		case b.Kind == conv.KindNative && passed != nil:
			add(provider.Fields(passed))
		case b.Kind == conv.KindMedia:
			return conv.Untranslatable("messages", "An image or a document in the assistant's message")
		}
	}
	if refusal := m.Native.In(conv.Completions).Text("refusal"); refusal != "" && len(m.Calls()) == 0 {
		add(message(conv.Assistant, rawjson.String(refusal)))
	}
	return nil
}

func reasoningItem(summary, encrypted string) provider.Fields {
	var parts []rawjson.Value
	if summary != "" {
		parts = append(parts, provider.Typed("summary_text").With("text", rawjson.String(summary)).JSON())
	}
	return provider.Typed("reasoning").
		With("summary", rawjson.Array(parts)).
		With("encrypted_content", rawjson.String(encrypted))
}

// call gives each call an id of its own, since results are matched over the whole input and some models number
// each answer's calls anew. A new id depends only on what came before, so that the prompt cache still matches.
func (in *input) call(call *conv.Call) provider.Fields {
	if in.calls == nil {
		in.calls, in.taken = map[string]sentCall{}, map[string]bool{}
	}
	id := fitID(call.ID)
	if in.taken[id] {
		id = "call_" + provider.Digest(id+string(provider.Count(int64(len(in.taken)))))
	}
	item := provider.Fields(call.Native.In(conv.Responses))
	if call.Name != "" {
		item = provider.Typed("function_call").
			With("name", rawjson.String(call.Name)).
			With("arguments", rawjson.String(cmp.Or(call.Arguments, "{}")))
	}
	in.taken[id] = true
	in.calls[call.ID] = sentCall{id: id, kind: rawjson.Object(item).Text("type")}
	return item.With("call_id", rawjson.String(id))
}

func (in *input) addResult(block conv.Block) error {
	result := block.Result
	blocks := slices.Clone(result.Blocks)
	if result.IsError { // The format has no flag for it.
		blocks = slices.Insert(blocks, 0, conv.Text("Error: "))
	}
	if !slices.ContainsFunc(blocks, func(b conv.Block) bool { return b.Kind != conv.KindText }) {
		blocks = []conv.Block{conv.Text((&conv.Result{Blocks: blocks}).Text())}
	}
	blocks[len(blocks)-1].Cache = block.Cache
	output, err := in.content(blocks)
	call := in.calls[result.CallID]
	in.items = append(in.items, provider.Typed(cmp.Or(call.kind, "function_call")+"_output").
		With("call_id", rawjson.String(cmp.Or(call.id, result.CallID))).
		With("output", output))
	return err
}

// content returns blocks as a list of parts, or as a string if they are only one text.
func (in *input) content(blocks []conv.Block) (rawjson.Value, error) {
	if len(blocks) == 0 {
		return rawjson.String(""), nil
	}
	if len(blocks) == 1 && in.isBareText(blocks[0]) {
		return rawjson.String(blocks[0].Text), nil
	}
	parts := make([]provider.Fields, len(blocks))
	for i, b := range blocks {
		part, err := encodePart(b)
		if err != nil {
			return nil, err
		}
		parts[i] = part.And(b.Native.In(conv.Responses))
		if in.marks(b) {
			parts[i] = parts[i].With("prompt_cache_breakpoint", rawjson.Value(`{"mode":"explicit"}`))
		}
	}
	return provider.List(parts), nil
}

func (in *input) isBareText(b conv.Block) bool {
	return b.Kind == conv.KindText && b.Native.In(conv.Responses) == nil && !in.marks(b)
}

func (in *input) marks(b conv.Block) bool { return in.marksCache && b.Cache != nil }

func encodePart(b conv.Block) (provider.Fields, error) {
	switch {
	case b.Media != nil:
		return encodeMedia(b.Media)
	case b.Kind != conv.KindNative:
		return textPart(b.Text), nil
	case b.Native.Dialect != conv.Responses:
		return nil, conv.Untranslatable("messages", "Content of type "+b.Native.Members.Text("type"))
	}
	return nil, nil // All of it is in its native members.
}

func textPart(text string) provider.Fields {
	return provider.Typed("input_text").With("text", rawjson.String(text))
}

func encodeMedia(m *conv.Media) (provider.Fields, error) {
	address := m.Address()
	file := provider.Typed("input_file").With("detail", provider.Text(m.Detail))
	switch text, plain := m.PlainText(); {
	case address == "":
		return nil, provider.NoForm(m)
	case !m.Document:
		detail := rawjson.String(cmp.Or(m.Detail, "auto"))
		return provider.Typed("input_image").With("image_url", rawjson.String(address)).With("detail", detail), nil
	case plain && m.Name != "":
		return textPart(m.Name + "\n\n" + text), nil
	case plain:
		return textPart(text), nil
	case m.Data == "": // A name beside a URL is refused.
		return file.With("file_url", rawjson.String(address)), nil
	}
	name := rawjson.String(cmp.Or(m.Name, "document.pdf"))
	return file.With("filename", name).With("file_data", rawjson.String(address)), nil
}
