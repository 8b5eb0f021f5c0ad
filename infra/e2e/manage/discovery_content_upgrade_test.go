package manage_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/registry"
)

// approveAsOfOld leaves a server's row as a version that asked for no content stored it after an approval.
func approveAsOfOld(r *rig.Rig, name string) {
	r.T.Helper()
	id := r.PatchServer(name, approved).ID
	row := rig.Must(registry.Servers.Load(r.T.Context(), r.Stack.Store, r.Org, id))(r.T)
	server := row.Value
	server.ContentAsked = false
	server.BeginReview()
	rig.Equal(r.T, "storing the server", r.Stack.Store.Write(r.T.Context(), row.Replace(server)), nil)
}

func notesOfOld(t *testing.T) (*rig.Rig, source) {
	t.Helper()
	r := start(t)
	s := newSource(r, "notes")
	s.discover(getNote, deleteNote)
	approveAsOfOld(r, "notes")
	return r, s
}

// wantHeld checks that the notes server is approved, and awaits a review of exactly some keys.
func wantHeld(r *rig.Rig, when string, keys ...string) {
	r.T.Helper()
	server := r.Registered("notes")
	rig.Equal(r.T, "trust "+when, server.TrustState, api.TrustApproved)
	rig.Equal(r.T, "held "+when, keysOfAnyKind(r, "held", "true"), keys)
	rig.Equal(r.T, "awaits review "+when, server.AwaitsReview(), len(keys) > 0)
}

func TestAnOlderReviewStandsAndWhatItCouldNotCoverIsHeld(t *testing.T) {
	r, s := notesOfOld(t)
	s.SetInstructions("Notes are short.")
	s.AddPrompts(summarise)
	held := []string{"notes.@instructions", "notes.@prompts/summarise", "notes.add_note"}

	s.discover(getNote, deleteNote, addNote)
	wantHeld(r, "after the first run", held...)
	finding := only(t, open(r, ""))
	rig.Equal(t, "the finding", []any{finding.Severity, len(finding.Changes)}, []any{api.SeverityLow, 3})
	rig.Equal(t, "held tools", r.Registered("notes").HeldTools, 1)
	again := written(r, func() { s.discover(getNote, deleteNote, addNote) })
	rig.Equal(t, "a second run writes the server", slices.Contains(again, "server"), false)

	r.PatchServer("notes", rig.Object{"on_change": "server"})
	s.SetInstructions("Notes are long.")
	s.discover(getNote, deleteNote, addNote)
	wantHeld(r, "after a change to what is held", held...)

	for what, tools := range map[string][]string{
		"a changed tool": {getNoteTwo, deleteNote, addNote},
		"a lost tool":    {getNote, addNote},
		"a later tool":   {getNote, deleteNote, addNote, tool("wipe_notes", "Delete every note.")},
	} {
		s.discover(tools...)
		rig.Equal(t, "trust after "+what, r.Registered("notes").TrustState, api.TrustUnknown)
		s.discover(getNote, deleteNote, addNote)
		wantHeld(r, "once "+what+" is undone", held...)
	}

	r.PatchServer("notes", approved)
	wantHeld(r, "after the next review")
	s.SetInstructions("Notes are short.")
	s.discover(getNote, deleteNote, addNote)
	rig.Equal(t, "trust after a change to reviewed content", r.Registered("notes").TrustState, api.TrustUnknown)
}

func TestTheFirstRunAfterAnUpgradeExcusesOnlyAdditions(t *testing.T) {
	t.Parallel()
	for what, tools := range map[string][]string{
		"changed": {getNoteTwo, deleteNote, addNote},
		"lost":    {getNote, addNote},
	} {
		t.Run(what, func(t *testing.T) {
			r, s := notesOfOld(t)
			s.AddPrompts(summarise)
			s.discover(tools...)
			rig.Equal(t, "trust", r.Registered("notes").TrustState, api.TrustUnknown)
			rig.Equal(t, "severity", only(t, open(r, api.FindingChange)).Severity, api.SeverityHigh)
		})
	}
}

func TestAnOlderReviewOfAServerWithoutContentBecomesAnOrdinaryOne(t *testing.T) {
	r, s := notesOfOld(t)
	hash := r.Registered("notes").CapabilityHash
	s.discover(getNote, deleteNote)
	wantHeld(r, "after the first run")
	rig.Equal(t, "hash", r.Registered("notes").CapabilityHash, hash)

	s.AddPrompts(summarise)
	s.discover(getNote, deleteNote)
	rig.Equal(t, "trust after a new prompt", r.Registered("notes").TrustState, api.TrustUnknown)
}

func TestAnOlderReviewOutlastsAListThatFailsAtFirst(t *testing.T) {
	r := start(t)
	server := r.NewServer("notes", rig.ServerOptions{}, rig.Helpdesk()...)
	id := r.Integrate(server)
	r.Discover(id)
	approveAsOfOld(r, "notes")
	server.AddPrompts(summarise)
	server.On("prompts/list", refuseWith(-32603, "busy"))
	r.Discover(id)
	wantHeld(r, "while the list fails")

	server.Intercept(nil)
	r.Discover(id)
	wantHeld(r, "once it is read", "notes.@prompts/summarise")
}

