package manage

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
)

type policyCommands struct {
	List     listPolicies   `cmd:"" default:"withargs" help:"List the baseline's policies and yours."`
	Show     showPolicy     `cmd:"" help:"Print a policy's text."`
	Simulate simulatePolicy `cmd:"" help:"Check a file, and list the recent decisions that it would change. Save nothing."`
	Put      putPolicy      `cmd:"" help:"Put a file in force."`
	Delete   deletePolicy   `cmd:"" help:"End a policy."`
}

type listPolicies struct{}

func (listPolicies) Run(s *Session) error {
	list, err := api.ReadAll(s.ctx, s.client, api.ListPolicies, api.Page{})
	if err != nil {
		return err
	}
	return console.List(s.Console, list, "", "ID VERSION UPDATED BY", func(p api.Policy) []string {
		return []string{p.ID, strconv.Itoa(p.Version), console.Time(p.UpdatedAt), cmp.Or(when(p.Baseline, "baseline"), p.UpdatedBy)}
	})
}

type showPolicy struct {
	ID string `arg:"" help:"Its id."`
}

func (c *showPolicy) Run(s *Session) error {
	policy, err := api.GetPolicy.Call(s.ctx, s.client, api.ByID{ID: c.ID})
	if err != nil {
		return err
	}
	return s.Result(policy, func(p console.Page) { p.Block("", policy.Cedar) })
}

// PolicyFile is a policy as a file of Cedar.
type PolicyFile struct {
	File string `arg:"" help:"A file of Cedar. Use - for standard input."`
	ID   string `placeholder:"ID" help:"The policy's id. By default the file's name, without its extension."`
}

func (f PolicyFile) read() (id, cedar string, err error) {
	if f.File == "-" && f.ID == "" {
		return "", "", console.Errorf(console.Invalid, "a policy on standard input needs --id")
	}
	cedar, err = console.ReadText(f.File, 16<<10)
	return cmp.Or(f.ID, strings.TrimSuffix(filepath.Base(f.File), filepath.Ext(f.File))), cedar, err
}

// locate words a fault in the text as compilers do, so that an editor can go to it.
func (f PolicyFile) locate(err error) error {
	if fault, ok := errors.AsType[*api.Error](err); ok && fault.Line > 0 {
		_, what, _ := strings.Cut(fault.Message, fmt.Sprintf("column %d: ", fault.Column))
		fault.Message = fmt.Sprintf("%s:%d:%d: %s", console.Named(f.File), fault.Line, fault.Column, cmp.Or(what, fault.Message))
	}
	return err
}

type putPolicy struct {
	PolicyFile
	IfVersion *int `placeholder:"N" help:"Change nothing unless the policy is at this version. 0 is a new one."`
	Why
}

func (c *putPolicy) Run(s *Session) error {
	id, cedar, err := c.read()
	if err != nil {
		return err
	}
	spec := api.PolicySpec{Cedar: cedar, IfVersion: c.IfVersion, Reason: api.Reason(c.Why)}
	policy, err := api.PutPolicy.Call(s.ctx, s.client, api.Change[api.PolicySpec]{ID: id, Body: spec})
	if err != nil {
		return c.locate(err)
	}
	return s.Done(policy, "The policy %s is in force, since version %d.", policy.ID, policy.Version)
}

type simulatePolicy struct {
	PolicyFile
	Days int `default:"7" help:"How far back to look."`
}

func (c *simulatePolicy) Run(s *Session) error {
	id, cedar, err := c.read()
	if err != nil {
		return err
	}
	return c.locate(simulate(s, api.Draft{ID: id, Cedar: cedar, Days: c.Days}))
}

func simulate(s *Session, draft api.Draft) error {
	result, err := api.SimulatePolicy.Call(s.ctx, s.client, api.Submission[api.Draft]{Body: draft})
	if err != nil {
		return err
	}
	return s.Result(result, func(p console.Page) {
		p.Line("It would change %d of %d recent decisions.%s", result.Changed, result.Evaluated, when(result.Truncated, " There were more than could be replayed."))
		console.Table(p, result.Changes, "TIME TOOL PRINCIPAL FROM TO RULES", func(d api.ChangedDecision) []string {
			to := d.To + when(len(d.ReviewerGroups) > 0, " by "+console.Join(d.ReviewerGroups))
			return []string{console.Time(&d.At), d.Tool, cmp.Or(d.Email, d.Principal), d.From, to, console.Join(d.Rules)}
		})
		printUndecided(p, result.Undecided)
	})
}

func printUndecided(p console.Page, undecided api.Undecided) {
	if undecided.CannotTell == 0 {
		return
	}
	p.Line("Cannot tell for %d of the calls:", undecided.CannotTell)
	console.Table(p, undecided.Calls, "TIME TOOL PRINCIPAL RULES WHY", func(c api.UndecidedCall) []string {
		return []string{console.Time(&c.At), c.Tool, cmp.Or(c.Email, c.Principal), console.Join(c.Rules), c.Reason}
	})
}

type deletePolicy struct {
	ID     string `arg:"" help:"Its id."`
	DryRun bool   `help:"List the last week's decisions that this would change. Delete nothing."`
	Why
}

func (c *deletePolicy) Run(s *Session) error {
	if c.DryRun {
		return simulate(s, api.Draft{ID: c.ID})
	}
	policy, err := api.DeletePolicy.Call(s.ctx, s.client, api.Removal{ID: c.ID, Why: api.Why(c.Why)})
	if err != nil {
		return err
	}
	return s.Done(policy, "Deleted the policy %s.", policy.ID)
}
