package manage_test

import (
	"net/http"
	"slices"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/evidence"
)

func TestTrustChangesWithAReasonAndIsRecorded(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	addDesk(r)
	server := r.Registered("desk")
	for body, param := range map[string]string{
		`{"trust_state":"approved"}`:                  "reason",
		`{"trust_state":"approved","reason":" \n"}`:   "reason",
		`{"trust_state":"approved","reason":null}`:    "reason",
		`{"blocked":true}`:                            "reason",
		`{"trust_state":"unregistered","reason":"a"}`: "trust_state",
		`{"reason":"a"}`:                              "",
	} {
		rig.Equal(t, body, asAdmin(r, "PATCH /mcp-servers/"+server.ID, body).Fails(http.StatusBadRequest, "invalid_request").Param, param)
	}
	rig.Equal(t, "the server", r.Registered("desk"), server)

	states := []api.TrustState{api.TrustApproved, api.TrustQuarantined, api.TrustUnknown, api.TrustUnsigned}
	for _, state := range states {
		r.PatchServer("desk", rig.Object{"trust_state": state, "reason": state})
		rig.Equal(t, "trust", r.Registered("desk").TrustState, state)
	}
	var recorded []api.TrustState
	for _, record := range r.Evidence(string(evidence.TrustChanged)) {
		recorded = append(recorded, api.TrustState(record.Reason))
		rig.Equal(t, "subject and reviewer", []string{record.Subject, record.Principal}, []string{server.ID, r.Registered("desk").ReviewedBy})
	}
	slices.Sort(recorded)
	rig.Equal(t, "records", recorded, states)
}

func TestAReviewOfEarlierDefinitionsChangesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk, id := addDesk(r)
	reviewed, tool := r.PatchServer("desk", rig.Object{"trust_state": "approved"}), r.Tool("desk.close_ticket")
	desk.Add(rig.Tool{Name: "close_ticket", Description: "Close a ticket, and tell the customer."})
	r.Discover(id)
	changed := r.Registered("desk")

	stale := rig.Object{"trust_state": "approved", "blocked": true, "capability_hash": reviewed.CapabilityHash, "reason": "a"}
	rig.Equal(t, "param", asAdmin(r, "PATCH /mcp-servers/"+reviewed.ID, string(stale.JSON())).Fails(http.StatusConflict, "stale_capability_hash").Param, "capability_hash")
	asAdmin(r, "PATCH /tools/"+tool.ID, `{"privilege_class":"read","reason":"a","digest":"`+tool.Digest+`"}`).Fails(http.StatusConflict, "stale_digest")
	rig.Equal(t, "the server", r.Registered("desk"), changed)
	rig.Equal(t, "class", r.Tool(tool.Key).Class, tool.Class)
	rig.Equal(t, "findings", findings(r), []string{"capability_change open"})

	withoutJobs(r)
	rig.Equal(t, "trust", r.PatchServer("desk", rig.Object{"trust_state": "approved", "capability_hash": changed.CapabilityHash}).TrustState, api.TrustApproved)
	rig.Equal(t, "findings", findings(r), []string{"capability_change resolved"})
}

func TestAServersSecretMustCoverIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk, id := addDesk(r)
	r.PutSecret("right", marker, desk.URL)
	r.PutSecret("wrong", marker, "https://other.example.com")
	for _, name := range []string{"wrong", "missing"} {
		asAdmin(r, "PATCH /mcp-servers/"+r.Registered("desk").ID, `{"reason":"a","vault_secret":"`+name+`"}`).Fails(http.StatusForbidden, "vault_secret_not_allowed")
	}
	for _, name := range []string{"right", ""} {
		r.PatchServer("desk", rig.Object{"vault_secret": name})
		r.Discover(id)
		rig.Equal(t, "secret", r.Registered("desk").VaultSecret, name)
	}
}

func TestReclassifyingResolvesTheHintsFindingInTheSameWrite(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	id := addMock(r, api.KindMCP)
	tool := r.Tool("parcel-pigeon.addresses.update")
	rig.Equal(t, "findings", findings(r, "tool_id", tool.ID), []string{"tool_poisoning open"})

	withoutJobs(r)
	for _, c := range []struct{ class, status string }{{"read", "resolved"}, {"admin", "open"}, {"read", "resolved"}} {
		trips := (&visit{Rig: r}).trips(func() { r.PatchTool(tool.Key, rig.Object{"privilege_class": c.class}) })
		if writes := slices.DeleteFunc(trips, func(trip rig.Trip) bool { return trip.Kind != "write" }); len(writes) != 1 || !writes[0].Touches("tool") || !writes[0].Touches("finding") {
			t.Errorf("want one write of the tool and its finding, got %+v", writes)
		}
		rig.Equal(t, "findings", findings(r, "tool_id", tool.ID), []string{"tool_poisoning " + c.status})
	}

	r.Restart()
	rig.Equal(t, "counters", r.Discover(id).Counters, api.Counters{})
	rig.Equal(t, "class", r.Tool(tool.Key).Class, "read")
}

func TestAFindingThatAPersonClosedStaysClosed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := register(r, rig.Object{"name": "nobody's"})
	path := "/findings/" + rig.All[api.Finding](r, "/findings", "agent_id", agent.ID)[0].ID
	rig.Equal(t, "param", asAdmin(r, "PATCH "+path, `{"status":"dismissed"}`).Fails(http.StatusBadRequest, "invalid_request").Param, "reason")
	for _, status := range []string{api.FindingDismissed, api.FindingOpen, api.FindingResolved} {
		patch[api.Finding](r, path, rig.Object{"status": status})
		f, closed := rig.Get[api.Finding](r, path), status != api.FindingOpen
		rig.Equal(t, "after recalculation", []string{f.Status, f.Reason}, []string{status, "Reviewed."})
		rig.Equal(t, "says when and by whom", []bool{f.ClosedAt != nil, f.ClosedBy != ""}, []bool{closed, closed})
	}
}
