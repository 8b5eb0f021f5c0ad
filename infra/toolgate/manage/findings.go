package manage

import (
	"cmp"
	"fmt"
	"slices"

	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
)

type findingCommands struct {
	List    listFindings   `cmd:"" default:"withargs" help:"List the findings, most severe first."`
	Show    showFinding    `cmd:"" help:"Show a finding, with any changed definitions."`
	Resolve resolveFinding `cmd:"" help:"Close a finding that has been dealt with."`
	Dismiss dismissFinding `cmd:"" help:"Close a finding that needs nothing."`
	Reopen  reopenFinding  `cmd:"" help:"Open a finding again."`
}

type listFindings struct {
	Status   string `default:"open" enum:"open,resolved,dismissed,all" help:"open, resolved, dismissed or all."`
	Severity string `placeholder:"LEVEL" help:"Only low, medium or high ones."`
	Kind     string `placeholder:"KIND" help:"Only this kind, such as tool_poisoning."`
	Server   string `placeholder:"NAME" help:"Only this server's."`
}

func (c *listFindings) Run(s *Session) (err error) {
	if c.Server != "" {
		if c.Server, err = servers.id(s, c.Server); err != nil {
			return err
		}
	}
	list, err := api.ReadAll(s.ctx, s.client, api.ListFindings, api.FindingQuery{
		Status: when(c.Status != "all", c.Status), Severity: c.Severity, Kind: c.Kind, ServerID: c.Server,
	})
	if err != nil {
		return err
	}
	rank := map[string]int{api.SeverityMedium: 1, api.SeverityLow: 2}
	slices.SortStableFunc(list, func(a, b api.Finding) int {
		return cmp.Or(rank[a.Severity]-rank[b.Severity], b.OpenedAt.Compare(a.OpenedAt))
	})
	return console.List(s.Console, list, "No finding matches.", "SEVERITY STATUS ID TITLE", func(f api.Finding) []string {
		return []string{f.Severity, words(f.Status, when(f.Mock, "mock")), f.ID, f.Title}
	})
}

func printFinding(p console.Page, f api.Finding) {
	p.Line("Finding (%s): %s", words(f.Severity, f.Kind, f.Status), f.Title)
	p.Block("  ", f.Detail)
	if f.FlowRisk != nil && f.Status == api.FindingOpen { // That of a closed one is out of date.
		printFlowRisk(p, f.FlowRisk)
	}
	for _, change := range f.Changes {
		p.Line("  %s: %s", change.Tool, words(change.Change, change.Field))
		p.Block("    - ", change.Before)
		p.Block("    + ", change.After)
	}
}

func printFlowRisk(p console.Page, risk *api.FlowRisk) {
	named := func(tools api.SomeTools) string { return words(console.Join(tools.Keys), andMore(tools.Unnamed())) }
	p.Fields("Reads outside", named(risk.ReadsOutside), "Reads private", named(risk.ReadsPrivate),
		"Sends outside", named(risk.SendsOutside))
	p.Line("To remove:")
	for _, access := range risk.Remedy.Remove {
		switch {
		case access.PermissionID != "":
			p.Line("  %s, with DELETE /api/v1/permissions/%s", access.Tool, access.PermissionID)
		case access.Group != "":
			p.Line("  %s, from the group %s", access.Tool, access.Group)
		default:
			p.Line("  the server %s, at the agent's platform", access.Server)
		}
	}
	if more := andMore(risk.Remedy.Unnamed()); more != "" {
		p.Line("  %s", more)
	}
}

func andMore(count int) string { return when(count > 0, fmt.Sprintf("and %d more", count)) }

type showFinding struct {
	ID string `arg:"" help:"Its id."`
}

func (c *showFinding) Run(s *Session) error {
	f, err := api.GetFinding.Call(s.ctx, s.client, api.ByID{ID: c.ID})
	if err != nil {
		return err
	}
	return s.Result(f, func(p console.Page) {
		printFinding(p, f)
		p.Fields("Server", f.ServerID, "Tool", f.ToolID, "Agent", f.AgentID, "Group", f.Group,
			"Opened", console.Time(&f.OpenedAt), "Closed", console.Time(f.ClosedAt), "Closed by", f.ClosedBy, "Reason", f.Reason)
	})
}

// FindingChange names a finding, and says why it is changed.
type FindingChange struct {
	ID string `arg:"" help:"Its id."`
	Because
}

func (c FindingChange) set(s *Session, status string) error {
	change := api.FindingPatch{Status: status, Justified: api.Justified(c.Because)}
	f, err := api.UpdateFinding.Call(s.ctx, s.client, api.Change[api.FindingPatch]{ID: c.ID, Body: change})
	if err != nil {
		return err
	}
	return s.Done(f, "Now %s: %s", f.Status, f.Title)
}

type resolveFinding struct{ FindingChange }

func (c *resolveFinding) Run(s *Session) error { return c.set(s, api.FindingResolved) }

type dismissFinding struct{ FindingChange }

func (c *dismissFinding) Run(s *Session) error { return c.set(s, api.FindingDismissed) }

type reopenFinding struct{ FindingChange }

func (c *reopenFinding) Run(s *Session) error { return c.set(s, api.FindingOpen) }
