package rig

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A rule refuses a request of Chat Completions, in a provider's words.
type rule func(request) error

type request struct {
	fields   loose
	messages []loose
}

// loose is a JSON object of which a rule reads only a part.
type loose map[string]any

func (o loose) text(name string) string {
	text, _ := o[name].(string)
	return text
}

func (o loose) inner(name string) loose {
	inner, _ := o[name].(map[string]any)
	return inner
}

func (o loose) list(name string) []loose {
	elements, _ := o[name].([]any)
	objects := make([]loose, len(elements))
	for i, element := range elements {
		objects[i], _ = element.(map[string]any)
	}
	return objects
}

func (p Prompt) checkProfile() error {
	rules := profiles[p.Profile].rules
	if rules == nil {
		return nil
	}
	var fields loose
	if err := json.Unmarshal([]byte(p.Body), &fields); err != nil {
		return err
	}
	for _, check := range rules {
		if err := check(request{fields, fields.list("messages")}); err != nil {
			return err
		}
	}
	return nil
}

// refusal returns a provider's words as an error.
func refusal(format string, args ...any) error { return fmt.Errorf(format, args...) }

// eachMessage makes a rule from one about a message and its index.
func eachMessage(check func(i int, m loose) error) rule {
	return func(r request) error {
		for i, m := range r.messages {
			if err := check(i, m); err != nil {
				return err
			}
		}
		return nil
	}
}

// when makes a rule from a test of a request's fields.
func when(refused func(fields loose) bool, words string) rule {
	return func(r request) error {
		if refused(r.fields) {
			return errors.New(words)
		}
		return nil
	}
}

func unknownFields(o loose, known string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o)), func(name string) bool {
		return slices.Contains(strings.Fields(known), name)
	})
}

func onlyFields(known, words string) rule {
	return func(r request) error {
		if unknown := unknownFields(r.fields, known); len(unknown) > 0 {
			return fmt.Errorf(words, unknown[0])
		}
		return nil
	}
}

func groqMessageFields(known string) rule {
	return eachMessage(func(i int, m loose) error {
		unknown := unknownFields(m, known)
		for _, call := range m.list("tool_calls") {
			unknown = append(unknown, unknownFields(call, "id type function")...)
		}
		if len(unknown) == 0 {
			return nil
		}
		return fmt.Errorf("'messages.%d' : for 'role:%s' the following must be satisfied[('messages.%[1]d' : property '%[3]s' is unsupported)]",
			i, m.text("role"), unknown[0])
	})
}

func refusesField(name, words string) rule {
	return when(func(fields loose) bool { return fields[name] != nil }, words)
}

func outputLimit(most float64, words string) rule {
	return when(func(fields loose) bool {
		limit, _ := fields["max_tokens"].(float64)
		return limit > most
	}, words)
}

var (
	noSchemaFormat = when(func(fields loose) bool { return fields.inner("response_format").text("type") == "json_schema" },
		"This response_format type is unavailable now")
	noForcedChoice = when(func(fields loose) bool {
		return fields.text("tool_choice") == "required" || fields.inner("tool_choice") != nil
	},
		"tool_choice 'specified' is incompatible with thinking enabled")
	fitsContext = outputLimit(32768-100, "'max_tokens' or 'max_completion_tokens' is too large. "+
		"This model's maximum context length is 32768 tokens and your request has 100 input tokens.")
)

func fixedTemperature(words string) rule {
	return func(r request) error {
		if temperature, set := r.fields["temperature"].(float64); set && temperature != 1 {
			return fmt.Errorf(words, temperature)
		}
		return nil
	}
}

func threeEfforts(words string) rule {
	return func(r request) error {
		if level := r.fields.text("reasoning_effort"); !slices.Contains([]string{"", "low", "medium", "high"}, level) {
			return fmt.Errorf(words, level)
		}
		return nil
	}
}

func roles(words string) rule {
	return eachMessage(func(_ int, m loose) error {
		if role := m.text("role"); !slices.Contains([]string{"system", "user", "assistant", "tool"}, role) {
			return fmt.Errorf(words, role)
		}
		return nil
	})
}

func stringContent(words string) rule {
	return eachMessage(func(i int, m loose) error {
		if _, isList := m["content"].([]any); isList && m.text("role") != "user" {
			return fmt.Errorf(words, i)
		}
		return nil
	})
}

func saysSomething(words string) rule {
	return eachMessage(func(_ int, m loose) error {
		if m.text("role") == "assistant" && m.text("content") == "" && len(m.list("content"))+len(m.list("tool_calls")) == 0 {
			return errors.New(words)
		}
		return nil
	})
}

func reasoningBack(words string) rule {
	return eachMessage(func(_ int, m loose) error {
		if len(m.list("tool_calls")) > 0 && m.text("reasoning_content") == "" {
			return errors.New(words)
		}
		return nil
	})
}

var shortID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

var shortIDs = eachMessage(func(_ int, m loose) error {
	for _, call := range m.list("tool_calls") {
		if id := call.text("id"); !shortID.MatchString(id) {
			return refusal("Tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9.", id)
		}
	}
	return nil
})

var signedCalls = eachMessage(func(_ int, m loose) error {
	calls := m.list("tool_calls")
	if len(calls) == 0 {
		return nil
	}
	switch calls[0].inner("extra_content").inner("google").text("thought_signature") {
	case GeminiSignature, "skip_thought_signature_validator":
		return nil
	case "":
		return refusal("Function call is missing a thought_signature in functionCall parts.")
	}
	return refusal("Corrupted thought signature.")
})

var wholeReasoningDetails = eachMessage(func(i int, m loose) error {
	if len(m.list("reasoning_details")) > 1 { // A Model gives only one.
		return fmt.Errorf("messages.%d.content.0: the thinking is not as it was given", i)
	}
	return nil
})

var oneLeadingSystem = eachMessage(func(i int, m loose) error {
	if i > 0 && m.text("role") == "system" {
		return refusal("System message must be at the beginning.")
	}
	return nil
})

func noUserAfterResult(r request) error {
	for i := 1; i < len(r.messages); i++ {
		role, before := r.messages[i].text("role"), r.messages[i-1].text("role")
		if before == "tool" && (role == "user" || role == "system") || before == "assistant" && role == "system" {
			return refusal("Unexpected role '%s' after role '%s'", role, before)
		}
	}
	return nil
}

// alternates counts as Mistral's chat templates do: calls and results are not turns.
func alternates(r request) error {
	turns := slices.DeleteFunc(slices.Clone(r.messages), func(m loose) bool {
		return m.text("role") == "system" || m.text("role") == "tool" || len(m.list("tool_calls")) > 0
	})
	for i, m := range turns {
		if (m.text("role") == "user") != (i%2 == 0) {
			return refusal("After the optional system message, conversation roles must alternate user and assistant roles except for tool calls and results.")
		}
	}
	return nil
}
