package portal

import (
	"slices"

	"toolgate/shared/api"
)

func discover(v *visit) (outcome, error) {
	started, err := v.client.Discover(v.ctx, v.member(), api.RunRequest{DryRun: v.typed("dry_run") != ""})
	return goTo("runs/"+started.ID, ""), err
}

type counter struct {
	Label string
	N     int
}

// counters returns those of a run that are not zero.
func counters(c api.Counters) []counter {
	return slices.DeleteFunc([]counter{
		{"Servers added", c.ServersAdded}, {"Tools added", c.ToolsAdded}, {"Tools changed", c.ToolsChanged}, {"Agents added", c.AgentsAdded},
		{"Models added", c.ModelsAdded}, {"Identities added", c.IdentitiesAdded}, {"Resources added", c.ResourcesAdded},
		{"Content added", c.ContentAdded}, {"Content changed", c.ContentChanged},
		{"Permissions added", c.PermissionsAdded}, {"Findings opened", c.FindingsOpened},
	}, func(c counter) bool { return c.N == 0 })
}

func run(v *visit) (_ view, err error) {
	var data struct {
		api.Run
		Servers []api.Server // Those of its integration that wait for review.
	}
	data.Run, err = get(v, api.GetRun)
	if data.Status == api.RunSucceeded && v.Can(api.InventoryRead) {
		unreviewed := api.ServerQuery{ItemQuery: stillPresent, AwaitsReview: "true"}
		unreviewed.IntegrationID = data.IntegrationID
		data.Servers, err = api.ReadAll(v.ctx, v.client, api.ListServers, unreviewed)
	}
	v.learn(data.RequestedBy)
	return view{template: "run", section: "integrations", Title: "Discovery run", Data: data}, err
}
