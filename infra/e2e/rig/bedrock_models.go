package rig

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var mistralCallID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

// modelFields are the additionalModelRequestFields of every family.
type modelFields struct {
	Thinking thinkingConfig
	TopK     *float64 `json:"top_k"`
	Betas    []string `json:"anthropic_beta"`

	Nova   *struct{ Type, MaxReasoningEffort string } `json:"reasoningConfig"`
	GPT    *struct{ Effort string }                   `json:"reasoning"`
	GPTOSS string                                     `json:"reasoning_effort"`
	Kimi   string                                     `json:"reasoning_config"`
}

// checkKeys refuses the fields of another family than the model's.
func (f modelFields) checkKeys(model string) error {
	isClaude := strings.Contains(model, "anthropic.") || strings.HasPrefix(model, "arn:")
	for key, misplaced := range map[string]bool{
		"thinking":         f.Thinking.Type != "" && !isClaude,
		"anthropic_beta":   f.Betas != nil && !isClaude,
		"reasoningConfig":  f.Nova != nil && !strings.Contains(model, "nova-2"),
		"reasoning":        f.GPT != nil && !strings.Contains(model, "openai.gpt-5"),
		"reasoning_effort": f.GPTOSS != "" && !strings.Contains(model, "gpt-oss"),
		"reasoning_config": f.Kimi != "" && !strings.Contains(model, "moonshot"),
	} {
		if misplaced {
			return fmt.Errorf("malformed input request: #: extraneous key [%s] is not permitted", key)
		}
	}
	if level := cmp.Or(f.GPTOSS, f.Kimi); level != "" && !among("low medium high", level) {
		return fmt.Errorf("%q is not a level of reasoning", level)
	}
	return nil
}

func unsupportedField(field string) error {
	return fmt.Errorf("this model doesn't support the %s field. Remove %[1]s and try again", field)
}

// checkFamily refuses what the named model does on Bedrock.
func (d *converseDialogue) checkFamily(p *Prompt, in converseRequest) error {
	is := func(part string) bool { return strings.Contains(p.Model, part) }
	if err := in.AdditionalModelRequestFields.checkKeys(p.Model); err != nil {
		return err
	}
	if is("anthropic.") || is("arn:") {
		return checkClaudeOnBedrock(p, in)
	}
	for i, t := range d.turns {
		if err := t.checkFamily(p.Model); err != nil {
			return fmt.Errorf("messages.%d.content: %w", i, err)
		}
	}
	switch {
	case in.OutputConfig.Effort != "":
		return unsupportedField("effort")
	case is("amazon.nova"):
		return checkNova(p, in)
	case is("meta.llama") && d.forced:
		return unsupportedField("toolConfig.toolChoice.any")
	case is("meta.llama3") && p.Stream && len(p.Tools) > 0:
		return errors.New("this model doesn't support tool use in streaming mode")
	case (is("xai.") || is("openai.gpt-5")) && in.InferenceConfig.Temperature != nil:
		return unsupportedField("temperature")
	case is("openai.gpt-5") && in.InferenceConfig.StopSequences != nil:
		return unsupportedField("stopSequences")
	}
	return nil
}

func checkClaudeOnBedrock(p *Prompt, in converseRequest) error {
	m, known := claudeNamed(p.Model)
	switch {
	case !known || among(m.takes, "strict"):
	case strings.Contains(p.Body, `"strict":true`):
		return errors.New("tools.0.custom.strict: Extra inputs are not permitted")
	case in.OutputConfig.TextFormat != nil:
		return errors.New("output_config.format: Extra inputs are not permitted")
	}
	return nil
}

func checkNova(p *Prompt, in converseRequest) error {
	config, inference := in.AdditionalModelRequestFields.Nova, in.InferenceConfig
	isBounded := inference.MaxTokens != 0 || inference.Temperature != nil || inference.TopP != nil
	switch {
	case strings.Contains(p.Body, `"ttl":"`):
		return errors.New("extended TTL prompt caching is only supported for Anthropic models")
	case config == nil:
	case config.Type != "enabled" || !among("low medium high", config.MaxReasoningEffort):
		return errors.New("malformed input request: the provided reasoning config value is invalid")
	case config.MaxReasoningEffort == "high" && isBounded:
		return errors.New("maxTokens, temperature and topP must be unset when maxReasoningEffort is high")
	}
	return nil
}

// checkFamily refuses a turn that a model other than Claude does.
func (t turn) checkFamily(model string) error {
	has := func(kind string) bool {
		return slices.ContainsFunc(t.parts, func(b block) bool { return b.kind == kind })
	}
	hasLongID := slices.ContainsFunc(t.parts, func(b block) bool { return b.id != "" && !mistralCallID.MatchString(b.id) })
	llama, mistral := strings.Contains(model, "meta.llama"), strings.Contains(model, "mistral.")
	switch {
	case (llama || mistral) && (has("thinking") || has("redacted")):
		return errors.New("user messages cannot contain reasoning content")
	case (llama || mistral) && has("text") && has("result"):
		return errors.New("conversation blocks and tool result blocks cannot be provided in the same turn")
	case llama && has("text") && has("call"):
		return errors.New("conversation blocks and tool use blocks cannot be provided in the same turn")
	case mistral && hasLongID:
		return errors.New("tool call id must be a-z, A-Z, 0-9, with a length of 9")
	}
	return nil
}
