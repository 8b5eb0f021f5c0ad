package dialect

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

// An Option reads one field of a request into the neutral options, and reports
// whether they then hold all that it asks. A value that it cannot read is no
// error, since a provider of the same dialect may know better.
type Option func(o *conv.Options, value rawjson.Value) (covered bool)

// ReadOptions reads the fields that are set, and names those that are covered.
func ReadOptions(fields rawjson.Object, known map[string]Option) (options conv.Options, covered []string) {
	for _, m := range Present(fields) {
		if read := known[m.Name]; read != nil && read(&options, m.Value) {
			covered = append(covered, m.Name)
		}
	}
	return options, covered
}

// Harmless is a field that asks nothing of the model.
func Harmless(*conv.Options, rawjson.Value) bool { return true }

// Default is a field that asks nothing while it has one of these values, given as JSON.
func Default(values ...string) Option {
	return func(_ *conv.Options, value rawjson.Value) bool {
		if value = value.Clone(); value.Canonicalize() != nil {
			return false
		}
		return slices.Contains(values, string(value))
	}
}

// MaxTokens reads a limit on the answer. Of two, the lower counts.
func MaxTokens(o *conv.Options, value rawjson.Value) bool {
	var n int64
	if json.Unmarshal(value, &n) != nil || n < 1 {
		return false
	}
	if o.MaxTokens == 0 || n < o.MaxTokens {
		o.MaxTokens = n
	}
	return true
}

// Temperature reads temperature.
func Temperature(o *conv.Options, value rawjson.Value) bool { return number(&o.Temperature, value) }

// TopP reads top_p.
func TopP(o *conv.Options, value rawjson.Value) bool { return number(&o.TopP, value) }

// TopK reads top_k.
func TopK(o *conv.Options, value rawjson.Value) bool { return number(&o.TopK, value) }

func number[T int64 | float64](into **T, value rawjson.Value) bool {
	var n T
	if json.Unmarshal(value, &n) != nil {
		return false
	}
	*into = &n
	return true
}

// Stop reads one stop sequence, or a list of them.
func Stop(o *conv.Options, value rawjson.Value) bool {
	if one, ok := rawjson.Text(value); ok {
		o.Stop = []string{one}
		return true
	}
	return json.Unmarshal(value, &o.Stop) == nil
}

// Effort reads a level of reasoning.
func Effort(o *conv.Options, value rawjson.Value) bool {
	level, _ := rawjson.Text(value)
	if !slices.Contains([]string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}, level) {
		return false
	}
	if r := reasoning(o); r.Effort != "none" {
		r.Effort = level
	}
	return true
}

// Thinking reads Anthropic's thinking. How much of it is displayed asks nothing of the model.
func Thinking(o *conv.Options, value rawjson.Value) bool {
	in, _ := rawjson.Members(value)
	switch in.Text("type") {
	case "disabled", "between_tools":
		reasoning(o).Effort = "none"
	case "adaptive":
		o.Reasoning = cmp.Or(o.Reasoning, new(conv.Reasoning))
	case "enabled":
		if r := reasoning(o); json.Unmarshal(in.Get("budget_tokens"), &r.Budget) != nil || r.Budget < 1 {
			return false
		}
	default:
		return false
	}
	return Only(in, "type", "budget_tokens", "display", "block_binding")
}

func reasoning(o *conv.Options) *conv.Reasoning {
	if o.Reasoning == nil {
		o.Reasoning = new(conv.Reasoning)
	}
	return o.Reasoning
}

// CacheControl reads a mark that stands for the end of the prompt.
func CacheControl(o *conv.Options, value rawjson.Value) bool {
	o.Cache = Cache(value)
	return o.Cache != nil
}

// Cache reads Anthropic's cache_control or OpenAI's prompt_cache_breakpoint. It is nil for anything else.
func Cache(value rawjson.Value) *conv.Cache {
	in, isObject := rawjson.Members(value)
	if !isObject {
		return nil
	}
	switch ttl := in.Text("ttl"); ttl {
	case "", "5m":
		return &conv.Cache{TTL: ttl}
	default: // OpenAI's 30m and 12h, too, outlast the shorter one.
		return &conv.Cache{TTL: "1h"}
	}
}

// HoistCache takes the marks off a result's blocks, and returns the last. A
// provider can end a cached prefix only after a whole result.
func HoistCache(blocks []conv.Block) (last *conv.Cache) {
	for i := range blocks {
		if blocks[i].Cache != nil {
			last, blocks[i].Cache = blocks[i].Cache, nil
		}
	}
	return last
}
