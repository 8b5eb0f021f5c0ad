package adapt

import (
	"cmp"
	"fmt"
	"strconv"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

// MinBudget is the fewest tokens that Claude thinks within.
const MinBudget = 1024

// The types of Anthropic's thinking.
const (
	adaptive     = "adaptive"
	enabled      = "enabled" // Within a budget.
	disabled     = "disabled"
	betweenTools = "between_tools" // Off, but for short notes between calls.
)

var budgets = map[string]int64{
	"": 8192, "minimal": MinBudget, "low": 2048, "medium": 8192, "high": 16000, "xhigh": 16000, "max": 16000,
}

// BudgetFor returns the tokens that stand for an effort. It leaves half of any limit on output for the answer.
func BudgetFor(effort string, limit int64) int64 {
	if limit == 0 {
		return budgets[effort]
	}
	return max(min(budgets[effort], limit/2), MinBudget)
}

// EffortFor returns the effort that stands for a budget.
func EffortFor(budget int64) string {
	switch {
	case budget <= budgets["low"]:
		return "low"
	case budget <= budgets["medium"]:
		return "medium"
	}
	return "high"
}

// thinkingType returns the type of thinking that a prompt asks for, or "" if it leaves that to the model.
func thinkingType(p *conv.Prompt) string {
	if kind := sent(p, "thinking").Text("type"); kind != "" {
		return kind
	}
	switch r := p.Options.Reasoning; {
	case r == nil:
		return ""
	case r.Effort == "none":
		return disabled
	case r.Budget > 0:
		return enabled
	}
	return adaptive
}

func thinkingIsOff(p *conv.Prompt) bool {
	kind := thinkingType(p)
	return kind == disabled || kind == betweenTools
}

// AsksToThink reports whether a prompt turns thinking on. In Messages, an effort alone does not.
func AsksToThink(p *conv.Prompt) bool {
	if p.Native.Dialect == conv.Messages && sent(p, "thinking") == nil {
		return false
	}
	return thinkingType(p) != "" && !thinkingIsOff(p)
}

// effort returns the level that a prompt asks for, or "". Messages can give one with thinking off.
func effort(p *conv.Prompt) string {
	if level := sent(p, "output_config").Text("effort"); level != "" {
		return level
	}
	if r := p.Options.Reasoning; r != nil && r.Effort != "none" {
		return r.Effort
	}
	return ""
}

// setEffort replaces the level, or with "" removes it. Thinking that is off stays off.
func setEffort(p *conv.Prompt, level string) {
	if r := p.Options.Reasoning; r != nil && r.Effort != "none" {
		p.Options.Reasoning = &conv.Reasoning{Effort: level, Budget: r.Budget}
	}
	var value rawjson.Value
	if level != "" {
		value = rawjson.String(level)
	}
	setOutput(p, "effort", value)
}

// setThinking replaces the type of thinking. Other settings, such as display, go only with a type that thinks.
func setThinking(p *conv.Prompt, kind string, r conv.Reasoning) {
	p.Options.Reasoning = &r
	var config rawjson.Object
	if kind == adaptive || kind == enabled {
		config = sent(p, "thinking").Without("budget_tokens")
	}
	config = with(config, "type", rawjson.String(kind))
	if kind == enabled {
		config.Set("budget_tokens", strconv.AppendInt(nil, r.Budget, 10))
	}
	setSent(p, "thinking", config.JSON())
}

func stopThinking(p *conv.Prompt, kind string) { setThinking(p, kind, conv.Reasoning{Effort: "none"}) }

// ThinkingOff is for a model that does not know between_tools.
func ThinkingOff(p *conv.Prompt) string {
	if thinkingType(p) != betweenTools {
		return ""
	}
	stopThinking(p, disabled)
	return "This model has no between_tools thinking, so that was taken as thinking turned off."
}

// ThinkBetweenTools is for a model whose lowest setting is between_tools.
func ThinkBetweenTools(p *conv.Prompt) string {
	if thinkingType(p) != disabled {
		return ""
	}
	stopThinking(p, betweenTools)
	return "This model cannot turn all thinking off, so it was asked to think only between tool calls."
}

// ThinkLeast is for a model that cannot turn thinking off.
func ThinkLeast(p *conv.Prompt) string {
	if thinkingType(p) != disabled {
		return ""
	}
	level := cmp.Or(effort(p), "low")
	setThinking(p, adaptive, conv.Reasoning{Effort: level})
	setEffort(p, level)
	return fmt.Sprintf("This model cannot turn thinking off, so it was asked to think with the effort %q. "+
		"Thinking counts towards the limit on output.", level)
}

// ThinkByEffort is for a model that takes no budget for thinking.
func ThinkByEffort(p *conv.Prompt) string {
	r := p.Options.Reasoning
	if r == nil || thinkingType(p) != enabled {
		return ""
	}
	level := cmp.Or(effort(p), EffortFor(r.Budget))
	setThinking(p, adaptive, conv.Reasoning{Effort: level})
	setEffort(p, level)
	return fmt.Sprintf("This model takes no budget for thinking, so it was asked for the effort %q "+
		"in place of %d tokens. Only the limit on output bounds its thinking.", level, r.Budget)
}

// ThinkInBudget is for a model that has no adaptive thinking.
func ThinkInBudget(p *conv.Prompt) string {
	if thinkingType(p) != adaptive {
		return ""
	}
	limit, budget := p.Options.MaxTokens, BudgetFor(effort(p), p.Options.MaxTokens)
	setEffort(p, "")
	if budget == 0 || limit > 0 && limit <= MinBudget {
		stopThinking(p, disabled)
		return "This model thinks only within a budget, which the request has no room for, so thinking was turned off."
	}
	setThinking(p, enabled, conv.Reasoning{Budget: budget})
	return fmt.Sprintf("This model has no adaptive thinking, so it was given a budget of %d tokens.", budget)
}

// WithoutEffort is for a model that has no levels of effort. It keeps any thinking.
func WithoutEffort(p *conv.Prompt) string {
	if effort(p) == "" {
		return ""
	}
	if !AsksToThink(p) && !thinkingIsOff(p) {
		p.Options.Reasoning = nil
	}
	setEffort(p, "")
	return "This model has no levels of effort, so the effort was left out."
}

// WithoutExtraHigh is for a model that has the effort max, and not xhigh.
func WithoutExtraHigh(p *conv.Prompt) string {
	if effort(p) != "xhigh" {
		return ""
	}
	return EffortUpToHigh(p)
}

// EffortUpToHigh is for a model that has no effort above high.
func EffortUpToHigh(p *conv.Prompt) string {
	level := effort(p)
	if level != "xhigh" && level != "max" {
		return ""
	}
	setEffort(p, "high")
	return fmt.Sprintf(`This model does not take the effort %q in this request, so it was asked for "high".`, level)
}

// EffortWithoutThinking is for a model that has efforts above high only while it thinks.
func EffortWithoutThinking(p *conv.Prompt) string {
	if !thinkingIsOff(p) {
		return ""
	}
	return EffortUpToHigh(p)
}

// WithoutReasoning is for a model that has no setting for its reasoning.
func WithoutReasoning(p *conv.Prompt) string {
	if thinkingType(p) == "" {
		return ""
	}
	setEffort(p, "")
	p.Options.Reasoning = nil
	dropSent(p, "thinking")
	return "This model has no setting for its reasoning, so the one in the request was left out."
}

// ForceWithoutThinking is for a model that cannot think while it is made to call a tool.
// The call is kept, since an app depends on it and only benefits from the thinking.
func ForceWithoutThinking(p *conv.Prompt) string {
	if p.Choice.Mode != conv.Required || len(p.Tools) == 0 || thinkingIsOff(p) {
		return ""
	}
	stopThinking(p, disabled)
	return "This model cannot think while tool_choice forces a call, so thinking was turned off for it."
}
