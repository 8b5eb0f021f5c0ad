package gate

import (
	"context"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// Submit decides and records a call for a door whose callers hold no ticket. The same call,
// made again, finds its approval and claims it. A no stands until the approval's deadline.
//
// The facts must have the call's server and listed tool. ErrClaimed means that another request has the call in hand.
func (g *Gate) Submit(ctx context.Context, facts *Facts) (recorded *Recorded, err error) {
	call := facts.call
	err = table.Retry(ctx, func() (err error) {
		if facts == nil { // An attempt has lost a race and waited, so its facts are old.
			if facts, err = g.Load(ctx, call); err != nil {
				return err
			}
		}
		recorded, err = g.submit(ctx, facts)
		facts = nil
		return err
	})
	return recorded, err
}

func (g *Gate) submit(ctx context.Context, facts *Facts) (*Recorded, error) {
	earlier, err := table.Load[Ticket](ctx, g.store, ticketKey(facts))
	if err != nil {
		return nil, err
	}
	if earlier.Found() {
		if recorded, err := g.claimEarlier(ctx, facts, earlier.Value); recorded != nil || err != nil {
			return recorded, err
		}
	}
	return g.record(ctx, Decide(facts), func(r *Recorded) []table.Op {
		if r.Verdict != api.RequireApproval {
			return nil
		}
		return []table.Op{earlier.Replace(r.Ticket).Until(approval.KeptUntil(approvalDeadline(r.Decision)))}
	})
}

// ticketKey addresses the row that keeps a call's ticket for its caller.
// A model that repeats a call need not spell it alike, so the arguments count in canonical form.
func ticketKey(f *Facts) table.Key {
	call := &f.call
	arguments := string(rawjson.Canonical(call.Arguments))
	org := call.Caller.Org
	parts := []string{"asked", call.Caller.Principal.ID, call.Server.Destination.Address, f.tool.name, arguments}
	// A yes in one named conversation is none in another, which has read other things. An unnamed one does
	// not count, because a client may repeat the call in a new session.
	if call.Conversation.Name != "" {
		parts = append(parts, call.Conversation.ID)
	}
	hash := org.Fingerprint(parts...)
	return table.Key{Table: table.State, Partition: table.Partition("asked", org.ID, hash), Sort: "approval"}
}

// claimEarlier claims the approval that the same call asked for before.
// It returns nil if that approval has no bearing on the call any more, which is then a new one.
func (g *Gate) claimEarlier(ctx context.Context, facts *Facts, ticket Ticket) (*Recorded, error) {
	var b table.Batch
	rows := wantTicket(&b, facts.call.Caller.Org.ID, ticket)
	if err := g.store.Read(ctx, &b); err != nil {
		return nil, err
	}
	held := rows.approval.Row().Value
	// A call whose question has been dropped must not bar the same call until it expires. That needs a new approval.
	if isOver(held, facts.now) || rows.action.Row().Value.WaitsForInput() {
		return nil, nil
	}
	if isMoot(held, facts) {
		return nil, approval.DropQuestion(ctx, g.store, facts.call.Caller.Actor(ctx), rows.approval.Row())
	}
	approved := *facts // What runs is the bytes that were approved, however this repeat spells them.
	var err error
	if approved.call.Arguments, err = g.store.GetBlob(ctx, held.Arguments); err != nil {
		return nil, err
	}
	recorded, err := g.claim(ctx, &approved, rows)
	if err != nil || recorded.Has(approval.CodeMismatch) {
		return nil, err
	}
	return recorded, nil
}

// isMoot reports whether a call's open question need not be answered any more, because its destinations have
// been vouched for since, or its tool exempted. It is not enough that the gateway has forgotten what was read:
// a model could wait for that.
func isMoot(a approval.Approval, facts *Facts) bool {
	if !a.IsQuestion() || a.State != approval.Pending || a.Approver() != approval.Caller {
		return false
	}
	read := facts.exposure()
	return read.ReadOutside() && read.ReadPrivate() && Decide(facts).Verdict == api.Allow
}

// isOver reports whether an approval has passed its deadline, was withdrawn, or has had its call made.
// The caller's no to a question is no withdrawal, or a model could ask until it got a yes.
func isOver(a approval.Approval, now time.Time) bool {
	refuser, _ := a.Refusal()
	withdrawn := a.State == approval.Denied && refuser == approval.Caller && !a.IsQuestion()
	return !now.Before(a.Deadline) || withdrawn || a.State == approval.Done || a.State == approval.Unknown
}
