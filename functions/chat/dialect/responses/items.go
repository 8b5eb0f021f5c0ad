package responses

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/ids"
	"toolgate/shared/rawjson"
)

// The statuses of responses and items.
const (
	inProgress = "in_progress"
	completed  = "completed"
	incomplete = "incomplete"
	failed     = "failed"
)

const idPrefix = "resp_"

// An item's id holds its response's id and its place in the output. So a replay
// gives it the same id, and a reference to it needs no index.
var itemID = regexp.MustCompile(`^[a-z]+_(` + ids.Pattern + `)_([0-9]{1,6})$`)

func parseItemID(id string) (response string, index int) {
	if parts := itemID.FindStringSubmatch(id); parts != nil {
		index, _ = strconv.Atoi(parts[2]) // The pattern admits only numbers.
		return idPrefix + parts[1], index
	}
	return "", 0
}

// isMCPItemID reports whether an id is that of one of the gateway's mcp_call or mcp_list_tools items.
func isMCPItemID(id string) bool {
	return itemID.MatchString(id) && (strings.HasPrefix(id, "mcp_") || strings.HasPrefix(id, "mcpl_"))
}

type response struct {
	ID          string          `json:"id"`
	Object      string          `json:"object"`
	CreatedAt   int64           `json:"created_at"`
	Model       string          `json:"model"`
	Status      string          `json:"status"`
	Error       *api.Error      `json:"error"`
	Incomplete  *reason         `json:"incomplete_details"`
	Output      []rawjson.Value `json:"output"`
	Usage       *usage          `json:"usage"`
	Warnings    []conv.Warning  `json:"warnings,omitempty"`
	Store       bool            `json:"store"`
	Background  bool            `json:"background"`
	TopLogprobs int             `json:"top_logprobs"`
	echo
	Others rawjson.Value `json:",embed"` // What a provider of this format says of its response.
}

type reason struct {
	Reason string `json:"reason"`
}

type usage struct {
	Input        int64 `json:"input_tokens"`
	Output       int64 `json:"output_tokens"`
	Total        int64 `json:"total_tokens"`
	InputDetails struct {
		Cached     int64 `json:"cached_tokens"`
		CacheWrite int64 `json:"cache_write_tokens"`
	} `json:"input_tokens_details"`
	OutputDetails struct {
		Reasoning int64 `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
	ServerToolUse struct {
		MCPCalls int `json:"mcp_calls"`
	} `json:"server_tool_use"`
}

func usageOf(u conv.Usage) *usage {
	out := &usage{Input: u.Input, Output: u.Output, Total: u.Total}
	out.InputDetails.Cached, out.InputDetails.CacheWrite = u.InputDetails[conv.CachedTokens], u.InputDetails[conv.CacheWriteTokens]
	out.OutputDetails.Reasoning, out.ServerToolUse.MCPCalls = u.OutputDetails[conv.ReasoningTokens], u.MCPCalls
	return out
}

type message struct {
	Type    string    `json:"type"`
	ID      string    `json:"id"`
	Status  string    `json:"status"`
	Role    conv.Role `json:"role"`
	Phase   string    `json:"phase,omitzero"`
	Content []part    `json:"content"`
}

type part struct {
	Type        string          `json:"type"`
	Text        *string         `json:"text,omitzero"`
	Refusal     *string         `json:"refusal,omitzero"`
	Annotations []rawjson.Value `json:"annotations,omitzero"`
	Logprobs    []rawjson.Value `json:"logprobs,omitzero"`
}

type reasoning struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	Summary   []part `json:"summary"`
	Encrypted string `json:"encrypted_content,omitzero"`
}

type functionCall struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	Status    string `json:"status"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type customCall struct {
	Type   string `json:"type"`
	ID     string `json:"id"`
	CallID string `json:"call_id"`
	Name   string `json:"name"`
	Input  string `json:"input"`
}

type listTools struct {
	Type   string        `json:"type"`
	ID     string        `json:"id"`
	Server string        `json:"server_label"`
	Tools  rawjson.Value `json:"tools"`
	Error  string        `json:"error,omitzero"`
}

type listedTool struct {
	Name        string        `json:"name"`
	Description string        `json:"description"`
	Schema      rawjson.Value `json:"input_schema"`
}

func listingDigest(tools rawjson.Value) string {
	return fmt.Sprintf("%x", sha256.Sum256(rawjson.Canonical(tools)))
}

type approvalRequest struct {
	Type       string `json:"type"`
	ID         string `json:"id"`
	Server     string `json:"server_label"`
	Name       string `json:"name"`
	Arguments  string `json:"arguments"`
	Approver   string `json:"approver"`
	ApprovalID string `json:"approval_id"`
	conv.Grounds
}

type mcpCall struct {
	Type      string     `json:"type"`
	ID        string     `json:"id"`
	Status    string     `json:"status"`
	Server    string     `json:"server_label"`
	Name      string     `json:"name"`
	Arguments string     `json:"arguments"`
	Output    *string    `json:"output"`
	Error     *callError `json:"error"`
	AskedAs   string     `json:"approval_request_id,omitzero"`
	*settled
}

// settled is what the gateway adds to OpenAI's mcp_call.
type settled struct {
	ActionID    string   `json:"action_id"`
	Outcome     string   `json:"outcome"`
	ReasonCodes []string `json:"reason_codes"`
	DurationMS  int64    `json:"duration_ms"`
}

type callError struct {
	Type    string `json:"type"`
	Content []part `json:"content"`
}

func callOf(id string, call conv.ServerCall) mcpCall {
	out := mcpCall{Type: "mcp_call", ID: id, Status: completed, Server: call.Server, Name: call.Tool, Arguments: call.Arguments, Output: &call.Result, AskedAs: call.AskedAs}
	out.settled = &settled{call.ID, call.Status, call.ReasonCodes, call.DurationMS}
	if call.Status != string(api.CallOK) {
		out.Status, out.Output, out.Error = failed, nil, &callError{"mcp_tool_execution_error", []part{{Type: "text", Text: &call.Result}}}
	}
	return out
}

// encode panics if one of this package's types cannot be encoded, which no input can cause.
func encode[T any](v T) rawjson.Value {
	encoded, err := json.Marshal(v, rawjson.Lenient, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return encoded
}
