package remedy

// These keep a caller's limits on an answer in force, or say that they were not.

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider/adapt"
	"toolgate/functions/chat/provider/claude"
	"toolgate/shared/rawjson"
)

func withCompletionTokens(body rawjson.Object, _ string) rawjson.Object {
	if limit := body.Get("max_tokens"); limit != nil {
		return with(body.Without("max_tokens"), "max_completion_tokens", limit)
	}
	return body
}

func withOutputLimit(p conv.Prompt, limit string) conv.Prompt {
	most, err := strconv.ParseInt(limit, 10, 64)
	// Where the caller sets no limit, only the one that the gateway gives Claude can be too high.
	if err == nil && most > 0 && cmp.Or(p.Options.MaxTokens, claude.AnswerTokens) > most {
		adapt.LimitTo(most)(&p)
	}
	return p
}

var limitLowered = adapted("The model writes at most SUBJECT tokens, so the limit on its answer was lowered to that.")

var outputRange = saying(`maxOutputTokens.{0,100} to (\d+) \(exclusive\)`)

// lastInRange returns the highest limit in a range whose end is not part of it.
func lastInRange(words string, _ *attempt) []string {
	return []string{strconv.Itoa(numberIn(words, outputRange()) - 1)}
}

var (
	contextTokens = regexp.MustCompile(`maximum context length is (\d+)`)
	inputTokens   = regexp.MustCompile(`request has (\d+) input tokens|\((\d+) in the messages,`)
)

// minRoom is the least room that is worth answering in. With less, the prompt is what must be shortened.
const minRoom = 4096

// roomInContext returns how many tokens a refusal says that the context has left for an answer.
func roomInContext(words string, _ *attempt) []string {
	context, input := numberIn(words, contextTokens), numberIn(words, inputTokens)
	if input == 0 || context-input < minRoom {
		return nil
	}
	return []string{strconv.Itoa(context - input)}
}

// numberIn returns the number that a pattern captures, or 0.
func numberIn(words string, pattern *regexp.Regexp) int {
	match := pattern.FindStringSubmatch(words)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(cmp.Or(match[1:]...))
	return n
}

func ignored(message string) conv.Warning {
	return conv.Warning{Code: "option_ignored", Message: message}
}

// holdToLimits deals with a provider that has no field for a limit, or that takes it and then ignores it.
func holdToLimits(p conv.Prompt, answer conv.Answer) conv.Answer {
	warn := func(message string) {
		answer.Warnings = append(answer.Warnings, ignored(message))
	}
	// Some providers do not count thinking against the limit.
	written := answer.Usage.Output - answer.Usage.OutputDetails[conv.ReasoningTokens]
	if most := p.Options.MaxTokens; most > 0 && written > most && answer.Finish != conv.Length {
		warn(fmt.Sprintf("The model's provider ignored the limit of %d tokens on an answer.", most))
	}
	if p.Choice.Mode == conv.None && len(answer.Message.Calls()) > 0 {
		isCall := func(b conv.Block) bool { return b.Kind == conv.KindCall }
		answer.Message.Blocks = slices.DeleteFunc(answer.Message.Blocks, isCall)
		warn("The model called a tool although tool_choice is none. The call was not made.")
	}
	if calls := answer.Message.Calls(); p.Options.SerialCalls && len(calls) > 1 {
		isLater := func(b conv.Block) bool { return b.Kind == conv.KindCall && b.Call.ID != calls[0].ID }
		answer.Message.Blocks = slices.DeleteFunc(answer.Message.Blocks, isLater)
		warn("The model made several calls although the limit is one at a time. Only the first was kept.")
	}
	return answer
}
