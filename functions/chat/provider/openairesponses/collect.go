package openairesponses

import (
	"cmp"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/wire"
	"toolgate/shared/ids"
	"toolgate/shared/rawjson"
)

// itemBytes is what an item counts for by itself, so that there are few enough to search for each event.
const itemBytes = 4096

// A collector builds an answer from a response's items.
//
// A stream tells each item up to three times: in pieces, whole when it is done, and again in the last event.
// Servers leave out any of these. So pieces are passed on as they come, and a whole item adds what they lacked.
type collector struct {
	emit      func(conv.Delta)
	origin    string
	wantsJSON bool

	items       []*item
	size, calls int
	spoke       bool
	finish      conv.Finish
	usage       conv.Usage
	about       rawjson.Object
}

// pieceKinds are the events that carry a piece, with the type of the item that each belongs to.
var pieceKinds = map[string]string{
	"response.output_text.delta":             "message",
	"response.refusal.delta":                 "message",
	"response.reasoning_summary_text.delta":  "reasoning",
	"response.reasoning_text.delta":          "reasoning",
	"response.reasoning.delta":               "reasoning",
	"response.function_call_arguments.delta": functionCall,
	"response.function_call_arguments.done":  functionCall,
}

func (c *collector) addEvent(event rawjson.Object) error {
	name, index := event.Text("type"), string(event.Get("output_index"))
	switch kind, isPiece := pieceKinds[name]; {
	case isPiece:
		c.size += len(event.Get("delta"))
		c.addPiece(c.find(kind, index, event.Text("item_id"), ""), event)
	case name == "response.output_item.added":
		members := provider.Inner(event, "item")
		c.size += len(event.Get("item"))
		c.announce(members, index)
	case name == "response.output_item.done":
		members := provider.Inner(event, "item")
		it := c.find(members.Text("type"), index, members.Text("id"), members.Text("call_id"))
		if err := c.complete(it, members); err != nil {
			return err
		}
	}
	return c.checkLimits()
}

func (c *collector) checkLimits() error {
	if c.size > provider.MaxAnswerBytes || c.calls > provider.MaxCalls {
		return provider.TooLarge()
	}
	return nil
}

func (c *collector) open(kind, index string) *item {
	it := &item{kind: kind, index: index}
	c.items = append(c.items, it)
	c.size += itemBytes
	if it.isCall() {
		c.calls++
	}
	return it
}

// announce opens an item, unless it is the call that has just been announced.
func (c *collector) announce(members rawjson.Object, index string) {
	if len(c.items) > 0 {
		last := c.items[len(c.items)-1]
		if last.isNamedBy(members) && !last.hasArguments && isEmpty(last.soFar()) {
			last.index, last.members = index, members
			return
		}
	}
	c.open(members.Text("type"), index).members = members
}

// find returns the item that an event is about, and opens one if there is none. Some servers give every
// item one index, and others give an item a new id in each event, so an id counts first and then the index.
func (c *collector) find(kind, index, id, callID string) *item {
	var atIndex *item
	for _, it := range slices.Backward(c.items) {
		known := it.members.Text("call_id")
		if it.kind != kind || callID != "" && known != "" && known != callID {
			continue
		}
		// A whole item may be told again. Were that taken for another call, the tool would run twice.
		named := id != "" && id == it.members.Text("id") || callID != "" && callID == known
		if named && (!it.whole || it.index == index) {
			return it
		}
		if atIndex == nil && it.index == index && !it.whole {
			atIndex = it
		}
	}
	if atIndex != nil {
		return atIndex
	}
	return c.open(kind, index)
}

