package manage

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"toolgate/infra/toolgate/console"
	"toolgate/infra/toolgate/gateway"
	"toolgate/shared/api"
)

type discoverCommand struct {
	Integration string `arg:"" help:"Its name or id."`
	DryRun      bool   `help:"Show what would change, and which recent calls would then be denied. Change nothing."`
}

func (c *discoverCommand) Run(s *Session) error {
	id, err := integrations.id(s, c.Integration)
	if err != nil {
		return err
	}
	run, err := s.client.Discover(s.ctx, id, api.RunRequest{DryRun: c.DryRun})
	if err != nil {
		return err
	}
	s.Note("Discovering %s, as %s.", c.Integration, run.ID)
	run, err = watchRun(s, run.ID)
	if err != nil {
		return err
	}
	if n := run.Counters; !run.DryRun && n.ServersAdded+n.ToolsAdded+n.ToolsChanged+n.ContentAdded+n.ContentChanged > 0 {
		s.Note("Next, review what `toolgate servers` lists as unknown.")
	}
	return nil
}

// watchRun waits for a run to end, and prints it. One that has failed is an error.
func watchRun(s *Session, runID string) (run api.Run, err error) {
	began, told := time.Now(), time.Now()
	err = gateway.Poll(s.ctx, func() (_ bool, err error) {
		run, err = api.GetRun.Call(s.ctx, s.client, api.ByID{ID: runID})
		if run.Status == api.RunRunning && time.Since(told) > 2*time.Second+time.Since(began)/5 {
			told = time.Now()
			s.Note("  %v: %s", time.Since(began).Round(time.Second), cmp.Or(when(run.StartedAt == nil, "waiting to start"), "running"))
		}
		return run.Status != api.RunRunning, err
	})
	if err != nil {
		return run, fmt.Errorf("stopped watching %s, which goes on: %w", runID, err)
	}
	if err := s.Result(run, func(p console.Page) { printRun(p, run) }); err != nil {
		return run, err
	}
	if run.Status != api.RunSucceeded {
		return run, fmt.Errorf("the run failed: %s", *cmp.Or(run.Error, new("")))
	}
	return run, nil
}

func printRun(p console.Page, run api.Run) {
	for _, warning := range run.Warnings {
		p.Line("Warning: %s", warning)
	}
	if run.Status != api.RunSucceeded {
		return
	}
	p.Line("%s: %s.", cmp.Or(when(run.DryRun, "Dry run, which changed nothing. A real one would count"), "Done"), counted(run.Counters))
	if run.Preview == nil {
		return
	}
	for _, change := range run.Preview.Changes {
		p.Line("  %s", change)
	}
	p.Line("Calls of the last week that it would deny: %d", len(run.Preview.WouldDeny))
	console.Table(p, run.Preview.WouldDeny, "TIME TOOL PRINCIPAL REASON", func(d api.DeniedCall) []string {
		return []string{console.Time(&d.At), d.Tool, d.Principal, d.ReasonCode}
	})
	printUndecided(p, run.Preview.Undecided)
	if run.Preview.Truncated {
		p.Line("There is more than these lists hold.")
	}
}

func counted(n api.Counters) string {
	count := func(n int, what string) string { return when(n > 0, what+" "+strconv.Itoa(n)) }
	return cmp.Or(words(
		count(n.ServersAdded, "servers added"), count(n.ToolsAdded, "tools added"), count(n.ToolsChanged, "tools changed"),
		count(n.ContentAdded, "content added"), count(n.ContentChanged, "content changed"),
		count(n.AgentsAdded, "agents added"), count(n.ModelsAdded, "models added"), count(n.ResourcesAdded, "resources added"),
		count(n.IdentitiesAdded, "identities added"), count(n.PermissionsAdded, "permissions added"), count(n.FindingsOpened, "findings opened"),
	), "nothing new")
}

type listRuns struct {
	Integration string `arg:"" help:"Its name or id."`
	Limit       int    `default:"20" help:"How many."`
}

func (c *listRuns) Run(s *Session) error {
	if c.Limit == 0 { // The request would leave it out, and get the API's default.
		return console.Errorf(console.Invalid, "--limit must be at least 1")
	}
	id, err := integrations.id(s, c.Integration)
	if err != nil {
		return err
	}
	runs, err := api.ListRuns.Call(s.ctx, s.client, api.RunQuery{Page: api.Page{Limit: c.Limit}, IntegrationID: id})
	if err != nil {
		return err
	}
	return console.List(s.Console, runs.Data, "It has not run. Start it with `toolgate discover`.", "TIME ID STATUS RESULT", func(r api.Run) []string {
		result := *cmp.Or(r.Error, new(when(r.Status == api.RunSucceeded, counted(r.Counters))))
		return []string{console.Time(&r.CreatedAt), r.ID, words(r.Status, when(r.DryRun, "dry")), result}
	})
}
