package chat_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"toolgate/infra/e2e/rig"
)

// An answer is a reply in any dialect.
type answer struct {
	text     string
	echo     []object // What an app that keeps everything adds to its history.
	warnings []string // Their codes.
	question string   // The id of the approval that it asks for, if it does.
}

// A dialect is how an app speaks to the gateway.
type dialect struct {
	name    string
	send    func(a *app, history []object) answer
	approve func(id string) object
}

var (
	completions = dialect{"completions", sendCompletions, func(id string) object { return rig.Approve(id, true) }}
	messages    = dialect{"messages", sendMessages, func(id string) object {
		return object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": `{"approve":true}`}}}
	}}
	responses = dialect{"responses", sendResponses, func(id string) object {
		return object{"type": "mcp_approval_response", "approval_request_id": id, "approve": true}
	}}
	dialects = []dialect{completions, messages, responses}
)

func sendCompletions(a *app, history []object) answer {
	a.r.T.Helper()
	history = append([]object{{"role": "system", "content": a.system}}, history...)
	request := object{"model": rig.ModelName, "messages": history, "mcp_servers": a.servers, "stream": a.streams}
	reply := a.r.Chat(request.With(a.fields), a.headers...).OK()
	got := answer{text: reply.Content, echo: []object{reply.Message()}, warnings: reply.WarningCodes()}
	if len(reply.ToolCalls) > 0 {
		got.question = reply.ToolCalls[0].ID
	}
	return got
}

// A wireReply has the members of a Messages or Responses reply, or of one of its events, that an app reads.
type wireReply struct {
	Type     string
	Content  []object
	Output   []object
	Warnings []rig.Warning

	Response *wireReply
	Block    object `json:"content_block"`
	Delta    json.RawMessage
}

func (w wireReply) warningCodes() []string {
	return (&rig.Reply{Warnings: w.Warnings}).WarningCodes()
}

// postAsApp returns the reply's body, or else each of its events.
func postAsApp(a *app, path string, request object) []wireReply {
	a.r.T.Helper()
	request = request.With(object{"model": rig.ModelName, "stream": a.streams}, a.fields)
	reply := a.r.Do(http.MethodPost, path, a.r.App.Secret, request.JSON(), a.headers...).OK()
	if !a.streams {
		return []wireReply{rig.Decode[wireReply](a.r.T, reply.Body)}
	}
	var events []wireReply
	for line := range strings.Lines(reply.Body) {
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			events = append(events, rig.Decode[wireReply](a.r.T, data))
		}
	}
	return events
}

func sendMessages(a *app, history []object) answer {
	a.r.T.Helper()
	var got answer
	var blocks []object
	var input string
	for _, e := range postAsApp(a, "/v1/messages", object{"system": a.system, "messages": history, "mcp_servers": a.servers, "max_tokens": 4096}) {
		got.warnings = append(got.warnings, e.warningCodes()...)
		switch e.Type {
		case "message":
			blocks = e.Content
		case "content_block_start":
			blocks = append(blocks, e.Block)
			input = ""
		case "content_block_delta":
			delta := rig.Decode[map[string]string](a.r.T, string(e.Delta))
			input += delta["partial_json"]
			if member := strings.TrimSuffix(delta["type"], "_delta"); member != "input_json" {
				soFar, _ := blocks[len(blocks)-1][member].(string)
				blocks[len(blocks)-1][member] = soFar + delta[member]
			}
		case "content_block_stop":
			if input != "" {
				blocks[len(blocks)-1]["input"] = json.RawMessage(input)
			}
		case "error":
			a.r.T.Fatal("the stream ended in an error")
		}
	}
	for _, block := range blocks {
		switch block["type"] {
		case "text":
			got.text += fmt.Sprint(block["text"])
		case "tool_use":
			got.question = fmt.Sprint(block["id"])
		}
	}
	got.echo = []object{{"role": "assistant", "content": blocks}}
	return got
}

func sendResponses(a *app, history []object) answer {
	a.r.T.Helper()
	tools := []object{}
	for _, entry := range a.servers {
		tool := entry.With(object{
			"type": "mcp", "server_label": entry["name"], "server_url": entry["url"],
			"require_approval": cmp.Or[any](entry["require_approval"], "never"),
		})
		delete(tool, "name")
		delete(tool, "url")
		tools = append(tools, tool)
	}
	events := postAsApp(a, "/v1/responses", object{"instructions": a.system, "input": history, "tools": tools})
	last := events[len(events)-1]
	if a.streams {
		rig.Equal(a.r.T, "the last event", last.Type, "response.completed")
		last = *last.Response
	}
	got := answer{echo: last.Output, warnings: last.warningCodes()}
	for _, raw := range last.Output {
		item := rig.Decode[struct {
			Type, ID string
			Content  []struct{ Text string }
		}](a.r.T, string(raw.JSON()))
		switch item.Type {
		case "message":
			got.text += item.Content[0].Text
		case "mcp_approval_request":
			got.question = item.ID
		}
	}
	return got
}
