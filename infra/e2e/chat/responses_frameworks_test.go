package chat_test

import (
	"testing"

	"toolgate/infra/e2e/rig"
)

// asFunctionCalls returns a response's items as LangChain sends them back from its standard content blocks.
func asFunctionCalls(r *responsesReply) []object {
	var items []object
	for _, it := range r.items() {
		switch kind := it["type"]; kind {
		case "mcp_call", "mcp_list_tools":
			items = append(items, object{"type": "function_call", "call_id": it["id"], "name": kind, "arguments": "{}"})
		case "message":
			items = append(items, object{"type": kind, "role": it["role"], "content": it["content"]})
		}
	}
	return items
}

func TestAnMCPItemThatComesBackAsAFunctionCallIsNotOne(t *testing.T) {
	t.Parallel()
	for store, want := range map[bool]string{true: "it is due on Friday", false: "can no longer be shown"} {
		w := newResponsesWorld(t, rig.Use(getTicket, ticket))
		request := askResponses(mcpTool(w.desk, object{"require_approval": "never"})).With(object{"store": store})
		first := w.respond(request).is(listed, read, done)

		input := append([]object{rig.User(question)}, asFunctionCalls(first)...)
		w.respond(request.With(object{"input": append(input, rig.User("And?"))})).OK()

		rig.Contains(t, "the prompt", w.Model.Last().Body, want)
		rig.Lacks(t, "the prompt", w.Model.Last().Body, "mcp_call", "mcp_list_tools", "Error")
	}
}
