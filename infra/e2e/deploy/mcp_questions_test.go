package deploy_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/check"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// The last revision of MCP that has sessions, and the first that has none.
const (
	lastHandshake = "2025-11-25"
	modern        = "2026-07-28"
)

// An mcpUser is an MCP client with a key of its own, whose user accepts every form.
type mcpUser struct {
	*mcp.ClientSession
	r     *rig.Rig
	asked chan string // The messages of the forms.
}

// newMCPUser connects to /mcp. Its user gives their name, Priya, to a form that asks for one.
func newMCPUser(r *rig.Rig, revision string) mcpUser {
	t := r.T
	t.Helper()
	u := mcpUser{r: r, asked: make(chan string, 10)}
	answer := func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		u.asked <- request.Params.Message
		content := rig.Object{}
		fields, _ := request.Params.RequestedSchema.(map[string]any)["properties"].(map[string]any)
		if fields["name"] != nil {
			content["name"] = "Priya"
		}
		return &mcp.ElicitResult{Action: "accept", Content: content}, nil
	}
	key := r.NewKey(api.KeySpec{Name: "client", Permissions: []api.Permission{api.ToolsCall}}).Secret
	transport := &mcp.StreamableClientTransport{
		Endpoint: r.URL + "/mcp", HTTPClient: &http.Client{Transport: keyed{key, r.Admin.HTTP.Transport}},
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"},
		&mcp.ClientOptions{ElicitationHandler: answer})
	options := &mcp.ClientSessionOptions{ProtocolVersion: revision}
	u.ClientSession = rig.Must(client.Connect(t.Context(), transport, options))(t)
	check.Cleanup(t, func() { _ = u.Close() })
	return u
}

// call returns the texts of a tool's result.
func (u mcpUser) call(tool, arguments string) (text string) {
	t := u.r.T
	t.Helper()
	params := &mcp.CallToolParams{Name: tool, Arguments: rig.Decode[rig.Object](t, arguments)}
	for _, block := range rig.Must(u.CallTool(t.Context(), params))(t).Content {
		text += block.(*mcp.TextContent).Text
	}
	return text
}

func (u mcpUser) read(uri string) string {
	t := u.r.T
	t.Helper()
	return rig.Must(u.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri}))(t).Contents[0].Text
}

func (u mcpUser) prompt(name string, arguments map[string]string) string {
	t := u.r.T
	t.Helper()
	result := rig.Must(u.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: name, Arguments: arguments}))(t)
	return result.Messages[0].Content.(*mcp.TextContent).Text
}

// question returns the one form that the user has been shown since the last call.
func (u mcpUser) question() string {
	u.r.T.Helper()
	if len(u.asked) != 1 {
		u.r.T.Fatalf("the user was shown %d forms, and not one", len(u.asked))
	}
	return <-u.asked
}

// mailDesk returns a server with a resource, a prompt, a tool that asks its user, and one that sends outside.
func mailDesk(sent *atomic.Int32) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "helpdesk", Version: "1"}, nil)
	server.AddResource(&mcp.Resource{URI: "desk://inbox", Name: "Inbox"},
		func(_ context.Context, read *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			contents := &mcp.ResourceContents{URI: read.Params.URI, Text: "Two tickets."}
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{contents}}, nil
		})
	server.AddPrompt(&mcp.Prompt{Name: "triage", Arguments: []*mcp.PromptArgument{{Name: "id"}}},
		func(_ context.Context, get *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			content := &mcp.TextContent{Text: "Triage " + get.Params.Arguments["id"] + "."}
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: content}}}, nil
		})

	says := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	withText := func(field string) rig.Object {
		return rig.Object{"type": "object", "properties": rig.Object{field: rig.Object{"type": "string"}}}
	}
	server.AddTool(&mcp.Tool{Name: "get_queue", InputSchema: rig.Object{"type": "object"}},
		func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if answer, answered := call.Params.InputResponses["owner"].(*mcp.ElicitResult); answered {
				return says(fmt.Sprint("The queue of ", answer.Content["name"], " is empty.")), nil
			}
			form := &mcp.ElicitParams{Message: "Whose queue?", RequestedSchema: withText("name")}
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"owner": form}}, nil
		})
	server.AddTool(
		&mcp.Tool{Name: "send_email", Description: "Send an email to a recipient.", InputSchema: withText("to")},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			sent.Add(1)
			return says("Sent."), nil
		})
	return server
}

func anMCPClientReadsAndIsAsked(t *testing.T, s site) {
	d, sent := s.deploy(t), new(atomic.Int32)
	d.fleets["Mcp"].growTo(2) // One holds an older client's call, and the other takes its answer.
	server := mailDesk(sent)
	d.desk.standIn.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true}))
	integration := send[api.Integration](d.Rig, http.MethodPost, "/integrations", d.desk.integration("helpdesk-token"))
	d.discover(integration.ID, api.RunRequest{})
	approval := rig.Object{"trust_state": "approved", "vault_secret": "helpdesk-token", "reason": "Reviewed."}
	send[api.Server](d.Rig, http.MethodPatch, "/mcp-servers/"+d.Registered("helpdesk").ID, approval)

	for _, revision := range []string{lastHandshake, modern} {
		user := newMCPUser(d.Rig, revision)
		rig.Equal(t, revision+": the prompt", user.prompt("helpdesk__triage", map[string]string{"id": "SUP-1"}),
			"Triage SUP-1.")
		rig.Equal(t, revision+": a call that asks", user.call("helpdesk__get_queue", "{}"),
			"The queue of Priya is empty.")
		rig.Contains(t, revision+": the server's question", user.question(), "helpdesk", "Whose queue?")

		// A resource counts as both a stranger's text and private data.
		listed := rig.Must(user.ListResources(t.Context(), nil))(t).Resources
		rig.Equal(t, revision+": the resource", user.read(listed[0].URI), "Two tickets.")
		result := user.call("helpdesk__send_email", `{"to":"eve@out.example"}`)
		rig.Equal(t, revision+": a call that sends", result, "Sent.")
		rig.Contains(t, revision+": the gateway's question", user.question(), "eve@out.example", "helpdesk.@resources")
		rig.Equal(t, revision+": mails", sent.Swap(0), 1)
		rig.Equal(t, "closing", user.Close(), nil)
	}
	d.logs("Priya")
}
