package gate

import (
	"context"
	"errors"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/evidence"
	"toolgate/shared/history"
	"toolgate/shared/table"
)

// ErrClaimed means that the approval has been used, so the call may have run.
var ErrClaimed = errors.New("gate: the approval has already been claimed")

// Claim decides a call that has an approval again, as things stand now.
//
// If the verdict is Allow, it uses the approval up in one transaction with its evidence, and so succeeds once.
// While an approver has yet to answer, the verdict is RequireApproval and nothing is written.
func (g *Gate) Claim(ctx context.Context, call Call, ticket Ticket) (recorded *Recorded, err error) {
	err = table.Retry(ctx, func() error {
		var b table.Batch
		rows := wantTicket(&b, call.Caller.Org.ID, ticket)
		facts, err := g.load(ctx, &b, call)
		if err != nil {
			return err
		}
		recorded, err = g.claim(ctx, facts, rows)
		return err
	})
	return recorded, err
}

// hasEveryYes reports whether an approval has the yes of everybody whom a decision asks for.
func (held *heldApproval) hasEveryYes(d *Decision) bool {
	return held.Has(d.Needs...) && (!d.NeedsReviewer() || held.Satisfy(d.Reviewers))
}

// ticketRows are the rows that a ticket names.
type ticketRows struct {
	ticket   Ticket
	action   *table.Wanted[history.Action]
	approval *table.Wanted[approval.Approval]
}

func wantTicket(b *table.Batch, org string, ticket Ticket) ticketRows {
	return ticketRows{
		ticket:   ticket,
		action:   table.Want[history.Action](b, history.Key(org, ticket.ActionID)),
		approval: table.Want[approval.Approval](b, approval.Key(org, ticket.ApprovalID)),
	}
}

// claim makes one attempt. It fails with table.ErrConflict if another request has changed either row.
func (g *Gate) claim(ctx context.Context, facts *Facts, rows ticketRows) (*Recorded, error) {
	actionRow, approvalRow := rows.action.Row(), rows.approval.Row()
	held, caller := approvalRow.Value, facts.call.Caller
	callersOwn := held.Principal == caller.Principal.ID && held.EndUser == caller.EndUser
	if !actionRow.Found() || held.ActionID != rows.ticket.ActionID || !callersOwn {
		return nil, api.NotFound("approval", rows.ticket.ApprovalID)
	}
	if held.Used() {
		return nil, ErrClaimed
	}
	arguments, err := g.store.GetBlob(ctx, held.Arguments)
	if err != nil {
		return nil, err
	}
	withApproval := *facts
	withApproval.approval = &heldApproval{held, arguments}
	r := &Recorded{Decision: Decide(&withApproval), Ticket: rows.ticket, action: actionRow.Value}
	if r.Verdict == api.RequireApproval {
		r.Awaited = held.Awaited()
		return r, nil
	}

	ruling, record := addRuling(ctx, &r.action, r.Decision, evidence.Claim)
	r.action.Claim = &ruling
	put := r.action.Put().If(actionRow.Version)
	r.version = put.Version
	ops := []table.Op{record, put}
	if r.Verdict == api.Allow {
		held.State = approval.Claimed
		useUp := held.Put(caller.Org.ID, approvalRow.Version)
		r.claimed = &table.Row[approval.Approval]{Key: useUp.Key, Version: useUp.Version, Value: held}
		ops = append(ops, useUp)
		ops = append(ops, r.keepApproved(held.Question)...)
	}
	if r.action.AwaitsOutcome() {
		ops = append(ops, history.ClaimDeadline(&r.action, facts.now))
	}
	if err := g.writeWithExposure(ctx, r.Decision, r.ActionID, ops...); err != nil {
		return nil, err
	}
	r.runnable.Store(r.Verdict == api.Allow)
	return r, nil
}
