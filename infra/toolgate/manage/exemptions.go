package manage

import (
	"strings"

	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
)

type exemptionCommands struct {
	List   listExemptions  `cmd:"" default:"withargs" help:"List the exemptions."`
	Add    addExemption    `cmd:"" help:"Free a tool from a baseline rule."`
	Delete deleteExemption `cmd:"" help:"End an exemption."`
}

type listExemptions struct{}

func (listExemptions) Run(s *Session) error {
	list, err := api.ReadAll(s.ctx, s.client, api.ListExemptions, api.Page{})
	if err != nil {
		return err
	}
	return console.List(s.Console, list, "", "ID RULE TOOL REASON", func(e api.Exemption) []string {
		return []string{e.ID, e.Rule, e.Tool, e.Reason}
	})
}

type addExemption struct {
	Rule   string `arg:"" help:"POL-005, POL-008, POL-009 or POL-010."`
	Tool   string `arg:"" help:"The tool's key."`
	DryRun bool   `help:"List the last week's decisions that this would change. Add nothing."`
	Why
}

func (c *addExemption) Run(s *Session) error {
	rule := strings.ToUpper(c.Rule)
	if c.DryRun {
		return simulate(s, api.Draft{Exemption: &api.DraftExemption{Rule: rule, Tool: c.Tool}})
	}
	if c.Reason == "" {
		return console.Errorf(console.Invalid, "an exemption needs a reason: give --reason")
	}
	spec := api.ExemptionSpec{Rule: rule, Tool: c.Tool, Justified: api.Justified(c.Why)}
	added, err := api.CreateExemption.Call(s.ctx, s.client, api.Submission[api.ExemptionSpec]{Body: spec})
	if err != nil {
		return err
	}
	return s.Done(added, "The tool %s is exempt from %s. The exemption's id is %s.", added.Tool, added.Rule, added.ID)
}

type deleteExemption struct {
	ID string `arg:"" help:"Its id."`
	Why
}

func (c *deleteExemption) Run(s *Session) error {
	ended, err := api.DeleteExemption.Call(s.ctx, s.client, api.Removal{ID: c.ID, Why: api.Why(c.Why)})
	if err != nil {
		return err
	}
	return s.Done(ended, "The tool %s is held to %s again.", ended.Tool, ended.Rule)
}
