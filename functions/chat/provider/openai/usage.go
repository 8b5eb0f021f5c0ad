package openai

import (
	"cmp"
	"strconv"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/rawjson"
)

// maxTokens is more than any answer uses. A larger count is passed over, so that sums cannot overflow.
const maxTokens = 1 << 40

// A meter reads usage from wherever a provider puts it. Those that repeat it send running totals.
type meter struct {
	stated conv.Usage
	timed  conv.Usage // From llama.cpp's timings, for a reply that states none.
}

func (m *meter) add(chunk, choice rawjson.Object) {
	m.read(provider.Inner(provider.Inner(chunk, "x_groq"), "usage"))
	m.read(provider.Inner(choice, "usage")) // Moonshot's place.
	m.read(provider.Inner(chunk, "usage"))
	if timings := counts(provider.Inner(chunk, "timings")); timings != nil {
		m.timed = conv.Usage{
			Input: timings["prompt_n"] + timings["cache_n"], Output: timings["predicted_n"],
			InputDetails: withDetail(nil, conv.CachedTokens, timings["cache_n"]),
		}
	}
}

// read takes in one statement of usage. What that leaves out, or gives as zero, stays as it was.
func (m *meter) read(usage rawjson.Object) {
	if len(usage) == 0 {
		return
	}
	u, n := &m.stated, counts(usage)
	u.Input = cmp.Or(n["prompt_tokens"], n["input_tokens"], u.Input)
	u.Output = cmp.Or(n["completion_tokens"], n["output_tokens"], u.Output)
	u.Total = cmp.Or(n["total_tokens"], u.Total)
	u.InputDetails = details(usage, u.InputDetails, "prompt_tokens_details", "input_tokens_details")
	u.OutputDetails = details(usage, u.OutputDetails, "completion_tokens_details", "output_tokens_details")

	// These are DeepSeek's, Moonshot's and Mistral's names, and that of proxies for Claude.
	cached := cmp.Or(n["prompt_cache_hit_tokens"], n["cached_tokens"], n["num_cached_tokens"],
		n["cache_read_input_tokens"])
	u.InputDetails = withDetail(u.InputDetails, conv.CachedTokens, cached)
	u.InputDetails = withDetail(u.InputDetails, conv.CacheWriteTokens, n["cache_creation_input_tokens"])
	u.OutputDetails = withDetail(u.OutputDetails, conv.ReasoningTokens, n["reasoning_tokens"])
}

func (m *meter) usage() conv.Usage {
	u := m.stated
	u.Input, u.Output = cmp.Or(u.Input, m.timed.Input), cmp.Or(u.Output, m.timed.Output)
	u.InputDetails = withDetail(u.InputDetails, conv.CachedTokens, m.timed.InputDetails[conv.CachedTokens])
	// Gemini counts thinking in the total alone. It is billed as output, and limits on tokens must see it.
	if thinking := u.Total - u.Input - u.Output; thinking > 0 && u.Input > 0 {
		u.Output += thinking
		u.OutputDetails = withDetail(u.OutputDetails, conv.ReasoningTokens, thinking)
	}
	u.Total = max(u.Total, u.Input+u.Output)
	return u
}

// details returns the counts in the first of the named members that has any, or else the earlier ones.
func details(usage rawjson.Object, earlier map[string]int64, names ...string) map[string]int64 {
	for _, name := range names {
		if found := counts(provider.Inner(usage, name)); len(found) > 0 {
			return found
		}
	}
	return earlier
}

// withDetail adds a count that was found in another place, unless the details have their own.
func withDetail(details map[string]int64, name string, n int64) map[string]int64 {
	if n == 0 || details[name] > 0 {
		return details
	}
	if details == nil {
		details = map[string]int64{}
	}
	details[name] = n
	return details
}

// counts returns the members that are whole numbers of tokens, however they are spelled, or nil.
func counts(members rawjson.Object) map[string]int64 {
	var found map[string]int64
	for _, m := range members {
		n, err := strconv.ParseFloat(scalar(m.Value), 64)
		if err != nil || n < 0 || n > maxTokens || n != float64(int64(n)) {
			continue
		}
		if found == nil {
			found = map[string]int64{}
		}
		found[m.Name] = int64(n)
	}
	return found
}