func TestAnOlderReviewOfAPerUserServerStands(t *testing.T) {
	r := start(t)
	n := addNotes(r, nil)
	n.Add(rig.Tool{Name: "get_profile", Description: "Get Ana's profile."})
	n.connectKey(r.Admin.Key, "", ana)
	approveAsOfOld(r, "notes")
	n.Add(rig.Tool{Name: "get_profile", Description: "Get Ben's profile."})
	n.AddPrompts(summarise)

	r.Discover(n.integration)

	wantHeld(r, "after the first run", "notes.@prompts/summarise")
	rig.Equal(t, "the text", r.Tool("notes.get_profile").Description, "Get Ana's profile.")
}

// manyPrompts returns more prompts than one transaction can store.
func manyPrompts(description string) []rig.ServerPrompt {
	prompts := make([]rig.ServerPrompt, 110)
	for i := range prompts {
		prompts[i] = rig.ServerPrompt{Name: fmt.Sprint("p", i), Description: description}
	}
	return prompts
}

func TestARunThatStoresContentKilledAtAnyWrite(t *testing.T) {
	t.Parallel()
	for name, upgraded := range map[string]bool{"the first after an upgrade": true, "after a change": false} {
		t.Run(name, func(t *testing.T) {
			r := startLarge(t)
			mixtures := 0
			for writes, died := 0, true; died; writes++ {
				name := fmt.Sprint("notes", writes)
				s := newSource(r, name)
				wantTrust, wantHeld := api.TrustUnknown, 0
				if upgraded {
					s.discover(getNote)
					approveAsOfOld(r, name)
					s.lists(getNote, addNote)
					wantTrust, wantHeld = api.TrustApproved, 111
				} else {
					s.AddPrompts(manyPrompts("Old.")...)
					s.discover(getNote)
					r.PatchServer(name, approved)
				}
				before := r.Registered(name)
				s.AddPrompts(manyPrompts("New.")...)

				_, died = killed(r, s.id, writes)

				server, touched := r.Registered(name), false
				prompts := rig.All[api.DefinedTool](r, "/tools", "kind", "prompt", "mcp_server_id", server.ID)
				for _, prompt := range prompts {
					if prompt.Description == "New." {
						touched = true
						rig.Equal(t, name+": trust and hold", []any{server.TrustState, prompt.Held},
							[]any{wantTrust, upgraded})
					}
				}
				if touched && server.CapabilityHash == before.CapabilityHash {
					mixtures++
					rig.Equal(t, name+": approving", approve(r, server.ID), "discovery_incomplete")
				}
				r.Advance(registry.RunLease + time.Second)
				r.Discover(s.id)
				server = r.Registered(name)
				held := keysOfAnyKind(r, "held", "true", "mcp_server_id", server.ID)
				rig.Equal(t, name+": at last",
					[]any{server.TrustState, server.ContentCount, len(held), server.AwaitsReview()},
					[]any{wantTrust, 110, wantHeld, true})
			}
			if mixtures < 2 {
				t.Errorf("only %d runs died between the prompts' transactions", mixtures)
			}
		})
	}
}

func TestAToolThatElicitationMayHaveBroughtIsNoFindingBeforeTheFirstRun(t *testing.T) {
	r := start(t)
	server := r.NewServer("notes", rig.ServerOptions{Revision: "2026-07-28"})
	s := source{server, r, r.Integrate(server)}
	s.discover(getNote, deleteNote)
	approveAsOfOld(r, "notes")
	chats := 0
	sees := func(modes []string, definitions ...string) (keys []string) {
		s.lists(definitions...)
		chats++ // Each token has a cached list of its own.
		names(r, s.Entry(rig.Object{"elicitation": modes, "authorization_token": fmt.Sprint("token-of-chat-", chats)}))
		for _, finding := range open(r, "") {
			if finding.Rule == "seen_in_request" {
				keys = append(keys, finding.Changes[0].Tool)
			}
		}
		slices.Sort(keys)
		return keys
	}
	forms := []string{"form"}

	rig.Equal(t, "a new tool", sees(forms, getNote, deleteNote, addNote), nil)
	rig.Equal(t, "a changed tool", sees(forms, getNoteTwo, deleteNote, addNote), []string{"notes.get_note"})
	rig.Equal(t, "a new tool for a caller that declares nothing", sees([]string{}, getNote, deleteNote, addNote),
		[]string{"notes.add_note", "notes.get_note"})

	s.discover(getNote, deleteNote)
	rig.Equal(t, "a new tool after the first run", sees(forms, getNote, tool("wipe_notes", "Delete every note.")),
		[]string{"notes.add_note", "notes.get_note", "notes.wipe_notes"})
}
