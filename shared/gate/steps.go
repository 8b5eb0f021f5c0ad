package gate

import (
	"bytes"
	"fmt"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/auth"
	"toolgate/shared/classify"
	"toolgate/shared/inspect"
	"toolgate/shared/principal"
	"toolgate/shared/redact"
	"toolgate/shared/registry"
)

// authenticate checks that the caller may still use the door. A chat can last
// minutes, so the door's own check at the start of the request is not enough.
func authenticate(f *Facts, d *Decision) {
	if f.credentialEnded != nil {
		d.EndsRequest = f.credentialEnded
		reason := Reason{Code: CodeUnauthenticated, Message: f.credentialEnded.Error()}
		if auth.IsSuspension(f.credentialEnded) {
			reason.Code, reason.Rule = CodeContained, "POL-002"
		}
		d.deny(reason)
		return
	}
	if err := f.call.Caller.Require(permissionFor(f.call.Door)); err != nil {
		d.EndsRequest = err
		d.deny(Reason{CodePermissionDenied, "POL-003", err.Error()})
	}
}

// permissionFor returns the permission that opens a door. Nobody has that of an unknown door.
func permissionFor(door api.Door) api.Permission {
	switch door {
	case api.DoorChat:
		return api.ChatInvoke
	case api.DoorActions, api.DoorMCP:
		return api.ToolsCall
	}
	return ""
}

// keepEarlierDenial lets a denial stand for its idempotency key. Any other earlier
// decision goes through the remaining steps again, so that containment reaches it.
func keepEarlierDenial(f *Facts, d *Decision) {
	if f.earlier != nil && f.earlier.Ruling.Decision == string(api.Deny) {
		d.deny()
	}
}

// resolve finds the key, class and trust of what is called. Content is no tool, and a tool is no content.
func resolve(f *Facts, d *Decision) {
	d.Tool = resolveTool(f)
	switch kind := f.call.Kind; {
	case !f.tool.exists() || kind != kindFor(f.tool.name):
		d.deny(Reason{CodeUnknownTool, "POL-001", fmt.Sprintf("No %s in the inventory has this key.", kind.noun())})
	case kind != ToolCall && !d.Tool.Trust.Reviewed():
		// One row can open all that a server has, with a secret that may have been given only for its tools.
		message := fmt.Sprintf("The server must be reviewed as it stands before this %s can be used.", kind.noun())
		d.deny(Reason{CodeNotReviewed, "POL-001", message})
	}
}

// resolveAsRecorded takes from a past action what resolve found at the time.
func resolveAsRecorded(f *Facts, d *Decision) {
	then := f.past.PolicyInput.Tool
	d.Tool = Tool{
		Key: then.Key, Prefix: then.Server, Class: classify.Class(then.Class), Trust: api.TrustState(then.Trust),
		Flow:          then.Flow,
		registered:    !then.Unlisted,
		pinned:        true, // Its facts have only the exemptions that applied.
		otherPrefixes: f.past.OtherPrefixes,
	}
}

// checkContainment stops what the organisation has suspended, blocked or revoked.
func checkContainment(f *Facts, d *Decision) {
	switch {
	case f.call.Caller.Principal.Suspended:
		d.deny(Reason{CodeContained, "POL-002", fmt.Sprintf("The %s is suspended.", f.call.Caller.Principal.Kind)})
	case d.Tool.blocked:
		d.deny(Reason{CodeContained, "POL-002", fmt.Sprintf("The %s, or its server, is blocked.", f.call.Kind.noun())})
	case !secretInForce(f):
		d.deny(Reason{CodeContained, "POL-002", "The credential for this server has been revoked."})
	case becamePerUser(f):
		d.deny(Reason{CodeContained, "POL-002", "The server no longer has a shared credential. Send the request again."})
	case f.grantID != f.call.Server.Connection.Grant:
		d.Disconnected = f.grantID == ""
		d.deny(Reason{CodeContained, "POL-002", "The connection to this server has been revoked or replaced."})
	}
}

// secretInForce reports whether the vault secret that the call uses, if any, may still be used for it.
func secretInForce(f *Facts) bool {
	server := f.call.Server
	if server.Secret == nil {
		return true
	}
	// A secret that was revoked and stored again has a new epoch. The request still holds the old value.
	if f.secret.Epoch != server.Secret.Epoch || !f.secret.OpenTo(f.call.Caller.Principal.ID) {
		return false
	}
	// A stored result keeps no URL, and nothing is sent for it.
	return server.URL == nil || f.secret.Covers(server.URL)
}

// becamePerUser reports whether the request holds the shared secret of a server that has been set to per_user since.
func becamePerUser(f *Facts) bool {
	server := f.call.Server
	then, now := server.Trust.Registered, f.trust.Registered
	if server.Secret == nil || then == nil || now == nil {
		return false
	}
	return server.Secret.Name == SharedSecret(then) && now.Auth == api.PerUser
}

