package wire

import "toolgate/functions/chat/conv"

// Usage is a reply's usage member.
type Usage struct {
	PromptTokens      int64            `json:"prompt_tokens"`
	CompletionTokens  int64            `json:"completion_tokens"`
	TotalTokens       int64            `json:"total_tokens"`
	PromptDetails     map[string]int64 `json:"prompt_tokens_details,omitempty"`
	CompletionDetails map[string]int64 `json:"completion_tokens_details,omitempty"`
	ServerToolUse     struct {
		MCPCalls int `json:"mcp_calls"`
	} `json:"server_tool_use"`
}

// WriteUsage returns usage in its wire form.
func WriteUsage(u conv.Usage) *Usage {
	out := &Usage{
		PromptTokens: u.Input, CompletionTokens: u.Output, TotalTokens: u.Total,
		PromptDetails: u.InputDetails, CompletionDetails: u.OutputDetails,
	}
	out.ServerToolUse.MCPCalls = u.MCPCalls
	return out
}
