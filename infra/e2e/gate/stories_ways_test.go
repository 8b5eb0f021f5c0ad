package gate_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// A storyClient is an app in one conversation with the gateway. Both say and answer go on with the stage's turn until
// it ends or a call is held, and return the id of that call's approval, or "".
type storyClient interface {
	caller() principal
	say(words string) string
	answer(asked api.Approval, yes bool) string
}

// A doorSight is how much of a conversation the gateway sees at a door. Each includes those before it.
type doorSight int

const (
	seesCalls   doorSight = iota // An agent makes its calls itself.
	seesResults                  // An MCP client keeps its user's words to itself.
	seesWords
)

// A wayIn is a door, and the habits of an app that uses it.
type wayIn struct {
	name            string
	sight           doorSight
	turnForEachCall bool // Each call is made in a request of its own.
	open            func(*stage, story) storyClient
}

var (
	plainChat = wayIn{"chat", seesWords, false, chatHabits{}.completions}
	plainMCP  = wayIn{"/mcp, a session a call", seesResults, false, mcpHabits{path: "/mcp", handshakes: true}.open}
	anAction  = wayIn{"actions", seesCalls, false, openActions}

	waysIn = []wayIn{
		plainChat,
		{"chat with defaults", seesWords, false, chatHabits{defaults: true}.completions},
		{"chat, streamed, turns with ids", seesWords, true, chatHabits{fields: rig.Object{"stream": true}}.completions},
		{"chat, turns of text", seesWords, true, chatHabits{textOnly: true}.completions},
		{"chat, text, store:false", seesWords, true, chatHabits{textOnly: true, fields: storeNothing}.completions},
		{"chat, turns without history", seesWords, true, chatHabits{fields: noHistory}.completions},
		{"Messages with defaults", seesWords, false, chatHabits{defaults: true}.messages},
		{"Messages, turns with blocks", seesWords, true, chatHabits{}.messages},
		{"Responses with defaults", seesWords, false, chatHabits{defaults: true}.responses},
		{"Responses, turns by id", seesWords, true, chatHabits{}.responses},
		{"Responses, turns with store:false", seesWords, true, chatHabits{fields: storeNothing}.responses},
		plainMCP,
		{"/mcp, search mode", seesResults, false, mcpHabits{path: "/mcp?search=true"}.open},
		{"/mcp, named", seesResults, false, mcpHabits{path: "/mcp", named: true}.open},
		anAction,
	}

	storeNothing = rig.Object{"store": false}
	noHistory    = rig.Object{"mcp_history": "none"}
)

// chatHabits say how an app chats, in any dialect.
type chatHabits struct {
	defaults bool       // It leaves require_approval out. Otherwise that is "never".
	textOnly bool       // It keeps only the role and text of a finished turn.
	fields   rig.Object // Further fields of each request.
}

// chatApp is what the clients of the three dialects share.
type chatApp struct {
	chatHabits
	stage   *stage
	by      principal
	user    string
	system  string
	servers []string

	history []rig.Object
	pause   string // The id under which the held call is answered.
}

func (h chatHabits) app(s *stage, steps story) chatApp {
	app := chatApp{chatHabits: h, stage: s, by: s.app, user: s.newName(), system: "You are Acme's assistant."}
	for _, step := range steps {
		if step.system != "" {
			app.system = step.system
		}
	}
	for _, key := range steps.tools() {
		if server, _, _ := strings.Cut(key, "."); !slices.Contains(app.servers, server) {
			app.servers = append(app.servers, server)
		}
	}
	return app
}

func (a *chatApp) caller() principal { return a.by }

// entries returns an entry for each server, whose name is in the given field.
func (a *chatApp) entries(nameField string, more ...rig.Object) (entries []rig.Object) {
	for _, name := range a.servers {
		entry := rig.Object{nameField: name}.With(more...)
		if !a.defaults {
			entry["require_approval"] = "never"
		}
		entries = append(entries, entry)
	}
	return entries
}

