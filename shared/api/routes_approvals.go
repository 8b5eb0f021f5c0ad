package api

import "net/http"

// The routes of approvals.
var (
	ListApprovals = declare[ApprovalQuery, List[Approval]](Operation{
		ID: "list-approvals", Method: http.MethodGet, Path: "/approvals",
		Summary: "List the reviewers' queue, and one's own approvals",
		Needs:   []Permission{ApprovalsDecide}, Guard: AnyKey, ServedBy: ApprovalsFunction,
	})
	GetApproval = declare[ByID, Approval](Operation{
		ID: "get-approval", Method: http.MethodGet, Path: "/approvals/{id}",
		Summary: "Describe an approval",
		Needs:   []Permission{ApprovalsDecide}, Guard: AnyKey, ServedBy: ApprovalsFunction,
	})
	DecideApproval = declare[Change[Review], Approval](Operation{
		ID: "decide-approval", Method: http.MethodPost, Path: "/approvals/{id}/decision",
		Summary: "Approve or deny a call. One's own question from /mcp needs no permission, nor one for only a person's group",
		Needs:   []Permission{ApprovalsDecide}, Guard: Presented, ServedBy: ApprovalsFunction,
	})
	WithdrawApproval = declare[Change[*Reason], Approval](Operation{
		ID: "withdraw-approval", Method: http.MethodPost, Path: "/approvals/{id}/withdraw",
		Summary: "Take back one's own request",
		Guard:   AnyKey, ServedBy: ApprovalsFunction,
	})
	WebhookCallback = declare[Callback, Approval](Operation{
		ID: "webhook-callback", Method: http.MethodPost, Path: "/callbacks/approvals/{token}",
		Summary: "Decide with a webhook's single-use URL",
		Guard:   Keyless, ServedBy: ApprovalsFunction,
	})
	SlackCallback = declare[SlackClick, struct{}](Operation{
		ID: "slack-callback", Method: http.MethodPost, Path: "/callbacks/slack/{id}",
		Summary: "Decide with a button in Slack",
		Guard:   Signed, ServedBy: ApprovalsFunction,
	})
)

// ApprovalQuery is the request of ListApprovals.
type ApprovalQuery struct {
	Page
	State     string `query:"state" enum:"pending,approved,denied,expired,claimed,done,unknown,all" default:"pending"`
	Principal string `query:"principal"`
	EndUser   string `query:"end_user"`
	Tool      string `query:"tool"`
}

// Callback is the request of WebhookCallback.
type Callback struct {
	Token string `path:"token"`
	Body  CallbackReview
}

// SlackClick is the request of SlackCallback.
type SlackClick struct {
	ID        string `path:"id"` // The notification's.
	Timestamp string `header:"X-Slack-Request-Timestamp"`
	Signature string `header:"X-Slack-Signature"`
	RawBody   []byte `contentType:"application/x-www-form-urlencoded"`
}
