package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/toolbox"
)

const (
	maxLoaded = 60  // However often a turn searches.
	usualMax  = 128 // The tools in a prompt that OpenAI takes, and many others after it.
)

// fixedTools returns how many tools every round's prompt has.
func (r *Run) fixedTools() int { return len(r.Prompt.Tools) + r.Tools.Fixed() }

// room returns how many tools may be loaded, so that loading never takes a prompt past a limit that it was within.
func (r *Run) room() int {
	if left := cmp.Or(r.MaxTools, usualMax) - r.fixedTools(); left > 0 {
		return min(left, maxLoaded)
	}
	return maxLoaded
}

// checkToolCount refuses more tools than the model is known to take.
func (r *Run) checkToolCount() error {
	needed := r.fixedTools()
	if r.Tools.Searches() {
		needed++ // For what it finds.
	}
	if r.MaxTools > 0 && needed > r.MaxTools {
		return conv.TooManyTools(fmt.Sprintf("It needs room for %d, and the limit is %d.", needed, r.MaxTools))
	}
	return nil
}

// loadTools shows the model tools from now on, if they are deferred. The others
// that were loaded longest ago make room. It keeps their order, for prompt caches.
func (r *Run) loadTools(tools ...*toolbox.Tool) {
	var wanted []toolbox.Ref
	t := r.Turn
	for _, tool := range tools {
		if tool == nil || !tool.Deferred {
			continue
		}
		wanted = append(wanted, tool.Ref())
		if !slices.Contains(t.Loaded, tool.Ref()) {
			t.Loaded = append(t.Loaded, tool.Ref())
		}
	}
	excess := len(t.Loaded) - r.room()
	t.Loaded = slices.DeleteFunc(t.Loaded, func(ref toolbox.Ref) bool {
		if excess <= 0 || slices.Contains(wanted, ref) {
			return false
		}
		excess--
		return true
	})
}

// loadToolsUsedIn loads the tools that a history has used. If it ends in their calls,
// it is a turn that was handed back, and has met its tool choice already.
func (r *Run) loadToolsUsedIn(history []conv.Message) {
	for i, m := range history {
		for _, block := range m.Blocks {
			if block.Echo == nil {
				continue
			}
			r.loadTools(r.Tools.Find(block.Echo.Server, block.Echo.Tool))
			if i == len(history)-1 && len(r.Turn.History) == 0 {
				r.Turn.Obeyed = r.Prompt.Choice
			}
		}
	}
}

// search answers a call of tool search. It reaches no server, so the gate has nothing to decide.
func (r *Run) search(slot *Slot) {
	var in struct {
		Query string  `json:"query"`
		Limit float64 `json:"limit"` // Some models write 5 as 5.0.
	}
	if json.Unmarshal([]byte(slot.Call.Arguments), &in) != nil || strings.TrimSpace(in.Query) == "" || in.Limit < 0 {
		slot.fail(fmt.Sprintf(`Give a "query" of a few keywords, and optionally a "limit" from 1 to %d.`, toolbox.MaxFound))
		return
	}
	var names []string
	limit := min(cmp.Or(int(min(in.Limit, toolbox.MaxFound)), toolbox.DefaultFound), r.room())
	found := r.Tools.Search(strings.TrimSpace(in.Query), limit)
	r.loadTools(found...)
	for _, tool := range found {
		names = append(names, tool.Alias)
	}
	text := "No tool matches. Try other keywords."
	if len(names) > 0 {
		text = "These tools are now loaded, best match first: " + strings.Join(names, ", ")
	}
	slot.Result = conv.TextResult(slot.Call.ID, text, false)
}
