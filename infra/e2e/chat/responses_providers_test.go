package chat_test

import (
	"testing"
	"time"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

const (
	png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)

func TestSettingsReachEveryProvider(t *testing.T) {
	t.Parallel()
	rig.EachProviderAndResponses(t, func(t *testing.T, provider string) {
		w := newResponsesWorld(t)
		w.Behind(provider)
		schema := object{"type": "object", "properties": object{"assignee": object{"type": "string"}}, "required": []string{"assignee"}, "additionalProperties": false}
		file := object{"type": "input_file", "filename": "report.pdf", "file_data": "data:application/pdf;base64," + pdf}
		type says = map[string][]string // By provider. "" is for all.
		for name, c := range map[string]struct {
			change object
			want   says
		}{
			"instructions": {object{"instructions": "Be kind.", "text": object{"verbosity": "low"}, "tools": []object{mcpTool(w.desk, object{"server_description": "Our tickets."})}},
				says{"": {`"system"`, "Be kind.", "Keep your answers brief.", "Our tickets."}}},
			"sampling": {object{"temperature": 0.5, "max_output_tokens": 777}, says{"": {`"temperature":0.5`, `okens":777`}}},
			"an image": {withPart(object{"type": "input_image", "detail": "auto", "image_url": "data:image/png;base64," + png}),
				says{"": {png}, "openai": {"data:image/png;base64,"}, "anthropic": {`"media_type":"image/png"`}, "bedrock": {`"format":"png"`}}},
			"a file": {withPart(file), says{"": {pdf}, "openai": {`"filename":"report.pdf"`}, "anthropic": {`"type":"document"`}, "bedrock": {`"format":"pdf"`}}},
			"a cached result": {object{"input": []object{rig.User("Hi."), {"type": "function_call", "call_id": "call_1", "name": "get_weather", "arguments": "{}"},
				functionOutput("call_1", "").With(object{"output": []object{
					{"type": "input_text", "text": "A map.", "prompt_cache_breakpoint": object{"mode": "explicit"}}, {"type": "input_image", "image_url": "data:image/PNG;base64," + png},
				}})}, "tools": []object{weather}}, says{"": {"A map.", png}, "anthropic": {"cache_control"}, "bedrock": {"cachePoint"}}},
			"a file's bytes": {withPart(file.With(object{"file_data": pdf})), says{"": {pdf, "pdf"}}},
			"any tool": {object{"tools": []object{weather}, "tool_choice": "required"},
				says{"openai": {`"tool_choice":"required"`}, "anthropic": {`"type":"any"`}, "bedrock": {`"any":{}`}}},
			"a function": {object{"tools": []object{weather}, "tool_choice": object{"type": "function", "name": "get_weather"}}, says{"": {`"name":"get_weather"}`}}},
			"an MCP tool": {object{"tools": []object{mcpTool(w.desk)}, "tool_choice": object{"type": "mcp", "server_label": "helpdesk", "name": "get_ticket"}},
				says{"": {`"name":"` + getTicket + `"}`}}},
			"a schema": {object{"text": object{"format": object{"type": "json_schema", "name": "answer", "strict": true, "schema": schema}}}, says{"": {"json_schema", "assignee"}}},
			"an effort": {object{"reasoning": object{"effort": "high"}},
				says{"openai": {`"reasoning_effort":"high"`}, "anthropic": {`"thinking"`}, "bedrock": {`"thinking"`}}},
			"a cache key": {object{"prompt_cache_key": "thread-1"}, says{"anthropic": {"cache_control"}, "bedrock": {"cachePoint"}}},
			"a breakpoint": {withPart(object{"type": "input_text", "text": "Hi.", "prompt_cache_breakpoint": object{"mode": "explicit"}}),
				says{"anthropic": {"cache_control"}, "bedrock": {"cachePoint"}}},
		} {
			w.respond(askResponses().With(c.change)).OK()
			rig.Contains(t, name, w.Model.Last().Body, append(c.want[""], c.want[provider]...)...)
		}
	})
}

// The pause has expired, so the thinking can only come from the items.
func TestSignedThinkingComesBackWhole(t *testing.T) {
	for _, provider := range []string{api.ProviderAnthropic, api.ProviderBedrock} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			bothWays(t, func(t *testing.T, mode object) {
				say := rig.Use("get_weather", `{"city":"Pune"}`)
				say.Thinking = []rig.Thought{{Text: "Ask for the \"weather\" in पुणे."}, {}, {Text: "Hidden.", Redacted: true}}
				w := newResponsesWorld(t, say)
				w.Behind(provider)
				request := askResponses(weather).With(mode, object{"store": false, "reasoning": object{"effort": "low"}})
				first := w.respond(request).is("reasoning "+say.Thinking[0].Text, "reasoning", "reasoning", callsLocal)
				w.Advance(48 * time.Hour)

				request = resend(request, first, functionOutput(first.last().CallID, "Sunny."))
				request["input"].([]object)[1]["summary"] = []object{}
				w.respond(request).is(done)

				rig.Equal(t, "the thinking", w.Model.Last().Messages[1].Thinking, say.Thinking)
			})
		})
	}
}
