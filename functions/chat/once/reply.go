package once

import (
	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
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
	Calls   []conv.ServerCall `json:"calls"`
	Usage   conv.Usage        `json:"usage"`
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

// Failed returns the reply of a request that failed, as its caller was told.
func Failed(shown *api.Error, failure *conv.Failure) Reply {
	return Reply{Error: &storedError{shown.Status, shown.Code, shown.Message, failure.Calls, failure.Usage}}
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

// Emit gives the reply: it emits its events, or returns its error.
func (r *Reply) Emit(emit func(conv.Event)) error {
	if e := r.Error; e != nil {
		return &conv.Failure{Err: api.Errorf(e.Status, e.Code, "%s", e.Message), Calls: e.Calls, Usage: e.Usage}
	}
	for _, event := range r.Events {
		emit(event)
	}
	return nil
}
