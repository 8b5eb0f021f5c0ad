package openai

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
)

const (
	maxAbout = 256 // Members that describe a reply.
	// detailBytes is what a block of reasoning counts for by itself, so that tiny ones have a limit too.
	detailBytes = 1024
)

// A collector builds an answer from chunks. A reply that is not streamed is one chunk.
type collector struct {
	emit func(conv.Delta)
	size int

	text, thinking strings.Builder // Both from content. Other thinking is in native.
	native         wire.Merger
	details        detailJoiner
	calls          assembler
	meter          meter
	about          rawjson.Object

	streamed bool // Some of the answer has come as a delta.
	ending   ending
	// finished is set once the provider gives a reason for ending, until more text or calls come.
	finished bool
}

// add takes in a chunk, and its first choice if it has one.
func (c *collector) add(chunk, choice rawjson.Object) error {
	c.meter.add(chunk, choice)
	c.describe(chunk)

	delta := provider.Inner(choice, "delta")
	message, hasMessage := rawjson.Members(choice.Get("message"))
	logprobs := meaningful(provider.Inner(choice, "logprobs"))
	switch {
	case saysSomething(delta) || !hasMessage:
		c.streamed = c.streamed || saysSomething(delta)
		c.addMessage(delta, logprobs, true)
	case c.streamed:
		c.addSummary(message)
	default:
		c.addMessage(message, logprobs, false)
	}
	if ending := readEnding(choice); ending.finish != "" {
		c.ending, c.finished = c.ending.then(ending), true
	}

	if c.isTooLarge() {
		return provider.TooLarge()
	}
	return nil
}

func (c *collector) isTooLarge() bool {
	held := c.size + size(c.about) + len(c.details.blocks)*detailBytes
	return held > provider.MaxAnswerBytes || len(c.calls.calls) > provider.MaxCalls
}

// describe keeps what a chunk says about the reply as a whole.
func (c *collector) describe(chunk rawjson.Object) {
	others := chunk.Without(
		"id", "object", "created", "model", "choices", "usage", "error", "obfuscation", "server_tool_call", "warnings")
	for _, m := range meaningful(others) {
		if len(c.about) < maxAbout {
			c.about.Set(m.Name, m.Value)
		}
	}
}

// saysSomething reports whether a delta adds to the message.
func saysSomething(delta rawjson.Object) bool {
	return slices.ContainsFunc(delta, func(m rawjson.Member) bool {
		return m.Name != "role" && !isMeaningless(m) && string(m.Value) != `""`
	})
}

// addMessage takes in a whole message, or a delta of one, and passes on what a person follows as it arrives.
func (c *collector) addMessage(message, logprobs rawjson.Object, isDelta bool) {
	text, thinking := readContent(message.Get("content"))
	native := meaningful(message.Without("role", "content", "tool_calls", "function_call", "server_tool_calls"))
	c.size += len(text) + len(thinking) + size(native)
	c.finished = c.finished && (text == "" || !isDelta)
	c.text.WriteString(text)
	c.thinking.WriteString(thinking)
	c.addCalls(message, isDelta)
	c.addNative(native, isDelta)

	shown := slices.DeleteFunc(slices.Clone(native), isOpaque)
	out := conv.Delta{Text: text, Native: wire.Native(shown), Logprobs: wire.Native(logprobs)}
	if thought := cmp.Or(thinkingBeside(native), thinking); thought != "" {
		c.emit(conv.Delta{Thinking: &conv.Thinking{Text: thought}, Native: out.Native})
		out.Native = conv.Native{}
	}
	if out.Text != "" || !out.Native.IsZero() || !out.Logprobs.IsZero() {
		c.emit(out)
	}
}

// addSummary takes in the whole message with which some providers end its deltas. Only what is new is passed on.
func (c *collector) addSummary(message rawjson.Object) {
	text, _ := readContent(message.Get("content"))
	if rest, continues := strings.CutPrefix(text, c.text.String()); continues && rest != "" {
		c.addMessage(rawjson.Object{{Name: "content", Value: rawjson.String(rest)}}, nil, false)
	}
	if callsIn(message) != nil {
		c.calls = assembler{}
		c.addCalls(message, false)
	}
}

func (c *collector) addCalls(message rawjson.Object, isDelta bool) {
	for members := range objects(callsIn(message)) {
		if c.isTooLarge() {
			return
		}
		f := readFragment(members)
		c.size += f.size()
		if isDelta {
			c.finished = c.finished && f.name == "" && f.arguments.IsBlank()
			c.calls.add(f)
		} else {
			c.calls.addWhole(f)
		}
	}
}

// callsIn returns a message's calls, or the one that it has in the format's older member.
func callsIn(message rawjson.Object) rawjson.Value {
	for _, name := range []string{"tool_calls", "function_call"} {
		if calls := message.Get(name); !isMeaningless(rawjson.Member{Value: calls}) {
			return calls
		}
	}
	return nil
}

func (c *collector) addNative(native rawjson.Object, isDelta bool) {
	if fragments := native.Get(reasoningDetails); isDelta && fragments != nil {
		for fragment := range objects(fragments) {
			if c.isTooLarge() {
				return
			}
			c.details.add(fragment)
		}
		native = native.Without(reasoningDetails)
	}
	c.native.Add(native)
}

func (c *collector) answer() conv.Answer {
	native := c.native.Object()
	if details := c.details.list(); details != nil {
		native.Set(reasoningDetails, details)
	}
	m := conv.Message{Role: conv.Assistant, Native: wire.Native(native)}
	if c.thinking.Len() > 0 {
		m.Blocks = append(m.Blocks, thinkingBlock(c.thinking.String()))
	}
	if c.text.Len() > 0 {
		m.Blocks = append(m.Blocks, conv.Text(c.text.String()))
	}
	m.Blocks = append(m.Blocks, c.calls.blocks()...)
	return conv.Answer{
		Message: m, Finish: cmp.Or(c.ending.finish, conv.Stop), StopSequence: c.ending.sequence, Usage: c.meter.usage(),
		Unsent: wire.Native(native.Without(readable...)), Native: wire.Native(c.about),
	}
}

// readable are the members of a message, besides its content, that a person follows as they arrive.
var readable = []string{"reasoning_content", "reasoning", "refusal", "annotations", "audio"}

func isOpaque(m rawjson.Member) bool { return !slices.Contains(readable, m.Name) }

// meaningful drops the members that say nothing. An empty text stays: it can be signed thinking.
func meaningful(members rawjson.Object) rawjson.Object {
	return slices.DeleteFunc(members, isMeaningless)
}

func isMeaningless(m rawjson.Member) bool { return rawjson.Absent(m.Value) || string(m.Value) == "[]" }

func size(members rawjson.Object) int {
	n := 0
	for _, m := range members {
		n += len(m.Name) + len(m.Value)
	}
	return n
}

// objects returns the objects in a list. One that stands alone counts as a list of one.
func objects(value rawjson.Value) iter.Seq[rawjson.Object] {
	return func(yield func(rawjson.Object) bool) {
		elements, isList := rawjson.Elements(value)
		if !isList {
			elements = []rawjson.Value{value}
		}
		for _, element := range elements {
			if members, _ := rawjson.Members(element); len(members) > 0 && !yield(members) {
				return
			}
		}
	}
}

// scalar returns a text or a number as text, and "" for none. Mistral spells a missing id as the text "null".
func scalar(value rawjson.Value) string {
	text, isText := rawjson.Text(value)
	if !isText {
		text = string(value)
	}
	if text == "null" {
		return ""
	}
	return text
}
