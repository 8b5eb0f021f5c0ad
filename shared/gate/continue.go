package gate

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/evidence"
	"toolgate/shared/history"
	"toolgate/shared/inspect"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// CodeCallChanged is the reason code of an answer that comes with another call than the one that asked.
const CodeCallChanged = "CALL_CHANGED"

// codeSecret is that of the baseline rule against credentials in arguments.
const codeSecret = "SECRET_IN_ARGUMENTS"

// ErrInputOver means that no call of this caller's waits for the answer: it came too late. Nothing has been sent.
var ErrInputOver = errors.New("gate: the call no longer waits for input")

// Continue is Claim for a call that waits for input. It decides the call again, as things stand now, and never
// asks for an approval. If the verdict is Allow, the ticket is used up, and Run sends the call with the answers.
// A denial ends the call. It fails with ErrClaimed if the ticket has been used, so that the call may have run.
// It fails with an AnswerError if the answers do not fit their questions.
func (g *Gate) Continue(
	ctx context.Context, call Call, ticket InputTicket, answers map[string]mcpclient.InputResponse,
) (recorded *Recorded, err error) {
	err = table.Retry(ctx, func() error {
		var b table.Batch
		wanted := wantInput(&b, call.Caller.Org.ID, ticket)
		facts, err := g.load(ctx, &b, call)
		if err != nil {
			return err
		}
		rows, err := wanted.finish(ctx, g.store, call.Caller)
		if err != nil {
			return err
		}
		recorded, err = g.continueCall(ctx, facts, rows, answers)
		return err
	})
	return recorded, err
}

// Abandon ends a waiting call whose answer will never come. It does nothing to one that has ended unanswered.
// It fails with ErrClaimed if the ticket has been used.
func (g *Gate) Abandon(ctx context.Context, caller *auth.Caller, ticket InputTicket) error {
	return table.Retry(ctx, func() error {
		var b table.Batch
		wanted := wantInput(&b, caller.Org.ID, ticket)
		if err := g.store.Read(ctx, &b); err != nil {
			return err
		}
		rows, err := wanted.finish(ctx, g.store, caller)
		if errors.Is(err, ErrInputOver) {
			return nil
		}
		if err != nil {
			return err
		}
		action := &rows.action.Value
		put, others := action.Finish(action.Unanswered(g.store.Now()), rows.claimed)
		return g.store.Write(ctx, append(others, put.If(rows.action.Version), table.Delete(rows.input.Key))...)
	})
}

type wantedInput struct {
	ticket InputTicket
	action *table.Wanted[history.Action]
	input  *table.Wanted[storedInput]
}

func wantInput(b *table.Batch, org string, ticket InputTicket) wantedInput {
	return wantedInput{
		ticket: ticket,
		action: table.Want[history.Action](b, history.Key(org, ticket.ActionID)),
		input:  table.Want[storedInput](b, ticket.key(org)),
	}
}

// inputRows are the rows of a call that is waiting.
type inputRows struct {
	ticket  InputTicket
	action  *table.Row[history.Action]
	input   *table.Row[storedInput]
	claimed *table.Row[approval.Approval] // The approval that the call has used, if any.
}

// finish checks that the call is the caller's and is waiting, and reads its approval.
func (w wantedInput) finish(ctx context.Context, store *table.Store, caller *auth.Caller) (inputRows, error) {
	rows := inputRows{ticket: w.ticket, action: w.action.Row(), input: w.input.Row()}
	action := &rows.action.Value
	switch {
	case action.Principal != caller.Principal.ID || action.EndUser != caller.EndUser:
		return rows, ErrInputOver
	case !action.Input.Waiting: // That stays set when a call ends without its answer.
		return rows, ErrClaimed
	case !action.WaitsForInput() || !store.Now().Before(action.Input.Until):
		return rows, ErrInputOver
	case !rows.input.Found(): // It waits again, with another ticket.
		return rows, ErrClaimed
	case action.ApprovalID == "":
		return rows, nil
	}
	var err error
	rows.claimed, err = table.Load[approval.Approval](ctx, store, approval.Key(action.Org, action.ApprovalID))
	return rows, err
}

