//go:build unix

package manage_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"toolgate/functions/discovery/adapter"
	"toolgate/functions/discovery/reconcile"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/evidence"
	"toolgate/shared/jobs"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
)

// typical returns a definition of ordinary size. Every second tool is privileged.
func typical(i int) (name, definition string) {
	verb := []string{"get", "update", "list", "delete"}[i%4]
	name = fmt.Sprintf("%s_record_%d", verb, i)
	text := rig.Object{"type": "string", "description": "The identifier of the record, as the search returns it."}
	return name, tool(name, fmt.Sprintf("This will %s the records of ledger %d. The reply has the owner, the state and the time of the last change.", verb, i),
		rig.Object{"inputSchema": rig.Object{"type": "object", "properties": rig.Object{"id": text, "parent": text, "view": text}, "required": []string{"id"}}})
}

// firstAndSecond measures a run on an empty store, and one that finds nothing new.
func firstAndSecond(b *testing.B, prepare func(*rig.Rig) (run func(*testing.B))) {
	b.Run("first", func(b *testing.B) {
		b.ReportAllocs()
		var spent time.Duration
		for range b.N {
			b.StopTimer()
			run := prepare(rig.New(b))
			b.StartTimer()
			spent += processorTime(b, run)
		}
		b.ReportMetric(spent.Seconds()/float64(b.N), "cpu-s/op")
	})
	b.Run("second", func(b *testing.B) {
		b.ReportAllocs()
		run := prepare(rig.New(b))
		run(b)
		var spent time.Duration
		for b.Loop() {
			spent += processorTime(b, run)
		}
		b.ReportMetric(spent.Seconds()/float64(b.N), "cpu-s/op")
	})
}

func processorTime(b *testing.B, run func(*testing.B)) time.Duration {
	before := rig.CPUTime(b)
	run(b)
	return rig.CPUTime(b) - before
}

// BenchmarkOneServer measures whole runs, from the request to the stored graph.
func BenchmarkOneServer(b *testing.B) {
	definitions := make([]string, mcpclient.MaxTools)
	for i := range definitions {
		_, definitions[i] = typical(i)
	}
	firstAndSecond(b, func(r *rig.Rig) func(*testing.B) {
		s := newSource(r, "ledger")
		return func(*testing.B) { s.discover(definitions...) }
	})
}

// estate returns a report with five tools for each agent, which lists them, and 500 tools a server.
func estate(b *testing.B, agents int) *adapter.Result {
	found := &adapter.Result{Agents: make([]adapter.Agent, agents), Servers: make([]adapter.Server, agents/100)}
	for i := range 5 * agents {
		server, agent := &found.Servers[i/500], &found.Agents[i%agents]
		name, definition := typical(i)
		server.Name = fmt.Sprint("ledger", i/500)
		server.URL, server.ToolPrefix = "https://"+server.Name+".example.com/mcp", server.Name
		server.Tools = append(server.Tools, rig.Must(mcpclient.ParseTool(rawjson.Value(definition)))(b))
		agent.ID, agent.Owner.Name, agent.Tools = fmt.Sprint("agent", i%agents), "Sam Rivera", append(agent.Tools, server.Name+"."+name)
	}
	return found
}

// BenchmarkEstate measures all that follows a source's report: reconciling it, then scores and the graph.
func BenchmarkEstate(b *testing.B) {
	for _, agents := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(agents, " agents"), func(b *testing.B) {
			firstAndSecond(b, func(r *rig.Rig) func(*testing.B) {
				found, integration := estate(r.T.(*testing.B), agents), rig.Get[api.Integration](r, "/integrations/"+mock(r, api.KindMCP))
				return func(b *testing.B) { reconcileAll(b, r, integration, found) }
			})
		})
	}
}

func reconcileAll(b *testing.B, r *rig.Rig, integration api.Integration, found *adapter.Result) {
	ctx, store, before := b.Context(), r.Stack.Store, heap(b)
	inventory := rig.Must(registry.LoadInventory(ctx, store, rig.Must(auth.LoadOrganisation(ctx, store, r.Org))(b)))(b)
	p := reconcile.Planner{Changes: registry.NewChanges(inventory, evidence.Actor{Org: r.Org}, store.Now()), Store: store, Integration: integration}
	rig.Equal(b, "planning", p.Plan(ctx, found), nil)
	p.Derive()
	b.ReportMetric(heap(b)-before, "MB-held")
	rig.Equal(b, "writing", p.Apply(ctx, store, new(api.Counters)), nil)
	rig.Equal(b, "marking", store.Write(ctx, registry.MarkStale(r.Org)), nil)
	rig.Equal(b, "recalculating", r.Jobs.Discovery.Handle(ctx, jobs.Job{Kind: jobs.Recalculate, Org: r.Org}), nil)
}

// heap returns the megabytes in use.
func heap(b *testing.B) float64 {
	b.StopTimer()
	defer b.StartTimer()
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools are emptied by the second.
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

// BenchmarkReplies reads every list and the graph of the larger estate, and fails if a reply is too large for Lambda.
func BenchmarkReplies(b *testing.B) {
	const agents = 10_000
	r := rig.New(b)
	reconcileAll(b, r, rig.Get[api.Integration](r, "/integrations/"+mock(r, api.KindMCP)), estate(b, agents))
	largest := map[string]int{}
	for b.Loop() {
		for path, want := range map[string]int{
			"agents": agents, "mcp-servers": agents / 100, "tools": 5 * agents, "permissions": 5 * agents, "findings": 5 * agents / 2, "graph": 0,
		} {
			var members int
			_, members, largest[path] = pages(r, "/"+path)
			rig.Equal(b, path, members, want)
		}
	}
	for path, size := range largest {
		b.ReportMetric(float64(size)/1e6, "MB-"+path)
	}
}
