package peers_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// A conversation is what node/conversations.js saw, from a question to the last answer.
type conversation struct {
	Approvals, Outcomes []string
	Answer, Error       string
	Tokens              int
}

func runConversations(t *testing.T, r *rig.Rig, inputs ...rig.Object) (report []conversation) {
	t.Helper()
	cmd := node(t, "conversations.js")
	var stderr bytes.Buffer
	cmd.Env = append(cmd.Env, "OPENAI_BASE_URL="+r.URL+"/v1", "OPENAI_API_KEY="+r.App.Secret, "ANTHROPIC_BASE_URL="+r.URL, "ANTHROPIC_API_KEY="+r.App.Secret)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(rig.Must(json.Marshal(inputs))(t)), &stderr
	out, err := cmd.Output()
	if err != nil || json.Unmarshal(out, &report) != nil || len(report) != len(inputs) {
		t.Fatalf("the application failed: %v\n%s%s", err, out, &stderr)
	}
	return report
}

func opening(way, question string, desk *rig.Server) rig.Object {
	return rig.Object{"way": way, "request": rig.Ask(question, desk.Entry()).With(rig.Object{"max_tokens": 4096})}
}

func TestJSSDKsCompleteARoundAnApprovalAndADenial(t *testing.T) {
	t.Parallel()
	needNode(t)
	const read, closed = "get_ticket " + helpdeskTicket, "close_ticket " + helpdeskTicket
	rig.EachProvider(t, func(t *testing.T, provider string) {
		r, desk := helpdesk(t, rig.ServerOptions{})
		r.Behind(provider).Model.Script(func(p rig.Prompt) rig.Say {
			switch results := len(p.Results()); {
			case results == 0:
				return rig.Say{Thinking: []rig.Thought{{Text: "Read it first."}}, Calls: rig.Use(helpdeskGet, helpdeskTicket).Calls}
			case results == 1 && p.Messages[0].Text() == "Close it.":
				return rig.Use(helpdeskClose, helpdeskTicket)
			}
			return rig.Say{Text: "Done."}
		})
		var inputs []rig.Object
		var want []conversation
		var calls []string
		for _, way := range []string{
			"completions.create", "completions.stream", "messages.create", "messages.stream", "beta.messages.create", "beta.messages.stream", "toolRunner", "streamed toolRunner",
		} {
			closing, asked := opening(way, "Close it.", desk), []string{"helpdesk " + closed}
			inputs = append(inputs, opening(way, "Read it.", desk), closing.With(rig.Object{"approve": true}), closing.With(rig.Object{"approve": false}))
			want = append(want,
				conversation{Outcomes: []string{"get_ticket ok"}, Answer: "Done.", Tokens: 20},
				conversation{Approvals: asked, Outcomes: []string{"get_ticket ok", "close_ticket ok"}, Answer: "Done.", Tokens: 30},
				conversation{Approvals: asked, Outcomes: []string{"get_ticket ok", "close_ticket denied"}, Answer: "Done.", Tokens: 30})
			calls = append(calls, read, read, closed, read)
		}

		for i, got := range runConversations(t, r, inputs...) {
			rig.Equal(t, string(inputs[i].JSON()), got, want[i])
		}
		rig.Equal(t, "calls", desk.Calls(), calls)
		rig.Lacks(t, "tools", strings.Join(r.Model.Last().ToolNames(), " "), "mcp_approval")
	})
}

func TestAnthropicSDKCountsGoesOnAfterAPauseAndRaisesItsOwnErrors(t *testing.T) {
	t.Parallel()
	needNode(t)
	r, desk := helpdesk(t, rig.ServerOptions{})
	r.Set(api.SettingsPatch{MaxRounds: new(2)})
	r.Behind(api.ProviderAnthropic).Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
		switch results := len(p.Results()); {
		case results == 1 && p.Messages[0].Text() == "Fail.":
			rig.Refuse(w, p, http.StatusInternalServerError, "Down.")
		case results < 3:
			rig.Use(helpdeskGet, helpdeskTicket).Write(w, p)
		default:
			rig.Say{Text: "Done."}.Write(w, p)
		}
	})

	got := runConversations(t, r, opening("countTokens", "Count.", desk), opening("toolRunner", "Go on.", desk), opening("messages.create", "Fail.", desk), opening("messages.stream", "Fail.", desk))

	rig.Equal(t, "report", got, []conversation{
		{Tokens: rig.CountedTokens},
		{Outcomes: []string{"get_ticket ok", "get_ticket ok", "get_ticket ok"}, Answer: "Done.", Tokens: 40},
		{Error: "InternalServerError api_error model_provider_error, with its id"},
		{Error: "APIError api_error model_provider_error, with its id"},
	})
	rig.Equal(t, "calls, with none repeated by a retry", len(desk.Calls()), 5)
}
