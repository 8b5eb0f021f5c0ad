package dialect

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/web"
)

// A ServerCall is an entry of server_tool_calls.
type ServerCall struct {
	ID          string   `json:"id"`
	Type        string   `json:"type"`
	Server      string   `json:"server"`
	Tool        string   `json:"tool"`
	Status      string   `json:"status"`
	DurationMS  int64    `json:"duration_ms"`
	ReasonCodes []string `json:"reason_codes"`
	Arguments   *string  `json:"arguments,omitzero"`
	Result      *string  `json:"result,omitzero"`
}

// Report returns a call's entry.
func Report(call conv.ServerCall, withResult bool) ServerCall {
	out := ServerCall{ID: call.ID, Type: "mcp", Server: call.Server, Tool: call.Tool, Status: call.Status, DurationMS: call.DurationMS, ReasonCodes: call.ReasonCodes}
	if withResult {
		out.Arguments, out.Result = &call.Arguments, &call.Result
	}
	return out
}

// FailedStatus returns the status of a call that has come back as failed, given the one that we reported, if that
// has come back too. A denied call is told apart, because it has read nothing.
func FailedStatus(reported string) string {
	if reported == string(api.CallDenied) {
		return reported
	}
	return string(api.CallFailed)
}

// Question returns what a caller is asked to approve. The arguments are text, so that every digit survives.
func Question(a conv.Approval) rawjson.Object {
	encoded, _ := json.Marshal(a.Grounds, rawjson.Lenient) // They hold only texts.
	grounds, _ := rawjson.Members(encoded)
	return append(rawjson.Object{
		{Name: "server", Value: rawjson.String(a.Server)},
		{Name: "tool", Value: rawjson.String(a.Tool)},
		{Name: "arguments", Value: rawjson.String(a.Arguments)},
		{Name: "approver", Value: rawjson.String(a.Approver)},
		{Name: "approval_id", Value: rawjson.String(a.ID)},
	}, grounds...)
}

// elicitation is the arguments of a call of conv.ElicitationName.
type elicitation struct {
	Server    string        `json:"server"`
	Tool      string        `json:"tool"`
	Arguments string        `json:"arguments"`
	ActionID  string        `json:"action_id"`
	Mode      string        `json:"mode"`
	Message   string        `json:"message"`
	Schema    rawjson.Value `json:"requested_schema,omitzero"`
	URL       string        `json:"url,omitzero"`
}

// AsFunction returns a server's question as a call of a function, which every SDK can carry and answer.
// It returns any other call as it is.
func AsFunction(call conv.Call) conv.Call {
	e := call.Elicitation
	if e == nil {
		return call
	}
	arguments, _ := json.Marshal(elicitation{ // The schema has been read as JSON, and the rest are texts.
		Server: e.Server, Tool: e.Tool, Arguments: e.Arguments, ActionID: e.ActionID,
		Mode: e.Question.Mode, Message: e.Question.Message, Schema: e.Question.Schema, URL: e.Question.URL,
	}, rawjson.Lenient)
	return conv.Call{ID: call.ID, Name: conv.ElicitationName, Arguments: string(arguments)}
}

// A Failure is an error as a caller sees it, with the calls made before it and a dialect's usage.
type Failure[Usage any] struct {
	*api.Error
	ServerCalls []ServerCall `json:"server_tool_calls,omitempty"`
	Usage       *Usage       `json:"usage,omitzero"`
}

// Explain returns the Failure of an error. It is final if a tool may have run.
func Explain[Usage any](ctx context.Context, err error, withResults bool, usage func(conv.Usage) *Usage) Failure[Usage] {
	out := Failure[Usage]{Error: web.Explain(ctx, err)}
	if failure, ok := errors.AsType[*conv.Failure](err); ok && (len(failure.Calls) > 0 || failure.ServerAsked) {
		out.Usage, out.Final = usage(failure.Usage), out.Final || failure.Acted()
		for _, call := range failure.Calls {
			out.ServerCalls = append(out.ServerCalls, Report(call, withResults))
		}
	}
	return out
}
