package anthropic

import (
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/provider/claude"
	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
)

// maxAbout bounds the members that describe a reply, and those of its usage.
const maxAbout = 64

// A collector builds an answer from events, or from a whole message.
type collector struct {
	claude.Reply
	grown        map[*claude.Part]*wire.Merger // What deltas have added to a block's native members.
	about, usage rawjson.Object
}

func newCollector(emit func(conv.Delta)) *collector {
	return &collector{Reply: claude.Reply{Emit: emit}, grown: map[*claude.Part]*wire.Merger{}}
}

func native(members rawjson.Object) conv.Native { return conv.NewNative(conv.Messages, members) }

// present drops the members that say nothing.
func present(members rawjson.Object) rawjson.Object {
	return slices.DeleteFunc(members, func(m rawjson.Member) bool { return rawjson.Absent(m.Value) })
}

func (c *collector) addMessage(message rawjson.Object) error {
	content, isList := rawjson.Elements(message.Get("content"))
	if !isList {
		return provider.Unusable("its reply is not a message; check the route's base_url")
	}
	for _, raw := range content {
		block, _ := rawjson.Members(raw)
		c.start("", block)
		c.stop("")
		if err := c.Spend(0); err != nil {
			return err
		}
	}
	return c.describe(message, provider.Inner(message, "usage"))
}

func (c *collector) addEvent(event rawjson.Object) error {
	switch index := string(event.Get("index")); event.Text("type") {
	case "message_start": // Code that called a tool goes on with a message that is whole from the start.
		return c.addMessage(append(provider.Inner(event, "message"), rawjson.Member{Name: "content", Value: rawjson.Array(nil)}))
	case "message_delta":
		return c.describe(append(provider.Inner(event, "delta"), event.Without("delta")...), provider.Inner(event, "usage"))
	case "content_block_start":
		c.start(index, provider.Inner(event, "content_block"))
		return c.Spend(len(index) + len(event.Get("content_block")))
	case "content_block_delta":
		return c.extend(index, provider.Inner(event, "delta"))
	case "content_block_stop":
		c.stop(index)
	}
	return nil // A ping, or a kind of event that is yet to be invented.
}

func (c *collector) describe(message, usage rawjson.Object) error {
	c.about = rawjson.Object(provider.Fields(c.about).And(present(message.Without("id", "type", "role", "model", "content", "usage"))))
	c.usage = rawjson.Object(provider.Fields(c.usage).And(present(usage))) // They are running totals.
	c.Reason = c.about.Text("stop_reason")
	if len(c.about) > maxAbout || len(c.usage) > maxAbout || len(c.about.JSON())+len(c.usage.JSON()) > provider.MaxAnswerBytes {
		return provider.TooLarge()
	}
	return nil
}

func (c *collector) start(index string, in rawjson.Object) {
	others := func(names ...string) conv.Native { return native(present(in.Without(append(names, "type")...))) }
	if open := c.At(index); open != nil && open.Call == nil { // Some servers give every block the same number.
		c.stop(index)
	}
	switch in.Text("type") {
	case "text":
		part := c.Open(index, conv.Block{Kind: conv.KindText, Native: others("text", "citations")})
		citations, _ := rawjson.Elements(in.Get("citations"))
		for _, citation := range citations {
			c.cite(part, citation)
		}
		c.Add(part, in.Text("text"))
	case "thinking", "redacted_thinking":
		part := c.Open(index, conv.Block{Kind: conv.KindThinking, Thinking: &conv.Thinking{Redacted: in.Text("data")}, Native: others("thinking", "signature", "data")})
		c.Add(part, in.Text("thinking"))
		part.Seal.WriteString(in.Text("signature"))
	case "tool_use":
		call := &conv.Call{ID: in.Text("id"), Name: in.Text("name"), Native: others("id", "name", "input")}
		call.Arguments = provider.ReadPiece(in.Get("input")).Text
		if provider.Inner(in, "caller").Text("type") == "direct" { // As every call is, unless it says otherwise.
			call.Native = others("id", "name", "input", "caller")
		}
		c.Open(index, conv.Block{Kind: conv.KindCall, Call: call})
	case "":
	default:
		c.Open(index, conv.Block{Kind: conv.KindNative, Native: native(in)})
	}
}

