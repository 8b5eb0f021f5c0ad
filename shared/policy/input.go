package policy

import (
	"time"

	"toolgate/shared/api"
	"toolgate/shared/flow"
	"toolgate/shared/principal"
	"toolgate/shared/rawjson"
)

// Input is all that a policy can know about a call. Actions store it under its field names, so keep those.
type Input struct {
	Principal Principal

	EndUser, Door, Operation, Target string // Door is "chat", "actions" or "mcp".

	Tool Tool

	Arguments                 rawjson.Value // A JSON object that rawjson.Check has accepted.
	Credentials, PersonalData []string      // Kinds, from inspect.Arguments.
	Time                      time.Time

	Tainted   bool
	TaintedBy []string // The servers whose results tainted the run. It may be empty when the history did.
	ReadFrom  []string // The servers that the run has read from.

	Flow Flow `json:",omitzero"`

	AllowUnregistered bool     // The organisation's setting.
	Exempt            []string // Baseline rules from which this tool is exempt.
}

// Flow is what a policy can know about data that the call may take out.
type Flow struct {
	// Known is true but in actions from before flow control, which have neither this nor their tool's facts.
	Known bool `json:",omitzero"`

	ReadOutside, ReadPrivate bool `json:",omitzero"` // What the conversation had read before the call.

	Send flow.Send `json:",omitzero"` // Zero unless the tool sends outside.
	// Partial says that Send was judged without the conversation's links and approvals, as no rule needed them.
	Partial bool `json:",omitzero"`
}

// Principal is what a policy can know about who makes a call.
type Principal struct {
	ID                       string
	Kind                     principal.Kind
	Name, Owner, Environment string // A person's Owner is their email.

	// Groups are a person's, with api.Everyone. They can be many, so an action keeps them apart.
	Groups []string `json:"-"`
}

// Tool is what a policy can know about the tool that is called.
type Tool struct {
	Key, Name    string
	Server       string // The server's tool prefix.
	Class, Trust string
	// Unlisted says that no integration lists the server, although its Trust is not "unregistered".
	// That is so once somebody has quarantined such a server, or one beside it.
	Unlisted bool `json:",omitzero"`

	Flow api.FlowFacts `json:",omitzero"`
}

// An Effect is what a rule does to a call.
type Effect string

// The effects.
const (
	Deny        Effect = "deny"
	AskReviewer Effect = "reviewer"
	AskCaller   Effect = "caller"
)

// The reason codes of an organisation's rules. The baseline's are in its text.
const (
	CodeDenied         = "POLICY_DENIED"
	CodeRequiresReview = "POLICY_REQUIRES_REVIEW"
	CodeError          = "POLICY_ERROR"
)

// CodeDataMayLeave is the reason code of POL-010, to which the gate adds its question.
const CodeDataMayLeave = "DATA_MAY_LEAVE"

// A Hit is a rule that applies to a call, or that could not be evaluated for it.
type Hit struct {
	Rule    string // The ID of the rule's Source.
	Code    string
	Message string // For the model. It is never empty, and never quotes the call.
	Effect  Effect
	Group   string // For AskReviewer, the group that must decide, or "" for any reviewer.
	Monitor bool   // The hit is to be reported, and not enforced.
}
