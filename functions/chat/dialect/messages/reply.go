package messages

import (
	"cmp"
	"net/http"
	"strconv"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// message is a whole reply, or the start of a stream.
type message struct {
	ID      string          `json:"id"`
	Type    string          `json:"type"`
	Role    conv.Role       `json:"role"`
	Model   string          `json:"model"`
	Content []rawjson.Value `json:"content"`
	Usage   *usage          `json:"usage"`
	ending
}

// ending is what a stream says of its message only at the end.
type ending struct {
	StopReason   *string        `json:"stop_reason"`
	StopSequence *string        `json:"stop_sequence"`
	Warnings     []conv.Warning `json:"warnings,omitempty"`
	Others       rawjson.Value  `json:",embed"`
}

// event is any event of a stream but an error.
type event struct {
	Type    string        `json:"type"`
	Message *message      `json:"message,omitzero"`
	Index   *int          `json:"index,omitzero"`
	Block   rawjson.Value `json:"content_block,omitzero"`
	Delta   rawjson.Value `json:"delta,omitzero"`
}

type messageDelta struct {
	Type   string        `json:"type"`
	Delta  ending        `json:"delta"`
	Usage  *usage        `json:"usage"`
	Others rawjson.Value `json:",embed"`
}

// besideDelta are the members of a message that message_delta has outside its delta.
var besideDelta = []string{"context_management", "input_transformations"}

type usage struct {
	Input         int64 `json:"input_tokens"` // Without the two that follow.
	CacheWrite    int64 `json:"cache_creation_input_tokens"`
	CacheRead     int64 `json:"cache_read_input_tokens"`
	Output        int64 `json:"output_tokens"`
	OutputDetails struct {
		Thinking int64 `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
	ServerToolUse struct {
		MCPCalls int `json:"mcp_calls"`
	} `json:"server_tool_use"`
}

func writeUsage(u conv.Usage) *usage {
	out := &usage{CacheWrite: u.InputDetails[conv.CacheWriteTokens], CacheRead: u.InputDetails[conv.CachedTokens], Output: u.Output}
	out.Input, out.OutputDetails.Thinking = max(0, u.Input-out.CacheWrite-out.CacheRead), u.OutputDetails[conv.ReasoningTokens]
	out.ServerToolUse.MCPCalls = u.MCPCalls
	return out
}

// Count is the reply of count_tokens.
type Count struct {
	InputTokens int64 `json:"input_tokens"`
}

type errorReply struct {
	Type  string `json:"type"`
	Error struct {
		dialect.Failure[usage]
		Details struct {
			Code string `json:"error_code"` // Where Anthropic's SDKs read a code.
		} `json:"details"`
	} `json:"error"`
	RequestID string `json:"request_id"`
}

// errorTypes are Anthropic's types, where the gateway's own differ.
var errorTypes = map[int]string{
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusFailedDependency:      "invalid_request_error",
	http.StatusServiceUnavailable:    "overloaded_error",
	http.StatusGatewayTimeout:        "timeout_error",
}

var stopReasons = map[conv.Finish]string{conv.Stop: "end_turn", conv.Calls: "tool_use", conv.Length: "max_tokens", conv.Filtered: "refusal"}

func writeEnding(end *conv.End, refused bool) ending {
	reason := cmp.Or(stopReasons[end.Finish], string(end.Finish))
	out := ending{StopReason: &reason, Warnings: end.Warnings}
	switch {
	case end.Finish != conv.Stop:
	case refused:
		reason = "refusal"
	case end.StopSequence != "":
		reason, out.StopSequence = "stop_sequence", &end.StopSequence
	}
	return out
}

// typed returns an object of a type. Texts are pairs of a name and its value.
func typed(kind string, texts ...string) rawjson.Object {
	out := rawjson.Object{{Name: "type", Value: rawjson.String(kind)}}
	for i := 0; i < len(texts); i += 2 {
		out.Set(texts[i], rawjson.String(texts[i+1]))
	}
	return out
}

// input returns a call's arguments as an object, which another dialect's model need not have written.
func input(arguments string) rawjson.Value {
	if conv.IsObject(arguments) {
		return rawjson.Value(arguments)
	}
	return rawjson.Object{{Name: "invalid_json", Value: rawjson.String(arguments)}}.JSON()
}

func toolUse(call conv.Call) rawjson.Object {
	call = dialect.AsFunction(call)
	if call.Approval != nil {
		call.Name, call.Arguments = conv.ApprovalName, string(dialect.Question(*call.Approval).JSON())
	}
	out := typed("tool_use", "id", call.ID, "name", call.Name)
	out.Set("input", input(call.Arguments))
	return append(out, call.Native.In(conv.Messages)...)
}

func mcpToolUse(call *conv.ServerCall) rawjson.Object {
	out := typed("mcp_tool_use", "id", call.ID, "name", call.Tool, "server_name", call.Server)
	out.Set("input", input(call.Arguments))
	return out
}

func mcpToolResult(call *conv.ServerCall) rawjson.Object {
	codes := make([]rawjson.Value, len(call.ReasonCodes))
	for i, code := range call.ReasonCodes {
		codes[i] = rawjson.String(code)
	}
	return append(typed("mcp_tool_result", "tool_use_id", call.ID, "status", call.Status),
		rawjson.Member{Name: "is_error", Value: rawjson.Value(strconv.FormatBool(call.Status != string(api.CallOK)))},
		rawjson.Member{Name: "content", Value: rawjson.Array([]rawjson.Value{typed("text", "text", call.Result).JSON()})},
		rawjson.Member{Name: "reason_codes", Value: rawjson.Array(codes)},
		rawjson.Member{Name: "duration_ms", Value: rawjson.Value(strconv.FormatInt(call.DurationMS, 10))},
	)
}
