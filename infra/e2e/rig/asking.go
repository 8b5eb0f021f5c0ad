package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// AddAsking adds a tool that puts each group of questions to the user, one group at a time and whatever it is
// answered. Its result counts the groups and holds no answer, so that a prompt with an answer in it shows a leak.
func (s *Server) AddAsking(name string, groups ...mcp.InputRequestMap) {
	definition := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}
	s.SDK.AddTool(definition, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		asked, _ := strconv.Atoi(call.Params.RequestState)
		if asked < len(groups) {
			return &mcp.CallToolResult{InputRequests: groups[asked], RequestState: strconv.Itoa(asked + 1)}, nil
		}
		text := fmt.Sprintf("%s finished after asking %d", name, asked)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	})
}

// InputResponses returns the inputResponses of each tools/call that had any, as JSON with sorted names.
func (s *Server) InputResponses() []string {
	var all []string
	for _, req := range s.Requests() {
		var call struct {
			Params struct{ InputResponses Object }
		}
		if json.Unmarshal([]byte(req.Body), &call) == nil && len(call.Params.InputResponses) > 0 {
			all = append(all, string(call.Params.InputResponses.JSON()))
		}
	}
	return all
}
