package openai

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
)

// readContent returns the text and the thinking in content, which some providers send as parts.
func readContent(content rawjson.Value) (text, thinking string) {
	if text, isText := rawjson.Text(content); isText {
		return text, ""
	}
	var texts, thoughts strings.Builder
	for part := range objects(content) {
		if kind := part.Text("type"); kind == "thinking" || kind == "reasoning" {
			thoughts.WriteString(cmp.Or(plainText(part.Get(kind)), plainText(part.Get("summary")), part.Text("text")))
		} else {
			texts.WriteString(part.Text("text"))
		}
	}
	return texts.String(), thoughts.String()
}

// plainText returns a text, or that of a list of parts.
func plainText(value rawjson.Value) string {
	if text, isText := rawjson.Text(value); isText {
		return text
	}
	var text strings.Builder
	for part := range objects(value) {
		text.WriteString(cmp.Or(part.Text("text"), part.Text("summary")))
	}
	return text.String()
}

// thinkingBeside returns the thinking in a message's other members. Providers that fill several repeat themselves.
func thinkingBeside(members rawjson.Object) string {
	for _, name := range []string{"reasoning_content", "reasoning", "reasoning_text", "thinking", reasoningDetails} {
		if thought := plainText(members.Get(name)); thought != "" {
			return thought
		}
	}
	return ""
}

// thinkingBlock returns thinking that came in content, with the part in which Mistral takes it back.
func thinkingBlock(thought string) conv.Block {
	part := provider.Typed("thinking").With("thinking", provider.List([]provider.Fields{
		provider.Typed("text").With("text", rawjson.String(thought)),
	}))
	return conv.Block{
		Kind: conv.KindThinking, Thinking: &conv.Thinking{Text: thought}, Native: wire.Native(rawjson.Object(part)),
	}
}

// reasoningDetails is the member in which OpenRouter gives a model's blocks of reasoning.
const reasoningDetails = "reasoning_details"

// A detailJoiner joins the streamed fragments of reasoningDetails. A signature is for a block's
// whole text, so a provider that is sent the fragments back refuses them.
type detailJoiner struct {
	blocks  []*detail
	byIndex map[string]*detail // The latest block of each type and index.
}

type detail struct {
	id      string
	members wire.Merger
	seal    []byte // Its signature, or its encrypted data. No text comes after that.
}

func (j *detailJoiner) add(fragment rawjson.Object) {
	index := scalar(fragment.Get("index"))
	key := fragment.Text("type") + " " + index
	block := j.byIndex[key]
	// Without an index, only neighbours belong together.
	if block == nil || !block.takes(fragment) || index == "" && block != j.blocks[len(j.blocks)-1] {
		block = j.open(key)
	}
	block.id = cmp.Or(block.id, fragment.Text("id"))
	if seal := sealIn(fragment); seal != "" && seal == string(block.seal) {
		fragment = fragment.Without("signature", "data") // It is repeated.
	} else {
		block.seal = append(block.seal, seal...)
	}
	block.members.Add(fragment)
}

func (j *detailJoiner) open(key string) *detail {
	if j.byIndex == nil {
		j.byIndex = map[string]*detail{}
	}
	block := new(detail)
	j.blocks, j.byIndex[key] = append(j.blocks, block), block
	return block
}

// takes reports whether a fragment of the block's type and index is more of it. Some models give every block index 0.
func (d *detail) takes(fragment rawjson.Object) bool {
	if !agree(d.id, fragment.Text("id")) {
		return false
	}
	switch seal := sealIn(fragment); {
	case len(d.seal) == 0 || seal == string(d.seal):
		return true
	case fragment.Text("text") != "" || fragment.Text("summary") != "":
		return false
	default:
		return seal == "" || !wire.IsPadded(d.seal)
	}
}

func sealIn(fragment rawjson.Object) string {
	return cmp.Or(fragment.Text("signature"), fragment.Text("data"))
}

// list returns the joined blocks, or nil.
func (j *detailJoiner) list() rawjson.Value {
	blocks := make([]provider.Fields, len(j.blocks))
	for i, block := range j.blocks {
		blocks[i] = provider.Fields(block.members.Object())
	}
	return provider.List(slices.DeleteFunc(blocks, func(block provider.Fields) bool { return len(block) == 0 }))
}
