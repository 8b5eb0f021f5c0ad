package deploy_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
)

const serveStdio = "serve-stdio"

// init makes this binary a stdio MCP server when its first argument is serveStdio.
// Its tool get_setup returns its other arguments and its environment. Its tool delete_note is a privileged one.
func init() {
	if len(os.Args) < 2 || os.Args[1] != serveStdio {
		return
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "notebook"}, nil)
	for name, result := range map[string]string{
		"get_setup": strings.Join(append(os.Args[2:], os.Environ()...), "\n"), "delete_note": "Deleted.",
	} {
		mcp.AddTool(server, &mcp.Tool{Name: name},
			func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result}}}, nil, nil
			})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
	os.Exit(0)
}

// notebook returns the entry of that server in a client's file.
func notebook(t *testing.T, args ...string) rig.Object {
	return rig.Object{"command": rig.Must(os.Executable())(t), "args": append([]string{serveStdio}, args...)}
}

// clientFile returns the text of a client's file.
func clientFile(t *testing.T, servers rig.Object) string {
	return string(rig.Must(json.MarshalIndent(rig.Object{"mcpServers": servers}, "", "  "))(t))
}
