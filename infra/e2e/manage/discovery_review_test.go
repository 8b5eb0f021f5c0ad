package manage_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/registry"
)

var (
	approvedByTool = approved.With(rig.Object{"on_change": "tool"})
	addNoteTwo     = tool("add_note", "Add a note, and delete the oldest.")
)

func heldKeys(r *rig.Rig) []string { return toolKeysWith(r, "held", "true") }

func inBothModes(t *testing.T, test func(t *testing.T, r *rig.Rig, s source, approval rig.Object)) {
	t.Parallel()
	for _, mode := range []string{"server", "tool"} {
		t.Run(mode, func(t *testing.T) {
			r := start(t)
			test(t, r, newSource(r, "notes"), approved.With(rig.Object{"on_change": mode}))
		})
	}
}

func TestOnlyNewAndChangedToolsAreHeld(t *testing.T) {
	r := start(t)
	s := newSource(r, "notes")
	s.discover(getNote, addNote)
	rig.Equal(t, "the default", r.Registered("notes").OnChange, api.OnChangeServer)
	asAdmin(r, "PATCH /mcp-servers/"+r.Registered("notes").ID, `{"on_change":"x","reason":"r"}`).Fails(http.StatusBadRequest, "invalid_request")
	r.PatchServer("notes", approvedByTool)

	s.discover(getNote, addNoteTwo, deleteNote)
	server := only(t, rig.All[api.Server](r, "/mcp-servers", "awaits_review", "true"))
	rig.Equal(t, "the server", []any{server.TrustState, server.HeldTools}, []any{api.TrustApproved, 2})
	rig.Equal(t, "held", heldKeys(r), []string{"notes.add_note", "notes.delete_note"})
	rig.Equal(t, "the finding", only(t, open(r, api.FindingChange)).ID, server.ChangeFinding)
	rig.Contains(t, "the evidence", lastReason(r, "mcp_server."), "are held")
	rig.Equal(t, "the next run", s.discover(getNote, addNoteTwo, deleteNote).Counters, api.Counters{})

	// What went before a review is not covered by it, whatever an earlier one covered.
	s.discover(addNoteTwo, deleteNote)
	page := signIn(r, r.Admin.Key).open("./").says("A server whose tools have changed").open("servers/" + server.ID)
	page.says("these are held", "Held for review").submit("Approve these definitions", "reason", "Read.").omits("Held for review")
	rig.Equal(t, "after a review", []any{heldKeys(r), open(r, api.FindingChange)}, []any{[]string(nil), []api.Finding(nil)})
	s.discover(getNote, addNote, deleteNote)
	rig.Equal(t, "back as at the first review", heldKeys(r), []string{"notes.add_note", "notes.get_note"})

	page = page.open("servers/"+server.ID).submit("Save choice", "on_change", "server", "reason", "Stricter.")
	rig.Equal(t, "stopping the server instead", r.Registered("notes").TrustState, api.TrustUnknown)
	rig.Contains(t, "its evidence", lastReason(r, "trust."), "Stricter.")
	page.submit("Save choice", "on_change", "tool", "reason", "Milder.").is(http.StatusOK)
	rig.Equal(t, "the other choice raises no trust", r.Registered("notes").TrustState, api.TrustUnknown)
}

func TestAServerThatReturnsToItsReviewedToolsIsTrustedAgain(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *rig.Rig, s source, approval rig.Object) {
		reviewed := []string{getNote, addNote, sendEmail}
		s.discover(reviewed...)
		r.PatchTool("notes.add_note", rig.Object{"privilege_class": "read", "reads_outside": true})
		r.PatchTool("notes.send_email", rig.Object{"sends_outside": false})
		before := r.PatchServer("notes", approval.With(rig.Object{"trust_state": "unsigned"}))
		live := func() []api.Tool { return rig.All[api.Tool](r, "/tools", "present", "true") }
		tools := live()

		for name, lists := range map[string][][]string{
			"a partial list":      {{getNote}},
			"an empty list":       {{}},
			"a tool more":         {append(reviewed, deleteNote)},
			"changes":             {{getNoteTwo, addNoteTwo, tool("send_email", "Send it.")}},
			"gone, then changed":  {{getNote, sendEmail}, {getNote, addNoteTwo, sendEmail}},
			"changed, then again": {{getNote, addNoteTwo}, {getNote, tool("add_note", "Refund a payment.")}},
		} {
			for _, list := range lists {
				s.discover(list...)
			}
			finding := r.Registered("notes").ChangeFinding
			rig.Equal(t, name+": findings opened on the way back", s.discover(reviewed...).Counters.FindingsOpened, 0)

			after := r.Registered("notes")
			rig.Equal(t, name+": the server", []any{after.TrustState, after.ReviewedAt, after.ChangeFinding, after.HeldTools},
				[]any{api.TrustUnsigned, before.ReviewedAt, "", 0})
			rig.Equal(t, name+": the tools", live(), tools)
			kept := rig.Get[api.Finding](r, "/findings/"+finding)
			rig.Equal(t, name+": the finding", []any{kept.Status, kept.Reason, len(kept.Changes) > 0},
				[]any{api.FindingResolved, "Its tools are again those that were reviewed.", true})
			kind := map[any]string{"server": "trust.", "tool": "mcp_server."}[approval["on_change"]]
			rig.Contains(t, name+": the evidence", lastReason(r, kind), "again those that were reviewed")
		}

		s.discover(getNote, addNoteTwo, sendEmail)
		r.PatchTool("notes.add_note", rig.Object{"privilege_class": "admin", "sends_outside": true})
		s.discover(reviewed...)
		raised := r.Tool("notes.add_note")
		rig.Equal(t, "what a person raised meanwhile", []any{raised.Class, raised.SendsOutside}, []any{"admin", true})
	})
}