// target returns the block that a delta adds to, or nil. Text and thinking need no start to be understood.
func (c *collector) target(index, kind string) *claude.Part {
	part := c.At(index)
	is := func(want conv.Kind) bool { return part != nil && (part.Kind == want || part.Kind == conv.KindNative) }
	switch {
	case kind == "input_json_delta" && !is(conv.KindCall):
		return c.CallAt(index)
	case kind == "text_delta" && !is(conv.KindText):
		c.start(index, rawjson.Object(provider.Typed("text")))
	case kind == "thinking_delta" && !is(conv.KindThinking):
		c.start(index, rawjson.Object(provider.Typed("thinking")))
	}
	return c.At(index)
}

func (c *collector) extend(index string, delta rawjson.Object) error {
	part := c.target(index, delta.Text("type"))
	if part == nil {
		return provider.Unusable("it adds to a block that is not open")
	}
	switch kind := delta.Text("type"); {
	case kind == "text_delta" && part.Kind == conv.KindText:
		c.Add(part, delta.Text("text"))
		return c.Spend(0)
	case kind == "thinking_delta" && part.Thinking != nil:
		c.Add(part, delta.Text("thinking"))
		return c.Spend(0)
	case kind == "input_json_delta" && part.Call != nil:
		c.AddInput(part, delta.Get("partial_json"))
		return c.Spend(0)
	case kind == "input_json_delta" && part.Kind == conv.KindNative:
		c.Add(part, delta.Text("partial_json"))
		return c.Spend(0)
	case kind == "signature_delta":
		part.Seal.WriteString(delta.Text("signature"))
	case kind == "citations_delta" && part.Kind == conv.KindText && !rawjson.Absent(delta.Get("citation")):
		c.cite(part, delta.Get("citation"))
	case part.Kind == conv.KindNative:
		c.grow(part, delta.Without("type"))
	}
	return c.Spend(len(delta.JSON()))
}

func (c *collector) cite(part *claude.Part, citation rawjson.Value) {
	more := rawjson.Object{{Name: "citations", Value: rawjson.Array([]rawjson.Value{citation})}}
	c.grow(part, more)
	c.Emit(conv.Delta{Native: native(more)})
}

func (c *collector) grow(part *claude.Part, more rawjson.Object) {
	if c.grown[part] == nil {
		c.grown[part] = new(wire.Merger)
	}
	c.grown[part].Add(more)
}

func (c *collector) stop(index string) {
	part := c.At(index)
	if part == nil {
		return
	}
	members := provider.Fields(part.Native.Members)
	if grown := c.grown[part]; grown != nil {
		members = members.And(grown.Object())
	}
	if input := rawjson.Value(part.Body.String()); part.Kind == conv.KindNative && input.IsValid(rawjson.Lenient) { // If not, it was cut short.
		members = members.With("input", input)
	}
	part.Native = native(rawjson.Object(members))
	c.Stop(index)
	if part.Kind == conv.KindText && c.grown[part] != nil { // The text that follows has no citations yet.
		c.Emit(conv.Delta{Native: native(rawjson.Object{{Name: "citations", Value: rawjson.Array(nil)}})})
	}
}

// end ends a reply that is whole, with any block that its server left open.
func (c *collector) end() error {
	if err := c.CheckCalls(); err != nil {
		return err
	}
	for _, index := range c.Unended() {
		c.stop(index)
	}
	return nil
}

func (c *collector) answer() conv.Answer {
	count := func(name string) int64 { n, _ := provider.Tokens(c.usage, name); return n }
	usage := claude.Usage(count("input_tokens"), count("cache_read_input_tokens"), count("cache_creation_input_tokens"), count("output_tokens"))
	if n, given := provider.Tokens(provider.Inner(c.usage, "output_tokens_details"), "thinking_tokens"); given {
		usage.OutputDetails = map[string]int64{conv.ReasoningTokens: n}
	}
	return conv.Answer{
		Message: c.Message(), Finish: c.Finish(), StopSequence: c.about.Text("stop_sequence"), Usage: usage,
		Native: native(c.about.Without("stop_reason", "stop_sequence")),
	}
}
