package manage_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/registry"
)

func digests(r *rig.Rig) []string {
	live := slices.DeleteFunc(rig.All[api.Tool](r, "/tools"), func(tool api.Tool) bool { return !tool.Present })
	return sorted(live, func(tool api.Tool) string { return tool.Key + " " + tool.Digest })
}

func TestARunKilledAtAnyWrite(t *testing.T) {
	t.Parallel()
	reviewed := append(many(110, "Get a note."), deleteNote)
	changed := append(many(110, "Get any note."), addNote)
	for name, next := range map[string][]string{"still changed": changed, "changed back": reviewed} {
		t.Run(name, func(t *testing.T) {
			r := startLarge(t)
			s := newSource(r, "notes")
			s.discover(next...)
			wantDigests, wantHash := digests(r), r.Registered("notes").CapabilityHash
			mixtures := 0
			for writes, died := 0, true; died; writes++ {
				what := func(text string) string { return fmt.Sprintf("%s, killed after %d writes", text, writes) }
				s.discover(reviewed...)
				before, old := r.PatchServer("notes", approved), digests(r)
				s.lists(changed...)

				var run api.Run
				run, died = killed(r, s.id, writes)

				server, touched := r.Registered("notes"), !slices.Equal(digests(r), old)
				if touched {
					rig.Equal(t, what("trust"), server.TrustState, api.TrustUnknown)
					rig.Equal(t, what("findings"), len(open(r, api.FindingChange)), 1)
				}
				if touched && server.CapabilityHash == before.CapabilityHash {
					mixtures++
					rig.Equal(t, what("approving"), approve(r, server.ID), "discovery_incomplete")
				}
				if r.Advance(registry.RunLease + time.Second); died {
					failure(t, rig.Get[api.Run](r, "/discovery-runs/"+run.ID))
				}

				s.discover(next...)
				server = r.Registered("notes")
				rig.Equal(t, what("tools"), digests(r), wantDigests)
				rig.Equal(t, what("hash"), server.CapabilityHash, wantHash)
				rig.Equal(t, what("approved"), server.TrustState == api.TrustApproved, wantHash == before.CapabilityHash)
				rig.Equal(t, what("nodes"), rig.Get[api.Graph](r, "/graph").Totals.Nodes, len(next)+1)
				rig.Equal(t, what("approving at last"), approve(r, server.ID), "")
			}
			if mixtures < 2 {
				t.Errorf("only %d runs died between the tools' transactions", mixtures)
			}
		})
	}
}

func TestPermissionsAndFindingsOfAKilledRunAreCompleted(t *testing.T) {
	r := startLarge(t)
	f := newForge(r)
	newSource(r, "notes").discover(deleteNote)
	for writes, died := 0, true; died; writes++ {
		f.discover()
		r.Advance(time.Second)
		f.has(slices.Repeat([]string{manifest("Scribe", "notes.delete_note")}, 25)...)
		_, died = killed(r, f.id, writes)
		r.Advance(registry.RunLease + time.Second)

		r.Discover(f.id)

		got := []int{len(granted(r)), len(open(r, "")), len(rig.Get[api.Graph](r, "/graph").HighRiskPaths)}
		rig.Equal(t, fmt.Sprintf("permissions, findings and paths, killed after %d writes", writes), got, []int{25, 25, 25})
	}
}

func TestAnApprovalThatOvertakesARunIsEnded(t *testing.T) {
	r := start(t)
	s := newSource(r, "notes")
	s.discover(getNote)
	id := r.Registered("notes").ID
	var overtaken atomic.Bool
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Kind == "write" && trip.Touches("server") && !overtaken.Swap(true) {
			_, err := api.Send[api.Server](t.Context(), r.Admin, http.MethodPatch, "/mcp-servers/"+id, approved.With(rig.Object{"reason": "Read."}))
			rig.Equal(t, "approving the old tools", err, nil)
		}
		return do()
	})

	rig.Equal(t, "counters", s.discover(getNoteTwo).Counters, api.Counters{ToolsChanged: 1, FindingsOpened: 1})
	rig.Equal(t, "trust", r.Registered("notes").TrustState, api.TrustUnknown)
}
