package manage

import (
	"cmp"
	"slices"

	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
)

type approvalCommands struct {
	List     listApprovals `cmd:"" default:"withargs" help:"List the approvals, oldest first."`
	Show     showApproval  `cmd:"" help:"Show a call, with its exact arguments and the rules that asked."`
	Approve  approveCall   `cmd:"" help:"Let a call run, once."`
	Deny     denyCall      `cmd:"" help:"Deny a call. Whoever asked is told the reason."`
	Withdraw withdrawCall  `cmd:"" help:"Take back a request that you or this key made."`
}

type listApprovals struct {
	State string `default:"pending" help:"pending, approved, denied, expired, claimed, done, unknown or all."`
}

func (c *listApprovals) Run(s *Session) error {
	list, err := api.ReadAll(s.ctx, s.client, api.ListApprovals, api.ApprovalQuery{State: c.State})
	if err != nil {
		return err
	}
	header := "ID STATE TOOL CLASS FROM EXPIRES AWAITS"
	hasQuestions := slices.ContainsFunc(list, func(a api.Approval) bool { return a.Question != nil })
	if hasQuestions {
		header += " QUESTION"
	}
	return console.List(s.Console, list, "No approval matches.", header, func(a api.Approval) []string {
		from := words(requester(a), a.EndUser)
		row := []string{a.ID, a.State, a.Tool, a.Class, from, console.Time(&a.ExpiresAt), awaited(a)}
		if hasQuestions {
			row = append(row, a.QuestionText())
		}
		return row
	})
}

// awaited names who has yet to say yes. It is "" if that is only a reviewer of no particular group.
func awaited(a api.Approval) string {
	switch {
	case !a.AwaitsCaller():
		return console.Join(a.AwaitedGroups)
	case len(a.AwaitedGroups) > 0:
		return console.Join(append([]string{"caller"}, a.AwaitedGroups...))
	}
	return console.Join(a.Awaits)
}

func requester(a api.Approval) string { return cmp.Or(emailOf(a.Person), a.PrincipalName) }

type showApproval struct {
	ID string `arg:"" help:"Its id."`
}

func (c *showApproval) Run(s *Session) error {
	a, err := api.GetApproval.Call(s.ctx, s.client, api.ByID{ID: c.ID})
	if err != nil {
		return err
	}
	return s.Result(a, func(p console.Page) {
		p.Fields("Question", a.QuestionText(), "State", words(a.State, when(a.Withdrawn, "withdrawn")),
			"Tool", a.Tool, "Class", a.Class, "Server", a.Server,
			"Operation", a.Operation, "Target", a.Target,
			"From", requester(a)+" ("+a.Principal+")", "End user", a.EndUser,
			"Conversation", a.ConversationID,
			"Justification", a.Justification, "Rules", console.Join(a.Rules), "Reason codes", console.Join(a.ReasonCodes), "Approver", a.Approver,
			"Reviewer groups", console.Join(a.ReviewerGroups), "Awaits", awaited(a),
			"Expires", console.Time(&a.ExpiresAt), "Decided by", words(a.DecidedByEmail, a.DecidedBy),
			"Reason", a.Reason, "Not yours to decide", a.CannotDecide)
		console.Table(p, a.GroupReviews, "APPROVED-BY FOR TIME REASON", func(r api.GroupReview) []string {
			return []string{cmp.Or(r.Email, r.By), console.Join(r.Groups), console.Time(&r.At), r.Reason}
		})
		p.Line("Arguments")
		p.Value("  ", a.Arguments)
	})
}

// Decision names an approval, and may say why it is so decided.
type Decision struct {
	ID string `arg:"" help:"Its id."`
	Why
}

func (d Decision) review(s *Session, approve bool) error {
	review := api.Review{Approve: approve, Reason: api.Reason(d.Why)}
	a, err := api.DecideApproval.Call(s.ctx, s.client, api.Change[api.Review]{ID: d.ID, Body: review})
	return decided(s, a, err)
}

func decided(s *Session, a api.Approval, err error) error {
	if err != nil {
		return err
	}
	from := cmp.Or(awaited(a), when(a.AwaitsReviewer(), "a reviewer"))
	still := when(from != "", " It still needs a yes from "+from+".")
	return s.Done(a, "The call of %s by %s is %s.%s", a.Tool, requester(a), a.State, still)
}

type approveCall struct{ Decision }

func (c *approveCall) Run(s *Session) error { return c.review(s, true) }

type denyCall struct{ Decision }

func (c *denyCall) Run(s *Session) error { return c.review(s, false) }

type withdrawCall struct{ Decision }

func (c *withdrawCall) Run(s *Session) error {
	why := api.Reason(c.Why)
	a, err := api.WithdrawApproval.Call(s.ctx, s.client, api.Change[*api.Reason]{ID: c.ID, Body: &why})
	return decided(s, a, err)
}
