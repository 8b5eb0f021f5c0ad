package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A workload is one conversation, and the MCP server that it uses.
type workload struct {
	server   string
	tools    int
	result   int // Bytes.
	stateful bool
	perUser  bool // The server takes a connection, and no vault secret.
	tunnel   bool // The server is reached through a tunnel.
	history  int  // Messages before the question.
}

var (
	usual    = workload{server: "desk", tools: 20, result: 1000}
	stateful = workload{server: "stateful", tools: 20, result: 1000, stateful: true}

	// Each of these grows tenfold, in two equal steps.
	moreTools   = [3]workload{usual, {server: "more", tools: 110, result: 1000}, {server: "many", tools: 200, result: 1000}}
	moreHistory = [3]workload{usual.withHistory(20), usual.withHistory(110), usual.withHistory(200)}
	moreResult  = [3]workload{{server: "long", tools: 20, result: 8000}, {server: "longer", tools: 20, result: 44_000}, {server: "huge", tools: 20, result: 80_000}}

	largest   = workload{server: "largest", tools: 20, result: 2_000_000}
	tunnelled = []workload{usual, stateful, largest}

	servers = slices.Concat([]workload{stateful, office, largest}, moreTools[:], moreResult[:])
)

const (
	calledTool = "get_ticket"
	arguments  = `{"id":"SUP-4412","fields":["owner","due"]}`
	question   = "Who owns SUP-4412, and when is it due?"

	serverToken = "hd-4b8e1d07c95a3f26d1e0"
	modelKey    = "sk-7c1f09ab52e64d38b7aa"
	modelName   = "scripted"
)

func (w workload) withHistory(messages int) workload {
	w.history = messages
	return w
}

func (w workload) behindTunnel() workload {
	w.tunnel = true
	return w
}

func (w workload) messages() []message {
	var messages []message
	for i := range w.history {
		messages = append(messages, message{Role: []string{"user", "assistant"}[i%2], Content: prose(500)})
	}
	return append(messages, message{Role: "user", Content: question})
}

// answer is what the model says only if it was shown every tool and message, and the whole result.
func (w workload) answer() string {
	return fmt.Sprintf("Priya owns it. I was shown %d tools, %d earlier messages and a result of %d bytes.", w.tools, w.history, w.result)
}

func (w workload) definitions() []*mcp.Tool {
	nouns := []string{"ticket", "customer", "invoice", "order", "article"}
	verbs := []string{"get", "search", "update", "delete"}
	tools := make([]*mcp.Tool, w.tools)
	for i := range tools {
		noun, verb := nouns[i%len(nouns)], verbs[i/len(nouns)%len(verbs)]
		name := verb + "_" + noun
		if i >= len(nouns)*len(verbs) {
			name += fmt.Sprint("_", i)
		}
		tools[i] = &mcp.Tool{
			Name:        name,
			Description: fmt.Sprintf("Use this to %s a %s in the helpdesk. The reply has the %[2]s's owner, status and dates.", verb, noun),
			InputSchema: jsontext.Value(fmt.Sprintf(`{"type":"object","properties":{"id":{"type":"string","description":"The id of the %s."},`+
				`"fields":{"type":"array","items":{"type":"string"},"description":"The fields to return. By default all."},`+
				`"limit":{"type":"integer","minimum":1,"maximum":100}},"required":["id"]}`, noun)),
		}
	}
	return tools
}

func prose(bytes int) string {
	const text = "Priya took over SUP-4412 on Monday, after the customer wrote that the \"Export\" button returns an empty file. " +
		"She has asked the billing team for the account's logs, and expects a fix by Friday.\n"
	return strings.Repeat(text, bytes/len(text)+1)[:bytes]
}
