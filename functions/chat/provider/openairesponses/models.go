package openairesponses

import (
	"regexp"
	"slices"
	"strconv"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
)

// OpenAI's own models are told by their names.
var (
	// unthinking models refuse any setting about reasoning, and a request for its encrypted content.
	unthinking    = regexp.MustCompile(`^(ft:)?(gpt-[34]|chatgpt-4)`)
	onlyResponses = regexp.MustCompile(
		`^(ft:)?((gpt-|o[0-9]).*-(codex|pro|deep-research|cyber)\b|codex-|computer-use-|gpt-(daybreak|rosalind)-)`)
	// One digit, since Azure spells 3.5 as gpt-35.
	gptVersion = regexp.MustCompile(`^(?:ft:)?gpt-([5-9])(?:\.([0-9]{1,2}))?(?:$|[-:])`)
)

// Versions of GPT, as 100 times the major one plus the minor one.
const (
	// From this one on, Chat Completions takes tools only while the model does not reason.
	toolsWithoutReasoning = 504
	// From this one on, it refuses them unless the model is told not to reason.
	reasonsByDefault = 506
	// From this one on, some models cannot be told not to.
	alwaysReasons = 600
)

func version(model string) int {
	parts := gptVersion.FindStringSubmatch(model)
	if parts == nil {
		return 0
	}
	major, _ := strconv.Atoi(parts[1])
	minor, _ := strconv.Atoi(parts[2]) // 0 if there is none.
	return 100*major + minor
}

// MayBeNeeded reports whether there are prompts that one of OpenAI's models takes only in Responses.
func MayBeNeeded(model string) bool {
	return onlyResponses.MatchString(model) || version(model) >= toolsWithoutReasoning
}

// IsNeeded reports whether a prompt is for Responses, where both of OpenAI's formats can be had.
// What Chat Completions can do in full stays there, and so does what only it has fields for.
func IsNeeded(model string, p conv.Prompt) bool {
	switch {
	case onlyResponses.MatchString(model):
		return true
	case version(model) < toolsWithoutReasoning, fits(p) != nil:
		return false
	case p.Fits(conv.Completions) != nil, slices.ContainsFunc(p.Messages, hasEncryptedReasoning):
		return true
	}
	effort := provider.Effort(p.Options.Reasoning)
	return effort == "max" || len(p.Tools) > 0 && reasons(version(model), effort) // Only Responses has that level.
}

func reasons(version int, effort string) bool {
	if effort == "" {
		return version >= reasonsByDefault
	}
	return effort != "none" || version >= alwaysReasons
}

func hasEncryptedReasoning(m conv.Message) bool {
	return slices.ContainsFunc(m.Blocks, func(b conv.Block) bool {
		return b.Kind == conv.KindThinking && b.Native.Dialect == conv.Responses
	})
}
