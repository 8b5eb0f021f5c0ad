package bedrock

import (
	"cmp"
	"encoding/base64"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/claude"
	"toolgate/shared/rawjson"
)

// A collector builds an answer from events, or from a whole reply.
type collector struct {
	claude.Reply
	signedBy conv.Native // On thinking that is not Claude's, which only its own model takes back.
	redacted map[*claude.Part][]byte
	stop     string
	stopped  bool // The message has ended, with a reason or without.
	usage    *conv.Usage
}

func newCollector(model string, emit func(conv.Delta)) *collector {
	c := &collector{Reply: claude.Reply{Emit: emit}, redacted: map[*claude.Part][]byte{}}
	if !isClaude(model) {
		c.signedBy = conv.NewNative(conv.Converse, rawjson.Object{{Name: "model", Value: rawjson.String(model)}})
	}
	return c
}

func (c *collector) addWhole(reply rawjson.Object) error {
	content, isList := rawjson.Elements(provider.Inner(provider.Inner(reply, "output"), "message").Get("content"))
	if !isList {
		return provider.Unusable("its reply is not one of Converse; check the route's base_url")
	}
	c.ended(reply)
	c.measured(reply)
	for _, raw := range content {
		block, _ := rawjson.Members(raw)
		if err := cmp.Or(c.start("", block), c.extend("", block)); err != nil {
			return err
		}
		c.close("")
	}
	return c.end()
}

func (c *collector) addEvent(kind string, event rawjson.Object) error {
	switch index := string(event.Get("contentBlockIndex")); kind {
	case "contentBlockStart":
		return c.start(index, provider.Inner(event, "start"))
	case "contentBlockDelta":
		return c.extend(index, provider.Inner(event, "delta"))
	case "contentBlockStop":
		c.close(index)
	case "messageStop":
		c.ended(event)
	case "metadata":
		c.measured(event)
	}
	return nil
}

// start opens a call. Other blocks begin with their first delta.
func (c *collector) start(index string, in rawjson.Object) error {
	use := provider.Inner(in, "toolUse")
	if use == nil {
		return nil
	}
	if open := c.At(index); open != nil && open.Call == nil {
		c.close(index)
	}
	call := &conv.Call{ID: use.Text("toolUseId"), Name: use.Text("name")}
	c.Open(index, conv.Block{Kind: conv.KindCall, Call: call})
	return c.Spend(len(index) + len(call.ID) + len(call.Name))
}

func (c *collector) extend(index string, in rawjson.Object) error {
	part, thought := c.At(index), provider.Inner(in, "reasoningContent")
	is := func(block conv.Block) {
		if part == nil || part.Kind != block.Kind {
			if part != nil && part.Call == nil { // A call has ended only when the provider says so.
				c.close(index)
			}
			part = c.Open(index, block)
			_ = c.Spend(len(index)) // It is checked below.
		}
	}
	switch {
	case in.Get("text") != nil:
		is(conv.Block{Kind: conv.KindText})
		c.Add(part, in.Text("text"))
	case in.Get("reasoningContent") != nil:
		is(conv.Block{Kind: conv.KindThinking, Thinking: new(conv.Thinking), Native: c.signedBy})
		thought = append(thought, provider.Inner(thought, "reasoningText")...)
		c.Add(part, thought.Text("text"))
		part.Seal.WriteString(thought.Text("signature"))
		more, err := base64.StdEncoding.DecodeString(thought.Text("redactedContent")) // Each piece is in base64 by itself.
		if err != nil {
			return provider.Unusable("its redacted reasoning is corrupt")
		}
		c.redacted[part] = append(c.redacted[part], more...)
		return c.Spend(len(more) + len(thought.Get("signature")))
	case in.Get("toolUse") != nil && c.CallAt(index) != nil:
		c.AddInput(c.CallAt(index), provider.Inner(in, "toolUse").Get("input"))
	case len(in) > 0:
		return provider.Unusable("it holds content that is neither text, reasoning nor a call")
	}
	return c.Spend(0)
}

func (c *collector) close(index string) {
	if part := c.At(index); part != nil && part.Thinking != nil {
		part.Thinking.Redacted = base64.StdEncoding.EncodeToString(c.redacted[part])
	}
	c.Stop(index)
}

func (c *collector) ended(in rawjson.Object) {
	c.stopped = true
	c.Reason, c.stop = in.Text("stopReason"), provider.Inner(in, "additionalModelResponseFields").Text("stop_sequence")
}

func (c *collector) measured(in rawjson.Object) {
	count := func(name string) int64 { n, _ := provider.Tokens(provider.Inner(in, "usage"), name); return n }
	c.usage = new(claude.Usage(count("inputTokens"), count("cacheReadInputTokens"), count("cacheWriteInputTokens"), count("outputTokens")))
}

// end ends a reply that is whole, with any block that was left open.
func (c *collector) end() error {
	if err := c.CheckCalls(); err != nil {
		return err
	}
	for _, index := range c.Unended() {
		c.close(index)
	}
	return nil
}

func (c *collector) answer() conv.Answer {
	usage := cmp.Or(c.usage, new(conv.Usage))
	return conv.Answer{Message: c.Message(), Finish: c.Finish(), StopSequence: c.stop, Usage: *usage}
}
