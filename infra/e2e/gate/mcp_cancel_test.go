package gate_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// ended waits for the one action's outcome, which a client that has given up does not wait for.
func (w *trainWorld) ended() string {
	for w.statuses()[0] == "" {
		time.Sleep(20 * time.Millisecond)
	}
	return w.statuses()[0] + ": " + w.Evidence("action.finished")[0].Reason
}

func TestAClientCancelsItsCallAtTheServer(t *testing.T) {
	t.Parallel()
	reasons := map[string]string{"2025-11-25": "the client cancelled it", "2026-07-28": "the client hung up"}
	for revision, why := range reasons {
		for _, options := range []rig.ServerOptions{olderServer, modernServer} {
			for _, tunnelled := range []bool{false, true} {
				t.Run(fmt.Sprint(revision, " ", options.Revision, " ", tunnelled), func(t *testing.T) {
					ctx, cancel := context.WithCancel(t.Context())
					stopped := make(chan struct{})
					work := func(ctx context.Context) {
						cancel()
						<-ctx.Done()
						close(stopped)
					}
					tool := func(ctx context.Context, _ *toolCall) (*toolResult, error) {
						work(ctx)
						return nil, ctx.Err()
					}
					w := newTrainWorld(t, options, tunnelled, tool)
					if !options.Stateful { // The SDK does not tell a tool that its client has hung up.
						w.trains.On("tools/call", func(_ http.ResponseWriter, req rig.Request) {
							work(req.HTTP.Context())
						})
					}

					_, _ = w.client(revision, nil).CallTool(ctx, &mcp.CallToolParams{Name: bookSeat})

					<-stopped
					rig.Equal(t, "the outcome", w.ended(), "unknown: The call was stopped, because "+why+".")
					rig.Equal(t, "calls", len(w.trains.Calls()), 1)
				})
			}
		}
	}
}

func TestNobodyCancelsAnothersCall(t *testing.T) {
	started, finish := make(chan struct{}), make(chan struct{})
	w := newTrainWorld(t, olderServer, false, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		close(started)
		<-finish
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Seated."}}}, nil
	})
	const header = "Mcp-Session-Id"
	open := func(key string) string {
		const handshake = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`
		return w.PostMCP(key, "/mcp", handshake).Header.Get(header)
	}
	cancel := func(key, id string, headers ...string) int {
		body := `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`
		return w.PostMCP(key, "/mcp", body, headers...).Status
	}
	session := open(w.key)
	other := w.NewKey(api.KeySpec{Name: "other", Permissions: []api.Permission{api.ToolsCall}}).Secret
	cancel(w.key, "7", header, session) // Of an earlier request with the same id.
	w.Advance(time.Minute)
	result := make(chan string)
	go func() {
		const call = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"` + bookSeat + `"}}`
		result <- w.PostMCP(w.key, "/mcp", call, header, session).Body
	}()
	<-started

	rig.Equal(t, "statuses", []int{
		cancel(other, "7", header, session), cancel(other, "7", header, open(other)),
		cancel(w.key, "7", header, open(w.key)), cancel(w.key, "7"), cancel(w.key, `"7"`, header, session),
	}, []int{404, 202, 202, 202, 202})
	looks := make(chan struct{}, 100)
	w.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Touches("cancel") {
			looks <- struct{}{}
		}
		return do()
	})
	<-looks
	<-looks // So the first found nothing.
	close(finish)
	rig.Contains(t, "the result", <-result, "Seated.")
}
