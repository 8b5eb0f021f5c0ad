package api

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// ActionRequest is a tool call that an agent proposes to make itself.
type ActionRequest struct {
	Tool          string         `json:"tool" minLength:"1" maxLength:"1000" doc:"The tool's key."`
	Operation     string         `json:"operation,omitzero" maxLength:"200" doc:"By default invoke."`
	Target        string         `json:"target,omitzero" maxLength:"2000"`
	Parameters    jsontext.Value `json:"parameters,omitzero" doc:"The tool's arguments. By default {}."`
	Justification string         `json:"justification,omitzero" maxLength:"2000" doc:"Shown to a reviewer."`
	User          string         `json:"user,omitzero" maxLength:"512" doc:"The end user for whom the agent acts."`
	Conversation  string         `json:"conversation,omitzero" maxLength:"200" doc:"The caller's name for it."`
}

// A Step is one line of a decision's trace.
type Step struct {
	Name   string `json:"step"`
	Result string `json:"result" enum:"pass,skipped,deny,require_approval,recorded"`
}

// A Ruling is one decision of the gate.
type Ruling struct {
	Decision       string   `json:"decision" enum:"allow,deny,require_approval"`
	ReasonCodes    []string `json:"reason_codes"`
	Rules          []string `json:"rules"`
	Monitored      []string `json:"monitored_rules,omitempty" doc:"Rules in monitor mode that applied, and were not enforced."`
	ReviewerGroups []string `json:"reviewer_groups,omitempty" doc:"A member of each of these groups must approve the call."`
	PolicyVersion  int      `json:"policy_version"`
	EvidenceID     string   `json:"evidence_id"`
	Trace          []Step   `json:"trace"`
}

// An Action is a call that the gate has decided, from any door.
type Action struct {
	ID string `json:"id"`
	Ruling
	Messages []string `json:"messages,omitempty" doc:"The reasons in words. Only in the reply that decides."`

	ApprovalID    *string `json:"approval_id"`
	ApprovalState string  `json:"approval_state,omitzero" enum:"pending,approved,denied,expired,claimed,done,unknown"`
	Claim         *Ruling `json:"claim,omitzero" doc:"The decision when its approval was last claimed."`
	Status        string  `json:"status,omitzero" enum:"ok,error,unknown" doc:"Its outcome, once there is one."`

	ConversationID string   `json:"conversation_id,omitzero"`
	Conversation   string   `json:"conversation,omitzero" doc:"The caller's name for it, redacted."`
	ReadFrom       []string `json:"read_from,omitempty" doc:"The servers that had been read from at the first decision."`
	Tainted        bool     `json:"tainted,omitzero" doc:"Whether the first decision was made under taint."`
	TaintedBy      []string `json:"tainted_by,omitempty"`
	Taints         bool     `json:"taints,omitzero" doc:"Its own result is known to taint the calls after it."`

	ReadOutside  bool     `json:"read_outside,omitzero" doc:"Whether a stranger's text had been read at the first decision."`
	ReadPrivate  bool     `json:"read_private,omitzero" doc:"Likewise for private data."`
	Destinations []string `json:"destinations,omitempty" doc:"Those in its arguments, if its tool sends outside."`

	Door          string         `json:"door"`
	Principal     string         `json:"principal"`
	Person        *ActingPerson  `json:"person,omitzero"`
	EndUser       string         `json:"end_user,omitzero"`
	Tool          string         `json:"tool"`
	Class         string         `json:"privilege_class,omitzero"`
	TrustState    string         `json:"trust_state,omitzero"`
	Operation     string         `json:"operation"`
	Target        string         `json:"target,omitzero"`
	Justification string         `json:"justification,omitzero"`
	Parameters    jsontext.Value `json:"parameters,omitzero" doc:"Redacted. Only when one action is read."`
	CreatedAt     time.Time      `json:"created_at"`
}

// OutcomeReport says what became of an allowed action.
type OutcomeReport struct {
	Status string `json:"status" enum:"ok,error,unknown"`
}
