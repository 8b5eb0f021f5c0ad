package chat_test

import (
	"net/http"
	"testing"

	"toolgate/infra/e2e/rig"
)

func withPart(part object) object {
	return object{"input": []object{{"role": "user", "content": []object{part}}}}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t)
	tool := func(tool object) object { return object{"tools": []object{tool}} }
	server := func(more object) object { return tool(mcpTool(w.desk, more)) }
	items := func(items ...object) object { return object{"input": items} }
	for code, cases := range map[string][]struct {
		change      object
		param, says string
	}{
		"untranslatable": {
			{tool(object{"type": "web_search"}), "tools[0].type", "web_search"},
			{tool(object{"type": "file_search"}), "tools[0].type", "file_search"},
			{tool(object{"type": "code_interpreter"}), "tools[0].type", "code_interpreter"},
			{tool(object{"type": "image_generation"}), "tools[0].type", "image_generation"},
			{tool(object{"type": "computer_use_preview"}), "tools[0].type", "computer_use_preview"},
			{tool(object{"type": "tool_search"}), "tools[0].type", "tool_search"},
			{tool(weather.With(object{"defer_loading": true})), "tools[0].defer_loading", "false"},
			{server(object{"connector_id": "connector_gmail"}), "tools[0].connector_id", "server_url"},
			{server(object{"requires_approval": "always"}), "tools[0].requires_approval", "requires_approval"},
			{object{"background": true}, "background", "background"},
			{object{"conversation": "conv_1"}, "conversation", "previous_response_id"},
			{object{"prompt": object{"id": "pmpt_1"}}, "prompt", "prompt"},
			{object{"truncation": "auto"}, "truncation", "disabled"},
			{object{"max_tool_calls": 1}, "max_tool_calls", "max_tool_calls"},
			{object{"include": []string{"message.output_text.logprobs"}}, "include", "logprobs"},
			{object{"reasoning": object{"mode": "pro"}}, "reasoning.mode", "standard"},
			{object{"tool_choice": object{"type": "file_search"}}, "tool_choice.type", "file_search"},
			{object{"tools": []object{weather, mcpTool(w.desk)}, "tool_choice": mcpTool(w.desk)}, "tool_choice", "whole MCP server"},
			{items(object{"type": "web_search_call", "id": "ws_1"}), "input[0].type", "web_search_call"},
			{items(rig.User("Hi.").With(object{"name": "amy"})), "input[0].name", "name"},
			{withPart(object{"type": "input_audio"}), "input[0].content[0].type", "input_audio"},
			{withPart(object{"type": "input_image", "file_id": "file_1"}), "input[0].content[0].file_id", "no files"},
		},
		"invalid_request": {
			{object{"model": nil}, "model", "required"},
			{object{"input": nil}, "input", "at least one"},
			{object{"input": 7}, "input", "a string or a list"},
			{object{"store": "no"}, "store", "true or false"},
			{object{"max_output_tokens": 0}, "max_output_tokens", "at least 1"},
			{object{"mcp_servers": []object{}}, "mcp_servers", "tools"},
			{object{"text": object{"format": object{"type": "json_schema"}}}, "text.format", "schema"},
			{object{"reasoning": object{"effort": "hard"}}, "reasoning.effort", "medium"},
			{object{"tool_choice": object{"type": "function", "name": "absent"}}, "tool_choice.name", "function in tools"},
			{tool(object{"type": "function", "function": object{"name": "f"}}), "tools[0].function", "itself"},
			{server(object{"server_label": ""}), "tools[0].server_label", "tools[0].server_label is required"},
			{server(object{"authorization": ""}), "tools[0].authorization", "tools[0].authorization must"},
			{server(object{"allowed_tools": object{"names": []string{}}}), "tools[0].allowed_tools.names", "not a known field"},
			{server(object{"require_approval": "sometimes"}), "tools[0].require_approval", "never"},
			{server(object{"require_approval": object{"never": []string{"a"}}}), "tools[0].require_approval.never", "an object"},
			{object{"tools": []object{mcpTool(w.desk), mcpTool(w.desk)}}, "tools[1].server_label", "unique"},
			{items(object{"role": "tool", "content": "x"}), "input[0].role", "developer"},
			{items(rig.User("Hi."), functionOutput("call_1", "x")), "input[1].call_id", "function_call"},
			{items(object{"type": "mcp_approval_response", "approval_request_id": "a"}), "input[0]", "approve"},
			{items(object{"type": "mcp_approval_response", "approval_request_id": "a", "approve": "yes"}), "input[0].approve", "true or false"},
			{withPart(object{"type": "input_image", "image_url": "file:///photo.png"}), "input[0].content[0].image_url", "base64"},
		},
		"url_not_allowed": {{server(object{"server_url": "ftp://helpdesk.example.com"}), "tools[0].server_url", "not allowed"}},
	} {
		for _, c := range cases {
			refusal := w.respond(askResponses().With(c.change)).Fails(http.StatusBadRequest, code)
			rig.Equal(t, "param", refusal.Param, c.param)
			rig.Contains(t, c.param, refusal.Message, c.says)
		}
	}
	rig.Equal(t, "prompts and MCP requests", len(w.Model.Prompts())+len(w.desk.Requests()), 0)
}

