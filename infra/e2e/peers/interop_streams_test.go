package peers_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
)

func TestServersOwnRequestsAreAnswered(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	desk.SDK.AddTool(&mcp.Tool{Name: "get_ticket", InputSchema: rig.Object{"type": "object"}}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		progress := req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: "p", Progress: 1})
		text := fmt.Sprintf("progress: %v; ping: %v", progress, req.Session.Ping(ctx, nil))
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	})

	r.Chat(askAboutTicket(desk)).OK()

	rig.Equal(t, "results seen", r.Model.Last().Results(), []string{"progress: <nil>; ping: <nil>"})
	rig.Equal(t, "sessions of the answers", sessionsOf(desk, ""), sessionsOf(desk, call))
}

func textResponse(req rig.Request, text string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":%q}]}}`, req.ID, text)
}

func TestSamplingAndRootsAreRefused(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"sampling/createMessage", "roots/list"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			r, desk := helpdesk(t, stateful)
			desk.On(call, func(w http.ResponseWriter, req rig.Request) {
				// Each side numbers its own requests, so the ids may coincide.
				rig.WriteEvent(w, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":{}}`, req.ID, method))
				rig.WriteEvent(w, textResponse(req, owner))
			})

			r.Chat(askAboutTicket(desk)).OK()

			rig.Equal(t, "results seen", r.Model.Last().Results(), []string{owner})
			rig.Equal(t, "prompts", len(r.Model.Prompts()), 2)
			answers := received(desk, "")
			if len(answers) != 1 {
				t.Fatalf("want one answer among %q", desk.Methods())
			}
			rig.Contains(t, "answer", answers[0].Body, `"id":`+string(received(desk, call)[0].ID), `"code":-32601`)
		})
	}
}

func TestAnOlderServersQuestionIsDeclinedInAChat(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	desk.On(call, func(w http.ResponseWriter, req rig.Request) {
		rig.WriteEvent(w, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"elicitation/create",`+
			`"params":{"message":"Sure?","requestedSchema":{}}}`, req.ID))
		rig.WriteEvent(w, textResponse(req, owner))
	})

	r.Chat(askAboutTicket(desk)).OK()

	rig.Contains(t, "result seen", strings.Join(r.Model.Last().Results(), ""), owner, "it went unanswered")
	rig.Contains(t, "answer", received(desk, "")[0].Body, `"id":`+string(received(desk, call)[0].ID), `"decline"`)
}

func TestACallIsSentAgainOnlyWithTheStateThatItsServerGave(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, rig.ServerOptions{Revision: modern})
	desk.On(call, func(w http.ResponseWriter, req rig.Request) {
		req.Respond(w, fmt.Sprintf(`{"resultType":"input_required","requestState":"step-%d"}`, len(desk.Calls())))
	})

	rig.Equal(t, "outcomes", r.Chat(askAboutTicket(desk)).OK().Outcomes(), []string{"get_ticket error"})
	rig.Contains(t, "result seen", strings.Join(r.Model.Last().Results(), ""), "may ask only 10 times")
	calls := received(desk, call)
	rig.Equal(t, "calls", len(calls), 11)
	for i, req := range calls[1:] {
		rig.Contains(t, "a later call", req.Body, fmt.Sprintf(`"requestState":"step-%d"`, i+1))
	}
}

func writeStream(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	_, _ = io.WriteString(w, text)
}

func TestSpellingsOfAStream(t *testing.T) {
	t.Parallel()
	for name, format := range map[string]string{
		"CRLF":                     "event: message\r\ndata: %s\r\n\r\n",
		"CR":                       "event: message\rdata: %s\r\r",
		"no space":                 "data:%s\n\n",
		"a byte order mark":        "\ufeffdata: %s\n\n",
		"comments and priming":     ": hello\n\nid: 1\ndata:\n\ndata: %s\n\n",
		"a batch":                  "data: [{\"jsonrpc\":\"2.0\",\"method\":\"notifications/message\"},\ndata: %s]\n\n",
		"another request's answer": "data: {\"jsonrpc\":\"2.0\",\"id\":\"other\",\"result\":{}}\n\ndata: %s\n\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, desk := helpdesk(t, stateful)
			desk.On(call, func(w http.ResponseWriter, req rig.Request) {
				writeStream(w, fmt.Sprintf(format, textResponse(req, owner)))
			})

			r.Chat(askAboutTicket(desk)).OK()

			rig.Equal(t, "results seen", r.Model.Last().Results(), []string{owner})
		})
	}
}

func TestCutStreamIsResumedFromItsLastWholeEvent(t *testing.T) {
	t.Parallel()
	const primed = "id: e1\nretry: 1\ndata:\n\n"
	for name, sent := range map[string]string{
		"between events":              primed,
		"after an event without data": "id: e1\nretry: 1\n\n",
		"after CRLF":                  strings.ReplaceAll(primed, "\n", "\r\n"),
		"after CR":                    strings.ReplaceAll(primed, "\n", "\r"),
		"within a line":               primed + "id: e2\ndata: {\"jsonrpc\"",
		"between an id and its data":  primed + "id: e2\n",
		"between lines of data":       primed + "id: e2\r\ndata: {\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, desk := helpdesk(t, stateful)
			desk.Intercept(func(w http.ResponseWriter, req rig.Request) bool {
				switch req.Method {
				case call:
					writeStream(w, sent)
				case http.MethodGet:
					writeStream(w, "id: e2\ndata: "+textResponse(received(desk, call)[0], "after "+req.HTTP.Header.Get("Last-Event-Id"))+"\n\n")
				default:
					return false
				}
				return true
			})

			r.Chat(askAboutTicket(desk)).OK()

			rig.Equal(t, "results seen", r.Model.Last().Results(), []string{"after e1"})
			goIdle(r)
			rig.Equal(t, "requests after the listing", desk.Methods()[4:], []string{call, http.MethodGet, end})
			rig.Equal(t, "session resumed", sessionsOf(desk, http.MethodGet), sessionsOf(desk, call))
		})
	}
}

func TestStreamThatCannotBeResumedLeavesTheOutcomeUnknown(t *testing.T) {
	t.Parallel()
	r, desk := helpdesk(t, stateful)
	desk.On(call, func(w http.ResponseWriter, _ rig.Request) {
		forgetSessions(t, desk)
		writeStream(w, "id: e1\nretry: 1\ndata:\n\n")
	})

	rig.Equal(t, "outcomes", r.Chat(askAboutTicket(desk)).OK().Outcomes(), []string{"get_ticket unknown"})
	goIdle(r)
	rig.Equal(t, "requests after the listing", desk.Methods()[4:], []string{call, http.MethodGet, http.MethodGet, end})
}
