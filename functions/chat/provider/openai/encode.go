package openai

import (
	"cmp"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
)

// maxUserBytes is the longest id of an end user that OpenAI takes everywhere.
const maxUserBytes = 64

func encodePrompt(model string, p conv.Prompt) (provider.Fields, error) {
	if err := p.Fits(conv.Completions); err != nil {
		return nil, err
	}
	messages, err := encodeMessages(commonForm(model, p))
	if err != nil {
		return nil, err
	}
	others := wire.Members(p.Native)
	if others == nil {
		if others, err = encodeOptions(model, p.Options); err != nil {
			return nil, err
		}
	}
	body := provider.Field("model", rawjson.String(model)).With("messages", provider.List(messages))
	if p.Stream {
		options := provider.Fields(provider.Inner(others, "stream_options")).With("include_usage", provider.Flag(true))
		body = body.With("stream", provider.Flag(true)).With("stream_options", options.JSON())
	}
	others = withLimit(others.Without("stream_options"), model, p.Options.MaxTokens)
	if len(p.Tools) == 0 { // OpenAI rejects tool options without tools.
		return body.And(others.Without("parallel_tool_calls")), nil
	}
	return body.With("tools", encodeTools(p.Tools)).With("tool_choice", encodeChoice(p.Choice)).And(others), nil
}

// withLimit returns fields in which the limit on the answer has the name that the model is sure to heed.
// Several providers take max_completion_tokens and ignore it, whereas those that need it refuse max_tokens.
func withLimit(fields rawjson.Object, model string, limit int64) rawjson.Object {
	if limit == 0 {
		return fields
	}
	name := "max_tokens"
	if ownModel.MatchString(model) && !unthinking.MatchString(model) {
		name = "max_completion_tokens"
	}
	others := provider.Fields(fields.Without("max_tokens", "max_completion_tokens"))
	return rawjson.Object(others.With(name, provider.Count(limit)))
}

func encodeOptions(model string, o conv.Options) (rawjson.Object, error) {
	if o.TopK != nil {
		return nil, conv.Untranslatable("top_k", "top_k")
	}
	if len(o.EndUser) > maxUserBytes {
		o.EndUser = provider.Digest(o.EndUser)
	}
	if provider.Effort(o.Reasoning) == "none" && unthinking.MatchString(model) {
		o.Reasoning = nil
	}
	out := provider.Field("temperature", provider.Number(o.Temperature)).
		With("top_p", provider.Number(o.TopP)).
		With("stop", provider.Texts(o.Stop)).
		With("response_format", encodeFormat(o.Format).JSON()).
		With("user", provider.Text(o.EndUser))
	if o.SerialCalls {
		out = out.With("parallel_tool_calls", rawjson.Value("false"))
	}
	return rawjson.Object(out.With("reasoning_effort", provider.Text(provider.Effort(o.Reasoning)))), nil
}

func encodeFormat(f *conv.Format) provider.Fields {
	switch {
	case f == nil:
		return nil
	case f.Schema == nil:
		return provider.Typed("json_object")
	}
	spec := provider.Field("name", provider.Text(cmp.Or(f.Name, "answer"))).With("description", provider.Text(f.Description)).
		With("schema", f.Schema).With("strict", provider.Flag(f.Strict))
	return provider.Typed("json_schema").With("json_schema", spec.JSON())
}

// encodeTools writes into one buffer: the tools are most of a prompt, and go again in each round.
func encodeTools(tools []conv.Tool) rawjson.Value {
	size := 0
	for _, tool := range tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema) + 100
	}
	out := append(make(rawjson.Value, 0, size), '[')
	for _, tool := range tools {
		out = append(appendTool(out, tool), ',')
	}
	out[len(out)-1] = ']'
	return out
}

func appendTool(out rawjson.Value, tool conv.Tool) rawjson.Value {
	if asSent := wire.Members(tool.Native); asSent != nil {
		return append(out, asSent.JSON()...)
	}
	out = rawjson.AppendString(append(out, `{"type":"function","function":{"name":`...), tool.Name)
	if tool.Description != "" {
		out = rawjson.AppendString(append(out, `,"description":`...), tool.Description)
	}
	if !rawjson.Absent(tool.Schema) {
		out = append(append(out, `,"parameters":`...), provider.Parameters(tool.Schema)...)
	}
	if tool.Strict {
		out = append(out, `,"strict":true`...)
	}
	return append(out, "}}"...)
}

func encodeChoice(choice conv.Choice) rawjson.Value {
	if asSent := wire.Members(choice.Native); asSent != nil {
		return asSent.JSON()
	}
	if choice.Name != "" {
		return provider.Typed("function").With("function", provider.Field("name", rawjson.String(choice.Name)).JSON()).JSON()
	}
	return provider.Text(string(choice.Mode))
}
