package responses

import (
	"cmp"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// A builder makes a response from a reply's events. The same events always make the same response.
type builder struct {
	echo   echo
	store  bool
	listed map[string]string // By server, the digest of the last listing in the request's history.
	stream func(event)       // Gets each step, if it is set.

	start    *conv.Start
	response *response // Nil until there is something to say, so that an early error keeps its HTTP status.
	output   output
}

func (b *builder) add(e conv.Event) {
	if e.Start != nil {
		b.start = e.Start
		return
	}
	b.begin()
	switch {
	case e.Delta != nil:
		b.output.delta(e.Delta)
	case e.ServerCall != nil:
		b.output.serverCall(*e.ServerCall)
	default:
		b.end(e.End)
	}
}

func (b *builder) send(e event) {
	if b.stream != nil {
		b.stream(e)
	}
}

func (b *builder) begin() {
	if b.response != nil {
		return
	}
	b.response = &response{
		ID: idPrefix + b.start.ID, Object: "response", CreatedAt: b.start.Created.Unix(), Model: b.start.Model,
		Status: inProgress, Store: b.store, echo: b.echo,
	}
	b.response.Truncation = cmp.Or(b.echo.Truncation, "disabled")
	if b.stream != nil {
		empty := encode(b.response)
		b.send(event{Type: "response.created", Response: empty})
		b.send(event{Type: "response.in_progress", Response: empty})
	}
	b.output = output{responseID: b.start.ID, send: b.send}
	for _, listing := range b.start.Listings {
		if !isKnown(listing, b.listed[listing.Server]) {
			b.output.listing(listing)
		}
	}
}

// whyIncomplete returns nil for an answer that the model finished. A provider's own reason keeps its name.
func whyIncomplete(finish conv.Finish) *reason {
	switch finish {
	case "", conv.Stop, conv.Calls, conv.Paused:
		return nil
	case conv.Length:
		return &reason{"max_output_tokens"}
	default:
		return &reason{string(finish)}
	}
}

func (b *builder) end(end *conv.End) {
	r := b.response
	r.Status = completed
	r.Usage = usageOf(end.Usage)
	r.Warnings = end.Warnings
	r.Store = r.Store && !end.NotStored
	if about := end.Native.In(conv.Responses); about != nil {
		r.Others = about.JSON()
	}
	r.Incomplete = whyIncomplete(end.Finish)
	if r.Incomplete != nil {
		r.Status = incomplete
	}
	b.output.end(r.Status)
	for _, call := range end.Calls {
		b.output.question(call)
	}
}

// fail ends a reply that has started as a failed response.
func (b *builder) fail(failure *api.Error, used *usage) {
	b.begin()
	b.output.end(incomplete)
	b.response.Status = failed
	b.response.Error = failure
	b.response.Usage = used
}

func (b *builder) body() rawjson.Value {
	b.response.Output = b.output.items
	return encode(b.response)
}
