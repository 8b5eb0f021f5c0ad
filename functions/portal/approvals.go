package portal

import (
	"slices"

	"toolgate/shared/api"
)

func (p *portal) approvalRoutes() {
	p.get("/approvals", func(v *visit) (view, error) {
		found, err := browse(v, api.ListApprovals,
			oneOf("state", "Pending", "approved", "denied", "expired", "claimed", "done", "unknown", "all"),
			principalFilter(v))
		return view{template: "approvals", section: "approvals", Title: "Approvals", Data: found}, err
	})
	p.get("/approvals/{id}", approval)
	p.post("/approvals/{id}/approve", decide(true), approval)
	p.post("/approvals/{id}/deny", decide(false), approval)
	p.post("/approvals/{id}/withdraw", func(v *visit) (outcome, error) {
		return goTo("approvals/"+v.id(), "Your request is withdrawn."), update(v, api.WithdrawApproval, new(v.reason()))
	}, approval)
}

func approval(v *visit) (view, error) {
	a, err := get(v, api.GetApproval)
	if err != nil {
		return view{}, err
	}
	at, own := "approvals/"+a.ID, a.Principal == v.Me.PrincipalID
	var actions []form
	switch {
	case a.CanAnswer:
		actions = []form{
			v.confirmation(at+"/deny", "No", "Do not send this", "The call will not run.", false),
			v.fill(form{
				Action: at + "/approve", Open: "Yes", Title: "Let this call send", Submit: "Yes, send it",
				Tone: "primary", Intro: effectOfYes(a), Fields: []field{reasonField(false)},
			}),
		}
	case own && (a.State == "pending" || a.State == "approved"):
		actions = []form{v.confirmation(at+"/withdraw", "Withdraw", "Withdraw your request", "The call will not run.", false)}
	case a.CanDecide():
		actions = []form{
			v.confirmation(at+"/deny", "Deny", "Deny this call", "It will not run.", false),
			v.fill(form{
				Action: at + "/approve", Open: "Approve", Title: "Approve this call", Submit: "Approve", Tone: "primary",
				Intro: effectOfYes(a), Fields: []field{reasonField(false)},
			}),
		}
	}
	v.learn(v.actor(a.Principal, a.Person), v.actor(a.DecidedBy, &api.ActingPerson{Email: a.DecidedByEmail}))
	return view{template: "approval", section: "approvals", Title: "Approval", Data: struct {
		api.Approval
		Own     bool
		Actions []form
		Asked   []citation
	}{a, own, actions, v.cite(a.Rules, "current")}}, nil
}

func effectOfYes(a api.Approval) string {
	effect := a.Tool + " may then run once, with exactly these arguments."
	switch {
	case len(a.Awaits) > 1:
		effect = a.Tool + " may run once, with exactly these arguments, when its caller and a reviewer have said yes."
	case len(a.AwaitedGroups) > 1:
		effect = a.Tool + " may run once, with exactly these arguments, when each of its reviewer groups has said yes."
	}
	if a.Question != nil && len(a.Question.Destinations) > 0 {
		effect += " Its destinations are then vouched for in this conversation."
	}
	return effect
}

func decide(approve bool) action {
	return func(v *visit) (outcome, error) {
		review := api.Review{Approve: approve, Reason: v.reason()}
		decided, err := call(v, api.DecideApproval, api.Change[api.Review]{ID: v.member(), Body: review})
		notice := "The call is approved."
		switch {
		case !approve:
			notice = "The call is denied."
		case decided.Principal == v.Me.PrincipalID && decided.AwaitsReviewer():
			notice = "Your yes has been recorded. The call still waits for a reviewer."
		case decided.Principal == v.Me.PrincipalID:
			notice = "The call is approved. Ask your assistant to make it again."
		case decided.AwaitsReviewer():
			notice = "Your yes has been recorded. The call still waits for another group."
		case decided.AwaitsCaller():
			notice = "Your yes has been recorded. The call still waits for the one who asked."
		}
		return goTo("approvals/"+v.id(), notice), err
	}
}

// A citation is a rule that applied, with its text if the key may read it.
type citation struct{ ID, Summary, Cedar string }

var baseline = map[string]string{
	"POL-001": "The tool must be in the inventory.",
	"POL-002": "A suspended agent, and a blocked tool or server, are denied.",
	"POL-003": "The caller needs permission for the tool.",
	"POL-004": "The arguments must fit the tool's schema.",
	"POL-005": "The arguments may not carry a credential.",
	"POL-006": "Only read tools run on an unknown, unsigned or quarantined server.",
	"POL-007": "An unregistered server is not for agents, and can be forbidden for everyone.",
	"POL-008": "A destructive, financial or admin tool needs a reviewer.",
	"POL-009": "After a suspect tool result, further calls need a person's yes.",
	"POL-010": "After a stranger's text and private data, a call that sends outside needs a person's yes.",
}

// cite returns rules as they were in a version of the policies. One whose text cannot be read is only named.
func (v *visit) cite(rules []string, version string) (cited []citation) {
	var known []api.Policy
	if len(rules) > 0 && (v.Can(api.PoliciesWrite) || v.Can(api.EvidenceRead)) {
		var then api.PolicyVersion
		_ = together(
			into(&then, v, api.GetPolicyVersion, api.ByVersion{Version: version}),
			allInto(&known, v, api.ListPolicies, api.Page{}),
		)
		known = append(slices.DeleteFunc(known, func(p api.Policy) bool { return !p.Baseline }), then.Policies...)
	}
	for _, id := range rules {
		c := citation{ID: id, Summary: baseline[id]}
		if i := slices.IndexFunc(known, func(p api.Policy) bool { return p.ID == id }); i >= 0 {
			c.Cedar = known[i].Cedar
		}
		cited = append(cited, c)
	}
	return cited
}
