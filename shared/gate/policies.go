package gate

import (
	"fmt"
	"sync"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/policy"
)

// maxReviewerGroups keeps an approval's index rows, one for each group, within the write that records its call.
const maxReviewerGroups = 20

// Policies are one version of an organisation's policies and exemptions, parsed, with the baseline.
type Policies struct {
	version int
	set     *policy.Set
	exempt  map[string][]string // The ids of baseline rules, by tool key.
}

// CompilePolicies parses a version.
func CompilePolicies(stored api.PolicyVersion) (*Policies, error) {
	sources := make([]policy.Source, len(stored.Policies))
	for i, p := range stored.Policies {
		sources[i] = policy.Source{ID: p.ID, Cedar: p.Cedar}
	}
	set, err := policy.Compile(sources)
	if err != nil {
		return nil, err
	}
	p := &Policies{version: stored.Version, set: set, exempt: map[string][]string{}}
	for _, e := range stored.Exemptions {
		p.exempt[e.Tool] = append(p.exempt[e.Tool], e.Rule)
	}
	return p, nil
}

var baselineOnly = sync.OnceValues(func() (*Policies, error) { return CompilePolicies(api.PolicyVersion{}) })

// applyPolicies is the policy step. A denial wins over any approval.
func applyPolicies(f *Facts, d *Decision) {
	d.policyInput = policyInput(f, d)
	var denials []Reason
	for _, hit := range f.policies.evaluate(*d.policyInput, d.Tool.otherPrefixes) {
		reason := Reason{hit.Code, hit.Rule, hit.Message}
		if hit.Code == policy.CodeDataMayLeave && d.Question == nil {
			d.Question = flowQuestion(d.Tool.Key, f.exposure(), d.policyInput.Flow.Send)
			reason.Message += " The question is: " + d.Question.Text
		}
		switch {
		case hit.Monitor:
			d.Monitored = appendNew(d.Monitored, hit.Rule)
		case hit.Effect == policy.AskReviewer:
			d.requireReviewer(hit.Group, reason)
		case hit.Effect == policy.AskCaller:
			d.requireApproval(approval.Caller, reason)
		default:
			denials = append(denials, reason)
		}
	}
	if len(d.Reviewers.Groups) > maxReviewerGroups {
		denials = append(denials, Reason{
			Code:    policy.CodeError,
			Message: fmt.Sprintf("The policies ask more than %d groups to approve this call.", maxReviewerGroups),
		})
	}
	if len(denials) > 0 {
		d.deny(denials...)
	}
}

func policyInput(f *Facts, d *Decision) *policy.Input {
	call, tool := &f.call, &d.Tool
	who := &call.Caller.Principal
	read := f.exposure()
	in := &policy.Input{
		Principal: policy.Principal{
			ID: who.ID, Kind: who.Kind, Name: who.Name, Owner: who.Owner, Environment: who.Environment,
			Groups: who.Groups,
		},
		Tool: policy.Tool{
			Key: tool.Key, Name: f.tool.name, Server: tool.Prefix, Class: string(tool.Class), Trust: string(tool.Trust),
			Unlisted: !tool.registered && tool.Trust != api.TrustUnregistered, Flow: tool.Flow,
		},
		EndUser: call.Caller.EndUser, Door: string(call.Door), Operation: call.Operation, Target: call.Target,
		Arguments: call.Arguments, Credentials: d.findings.Credentials, PersonalData: d.findings.PersonalData,
		Tainted: read.Tainted, TaintedBy: read.TaintedBy, ReadFrom: read.ReadFrom, Flow: d.flowInput(read),
		Time:              f.now,
		AllowUnregistered: call.Caller.Org.Settings.AllowUnregisteredServers,
	}
	if tool.pinned { // Any other definition could have taken the name in order to get the exemption.
		in.Exempt = f.policies.exempt[tool.Key]
	}
	return in
}

// evaluate returns the rules that apply to a call, under its own tool prefix or any of the others.
func (p *Policies) evaluate(in policy.Input, otherPrefixes []string) []policy.Hit {
	hits := p.set.Evaluate(in)
	for _, prefix := range otherPrefixes {
		in.Tool.Server = prefix
		in.Tool.Key = toolKey(prefix, in.Tool.Name)
		for _, hit := range p.set.Evaluate(in) {
			hits = appendNew(hits, hit)
		}
	}
	return hits
}
