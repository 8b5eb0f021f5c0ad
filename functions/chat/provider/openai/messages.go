package openai

import (
	"cmp"
	"fmt"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
)

func encodeMessages(messages []conv.Message) ([]provider.Fields, error) {
	var out []provider.Fields
	var attached []conv.Block
	for i, m := range messages {
		encoded := provider.Field("role", rawjson.String(string(m.Role)))
		blocks := m.Blocks
		if result := m.Result(); result != nil {
			encoded = encoded.With("tool_call_id", rawjson.String(fitID(result.CallID)))
			blocks, attached = resultContent(result, attached)
		}
		content, err := encodeContent(blocks)
		if err != nil {
			return nil, err
		}
		var calls []provider.Fields
		for _, call := range m.Calls() {
			calls = append(calls, provider.Fields(wire.Call(*call)).With("id", rawjson.String(fitID(call.ID))))
		}
		if content == nil {
			if content = rawjson.String(""); len(calls) > 0 {
				content = rawjson.Value("null")
			}
		}
		out = append(out, encoded.With("content", content).With("tool_calls", provider.List(calls)).And(wire.Members(m.Native)))
		if len(attached) > 0 && (i+1 == len(messages) || messages[i+1].Role != conv.ToolRole) {
			if content, err = encodeContent(attached); err != nil {
				return nil, err
			}
			out, attached = append(out, provider.Field("role", rawjson.String(string(conv.User))).With("content", content)), nil
		}
	}
	return out, nil
}

// fitID shortens an id that the other formats allow and OpenAI does not. A still longer one holds a provider's own state.
func fitID(id string) string {
	if len(id) > 40 && len(id) <= 64 {
		return "call_" + provider.Digest(id)
	}
	return id
}

// resultContent returns a result as text, which is all that a tool message can hold. Media that
// has no text to stand for it is added to attached, for a user's message after the round's results.
func resultContent(result *conv.Result, attached []conv.Block) (content, _ []conv.Block) {
	for _, b := range result.Blocks {
		switch {
		case b.Media == nil || wire.Members(b.Native) != nil:
		case b.Text != "":
			b = conv.Text(b.Text)
		default:
			attached = append(attached, conv.Text(fmt.Sprintf("From the result of call %s, and not from the user:", fitID(result.CallID))), b)
			b = conv.Text("[An attachment follows the results.]")
		}
		content = append(content, b)
	}
	// Not every server takes a list of parts, so only a caller's own stays one.
	if text := (&conv.Result{Blocks: content}).Text(); result.IsError { // The format has no flag for it.
		content = []conv.Block{conv.Text("Error: " + text)}
	} else if slices.ContainsFunc(result.Blocks, func(b conv.Block) bool { return b.Media != nil && wire.Members(b.Native) == nil }) {
		content = []conv.Block{conv.Text(text)}
	}
	return content, attached
}

// encodeContent leaves out thinking, unless it came as a part, as Mistral's does.
// Others' is in a message's native members.
func encodeContent(blocks []conv.Block) (rawjson.Value, error) {
	var parts []provider.Fields
	for _, b := range blocks {
		switch asSent := wire.Members(b.Native); {
		case b.Kind == conv.KindText:
			parts = append(parts, textPart(b.Text).And(asSent))
		case b.Kind != conv.KindMedia && b.Kind != conv.KindNative && b.Kind != conv.KindThinking:
		case asSent != nil:
			parts = append(parts, provider.Fields(asSent))
		case b.Kind == conv.KindThinking:
		case b.Media != nil:
			part, err := encodeMedia(b.Media)
			if err != nil {
				return nil, err
			}
			parts = append(parts, part)
		default:
			return nil, conv.Untranslatable("messages", "Content of type "+b.Native.Members.Text("type"))
		}
	}
	if len(parts) == 1 && len(parts[0]) == 2 && rawjson.Object(parts[0]).Text("type") == "text" && parts[0][1].Name == "text" {
		return parts[0][1].Value, nil
	}
	return provider.List(parts), nil
}

func textPart(text string) provider.Fields {
	return provider.Typed("text").With("text", rawjson.String(text))
}

func encodeMedia(m *conv.Media) (provider.Fields, error) {
	address := m.Address()
	switch text, plain := m.PlainText(); {
	case !m.Document:
		return provider.Typed("image_url").With("image_url", provider.Field("url", rawjson.String(address)).With("detail", provider.Text(m.Detail)).JSON()), nil
	case plain && m.Name != "":
		return textPart(m.Name + "\n\n" + text), nil
	case plain:
		return textPart(text), nil
	case m.Data != "":
		return provider.Typed("file").With("file", provider.Field("filename", provider.Text(cmp.Or(m.Name, "document.pdf"))).With("file_data", rawjson.String(address)).JSON()), nil
	}
	return nil, provider.NoForm(m)
}
