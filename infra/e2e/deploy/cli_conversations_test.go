package deploy_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestSettingsAreShownAndChanged(t *testing.T) {
	t.Parallel()
	sh := adminShell(t, rig.New(t))
	want := api.DefaultSettings()
	rig.Equal(t, "the defaults", asJSON[api.Settings](sh, "settings"), want)

	sh.ok("settings", "set", "--conversation-days", "7", "--max-history-chars", "9000", "--max-request-tokens", "50000",
		"--approval-ttl-hours", "2", "--no-allow-unregistered-servers", "-r", "Audit.")
	want.ConversationDays, want.MaxHistoryChars, want.MaxRequestTokens = 7, 9000, 50000
	want.ApprovalTTLHours, want.AllowUnregisteredServers = 2, false
	rig.Equal(t, "afterwards", asJSON[api.Settings](sh, "settings"), want)
	rig.Contains(t, "for people", sh.ok("settings"), "max-history-chars", "9000")

	sh.fails(2, "give a setting", "settings", "set")
	sh.fails(2, "conversation_days", "settings", "set", "--conversation-days", "0")
}

func TestActionsAreListedByConversation(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := adminShell(t, r)
	var made []api.Action
	for _, name := range []string{"payroll", "other", "payroll"} {
		request := api.ActionRequest{Tool: hostile, Conversation: name}
		made = append(made, rig.Manage[api.Action](r, http.MethodPost, "/actions", request))
	}
	for _, idOrName := range []string{"payroll", made[0].ConversationID} {
		listed := sh.ok("actions", "--conversation", idOrName)
		rig.Contains(t, idOrName, listed, made[0].ID, made[2].ID, made[0].ConversationID)
		rig.Lacks(t, idOrName, listed, made[1].ID)
	}
	rig.Equal(t, "all", len(asJSON[[]api.Action](sh, "actions")), 3)
	rig.Equal(t, "up to a limit", len(asJSON[[]api.Action](sh, "actions", "--limit", "2")), 2)
	sh.fails(2, "--limit", "actions", "--limit", "0")
}

func TestAConversationIsErasedByItsNameOrID(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sh := adminShell(t, r)
	request := api.ActionRequest{Tool: "desk.get_ticket", User: "ann", Conversation: "tickets/7"}
	id := rig.Manage[api.Action](r, http.MethodPost, "/actions", request).ConversationID
	sh.fails(4, "conversation", "conversations", "erase", "tickets/7")
	erased := asJSON[api.ErasedConversation](sh, "conversations", "erase", "tickets/7", "--user", "ann")
	rig.Equal(t, "by name", erased.ID, id)
	rig.Contains(t, "by id", sh.ok("conversations", "erase", id, "-r", "Asked."), id)
	rig.Equal(t, "records", len(r.Evidence("conversation.erased")), 2)
}
