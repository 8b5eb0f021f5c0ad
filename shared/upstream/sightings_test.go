package upstream_test

import (
	"strings"
	"testing"
	"time"

	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
)

// report makes a request that reports what it sees, and returns all of the organisation's sightings.
func (f *fixture) report(specs ...upstream.Spec) []registry.Sighting {
	f.t.Helper()
	open := f.open(specs...)
	open.ReportSightings(f.t.Context())
	open.Close(f.t.Context())

	query := registry.Sightings(org)
	query.Limit = 10
	sightings, _, err := table.List[registry.Sighting](f.t.Context(), f.Store, query)
	check.Must(f.t, err)
	return sightings
}

func TestAnUnregisteredServerIsReportedHourlyWithoutItsQuery(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	spec := upstream.Spec{URL: desk.url + "?key=hidden"}
	check.Equal(t, "sightings", f.report(spec, desk.spec("again")), []registry.Sighting{{URL: desk.url}})
	f.report(spec)
	check.Equal(t, "times that discovery is woken", len(f.woken), 1)

	f.now = f.now.Add(time.Hour)
	f.report(spec)
	check.Equal(t, "an hour later", len(f.woken), 2)

	f.register("desk", desk.url, func(s *api.Server) { s.IntegrationID = "" })
	f.now = f.now.Add(time.Hour)
	f.report(spec)
	check.Equal(t, "once the inventory has it", len(f.woken), 2)
}

func TestASightingThatCannotBeStoredIsLeftToTheNextRequest(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	open := f.open(desk.spec("desk"))
	f.engine.failWrites = table.State
	open.ReportSightings(t.Context())
	open.Close(t.Context())
	check.Equal(t, "times that discovery is woken", len(f.woken), 0)

	f.engine.failWrites = ""
	check.Equal(t, "sightings", len(f.report(desk.spec("desk"))), 1)
}

func TestToolsAreReportedOnlyIfTheyAreNotTheReviewedOnes(t *testing.T) {
	t.Parallel()
	f, desk := newFixture(t), newServer(t)
	listed := f.visit(desk.spec("desk")).Listing.Hash
	register := func(state api.TrustState, hash string) *api.Server {
		return f.register("desk", desk.url, func(s *api.Server) { s.TrustState, s.CapabilityHash = state, hash })
	}
	check.Equal(t, "as reviewed", len(f.report(upstream.Registered(register(api.TrustApproved, listed)))), 0)
	check.Equal(t, "never reviewed", len(f.report(upstream.Registered(register(api.TrustUnknown, "other")))), 0)

	changed := register(api.TrustApproved, "reviewed")
	check.Equal(t, "a listing from before the discovery is used", !f.visit(desk.spec("desk")).Contacted, false)
	sightings := f.report(upstream.Registered(changed))
	if len(sightings) != 1 {
		t.Fatalf("got %d sightings of a change, want 1", len(sightings))
	}
	definitions, err := f.Store.GetBlob(t.Context(), sightings[0].Definitions)
	check.Must(t, err)
	check.Equal(t, "server", sightings[0].ServerID, changed.ID)
	check.Equal(t, "discovery is shown the tools", strings.Contains(string(definitions), `"get_ticket"`), true)
}
