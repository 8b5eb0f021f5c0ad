package remedy

// These mends change a request's other fields.

import (
	"cmp"
	"regexp"
	"slices"

	"toolgate/functions/chat/provider"
	"toolgate/shared/rawjson"
)

// Only these fields are ever left out. The refusal of any other is the caller's to see,
// since it may be a slip, or a limit such as stop.
var (
	// hints change no answer.
	hints = []string{
		"user", "safety_identifier", "metadata", "store", "stream_options",
		"prompt_cache_key", "prompt_cache_retention", "prompt_cache_options", "cache_control",
	}
	// tunings change how a model answers.
	tunings = []string{
		"temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty", "seed",
		"reasoning_effort", "verbosity", "service_tier", "parallel_tool_calls",
	}
)

// suggestion is the part of a refusal that names a field which is not at fault.
var suggestion = regexp.MustCompile(`did you mean \S+|role:\s?\w+`)

// named returns a remedy's subjects function, which finds the fields that a refusal names.
func named(fields []string) func(words string, _ *attempt) []string {
	return func(words string, _ *attempt) []string {
		said := namesIn(suggestion.ReplaceAllString(words, ""))
		return slices.DeleteFunc(slices.Clone(fields), func(field string) bool {
			return len(field) > maxSubject || !slices.Contains(said, field)
		})
	}
}

var identifier = regexp.MustCompile(`[\w-]+`)

func namesIn(words string) []string { return identifier.FindAllString(words, -1) }

func withoutField(body rawjson.Object, field string) rawjson.Object { return body.Without(field) }

// without returns a mend that leaves out these fields, whatever the subject.
func without(fields ...string) func(rawjson.Object, string) rawjson.Object {
	return func(body rawjson.Object, _ string) rawjson.Object { return body.Without(fields...) }
}

func withoutSummary(body rawjson.Object, _ string) rawjson.Object {
	reasoning := provider.Inner(body, "reasoning")
	if reasoning == nil {
		return body
	}
	return with(body, "reasoning", reasoning.Without("summary", "generate_summary").JSON())
}

// effortIn returns a body's level of reasoning, in either of OpenAI's formats.
func effortIn(body rawjson.Object) string {
	return cmp.Or(body.Text("reasoning_effort"), provider.Inner(body, "reasoning").Text("effort"))
}

// nearerEffort has, for each level, the next towards those that most models know. "" leaves it to the model.
var nearerEffort = map[string]string{
	"none": "low", "minimal": "low", "xhigh": "high", "max": "high", "low": "", "medium": "", "high": "",
}

// sentEffort returns the refused level, unless it is none that we know: that is the caller's slip.
func sentEffort(_ string, refused *attempt) []string {
	level := effortIn(refused.body)
	if _, known := nearerEffort[level]; !known {
		return nil
	}
	return []string{level}
}

func withNearestEffort(body rawjson.Object, level string) rawjson.Object {
	replace := func(in rawjson.Object, field string) rawjson.Object {
		return with(in.Without(field), field, provider.Text(nearerEffort[level]))
	}
	switch {
	case effortIn(body) != level:
		return body
	case body.Get("reasoning_effort") != nil:
		return replace(body, "reasoning_effort")
	}
	return with(body, "reasoning", replace(provider.Inner(body, "reasoning"), "effort").JSON())
}
