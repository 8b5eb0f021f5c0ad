// Package responses_test tests /v1/responses over plain HTTP.
package responses_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
)

func TestMain(m *testing.M) { outside.MainUnlessShort(m) }

const (
	getTicket   = "helpdesk__get_ticket"
	closeTicket = "helpdesk__close_ticket"
	ticket      = `{"id":"SUP-4412"}`
	owner       = "Priya owns it, and it is due on Friday."
	closed      = "The ticket is now closed."
	question    = "Look into SUP-4412."
)

type object = rig.Object

var (
	never   = object{"require_approval": "never"}
	weather = object{"type": "function", "name": "get_weather", "parameters": object{"type": "object", "properties": object{"city": object{"type": "string"}}}}
)

// A world is a gateway and a helpdesk.
type world struct {
	*rig.Rig
	desk *rig.Server
}

func newWorld(t *testing.T, plays ...rig.Say) world {
	t.Helper()
	r := rig.New(t)
	r.Model.Plays(plays...)
	return world{r, r.NewServer("helpdesk", rig.ServerOptions{}, rig.Helpdesk()...)}
}

func bothWays(t *testing.T, test func(t *testing.T, mode object)) {
	t.Helper()
	t.Parallel()
	for name, stream := range map[string]bool{"whole": false, "streamed": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, object{"stream": stream})
		})
	}
}

func mcp(s *rig.Server, more ...object) object {
	return object{"type": "mcp", "server_label": s.Name, "server_url": s.URL}.With(more...)
}

func ask(tools ...object) object {
	return object{"model": rig.ModelName, "input": question, "tools": tools}
}

func approve(id string, yes bool) object {
	return object{"type": "mcp_approval_response", "approval_request_id": id, "approve": yes}
}

func result(callID, output string) object {
	return object{"type": "function_call_output", "call_id": callID, "output": output}
}

// after returns the members with which a request goes on from a stored response.
func after(previous *reply, input ...object) object {
	return object{"previous_response_id": previous.ID, "input": input}
}

// resend returns a request with a response's output, and further items, added to its input.
func resend(request object, previous *reply, more ...object) object {
	input, isList := request["input"].([]object)
	if !isList {
		input = []object{rig.User(question)}
	}
	return request.With(object{"input": slices.Concat(input, previous.items(), more)})
}

// A reply is a response, or an error. A stream's is that of its last event.
type reply struct {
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
	Type, ID, Status, Name, Arguments, Output, Outcome, Approver string

	Server      string   `json:"server_label"`
	CallID      string   `json:"call_id"`
	AskedAs     string   `json:"approval_request_id"`
	ApprovalID  string   `json:"approval_id"`
	ReasonCodes []string `json:"reason_codes"`
	Error       json.RawMessage
	Tools       []struct{ Name string }

	Content, Summary []struct{ Text, Refusal string }
}

func (w world) respond(request object, headers ...string) *reply {
	w.T.Helper()
	return w.read(w.Do(http.MethodPost, "/v1/responses", w.App.Secret, request.JSON(), headers...))
}

func (w world) stored(method, id string, headers ...string) *reply {
	w.T.Helper()
	return w.read(w.Do(method, "/v1/responses/"+id, w.App.Secret, nil, headers...))
}

func (w world) read(answer *rig.Reply) *reply {
	w.T.Helper()
	r := &reply{Reply: answer, t: w.T, raw: json.RawMessage(answer.Body)}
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
func (r *reply) is(lines ...string) *reply {
	r.t.Helper()
	r.OK()
	if rig.Equal(r.t, "the output", r.lines(), lines); r.t.Failed() {
		r.t.FailNow()
	}
	return r
}

func (r *reply) lines() []string {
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

func (r *reply) last() item { return r.Output[len(r.Output)-1] }

// items returns the output as a client would send it back.
func (r *reply) items() []object {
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
