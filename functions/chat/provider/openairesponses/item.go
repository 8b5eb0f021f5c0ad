package openairesponses

import (
	"bytes"
	"cmp"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
)

// The types of item that are calls for the gateway or its caller to answer.
const (
	functionCall = "function_call"
	customCall   = "custom_tool_call"
)

// An item is one of a response's output, as far as it has come.
type item struct {
	kind, index string
	members     rawjson.Object // As it was added, until it is whole.
	whole       bool

	text    strings.Builder // A message's text or a summary, as passed on; or the pieces of a call's arguments.
	refusal strings.Builder
	part    string // Which part of a summary the last piece was in.

	arguments    string // A call's, once they have been given whole.
	hasArguments bool
	token        string // Reasoning's encrypted content, as a conv.EncryptedToken.
}

func (it *item) isCall() bool { return it.kind == functionCall || it.kind == customCall }

func (it *item) isUnfinishedCall() bool {
	if !it.isCall() {
		return false
	}
	ended := it.whole && it.members.Text("status") != "incomplete" || !it.whole && it.hasArguments
	return !ended || it.members.Text("name") == "" || it.contradictsPieces()
}

// contradictsPieces reports whether a call's arguments are other than its pieces showed.
// Pieces that are no object may have been lost in part, and show only that the call has some.
func (it *item) contradictsPieces() bool {
	pieces := it.text.String()
	return !isEmpty(pieces) && (isEmpty(it.arguments) || conv.IsObject(pieces) && !sameJSON(pieces, it.arguments))
}

// isNamedBy reports whether the item is a call with the id and the name that these members have.
func (it *item) isNamedBy(members rawjson.Object) bool {
	same := func(field string) bool { return bytes.Equal(it.members.Get(field), members.Get(field)) }
	return it.isCall() && same("call_id") && same("name") && members.Text("call_id") != ""
}

// soFar returns the arguments of a call that has not ended: its pieces, or else what it was announced with.
func (it *item) soFar() string { return cmp.Or(it.text.String(), argumentsOf(it.members)) }

// input returns what a call of either type is given, to be compared with another's.
func (it *item) input() string {
	if it.kind == customCall {
		return string(it.members.Get("input"))
	}
	return it.arguments
}

// isEmpty reports whether arguments say nothing, so that they may only hold the place of others.
func isEmpty(arguments string) bool { return strings.Trim(arguments, "{} \t\r\n") == "" }

// isAside reports whether a message is no part of the answer. Commentary before JSON would make that unreadable.
func (c *collector) isAside(it *item) bool {
	return c.wantsJSON && it.members.Text("phase") == "commentary"
}

func (it *item) phase() conv.Native { return conv.NewNative(conv.Responses, only(it.members, "phase")) }

func (c *collector) addPiece(it *item, event rawjson.Object) {
	piece := event.Text("delta")
	switch name := event.Text("type"); {
	case name == "response.function_call_arguments.delta":
		it.text.WriteString(piece)
	case it.whole && (it.kind != functionCall || it.arguments != ""):
	case name == "response.function_call_arguments.done":
		it.arguments = cmp.Or(argumentsOf(event), it.soFar())
		it.hasArguments = true
		c.size += len(it.arguments)
	case name == "response.refusal.delta":
		c.refuse(it, piece)
	case it.kind == "reasoning" && piece != "":
		part := name + string(event.Get("summary_index")) + string(event.Get("content_index"))
		if part != it.part && it.text.Len() > 0 {
			piece = partBreak + piece
		}
		it.part = part
		c.say(it, piece)
	default:
		c.say(it, piece)
	}
}

// partBreak comes between the parts of a summary.
const partBreak = "\n\n"

// say passes on more of a message or of a summary.
func (c *collector) say(it *item, text string) {
	if text == "" {
		return
	}
	delta := conv.Delta{Text: text}
	switch {
	case it.kind == "reasoning", c.isAside(it):
		delta = conv.Delta{Thinking: &conv.Thinking{Text: text}}
	case it.text.Len() == 0:
		delta.Paragraph, delta.Native = c.spoke, it.phase()
		c.spoke = true
	}
	it.text.WriteString(text)
	c.emit(delta)
}

func (c *collector) refuse(it *item, text string) {
	if text != "" {
		it.refusal.WriteString(text)
		c.emit(conv.Delta{Native: refusalNative(text)})
	}
}

// complete takes an item whole. That may be for the second time.
func (c *collector) complete(it *item, members rawjson.Object) error {
	if it.isCall() {
		return c.completeCall(it, members)
	}
	again := it.whole
	if !again {
		c.size += max(0, len(members.JSON())-it.text.Len())
		it.members, it.whole = members, true
	}
	switch {
	case it.kind == "reasoning":
		c.completeReasoning(it, members)
	case again:
	case it.kind == "message":
		c.completeMessage(it)
	default:
		c.emit(conv.Delta{Block: conv.NewNative(conv.Responses, members)})
	}
	return nil
}

