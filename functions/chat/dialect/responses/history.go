package responses

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// Limits on what one request can bring in from stored responses.
const (
	maxHistoryBytes = 16 << 20
	maxReferenced   = 500 // Responses.
)

// A History is the items of a conversation, in runs: each request's input, and each response's output.
type History [][]rawjson.Value

// Referenced returns the ids of the responses whose items the input has by reference.
func (r *Request) Referenced() ([]string, error) {
	var list []string
	for _, raw := range r.input {
		if id, isReference := reference(raw); isReference {
			if response, _ := parseItemID(id); response != "" && !slices.Contains(list, response) {
				list = append(list, response)
			}
		}
		if len(list) > maxReferenced {
			return nil, api.Invalid("input", "input refers to the items of more responses than the limit of %d. Use previous_response_id.", maxReferenced)
		}
	}
	return list, nil
}

func reference(raw rawjson.Value) (id string, is bool) {
	item, _ := rawjson.Members(raw)
	kind := item.Text("type")
	return item.Text("id"), kind == "item_reference" || kind == "" && item.Get("role") == nil && item.Get("id") != nil
}

// SetHistory sets the request's Messages, from the history of the previous
// response and the input. Outputs are those of the Referenced responses that exist.
func (r *Request) SetHistory(earlier History, outputs map[string][]rawjson.Value) error {
	r.history = append(slices.Clip(earlier), slices.Clone(r.input))
	input, size := r.history[len(earlier)], 0
	for i, raw := range input {
		if id, isReference := reference(raw); isReference {
			if input[i] = resolve(id, outputs); input[i] == nil {
				at := fmt.Sprintf("input[%d].id", i)
				return api.Errorf(http.StatusNotFound, "item_not_found", "%s is not an item of a response that is stored for this key and end user. Send the item itself.", at).About(at)
			}
		}
	}
	for _, run := range r.history {
		for _, raw := range run {
			size += len(raw)
		}
	}
	if size > maxHistoryBytes {
		return api.Errorf(http.StatusBadRequest, "context_length_exceeded",
			"The conversation, with its stored part, is past the limit of %d MB. Send a shorter history in input.", maxHistoryBytes>>20).About("input")
	}
	t := transcript{
		passer: r.passer, calls: map[string]*conv.Call{}, answered: map[string]bool{}, listed: map[string]string{},
	}
	for _, run := range r.history {
		t.open = false
		for i, raw := range run {
			if err := t.add(raw, fmt.Sprintf("input[%d]", i)); err != nil {
				return err
			}
		}
	}
	if len(t.messages) == 0 {
		return api.Invalid("input", "input must hold at least one message.")
	}
	r.Messages, r.listed, r.Native.Refusal = t.messages, t.listed, t.refusal
	if len(r.preamble) > 0 {
		preamble := []conv.Block{conv.Text(strings.Join(r.preamble, "\n\n"))}
		r.Messages = slices.Insert(r.Messages, 0, conv.Message{Role: conv.System, Blocks: preamble, Composed: true})
	}
	return nil
}

func resolve(id string, outputs map[string][]rawjson.Value) rawjson.Value {
	if response, index := parseItemID(id); index < len(outputs[response]) {
		return outputs[response][index]
	}
	if strings.HasPrefix(id, "call_") { // An approval request, of which only the id is ever read.
		return encode(approvalRequest{Type: "mcp_approval_request", ID: id})
	}
	return nil
}
