package responses

import (
	"net/http"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

// Output returns the items of a response's body.
func Output(body rawjson.Value) []rawjson.Value {
	members, _ := rawjson.MembersInPlace(body)
	items, _ := rawjson.Elements(members.Get("output"))
	return items
}

// Calls returns the MCP calls among items.
func Calls(items []rawjson.Value) []*conv.ServerCall {
	var calls []*conv.ServerCall
	for _, raw := range items {
		if item, _ := rawjson.MembersInPlace(raw); item.Text("type") == "mcp_call" {
			calls = append(calls, readCall(item))
		}
	}
	return calls
}

// A Writer turns a reply's events into a response. A stream also gets each step of that.
type Writer struct {
	dialect.Outlet
	request  *Request
	builder  builder
	sequence int
}

// NewWriter returns a Writer. Call Close before the handler returns.
func NewWriter(w http.ResponseWriter, r *http.Request, request *Request, keepAlive time.Duration) *Writer {
	out := &Writer{Outlet: dialect.Outlet{Out: w, In: r}, request: request}
	out.builder = builder{echo: request.echo, store: request.Store}
	if request.Stream {
		out.Stream = web.NewEventStream(w, keepAlive)
		out.builder.stream = out.send
	}
	return out
}

// Emit adds an event to the response.
func (w *Writer) Emit(e conv.Event) {
	if e.Start != nil {
		w.builder.listed = w.request.listed // The history is complete only now.
	}
	w.builder.add(e)
	switch {
	case e.End == nil:
	case w.Stream == nil:
		web.WriteJSON(w.Out, http.StatusOK, w.builder.body())
	default:
		w.send(event{Type: "response." + w.builder.response.Status, Response: w.builder.body()})
	}
}

func (w *Writer) send(e event) {
	e.Sequence = w.sequence
	w.sequence++
	web.SendNamed(w.Stream, e.Type, e)
}

// Fail ends the reply with an error: as its status if nothing has been sent,
// and otherwise as an error event, on which SDKs throw, and a failed response.
func (w *Writer) Fail(err error) {
	fault := dialect.Explain(w.In.Context(), err, true, usageOf)
	reword(fault.Error)
	if dialect.Refuse(w.Outlet, fault.Error, map[string]failure{"error": fault}) {
		return
	}
	started := w.builder.start != nil
	if started {
		w.builder.fail(fault.Error, fault.Usage)
	}
	web.SendNamed(w.Stream, "error", errorEvent{"error", w.sequence, fault.Code, fault.Message, fault.Param, fault})
	w.sequence++
	if started {
		w.send(event{Type: "response.failed", Response: w.builder.body()})
	}
}

type failure = dialect.Failure[usage]

// An errorEvent has the members of the SDKs' type, and the error member that their stream readers look for.
type errorEvent struct {
	Type     string  `json:"type"`
	Sequence int     `json:"sequence_number"`
	Code     string  `json:"code"`
	Message  string  `json:"message"`
	Param    *string `json:"param"`
	Error    failure `json:"error"`
}
