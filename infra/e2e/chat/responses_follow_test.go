package chat_test

import (
	"encoding/json"
	"strings"

	"toolgate/infra/e2e/rig"
)

type event struct {
	Type     string
	Sequence *int `json:"sequence_number"`
	Response json.RawMessage
	Index    int    `json:"output_index"`
	ItemID   string `json:"item_id"`
	Item     json.RawMessage
	Error    *rig.Error

	Delta, Text, Refusal, Arguments, Input string
}

// follow reads a stream as a strict client would. Events are numbered and named, items come one at
// a time, their deltas add up to them, and the last event's response has exactly those items.
func (r *responsesReply) follow() {
	r.t.Helper()
	var items []string
	var open *item
	var pieces strings.Builder
	r.raw = nil
	for frame := range strings.SplitSeq(strings.TrimSuffix(r.Body, "\n\n"), "\n\n") {
		if strings.HasPrefix(frame, ":") {
			continue
		}
		name, data, _ := strings.Cut(strings.TrimPrefix(frame, "event: "), "\ndata: ")
		e := decode[event](r.t, []byte(data))
		if e.Type != name || e.Sequence == nil || *e.Sequence != len(r.events) || r.raw != nil || len(r.events) == 0 && name != "response.created" && name != "error" {
			r.t.Fatalf("event %d is misnamed, misnumbered or misplaced: %s", len(r.events), frame)
		}
		r.events = append(r.events, name)
		switch {
		case name == "error":
			r.Error = e.Error
		case name == "response.created", name == "response.in_progress":
			rig.Contains(r.t, name, string(e.Response), `"status":"in_progress"`, `"output":[]`)
		case e.Response != nil:
			r.raw = e.Response
			rig.Contains(r.t, name, string(r.raw), `"status":"`+strings.TrimPrefix(name, "response.")+`"`, `"output":[`+strings.Join(items, ",")+`]`)
		case e.Index != len(items), (open == nil) != (name == "response.output_item.added"):
			r.t.Fatalf("an event is not about the open item: %s", frame)
		case open == nil:
			open = new(decode[item](r.t, e.Item))
			pieces.WriteString(open.Arguments)
		case name == "response.output_item.done":
			whole := decode[item](r.t, e.Item)
			text := whole.Arguments + whole.Input
			for _, part := range append(whole.Content, whole.Summary...) {
				text += part.Text + part.Refusal
			}
			rig.Equal(r.t, "an item's id and deltas", []string{open.ID, pieces.String()}, []string{whole.ID, text})
			items, open = append(items, string(e.Item)), nil
			pieces.Reset()
		case e.ItemID != open.ID:
			r.t.Fatalf("an event has another item's id: %s", frame)
		case strings.HasSuffix(name, ".done") && !strings.HasSuffix(name, "part.done"):
			rig.Equal(r.t, name, e.Text+e.Refusal+e.Arguments+e.Input, pieces.String())
		default:
			pieces.WriteString(e.Delta)
		}
	}
	if open != nil || r.raw == nil && r.Error == nil {
		r.t.Fatalf("the stream has no end: %.2000s", r.Body)
	}
}
