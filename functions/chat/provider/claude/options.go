package claude

import (
	"regexp"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/adapt"
	"toolgate/shared/rawjson"
)

// AnswerTokens is the room for an answer, beside any budget for thinking, when the caller sets no limit.
const AnswerTokens = 16000

// ImageTypes are those that both formats take.
var ImageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

var userID = regexp.MustCompile(`^[a-zA-Z0-9 :_$#=/+,.-]*$`)

// A Plan is how a request asks Claude to think.
type Plan struct {
	Thinking provider.Fields
	Effort   string
	Budget   int64
}

// Think returns the Plan for a model, and for options that Adapt has seen. A budget stays the caller's if it gave one.
func Think(model string, o conv.Options, h *History) (Plan, error) {
	r := o.Reasoning
	if r == nil {
		return Plan{}, nil
	}
	plan := Plan{Thinking: provider.Typed("adaptive"), Effort: Effort(r.Effort), Budget: r.Budget}
	switch release := releaseOf(model); {
	case r.Effort == "none" && release.thinksBetweenTools():
		return Plan{Thinking: provider.Typed("between_tools")}, nil
	case r.Effort == "none":
		return Plan{Thinking: provider.Typed("disabled")}, nil
	case !release.thinksOnlyInBudget():
	case r.Budget > 0:
		plan.Effort = "" // The budget says as much, and most of these models refuse an effort.
	case o.MaxTokens > 0 && o.MaxTokens <= adapt.MinBudget:
		return Plan{}, conv.Untranslatable("reasoning_effort",
			"Reasoning within a limit of 1024 output tokens or fewer")
	default:
		plan = Plan{Budget: adapt.BudgetFor(r.Effort, o.MaxTokens)}
	}
	switch {
	case plan.Budget > 0 && h.Unthought():
		return Plan{Effort: plan.Effort}, nil
	case plan.Budget > 0:
		plan.Thinking = provider.Typed("enabled").With("budget_tokens", provider.Count(plan.Budget))
	}
	return plan, nil
}

// Effort returns the nearest level that both formats have.
func Effort(level string) string {
	if level == "none" || level == "minimal" {
		return "low"
	}
	return level
}

// Format returns the schema of a structured answer, with the format's description in it.
func Format(f *conv.Format) (rawjson.Value, error) {
	if f == nil {
		return nil, nil
	}
	schema, isObject := rawjson.Members(f.Schema)
	switch {
	case !isObject:
		return nil, conv.Untranslatable("response_format", "An answer in JSON without a schema")
	case f.Description == "":
		return f.Schema, nil
	}
	description := f.Description
	if own := schema.Text("description"); own != "" {
		description += "\n\n" + own
	}
	return provider.Fields(schema).With("description", provider.Text(description)).JSON(), nil
}

// EndUser returns an end user's id, or its digest if it is an address or has other characters that are refused.
func EndUser(id string) rawjson.Value {
	if len(id) > 256 || !userID.MatchString(id) {
		id = provider.Digest(id)
	}
	return provider.Text(id)
}

// Betas returns the features that a route's anthropic-beta header turns on.
func Betas(headers map[string]string) []string {
	for name, value := range headers {
		if strings.EqualFold(name, "anthropic-beta") {
			return strings.Fields(strings.ReplaceAll(value, ",", " "))
		}
	}
	return nil
}

// Usage returns a round's usage. Both formats count what the cache read and wrote apart from the other input.
func Usage(uncached, read, written, output int64) conv.Usage {
	u := conv.Usage{Input: uncached + read + written, Output: output, InputDetails: map[string]int64{conv.CachedTokens: read}}
	if u.Total = u.Input + u.Output; written > 0 {
		u.InputDetails[conv.CacheWriteTokens] = written
	}
	return u
}
