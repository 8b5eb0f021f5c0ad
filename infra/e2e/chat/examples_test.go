package chat_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
)

const (
	deskToken = "hd-7c1f0e5b9a2d4f68"
	ticket    = `{"id":"SUP-4412"}`

	getTicket     = "helpdesk__get_ticket"
	searchTickets = "helpdesk__search_tickets"
	closeTicket   = "helpdesk__close_ticket"
)

// helpdesk returns a gateway, and a stateless helpdesk that needs no token.
func helpdesk(t *testing.T) (*rig.Rig, *rig.Server) {
	t.Helper()
	r := rig.New(t)
	return r, r.NewServer("helpdesk", rig.ServerOptions{}, rig.Helpdesk()...)
}

func TestReadWithAVaultSecret(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r := rig.New(t)
		desk := r.NewServer("helpdesk", rig.ServerOptions{Tokens: []string{deskToken}}, rig.Helpdesk()...)
		r.PutSecret("helpdesk-token", deskToken, desk.URL)
		r.Model.Plays(rig.Use(getTicket, ticket), rig.Say{Text: "Priya owns SUP-4412."})

		reply := r.Chat(rig.Ask("Who owns SUP-4412?", desk.Entry(rig.Object{
			"vault_secret":     "helpdesk-token",
			"allowed_tools":    []string{"get_ticket", "search_tickets", "close_ticket"},
			"require_approval": []string{"close_ticket"},
		})).With(mode)).OK()

		rig.Equal(t, "answer", []string{reply.Content, reply.Finish}, []string{"Priya owns SUP-4412.", "stop"})
		rig.Equal(t, "calls received", desk.Calls(), []string{"get_ticket " + ticket})
		rig.Equal(t, "results seen", r.Model.Last().Results(), []string{"Priya owns it, and it is due on Friday."})
		rig.Equal(t, "outcomes", reply.Outcomes(), []string{"get_ticket ok"})
		if call := reply.ServerCalls[0]; call.ID == "" || call.Type != "mcp" || call.Server != "helpdesk" || call.DurationMS == nil || call.Arguments != nil || call.Result != nil {
			t.Errorf("server call: %+v", call)
		}
		rig.Equal(t, "usage of both rounds", reply.Usage, rig.Usage{
			Prompt: 200, Completion: 20, Total: 220,
			PromptDetails: map[string]int{"cached_tokens": 80}, CompletionDetails: map[string]int{"reasoning_tokens": 6},
			ServerToolUse: map[string]int{"mcp_calls": 1},
		})
		rig.Equal(t, "warnings", reply.Warnings, nil)
	})
}

func TestApprovalRoundWithAnInlineToken(t *testing.T) {
	t.Parallel()
	rig.BothWays(t, func(t *testing.T, mode rig.Object) {
		r := rig.New(t)
		desk := r.NewServer("helpdesk", rig.ServerOptions{Tokens: []string{deskToken}}, rig.Helpdesk()...)
		r.Model.Plays(rig.Use(closeTicket, ticket), rig.Say{Text: "It is closed."})
		ask := rig.Ask("Close SUP-4412.", desk.Entry(rig.Object{"authorization_token": deskToken, "require_approval": []string{"close_ticket"}})).With(mode)

		pause := r.Chat(ask)
		call := pause.Paused(1)[0]
		rig.Equal(t, "type", call.Type, "mcp_approval")
		rig.Equal(t, "approval", *call.Approval, rig.Approval{Server: "helpdesk", Tool: "close_ticket", Arguments: ticket, Approver: "caller", ID: call.Approval.ID})
		rig.Equal(t, "calls before the answer", desk.Calls(), nil)

		reply := r.Chat(ask.Then(pause.Message(), rig.Approve(call.ID, true))).OK()
		rig.Equal(t, "answer", reply.Content, "It is closed.")
		rig.Equal(t, "outcomes", reply.Outcomes(), []string{"close_ticket ok"})
		rig.Equal(t, "calls received", desk.Calls(), []string{"close_ticket " + ticket})
		rig.Equal(t, "prompt", r.Model.Last().Transcript(), []string{"user: Close SUP-4412.", "assistant: <" + closeTicket + ">", "tool: The ticket is now closed."})
	})
}

func TestReadToolsOnly(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desk := r.NewServer("helpdesk", rig.ServerOptions{Tokens: []string{deskToken}}, rig.Helpdesk()...)
	r.Model.Plays(rig.Use(searchTickets, `{"query":"urgent"}`), rig.Use(closeTicket, ticket), rig.Say{Text: "You have two."})

	reply := r.Chat(rig.Ask("List my open urgent tickets.", desk.Entry(rig.Object{
		"authorization_token": deskToken, "allowed_tools": []string{"get_ticket", "search_tickets"},
	})).With(rig.Object{"stream": false})).OK()

	rig.Equal(t, "answer", reply.Content, "You have two.")
	rig.Equal(t, "tools offered", r.Model.Last().ToolNames(), []string{getTicket, searchTickets})
	rig.Equal(t, "outcomes", reply.Outcomes(), []string{"search_tickets ok", "close_ticket denied PERMISSION_DENIED"})
	rig.Equal(t, "calls received", desk.Calls(), []string{`search_tickets {"query":"urgent"}`})
}
