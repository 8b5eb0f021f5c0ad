package loop

import (
	"errors"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
)

// A long conversation sheds its oldest results: a note takes the place of each, and the call stays.
// It sheds half at a time, because every change to an earlier message costs the provider's prompt cache.
// Turn.ShedThrough says how far that has gone, so later prompts begin with this one.

// serverResults returns the results of MCP calls in messages, in place.
func serverResults(messages []conv.Message) []*conv.Result {
	var results []*conv.Result
	for _, m := range messages {
		if result := m.Result(); result != nil && result.ActionID != "" {
			results = append(results, result)
		}
	}
	return results
}

// ServerResults returns the turn's results of MCP calls, in place.
func (t *Turn) ServerResults() []*conv.Result {
	results := serverResults(t.History)
	for _, slot := range t.Open {
		if slot.Result != nil && slot.Result.ActionID != "" {
			results = append(results, slot.Result)
		}
	}
	return results
}

// shown returns those of the results that have not been shed, oldest first, and their length.
func (t *Turn) shown(results []*conv.Result) (shown []*conv.Result, chars int) {
	for _, result := range results {
		if result.ActionID > t.ShedThrough {
			shown = append(shown, result)
			chars += result.Chars()
		}
	}
	slices.SortFunc(shown, func(a, b *conv.Result) int { return strings.Compare(a.ActionID, b.ActionID) })
	return shown, chars
}

// shedDownTo sheds the oldest of the results until no more than a length is left, or only the newest.
func (t *Turn) shedDownTo(shown []*conv.Result, chars, left int) {
	for _, result := range shown[:len(shown)-1] {
		if chars <= left {
			return
		}
		chars -= result.Chars()
		t.ShedThrough = result.ActionID
	}
}

// limitRestored sheds results of earlier turns if they are longer than the organisation's max_history_chars.
func (t *Turn) limitRestored(restored []conv.Message, maxChars int) {
	shown, chars := t.shown(serverResults(restored))
	if chars <= maxChars {
		return
	}
	t.shedDownTo(shown, chars, maxChars/2)
	if newest := shown[len(shown)-1]; newest.Chars() > maxChars {
		t.ShedThrough = newest.ActionID
	}
}

// shedAfter sheds half of a prompt's results if the provider has said that it is too long. It reports whether it could.
func (r *Run) shedAfter(err error) bool {
	refusal, refused := errors.AsType[*api.Error](err)
	if !refused || refusal.Code != conv.CodeTooLong {
		return false
	}
	shown, chars := r.Turn.shown(serverResults(slices.Concat(r.Prompt.Messages, r.Turn.History)))
	if len(shown) == 0 {
		return false
	}
	before := r.Turn.ShedThrough
	r.Turn.shedDownTo(shown, chars, chars/2)
	// A result that the model has just asked for is not shed alone, since it would only ask again.
	if r.Turn.ShedThrough == before && len(r.Turn.History) == 0 {
		r.Turn.ShedThrough = shown[0].ActionID
	}
	return r.Turn.ShedThrough != before
}

// shed puts a note in place of each result that has been shed, and reports whether there was one.
// It replaces those messages in the list, and changes none of them.
func (t *Turn) shed(messages []conv.Message) (shortened bool) {
	for i, m := range messages {
		if result := m.Result(); result != nil && result.ActionID != "" && result.ActionID <= t.ShedThrough {
			messages[i] = withoutResult(m)
			shortened = true
		}
	}
	return shortened
}

func withoutResult(m conv.Message) conv.Message {
	block := m.Blocks[0]
	block.Result = block.Result.Shed()
	m.Blocks = []conv.Block{block}
	return m
}

// WithoutResults returns a copy of the turn as it will be once all of its results have been shed.
func (t *Turn) WithoutResults() *Turn {
	outline := *t
	outline.History = slices.Clone(t.History)
	for i, m := range outline.History {
		if result := m.Result(); result != nil && result.ActionID != "" {
			outline.History[i] = withoutResult(m)
		}
	}
	outline.Open = make([]*Slot, len(t.Open))
	for i, slot := range t.Open {
		outline.Open[i] = new(*slot)
		if slot.Result != nil && slot.Result.ActionID != "" {
			outline.Open[i].Result = slot.Result.Shed()
		}
	}
	outline.Unreported = conv.WithoutResults(t.Unreported)
	return &outline
}
