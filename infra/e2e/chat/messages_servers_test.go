package chat_test

import (
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestEachShapeChoosesTheTools(t *testing.T) {
	t.Parallel()
	r, desk := helpdeskThatReads(t)
	r.Model.Plays()
	set := func(more object) list {
		return list{object{"type": "mcp_toolset", "mcp_server_name": "helpdesk"}.With(more)}
	}
	on, off, later := object{"enabled": true}, object{"enabled": false}, object{"defer_loading": true}
	search := object{"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}
	const all = "close_ticket get_ticket search_tickets"
	for name, tc := range map[string]struct {
		entry object
		tools list
		want  string
	}{
		"Anthropic's entry":         {object{"type": "url", "authorization_token": nil, "tool_configuration": nil}, nil, all},
		"allowed_tools":             {object{"allowed_tools": []string{"get_ticket"}}, nil, "get_ticket"},
		"a configuration":           {object{"tool_configuration": object{"enabled": true, "allowed_tools": []string{"close_ticket"}}}, nil, "close_ticket"},
		"an empty configuration":    {object{"tool_configuration": object{"allowed_tools": []string{}}}, nil, ""},
		"a disabled server":         {object{"tool_configuration": object{"enabled": false, "allowed_tools": []string{"get_ticket"}}}, nil, ""},
		"two lists":                 {object{"allowed_tools": []string{"get_ticket"}, "tool_configuration": object{"allowed_tools": []string{"close_ticket"}}}, nil, ""},
		"a bare toolset":            {nil, set(object{"configs": nil}), all},
		"a toolset that denies":     {nil, set(object{"configs": object{"close_ticket": off, "get_ticket": on}}), "get_ticket search_tickets"},
		"a toolset that allows":     {nil, set(object{"default_config": off, "configs": object{"get_ticket": on, "close_ticket": later}}), "get_ticket"},
		"a disabled toolset":        {nil, set(object{"default_config": off}), ""},
		"a toolset cannot widen":    {object{"allowed_tools": []string{"get_ticket"}}, set(object{"configs": object{"close_ticket": on}}), "get_ticket"},
		"a pinned listing":          {nil, set(object{"tools": list{tool("get_ticket")}}), "get_ticket"},
		"one deferred tool":         {nil, set(object{"configs": object{"close_ticket": later}}), "get_ticket search_tickets tool_search"},
		"all deferred but one":      {nil, append(set(object{"default_config": later, "configs": object{"get_ticket": object{"defer_loading": false}}}), search), "get_ticket tool_search"},
		"deferred by the entry":     {later, set(nil), "tool_search"},
		"the caller's own deferred": {object{"allowed_tools": []string{}}, list{search, tool("own").With(later)}, "own"},
	} {
		send(r, askMessages(desk.Entry(tc.entry)).With(object{"tools": tc.tools})).stops("end_turn")
		shown := slices.Sorted(slices.Values(r.Model.Last().ToolNames()))
		rig.Equal(t, name, strings.ReplaceAll(strings.Join(shown, " "), "helpdesk__", ""), tc.want)
	}
}

func TestADisabledToolCannotBeCalled(t *testing.T) {
	t.Parallel()
	r, desk := helpdeskThatReads(t)
	send(r, askMessages(desk.Entry()).With(object{"tools": list{{"type": "mcp_toolset", "mcp_server_name": "helpdesk", "configs": object{"get_ticket": object{"enabled": false}}}}})).stops("end_turn")
	rig.Equal(t, "calls", desk.Calls(), nil)
}

func TestADeferredToolIsFoundAndRun(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, r *rig.Rig, desk *rig.Server, mode object) {
		r.Model.Plays(rig.Use("tool_search", `{"query":"get a ticket"}`), rig.Use(getTicket, ticket))
		request := askMessages(desk.Entry()).With(mode, object{"tools": list{
			{"type": "tool_search_tool_regex_20251119", "name": "tool_search_tool_regex"},
			{"type": "mcp_toolset", "mcp_server_name": "helpdesk", "default_config": object{"defer_loading": true}},
		}})
		got := send(r, request).stops("end_turn")
		send(r, request.Then(got.echo(), rig.User("Thanks."))).stops("end_turn")
		rig.Contains(t, "history", strings.Join(r.Model.Last().Results(), " "), owner)
		rig.Equal(t, "calls", desk.Calls(), []string{"get_ticket " + ticket})
	})
}

func TestATokenReachesOnlyItsServer(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, r *rig.Rig, _ *rig.Server, mode object) {
		const inline, stored = "an-inline-token", "a-stored-token"
		vaulted := r.NewServer("billing", rig.ServerOptions{Tokens: []string{stored}}, rig.Helpdesk()...)
		direct := r.NewServer("crm", rig.ServerOptions{Tokens: []string{inline}}, rig.Helpdesk()...)
		r.PutSecret("billing", stored, vaulted.URL)
		r.Model.Plays(rig.Use("billing__get_ticket", ticket, "crm__close_ticket", ticket))

		got := send(r, askMessages(vaulted.Entry(object{"vault_secret": "billing"}), direct.Entry(object{"authorization_token": inline, "require_approval": "never", "allowed_tools": []string{"close_ticket", "typo"}})).With(mode)).stops("end_turn")

		rig.Equal(t, "calls", append(vaulted.Calls(), direct.Calls()...), []string{"get_ticket " + ticket, "close_ticket " + ticket})
		rig.Contains(t, "warnings", string(got.message.JSON()), `"code":"unknown_tool"`)
		rig.Lacks(t, "what left the gateway", got.Body+r.Model.Last().Body+r.Logs(), inline, stored)
	})
}
