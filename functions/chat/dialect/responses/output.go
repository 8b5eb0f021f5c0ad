package responses

import (
	"fmt"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
)

// An event is any event of a stream. Its Type says which members it has.
type event struct {
	Type     string        `json:"type"`
	Sequence int           `json:"sequence_number"`
	Response rawjson.Value `json:"response,omitzero"`

	OutputIndex     *int          `json:"output_index,omitzero"`
	ItemID          string        `json:"item_id,omitzero"`
	ContentIndex    *int          `json:"content_index,omitzero"`
	SummaryIndex    *int          `json:"summary_index,omitzero"`
	AnnotationIndex *int          `json:"annotation_index,omitzero"`
	Item            rawjson.Value `json:"item,omitzero"`
	Part            *part         `json:"part,omitzero"`
	Annotation      rawjson.Value `json:"annotation,omitzero"`

	Delta     *string         `json:"delta,omitzero"`
	Text      *string         `json:"text,omitzero"`
	Refusal   *string         `json:"refusal,omitzero"`
	Name      string          `json:"name,omitzero"`
	Arguments *string         `json:"arguments,omitzero"`
	Input     *string         `json:"input,omitzero"`
	Logprobs  []rawjson.Value `json:"logprobs,omitzero"`
}

// none is an empty list that is written out.
var none = []rawjson.Value{}

// An output builds a response's items, one at a time, and tells each step as an event.
type output struct {
	responseID string // Without its prefix.
	send       func(event)
	items      []rawjson.Value // Those that are done.

	id          string // Of the item that is being built.
	growing     string // The type of its part, while deltas may add to it.
	phase       string // Of a message.
	text        strings.Builder
	annotations []rawjson.Value
}

// begin ends any item that is growing, and returns the next one's id.
func (o *output) begin(prefix string) string {
	o.end(completed)
	o.id = fmt.Sprintf("%s_%s_%d", prefix, o.responseID, len(o.items))
	return o.id
}

func (o *output) added(item rawjson.Value) {
	o.send(event{Type: "response.output_item.added", OutputIndex: new(len(o.items)), Item: item})
}

func (o *output) done(item rawjson.Value) {
	o.send(event{Type: "response.output_item.done", OutputIndex: new(len(o.items)), Item: item})
	o.items, o.growing, o.annotations = append(o.items, item), "", nil
	o.text.Reset()
}

// step sends an event about the item that is being built.
func (o *output) step(name string, e event) {
	e.Type, e.OutputIndex, e.ItemID = "response."+name, new(len(o.items)), o.id
	o.send(e)
}

func (o *output) delta(d *conv.Delta) {
	own := d.Native.In(conv.Responses)
	if d.Paragraph || own.Get("phase") != nil {
		o.end(completed)
	}
	if item := d.Block.In(conv.Responses); item != nil {
		o.providersItem(item)
	}
	if d.Thinking != nil {
		o.think(*d.Thinking)
	}
	if d.Text != "" {
		o.say("output_text", d.Text, own.Text("phase"))
	}
	native := wire.Members(d.Native)
	if refusal := native.Text("refusal"); refusal != "" {
		o.say("refusal", refusal, "")
	}
	citations, _ := rawjson.Elements(native.Get("annotations"))
	for _, raw := range citations {
		o.cite(raw)
	}
	annotations, _ := rawjson.Elements(own.Get("annotations"))
	for _, raw := range annotations {
		o.annotate(raw)
	}
}

func (o *output) say(kind, text, phase string) {
	if o.growing != kind {
		id := o.begin("msg")
		o.added(encode(message{Type: "message", ID: id, Status: inProgress, Role: conv.Assistant, Phase: phase}))
		o.growing, o.phase = kind, phase
		o.step("content_part.added", event{ContentIndex: new(0), Part: new(o.part())})
	}
	o.text.WriteString(text)
	o.step(kind+".delta", event{ContentIndex: new(0), Delta: &text, Logprobs: o.part().Logprobs})
}

// cite flattens a citation as Chat Completions has it.
func (o *output) cite(raw rawjson.Value) {
	annotation, _ := rawjson.Members(raw)
	if citation, is := rawjson.Members(annotation.Get("url_citation")); is {
		citation.Set("type", rawjson.String("url_citation"))
		o.annotate(citation.JSON())
	}
}

func (o *output) annotate(annotation rawjson.Value) {
	if o.growing == "output_text" {
		added := event{ContentIndex: new(0), AnnotationIndex: new(len(o.annotations)), Annotation: annotation}
		o.step("output_text.annotation.added", added)
		o.annotations = append(o.annotations, annotation)
	}
}

func (o *output) part() part {
	text := o.text.String()
	switch o.growing {
	case "refusal":
		return part{Type: o.growing, Refusal: &text}
	case "output_text":
		return part{Type: o.growing, Text: &text, Annotations: append(none, o.annotations...), Logprobs: none}
	}
	return part{Type: o.growing, Text: &text}
}

func (o *output) think(more conv.Thinking) {
	if more == (conv.Thinking{}) {
		return
	}
	if o.growing != "summary_text" || more.Redacted != "" {
		o.added(encode(reasoning{Type: "reasoning", ID: o.begin("rs")}))
		o.growing = "summary_text"
	}
	if more.Text != "" {
		if o.text.Len() == 0 {
			o.step("reasoning_summary_part.added", event{SummaryIndex: new(0), Part: new(o.part())})
		}
		o.text.WriteString(more.Text)
		o.step("reasoning_summary_text.delta", event{SummaryIndex: new(0), Delta: &more.Text})
	}
	if more.Signature != "" || more.Redacted != "" {
		more.Text = o.text.String()
		o.endThinking(seal(more))
	}
}

func (o *output) endThinking(sealed string) {
	item := reasoning{Type: "reasoning", ID: o.id, Encrypted: sealed}
	if whole := o.part(); o.text.Len() > 0 {
		o.step("reasoning_summary_text.done", event{SummaryIndex: new(0), Text: whole.Text})
		o.step("reasoning_summary_part.done", event{SummaryIndex: new(0), Part: &whole})
		item.Summary = []part{whole}
	}
	o.done(encode(item))
}

// end ends the item that is growing, if one is.
func (o *output) end(status string) {
	switch whole := o.part(); o.growing {
	case "":
	case "summary_text":
		o.endThinking("")
	default:
		o.step(o.growing+".done", event{ContentIndex: new(0), Text: whole.Text, Refusal: whole.Refusal, Logprobs: whole.Logprobs})
		o.step("content_part.done", event{ContentIndex: new(0), Part: &whole})
		o.done(encode(message{
			Type: "message", ID: o.id, Status: status, Role: conv.Assistant, Phase: o.phase, Content: []part{whole},
		}))
	}
}
