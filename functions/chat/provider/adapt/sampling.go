package adapt

import (
	"fmt"
	"strconv"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

// dropSampling removes the settings for sampling, and returns the names of those that were set.
func dropSampling(p *conv.Prompt) string {
	var names []string
	o := &p.Options
	if o.Temperature != nil {
		names = append(names, "temperature")
	}
	if o.TopP != nil {
		names = append(names, "top_p")
	}
	if o.TopK != nil {
		names = append(names, "top_k")
	}
	if len(names) > 0 {
		o.Temperature, o.TopP, o.TopK = nil, nil, nil
		dropSent(p, names...)
	}
	return strings.Join(names, ", ")
}

// WithoutSampling is for a model that takes no temperature, top_p or top_k.
func WithoutSampling(p *conv.Prompt) string {
	if names := dropSampling(p); names != "" {
		return "This model takes no settings for sampling, so these were left out: " + names + "."
	}
	return ""
}

// ThinkWithoutSampling is for a model that samples only in its own way while it thinks.
func ThinkWithoutSampling(p *conv.Prompt) string {
	const lowestTopP = 0.95
	o := p.Options
	taken := o.TopK == nil && (o.Temperature == nil || *o.Temperature == 1) && (o.TopP == nil || *o.TopP >= lowestTopP)
	if taken || thinkingType(p) == "" || thinkingIsOff(p) {
		return ""
	}
	return "This model takes no settings for sampling while it thinks, so these were left out: " + dropSampling(p) + "."
}

// WithoutTopP is for a model that takes temperature or top_p, and not both.
func WithoutTopP(p *conv.Prompt) string {
	if p.Options.Temperature == nil || p.Options.TopP == nil {
		return ""
	}
	p.Options.TopP = nil
	dropSent(p, "top_p")
	return "This model takes only one of temperature and top_p, so top_p was left out."
}

// TemperatureUpToOne is for a model whose range ends at 1, where OpenAI's ends at 2.
func TemperatureUpToOne(p *conv.Prompt) string {
	if p.Options.Temperature == nil || *p.Options.Temperature <= 1 {
		return ""
	}
	p.Options.Temperature = new(1.0)
	setSent(p, "temperature", rawjson.Value("1"))
	return "This model takes a temperature of at most 1, so it was given 1."
}

// WithoutStop is for a model that takes no stop sequences.
func WithoutStop(p *conv.Prompt) string {
	if len(p.Options.Stop) == 0 {
		return ""
	}
	p.Options.Stop = nil
	dropSent(p, "stop", "stop_sequences")
	return "This model takes no stop sequences, so its answer may go on past them."
}

// LimitTo is for a model that writes at most so many tokens. It also replaces a provider's default limit.
func LimitTo(most int64) Mend {
	return func(p *conv.Prompt) string {
		if asked := p.Options.MaxTokens; asked > 0 && asked <= most {
			return ""
		}
		p.Options.MaxTokens = most
		setSent(p, "max_tokens", strconv.AppendInt(nil, most, 10))
		if r := p.Options.Reasoning; r != nil && r.Budget >= most { // A budget must leave room for the answer.
			setThinking(p, enabled, conv.Reasoning{Effort: r.Effort, Budget: max(most/2, MinBudget)})
		}
		return fmt.Sprintf("This model writes at most %d tokens, so that was its limit.", most)
	}
}
