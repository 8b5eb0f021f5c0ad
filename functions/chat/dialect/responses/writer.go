package responses

import (
	"net/http"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/conversation"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

// A Finished response is about to be given to its caller.
type Finished struct {
	ID       string
	Body     rawjson.Value
	Failed   bool
	Calls    []conv.ServerCall
	Exposure conversation.Exposure
}

// Output returns the items of a Finished response's body.
func Output(body rawjson.Value) []rawjson.Value {
	members, _ := rawjson.Members(body)
	items, _ := rawjson.Elements(members.Get("output"))
	return items
}

// Calls returns the MCP calls in a Finished response's body.
func Calls(body rawjson.Value) []*conv.ServerCall {
	var calls []*conv.ServerCall
	for _, raw := range Output(body) {
		if item, _ := rawjson.Members(raw); item.Text("type") == "mcp_call" {
			calls = append(calls, readCall(item))
		}
	}
	return calls
}

// A Writer turns a reply's events into a response. A stream also gets each step of that.
type Writer struct {
	dialect.Outlet
	request  *Request
	keep     func(Finished) error
	sequence int

	start    *conv.Start
	response *response // Nil until there is something to say, so that an early error keeps its HTTP status.
	output   output
	calls    []conv.ServerCall
}

// NewWriter returns a Writer, which has keep store the response before its end is sent. Call Close before the handler returns.
func NewWriter(w http.ResponseWriter, r *http.Request, request *Request, keepAlive time.Duration, keep func(Finished) error) *Writer {
	out := &Writer{Outlet: dialect.Outlet{Out: w, In: r}, request: request, keep: keep}
	if request.Stream {
		out.Stream = web.NewEventStream(w, keepAlive)
	}
	return out
}

// Emit adds an event to the response.
func (w *Writer) Emit(e conv.Event) {
	if e.Start != nil {
		w.start = e.Start
		return
	}
	w.begin()
	switch {
	case e.Delta != nil:
		w.output.delta(e.Delta)
	case e.ServerCall != nil:
		w.calls = append(w.calls, *e.ServerCall)
		w.output.serverCall(*e.ServerCall)
	default:
		w.end(e.End)
	}
}

func (w *Writer) send(e event) {
	if w.Stream != nil {
		e.Sequence = w.sequence
		w.sequence++
		web.SendNamed(w.Stream, e.Type, e)
	}
}

func (w *Writer) begin() {
	if w.response != nil {
		return
	}
	w.response = &response{
		ID: idPrefix + w.start.ID, Object: "response", CreatedAt: w.start.Created.Unix(), Model: w.start.Model,
		Status: inProgress, Store: w.request.Store, Truncation: "disabled", echo: w.request.echo,
	}
	if w.Stream != nil {
		empty := encode(w.response)
		w.send(event{Type: "response.created", Response: empty})
		w.send(event{Type: "response.in_progress", Response: empty})
	}
	w.output = output{responseID: w.start.ID, send: w.send}
	for _, listing := range w.start.Listings {
		w.output.listing(listing, w.request.listed[listing.Server])
	}
}

var cutShort = map[conv.Finish]*reason{conv.Length: {"max_output_tokens"}, conv.Filtered: {"content_filter"}}

func (w *Writer) end(end *conv.End) {
	r := w.response
	r.Status, r.Usage, r.Warnings = completed, usageOf(end.Usage), end.Warnings
	if r.Incomplete = cutShort[end.Finish]; r.Incomplete != nil {
		r.Status = incomplete
	}
	w.output.end(r.Status)
	for _, call := range end.Calls {
		w.output.question(call)
	}
	if body := w.finish(end.Exposure); w.Stream == nil {
		web.WriteJSON(w.Out, http.StatusOK, body)
	} else {
		w.send(event{Type: "response." + r.Status, Response: body})
	}
}

// finish stores the response, and returns it. Its tools have run, so the caller gets it even if it cannot be stored.
func (w *Writer) finish(exposure conversation.Exposure) rawjson.Value {
	r := w.response
	r.Output = w.output.items
	body := encode(r)
	if !r.Store || w.keep(Finished{r.ID, body, r.Status == failed, w.calls, exposure}) == nil {
		return body
	}
	r.Store, r.Warnings = false, append(r.Warnings, conv.Warning{
		Code: "response_not_stored", Message: "The response could not be stored. To go on from it, send its output back in input instead of using previous_response_id.",
	})
	return encode(r)
}

// Fail ends the reply with an error: as its status if nothing has been sent,
// and otherwise as an error event, on which SDKs throw, and a failed response.
func (w *Writer) Fail(err error) {
	fault := dialect.Explain(w.In.Context(), err, true, usageOf)
	reword(fault.Error)
	if dialect.Refuse(w.Outlet, fault.Error, map[string]failure{"error": fault}) {
		return
	}
	var body rawjson.Value
	if w.start != nil {
		w.begin()
		w.output.end(incomplete)
		w.response.Status, w.response.Error, w.response.Usage = failed, fault.Error, fault.Usage
		body = w.finish(conversation.Exposure{})
	}
	web.SendNamed(w.Stream, "error", errorEvent{"error", w.sequence, fault.Code, fault.Message, fault.Param, fault})
	if w.sequence++; body != nil {
		w.send(event{Type: "response.failed", Response: body})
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
