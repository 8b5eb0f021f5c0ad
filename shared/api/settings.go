package api

import (
	"cmp"
	"time"
)

// Settings are an organisation's choices and limits.
type Settings struct {
	AllowUnregisteredServers bool `json:"allow_unregistered_servers"`
	MaxResultChars           int  `json:"max_result_chars"`
	CallTimeoutSeconds       int  `json:"call_timeout_seconds"`
	MaxRounds                int  `json:"max_rounds"`
	MaxConcurrentRequests    int  `json:"max_concurrent_requests"`
	ApprovalTTLHours         int  `json:"approval_ttl_hours"`
	ActionRetentionDays      int  `json:"action_retention_days"`
	ConversationDays         int  `json:"conversation_days"`
	MaxHistoryChars          int  `json:"max_history_chars"`
	MaxRequestTokens         int  `json:"max_request_tokens"`

	TrustedDestinations []string `json:"trusted_destinations" doc:"Domains, mail addresses and phone prefixes to which data may go without a question."`
}

// Limits on TrustedDestinations. Every request reads the row that holds them.
const (
	MaxTrustedDestinations = 200
	MaxTrustedBytes        = 8 << 10 // All of them together.
)

// DefaultSettings returns the settings of a new organisation.
func DefaultSettings() Settings {
	return Settings{
		AllowUnregisteredServers: true,
		MaxResultChars:           100_000,
		CallTimeoutSeconds:       60,
		MaxRounds:                50,
		MaxConcurrentRequests:    100,
		ApprovalTTLHours:         24,
		ActionRetentionDays:      30,
		ConversationDays:         30,
		MaxHistoryChars:          400_000,
		MaxRequestTokens:         2_000_000,
		TrustedDestinations:      []string{},
	}
}

// WithDefaults fills in the settings that an organisation stored in format 1 does not have.
func (s Settings) WithDefaults() Settings {
	defaults := DefaultSettings()
	s.ConversationDays = cmp.Or(s.ConversationDays, defaults.ConversationDays)
	s.MaxHistoryChars = cmp.Or(s.MaxHistoryChars, defaults.MaxHistoryChars)
	s.MaxRequestTokens = cmp.Or(s.MaxRequestTokens, defaults.MaxRequestTokens)
	if s.TrustedDestinations == nil {
		s.TrustedDestinations = []string{}
	}
	return s
}

// ConversationRetention is how long a conversation is kept after its last use.
func (s Settings) ConversationRetention() time.Duration {
	return time.Duration(s.ConversationDays) * 24 * time.Hour
}

// CallTimeout is how long one tool call may take.
func (s Settings) CallTimeout() time.Duration {
	return time.Duration(s.CallTimeoutSeconds) * time.Second
}

// ApprovalTTL is how long an approval or a paused conversation waits.
func (s Settings) ApprovalTTL() time.Duration { return time.Duration(s.ApprovalTTLHours) * time.Hour }

// ActionRetention is how long an action is kept.
func (s Settings) ActionRetention() time.Duration {
	return time.Duration(s.ActionRetentionDays) * 24 * time.Hour
}

// SettingsPatch changes the settings that it holds.
type SettingsPatch struct {
	AllowUnregisteredServers *bool `json:"allow_unregistered_servers,omitzero"`
	MaxResultChars           *int  `json:"max_result_chars,omitzero" minimum:"1" maximum:"2000000"`
	CallTimeoutSeconds       *int  `json:"call_timeout_seconds,omitzero" minimum:"1" maximum:"290"`
	MaxRounds                *int  `json:"max_rounds,omitzero" minimum:"1" maximum:"200"`
	MaxConcurrentRequests    *int  `json:"max_concurrent_requests,omitzero" minimum:"1" maximum:"10000"`
	ApprovalTTLHours         *int  `json:"approval_ttl_hours,omitzero" minimum:"1" maximum:"720"`
	ActionRetentionDays      *int  `json:"action_retention_days,omitzero" minimum:"1" maximum:"3650"`
	ConversationDays         *int  `json:"conversation_days,omitzero" minimum:"1" maximum:"3650"`
	MaxHistoryChars          *int  `json:"max_history_chars,omitzero" minimum:"1" maximum:"16000000"`
	MaxRequestTokens         *int  `json:"max_request_tokens,omitzero" minimum:"1" maximum:"1000000000"`

	TrustedDestinations *[]string `json:"trusted_destinations,omitzero" doc:"The whole list: up to 200 entries, and 8 KB."`
	Reason
}

// Apply returns s with the patch's settings.
func (p SettingsPatch) Apply(s Settings) Settings {
	patch(&s.AllowUnregisteredServers, p.AllowUnregisteredServers)
	patch(&s.MaxResultChars, p.MaxResultChars)
	patch(&s.CallTimeoutSeconds, p.CallTimeoutSeconds)
	patch(&s.MaxRounds, p.MaxRounds)
	patch(&s.MaxConcurrentRequests, p.MaxConcurrentRequests)
	patch(&s.ApprovalTTLHours, p.ApprovalTTLHours)
	patch(&s.ActionRetentionDays, p.ActionRetentionDays)
	patch(&s.ConversationDays, p.ConversationDays)
	patch(&s.MaxHistoryChars, p.MaxHistoryChars)
	patch(&s.MaxRequestTokens, p.MaxRequestTokens)
	patch(&s.TrustedDestinations, p.TrustedDestinations)
	return s
}