func (a *chatApp) post(path string, request rig.Object) *rig.Reply {
	body := request.With(rig.Object{"model": rig.ModelName}, a.fields).JSON()
	return a.stage.Do(http.MethodPost, path, a.by.secret, body)
}

type completionsApp struct{ chatApp }

func (h chatHabits) completions(s *stage, steps story) storyClient {
	return &completionsApp{h.app(s, steps)}
}

func (a *completionsApp) say(words string) string { return a.send(rig.User(words)) }

func (a *completionsApp) answer(_ api.Approval, yes bool) string {
	return a.send(rig.Approve(a.pause, yes))
}

func (a *completionsApp) send(message rig.Object) string {
	a.history = append(a.history, message)
	request := rig.Object{
		"model": rig.ModelName, "user": a.user, "mcp_servers": a.entries("name"),
		"messages": append([]rig.Object{{"role": "system", "content": a.system}}, a.history...),
	}
	reply := a.stage.Chat(request.With(a.fields), a.by.header()...).OK()
	a.history = append(a.history, reply.Message())
	if len(reply.ToolCalls) > 0 {
		a.pause = reply.ToolCalls[0].ID
		return reply.ToolCalls[0].Approval.ID
	}
	if a.textOnly {
		a.history = onlyText(a.history)
	}
	return ""
}

func onlyText(history []rig.Object) (kept []rig.Object) {
	for _, message := range history {
		if message["role"] != "tool" && message["content"] != "" {
			kept = append(kept, rig.Object{"role": message["role"], "content": message["content"]})
		}
	}
	return kept
}

type messagesApp struct{ chatApp }

func (h chatHabits) messages(s *stage, steps story) storyClient { return &messagesApp{h.app(s, steps)} }

func (a *messagesApp) say(words string) string {
	return a.send(rig.Object{"type": "text", "text": words})
}

func (a *messagesApp) answer(_ api.Approval, yes bool) string {
	content := fmt.Sprintf(`{"approve":%t}`, yes)
	return a.send(rig.Object{"type": "tool_result", "tool_use_id": a.pause, "content": content})
}

func (a *messagesApp) send(block rig.Object) string {
	a.history = append(a.history, rig.Object{"role": "user", "content": []rig.Object{block}})
	reply := rig.Read[struct{ Content []rig.Object }](a.stage.T, a.post("/v1/messages", rig.Object{
		"max_tokens": 1024, "metadata": rig.Object{"user_id": a.user}, "mcp_servers": a.entries("name"),
		"system": a.system, "messages": a.history,
	}))
	a.history = append(a.history, rig.Object{"role": "assistant", "content": reply.Content})
	last := reply.Content[len(reply.Content)-1]
	if last["type"] != "tool_use" {
		return ""
	}
	a.pause = last["id"].(string)
	return last["input"].(map[string]any)["approval_id"].(string)
}

// A responsesApp names the previous response, or with store:false sends all the items again.
type responsesApp struct {
	chatApp
	previous any
}

func (h chatHabits) responses(s *stage, steps story) storyClient {
	return &responsesApp{chatApp: h.app(s, steps)}
}

func (a *responsesApp) say(words string) string { return a.send(rig.User(words)) }

func (a *responsesApp) answer(_ api.Approval, yes bool) string {
	return a.send(rig.Object{"type": "mcp_approval_response", "approval_request_id": a.pause, "approve": yes})
}

func (a *responsesApp) send(item rig.Object) string {
	input := append(slices.Clone(a.history), item)
	reply := rig.Read[struct {
		ID     string
		Output []rig.Object
	}](a.stage.T, a.post("/v1/responses", rig.Object{
		"user": a.user, "tools": a.entries("server_label", rig.Object{"type": "mcp"}),
		"instructions": a.system, "input": input, "previous_response_id": a.previous,
	}))
	if a.fields["store"] == false {
		a.history = slices.Concat(input, reply.Output)
	} else {
		a.previous = reply.ID
	}
	last := reply.Output[len(reply.Output)-1]
	if last["type"] != "mcp_approval_request" {
		return ""
	}
	a.pause = last["id"].(string)
	return last["approval_id"].(string)
}