// completeCall refuses a call that is told in two ways: running either would be a guess.
func (c *collector) completeCall(it *item, members rawjson.Object) error {
	arguments, name := argumentsOf(members), it.members.Text("name")
	earlier := it.arguments
	if soFar := it.soFar(); !it.hasArguments && (arguments == "" || conv.IsObject(soFar) && !isEmpty(soFar)) {
		earlier = soFar
	}
	isRenamed := name != "" && name != members.Text("name")
	if isRenamed || arguments != "" && earlier != "" && !sameJSON(arguments, earlier) {
		return provider.Unusable("it gave one tool call in two different forms")
	}
	if !it.whole {
		c.size += len(members.JSON())
	}
	it.members, it.whole = members, true
	it.arguments, it.hasArguments = cmp.Or(arguments, earlier), true
	return nil
}

func argumentsOf(members rawjson.Object) string {
	return wire.ReadFunction(only(members, "arguments").JSON()).Arguments
}

func sameJSON(a, b string) bool {
	return a == b || conv.IsObject(a) && conv.IsObject(b) &&
		bytes.Equal(rawjson.Canonical(rawjson.Value(a)), rawjson.Canonical(rawjson.Value(b)))
}

// completeReasoning takes the encrypted content only from a whole item. That of one just added may be cut short.
func (c *collector) completeReasoning(it *item, members rawjson.Object) {
	if it.token != "" {
		return
	}
	if it.text.Len() == 0 {
		parts := objects(members.Get("summary"))
		if len(parts) == 0 {
			parts = objects(members.Get("content"))
		}
		texts := make([]string, len(parts))
		for i, part := range parts {
			texts[i] = part.Text("text")
		}
		c.say(it, strings.Join(texts, partBreak))
	}
	if content := members.Text("encrypted_content"); content != "" {
		it.token = conv.EncryptedToken(c.origin, content)
		c.emit(conv.Delta{Thinking: &conv.Thinking{Signature: it.token}})
	}
}

func (c *collector) completeMessage(it *item) {
	var text, refusal strings.Builder
	var annotations []rawjson.Object
	text.WriteString(it.members.Text("content")) // Some servers give a string.
	for _, part := range objects(it.members.Get("content")) {
		text.WriteString(part.Text("text"))
		refusal.WriteString(part.Text("refusal"))
		annotations = append(annotations, objects(part.Get("annotations"))...)
	}
	if rest, continues := strings.CutPrefix(text.String(), it.text.String()); continues {
		c.say(it, rest)
	}
	if rest, continues := strings.CutPrefix(refusal.String(), it.refusal.String()); continues {
		c.refuse(it, rest)
	}
	for _, annotation := range annotations {
		c.emit(conv.Delta{Native: annotationNative(annotation)})
	}
}

// annotationNative spells a web page's citation as Chat Completions does. Only Responses has the other kinds.
func annotationNative(annotation rawjson.Object) conv.Native {
	format, fields := conv.Responses, provider.Fields(annotation)
	if kind := annotation.Text("type"); kind == "url_citation" {
		format, fields = conv.Completions, provider.Typed(kind).With(kind, annotation.Without("type").JSON())
	}
	list := provider.List([]provider.Fields{fields})
	return conv.NewNative(format, rawjson.Object{{Name: "annotations", Value: list}})
}

// block returns an item as a block of the model's message, and whether it says anything.
func (c *collector) block(it *item) (conv.Block, bool) {
	text := it.text.String()
	switch {
	case it.kind == "reasoning", c.isAside(it):
		return conv.Thinking{Text: text, Signature: it.token}.Block(), text != "" || it.token != ""
	case it.kind == "message":
		return conv.Block{Kind: conv.KindText, Text: text, Native: it.phase()}, text != ""
	case it.kind == functionCall:
		call := &conv.Call{ID: it.members.Text("call_id"), Name: it.members.Text("name"), Arguments: it.arguments}
		return conv.Block{Kind: conv.KindCall, Call: call}, !it.isUnfinishedCall()
	case it.kind == customCall:
		native := conv.NewNative(conv.Responses, only(it.members, "type", "name", "input"))
		call := &conv.Call{ID: it.members.Text("call_id"), Native: native}
		return conv.Block{Kind: conv.KindCall, Call: call}, !it.isUnfinishedCall()
	}
	step := conv.NewNative(conv.Responses, it.members) // Of one of the provider's own tools.
	return conv.Block{Kind: conv.KindNative, Native: step}, it.whole && it.kind != ""
}
