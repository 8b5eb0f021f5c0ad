package manage_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/jobs"
	"toolgate/shared/registry"
)

var (
	getNote    = tool("get_note", "Get a note.")
	getNoteTwo = tool("get_note", "Get a note by its title.")
	addNote    = tool("add_note", "Add a note.")
	deleteNote = tool("delete_note", "Delete a note.")
)

func TestTheHashIgnoresOrderAndWhiteSpace(t *testing.T) {
	r := start(t)
	s := newSource(r, "notes")
	s.discover(addNote, `{"name":"get_é","inputSchema":{"type":"object","properties":{"a":{},"b":{}}}}`)
	before := r.PatchServer("notes", approved)

	run := s.discover("{ \"inputSchema\" : {\n\t\"properties\": {\"b\": { }, \"a\": {}}, \"type\": \"object\"}, \"name\": \"get_\\u00e9\" }", addNote)

	after := r.Registered("notes")
	rig.Equal(t, "counters", run.Counters, api.Counters{})
	rig.Equal(t, "hash and trust", []string{after.CapabilityHash, string(after.TrustState)}, []string{before.CapabilityHash, "approved"})
}

func TestEveryChangeEndsAReview(t *testing.T) {
	r := start(t)
	s := newSource(r, "notes")
	with := func(field string, value any) []string {
		return []string{tool("get_note", "Get a note.", rig.Object{field: value})}
	}
	changed := func(field, before, after string) api.ToolChange {
		return api.ToolChange{Tool: "notes.get_note", Change: "changed", Field: field, Before: before, After: after}
	}
	for _, c := range []struct {
		tools []string
		want  api.ToolChange
	}{
		{[]string{getNoteTwo}, changed("description", "Get a note.", "Get a note by its title.")},
		{with("title", "Note"), changed("title", "", "Note")},
		{with("inputSchema", rig.Object{"maxProperties": 1}), changed("inputSchema", `{"type":"object"}`, `{"maxProperties":1}`)},
		{with("outputSchema", rig.Object{"type": "object"}), changed("outputSchema", "", `{"type":"object"}`)},
		{with("annotations", rig.Object{"readOnlyHint": true}), changed("annotations", "", `{"readOnlyHint":true}`)},
		{[]string{getNote, `{"name":"list_notes"}`}, api.ToolChange{Tool: "notes.list_notes", Change: "added", After: `{"name":"list_notes"}`}},
		{nil, api.ToolChange{Tool: "notes.get_note", Change: "removed"}},
	} {
		s.discover(getNote)
		before := r.PatchServer("notes", approved)
		rig.Equal(t, "findings after a review", open(r, api.FindingChange), nil)
		records := len(r.Evidence("trust."))

		rig.Equal(t, "findings opened", s.discover(c.tools...).Counters.FindingsOpened, 1)
		rig.Equal(t, "the next run", s.discover(c.tools...).Counters, api.Counters{})

		rig.Equal(t, "trust", r.Registered("notes").TrustState, api.TrustUnknown)
		rig.Equal(t, "difference", only(t, open(r, api.FindingChange)).Changes, []api.ToolChange{c.want})
		rig.Equal(t, "records", len(r.Evidence("trust.")), records+1)
		rig.Equal(t, "approving the old hash", approve(r, before.ID, rig.Object{"capability_hash": before.CapabilityHash}), "stale_capability_hash")
	}
}

// approve tries to approve a server, and returns the code of the refusal, or "".
func approve(r *rig.Rig, id string, more ...rig.Object) string {
	defer r.Jobs.Wait()
	if _, err := api.Send[api.Server](r.T.Context(), r.Admin, http.MethodPatch, "/mcp-servers/"+id, approved.With(rig.Object{"reason": "Read."}).With(more...)); err != nil {
		return code(err)
	}
	return ""
}

func TestWhatAChangeDoesToEachTrustState(t *testing.T) {
	t.Parallel()
	for before, c := range map[api.TrustState]struct {
		after    api.TrustState
		findings int
	}{api.TrustUnknown: {api.TrustUnknown, 0}, api.TrustUnsigned: {api.TrustUnknown, 1}, api.TrustQuarantined: {api.TrustQuarantined, 1}} {
		t.Run(string(before), func(t *testing.T) {
			r := start(t)
			s := newSource(r, "notes")
			s.discover(getNote)
			r.PatchServer("notes", rig.Object{"trust_state": before, "blocked": true})

			rig.Equal(t, "counters", s.discover(getNoteTwo).Counters, api.Counters{ToolsChanged: 1, FindingsOpened: c.findings})
			rig.Equal(t, "trust", r.Registered("notes").TrustState, c.after)
			rig.Equal(t, "blocked", r.Registered("notes").Blocked, true)
		})
	}
}

