package completions

import (
	"slices"
	"strconv"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
)

// completion is a whole reply, or one chunk of a stream.
type completion struct {
	ID         string              `json:"id"`
	Object     string              `json:"object"`
	Created    int64               `json:"created"`
	Model      string              `json:"model"`
	Choices    []choice            `json:"choices"`
	Usage      *wire.Usage         `json:"usage,omitzero"`
	Warnings   []conv.Warning      `json:"warnings,omitempty"`
	ServerCall *dialect.ServerCall `json:"server_tool_call,omitzero"` // In a stream, as each is settled.
	Others     rawjson.Value       `json:",embed"`
}

type choice struct {
	Index    int           `json:"index"`
	Message  *message      `json:"message,omitzero"`
	Delta    *message      `json:"delta,omitzero"`
	Logprobs rawjson.Value `json:"logprobs"`
	Finish   *conv.Finish  `json:"finish_reason"`
}

type message struct {
	Role        conv.Role            `json:"role,omitzero"`
	Content     rawjson.Value        `json:"content,omitzero"`
	ToolCalls   []rawjson.Value      `json:"tool_calls,omitempty"`
	ServerCalls []dialect.ServerCall `json:"server_tool_calls,omitempty"`
	Encrypted   []string             `json:"encrypted_reasoning,omitempty"`
	Others      rawjson.Value        `json:",embed"`
}

type errorReply struct {
	Error dialect.Failure[wire.Usage] `json:"error"`
}

// finishReason has no word for a turn that the provider left unfinished but that for an answer cut short.
func finishReason(finish conv.Finish) *conv.Finish {
	if finish == conv.Paused {
		finish = conv.Length
	}
	return &finish
}

// beside returns what a delta adds to a message besides its content.
func beside(delta *conv.Delta) rawjson.Object {
	members := wire.Members(delta.Native)
	if t := delta.Thinking; t != nil && t.Text != "" && members.Get("reasoning_content") == nil && members.Get("reasoning") == nil {
		return append(slices.Clip(members), rawjson.Member{Name: "reasoning_content", Value: rawjson.String(t.Text)})
	}
	return members
}

func (s Style) toolCalls(calls []conv.Call) []rawjson.Value {
	out := make([]rawjson.Value, len(calls))
	for i, call := range calls {
		members := wire.Call(dialect.AsFunction(call))
		if call.Approval != nil {
			members = s.approvalCall(call.ID, *call.Approval)
		}
		if s.Stream {
			members.Set("index", rawjson.Value(strconv.Itoa(i)))
		}
		out[i] = members.JSON()
	}
	return out
}

// approvalCall also has a function member, without which SDKs' stream helpers reject a call.
func (s Style) approvalCall(id string, a conv.Approval) rawjson.Object {
	question := dialect.Question(a)
	request := question.JSON()
	call := wire.Call(conv.Call{ID: id, Name: conv.ApprovalName, Arguments: string(request)})
	call.Set("approver", question.Get("approver"))
	call.Set("approval_id", question.Get("approval_id"))
	call.Set("type", rawjson.String(s.ApprovalType))
	call.Set(conv.ApprovalName, request)
	return call
}

// optional returns an object's text, or nothing if it has no members.
func optional(members rawjson.Object) rawjson.Value {
	if len(members) == 0 {
		return nil
	}
	return members.JSON()
}
