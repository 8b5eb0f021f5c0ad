package once

import (
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/gate"
)

// joinBelow is the length up to which stored text deltas are joined.
const joinBelow = 4 << 10

// A Reply is what the holder of some work answered, in a form that any dialect can write.
type Reply struct {
	Events []conv.Event `json:"events,omitempty"`
	Error  *storedError `json:"error,omitzero"`
}

type storedError struct {
	Status  int               `json:"status"`
	Code    string            `json:"code"`
	Message string            `json:"message"`
	Param   *string           `json:"param,omitzero"`
	Calls   []conv.ServerCall `json:"calls"`
	Usage   conv.Usage        `json:"usage"`

	ConnectURL  string `json:"connect_url,omitzero"`
	ServerAsked bool   `json:"server_asked,omitzero"`
}

// Add appends an event. It joins plain text to the text before it, so that a stream is not stored token by token.
func (r *Reply) Add(e conv.Event) {
	if len(r.Events) > 0 && e.Delta.Plain() {
		last := &r.Events[len(r.Events)-1]
		if last.Delta.Plain() && len(last.Delta.Text) < joinBelow {
			last.Delta = &conv.Delta{Text: last.Delta.Text + e.Delta.Text}
			return
		}
	}
	r.Events = append(r.Events, e)
}

// Failed returns the reply so far, ended by an error as its caller was told it.
func (r *Reply) Failed(shown *api.Error, failure *conv.Failure) *Reply {
	return &Reply{
		Events: r.Events,
		Error: &storedError{
			Status: shown.Status, Code: shown.Code, Message: shown.Message, Param: shown.Param,
			ConnectURL: shown.ConnectURL, Calls: failure.Calls, Usage: failure.Usage, ServerAsked: failure.ServerAsked,
		},
	}
}

// Failure returns the error that ended the reply, or nil.
func (r *Reply) Failure() *api.Error {
	if r.Error == nil {
		return nil
	}
	failure := api.Errorf(r.Error.Status, r.Error.Code, "%s", r.Error.Message)
	failure.Param, failure.ConnectURL = r.Error.Param, r.Error.ConnectURL
	return failure
}

// WithoutResults returns a copy of the reply with a note in place of each result that came from a server.
func (r *Reply) WithoutResults() *Reply {
	outline := &Reply{Events: slices.Clone(r.Events)}
	for i, event := range outline.Events {
		if event.ServerCall != nil {
			outline.Events[i].ServerCall = &conv.WithoutResults([]conv.ServerCall{*event.ServerCall})[0]
		}
	}
	if r.Error != nil {
		outline.Error = new(*r.Error)
		outline.Error.Calls = conv.WithoutResults(r.Error.Calls)
	}
	return outline
}

// Calls returns the server calls that the reply reports, in place.
func (r *Reply) Calls() []*conv.ServerCall {
	var calls []*conv.ServerCall
	if r.Error != nil {
		for i := range r.Error.Calls {
			calls = append(calls, &r.Error.Calls[i])
		}
	}
	for _, event := range r.Events {
		if event.ServerCall != nil {
			calls = append(calls, event.ServerCall)
		}
	}
	return calls
}

// Sources returns where the results and the servers' questions in the reply came from. Some may be nil.
func (r *Reply) Sources() []*gate.Source {
	var sources []*gate.Source
	for _, call := range r.Calls() {
		sources = append(sources, call.Source)
	}
	for _, event := range r.Events {
		if event.End == nil {
			continue
		}
		for _, call := range event.End.Calls {
			if call.Elicitation != nil {
				sources = append(sources, call.Elicitation.Source)
			}
		}
	}
	return sources
}

// Emit gives the reply: it emits its events, or returns its error.
func (r *Reply) Emit(emit func(conv.Event)) error {
	if e := r.Error; e != nil {
		return &conv.Failure{Err: r.Failure(), Calls: e.Calls, Usage: e.Usage, ServerAsked: e.ServerAsked}
	}
	for _, event := range r.Events {
		emit(event)
	}
	return nil
}