func TestADifferenceDeepInALongTextIsShown(t *testing.T) {
	r := start(t)
	s, padding := newSource(r, "notes"), strings.Repeat("Get a note. ", 20_000)
	s.discover(tool("get_note", padding+"Old."))
	r.PatchServer("notes", approved)
	s.discover(tool("get_note", padding+"New."))

	change := only(t, only(t, open(r, api.FindingChange)).Changes)
	rig.Contains(t, "before", change.Before, "Old.")
	rig.Contains(t, "after", change.After, "New.")
}

func TestARecalculationThatOverlapsAChangeLeavesItsFindingOpen(t *testing.T) {
	r := start(t)
	s := newSource(r, "notes")
	s.discover(getNote)
	r.PatchServer("notes", approved)
	rig.Equal(t, "error", r.Stack.Store.Write(t.Context(), registry.MarkStale(r.Org)), nil)

	// The recalculation reads the servers before the change, and the findings after it.
	var servers, findings atomic.Bool
	var waiting, done sync.WaitGroup
	waiting.Add(2)
	changed := make(chan struct{})
	r.Storage.Around(func(trip rig.Trip, do func() error) error {
		switch {
		case trip.Kind == "query" && trip.Touches("server") && !servers.Swap(true):
			defer waiting.Done()
		case trip.Kind == "query" && trip.Touches("finding") && !findings.Swap(true):
			waiting.Done()
			<-changed
		}
		return do()
	})
	done.Go(func() {
		rig.Equal(t, "error", r.Jobs.Discovery.Handle(t.Context(), jobs.Job{Kind: jobs.Recalculate, Org: r.Org}), nil)
	})
	waiting.Wait()
	s.lists(getNoteTwo)
	run := r.Run(s.id, api.RunRequest{})
	close(changed)
	done.Wait()

	rig.Equal(t, "the run", run.Status, api.RunSucceeded)
	rig.Equal(t, "open findings", len(open(r, api.FindingChange)), 1)
}

func TestClassesAcrossChanges(t *testing.T) {
	r := start(t)
	s := newSource(r, "notes")
	classes := func() []string {
		return sorted(rig.All[api.Tool](r, "/tools"), func(tool api.Tool) string { return tool.Name + " " + tool.Class })
	}
	s.discover(getNote, deleteNote, tool("tidy", "Permanently delete every note."))
	rig.Equal(t, "by the rules", classes(), []string{"delete_note destructive", "get_note read", "tidy destructive"})
	rig.Contains(t, "reasons", strings.Join(r.Tool("notes.delete_note").ClassReasons, " "), "delete")

	r.PatchTool("notes.delete_note", rig.Object{"privilege_class": "read"})
	r.PatchTool("notes.get_note", rig.Object{"privilege_class": "admin"})
	s.discover(getNote, deleteNote, tool("tidy", "List the notes."))
	rig.Equal(t, "as a person set them", classes(), []string{"delete_note read", "get_note admin", "tidy destructive"})
	rig.Equal(t, "a tool that now sounds milder needs review", r.Tool("notes.tidy").NeedsReview, true)

	s.discover(getNoteTwo, tool("delete_note", "Delete any note."), tool("tidy", "List the notes."))
	rig.Equal(t, "after they change", classes(), []string{"delete_note destructive", "get_note admin", "tidy destructive"})
}

func TestContainmentOutlivesDeletionAndANewPrefix(t *testing.T) {
	r := start(t)
	s := newSource(r, "notes")
	s.discover(getNote)
	r.PatchTool("notes.get_note", rig.Object{"blocked": true, "privilege_class": "admin"})
	server := r.PatchServer("notes", rig.Object{"blocked": true, "trust_state": api.TrustQuarantined})
	rig.Manage[api.Server](r, http.MethodDelete, "/mcp-servers/"+server.ID, nil)

	rig.Equal(t, "counters", s.discover(getNote).Counters, api.Counters{ServersAdded: 1, ToolsAdded: 1})
	rig.Manage[api.Integration](r, http.MethodPatch, "/integrations/"+s.id, prefixed(s.Server, "memo"))
	s.discover(getNote)

	server, renamed := r.Registered("notes"), r.Tool("memo.get_note")
	rig.Equal(t, "keys", keys(r), []string{"memo.get_note", "notes.get_note (gone)"})
	rig.Equal(t, "blocks", []bool{server.Blocked, renamed.Blocked}, []bool{true, true})
	rig.Equal(t, "trust and class", []string{string(server.TrustState), renamed.Class}, []string{"quarantined", "admin"})
}
