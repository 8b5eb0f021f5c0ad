package bedrock

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/adapt"
	"toolgate/functions/chat/provider/claude"
)

// named reports whether a model's id, or its ARN, has one of these in it.
func named(model string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(model, part) })
}

// isClaude takes an ARN that does not name its model for Claude's. Another model refuses Claude's settings by name.
func isClaude(model string) bool {
	return named(model, "anthropic.", ":application-inference-profile/", ":provisioned-model/")
}

func isNova(model string) bool { return named(model, "amazon.nova") }

// isFirstNova reports whether a model is of Nova's first generation, which does not reason.
func isFirstNova(model string) bool {
	return isNova(model) && named(model, "nova-micro", "nova-lite", "nova-pro", "nova-premier", "nova:1")
}

func isLlama(model string) bool   { return named(model, "meta.llama") }
func isMistral(model string) bool { return named(model, "mistral.") }
func isGPTOSS(model string) bool  { return named(model, "openai.gpt-oss") }

// seesResults reports whether a model takes images in a tool's result.
func seesResults(model string) bool {
	return (isClaude(model) || isNova(model)) && !named(model, "nova-micro", "claude-3-5-haiku")
}

// takesBack reports whether thinking is signed by this model. Claude's has no mark, since it is good at Anthropic too.
func takesBack(model string, thinking conv.Block) bool {
	if !claude.IsSigned(thinking) {
		return false
	}
	if by := thinking.Native.In(conv.Converse).Text("model"); by != "" {
		return by == model
	}
	return isClaude(model) && claude.IsUnmarked(thinking)
}

// adaptPrompt changes a prompt to what a model takes, as far as its id says.
func adaptPrompt(model string, p *conv.Prompt) []conv.Warning {
	r := p.Options.Reasoning
	switch {
	case isClaude(model):
		return claude.Adapt(model, p)
	case r != nil && r.Effort != "none" && (isFirstNova(model) || isLlama(model)):
		return adapt.Apply(p, adapt.WithoutReasoning)
	case isNova(model):
		return adapt.Apply(p, adapt.EffortUpToHigh, fitNovasHighEffort)
	case isGPTOSS(model):
		return adapt.Apply(p, adapt.ThinkLeast, adapt.EffortUpToHigh)
	case named(model, "moonshot", "zai."):
		return adapt.Apply(p, adapt.EffortUpToHigh)
	}
	return nil
}

// fitNovasHighEffort is needed because at its highest effort Nova refuses a limit on output, and settings for sampling.
// A limit bounds the caller's cost, so the effort gives way to it.
func fitNovasHighEffort(p *conv.Prompt) string {
	if provider.Effort(p.Options.Reasoning) != "high" {
		return ""
	}
	if p.Options.MaxTokens > 0 {
		p.Options.Reasoning = &conv.Reasoning{Effort: "medium"}
		return `This model takes no limit on output at the effort "high", so it was asked for "medium". ` +
			`Leave the limit out to get "high".`
	}
	return adapt.WithoutSampling(p)
}

// reasoningFields returns a model's own fields for reasoning, for the families other than Claude that have some.
// The effort is returned for any other model, and goes in Converse's own field.
func reasoningFields(model string, r *conv.Reasoning) (own provider.Fields, effort string) {
	if r == nil {
		return nil, ""
	}
	level := claude.Effort(provider.Effort(r))
	// Nova, Kimi and GLM reason only when they are given a level.
	turnsOn := provider.Text(cmp.Or(level, "medium"))
	switch {
	case named(model, "openai.") && !isGPTOSS(model):
		return wrap("reasoning", provider.Field("effort", provider.Text(provider.Effort(r)))), ""
	case r.Effort == "none":
		return nil, ""
	case isGPTOSS(model):
		return provider.Field("reasoning_effort", provider.Text(level)), ""
	case isNova(model):
		return wrap("reasoningConfig", provider.Typed("enabled").With("maxReasoningEffort", turnsOn)), ""
	case named(model, "moonshot", "zai."):
		return provider.Field("reasoning_config", turnsOn), ""
	}
	return nil, level
}

// separate gives calls and results turns of their own, where a model refuses them beside other content.
func separate(model string, turns []conv.Message) []conv.Message {
	if !isLlama(model) && !isMistral(model) {
		return turns
	}
	standsAlone := func(b conv.Block) bool { return b.Result != nil || b.Call != nil && isLlama(model) }
	var out []conv.Message
	for _, turn := range turns {
		rest := slices.DeleteFunc(slices.Clone(turn.Blocks), standsAlone)
		if len(rest) == 0 || len(rest) == len(turn.Blocks) {
			out = append(out, turn)
			continue
		}
		alone := slices.DeleteFunc(slices.Clone(turn.Blocks), func(b conv.Block) bool { return !standsAlone(b) })
		first, between, second := alone, conv.Assistant, rest
		if turn.Role == conv.Assistant { // Calls must be followed at once by their results.
			first, between, second = rest, conv.User, alone
		}
		out = append(out,
			conv.Message{Role: turn.Role, Blocks: first}, silence(between),
			conv.Message{Role: turn.Role, Blocks: second})
	}
	return out
}

// silence is the turn of a party that must have one, and said nothing.
func silence(role conv.Role) conv.Message {
	return conv.Message{Role: role, Blocks: []conv.Block{conv.Text(claude.Nothing)}}
}
