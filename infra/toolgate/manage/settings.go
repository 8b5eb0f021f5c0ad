package manage

import (
	"cmp"
	"strconv"
	"strings"

	"toolgate/infra/toolgate/console"
	"toolgate/shared/api"
)

type settingCommands struct {
	Show showSettings   `cmd:"" default:"withargs" help:"Show the organisation's settings."`
	Set  changeSettings `cmd:"" help:"Change the settings that are given."`
}

type showSettings struct{}

func (*showSettings) Run(s *Session) error {
	settings, err := api.GetSettings.Call(s.ctx, s.client, api.NoInput{})
	if err != nil {
		return err
	}
	return printSettings(s, settings)
}

type changeSettings struct {
	AllowUnregisteredServers *bool `negatable:"" help:"Let a chat request name a server that is in no integration."`
	MaxResultChars           *int  `placeholder:"N" help:"Characters of a result shown to the model."`
	CallTimeoutSeconds       *int  `placeholder:"N" help:"Seconds for a tool call."`
	MaxRounds                *int  `placeholder:"N" help:"Rounds of tools in a request."`
	MaxRequestTokens         *int  `placeholder:"N" help:"Tokens over all rounds of a request."`
	MaxHistoryChars          *int  `placeholder:"N" help:"Characters of earlier results restored to a prompt."`
	MaxConcurrentRequests    *int  `placeholder:"N" help:"Requests that use MCP at once."`
	ApprovalTTLHours         *int  `placeholder:"N" help:"Hours that an approval waits."`
	ActionRetentionDays      *int  `placeholder:"N" help:"Days that a call's arguments are kept."`
	ConversationDays         *int  `placeholder:"N" help:"Days that a conversation is kept after its last use."`

	TrustedDestinations *string `placeholder:"A,B" help:"Every domain, address and phone prefix to which data may go without a question, or '' for none."`
	Why
}

func (c *changeSettings) Run(s *Session) error {
	if *c == (changeSettings{Why: c.Why}) {
		return console.Errorf(console.Invalid, "give a setting to change (see --help)")
	}
	settings, err := s.client.UpdateSettings(s.ctx, api.SettingsPatch{
		AllowUnregisteredServers: c.AllowUnregisteredServers,
		MaxResultChars:           c.MaxResultChars,
		CallTimeoutSeconds:       c.CallTimeoutSeconds,
		MaxRounds:                c.MaxRounds,
		MaxRequestTokens:         c.MaxRequestTokens,
		MaxHistoryChars:          c.MaxHistoryChars,
		MaxConcurrentRequests:    c.MaxConcurrentRequests,
		ApprovalTTLHours:         c.ApprovalTTLHours,
		ActionRetentionDays:      c.ActionRetentionDays,
		ConversationDays:         c.ConversationDays,
		TrustedDestinations:      destinations(c.TrustedDestinations),
		Reason:                   api.Reason(c.Why),
	})
	if err != nil {
		return err
	}
	return printSettings(s, settings)
}

// destinations returns the entries of a list with commas, or nil if the flag was not given.
func destinations(list *string) *[]string {
	if list == nil {
		return nil
	}
	entries := []string{}
	for entry := range strings.SplitSeq(*list, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, entry)
		}
	}
	return &entries
}

// printSettings names each setting as its flag does.
func printSettings(s *Session, settings api.Settings) error {
	return s.Result(settings, func(p console.Page) {
		p.Fields(
			"allow-unregistered-servers", strconv.FormatBool(settings.AllowUnregisteredServers),
			"max-result-chars", strconv.Itoa(settings.MaxResultChars),
			"call-timeout-seconds", strconv.Itoa(settings.CallTimeoutSeconds),
			"max-rounds", strconv.Itoa(settings.MaxRounds),
			"max-request-tokens", strconv.Itoa(settings.MaxRequestTokens),
			"max-history-chars", strconv.Itoa(settings.MaxHistoryChars),
			"max-concurrent-requests", strconv.Itoa(settings.MaxConcurrentRequests),
			"approval-ttl-hours", strconv.Itoa(settings.ApprovalTTLHours),
			"action-retention-days", strconv.Itoa(settings.ActionRetentionDays),
			"conversation-days", strconv.Itoa(settings.ConversationDays),
			"trusted-destinations", cmp.Or(strings.Join(settings.TrustedDestinations, ","), "none"),
		)
	})
}
