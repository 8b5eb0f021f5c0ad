package manage_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func TestSettingsChangeOneByOneAndForOneOrganisation(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	_, other := r.NewOrg("other")
	defaults := api.Settings{
		AllowUnregisteredServers: true, MaxResultChars: 100_000, CallTimeoutSeconds: 60, MaxRounds: 50,
		MaxConcurrentRequests: 100, ApprovalTTLHours: 24, ActionRetentionDays: 30,
		ConversationDays: 30, MaxHistoryChars: 400_000, MaxRequestTokens: 2_000_000,
	}
	want := defaults
	want.AllowUnregisteredServers, want.MaxRounds, want.MaxConcurrentRequests, want.ActionRetentionDays = false, 200, 1, 7
	asAdmin(r, "PATCH /settings", `{"allow_unregistered_servers":false,"max_rounds":200,"reason":"audit"}`).OK()
	rig.Equal(t, "reply", rig.Read[api.Settings](t, asAdmin(r, "PATCH /settings", `{"max_concurrent_requests":1,"action_retention_days":7}`)), want)
	rig.Equal(t, "read back", rig.Read[api.Settings](t, asAdmin(r, "GET /settings", "")), want)
	rig.Equal(t, "the other's", rig.Read[api.Settings](t, call(r, other.Key, "GET /settings", "")), defaults)
}