// makeCalls stands in for the loop of an app that has a model of its own. It returns the first approval's id.
func (s *stage) makeCalls(send func(storyStep) string) string {
	for {
		call, ok := s.nextCall()
		if !ok {
			return ""
		}
		if id := send(call); id != "" {
			return id
		}
	}
}

// mcpHabits say how a client uses /mcp.
type mcpHabits struct {
	path       string
	handshakes bool // It opens a session for each call.
	named      bool // It names its conversation. Otherwise it has a key to itself.
}

type mcpApp struct {
	mcpHabits
	stage   *stage
	by      principal
	headers []string
}

func (h mcpHabits) open(s *stage, _ story) storyClient {
	if h.named {
		return &mcpApp{h, s, s.app, []string{"Toolgate-Conversation", s.newName()}}
	}
	return &mcpApp{h, s, s.key(), nil}
}

func (a *mcpApp) caller() principal { return a.by }
func (a *mcpApp) say(string) string { return a.stage.makeCalls(a.send) }

func (a *mcpApp) answer(asked api.Approval, yes bool) string {
	if asked.CanAnswer {
		a.stage.callerSays(a.by, asked.ID, yes)
	}
	if id := a.send(a.stage.currentCall()); id != "" {
		return id
	}
	return a.say("")
}

func (a *mcpApp) send(call storyStep) string {
	headers := a.headers
	if a.handshakes {
		hello := a.post("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},
			"clientInfo":{"name":"editor","version":"1"}}`)
		headers = []string{"Mcp-Session-Id", hello.Header.Get("Mcp-Session-Id")}
	}
	params := fmt.Sprintf(`{"name":%q,"arguments":%s}`, call.tool, call.arguments)
	if strings.Contains(a.path, "search=true") {
		params = fmt.Sprintf(`{"name":"call_tool","arguments":%s}`, params)
	}
	reply := rig.Read[struct{ Result rig.MCPReply }](a.stage.T, a.post("tools/call", params, headers...))
	if action := reply.Result.Meta.Action; action.Decision == "require_approval" {
		return action.ApprovalID
	}
	return ""
}

func (a *mcpApp) post(method, params string, headers ...string) *rig.Reply {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	return a.stage.PostMCP(a.by.secret, a.path, body, append([]string{"Accept", "application/json"}, headers...)...)
}

// callerSays answers a question that was put to the caller at /mcp.
func (s *stage) callerSays(by principal, id string, yes bool) {
	s.T.Helper()
	body := rig.Object{"approve": yes, "reason": "Checked."}.JSON()
	s.Do(http.MethodPost, "/api/v1/approvals/"+id+"/decision", by.secret, body).OK()
}

// An actionsApp proposes each call, and makes those that are allowed.
type actionsApp struct {
	stage        *stage
	conversation string
}

func openActions(s *stage, _ story) storyClient { return &actionsApp{s, s.newName()} }

func (a *actionsApp) caller() principal { return a.stage.app }
func (a *actionsApp) say(string) string { return a.stage.makeCalls(a.propose) }

func (a *actionsApp) answer(asked api.Approval, _ bool) string {
	if claimed := a.stage.decode(a.stage.claim(a.caller(), asked.ActionID)); claimed.Decision == "allow" {
		a.stage.receive(claimed.Tool)
	}
	return a.say("")
}

func (a *actionsApp) propose(call storyStep) string {
	body := fmt.Appendf(nil, `{"tool":%q,"parameters":%s,"conversation":%q}`, call.tool, call.arguments, a.conversation)
	action := a.stage.decode(a.stage.post(a.caller(), "", body))
	switch action.Decision {
	case "allow":
		a.stage.receive(call.tool)
	case "require_approval":
		return *action.ApprovalID
	}
	return ""
}