// end reads the response's last state. Its items are matched with the
// stream's by the id of their call, or else by their order within a type.
func (c *collector) end(response rawjson.Object) error {
	unmatched := map[string][]*item{}
	for _, it := range c.items {
		unmatched[it.kind] = append(unmatched[it.kind], it)
	}
	for _, members := range objects(response.Get("output")) {
		kind := members.Text("type")
		if len(unmatched[kind]) == 0 {
			unmatched[kind] = []*item{c.open(kind, "")}
		}
		at := max(0, slices.IndexFunc(unmatched[kind], func(it *item) bool { return it.isNamedBy(members) }))
		if err := cmp.Or(c.complete(unmatched[kind][at], members), c.checkLimits()); err != nil {
			return err
		}
		unmatched[kind] = slices.Delete(unmatched[kind], at, at+1)
	}
	c.about = only(response, "service_tier", "moderation", "content_filters")
	c.finish = c.finishOf(response)
	if c.finish == conv.Calls && slices.ContainsFunc(c.items, (*item).isUnfinishedCall) {
		return provider.Unusable("a tool call in it has no end, or its arguments are in doubt")
	}
	return nil
}

// finishOf gives a Finish that the loop knows only for a status that is known here.
func (c *collector) finishOf(response rawjson.Object) conv.Finish {
	status, reason := response.Text("status"), provider.Inner(response, "incomplete_details").Text("reason")
	switch {
	case reason == "max_output_tokens", reason == "max_tokens":
		return conv.Length
	case reason == "content_filter":
		return conv.Filtered
	case reason == "" && status == "completed" && c.calls > 0:
		return conv.Calls
	case reason == "" && (status == "completed" || status == "") && c.calls == 0:
		return conv.Stop
	}
	finish := conv.Finish(cmp.Or(reason, status))
	if slices.Contains([]conv.Finish{"", conv.Stop, conv.Calls, conv.Paused}, finish) {
		return "incomplete"
	}
	return finish
}

// isRepeat reports whether an item only tells another call again, with the same arguments or with none.
// To make it would run a tool twice. Calls that share an id and have arguments of their own are both meant.
func (c *collector) isRepeat(at int) bool {
	it := c.items[at]
	if !it.isCall() {
		return false
	}
	for i, other := range c.items {
		if i == at || !other.isNamedBy(it.members) {
			continue
		}
		mine, others := it.input(), other.input()
		if isEmpty(mine) && (i < at || !isEmpty(others)) || i < at && mine == others {
			return true
		}
	}
	return false
}

func (c *collector) answer() conv.Answer {
	m := conv.Message{Role: conv.Assistant}
	taken := map[string]bool{"": true}
	var refusal string
	for i, it := range c.items {
		refusal += it.refusal.String()
		block, worthKeeping := c.block(it)
		if !worthKeeping || c.isRepeat(i) {
			continue
		}
		if call := block.Call; call != nil {
			if taken[call.ID] {
				call.ID = ids.New("call")
			}
			taken[call.ID] = true
		}
		m.Blocks = append(m.Blocks, block)
	}
	m.Native = refusalNative(refusal)
	return conv.Answer{
		Message: m, Finish: c.finish, Usage: c.usage, Native: conv.NewNative(conv.Responses, c.about),
	}
}

// refusalNative spells a refusal as Chat Completions does, which is where every dialect looks for one.
func refusalNative(text string) conv.Native {
	return wire.Native(rawjson.Object(provider.Field("refusal", provider.Text(text))))
}

func readUsage(usage rawjson.Object) conv.Usage {
	u := conv.Usage{
		InputDetails:  counts(provider.Inner(usage, "input_tokens_details")),
		OutputDetails: counts(provider.Inner(usage, "output_tokens_details")),
	}
	u.Input, _ = provider.Tokens(usage, "input_tokens")
	u.Output, _ = provider.Tokens(usage, "output_tokens")
	total, _ := provider.Tokens(usage, "total_tokens")
	u.Total = cmp.Or(total, u.Input+u.Output)
	return u
}

// maxDetails is far more kinds of token than any provider counts.
const maxDetails = 32

func counts(details rawjson.Object) map[string]int64 {
	found := map[string]int64{}
	for _, m := range details[:min(len(details), maxDetails)] {
		if n, isCount := provider.Tokens(details, m.Name); isCount {
			found[m.Name] = n
		}
	}
	return found
}
