package anthropic

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/claude"
	"toolgate/shared/rawjson"
)

func own(n conv.Native) rawjson.Object { return n.In(conv.Messages) }

func encodePrompt(model string, p conv.Prompt) (rawjson.Object, error) {
	if err := p.Fits(conv.Messages); err != nil {
		return nil, err
	}
	asSent := own(p.Native)
	history, err := claude.Arrange(p.Messages, claude.Rules{
		LaterSystem: asSent != nil,
		Replays: func(b conv.Block) bool {
			return claude.IsUnmarked(b) && (claude.IsSigned(b) || wantsUnsigned(model))
		},
	})
	if err != nil {
		return nil, err
	}
	system, err := encodeBlocks(history.System)
	if err != nil {
		return nil, err
	}
	turns := make([]rawjson.Value, len(history.Turns))
	for i, turn := range history.Turns {
		content, err := encodeBlocks(turn.Blocks)
		if err != nil {
			return nil, err
		}
		if content == nil { // A system message that has only settings.
			content = rawjson.Array(nil)
		}
		turns[i] = provider.Field("role", provider.Text(string(turn.Role))).With("content", content).And(own(turn.Native)).JSON()
	}
	budget, _ := provider.Tokens(provider.Inner(asSent, "thinking"), "budget_tokens")
	body := provider.Field("model", provider.Text(model)).
		With("max_tokens", provider.Count(claude.AnswerTokens+budget)).
		With("system", system).With("messages", rawjson.Array(turns)).And(encodeTools(p, history)).With("stream", provider.Flag(p.Stream))
	if asSent == nil {
		options, err := encodeOptions(model, p.Options, history)
		return rawjson.Object(body.And(options)), err
	}
	switch kind := provider.Inner(asSent, "thinking").Text("type"); {
	case kind == "enabled" && history.Unthought():
		asSent = withoutThinkingEdits(asSent.Without("thinking"))
	case kind == "disabled" || kind == "between_tools":
		asSent = withoutThinkingEdits(asSent)
	}
	return rawjson.Object(body.And(asSent.Without(betaMember))), nil
}

// wantsUnsigned reports whether a model is another maker's, which refuses a call that comes back without its thinking.
func wantsUnsigned(model string) bool {
	model = strings.ToLower(model)
	return strings.Contains(model, "deepseek") || strings.Contains(model, "kimi")
}

// withoutThinkingEdits removes the edits of context that clear thinking, which are refused once thinking is off.
func withoutThinkingEdits(fields rawjson.Object) rawjson.Object {
	management := provider.Inner(fields, "context_management")
	edits, _ := rawjson.Elements(management.Get("edits"))
	kept := slices.DeleteFunc(slices.Clone(edits), func(edit rawjson.Value) bool {
		members, _ := rawjson.Members(edit)
		return strings.HasPrefix(members.Text("type"), "clear_thinking_")
	})
	if len(kept) == len(edits) {
		return fields
	}
	management.Set("edits", rawjson.Array(kept))
	return rawjson.Object(provider.Fields(fields).With("context_management", management.JSON()))
}

func encodeOptions(model string, o conv.Options, history *claude.History) (rawjson.Object, error) {
	plan, unplanned := claude.Think(model, o, history)
	schema, unformed := claude.Format(o.Format)
	output := provider.Field("effort", provider.Text(plan.Effort))
	if schema != nil {
		output = output.With("format", provider.Typed("json_schema").With("schema", schema).JSON())
	}
	return rawjson.Object(provider.Field("max_tokens", provider.Count(cmp.Or(o.MaxTokens, claude.AnswerTokens+plan.Budget))).
		With("temperature", provider.Number(o.Temperature)).
		With("top_p", provider.Number(o.TopP)).
		With("top_k", provider.Number(o.TopK)).
		With("stop_sequences", provider.Texts(o.Stop)).
		With("thinking", plan.Thinking.JSON()).
		With("output_config", output.JSON()).
		With("cache_control", encodeCache(o.Cache)).
		With("metadata", provider.Field("user_id", claude.EndUser(o.EndUser)).JSON())), cmp.Or(unplanned, unformed)
}

func encodeCache(cache *conv.Cache) rawjson.Value {
	if cache == nil {
		return nil
	}
	return provider.Typed("ephemeral").With("ttl", provider.Text(cache.TTL)).JSON()
}

