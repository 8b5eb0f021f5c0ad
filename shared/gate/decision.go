package gate

import (
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/egress"
	"toolgate/shared/inspect"
	"toolgate/shared/policy"
)

// The reason codes of the steps. The baseline policies and package approval have the others.
const (
	CodeUnauthenticated    = "UNAUTHENTICATED"
	CodeUnknownTool        = "UNKNOWN_TOOL"
	CodeContained          = "CONTAINED"
	CodePermissionDenied   = "PERMISSION_DENIED"
	CodeInvalidArguments   = "INVALID_ARGUMENTS"
	CodeHiddenInstructions = "HIDDEN_INSTRUCTIONS"
	CodeDecisionChanged    = "DECISION_CHANGED"
)

// A Reason is why a call was not simply allowed.
type Reason struct {
	Code    string
	Rule    string
	Message string // For the model. It may quote arguments, so it is not stored.
}

// A Decision is the gate's answer to a call. It permits nothing until it is recorded.
type Decision struct {
	Verdict   api.Verdict
	Reasons   []Reason
	Needs     []approval.Approver // Whose yes is required.
	Reviewers approval.Reviewers  // Who they are, if one of those is a reviewer.
	Monitored []string            // The rules in monitor mode that applied.
	Question  *api.FlowQuestion   // Set if it needs an approval because private data may leave.
	Trace     []api.Step          // Only for a NewCall.
	Tool      Tool

	// EndsRequest is set if the caller may no longer use the door at all. It is the error to answer with.
	EndsRequest error
	// Disconnected says that the call is denied because its connection has been revoked.
	Disconnected bool

	facts       *Facts
	findings    inspect.Facts // Of the inspect step.
	policyInput *policy.Input // Set by the policy step.
	continues   *waitingCall  // Set if the call has begun, and has waited for input.
}

func (d *Decision) deny(reasons ...Reason) {
	d.Verdict = api.Deny
	d.Reasons = reasons
	d.Needs, d.Reviewers, d.Question = nil, approval.Reviewers{}, nil
}

func (d *Decision) requireApproval(approver approval.Approver, reason Reason) {
	d.Verdict = api.RequireApproval
	d.Reasons = append(d.Reasons, reason)
	d.Needs = appendNew(d.Needs, approver)
}

// requireReviewer asks for a member of a group or, given "", for anybody who has approvals:decide.
// What several rules ask for adds up, so that no rule can weaken another.
func (d *Decision) requireReviewer(group string, reason Reason) {
	d.Reviewers.AnyMember = group != "" && (d.Reviewers.AnyMember || !d.NeedsReviewer())
	if group != "" {
		d.Reviewers.Groups = appendNew(d.Reviewers.Groups, group)
		reason.Message += " It is for " + approval.NameGroups([]string{group}) + " to decide."
	}
	d.requireApproval(approval.Reviewer, reason)
}

func appendNew[T comparable](list []T, value T) []T {
	if slices.Contains(list, value) {
		return list
	}
	return append(list, value)
}

// NeedsReviewer reports whether the call waits for a reviewer, and not only for its caller.
func (d *Decision) NeedsReviewer() bool { return slices.Contains(d.Needs, approval.Reviewer) }

// ReachedPolicies reports whether the call passed every step before the policies.
func (d *Decision) ReachedPolicies() bool { return d.policyInput != nil }

// Has reports whether one of the reasons has a code.
func (d *Decision) Has(code string) bool {
	return slices.ContainsFunc(d.Reasons, func(reason Reason) bool { return reason.Code == code })
}

// ReasonCodes returns the codes of the reasons, each once.
func (d *Decision) ReasonCodes() []string {
	var codes []string
	for _, reason := range d.Reasons {
		codes = appendNew(codes, reason.Code)
	}
	return codes
}

// Rules returns the ids of the rules behind the reasons, each once.
func (d *Decision) Rules() []string {
	var rules []string
	for _, reason := range d.Reasons {
		if reason.Rule != "" {
			rules = appendNew(rules, reason.Rule)
		}
	}
	return rules
}

// Messages returns the reasons in words.
func (d *Decision) Messages() []string {
	messages := make([]string, len(d.Reasons))
	for i, reason := range d.Reasons {
		messages[i] = reason.Message
	}
	return messages
}

// Denial tells a model why its call was denied.
func (d *Decision) Denial() string {
	if d.continues != nil {
		return "The gateway stopped this call after its server had asked for input. " +
			"The server got no answer, and did not finish it." + d.reasonsText()
	}
	return "The gateway denied this call, and it was not made." + d.reasonsText()
}

func (d *Decision) reasonsText() (text string) {
	for _, reason := range d.Reasons {
		text += " " + reason.Code + ": " + reason.Message
	}
	return text
}

// subject returns what an approval of the call is bound to.
func (d *Decision) subject() approval.Subject {
	call := &d.facts.call
	subject := approval.Subject{
		Principal: call.Caller.Principal.ID, EndUser: call.Caller.EndUser,
		Tool: d.Tool.Key, Operation: call.Operation, Target: call.Target,
	}
	if d.facts.tool.exists() {
		subject.Server = egress.Display(call.Server.URL)
		subject.Destination = call.Server.Destination
		subject.ToolDigest = d.facts.tool.digest
	}
	return subject
}
