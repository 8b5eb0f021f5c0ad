package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"toolgate/infra/toolgate/console"
	"toolgate/infra/toolgate/gateway"
	"toolgate/shared/api"
)

// decide asks about every call first, and only then waits for the reviewers of those that got a yes.
func (c *conversation) decide(ctx context.Context, pauses []gateway.Pause) (verdicts []gateway.Message, err error) {
	var reviewed []gateway.Pause
	for _, pause := range pauses {
		if asked := pause.Elicitation(); asked != nil {
			answer, err := c.answerServer(ctx, pause.ID, asked)
			if err != nil {
				return nil, err
			}
			verdicts = append(verdicts, answer)
			continue
		}
		yes, err := c.ask(ctx, pause)
		if err != nil {
			return nil, err
		}
		if yes && pause.Call.Approver == "reviewer" {
			reviewed = append(reviewed, pause)
		}
		verdicts = append(verdicts, gateway.Message{Role: "tool", CallID: pause.ID, Content: fmt.Sprintf(`{"approve":%t}`, yes)})
	}
	waiting, cancel := context.WithTimeout(ctx, c.wait)
	defer cancel()
	for _, pause := range reviewed {
		if err := c.await(waiting, pause); errors.Is(waiting.Err(), context.DeadlineExceeded) && err != nil {
			return nil, console.Errorf(console.NotApproved, "no reviewer decided within %v, so %s.%s did not run", c.wait, pause.Call.Server, pause.Call.Tool)
		} else if err != nil {
			return nil, err
		}
	}
	return verdicts, nil
}

func (c *conversation) ask(ctx context.Context, pause gateway.Pause) (bool, error) {
	call, page := pause.Call, c.Aside()
	if console.Attended() || !c.JSON {
		page.Line("The model asks to call %s on %s, with:", call.Tool, call.Server)
		page.Value("  ", []byte(call.Arguments))
		if call.Question != nil { // It comes last, where long arguments cannot push it off the screen.
			page.Line("%s", call.Question.Text)
		}
	}
	question := "Run it?"
	if call.Approver == "reviewer" {
		question = "Run it if a reviewer agrees?"
	}
	yes, err := c.Confirm(ctx, question)
	if errors.Is(err, io.EOF) {
		return false, console.Errorf(console.NotApproved, "%s.%s needs approval, and did not run: only an answer typed at a terminal approves", call.Server, call.Tool)
	}
	return yes, err
}

// await returns once a reviewer has decided, either way. The gateway tells the model which.
func (c *conversation) await(ctx context.Context, pause gateway.Pause) error {
	c.Aside().Line("Waiting up to %v for a reviewer, who can run: toolgate approvals approve %s", c.wait, pause.Call.ApprovalID)
	var awaited string
	return gateway.Poll(ctx, func() (bool, error) {
		approval, err := api.GetApproval.Call(ctx, c.client, api.ByID{ID: pause.Call.ApprovalID})
		if groups := console.Join(approval.AwaitedGroups); groups != "" && groups != awaited {
			c.Aside().Line("It needs a yes from %s.", groups)
			awaited = groups
		}
		if err != nil || approval.State == "pending" {
			return false, err
		}
		c.Aside().Line("The call is %s. %s", approval.State, approval.Reason)
		return true, nil
	})
}

// withdraw takes the calls out of the reviewers' queue. Even if that fails, nothing can run without this caller's yes.
func (c *conversation) withdraw(ctx context.Context, pauses []gateway.Pause) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	why := &api.Reason{Reason: "The caller stopped waiting."}
	for _, pause := range pauses {
		if pause.Call.ApprovalID == "" { // A server's question is in no queue.
			continue
		}
		withdrawal := api.Change[*api.Reason]{ID: pause.Call.ApprovalID, Body: why}
		_, err := api.WithdrawApproval.Call(ctx, c.client, withdrawal)
		if err != nil && console.StatusOf(err) != console.Conflict {
			c.Note("%s could not be withdrawn, and will expire: %v", pause.Call.ApprovalID, err)
		}
	}
}