// defaults are what SDKs and agent frameworks send when their users have asked for nothing.
var defaults = object{
	"background": false, "store": false, "include": []string{"reasoning.encrypted_content"}, "truncation": "disabled", "service_tier": "auto", "top_logprobs": 0,
	"parallel_tool_calls": true, "tool_choice": "auto", "text": object{"format": object{"type": "text"}, "verbosity": "medium"},
	"reasoning": object{"effort": nil, "summary": "auto"}, "metadata": object{}, "client_metadata": object{"origin": "cli"}, "prompt_cache_key": "thread-1",
	"stream_options": object{"include_obfuscation": false}, "context_management": []object{},
	"instructions": nil, "previous_response_id": nil, "conversation": nil, "prompt": nil, "max_tool_calls": nil, "temperature": nil, "user": nil,
	"tools": []object{{"type": "function", "name": "now", "description": nil, "parameters": nil, "strict": nil, "defer_loading": false}, weather.With(object{"parameters": object{}})},
	"input": []object{
		{"type": "message", "id": "msg_1", "status": "completed", "role": "user", "content": []object{{"type": "input_text", "text": "Hi."}}},
		{"type": "reasoning", "id": "rs_1", "summary": []object{}, "content": nil, "encrypted_content": "gAAAAfromOpenAI"},
		{"type": "message", "role": "assistant", "phase": "final_answer", "content": []object{{"type": "output_text", "text": "Hello.", "annotations": []object{}, "logprobs": []object{}, "parsed": nil}}},
		{"type": "function_call", "call_id": "call_1", "name": "now", "arguments": "{}", "parsed_arguments": object{}, "status": "completed"},
		{"type": "function_call_output", "call_id": "call_1", "id": nil, "status": "completed", "output": []object{{"type": "input_text", "text": "Noon."}}},
		{"role": "developer", "content": "Be exact."},
		rig.User("And?"),
	},
}

func TestDefaultsWorkWithEveryProvider(t *testing.T) {
	t.Parallel()
	rig.EachProviderAndResponses(t, func(t *testing.T, provider string) {
		w := newResponsesWorld(t)
		w.Behind(provider)

		w.respond(askResponses().With(defaults)).is(done)

		rig.Equal(t, "results", w.Model.Last().Results(), []string{"Noon."})
		rig.Contains(t, "the prompt", w.Model.Last().Body, "Hello.", "Be exact.")
		rig.Lacks(t, "the prompt", w.Model.Last().Body, "gAAAA")
	})
}

func TestAResponseRepeatsItsSettings(t *testing.T) {
	t.Parallel()
	w := newResponsesWorld(t)
	settings := object{
		"instructions": "Be kind.", "temperature": 0.5, "top_p": 0.25, "max_output_tokens": 99.0, "parallel_tool_calls": false, "user": "amy", "tool_choice": "none",
		"metadata": map[string]any{"case": "<b>7</b>"}, "reasoning": map[string]any{"effort": "low"}, "model": rig.ModelName,
	}

	got := decode[object](t, w.respond(askResponses(weather).With(settings)).is(done).raw)

	for name, want := range settings.With(object{"object": "response", "store": true, "error": nil, "text": map[string]any{"format": map[string]any{"type": "text"}}}) {
		rig.Equal(t, name, got[name], want)
	}
}
