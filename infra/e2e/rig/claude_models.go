package rig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// These names say nothing about their models, like a proxy's alias or the end of a Bedrock ARN.
const (
	LatestAlias = "deep"  // Claude Opus 5.5.
	EarlyAlias  = "quick" // Claude Haiku 4.5.
)

// A claudeModel is what one Claude model takes. Lists have spaces between their words.
type claudeModel struct {
	name     string
	thinking string // The types.
	efforts  string
	takes    string // Of: sampling, prefill, forced (a tool_choice), system (within a conversation), strict (on Bedrock).
	output   int64
}

const everyEffort = "low medium high xhigh max"

// claudeModels has each name before any that is part of it. A model that is not here takes all that any does.
var claudeModels = []claudeModel{
	{"claude-haiku-4-5", "enabled disabled", "", "sampling prefill forced strict", 64000},
	{"claude-opus-4-5", "enabled disabled", "low medium high", "sampling prefill forced strict", 64000},
	{"claude-sonnet-4-6", "enabled adaptive disabled", "low medium high max", "sampling forced strict", 128000},
	{"claude-opus-4-7", "adaptive disabled", everyEffort, "forced", 128000},
	{"claude-opus-4-8", "adaptive disabled", everyEffort, "forced system", 128000},
	{"claude-haiku-5-5", "adaptive disabled", everyEffort, "forced system strict", 128000},
	{"claude-sonnet-5-5", "adaptive between_tools", everyEffort, "system strict", 128000},
	{"claude-sonnet-5-6", "adaptive", everyEffort, "system strict", 128000},
	{"claude-sonnet-5", "adaptive disabled", everyEffort, "forced system strict", 128000},
	{"claude-opus-5-5", "adaptive", everyEffort, "system strict", 128000},
	{"claude-opus-5-6", "adaptive", everyEffort, "system strict", 128000},
	{"claude-opus-5", "adaptive disabled", everyEffort, "forced system strict", 128000},
	{"claude-fable-5-", "adaptive", everyEffort, "system", 128000},
	{"claude-fable-5", "adaptive", everyEffort, "forced system", 128000},
}

func among(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

func claudeNamed(name string) (claudeModel, bool) {
	aliases := map[string]string{LatestAlias: "claude-opus-5-5", EarlyAlias: "claude-haiku-4-5"}
	name = cmp.Or(aliases[name[strings.LastIndex(name, "/")+1:]], name)
	at := slices.IndexFunc(claudeModels, func(m claudeModel) bool { return strings.Contains(name, m.name) })
	if at < 0 {
		return claudeModel{}, false
	}
	return claudeModels[at], true
}

// checkModel refuses what the named model does, in Anthropic's words.
func (d *dialogue) checkModel(name string) error {
	m, known := claudeNamed(name)
	if !known {
		return nil
	}
	return cmp.Or(m.checkThinking(d), m.checkSampling(d), m.checkTurns(d))
}

func (m claudeModel) checkThinking(d *dialogue) error {
	kind := d.thinking.Type
	switch {
	case kind == "" || among(m.thinking, kind):
	case kind == "adaptive":
		return errors.New("adaptive thinking is not supported on this model")
	case kind == "disabled" && among(m.thinking, "between_tools"):
		return errors.New(`to turn thinking off on this model, send "thinking": {"type": "between_tools"} ` +
			`instead of {"type": "disabled"}`)
	default:
		return fmt.Errorf(`"thinking.type.%s" is not supported for this model. `+
			`Use "thinking.type.adaptive" and "output_config.effort" to control thinking`, kind)
	}
	off := kind == "disabled" || kind == "between_tools"
	switch {
	case off && (d.thinking.Display != "" || d.thinking.Budget != 0), kind == "adaptive" && d.thinking.Budget != 0:
		return fmt.Errorf("thinking.%s: Extra inputs are not permitted", kind)
	case d.effort == "":
	case m.efforts == "":
		return errors.New("this model does not support the effort parameter")
	case !among(m.efforts, d.effort):
		return fmt.Errorf("this model does not support effort level '%s'. Supported levels: %s", d.effort, m.efforts)
	case off && among("xhigh max", d.effort) && !strings.Contains(m.name, "-4-"):
		return fmt.Errorf("output_config.effort '%s' is not supported when thinking is disabled on this model", d.effort)
	}
	return nil
}

func (m claudeModel) checkSampling(d *dialogue) error {
	s := d.sampling
	hasTemperature := s.temperature != nil && *s.temperature != 1
	switch {
	case d.maxTokens > m.output:
		return fmt.Errorf("max_tokens: %d > %d, which is the maximum allowed number of output tokens", d.maxTokens, m.output)
	case !among(m.takes, "sampling") && hasTemperature:
		return errors.New("`temperature` is deprecated for this model")
	case !among(m.takes, "sampling") && (s.topP != nil || s.topK != nil):
		return errors.New("`top_p` is deprecated for this model, and so is `top_k`")
	case d.thinking.Type == "adaptive" && hasTemperature:
		return errors.New("`temperature` may only be set to 1 when thinking is enabled or in adaptive mode")
	case s.temperature != nil && s.topP != nil:
		return errors.New("`temperature` and `top_p` cannot both be specified for this model. Please use only one")
	}
	return nil
}

func (m claudeModel) checkTurns(d *dialogue) error {
	if len(d.turns) == 0 {
		return nil
	}
	last := d.turns[len(d.turns)-1]
	isPaused := slices.ContainsFunc(last.parts, func(b block) bool { return b.kind == "other" })
	hasLaterSystem := slices.ContainsFunc(d.turns[1:], func(t turn) bool { return t.role == "system" })
	switch {
	case d.forced && !among(m.takes, "forced"):
		return errors.New(`tool_choice: type "tool" and "any" are not supported for this model`)
	case last.role == "assistant" && !isPaused && !among(m.takes, "prefill"):
		return errors.New("this model does not support assistant message prefill")
	case hasLaterSystem && !among(m.takes, "system"):
		return errors.New("role 'system' is not supported on this model")
	}
	return nil
}