func encodeTools(p conv.Prompt, history *claude.History) rawjson.Object {
	if len(p.Tools) == 0 { // A history with calls needs its tools declared, even if none may be called now.
		p.Choice = conv.Choice{Mode: conv.None}
		for _, name := range history.Called() {
			p.Tools = append(p.Tools, conv.Tool{Name: name})
		}
	}
	if len(p.Tools) == 0 {
		return nil
	}
	tools := make([]provider.Fields, len(p.Tools))
	for i, tool := range p.Tools {
		if tools[i] = provider.Fields(own(tool.Native)); tools[i] == nil {
			tools[i] = provider.Field("name", provider.Text(tool.Name)).With("description", provider.Text(tool.Description)).
				With("input_schema", claude.Schema(tool.Schema)).With("strict", provider.Flag(tool.Strict))
		}
		tools[i] = marked(tools[i], tool.Cache)
	}
	return rawjson.Object(provider.Field("tools", provider.List(tools)).With("tool_choice", encodeChoice(p.Choice, p.Options.SerialCalls).JSON()))
}

func encodeChoice(choice conv.Choice, serial bool) provider.Fields {
	kind := "auto"
	switch {
	case choice.Mode == "" && !serial:
		return nil
	case choice.Mode == conv.None:
		kind, serial = "none", false
	case choice.Name != "":
		kind = "tool"
	case choice.Mode == conv.Required:
		kind = "any"
	}
	return provider.Typed(kind).And(own(choice.Native)).With("name", provider.Text(choice.Name)).With("disable_parallel_tool_use", provider.Flag(serial))
}

// marked adds a cache mark, unless the caller's own is there.
func marked(f provider.Fields, cache *conv.Cache) provider.Fields {
	if !rawjson.Absent(rawjson.Object(f).Get("cache_control")) {
		return f
	}
	return f.With("cache_control", encodeCache(cache))
}

func encodeBlocks(blocks []conv.Block) (rawjson.Value, error) {
	out := make([]provider.Fields, len(blocks))
	for i, block := range blocks {
		encoded, err := encodeBlock(block)
		if err != nil {
			return nil, err
		}
		if out[i] = encoded; block.Thinking == nil { // Thinking cannot be marked.
			out[i] = marked(encoded, block.Cache)
		}
	}
	return provider.List(out), nil
}

func encodeBlock(b conv.Block) (provider.Fields, error) {
	asSent := own(b.Native)
	switch {
	case b.Kind == conv.KindText:
		return textBlock(b.Text).And(asSent), nil
	case b.Thinking != nil && b.Thinking.Redacted != "":
		return provider.Typed("redacted_thinking").With("data", rawjson.String(b.Thinking.Redacted)).And(asSent), nil
	case b.Thinking != nil:
		return provider.Typed("thinking").With("thinking", rawjson.String(b.Thinking.Text)).With("signature", rawjson.String(b.Thinking.Signature)).And(asSent), nil
	case b.Call != nil:
		return provider.Typed("tool_use").With("id", rawjson.String(b.Call.ID)).With("name", rawjson.String(b.Call.Name)).
			With("input", rawjson.Value(b.Call.Arguments)).And(own(b.Call.Native)).And(asSent), nil
	case b.Result != nil:
		content, err := encodeBlocks(b.Result.Blocks)
		return provider.Typed("tool_result").With("tool_use_id", rawjson.String(b.Result.CallID)).With("content", content).
			With("is_error", provider.Flag(b.Result.IsError)).And(asSent), err
	case asSent != nil:
		return provider.Fields(asSent), nil
	case b.Media != nil:
		return encodeMedia(b)
	}
	return nil, conv.Untranslatable("messages", "Content of type "+b.Native.Members.Text("type"))
}

func textBlock(text string) provider.Fields {
	return provider.Typed("text").With("text", rawjson.String(text))
}

func encodeMedia(b conv.Block) (provider.Fields, error) {
	m, block, types := b.Media, provider.Typed("image"), claude.ImageTypes
	if m.Document {
		block, types = provider.Typed("document").With("title", provider.Text(m.Name)), []string{"application/pdf"}
	}
	var source provider.Fields
	switch text, plain := m.PlainText(); {
	case m.Data == "" && m.URL != "":
		source = provider.Typed("url").With("url", provider.Text(m.URL))
	case slices.Contains(types, m.Type):
		source = provider.Typed("base64").With("media_type", provider.Text(m.Type)).With("data", provider.Text(m.Data))
	case plain:
		source = provider.Typed("text").With("media_type", provider.Text("text/plain")).With("data", provider.Text(text))
	case b.Text != "":
		return textBlock(b.Text), nil
	default:
		return nil, provider.NoForm(m)
	}
	return block.With("source", source.JSON()), nil
}
