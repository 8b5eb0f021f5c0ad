package formats_test

import (
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/jobs"
	"toolgate/shared/registry"
)

func (w *world) toolRows() registry.Set[registry.Tool] {
	return rig.Must(registry.Tools.All(w.T.Context(), w.Stack.Store, w.memory.Org))(w.T)
}

func (w *world) sweepDiscovery() {
	w.T.Helper()
	rig.Equal(w.T, "the sweep", w.Jobs.Discovery.Handle(w.T.Context(), jobs.Job{Kind: jobs.Sweep}), nil)
	w.Jobs.Wait()
}

func TestToolsOfFormat1GetTheirFlowFactsWithoutARun(t *testing.T) {
	w := load(t, filepath.Join("testdata", "format-1"))
	server, shown := w.Registered("desk"), rig.All[api.Tool](w.Rig, "/tools")
	ticket := w.Tool("desk.get_ticket")
	rig.Equal(t, "before the upgrade", []bool{w.toolRows().Get(ticket.ID).HasFlow(), ticket.ReadsPrivate}, []bool{false, true})
	rig.Equal(t, "a filter", len(rig.All[api.Tool](w.Rig, "/tools", "key", ticket.Key, "reads_private", "false")), 0)
	rig.Contains(t, "the settings", w.get("admin", "/settings").Body, `"trusted_destinations":[]`)
	rig.Contains(t, "the server", w.get("admin", "/mcp-servers/"+server.ID).Body, `"on_change":"server"`)

	// Copies make the upgrade take several steps.
	definition := rig.Must(registry.Definitions(t.Context(), w.Stack.Store, w.memory.Org, &ticket.Tool))(t)[0].JSON()
	inventory := registry.NewInventory(auth.Organisation{ID: w.memory.Org})
	copies := registry.NewChanges(inventory, evidence.Actor{}, w.Now())
	row := *w.toolRows().Get(ticket.ID)
	for i := range 60 {
		row.Key, row.Present = fmt.Sprint("old", i, ".get_ticket"), false
		row.ID = registry.ToolID(w.memory.Org, row.Key)
		copies.PutTool(row)
		copies.Define(&row.Tool, definition)
	}
	rig.Equal(t, "error", copies.Apply(t.Context(), w.Stack.Store, new(api.Counters)), nil)

	// A person's edit gets in between the upgrade's reading and its write.
	var overtaken atomic.Bool
	w.asleep.Store(true)
	w.Storage.Around(func(trip rig.Trip, do func() error) error {
		for _, op := range trip.Ops {
			if op.Sort == ticket.ID && !overtaken.Swap(true) {
				w.PatchTool(ticket.Key, rig.Object{"blocked": true})
			}
		}
		return do()
	})
	w.sweepDiscovery()
	w.Storage.Around(nil)

	rows := w.toolRows()
	for _, row := range rows {
		rig.Equal(t, row.Value.Key+" has its facts", row.Value.HasFlow(), true)
	}
	for _, want := range shown {
		want.Blocked = want.Blocked || want.ID == ticket.ID
		rig.Equal(t, want.Key, rows.Get(want.ID).Tool, want)
	}
	after := w.Registered("desk")
	after.Risk = server.Risk // The block has lowered it.
	rig.Equal(t, "the server", after, server)
	rig.Equal(t, "requests to it", len(w.desk.Requests()), 0)

	w.asleep.Store(false)
	w.sweepDiscovery()
	w.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Touches("tool") {
			t.Errorf("a later sweep makes a %s of tools", trip.Kind)
		}
		return do()
	})
	w.sweepDiscovery()
	w.Storage.Around(nil)
}

func TestTheUpgradeHasTheGraphRecalculated(t *testing.T) {
	w := load(t, filepath.Join("testdata", "format-1"))
	recalculate := jobs.Job{Kind: jobs.Recalculate, Org: w.memory.Org}
	rig.Equal(t, "error", w.Jobs.Discovery.Handle(t.Context(), recalculate), nil)
	before := *rig.Get[api.Graph](w.Rig, "/graph").CalculatedAt
	w.Advance(time.Second)
	w.sweepDiscovery()
	rig.Equal(t, "the graph is newer", rig.Get[api.Graph](w.Rig, "/graph").CalculatedAt.After(before), true)
}

func TestAReviewOfFormat1HoldsAgain(t *testing.T) {
	for mode, meanwhile := range map[string]api.TrustState{"server": api.TrustUnknown, "tool": api.TrustApproved} {
		t.Run(mode, func(t *testing.T) {
			w := load(t, filepath.Join("testdata", "format-1"))
			if mode == "tool" {
				w.PatchServer("desk", rig.Object{"on_change": mode})
			}
			reviewed := rig.All[api.Tool](w.Rig, "/tools")
			w.desk.SDK.RemoveTools("close_ticket")
			w.desk.Add(rig.Tool{Name: "get_ticket", Description: "Get the time."})
			w.Discover(w.IDs["integration"])
			changed := w.Tool("desk.get_ticket")
			rig.Equal(t, "meanwhile", []any{w.Registered("desk").TrustState, changed.Held, changed.ReadsPrivate},
				[]any{meanwhile, mode == "tool", true})

			w.desk.Add(rig.Helpdesk()...)
			w.Discover(w.IDs["integration"])
			server := w.Registered("desk")
			rig.Equal(t, "afterwards", []any{server.TrustState, server.ChangeFinding}, []any{api.TrustApproved, ""})
			rig.Equal(t, "the tools", rig.All[api.Tool](w.Rig, "/tools"), reviewed)
		})
	}
}