// continueCall makes one attempt. It fails with table.ErrConflict if another request has changed the action.
func (g *Gate) continueCall(
	ctx context.Context, facts *Facts, rows inputRows, answers map[string]mcpclient.InputResponse,
) (*Recorded, error) {
	sealed, err := table.Unpack[table.Sealed[waitingCall]](ctx, g.store, rows.input.Value.Call)
	if err != nil {
		return nil, err
	}
	waiting, err := sealed.Open(rows.ticket.Secret)
	if err != nil {
		return nil, err
	}
	if err := waiting.take(answers); err != nil {
		return nil, err
	}

	d := decideContinuation(facts.WithArguments(waiting.Arguments), waiting.Read, rows.claimed, waiting.answers)
	d.continues = &waiting
	sameArguments := bytes.Equal(rawjson.Canonical(waiting.Arguments), rawjson.Canonical(facts.call.Arguments))
	if d.Verdict == api.Allow && (!sameArguments || !waiting.Subject.Covers(d.subject())) {
		d.deny(Reason{
			Code: CodeCallChanged, Message: "The tool, the call or its credential has changed since the server asked.",
		})
	}

	r := &Recorded{Decision: d, action: rows.action.Value, claimed: rows.claimed}
	r.Ticket = Ticket{r.action.ID, r.action.ApprovalID}
	ops := []table.Op{addContinuation(ctx, &r.action, d), table.Delete(rows.input.Key)}
	ops = append(ops, r.leaveWait(facts.now)...)
	put := r.action.Put().If(rows.action.Version)
	r.version = put.Version
	if err := g.writeWithExposure(ctx, d, r.ActionID, append(ops, put)...); err != nil {
		return nil, err
	}
	r.runnable.Store(d.Verdict == api.Allow)
	return r, nil
}

// leaveWait moves the action on, to its next round or to its end. It returns the ops that go with the action's put.
func (r *Recorded) leaveWait(now time.Time) []table.Op {
	if r.Verdict == api.Allow {
		return []table.Op{r.action.EnterStage(history.InputStage{Until: now.Add(history.RequestLifetime)})}
	}
	_, others := r.action.Finish(r.action.Unanswered(now), r.claimed)
	return others
}

// decideContinuation decides whether more of a call that has begun may be sent: answers, or only the call again.
//
// It takes the steps of a new call, with three differences. The arguments were written before the call's first
// decision, so they are judged by what had been read then. The answers are inspected as if they were arguments.
// And nobody is asked: the approval that the call has used, if any, must be enough.
func decideContinuation(
	now *Facts, read conversation.Exposure, claimed *table.Row[approval.Approval],
	answers map[string]mcpclient.InputResponse,
) *Decision {
	f := *now
	f.call.Exposure, f.lasting = read, lastingExposure{}
	d := &Decision{Verdict: api.Allow, facts: &f}
	credentials := credentialsIn(answers)
	stepAnswers := step{"inspect", func(_ *Facts, d *Decision) {
		all := slices.Concat(d.findings.Credentials, credentials)
		slices.Sort(all)
		d.findings.Credentials = slices.Compact(all)
	}}
	for _, s := range []step{
		stepAuthenticate, stepResolve, stepContainment, stepPermission, stepInspect, stepAnswers, stepPolicy,
	} {
		d.take(s)
	}
	if d.Tool.Key == "" {
		d.Tool = resolveTool(&f)
	}
	d.facts = now
	for i, reason := range d.Reasons {
		if reason.Code == codeSecret && credentials != nil {
			d.Reasons[i].Message = "An answer contains a credential. A server must ask for one through a link."
		}
	}

	switch {
	case d.Verdict != api.Deny && len(answers) > 0 && !MayAnswer(f.call.Caller):
		d.deny(Reason{Code: CodePermissionDenied, Message: "An agent cannot answer a server's question."})
	case d.Verdict != api.RequireApproval:
	case claimed != nil && (&heldApproval{Approval: claimed.Value}).hasEveryYes(d):
		d.Verdict = api.Allow
		d.Reasons, d.Needs, d.Question = nil, nil, nil
	default:
		d.deny(append(d.Reasons, Reason{
			Code: CodeDecisionChanged, Message: "The call now needs an approval that it did not have when it began.",
		})...)
	}
	return d
}

// credentialsIn returns the kinds of credential in answers. MCP forbids a server to ask for one in a form.
// Personal data is not looked for: it is what forms are for, and it is the person who chooses to give it.
func credentialsIn(answers map[string]mcpclient.InputResponse) (kinds []string) {
	for _, answer := range answers {
		kinds = append(kinds, inspect.Arguments(answer.Content).Credentials...)
	}
	return kinds
}

// addContinuation returns the put of a continuation's evidence, which holds nothing of the answers.
// The action keeps the decision by which it began.
func addContinuation(ctx context.Context, action *history.Action, d *Decision) table.Op {
	began, taints := action.Call, action.Taints
	_, record := addRuling(ctx, action, d, evidence.Continued)
	action.Call, action.Taints = began, taints || action.Taints
	return record
}
