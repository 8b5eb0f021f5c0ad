package gate

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/history"
	"toolgate/shared/ids"
	"toolgate/shared/inspect"
	"toolgate/shared/jobs"
	"toolgate/shared/outbox"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// A Ticket names a recorded call, and its approval if it needs one.
type Ticket struct {
	ActionID   string `json:"action_id"`
	ApprovalID string `json:"approval_id,omitzero"`
}

// Recorded is a decision whose evidence is durable. If it allows the call, Run takes it, once.
type Recorded struct {
	*Decision
	Ticket
	Awaited []approval.Approver // If it requires approval, those of its Needs who have yet to say yes.

	action   history.Action
	version  string                        // Of the action's row, as this decision wrote it.
	claimed  *table.Row[approval.Approval] // The approval that it has used up, if any.
	runnable atomic.Bool                   // True from the write of an Allow until Run takes it.
}

// Record is the tenth step. It writes the action, its evidence and
// any approval that it needs, in one transaction, whatever was decided.
func (g *Gate) Record(ctx context.Context, d *Decision) (*Recorded, error) {
	return g.record(ctx, d, nil)
}

// record is Record with the further ops that also returns, if it is set, in the same transaction.
func (g *Gate) record(ctx context.Context, d *Decision, also func(*Recorded) []table.Op) (*Recorded, error) {
	f := d.facts
	if f.purpose != NewCall {
		return nil, errors.New("gate: only the decision of a new call can be recorded")
	}
	r := &Recorded{Decision: d, Awaited: d.Needs, action: newAction(ctx, d)}
	action := &r.action

	var ops []table.Op
	var err error
	if d.Verdict == api.RequireApproval {
		if ops, err = g.openApproval(ctx, d, action); err != nil {
			return nil, err
		}
	}
	r.Ticket = Ticket{action.ID, action.ApprovalID}

	// Arguments that are not JSON cannot be redacted, so they are not kept. They never reach the policy step.
	if d.policyInput != nil || rawjson.Check(f.call.Arguments) == nil {
		redacted := inspect.Conceal(f.call.Arguments)
		if action.Arguments, err = g.store.PutBlob(ctx, table.State, action.Org, redacted, action.ExpiresAt); err != nil {
			return nil, err
		}
	}
	ops = append(ops, action.KeepOtherGroups(f.call.Caller.Principal.Groups)...)
	ruling, record := addRuling(ctx, action, d, evidence.Decision)
	action.Ruling = ruling
	put := action.Put().IfAbsent()
	r.version = put.Version
	ops = append(ops, record, put)
	ops = append(ops, action.Index(f.call.Caller.Org, f.call.Conversation)...)
	if also != nil {
		ops = append(ops, also(r)...)
	}
	if err := g.writeWithExposure(ctx, d, action.ID, ops...); err != nil {
		return nil, err
	}

	if d.NeedsReviewer() {
		g.wake(ctx, jobs.Job{Kind: jobs.Notify, Org: action.Org})
	}
	r.runnable.Store(d.Verdict == api.Allow)
	return r, nil
}

// actor names the caller in the records of a decision. A person comes with the groups that could have
// swayed it: those that give them something, and those that a rule names.
func (d *Decision) actor(ctx context.Context) evidence.Actor {
	caller := d.facts.call.Caller
	actor := caller.Actor(ctx)
	if actor.Person == nil {
		return actor
	}
	for _, group := range caller.Principal.Groups {
		counts := slices.Contains(caller.Principal.GivingGroups, group) || d.facts.policies.set.Names(group)
		if counts && group != api.Everyone {
			actor.Person.Groups = append(actor.Person.Groups, group)
		}
	}
	return actor
}

func newAction(ctx context.Context, d *Decision) history.Action {
	call, now := &d.facts.call, d.facts.now
	action := history.Action{
		ID:             history.NewID(now),
		Actor:          d.actor(ctx),
		ConversationID: call.Conversation.ID,
		Conversation:   inspect.RedactText(call.Conversation.Name),
		Operation:      inspect.RedactText(call.Operation),
		Target:         inspect.RedactText(call.Target),
		Justification:  inspect.RedactText(call.Justification),
		Salt:           ids.Random(),
		CreatedAt:      now,
		ExpiresAt:      now.Add(call.Caller.Org.Settings.ActionRetention()),
	}
	if d.policyInput != nil {
		input := *d.policyInput
		input.Arguments = nil
		input.Flow = redactedFlow(input.Flow)
		input.Operation, input.Target = action.Operation, action.Target
		action.PolicyInput = &input
		action.OtherPrefixes = d.Tool.otherPrefixes
		action.CallerAsks = d.callerAsks()
	}
	return action
}

