package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// upstream is the process that holds the scripted model and the MCP servers.
type upstream struct {
	*child
	hosts map[string]string // By the name of a server, or of the model.
}

func startUpstream(ctx context.Context) (*upstream, error) {
	c, err := startChild(ctx, "upstream")
	if err != nil {
		return nil, err
	}
	u := &upstream{child: c}
	if err := readLine(c.out, &u.hosts); err != nil {
		return nil, errors.Join(err, c.stop())
	}
	return u, nil
}

func (u *upstream) modelURL() string { return "http://" + u.hosts[modelName] + "/v1" }

func (u *upstream) serverURL(w workload) string { return "http://" + u.hosts[w.server] + "/mcp" }

func serveUpstream() error {
	hosts := map[string]string{modelName: listen(modelKey, http.HandlerFunc(scriptedModel))}
	for _, w := range servers {
		hosts[w.server] = listen(serverToken, mcpServer(w))
	}
	if err := writeLine(os.Stdout, hosts); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func listen(token string, h http.Handler) (host string) {
	return httptest.NewServer(requiring(token, h)).Listener.Addr().String()
}

func requiring(token string, h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		h.ServeHTTP(w, r)
	})
}

func mcpServer(w workload) http.Handler {
	var options mcp.ServerOptions
	if w.stateful { // The last revision that has sessions.
		options.SupportedProtocolVersions = []string{"2025-11-25"}
	}
	server, text := mcp.NewServer(&mcp.Implementation{Name: w.server, Version: "1"}, &options), prose(w.result)
	if w == office {
		addOfficeTools(server)
	}
	for _, definition := range w.definitions() {
		if definition.Name == articleTool {
			server.AddTool(definition, getArticle)
			continue
		}
		server.AddTool(definition, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: !w.stateful})
}

// scriptedModel calls one tool, and then says what it was shown. It spends no time but on JSON.
// A prompt that begins with a system message has its own script there.
func scriptedModel(w http.ResponseWriter, r *http.Request) {
	var p prompt
	if err := json.UnmarshalRead(r.Body, &p); err != nil || len(p.Messages) == 0 {
		http.Error(w, "not a prompt", http.StatusBadRequest)
		return
	}
	if p.Stream {
		streamTokens(w)
		return
	}
	reply := choice{Message: message{Role: "assistant"}, Finish: "stop"}
	if p.Messages[0].Role == "system" {
		reply = followScript(p)
	} else if last := p.Messages[len(p.Messages)-1]; last.Role == "tool" {
		reply.Message.Content = workload{tools: len(p.Tools), history: len(p.Messages) - 3, result: len(last.Content)}.answer()
	} else if i := slices.IndexFunc(p.Tools, func(t tool) bool { return strings.HasSuffix(t.Function.Name, calledTool) }); i >= 0 {
		reply.Finish = "tool_calls"
		reply.Message.Calls = []tool{{ID: "call_1", Type: "function", Function: function{Name: p.Tools[i].Function.Name, Arguments: arguments}}}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, completion{ // The client reports a reply that does not arrive.
		ID: "chatcmpl-1", Object: "chat.completion", Model: p.Model, Choices: []choice{reply},
		Usage: []byte(`{"prompt_tokens":1800,"completion_tokens":24,"total_tokens":1824}`),
	})
}

const (
	tokensPerStream = 50
	tokenInterval   = 2 * time.Millisecond
)

// streamTokens sends tokens that are each the time of their sending.
func streamTokens(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(c choice) {
		chunk, _ := json.Marshal(completion{ID: "chatcmpl-1", Object: "chat.completion.chunk", Model: modelName, Choices: []choice{c}})
		_, _ = fmt.Fprintf(w, "data: %s\n\n", chunk)
		_ = http.NewResponseController(w).Flush()
	}
	for range tokensPerStream {
		time.Sleep(tokenInterval)
		send(choice{Delta: message{Content: strconv.FormatInt(time.Now().UnixNano(), 10)}})
	}
	send(choice{Finish: "stop"})
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}
