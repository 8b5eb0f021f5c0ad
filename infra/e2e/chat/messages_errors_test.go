package chat_test

import (
	"bytes"
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/web"
)

func TestBadRequestsNameTheirFieldAndReachNoProvider(t *testing.T) {
	t.Parallel()
	r, desk := helpdeskThatReads(t)
	r.Behind(api.ProviderAnthropic) // It would be sent any field that the gateway does not know.
	const token = "a-token-in-the-wrong-place"
	entry := desk.Entry(object{"authorization_token": token})
	set := object{"type": "mcp_toolset", "mcp_server_name": "helpdesk"}
	says := func(m ...object) object { return object{"system": "Be brief.", "messages": m} }
	call := object{"type": "tool_use", "id": "a", "name": "f", "input": object{}}
	for _, tc := range []struct {
		param  string
		change object
	}{
		{"model", object{"model": nil}},
		{"messages", says()},
		{"max_tokens", object{"max_tokens": "many"}},
		{"max_tokens", object{"max_tokens": -1}},
		{"stream", object{"stream": "yes"}},
		{"system", object{"system": 1}},
		{"metadata.user_id", object{"metadata": object{"user_id": 7}}},
		{"fallbacks", object{"fallbacks": list{{"model": "another"}}}},
		{"tools[0].model", object{"tools": list{{"type": "advisor_20260301", "name": "advisor", "model": "another"}}}},
		{"Model", object{"Model": "another"}},
		{"anthropic-beta", object{"anthropic-beta": "x"}},
		{"tool_choice", object{"tool_choice": "auto"}},
		{"tool_choice", object{"tool_choice": object{"type": "tool"}}},
		{"tool_choice", object{"tool_choice": object{"type": "tool", "name": "absent"}}},

		{"mcp_server", object{"mcp_server": list{entry}}},
		{"MCP_SERVERS", object{"MCP_SERVERS": list{entry}}},
		{"mpc_servers", object{"mpc_servers": list{entry}}},
		{"servers", object{"servers": list{desk.Entry(object{"headers": object{"X-Key": token}})}}},
		{"server", object{"server": entry}},
		{"extra_body", object{"extra_body": object{"mcp_servers": list{entry}}}},
		{"authorization_token", object{"authorization_token": token}},
		{"messages[0].mcp_servers", says(rig.User("Hi").With(object{"mcp_servers": list{entry}}))},
		{"tools[0]", object{"tools": list{entry.With(object{"type": "url"})}}},
		{"tools[0]", object{"tools": list{{"type": "mcp", "server_url": desk.URL, "authorization": token}}}},
		{"tools[0].authorization_token", object{"tools": list{set.With(object{"authorization_token": token})}}},
		{"tools[0].configs.close_ticket.enable", object{"tools": list{set.With(object{"configs": object{"close_ticket": object{"enable": false}}})}}},
		{"tools[0].mcp_server_name", object{"tools": list{set.With(object{"mcp_server_name": "other"})}}},
		{"tools[1].mcp_server_name", object{"tools": list{set, set}}},
		{"tools[0]", object{"tools": list{{"name": "f"}}}},
		{"mcp_servers[0]", object{"mcp_servers": []string{desk.URL}}},
		{"mcp_servers[0].tool_config", object{"mcp_servers": list{desk.Entry(object{"tool_config": object{}})}}},
		{"mcp_servers[0].tool_configuration.allowed", object{"mcp_servers": list{desk.Entry(object{"tool_configuration": object{"allowed": list{}}})}}},

		{"messages[0].role", says(rig.Result("a", "Sunny."))},
		{"messages[0].content", says(object{"role": "user"})},
		{"messages[0].content[0].type", says(user(object{"text": "Hi"}))},
		{"messages[0].content[0].text", says(user(object{"type": "text"}))},
		{"messages[0].content[0]", says(user(call))},
		{"messages[0].content[0]", says(assistant(call.With(object{"input": "{}"})))},
		{"messages[0].content[0].type", says(assistant(object{"type": "mcp_tool_call"}))},
		{"messages[0].content[0].tool_use_id", says(assistant(object{"type": "mcp_tool_result", "tool_use_id": "a"}))},
		{"messages[2].content[1].tool_use_id", says(rig.User("Hi"), assistant(call), user(toolResult("a", "Sunny."), toolResult("b", "Rainy.")))},
	} {
		got := send(r, askMessages(desk.Entry()).With(tc.change))
		rig.Equal(t, string(tc.change.JSON()), got.fails(http.StatusBadRequest, "invalid_request_error", "invalid_request").Error.Param, tc.param)
		rig.Lacks(t, "reply", got.Body, token)
	}
	rig.Equal(t, "prompts", len(r.Model.Prompts()), 0)
}

func TestErrorsHaveAnthropicsTypes(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		r := rig.New(t)
		send(r, object{}, "Authorization", "Bearer sk_live_wrong").fails(http.StatusUnauthorized, "authentication_error", "invalid_api_key")
		send(r, askMessages().With(mode), "Authorization", "", "X-Api-Key", r.App.Secret).stops("end_turn")
		send(r, askMessages().With(mode, object{"model": "other"})).fails(http.StatusNotFound, "not_found_error", "model_not_found")
		send(r, askMessages(object{"name": "gone", "url": "https://gone.example.com/mcp"}).With(mode)).fails(http.StatusFailedDependency, "invalid_request_error", "mcp_server_unreachable")
		send(r, askMessages().With(mode, object{"thread": object{"type": "create"}})).fails(http.StatusBadRequest, "invalid_request_error", "thread_unsupported_request")
		postMessages(r, "/v1/messages", []byte(`{"model":`)).fails(http.StatusBadRequest, "invalid_request_error", "invalid_json")
		postMessages(r, "/v1/messages", bytes.Repeat([]byte(" "), web.MaxBodyBytes+1)).fails(http.StatusRequestEntityTooLarge, "request_too_large", "request_too_large")

		r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) { rig.Refuse(w, p, http.StatusTooManyRequests, "Slow down.") })
		limited := send(r, askMessages().With(mode))
		limited.fails(http.StatusTooManyRequests, "rate_limit_error", "rate_limit_exceeded")
		rig.Equal(t, "status, and leave to retry", []any{limited.Status, limited.Header.Get("X-Should-Retry")}, []any{http.StatusTooManyRequests, ""})
	})
}

func TestAnErrorAfterAToolRanListsTheCalls(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, r *rig.Rig, desk *rig.Server, mode object) {
		r.Model.Handle(func(w http.ResponseWriter, p rig.Prompt) {
			if len(p.Results()) == 0 {
				rig.Use(getTicket, ticket).Write(w, p)
			} else {
				rig.Refuse(w, p, http.StatusInternalServerError, "Down.")
			}
		})
		got := send(r, askMessages(desk.Entry()).With(mode))

		failure := got.fails(http.StatusBadGateway, "api_error", "model_provider_error").Error
		if len(failure.Calls) != 1 || failure.Calls[0].Tool != "get_ticket" || *failure.Calls[0].Result != owner {
			t.Errorf("the error does not list the call: %s", got.Body)
		}
		rig.Contains(t, "usage", string(failure.Usage.JSON()), `"output_tokens":10`, `"mcp_calls":1`)
		if got.events == nil {
			rig.Equal(t, "x-should-retry", got.Header.Get("X-Should-Retry"), "false")
		}
	})
}
