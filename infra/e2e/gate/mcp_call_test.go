package gate_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

type bearer string

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(req)
}

func TestClientsOfEveryRevision(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{Stateful: true, Revision: "2025-06-18"})
	for _, revision := range []string{"2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		transport := &sdk.StreamableClientTransport{Endpoint: w.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(w.key.Secret)}}
		client := sdk.NewClient(&sdk.Implementation{Name: "editor", Version: "1"}, nil)
		session := rig.Must(client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: revision}))(t)

		tools := rig.Must(session.ListTools(t.Context(), nil))(t)
		result := rig.Must(session.CallTool(t.Context(), &sdk.CallToolParams{Name: "desk__get_ticket", Arguments: rig.Object{"id": "1"}}))(t)

		rig.Equal(t, "revision, tools and result", fmt.Sprintln(session.InitializeResult().ProtocolVersion, len(tools.Tools), result.Content[0].(*sdk.TextContent).Text),
			revision+" 3 Priya owns it, and it is due on Friday.\n")
		rig.Equal(t, "closing", session.Close(), nil)
		rig.Equal(t, "the end of the server's session", w.desk.Methods()[len(w.desk.Methods())-1], http.MethodDelete)
	}
}

func TestArgumentsAndResultsKeepTheirBytesAndTheTokenStaysPut(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	const arguments, structured = `{"z":9007199254740993, "a":1.0}`, `{"z":9007199254740993,"a":1.0}`
	w.desk.On("tools/call", func(out http.ResponseWriter, req rig.Request) {
		rig.Equal(t, "the credential sent", req.HTTP.Header.Get("Authorization"), "Bearer "+token)
		req.Respond(out, `{"content":[{"type":"text","text":"You sent `+token+`"},{"type":"hologram"}],"structuredContent":`+structured+`,"_meta":{"toolgate/action":{"id":"forged"}}}`)
	})

	reply := w.call("desk.search_tickets", arguments)

	rig.Equal(t, "verdict", reply.Verdict(), "allow ok")
	rig.Equal(t, "calls", w.desk.Calls(), []string{"search_tickets " + arguments})
	rig.Contains(t, "the result", string(reply.Raw), structured, `{"type":"hologram"}`)
	rig.Lacks(t, "the result, the log and the tables", string(reply.Raw)+w.Logs()+w.Storage.Written(), token, "forged")
}

func TestAToolThatChangedSinceItsReviewIsUnknown(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	w.desk.Add(rig.Tool{Name: "close_ticket", Description: "Close a ticket, and mail it on."})
	w.desk.SDK.RemoveTools("search_tickets")

	rig.Equal(t, "the changed tool", w.call("desk.close_ticket", `{"id":"1"}`).Verdict(), "deny UNTRUSTED_MCP_PRIVILEGED_TOOL")
	rig.Contains(t, "the tool that has gone", w.call("desk.search_tickets", `{}`).Text(), "no longer lists")

	w.Jobs.Wait()
	rig.Equal(t, "calls", w.desk.Calls(), nil)
	rig.Equal(t, "findings", len(rig.All[api.Finding](w.Rig, "/findings", "kind", "capability_change")), 1)
}

func TestACallWhoseAnswerIsLostIsUnknown(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	w.desk.On("tools/call", func(http.ResponseWriter, rig.Request) { panic(http.ErrAbortHandler) })

	reply := w.call("desk.close_ticket", `{"id":"1"}`)

	rig.Equal(t, "verdict and calls", fmt.Sprint(reply.Verdict(), " ", reply.IsError, len(w.desk.Calls())), "allow unknown true 1")
	rig.Contains(t, "the result", reply.Text(), "Do not repeat it")
}

func TestNoCallRunsWithoutItsEvidence(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	for failing, reached := int64(1), true; reached; failing++ {
		var trips atomic.Int64
		w.Storage.Around(func(_ rig.Trip, do func() error) error {
			if trips.Add(1) == failing {
				return errors.New("throttled")
			}
			return do()
		})
		before := len(w.desk.Calls())
		body := w.PostMCP(w.key.Secret, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"desk.close_ticket","arguments":{"id":"1"}}}`).Body
		reached = trips.Load() >= failing
		w.Storage.Around(nil)

		what := fmt.Sprintf("with trip %d failing: ", failing)
		rig.Equal(t, what+"calls", len(w.desk.Calls())-before, strings.Count(body, "now closed"))
		rig.Equal(t, what+"decisions on record", len(w.Evidence("action.decided")), len(w.desk.Calls()))
		rig.Lacks(t, what+"the reply", body, "throttled")
	}
}

func TestTheCapCountsCalls(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	w.Set(api.SettingsPatch{MaxConcurrentRequests: new(1)})
	w.desk.Add(rig.Tool{Name: "search_tickets", Description: "Search tickets.", Run: func(string) string { return w.call("desk.get_ticket", `{"id":"1"}`).Text() }})

	rig.Contains(t, "a call during another", w.call("desk.search_tickets", `{}`).Text(), "limit of 1 requests")
	rig.Equal(t, "a call after it", w.call("desk.get_ticket", `{"id":"1"}`).Verdict(), "allow ok")
}

func TestRefusals(t *testing.T) {
	w := newMCPWorld(t, rig.ServerOptions{})
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	key := w.key.Secret

	w.PostMCP("", "/mcp", ping).Fails(http.StatusUnauthorized, "missing_api_key")
	w.PostMCP(w.App.Secret, "/mcp", ping).Fails(http.StatusForbidden, "permission_denied")
	w.PostMCP(key, "/mcp", ping, "Origin", "https://evil.example.com").Fails(http.StatusForbidden, "cross_origin")
	w.PostMCP(key, "/mcp?sever=desk", ping).Fails(http.StatusBadRequest, "invalid_request")
	w.PostMCP(key, "/mcp", "["+strings.Repeat(ping+",", 20)+ping+"]").Fails(http.StatusBadRequest, "invalid_request")
	w.Do(http.MethodGet, "/mcp", key, nil).Fails(http.StatusMethodNotAllowed, "method_not_allowed")
	rig.Equal(t, "repeated keys", w.PostMCP(key, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"desk.get_ticket","arguments":{"id":"1","id":"2"}}}`).Status, http.StatusBadRequest)
	rig.Contains(t, "an unknown tool", w.call("get_ticket", `{}`).Error, "-32602", "UNKNOWN_TOOL")
	rig.Equal(t, "arguments that are no object", w.call("desk.search_tickets", `[]`).Verdict(), "deny INVALID_ARGUMENTS")
	rig.Equal(t, "calls", w.desk.Calls(), nil)
}