// openApproval gives an action its approval, and returns the ops that store it and tell the reviewers.
func (g *Gate) openApproval(ctx context.Context, d *Decision, action *history.Action) ([]table.Op, error) {
	call, now := &d.facts.call, d.facts.now
	pending := approval.Approval{
		ID: ids.Ordered("apr", now), ActionID: action.ID, ConversationID: action.ConversationID,
		Door: call.Door, Subject: d.subject(), Needs: d.Needs, Reviewers: d.Reviewers,
		Asker: askerOf(call.Caller, action),
		Context: approval.Context{
			PrincipalName: call.Caller.Principal.Name, Class: string(d.Tool.Class),
			Justification: action.Justification, ReasonCodes: d.ReasonCodes(), Rules: d.Rules(), Question: d.Question,
		},
		State: approval.Pending, CreatedAt: now, Deadline: approvalDeadline(d),
	}
	if d.NeedsReviewer() && !pending.IsQuestion() {
		// In a chat, a caller who must also say yes does so by going on, and the claim checks that it has.
		pending.Needs = []approval.Approver{approval.Reviewer}
	}
	var ops []table.Op
	if d.NeedsReviewer() {
		ops = append(ops,
			outbox.AnnounceApproval(action.Org, now, pending.ID),
			outbox.Deadline{ApprovalID: pending.ID, At: pending.Deadline}.Put(action.Org))
	}

	action.ApprovalID = pending.ID
	keptUntil := approval.KeptUntil(pending.Deadline)
	if action.ExpiresAt.Before(keptUntil) {
		action.ExpiresAt = keptUntil // A claim needs its action.
	}
	var err error
	if pending.Arguments, err = g.store.PutBlob(ctx, table.State, action.Org, call.Arguments, keptUntil); err != nil {
		return nil, err
	}
	ops = append(ops, pending.Index(call.Caller.Org)...)
	return append(ops, pending.Put(action.Org, "")), nil
}

func askerOf(caller *auth.Caller, action *history.Action) approval.Asker {
	asker := approval.Asker{Person: action.Person, Owner: caller.Principal.Owner, Lineage: caller.Lineage()}
	if caller.Agent != nil {
		asker.Registrars = caller.Agent.RegisteredBy
	}
	return asker
}

func approvalDeadline(d *Decision) time.Time {
	return d.facts.now.Add(d.facts.call.Caller.Org.Settings.ApprovalTTL())
}

// addRuling makes a decision the latest about an action.
// It returns the decision as the API shows it, and the put of its evidence.
func addRuling(ctx context.Context, action *history.Action, d *Decision, kind evidence.Kind) (api.Ruling, table.Op) {
	action.Call = describe(d, action)
	action.Taints = d.taintsAnyway()
	record := action.AddEvidence(d.actor(ctx), kind, d.facts.now)
	call := &action.Call
	return api.Ruling{
		Decision: call.Decision, ReasonCodes: call.ReasonCodes, Rules: call.Rules, Monitored: call.Monitored,
		ReviewerGroups: call.ReviewerGroups, PolicyVersion: call.PolicyVersion, EvidenceID: record.ID, Trace: d.Trace,
	}, record.Op()
}

// describe returns a decided call as evidence holds it: with a digest in place of its arguments.
func describe(d *Decision, action *history.Action) evidence.Call {
	f, subject := d.facts, d.subject()
	call := evidence.Call{
		Door: string(f.call.Door), Server: subject.Server,
		Tool: subject.Tool, ToolName: f.tool.name, ToolDigest: subject.ToolDigest,
		Class: string(d.Tool.Class), Trust: string(d.Tool.Trust),
		ArgumentsDigest: evidence.Digest(action.Salt, f.call.Arguments),
		Decision:        string(d.Verdict), ReasonCodes: d.ReasonCodes(), Rules: d.Rules(), Monitored: d.Monitored,
		PolicyVersion: f.policies.version, ApprovalID: action.ApprovalID, ReviewerGroups: d.Reviewers.Groups,
	}
	switch {
	case !f.tool.exists(): // The key is then whatever the caller wrote.
		call.Tool = inspect.RedactText(call.Tool)
	case f.call.Server.Secret != nil:
		call.VaultSecret = f.call.Server.Secret.Name
	default:
		call.Connection = f.call.Server.Connection.ID
	}
	return call
}
