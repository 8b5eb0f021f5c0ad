package chat

import (
	"context"
	"net/http"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect/responses"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/memory"
	"toolgate/functions/chat/once"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// maxReferencedBytes bounds the reading of responses for their items.
const maxReferencedBytes = 64 << 20

// wantedResponses are the reads of the stored responses that a request names.
type wantedResponses struct {
	previous   *wantedResponse
	referenced []*wantedResponse // Those that its input has items of, in order.
}

func wantResponses(b *table.Batch, owner auth.Owner, request *responses.Request, referenced []string) *wantedResponses {
	w := new(wantedResponses)
	if request.Previous != "" {
		w.previous = wantResponse(b, owner, request.Previous)
	}
	for _, id := range referenced {
		w.referenced = append(w.referenced, wantResponse(b, owner, id))
	}
	return w
}

// recallResponses is recall for a request whose history is partly in stored responses.
//
// The key that stored a response can read it whole, so going on from one does not depend on the servers' credentials.
func (s *service) recallResponses(ctx context.Context, a *authorized) (*recalled, error) {
	if err := refuseSuspended(a.caller); err != nil {
		return nil, err
	}
	r := &recalled{authorized: a, itemSources: map[string]*gate.Source{}}
	named := a.responses.referenced
	if a.responses.previous != nil {
		named = append(slices.Clip(named), a.responses.previous)
	}
	var pointers []*memory.Pointer
	for _, wanted := range named {
		if pointer := wanted.pointer(); pointer != nil {
			pointers = append(pointers, pointer)
			r.found.Pointer = pointer
		}
	}
	if r.found.Pointer != nil {
		if err := r.requireNamed(r.found.Pointer.PartRef); err != nil {
			return nil, err
		}
	}
	if err := s.readThreads(ctx, r, pointers...); err != nil {
		return nil, err
	}

	items := &storedItems{service: s, recalled: r, outputs: map[string][]rawjson.Value{}}
	for _, wanted := range a.responses.referenced {
		if err := items.addReferenced(ctx, wanted); err != nil {
			return nil, err
		}
	}
	var history responses.History
	var err error
	if a.responses.previous != nil {
		if history, err = items.historyThrough(ctx, a.responses.previous); err != nil {
			return nil, err
		}
	}
	if err := a.dialect.SetHistory(history, items.outputs); err != nil {
		return nil, err
	}
	items.markSources(a.Messages)

	if r.answers, err = loop.ReadAnswers(a.Messages); err != nil || r.answers.Pause == "" {
		return r, err
	}
	var b table.Batch
	r.pauseEntry = once.Want(&b, a.owner(), once.Pause, r.answers.Pause)
	return r, s.Store.Read(ctx, &b)
}

// storedItems collects what a request takes from stored responses.
type storedItems struct {
	*service
	*recalled
	outputs map[string][]rawjson.Value // The items of each referenced response that exists.
	bytes   int                        // Of those.
}

// part returns a stored response's part, or nil. It notes where the results in that part came from.
func (s *storedItems) part(ctx context.Context, ref conversation.PartRef) (*memory.Part, error) {
	thread := s.threads[ref.Conversation]
	if !thread.Has(ref.Part) {
		return nil, nil
	}
	part, err := memory.ReadPart(ctx, thread, ref.Part)
	if err != nil || part.Response == nil {
		return nil, err
	}
	for _, call := range part.Reply.Calls() {
		s.itemSources[call.ID] = call.Source
	}
	for id, source := range part.Response.Sources {
		s.itemSources[id] = source
	}
	return part, nil
}

func outputOf(part *memory.Part) []rawjson.Value {
	return responses.Output(part.Response.Body(part.Reply.Events, nil))
}

// expose adds what a stored response had read to what the request's model has.
func (s *storedItems) expose(exposure conversation.Exposure) {
	s.found.Exposure = s.found.Exposure.Plus(exposure)
}

func (s *storedItems) addReferenced(ctx context.Context, wanted *wantedResponse) error {
	var output []rawjson.Value
	if pointer := wanted.pointer(); pointer != nil {
		part, err := s.part(ctx, pointer.PartRef)
		if part == nil || part.Reply.Error != nil {
			return err
		}
		output = outputOf(part)
		s.expose(part.Exposure)
	} else if record, found := wanted.format1.Record(); found && !record.Failed {
		body, err := wanted.format1.Body(ctx, s.Store)
		if err != nil {
			return err
		}
		output = responses.Output(body)
		s.expose(record.Exposure)
		if err := s.noteFormat1Sources(ctx, s.caller, s.itemSources, record, output); err != nil {
			return err
		}
	}
	for _, item := range output {
		s.bytes += len(item)
	}
	if s.bytes > maxReferencedBytes {
		return api.Invalid("input",
			"The responses that input refers to are together past the limit of %d MB. Use previous_response_id.",
			maxReferencedBytes>>20)
	}
	s.outputs[wanted.id] = output
	return nil
}

func errPreviousNotFound() error {
	return api.Errorf(http.StatusNotFound, "previous_response_not_found",
		"previous_response_id is not a response that is stored for this key and end user. "+
			"It may have expired, or have had store set to false.").About("previous_response_id")
}

func errPreviousFailed() error {
	return api.Invalid("previous_response_id",
		"previous_response_id is a response that failed. Go on from the one before it.")
}

// historyThrough returns the items up to the end of a response.
func (s *storedItems) historyThrough(ctx context.Context, wanted *wantedResponse) (responses.History, error) {
	pointer := wanted.pointer()
	if pointer == nil {
		return s.format1HistoryThrough(ctx, wanted)
	}
	var newestFirst []responses.History
	for ref := pointer.PartRef; ref.Part != ""; {
		part, err := s.part(ctx, ref)
		switch {
		case err != nil:
			return nil, err
		case part == nil:
			return nil, errPreviousNotFound()
		case part.Reply.Error != nil:
			return nil, errPreviousFailed()
		}
		newestFirst = append(newestFirst, append(slices.Clip(part.Response.Input), outputOf(part)))
		if text := part.Response.Instructions(); text != "" && !slices.Contains(s.earlierInstructions, text) {
			s.earlierInstructions = append(s.earlierInstructions, text)
		}
		ref.Part = part.Response.Base
	}
	slices.Reverse(newestFirst)
	return slices.Concat(newestFirst...), nil
}

func (s *storedItems) format1HistoryThrough(ctx context.Context, wanted *wantedResponse) (responses.History, error) {
	record, found := wanted.format1.Record()
	if !found {
		return nil, errPreviousNotFound()
	}
	if record.Failed {
		return nil, errPreviousFailed()
	}
	history, err := wanted.format1.History(ctx, s.Store)
	if err != nil {
		return nil, err
	}
	body, err := wanted.format1.Body(ctx, s.Store)
	if err != nil {
		return nil, err
	}
	history = append(history, responses.Output(body))
	s.expose(record.Exposure)
	return history, s.noteFormat1Sources(ctx, s.caller, s.itemSources, record, slices.Concat(history...))
}

// markSources gives each call in the history that came from storage its source, so that the gate is asked about it.
func (s *storedItems) markSources(messages []conv.Message) {
	for _, m := range messages {
		for _, block := range m.Blocks {
			if block.Echo != nil {
				block.Echo.Source = s.itemSources[block.Echo.ID]
			}
		}
	}
}
