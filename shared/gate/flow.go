package gate

import (
	"slices"

	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/flow"
	"toolgate/shared/inspect"
	"toolgate/shared/policy"
	"toolgate/shared/table"
)

// flowCall returns the call as package flow takes it.
func (d *Decision) flowCall() flow.Call {
	call := flow.Call{
		Facts: d.Tool.Flow, Audience: api.ToAnywhere, Privileged: d.Tool.Class.Privileged(),
		Arguments: d.facts.call.Arguments,
	}
	if definition := d.facts.tool.definition; definition != nil {
		call.InputSchema = definition.InputSchema
		// If only a person knows that the tool sends outside, its arguments need not show to whom.
		if derived := definition.Flow(); derived.Facts.SendsOutside || !call.Facts.SendsOutside {
			call.Audience = derived.Audience
		}
	}
	if d.uriShowsAudience() {
		call.Audience = api.ToNamed
	}
	return call
}

// repository returns a hash of the one repository whose issues the call reads or writes to, or "".
func (d *Decision) repository() string {
	name, ok := flow.Repository(d.flowCall())
	if !ok {
		return ""
	}
	call := &d.facts.call
	const hashChars = 32
	return call.Caller.Org.Fingerprint("repository", call.Server.Destination.Address, name)[:hashChars]
}

// flowInput returns what policies can know of where the call would send data, after what has been read.
func (d *Decision) flowInput(read conversation.Exposure) policy.Flow {
	f := d.facts
	if f.past != nil {
		return f.past.PolicyInput.Flow
	}
	in := policy.Flow{Known: true, ReadOutside: read.ReadOutside(), ReadPrivate: read.ReadPrivate()}
	if !d.Tool.Flow.SendsOutside || f.call.Arguments == nil {
		return in
	}

	in.Partial = f.vouchers == nil && f.hasVoucherStore()
	org := f.call.Caller.Org
	vouchers := flow.Vouchers{
		Trusted: org.Settings.TrustedDestinations, Written: f.call.Written, Key: org.HashKey,
		// The stored vouchers also say which sites were read. Leaving them unread must never vouch for more.
		SitesUnknown: read.ReadOutsideUnseen() || in.Partial && len(read.ReadFrom) > 0,
	}
	if f.vouchers != nil {
		vouchers.Approved, vouchers.Links = f.vouchers.Approved(), f.vouchers.Links()
	}
	in.Send = flow.Judge(d.flowCall(), vouchers)
	in.Send.Vouched = in.Send.Vouched || staysInRepository(d.repository(), read, in.Send)
	return in
}

// staysInRepository reports whether an answer tells a repository's readers only what they have written there.
// A link in it could still take that out, for the benefit of a stranger who is not among them.
func staysInRepository(repository string, read conversation.Exposure, send flow.Send) bool {
	if send.Incomplete || !read.PrivateOnlyFrom(repository) {
		return false
	}
	return len(send.Unvouched) == 0 || read.OutsideOnlyFrom(repository)
}

// redactedFlow returns a policy's input as an action may keep it. A host's name can spell a credential.
func redactedFlow(in policy.Flow) policy.Flow {
	redacted := func(destinations []string) []string {
		kept := slices.Clone(destinations)
		for i, destination := range kept {
			kept[i] = inspect.RedactText(destination)
		}
		return kept
	}
	in.Send.Destinations = redacted(in.Send.Destinations)
	in.Send.Recipients = redacted(in.Send.Recipients)
	in.Send.Unvouched = redacted(in.Send.Unvouched)
	return in
}

// Exposure returns what the call's result adds to what a model has read.
func (r *Recorded) Exposure(looksInjected bool) conversation.Exposure {
	return r.exposure(r.ActionID, looksInjected)
}

