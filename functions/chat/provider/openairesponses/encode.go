package openairesponses

import (
	"cmp"
	"fmt"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/adapt"
	"toolgate/shared/rawjson"
)

const (
	// minOutputTokens is the lowest limit that the format takes.
	minOutputTokens = 16
	// maxIDBytes is the longest id of a call or of an end user that it takes.
	maxIDBytes = 64

	encryptedReasoning = "reasoning.encrypted_content"
)

var no = rawjson.Value("false")

// sharedFields are those of Chat Completions that Responses has too, with the same meaning.
var sharedFields = []string{
	"service_tier", "prompt_cache_key", "prompt_cache_retention", "prompt_cache_options", "moderation",
}

func (m Model) encodePrompt(p conv.Prompt) (provider.Fields, error) {
	if err := fits(p); err != nil {
		return nil, err
	}
	passed := passedFields(p.Native)
	in := input{origin: m.origin(), marksCache: passed.Get("prompt_cache_options") != nil}
	for _, message := range p.Messages {
		if err := in.add(message); err != nil {
			return nil, err
		}
	}
	o := p.Options
	body := provider.Field("model", rawjson.String(m.Name)).
		With("input", provider.List(in.items)).
		With("stream", provider.Flag(p.Stream)).
		With("max_output_tokens", provider.Count(outputLimit(o))).
		With("temperature", provider.Number(o.Temperature)).
		With("top_p", provider.Number(o.TopP)).
		With("user", provider.Text(fitID(o.EndUser)))
	if len(p.Tools) > 0 {
		body = body.With("tools", encodeTools(p.Tools)).With("tool_choice", encodeChoice(p.Choice))
		if o.SerialCalls {
			body = body.With("parallel_tool_calls", no)
		}
	}
	text := provider.Fields(provider.Inner(passed, "text")).With("format", encodeFormat(o.Format).JSON())
	body = body.And(passed.Without("text", "reasoning", "include")).
		With("text", text.JSON()).
		With("reasoning", m.encodeReasoning(o.Reasoning, provider.Inner(passed, "reasoning")).JSON()).
		With("include", m.encodeInclude(passed.Get("include")))
	if m.Mend != nil {
		body = provider.Fields(m.Mend(rawjson.Object(body)))
	}
	return body.With("store", no), nil // Last, so that no remedy takes it out.
}

// fits refuses, by name, what the format has no place for.
func fits(p conv.Prompt) error {
	switch {
	case p.Options.TopK != nil:
		return conv.Untranslatable("top_k", "top_k")
	case len(p.Options.Stop) > 0 && p.Native.Dialect == conv.Messages:
		return conv.Untranslatable("stop_sequences", "stop_sequences")
	case len(p.Options.Stop) > 0:
		return conv.Untranslatable("stop", "stop")
	case p.Native.Dialect == conv.Completions:
		p.Native.Covered = slices.Concat(p.Native.Covered, sharedFields, []string{"verbosity"})
	}
	return p.Fits(conv.Responses)
}

// passedFields returns the request's fields that have no neutral form, as Responses spells them.
func passedFields(native conv.Native) rawjson.Object {
	fields := native.In(conv.Completions)
	if fields == nil {
		return native.In(conv.Responses)
	}
	text := only(fields, "verbosity")
	return rawjson.Object(provider.Fields(only(fields, sharedFields...)).With("text", provider.Fields(text).JSON()))
}

func outputLimit(o conv.Options) int64 {
	if o.MaxTokens == 0 {
		return 0
	}
	return max(o.MaxTokens, minOutputTokens)
}

func limitWarnings(o conv.Options) []conv.Warning {
	if outputLimit(o) == o.MaxTokens {
		return nil
	}
	return []conv.Warning{adapt.Warning(fmt.Sprintf(
		"The model's provider takes no limit below %d output tokens, and was given that.", minOutputTokens))}
}

// encodeReasoning asks for a summary if the caller wants the model to think, since that is all it shows of thinking.
func (m Model) encodeReasoning(r *conv.Reasoning, passed rawjson.Object) provider.Fields {
	effort := provider.Effort(r)
	if unthinking.MatchString(m.Name) && (effort == "" || effort == "none") {
		return nil
	}
	reasoning := provider.Field("effort", provider.Text(effort))
	if r != nil && effort != "none" && passed.Get("generate_summary") == nil {
		reasoning = reasoning.With("summary", provider.Text("auto"))
	}
	return reasoning.And(passed)
}

func (m Model) encodeInclude(passed rawjson.Value) rawjson.Value {
	elements, _ := rawjson.Elements(passed)
	var names []string
	for _, element := range elements {
		if name, _ := rawjson.Text(element); name != encryptedReasoning {
			names = append(names, name)
		}
	}
	if !unthinking.MatchString(m.Name) {
		names = append(names, encryptedReasoning)
	}
	return provider.Texts(names)
}

func encodeFormat(f *conv.Format) provider.Fields {
	switch {
	case f == nil:
		return nil
	case f.Schema == nil:
		return provider.Typed("json_object")
	}
	return provider.Typed("json_schema").
		With("name", provider.Text(cmp.Or(f.Name, "answer"))).
		With("description", provider.Text(f.Description)).
		With("schema", f.Schema).
		With("strict", strictness(f.Strict))
}

// strictness is always stated. Left out, it is on, and the model then fills in every optional parameter.
func strictness(strict bool) rawjson.Value {
	if strict {
		return provider.Flag(true)
	}
	return no
}

func encodeTools(tools []conv.Tool) rawjson.Value {
	encoded := make([]provider.Fields, len(tools))
	for i, tool := range tools {
		if tool.Name != "" {
			encoded[i] = provider.Fields{
				{Name: "type", Value: rawjson.Value(`"function"`)},
				{Name: "name", Value: rawjson.String(tool.Name)},
				{Name: "parameters", Value: provider.Parameters(tool.Schema)},
				{Name: "strict", Value: strictness(tool.Strict)},
			}.With("description", provider.Text(tool.Description))
		}
		if passed := tool.Native.In(conv.Responses); passed != nil {
			encoded[i] = encoded[i].And(passed)
		}
	}
	return provider.List(encoded)
}

func encodeChoice(choice conv.Choice) rawjson.Value {
	if passed := choice.Native.In(conv.Responses); passed != nil {
		return passed.JSON()
	}
	if choice.Name != "" {
		return provider.Typed("function").With("name", rawjson.String(choice.Name)).JSON()
	}
	return provider.Text(string(choice.Mode))
}

// fitID returns an id, or its digest if it is too long.
func fitID(id string) string {
	if len(id) > maxIDBytes {
		return provider.Digest(id)
	}
	return id
}