// checkPermission holds the tool against the request, the principal's scope, and what it has been granted.
func checkPermission(f *Facts, d *Decision) {
	inScope := d.Tool.everyKey(f.call.Caller.Principal.Scope.Tools.Match)
	if f.call.Excluded || !inScope || !granted(f, &d.Tool) {
		d.deny(Reason{CodePermissionDenied, "POL-003", fmt.Sprintf("This caller may not use the %s.", f.call.Kind.noun())})
	}
}

// granted reports whether the principal has what its kind needs, besides its scope, in order to use a tool.
func granted(f *Facts, tool *Tool) bool {
	switch f.call.Caller.Principal.Kind {
	case principal.Key, principal.Person:
		return true
	case principal.Agent:
		if !tool.registered {
			// No grant can name such a tool. Where policies are applied, POL-007 denies it with a more exact reason.
			return f.policies != nil
		}
		return !tool.keyTaken && tool.everyKey(f.agentMayCall)
	}
	return false
}

func (f *Facts) agentMayCall(key string) bool {
	for _, grant := range f.grants {
		if registry.Permits(&grant.Value, f.call.Caller.Agent, key) {
			return true
		}
	}
	return false
}

// validateArguments checks the arguments against the tool's schema.
func validateArguments(f *Facts, d *Decision) {
	if f.past != nil && !pastCallCanBeValidated(f) {
		return
	}
	if err := f.tool.definition.Schema().Check(f.call.Arguments); err != nil {
		d.deny(Reason{CodeInvalidArguments, "POL-004", fmt.Sprintf("Correct the arguments and call again: %v", err)})
	}
}

// pastCallCanBeValidated reports whether enough of a past call is known. Only the
// registry's tools have a stored schema, and a redacted value can break one that the real value kept.
func pastCallCanBeValidated(f *Facts) bool {
	return f.tool.definition != nil && !bytes.Contains(f.call.Arguments, []byte(redact.Mark))
}

// inspectCall refuses a tool whose definition carries hidden instructions. It also finds
// the credentials and personal data in the arguments. What follows from those is policy.
func inspectCall(f *Facts, d *Decision) {
	if f.tool.definition != nil && f.tool.definition.Poisoned() {
		message := fmt.Sprintf("The %s's definition carries hidden instructions.", f.call.Kind.noun())
		d.deny(Reason{CodeHiddenInstructions, "POL-002", message})
		return
	}
	switch {
	case f.past != nil: // Redaction has removed what was found.
		then := f.past.PolicyInput
		d.findings = inspect.Facts{Credentials: then.Credentials, PersonalData: then.PersonalData}
	case f.call.Arguments != nil:
		d.findings = inspect.Arguments(f.call.Arguments)
	}
}

// checkApproval adds the approval that the request itself asks for, and judges one that is claimed.
func checkApproval(f *Facts, d *Decision) {
	if d.callerAsks() {
		d.requireApproval(approval.Caller, Reason{Code: approval.CodeRequired, Message: "The caller must approve this call."})
	}
	if f.approval != nil {
		judgeClaim(f, d)
	}
	// A repeat gets the earlier action, and one that was allowed has no approval that could be claimed.
	wasAllowed := f.earlier != nil && f.earlier.Ruling.Decision == string(api.Allow)
	if wasAllowed && d.Verdict == api.RequireApproval {
		d.deny(append(d.Reasons, Reason{
			Code:    CodeDecisionChanged,
			Message: "The call now needs an approval. Propose it with a new Idempotency-Key.",
		})...)
	}
}

func (d *Decision) callerAsks() bool {
	ask := d.facts.call.Ask
	return ask == AskAlways || ask == AskIfPrivileged && d.Tool.Class.Privileged()
}

// judgeClaim allows a call only if its approval is for exactly this call, and has every yes that it now needs.
func judgeClaim(f *Facts, d *Decision) {
	held := f.approval
	sameCall := held.Covers(d.subject()) && bytes.Equal(held.arguments, f.call.Arguments)
	switch state := held.StateAt(f.now); {
	case state == approval.Denied:
		who, answer := held.Refusal()
		message := fmt.Sprintf("The %s declined this call. Do not repeat it unless asked to.", who)
		if answer.Reason != "" {
			message += " Reason: " + answer.Reason
		}
		d.deny(Reason{Code: approval.CodeDenied, Message: message})
	case state == approval.Expired:
		d.deny(Reason{Code: approval.CodeExpired, Message: "The approval of this call has expired."})
	case !sameCall && f.call.Server.reconnectedSince(held.Destination):
		d.deny(Reason{
			Code:    approval.CodeMismatch,
			Message: "The server has been connected anew since approval was asked for. Call it again to ask.",
		})
	case !sameCall:
		d.deny(Reason{Code: approval.CodeMismatch, Message: "The tool or the call has changed since approval was asked for."})
	case state == approval.Pending:
		d.Verdict = api.RequireApproval
		d.Needs, d.Question = held.Needs, held.Question
	case !held.hasEveryYes(d):
		d.deny(Reason{
			Code:    approval.CodeMismatch,
			Message: "The call now needs an approval that was not asked for. Call it again to ask.",
		})
	default:
		d.Verdict = api.Allow
		d.Reasons, d.Needs, d.Question = nil, nil, nil
	}
}
