package chat_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/infra/e2e/rig"
)

func TestAToolRound(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		w := newResponsesWorld(t, rig.Say{Text: "Let me look.", Calls: rig.Use(getTicket, ticket).Calls}, rig.Say{Text: "Priya has it."})

		got := w.respond(askResponses(mcpTool(w.desk, never)).With(mode)).is(listed, "message Let me look.", read, "message Priya has it.")

		call := got.Output[2]
		rig.Equal(t, "the call", []string{call.Server, call.Arguments, call.Output, call.Status, string(call.Error)}, []string{"helpdesk", ticket, owner, "completed", "null"})
		rig.Equal(t, "tools listed", len(got.Output[0].Tools), 3)
		rig.Equal(t, "usage", string(got.Usage), `{"input_tokens":200,"output_tokens":20,"total_tokens":220,`+
			`"input_tokens_details":{"cached_tokens":80,"cache_write_tokens":0},"output_tokens_details":{"reasoning_tokens":6},"server_tool_use":{"mcp_calls":1}}`)
		rig.Equal(t, "status", got.State, "completed")
	})
}

func TestTheEventsOfAStream(t *testing.T) {
	t.Parallel()
	first := rig.Use(getTicket, ticket, "get_weather", `{"city":"Pune"}`)
	first.Text, first.Thinking = "Looking.", []rig.Thought{{Text: "Both."}}
	w := newResponsesWorld(t, first)

	got := w.respond(askResponses(mcpTool(w.desk, never), weather).With(object{"stream": true})).is(listed, "reasoning Both.", "message Looking.", read, callsLocal)

	rig.Equal(t, "events", strings.Fields(strings.ReplaceAll(strings.Join(slices.Compact(got.events), " "), "response.", "")), strings.Fields(`created in_progress
		output_item.added mcp_list_tools.in_progress mcp_list_tools.completed output_item.done
		output_item.added reasoning_summary_part.added reasoning_summary_text.delta reasoning_summary_text.done reasoning_summary_part.done output_item.done
		output_item.added content_part.added output_text.delta output_text.done content_part.done output_item.done
		output_item.added mcp_call.in_progress mcp_call_arguments.delta mcp_call_arguments.done mcp_call.completed output_item.done
		output_item.added function_call_arguments.delta function_call_arguments.done output_item.done completed`))
}

func TestRequireApproval(t *testing.T) {
	t.Parallel()
	names := func(list ...string) object { return object{"tool_names": list} }
	reads := object{"read_only": true}
	w := newResponsesWorld(t)
	for name, c := range map[string]struct {
		rule any
		asks string
	}{
		"absent":                     {nil, "close get search"},
		"always":                     {"always", "close get search"},
		"never":                      {"never", ""},
		"a list":                     {[]string{"get_ticket"}, "get"},
		"an empty object":            {object{}, "close get search"},
		"never, by name":             {object{"never": names("close_ticket", "get_ticket")}, "search"},
		"never, with no names":       {object{"never": object{"tool_names": []string{}}}, "close get search"},
		"never, for reads":           {object{"never": reads}, "close"},
		"never, for named reads":     {object{"never": reads.With(names("close_ticket", "get_ticket"))}, "close search"},
		"never, with a false filter": {object{"never": object{"read_only": false}}, "close get search"},
		"always, by name":            {object{"always": names("get_ticket")}, "close get search"},
		"a name in both":             {object{"always": names("get_ticket"), "never": names("get_ticket", "search_tickets")}, "close get"},
		"a named read, of all reads": {object{"always": names("get_ticket"), "never": reads}, "close get"},
		"reads in both":              {object{"always": reads, "never": reads}, "close get search"},
	} {
		var asks []string
		for _, tool := range []string{"close_ticket", "get_ticket", "search_tickets"} {
			w.Model.Plays(rig.Use("helpdesk__"+tool, ticket))
			got := w.respond(askResponses(mcpTool(w.desk, object{"require_approval": c.rule})).With(object{"store": false}))
			if got.OK(); got.last().Type == "mcp_approval_request" {
				asks = append(asks, strings.Split(tool, "_")[0])
			}
		}
		rig.Equal(t, name, strings.Join(asks, " "), c.asks)
	}
}