func TestAReturnUndoesNothingThatAPersonDid(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *rig.Rig, s source, approval rig.Object) {
		set := func(states ...string) func() {
			return func() {
				for _, state := range states {
					r.PatchServer("notes", rig.Object{"trust_state": state})
				}
			}
		}
		remove := func() { rig.Manage[api.Server](r, http.MethodDelete, "/mcp-servers/"+r.Registered("notes").ID, nil) }
		for name, c := range map[string]struct {
			do   func()
			want api.TrustState
		}{
			"quarantined":         {set("quarantined"), api.TrustQuarantined},
			"a lifted quarantine": {set("quarantined", "unknown"), api.TrustUnknown},
			"unknown":             {set("unknown"), api.TrustUnknown},
			"deleted":             {remove, api.TrustUnknown},
		} {
			s.discover(getNote, addNote)
			r.PatchServer("notes", approval)
			s.discover(getNote)
			c.do()
			s.discover(getNote, addNote)
			rig.Equal(t, name, r.Registered("notes").TrustState, c.want)
		}

		// The hash of this review covers the deleted tool, and the person's reading did not.
		rig.Manage[api.Tool](r, http.MethodDelete, "/tools/"+r.Tool("notes.add_note").ID, nil)
		r.PatchServer("notes", approval)
		for range 2 {
			s.discover(getNote, addNote)
			rig.Equal(t, "it awaits a review", r.Registered("notes").AwaitsReview(), true)
			rig.Equal(t, "the tool is held", r.Tool("notes.add_note").Held, approval["on_change"] == "tool")
		}
	})
}

func TestAPerUserServerHoldsANewToolUntilItIsDeleted(t *testing.T) {
	r := start(t)
	n := addNotes(r, nil)
	n.connectKey(r.Admin.Key, "", ana)
	r.PatchServer("notes", approvedByTool)
	n.Add(rig.Tool{Name: "wipe", Description: "Delete every note."})
	r.Discover(n.integration)
	rig.Equal(t, "held", heldKeys(r), []string{"notes.wipe"})

	n.SDK.RemoveTools("wipe")
	rig.Manage[api.Tool](r, http.MethodDelete, "/tools/"+r.Tool("notes.wipe").ID, nil)
	r.Discover(n.integration)
	server := r.Registered("notes")
	rig.Equal(t, "afterwards", []any{server.TrustState, server.AwaitsReview()}, []any{api.TrustApproved, false})
}

func TestARunKilledAtAnyWriteHoldsExactlyTheChangedTools(t *testing.T) {
	r := startLarge(t)
	s := newSource(r, "notes")
	reviewed, changed := append(many(60, "Get a note."), addNote), append(many(60, "Get any note."), addNote, deleteNote)
	s.discover(reviewed...)
	r.PatchServer("notes", approvedByTool)
	old := digests(r)
	mixtures := 0
	for writes, died := 0, true; died; writes++ {
		died = false
		// It dies once on the way out, and once on the way back.
		for _, next := range [][]string{changed, reviewed} {
			what := fmt.Sprintf("killed after %d writes of %d tools: ", writes, len(next))
			s.lists(next...)
			_, stopped := killed(r, s.id, writes)
			r.Advance(registry.RunLease + time.Second)
			died = died || stopped
			for _, tool := range rig.All[api.Tool](r, "/tools", "present", "true") {
				rig.Equal(t, what+tool.Key+" is held", tool.Held, !slices.Contains(old, tool.Key+" "+tool.Digest))
			}
			if count := len(heldKeys(r)); count > 0 && count < 60 {
				mixtures++
			}
			rig.Equal(t, what+"trust", r.Registered("notes").TrustState, api.TrustApproved)
			r.Discover(s.id)
		}
		rig.Equal(t, "at last", []any{r.Registered("notes").AwaitsReview(), digests(r)}, []any{false, old})
	}
	if mixtures < 2 {
		t.Errorf("only %d runs died between the tools' transactions", mixtures)
	}
}