func (d *Decision) exposure(actionID string, looksInjected bool) conversation.Exposure {
	tool := &d.Tool
	e := tool.exposure(looksInjected)
	if tool.Flow.ReadsOutside || tool.Flow.ReadsPrivate {
		e.Readings = []conversation.Reading{{
			Tool: tool.Key, ActionID: actionID, Outside: tool.Flow.ReadsOutside, Private: tool.Flow.ReadsPrivate,
			Repository: d.repository(),
		}}
	}
	// A model could store private data in a link, read the link back, and then follow it as one that it had read.
	if tool.Class.Privileged() && d.readPrivate() {
		e.WroteTo = slices.Clone(e.ReadFrom)
		if !tool.Flow.SendsOutside && flow.NamesHost(d.flowCall()) { // Another server may show what this one stores.
			e.WroteTo = []string{conversation.AnyServer}
		}
	}
	return e
}

// readPrivate reports whether private data had been read before the call.
func (d *Decision) readPrivate() bool { return d.policyInput != nil && d.policyInput.Flow.ReadPrivate }

// hasVoucherStore is false for an action that names no conversation, which has no past.
func (f *Facts) hasVoucherStore() bool {
	return f.call.Conversation.ID != "" || f.call.Door == api.DoorMCP
}

// voucherStore returns the store of whatever the call's exposure is taken from.
func voucherStore(call *Call) conversation.VoucherStore {
	org := call.Caller.Org
	if call.Door == api.DoorMCP && call.Conversation.Name == "" {
		return conversation.VouchersOfCredential(org.ID, call.Caller.Credential.ID())
	}
	return conversation.VouchersOf(org.ID, call.Conversation.ID, org.Settings.ConversationRetention())
}

// expectVouchers adds the stored vouchers to a call's first read if its door can already tell that they are
// needed, as a chat can. It returns nil otherwise.
func expectVouchers(b *table.Batch, call *Call) *conversation.Vouchers {
	read := call.Exposure
	if call.Conversation.ID == "" || !read.ReadOutside() || !read.ReadPrivate() || !call.Tool.Flow().Facts.SendsOutside {
		return nil
	}
	return voucherStore(call).Want(b)
}

// lacksVouchers reports whether the stored vouchers have not been read, and could sway the decision.
func (f *Facts) lacksVouchers() bool {
	if f.vouchers != nil || !f.hasVoucherStore() || !f.tool.exists() {
		return false
	}
	read := f.exposure()
	mayLeave := read.ReadOutside() && read.ReadPrivate()
	return (mayLeave || f.policies.set.ReadsVouching()) && resolveTool(f).Flow.SendsOutside
}

// keepLinks returns the op, if one is needed, that lets later reads follow the links in a call's result.
func (r *Recorded) keepLinks(outcome *Outcome) []table.Op {
	if !outcome.Delivered() || !r.facts.hasVoucherStore() {
		return nil
	}
	return r.putLinks(r.ActionID, outcome.Text())
}

// putLinks is keepLinks for a text that the decision lets a model read. The id orders it among the others.
func (d *Decision) putLinks(id, text string) []table.Op {
	f := d.facts
	read := f.exposure()
	wroteTo := read.WroteTo
	linkStored := slices.Contains(wroteTo, conversation.AnyServer)
	links := flow.LinksIn(flow.Result{
		Call: d.flowCall(), Text: text, AfterPrivate: read.ReadPrivate(),
		Written: linkStored || slices.Contains(wroteTo, d.Tool.Prefix), LinkStored: linkStored,
	}, f.call.Caller.Org.HashKey)
	if len(links) == 0 {
		return nil
	}
	return []table.Op{voucherStore(&f.call).PutLinks(id, links, f.now)}
}

// keepApproved returns the op, if one is needed, by which the yes to a question vouches for what it named.
func (r *Recorded) keepApproved(question *api.FlowQuestion) []table.Op {
	f := r.facts
	if question == nil || len(question.Destinations) == 0 || !f.hasVoucherStore() {
		return nil
	}
	return []table.Op{voucherStore(&f.call).PutApproved(r.ActionID, spelledOut(question), f.now)}
}