func TestWhichToolsTheModelSees(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t)
	allow := func(rule any) object { return askResponses(mcpTool(w.desk, object{"allowed_tools": rule})) }
	choose := func(tools ...object) object {
		return askResponses(weather, mcpTool(w.desk, object{"allowed_tools": []string{"get_ticket", "close_ticket"}})).
			With(object{"tool_choice": object{"type": "allowed_tools", "mode": "auto", "tools": tools}})
	}
	for name, c := range map[string]struct {
		request object
		want    []string
	}{
		"a list":             {allow([]string{"close_ticket"}), []string{closeTicket}},
		"an empty list":      {allow([]string{}), nil},
		"names":              {allow(object{"tool_names": []string{"get_ticket"}}), []string{getTicket}},
		"reads":              {allow(object{"read_only": true}), []string{getTicket, "helpdesk__search_tickets"}},
		"named reads":        {allow(object{"read_only": true, "tool_names": []string{"get_ticket", "close_ticket"}}), []string{getTicket}},
		"a chosen function":  {choose(weather), []string{"get_weather"}},
		"a chosen server":    {choose(mcpTool(w.desk)), []string{closeTicket, getTicket}},
		"a choice, too wide": {choose(mcpTool(w.desk, object{"name": "get_ticket"}), mcpTool(w.desk, object{"name": "search_tickets"})), []string{getTicket}},
	} {
		w.respond(c.request).OK()
		rig.Equal(t, name, w.Model.Last().ToolNames(), c.want)
	}
}

func TestDeferredToolsAreFoundBySearch(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t)
	w.Model.Script(func(p rig.Prompt) rig.Say {
		return []rig.Say{rig.Use(p.ToolNames()[0], `{"query":"get ticket"}`), rig.Use(getTicket, ticket), {Text: "Done."}}[len(p.Results())]
	})

	w.respond(askResponses(object{"type": "tool_search"}, mcpTool(w.desk, never, object{"defer_loading": true}))).is(listed, read, done)

	rig.Lacks(t, "the first prompt", w.Model.Prompts()[0].Body, getTicket)
}

func TestARegisteredServerNeedsOnlyItsLabel(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t, rig.Use(getTicket, ticket))
	w.Discover(w.Integrate(w.desk))

	w.respond(askResponses(object{"type": "mcp", "server_label": "helpdesk"}.With(never))).is(listed, read, done)

	refusal := w.respond(askResponses(object{"type": "mcp", "server_label": "other"})).Fails(http.StatusBadRequest, "invalid_request")
	rig.Equal(t, "param", refusal.Param, "tools[0].server_url")
	rig.Contains(t, "the message", refusal.Message, "tools[0].server_url is required, unless server_label")
}

func TestAServerThatCannotBeListed(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, mode object) {
		w := newResponsesWorld(t)
		locked := w.NewServer("locked", rig.ServerOptions{Tokens: []string{"right"}}, rig.Helpdesk()...)

		refused := w.respond(askResponses(mcpTool(locked)).With(mode))
		refused.Fails(http.StatusFailedDependency, "mcp_server_unauthorized")
		rig.Equal(t, "status", refused.Status, http.StatusFailedDependency)

		got := w.respond(askResponses(mcpTool(locked, object{"optional": true})).With(mode)).is(listed, done)
		rig.Contains(t, "the listing's error", string(got.Output[0].Error), "had no credential")
		rig.Equal(t, "a failed listing's event", slices.Contains(got.events, "response.mcp_list_tools.failed"), got.events != nil)
	})
}

func TestAListingIsGivenAgainOnlyWhenItHasChanged(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t)
	request := askResponses(mcpTool(w.desk))
	first := w.respond(request).is(listed, done)

	w.respond(request.With(after(first, rig.User("And?")))).is(done)
	w.respond(resend(request, first, rig.User("And?"))).is(done)
	w.respond(askResponses(mcpTool(w.desk, object{"allowed_tools": []string{"get_ticket"}})).With(after(first, rig.User("And?")))).is(listed, done)
}
