// Package approval is the gateway's own record of what somebody was asked to
// allow, and its one life cycle:
//
//	pending → approved | denied | expired
//	approved → claimed → done | unknown
//
// Nothing that a caller sends back is part of it but the yes or the no.
package approval

import (
	"slices"
	"strings"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/table"
)

// A State is a stage of the life cycle.
type State string

// The states.
const (
	Pending  State = "pending"
	Approved State = "approved"
	Denied   State = "denied"
	Expired  State = "expired"
	Claimed  State = "claimed"
	Done     State = "done"
	Unknown  State = "unknown"
)

// The reason codes of a call that needs an approval, or whose approval does not allow it.
const (
	CodeRequired = "APPROVAL_REQUIRED"
	CodeDenied   = "APPROVAL_DENIED"
	CodeExpired  = "APPROVAL_EXPIRED"
	CodeMismatch = "APPROVAL_MISMATCH"
)

// An Approver is a role whose yes a call can need.
type Approver string

// The approvers. The yes of one never stands in for the other's.
const (
	Caller   Approver = "caller"   // Answers in the chat, or as IsQuestion says.
	Reviewer Approver = "reviewer" // Is one of the approval's Reviewers, and is apart from the one who asked.
)

// keptAfterDeadline is how long an approval can still be read once it can no longer be used.
const keptAfterDeadline = 24 * time.Hour

// A Destination identifies where a call goes and with whose authority. It holds nothing secret.
type Destination struct {
	Address    string `json:"address"`             // A keyed hash of the URL and the headers.
	Credential string `json:"credential,omitzero"` // From VaultSecret or InlineToken.
}

const inlinePrefix = "token:"

// VaultSecret names a vault secret as a Destination's credential.
func VaultSecret(name string) string { return "vault:" + name }

// InlineToken names a token, by its keyed hash, as a Destination's credential.
func InlineToken(fingerprint string) string { return inlinePrefix + fingerprint }

// Admits reports whether what was meant for d may go to later. Another inline
// token may be another person's, so it passes as a refreshed one only where
// both requests name the end user.
func (d Destination) Admits(later Destination, endUser string) bool {
	return d.Identity(endUser) == later.Identity(endUser)
}

// Identity returns a text that two destinations share exactly if one Admits the other.
func (d Destination) Identity(endUser string) string {
	if endUser != "" && strings.HasPrefix(d.Credential, inlinePrefix) {
		return d.Address + " " + inlinePrefix
	}
	return d.Address + " " + d.Credential
}

// A Subject is everything about a call, but its arguments, that an approval is bound to.
type Subject struct {
	Principal   string      `json:"principal"`
	EndUser     string      `json:"end_user,omitzero"`
	Server      string      `json:"server"` // Its URL, without the query.
	Destination Destination `json:"destination"`
	Tool        string      `json:"tool"`
	ToolDigest  string      `json:"tool_digest"`
	Operation   string      `json:"operation"`
	Target      string      `json:"target,omitzero"`
}

// Covers reports whether later is the same call.
func (s Subject) Covers(later Subject) bool {
	admitted := s.Destination.Admits(later.Destination, s.EndUser)
	later.Destination = s.Destination
	return admitted && s == later
}

// Context is what helps a reviewer to decide. Nothing is bound to it.
type Context struct {
	PrincipalName string   `json:"principal_name,omitzero"`
	Class         string   `json:"privilege_class,omitzero"`
	Justification string   `json:"justification,omitzero"`
	ReasonCodes   []string `json:"reason_codes,omitempty"`
	Rules         []string `json:"rules,omitempty"`

	Question *api.FlowQuestion `json:"question,omitzero"` // Set if private data may leave by the call.
}

// An Asker is who stood behind a request when it was made. None of them may review it.
type Asker struct {
	Person     *api.ActingPerson `json:"person,omitzero"`
	Owner      string            `json:"owner,omitzero"`
	Lineage    []string          `json:"lineage,omitempty"`    // Its credential's makers, and last its principal.
	Registrars []string          `json:"registrars,omitempty"` // For an agent, the lineage of whoever registered it.
}

// An Answer is one approver's yes or no.
type Answer struct {
	Approve bool      `json:"approve"`
	Reason  string    `json:"reason,omitzero"`
	By      string    `json:"by"`
	Email   string    `json:"email,omitzero"`   // If By is a person.
	Through string    `json:"through,omitzero"` // The notification that vouches for By.
	At      time.Time `json:"at"`
}

// An Approval is one call that waits to be allowed.
type Approval struct {
	ID       string `json:"id"`
	ActionID string `json:"action_id"`

	ConversationID string   `json:"conversation_id,omitzero"`
	Door           api.Door `json:"door,omitzero"`

	Subject
	Context
	Asker
	Reviewers
	GroupReviews []api.GroupReview `json:"group_reviews,omitempty"` // The yeses of its Groups so far.

	Arguments table.Blob          `json:"arguments"` // The exact bytes that will be sent.
	Needs     []Approver          `json:"needs"`
	Answers   map[Approver]Answer `json:"answers,omitempty"`
	State     State               `json:"state"` // As stored. Use StateAt.
	CreatedAt time.Time           `json:"created_at"`
	Deadline  time.Time           `json:"expires_at"`
}

// StateAt returns the state at a time. An approval that is not claimed by its deadline has expired.
func (a Approval) StateAt(now time.Time) State {
	if (a.State == Pending || a.State == Approved) && !now.Before(a.Deadline) {
		return Expired
	}
	return a.State
}

// Used reports whether the approval has been claimed, so that its call may have run.
func (a Approval) Used() bool { return a.State == Claimed || a.State == Done || a.State == Unknown }

// Has reports whether each of the approvers has said yes.
func (a Approval) Has(approvers ...Approver) bool {
	for _, approver := range approvers {
		if !a.Answers[approver].Approve {
			return false
		}
	}
	return true
}

// Awaited returns those whom it needs, and who have yet to say yes.
func (a Approval) Awaited() []Approver {
	return slices.DeleteFunc(slices.Clone(a.Needs), func(approver Approver) bool { return a.Has(approver) })
}

// Approver returns Reviewer if it needs one, and otherwise Caller.
func (a Approval) Approver() Approver {
	if slices.Contains(a.Needs, Reviewer) {
		return Reviewer
	}
	return Caller
}

// Refusal returns who said no, and their answer.
func (a Approval) Refusal() (Approver, Answer) {
	if answer, given := a.Answers[Reviewer]; given && !answer.Approve {
		return Reviewer, answer
	}
	return Caller, a.Answers[Caller]
}

// KeptUntil returns when the row of an approval with this deadline expires.
func KeptUntil(deadline time.Time) time.Time { return deadline.Add(keptAfterDeadline) }

// Key addresses an approval's row.
func Key(org, id string) table.Key {
	return table.Key{Table: table.State, Partition: table.Partition("approval", org), Sort: id}
}

// Put returns the op that stores a, if its row still has the version.
func (a Approval) Put(org, version string) table.Op {
	return table.Put(Key(org, a.ID), a).If(version).Until(KeptUntil(a.Deadline))
}
