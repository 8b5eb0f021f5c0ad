package mcp

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/approval"
	"toolgate/shared/gate"
	"toolgate/shared/jobs"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// A call by which private data may leave waits for its user's yes. A model writes a call's name and arguments, so an
// answer is taken only from where the client itself writes: a response to a request, or a call's inputResponses.

const (
	// flowQuestion is the name of the elicitation among a result's inputRequests.
	flowQuestion = "send"

	maxNoteChars = 1000 // As for any reason.
)

// questionSchema has a field because some clients accept a form that has none without showing it to anybody.
var questionSchema = map[string]any{
	"type": "object",
	"properties": map[string]any{"note": map[string]any{
		"type": "string", "title": "Note", "description": "Optional. It is kept with your answer.",
		"maxLength": maxNoteChars,
	}},
}

// answerNeeded ends a call that waits for its user. It is an error so that the call's server is let go before anybody
// is asked.
type answerNeeded struct{ *gate.Recorded }

func (*answerNeeded) Error() string { return "the call waits for its user's answer" }

func (n *answerNeeded) form() *sdk.ElicitParams {
	message := n.Question.Text
	if slices.Contains(n.Awaited, approval.Reviewer) {
		message += " A reviewer must approve the call too."
	}
	return &sdk.ElicitParams{Mode: "form", Message: message, RequestedSchema: questionSchema}
}

// askUser puts a call's question in the best form that the client takes. It asks only once for each request.
func (v *visit) askUser(in invocation, need *answerNeeded) (sdk.Result, error) {
	switch {
	case v.revision >= modern && in.modes.Forms && in.responses.Get(flowQuestion) == nil:
		state := newElicitationID(v.caller, in.scope(), need.ApprovalID, v.Store.Now().Add(elicitationLife))
		return &sdk.CallToolResult{
			InputRequests: sdk.InputRequestMap{flowQuestion: need.form()}, RequestState: string(state),
		}, nil
	case v.stream == nil || !in.modes.Forms:
		return v.notMade(need.Recorded), nil
	}

	answer, inTime := v.holdAndAsk(in.ctx, heldForm{
		params: need.form(), about: need.ApprovalID, wait: formWait, elsewhere: v.watchQuestion(need.ApprovalID),
	})
	if !inTime {
		return v.notMade(need.Recorded), nil
	}
	// The instance that took the answer records it too, but may not have got so far.
	if err := v.recordAnswer(need.ApprovalID, answer); err != nil {
		return nil, err
	}
	result, err := v.dispatch(in)
	if need, unanswered := errors.AsType[*answerNeeded](err); unanswered {
		return v.notMade(need.Recorded), nil
	}
	return result, err
}

// watchQuestion tells when a question is over, as it is once its user has answered in the portal.
func (v *visit) watchQuestion(approvalID string) watch {
	return func(b *table.Batch) func() bool {
		wanted := table.Want[approval.Approval](b, approval.Key(v.caller.Org.ID, approvalID))
		return func() bool {
			a := wanted.Row().Value
			return a.Has(approval.Caller) || a.StateAt(v.Store.Now()) != approval.Pending
		}
	}
}

// takeInputResponse records the answer, if there is one, with which a client has repeated a call.
func (v *visit) takeInputResponse(in invocation) error {
	response := in.responses.Get(flowQuestion)
	if response == nil || in.continues != nil {
		return nil
	}
	return v.takeAndRecord(elicitationID(in.state), in.scope(), readFormAnswer(response))
}

// serveResponse records an older client's answer, which counts even if its call is no longer held.
// A response to no request is ignored.
func (v *visit) serveResponse(w http.ResponseWriter, r *http.Request, m message) {
	err := v.takeAndRecord(elicitationID(m.Text("id")), v.sessionScope(), readFormAnswer(m.Get("result")))
	if err != nil {
		v.refuse(w, r, err)
		return
	}
	w.WriteHeader(http.StatusAccepted)
}

func (v *visit) takeAndRecord(id elicitationID, scope string, answer mcpclient.InputResponse) error {
	approvalID, err := v.takeAnswer(id, scope, answer)
	if err != nil || approvalID == "" || approvalID == aboutServer {
		return err
	}
	return v.recordAnswer(approvalID, answer)
}

// recordAnswer takes an accept as a yes, and a decline as a no. Recording one twice changes nothing.
func (v *visit) recordAnswer(approvalID string, answer mcpclient.InputResponse) error {
	if answer.Action == mcpclient.Cancel {
		return nil
	}
	fields, _ := rawjson.MembersInPlace(answer.Content)
	note := fmt.Sprintf("%.*s", maxNoteChars, fields.Text("note"))
	yes := answer.Action == mcpclient.Accept
	a, err := approval.Give(v.ctx, v.Store, v.caller.Actor(v.ctx), approvalID, yes, note)
	if err == nil && a.Approver() == approval.Reviewer {
		v.Wake(v.ctx, jobs.Job{Kind: jobs.Notify, Org: v.caller.Org.ID})
	}
	return err
}
