package portal

import (
	"strconv"
	"strings"

	"toolgate/shared/api"
)

func (p *portal) settingRoutes() {
	p.get("/settings", settings)
	p.post("/settings", saveSettings, settings)
}

// A limit is a setting that is a number, with its places in the settings and in a patch.
type limit struct {
	name, label, help string
	value             int
	change            **int
}

func limits(s api.Settings, p *api.SettingsPatch) []limit {
	return []limit{
		{"max_rounds", "Rounds of tools in a request", "From 1 to 200. One more follows without tools.", s.MaxRounds, &p.MaxRounds},
		{"call_timeout_seconds", "Seconds for a tool call", "From 1 to 290.", s.CallTimeoutSeconds, &p.CallTimeoutSeconds},
		{"max_result_chars", "Characters of a result shown to the model", "From 1 to 2,000,000. The cut is marked.", s.MaxResultChars, &p.MaxResultChars},
		{
			"max_history_chars", "Characters of earlier results restored to a prompt",
			"From 1 to 16,000,000. Past that, the oldest give way to a note.", s.MaxHistoryChars, &p.MaxHistoryChars,
		},
		{
			"max_request_tokens", "Tokens over all rounds of a request",
			"From 1 to 1,000,000,000. One more round follows without tools.", s.MaxRequestTokens, &p.MaxRequestTokens,
		},
		{"max_concurrent_requests", "Requests that use MCP at once", "From 1 to 10,000.", s.MaxConcurrentRequests, &p.MaxConcurrentRequests},
		{"approval_ttl_hours", "Hours that an approval waits", "From 1 to 720.", s.ApprovalTTLHours, &p.ApprovalTTLHours},
		{"action_retention_days", "Days that a call's arguments are kept", "From 1 to 3,650. Evidence is kept for good.", s.ActionRetentionDays, &p.ActionRetentionDays},
		{
			"conversation_days", "Days that a conversation is kept after its last use",
			"From 1 to 3,650. It covers its turns, and what it has read.", s.ConversationDays, &p.ConversationDays,
		},
	}
}

func settings(v *visit) (view, error) {
	s, err := call(v, api.GetSettings, api.NoInput{})
	fields := []field{{
		Name: "allow_unregistered_servers", Label: "Allow unregistered servers", Kind: "check", Value: ticked(s.AllowUnregisteredServers),
		Help: "A chat request may name a server that is in no integration. Agents never may.",
	}}
	fields = append(fields, field{
		Name: "trusted_destinations", Label: "Trusted destinations", Kind: "lines",
		Value: strings.Join(s.TrustedDestinations, "\n"), Example: "example.com",
		Help: "Private data may go to these without a question. One a line, and up to 200: a domain, which covers its " +
			"subdomains and mail addresses; a single address; or a phone prefix such as +4420.",
	})
	for _, l := range limits(s, &api.SettingsPatch{}) {
		fields = append(fields, field{Name: l.name, Label: l.label, Help: l.help, Kind: "number", Required: true, Value: strconv.Itoa(l.value)})
	}
	return view{template: "settings", section: "settings", Title: "Settings", Data: v.fill(form{Action: "settings", Submit: "Save settings", Edits: true, Fields: append(fields, reasonField(false))})}, err
}

func saveSettings(v *visit) (_ outcome, err error) {
	change := api.SettingsPatch{AllowUnregisteredServers: new(v.typed("allow_unregistered_servers") != ""), Reason: v.reason()}
	if v.posted.Has("trusted_destinations") {
		change.TrustedDestinations = new(append([]string{}, v.lines("trusted_destinations")...))
	}
	for _, l := range limits(api.Settings{}, &change) {
		if *l.change, err = v.number(l.name); err != nil {
			return outcome{}, err
		}
	}
	_, err = v.client.UpdateSettings(v.ctx, change)
	return goTo("settings", "The settings have been saved."), err
}
