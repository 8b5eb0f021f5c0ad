package chat_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

const (
	closed = "The ticket is now closed."
)

var (
	weather = object{"type": "function", "name": "get_weather", "parameters": object{"type": "object", "properties": object{"city": object{"type": "string"}}}}
)

// A responsesWorld is a gateway and a helpdesk.
type responsesWorld struct {
	*rig.Rig
	desk *rig.Server
}

func newResponsesWorld(t *testing.T, plays ...rig.Say) responsesWorld {
	t.Helper()
	r := rig.New(t)
	r.Model.Plays(plays...)
	return responsesWorld{r, r.NewServer("helpdesk", rig.ServerOptions{}, rig.Helpdesk()...)}
}

func mcpTool(s *rig.Server, more ...object) object {
	return object{"type": "mcp", "server_label": s.Name, "server_url": s.URL}.With(more...)
}

func askResponses(tools ...object) object {
	return object{"model": rig.ModelName, "input": question, "tools": tools}
}

func approve(id string, yes bool) object {
	return object{"type": "mcp_approval_response", "approval_request_id": id, "approve": yes}
}

func functionOutput(callID, output string) object {
	return object{"type": "function_call_output", "call_id": callID, "output": output}
}

// after returns the members with which a request goes on from a stored response.
func after(previous *responsesReply, input ...object) object {
	return object{"previous_response_id": previous.ID, "input": input}
}

// resend returns a request with a response's output, and further items, added to its input.
func resend(request object, previous *responsesReply, more ...object) object {
	input, isList := request["input"].([]object)
	if !isList {
		input = []object{rig.User(question)}
	}
	return request.With(object{"input": slices.Concat(input, previous.items(), more)})
}

// A responsesReply is a response, or an error. A stream's is that of its last event.
type responsesReply struct {
	*rig.Reply `json:"-"`
	t          testing.TB
	raw        json.RawMessage
	events     []string // Their types.

	ID         string                  `json:"id"`
	State      string                  `json:"status"`
	Store      bool                    `json:"store"`
	Output     []item                  `json:"output"`
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Warnings   []rig.Warning           `json:"warnings"`
	Usage      json.RawMessage         `json:"usage"`
}

type item struct {
	Type, ID, Status, Name, Arguments, Input, Output, Outcome, Approver string

	Server      string   `json:"server_label"`
	CallID      string   `json:"call_id"`
	AskedAs     string   `json:"approval_request_id"`
	ApprovalID  string   `json:"approval_id"`
	ReasonCodes []string `json:"reason_codes"`
	Error       json.RawMessage
	Tools       []struct{ Name string }

	Content, Summary []struct{ Text, Refusal string }
}

func (w responsesWorld) respond(request object, headers ...string) *responsesReply {
	w.T.Helper()
	return w.read(w.Do(http.MethodPost, "/v1/responses", w.App.Secret, request.JSON(), headers...))
}

func (w responsesWorld) stored(method, id string, headers ...string) *responsesReply {
	w.T.Helper()
	return w.read(w.Do(method, "/v1/responses/"+id, w.App.Secret, nil, headers...))
}

func (w responsesWorld) read(answer *rig.Reply) *responsesReply {
	w.T.Helper()
	r := &responsesReply{Reply: answer, t: w.T, raw: json.RawMessage(answer.Body)}
	if strings.HasPrefix(answer.Header.Get("Content-Type"), "text/event-stream") {
		r.follow()
	}
	if answer.Status == http.StatusOK && r.raw != nil {
		if err := json.Unmarshal(r.raw, r); err != nil {
			w.T.Errorf("%v: %.2000s", err, answer.Body)
		}
	}
	return r
}

// is ends the test unless the response has these items, each a line.
func (r *responsesReply) is(lines ...string) *responsesReply {
	r.t.Helper()
	r.OK()
	if rig.Equal(r.t, "the output", r.lines(), lines); r.t.Failed() {
		r.t.FailNow()
	}
	return r
}

func (r *responsesReply) lines() []string {
	var lines []string
	for _, it := range r.Output {
		words := []string{it.Type, it.Name, it.Outcome}
		for _, part := range slices.Concat(it.Content, it.Summary) {
			words = append(words, part.Text+part.Refusal)
		}
		lines = append(lines, strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " "))
	}
	return lines
}

func (r *responsesReply) last() item { return r.Output[len(r.Output)-1] }

// items returns the output as a client would send it back.
func (r *responsesReply) items() []object {
	return decode[struct{ Output []object }](r.t, r.raw).Output
}

func decode[T any](t testing.TB, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%v: %.2000s", err, data)
	}
	return value
}

const (
	listed     = "mcp_list_tools"
	read       = "mcp_call get_ticket ok"
	asksClose  = "mcp_approval_request close_ticket"
	didClose   = "mcp_call close_ticket ok"
	notClosed  = "mcp_call close_ticket denied"
	done       = "message Done."
	closeCall  = "close_ticket " + ticket
	callsLocal = "function_call get_weather"
)
