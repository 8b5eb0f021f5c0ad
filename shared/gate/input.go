package gate

import (
	"context"
	"time"

	"toolgate/shared/approval"
	"toolgate/shared/conversation"
	"toolgate/shared/evidence"
	"toolgate/shared/history"
	"toolgate/shared/ids"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// An Input is what a call waits for, when its server has asked and the answer must come in a later request.
type Input struct {
	Ticket    InputTicket
	Questions []mcpclient.Elicitation // Each is labelled with its server.
	ExpiresAt time.Time
}

// An InputTicket lets its caller continue a waiting call, once. No model may be shown it.
// At /mcp only the client holds it. A chat stores it with its paused turn.
type InputTicket struct {
	ActionID string `json:"action_id"`
	Secret   string `json:"secret"` // It opens the waitingCall. The gate does not keep it.
}

// A waitingCall is what is needed to send a call again. It is stored sealed, because a server may put a person's
// earlier answers into its state. That hides it from a reader of the tables only if the ticket is not stored too.
type waitingCall struct {
	Subject   approval.Subject        `json:"subject"`
	Arguments []byte                  `json:"arguments"` // The exact bytes that were sent.
	Meta      []byte                  `json:"meta"`
	State     []byte                  `json:"state,omitempty"` // The server's requestState.
	Questions []mcpclient.Elicitation `json:"questions"`
	Rounds    int                     `json:"rounds"`
	Read      conversation.Exposure   `json:"read"` // See firstExposure.

	answers map[string]mcpclient.InputResponse // Once they have come. They are never stored.
}

// storedInput is the row of a waiting call. Its blob is a table.Sealed[waitingCall].
type storedInput struct {
	Call table.Blob `json:"call"`
}

// key addresses the ticket's row. Nobody can find it without the secret.
func (t InputTicket) key(org string) table.Key {
	partition := table.Partition("input", org, evidence.Digest(t.Secret, []byte(t.ActionID)))
	return table.Key{Table: table.State, Partition: partition, Sort: "call"}
}

// suspend stores a call that waits for its caller's next request, and makes the outcome say so.
func (x *exchange) suspend(ctx context.Context, outcome *Outcome, asked *mcpclient.InputRequired) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), outcomeTimeout)
	defer cancel()
	r, now := x.recorded, x.store.Now()
	caller := r.facts.call.Caller
	input := &Input{
		Ticket:    InputTicket{r.ActionID, ids.Random()},
		Questions: r.label(asked.Questions...),
		ExpiresAt: now.Add(caller.Org.Settings.ApprovalTTL()),
	}
	if err := x.keepQuestionsTaint(ctx, input.Questions); err != nil {
		return err
	}
	row, err := x.putWaitingCall(ctx, input, asked.State)
	if err != nil {
		return x.notStored(ctx, err)
	}

	action := r.action // The call's own stays as it is unless the write succeeds.
	deadline := action.EnterStage(history.InputStage{Waiting: true, Until: input.ExpiresAt})
	record := action.AddEvidence(caller.Actor(ctx), evidence.InputRequired, now)
	if err := x.store.WriteWithRetry(ctx, record.Op(), action.Put().If(r.version), row, deadline); err != nil {
		return x.notStored(ctx, err)
	}
	outcome.Status, outcome.Input = "", input
	return nil
}

func (x *exchange) putWaitingCall(ctx context.Context, input *Input, state rawjson.Value) (table.Op, error) {
	r := x.recorded
	waiting := waitingCall{
		Subject: r.subject(), Arguments: r.facts.call.Arguments, Meta: x.options.Meta.JSON(),
		State: state, Questions: input.Questions, Rounds: x.rounds, Read: r.firstExposure(),
	}
	sealed, err := table.Seal(input.Ticket.Secret, waiting)
	if err != nil {
		return table.Op{}, err
	}
	blob, err := table.Pack(ctx, x.store, table.State, r.action.Org, sealed, input.ExpiresAt)
	return table.Put(input.Ticket.key(r.action.Org), storedInput{blob}).Until(input.ExpiresAt), err
}
