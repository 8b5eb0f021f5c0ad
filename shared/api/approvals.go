package api

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// An Approval is a call that waits, or waited, for somebody's yes.
type Approval struct {
	ID       string `json:"id"`
	ActionID string `json:"action_id"`
	State    string `json:"state" enum:"pending,approved,denied,expired,claimed,done,unknown"`
	Approver string `json:"approver" enum:"caller,reviewer"`

	Question *FlowQuestion `json:"question,omitzero" doc:"Set if private data may leave by the call."`
	Awaits   []string      `json:"awaits,omitempty" enum:"caller,reviewer" doc:"While it is pending, who has yet to say yes."`

	ReviewerGroups []string      `json:"reviewer_groups,omitempty" doc:"Only members of these groups decide it, and each group must say yes."`
	AwaitedGroups  []string      `json:"awaited_groups,omitempty" doc:"While it is pending, those of reviewer_groups that have yet to say yes."`
	GroupReviews   []GroupReview `json:"group_reviews,omitempty" doc:"The yeses that groups have given."`

	CannotDecide string `json:"cannot_decide,omitzero" doc:"When one approval that waits for a reviewer is read: why the reader may not decide it, and what to do."`
	CanAnswer    bool   `json:"can_answer,omitzero" doc:"When one approval is read: it is the reader's own call at /mcp, and waits for their answer."`

	ConversationID string `json:"conversation_id,omitzero"`

	Principal     string         `json:"principal"`
	PrincipalName string         `json:"principal_name"`
	Person        *ActingPerson  `json:"person,omitzero"`
	EndUser       string         `json:"end_user,omitzero"`
	Server        string         `json:"server" doc:"Its URL, without the query."`
	Tool          string         `json:"tool"`
	Class         string         `json:"privilege_class"`
	Operation     string         `json:"operation"`
	Target        string         `json:"target,omitzero"`
	Arguments     jsontext.Value `json:"arguments,omitzero" doc:"Exactly what will run. A list or a webhook leaves out those over 100 KB."`
	Justification string         `json:"justification,omitzero"`
	ReasonCodes   []string       `json:"reason_codes"`
	Rules         []string       `json:"rules"`

	DecidedBy      string     `json:"decided_by,omitzero"`
	DecidedByEmail string     `json:"decided_by_email,omitzero" doc:"Set if decided_by is a person's id."`
	DecidedThrough string     `json:"decided_through,omitzero" doc:"The notification through which the decision came. decided_by is then its receiver's word."`
	DecidedAt      *time.Time `json:"decided_at,omitzero"`
	Reason         string     `json:"reason,omitzero"`
	Withdrawn      bool       `json:"withdrawn,omitzero" doc:"It is denied because the one who asked said no."`
	CreatedAt      time.Time  `json:"created_at"`
	ExpiresAt      time.Time  `json:"expires_at"`
}

// CanDecide reports whether whoever read the approval, with GetApproval, may decide it as a reviewer.
func (a Approval) CanDecide() bool {
	return a.State == "pending" && a.Approver == "reviewer" && a.CannotDecide == "" && !a.CanAnswer
}

// QuestionText returns its question in words, or "" if it has none.
func (a Approval) QuestionText() string {
	if a.Question == nil {
		return ""
	}
	return a.Question.Text
}

// AwaitsCaller reports whether the one who asked has yet to say yes.
func (a Approval) AwaitsCaller() bool { return slices.Contains(a.Awaits, "caller") }

// AwaitsReviewer reports whether a reviewer has yet to say yes.
func (a Approval) AwaitsReviewer() bool { return slices.Contains(a.Awaits, "reviewer") }

// A GroupReview is one person's yes on behalf of their groups.
type GroupReview struct {
	Groups []string  `json:"groups"`
	By     string    `json:"by"`
	Email  string    `json:"email"`
	Reason string    `json:"reason,omitzero"`
	At     time.Time `json:"at"`
}

// A Review is a reviewer's decision, or the answer of the one who asked.
type Review struct {
	Approve bool `json:"approve"`
	Reason
}

// CallbackReview is a decision that comes back through a webhook's callback URL.
type CallbackReview struct {
	Review
	Reviewer string `json:"reviewer" minLength:"1" maxLength:"200" pattern:"\\S" patternDescription:"a name" doc:"Who decided, as the receiving system knows them."`
}
