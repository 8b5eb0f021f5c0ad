package chat

import (
	"context"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect/responses"
	"toolgate/functions/chat/memory"
	"toolgate/functions/chat/once"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/table"
)

// showsHistory reports whether the model is shown the stored turns that the request goes on from.
func (r *request) showsHistory() bool { return !r.NoHistory || r.namesResponses() }

// keepsContent reports whether what the request says and reads may be kept for later turns.
func (r *request) keepsContent() bool { return !r.NoHistory && !r.NoStore }

// storesResponse reports whether the request's response can be read again, and gone on from by its id.
func (r *request) storesResponse() bool { return r.dialect != nil && r.keepsContent() }

// remembers reports whether the request is a turn of a conversation.
// A chat that involves no server hides nothing from its app, and leaves nothing behind.
func (w *work) remembers() bool {
	return len(w.targets) > 0 || len(w.path.Last().Servers) > 0 || w.storesResponse()
}

func (x *exchange) partRef() conversation.PartRef {
	return conversation.PartRef{Conversation: x.conversationID, Part: x.replyID}
}

// conversationRef returns the conversation as the gate knows it.
func (x *exchange) conversationRef() conversation.Ref {
	if x.named.ID != "" {
		return x.named
	}
	return conversation.Ref{ID: x.conversationID}
}

func (x *exchange) keeper() conversation.Keeper {
	k := conversation.Keeper{Store: x.Store, Owner: x.owner(), ID: x.conversationID}
	if x.remembers() {
		k.Retention = x.caller.Org.Settings.ConversationRetention()
	}
	return k
}

// storePart adds the request's part to its conversation, in one write with the other ops. A pause
// or a repeat needs the part until a time, unless that is zero. A part that nothing would use is left out.
func (x *exchange) storePart(ctx context.Context, e *ending, reply *once.Reply, neededUntil time.Time, ops []table.Op) error {
	if !x.remembers() && neededUntil.IsZero() {
		return x.Store.WriteWithRetry(ctx, ops...)
	}
	next := memory.Ending{
		PartRef: x.partRef(), Large: x.thread.Large(),
		Asker: x.asker(), History: x.history(), Restored: e.restored,
		Targets: x.targets,
		Turn:    x.turn, Resumed: x.resumed, Calls: e.Calls, Failed: e.err != nil,
		ItemsHaveID: x.dialect != nil, Keep: x.keepsContent() && x.remembers(), NeededUntil: neededUntil, Now: x.Store.Now(),
	}
	if x.holdsAny() || x.storesResponse() {
		next.Reply = reply
	}
	if x.storesResponse() {
		next.Response = x.saveRequest()
		next.ExactUntil = next.Now.Add(x.caller.Org.Settings.ApprovalTTL())
	}
	part, err := x.path.Next(next)
	if err != nil {
		return err
	}
	puts, err := x.keeper().Put(ctx, part)
	if err != nil {
		return err
	}
	return x.Store.WriteWithRetry(ctx, append(ops, puts...)...)
}

// saveRequest returns what a stored response keeps of its request.
func (x *exchange) saveRequest() *responses.Saved {
	var baseID string
	var base *responses.Saved
	for _, part := range x.path {
		if part.Response != nil && part.Reply.Error == nil {
			baseID, base = part.ID, part.Response
		}
	}
	saved := x.dialect.Save(baseID, base)

	// Items that were copied from another stored response keep their sources.
	for _, run := range saved.Input {
		for _, call := range responses.Calls(run) {
			if source := x.itemSources[call.ID]; source != nil {
				if saved.Sources == nil {
					saved.Sources = map[string]*gate.Source{}
				}
				saved.Sources[call.ID] = source
			}
		}
	}
	return saved
}

// renew keeps the conversation for another retention period, and the parts of a paused turn for another pause.
func (x *exchange) renew(ctx context.Context) {
	ctx, cancel := finishing(ctx)
	defer cancel()
	if org := x.caller.Org; x.named.ID != "" { // A turn without calls does not reach the gate, which does this too.
		err := conversation.RenewSeen(ctx, x.Store, org.ID, x.named.ID, org.Settings.ConversationRetention())
		logFailure(ctx, "a conversation's exposure was not renewed", err)
	}
	if x.thread == nil {
		return
	}
	var turn memory.Path
	if x.resumed {
		_, turn = x.path.SplitTurn()
	}
	pauseDeadline := x.Store.Now().Add(x.caller.Org.Settings.ApprovalTTL())
	logFailure(ctx, "a conversation was not renewed", x.keeper().Renew(ctx, x.thread, turn.IDs(), pauseDeadline))
}

// giveSamePause answers with the pause that the request answered. A response is stored, so that its caller can go on from it.
func (x *exchange) giveSamePause(ctx context.Context) {
	x.emit(conv.Event{Start: x.startOf(x.request)})
	end := x.samePause
	if x.storesResponse() {
		ctx, cancel := finishing(ctx)
		defer cancel()
		reply := x.reply
		reply.Add(conv.Event{End: end})
		if err := x.storePart(ctx, new(ending), &reply, time.Time{}, nil); err != nil {
			logFailure(ctx, "a reply was not stored", err)
			x.warnNotStored(end)
		}
	}
	x.out(conv.Event{End: end})
}
