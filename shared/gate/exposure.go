package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
	"toolgate/shared/web"
)

// lastingExposure is what earlier requests have read, as far as it concerns one call. Either part may be nil.
// The door of a call that has neither keeps the exposure itself, as an unnamed chat does with its turns.
type lastingExposure struct {
	// named is that of the conversation which the caller has named, from every door.
	named *conversation.Seen
	// credential is that of the key at /mcp. A session is no boundary there, since some clients open one for each
	// call. A call in a named conversation adds to it too, so that leaving the name out forgets nothing.
	credential *conversation.Seen
}

func wantLastingExposure(b *table.Batch, call Call) lastingExposure {
	var lasting lastingExposure
	org := call.Caller.Org
	if call.Conversation.Name != "" {
		lasting.named = conversation.WantSeen(b, org.ID, call.Conversation.ID, org.Settings.ConversationRetention())
	}
	if call.Door == api.DoorMCP {
		lasting.credential = conversation.WantSeenByCredential(b, org.ID, call.Caller.Credential.ID())
	}
	return lasting
}

// stores returns the parts that a call adds to.
func (l lastingExposure) stores() []*conversation.Seen {
	both := []*conversation.Seen{l.named, l.credential}
	return slices.DeleteFunc(both, func(seen *conversation.Seen) bool { return seen == nil })
}

// exposure returns everything that had been read before the call.
func (f *Facts) exposure() conversation.Exposure {
	switch {
	case f.lasting.named != nil:
		return f.call.Exposure.Plus(f.lasting.named.Exposure())
	case f.lasting.credential != nil:
		return f.call.Exposure.Plus(f.lasting.credential.Exposure())
	}
	return f.call.Exposure
}

// taintsAnyway reports whether the call is allowed, and will taint whatever its result says.
func (d *Decision) taintsAnyway() bool {
	return d.Verdict == api.Allow && d.Tool.exposure(false).Tainted
}

// writeWithExposure writes the ops of a decision in one transaction with what the decision adds to lasting exposure.
// An allowed call counts as read from this moment, so no result can be given before the next call would know of it.
func (g *Gate) writeWithExposure(ctx context.Context, d *Decision, actionID string, ops ...table.Op) error {
	stores := d.facts.lasting.stores()
	read := d.facts.call.Exposure
	if d.Verdict == api.Allow && len(stores) > 0 {
		read = read.Plus(d.exposure(actionID, false))
	}
	var marks []table.Op
	for _, seen := range stores {
		marks = append(marks, seen.Use(read, d.facts.now)...)
	}

	// Those that do not fit go first. If the decision then fails to be written, the gate is only more careful.
	room := min(len(marks), table.MaxWriteItems-len(ops))
	for some := range slices.Chunk(marks[room:], table.MaxWriteItems) {
		if err := g.store.Write(ctx, some...); err != nil {
			return err
		}
	}
	return g.store.Write(ctx, slices.Concat(ops, marks[:room])...)
}

// keepTaint makes the taint of an outcome that looks injected last, before any door can hand the outcome over.
// If the taint cannot be stored, the outcome loses what the server said.
func (g *Gate) keepTaint(ctx context.Context, r *Recorded, outcome *Outcome) {
	if !r.canTaint() || !inspect.Injected(outcome.Text()) {
		return
	}
	if err := g.taint(ctx, r); err != nil {
		web.Log(ctx).Error("a result was withheld: its taint was not stored",
			"action_id", r.ActionID, "error", err.Error())
		outcome.withhold()
	}
}

// canTaint reports whether the call has lasting exposure that its decision has not tainted already.
func (r *Recorded) canTaint() bool { return len(r.facts.lasting.stores()) > 0 && !r.taintsAnyway() }

// taint stores that the call's server has said something that looks injected.
func (g *Gate) taint(ctx context.Context, r *Recorded) error {
	taint := conversation.Exposure{Tainted: true, TaintedBy: r.Tool.exposure(true).TaintedBy}
	if err := g.storeTaint(ctx, r.facts.lasting.stores(), taint, g.store.Now()); err != nil {
		return err
	}
	r.action.Taints = true
	return nil
}

func (g *Gate) storeTaint(
	ctx context.Context, stores []*conversation.Seen, taint conversation.Exposure, now time.Time,
) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), outcomeTimeout)
	defer cancel()
	var marks []table.Op
	for _, seen := range stores {
		marks = append(marks, seen.Add(taint, now)...)
	}
	for some := range slices.Chunk(marks, table.MaxWriteItems) {
		if err := g.store.WriteWithRetry(ctx, some...); err != nil {
			return err
		}
	}
	return nil
}

// withhold puts a note in place of what the server said. The status stays, since the call was made.
func (o *Outcome) withhold() {
	o.text = fmt.Sprintf("The call was made, and its status is %s. Its result is withheld: it may hold injected "+
		"instructions, and the gateway could not record that. Do not repeat the call without checking first.", o.Status)
	o.Links = nil
	if o.Result != nil {
		raw := fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}],"isError":true}`, rawjson.String(o.text))
		o.Result = &mcpclient.Result{Raw: raw, IsError: true}
	}
}
