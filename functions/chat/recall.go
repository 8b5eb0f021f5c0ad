package chat

import (
	"context"

	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/memory"
	"toolgate/functions/chat/once"
	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/table"
)

// A recalled request has its whole history, and the conversation that it goes on from.
type recalled struct {
	*authorized
	answers    *loop.Answers // What the end of its history says to a pause.
	pauseEntry *once.Entry   // Nil if it answers none.

	found   memory.Found
	threads map[string]*conversation.Thread // By id. They are read only if a pointer leads to one.

	// itemSources has the sources of the calls among the items of stored responses, by the id of the call.
	itemSources map[string]*gate.Source
	// earlierInstructions are those of the responses that lead to previous_response_id, each once.
	earlierInstructions []string
}

// recall reads what a request's history points to. That is one round trip, and none for a first turn.
func (s *service) recall(ctx context.Context, a *authorized) (*recalled, error) {
	if a.responses != nil {
		return s.recallResponses(ctx, a)
	}
	r := &recalled{authorized: a, answers: a.answers, pauseEntry: a.pauseEntry}
	if a.search != nil {
		r.found = a.search.Choose(a.targets)
	}
	if r.found.Pointer == nil {
		return r, nil
	}
	return r, s.readThreads(ctx, r, r.found.Pointer)
}

// readThreads reads the conversations that pointers lead to, but for those that the request has read already.
func (s *service) readThreads(ctx context.Context, r *recalled, pointers ...*memory.Pointer) error {
	extents := map[string]conversation.Extent{}
	for _, p := range pointers {
		if r.threads[p.Conversation] != nil {
			continue
		}
		extent, seen := extents[p.Conversation]
		// Results that one of the pointers has shed may still be needed for another.
		if !seen || p.ShedThrough < extent.FullsAfter {
			extent.FullsAfter = p.ShedThrough
		}
		extent.Large = extent.Large || p.Large
		extents[p.Conversation] = extent
	}
	var b table.Batch
	var wanted []conversation.WantedThread
	for id, extent := range extents {
		wanted = append(wanted, conversation.WantThread(&b, r.caller.Org.ID, id, extent))
	}
	if err := s.Store.Read(ctx, &b); err != nil {
		return err
	}
	if r.threads == nil {
		r.threads = map[string]*conversation.Thread{}
	}
	for _, w := range wanted {
		thread := w.Thread(s.Store, r.caller.Org.Settings.ConversationRetention())
		r.threads[thread.ID] = thread
	}
	return nil
}

// requireNamed refuses to go on from a part if the request names another conversation than the part's.
// Its calls would be recorded in the one and its turn stored in the other, where an erasure would miss it.
func (a *authorized) requireNamed(ref conversation.PartRef) error {
	if a.named.ID == "" || a.named.ID == ref.Conversation {
		return nil
	}
	return api.Invalid("Toolgate-Conversation", "The response or pause that this request goes on from is not in "+
		"the conversation that Toolgate-Conversation names. Send the header that its own request had, or none.")
}

// A place is where in a conversation a request goes on from.
type place struct {
	conversationID string
	thread         *conversation.Thread // Nil if it has no parts yet.
	path           memory.Path
}

// placeAt returns the place of a part, and whether that part still exists.
func (s *service) placeAt(ctx context.Context, r *recalled, ref conversation.PartRef) (place, bool, error) {
	if err := s.readThreads(ctx, r, &memory.Pointer{PartRef: ref}); err != nil {
		return place{}, false, err
	}
	thread := r.threads[ref.Conversation]
	path, err := memory.ReadPath(ctx, thread, ref.Part)
	return place{ref.Conversation, thread, path}, len(path) > 0, err
}

// placeFound returns the place that the request's history leads to. If there is none,
// that is the start of the conversation that the request names, or of a new one.
func (s *service) placeFound(ctx context.Context, r *recalled) (place, error) {
	if found := r.found.Pointer; found != nil {
		if found.Open && r.responses == nil {
			if at, ours, err := s.placeAfterPause(ctx, r, found.PartRef); ours || err != nil {
				return at, err
			}
		}
		if at, exists, err := s.placeAt(ctx, r, found.PartRef); exists || err != nil {
			return at, err
		}
	}
	if r.named.ID != "" {
		return place{conversationID: r.named.ID}, nil
	}
	return place{conversationID: conversation.New().ID}, nil
}

// placeAfterPause returns the end of a pause's turn, for an app that keeps the pause's id and none from after it.
// The rest of the turn may have used further credentials, so it also reports whether the request has those.
func (s *service) placeAfterPause(ctx context.Context, r *recalled, pause conversation.PartRef) (place, bool, error) {
	last, err := memory.EndOfTurn(ctx, r.threads[pause.Conversation], pause.Part)
	if err != nil || last == pause.Part {
		return place{}, false, err
	}
	at, _, err := s.placeAt(ctx, r, conversation.PartRef{Conversation: pause.Conversation, Part: last})
	return at, !memory.UsedByAnother(at.path.Last().Servers, r.targets, r.EndUser), err
}
