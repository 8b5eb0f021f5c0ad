package mcp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
	"toolgate/shared/approval"
	"toolgate/shared/gate"
	"toolgate/shared/rawjson"
	"toolgate/shared/schema"
)

// metaKey is where a result's _meta has the gate's account of it.
const metaKey = "toolgate/action"

type account struct {
	ID          string   `json:"id"`
	Decision    string   `json:"decision"`
	ReasonCodes []string `json:"reason_codes,omitempty"`
	ApprovalID  string   `json:"approval_id,omitempty"`
	Status      string   `json:"status,omitempty"`
}

func about(recorded *gate.Recorded, status api.CallStatus) sdk.Meta {
	return sdk.Meta{metaKey: account{
		recorded.ActionID, string(recorded.Verdict), recorded.ReasonCodes(), recorded.ApprovalID, string(status),
	}}
}

func failed(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

// notMade is the result of a call that is denied, or waits for a yes.
func (v *visit) notMade(recorded *gate.Recorded) sdk.Result {
	text := recorded.Denial()
	if recorded.Verdict == api.RequireApproval {
		text = v.howToApprove(recorded)
	}
	result := failed(text)
	result.Meta = about(recorded, "")
	return result
}

// howToApprove tells a model who must say yes to its call, and where. The link alone answers nothing.
func (v *visit) howToApprove(recorded *gate.Recorded) string {
	const thenRepeat = "Once it is approved, repeat the call with the same arguments, and it will run once."
	link := v.base + "/approvals/" + recorded.ApprovalID
	if !slices.Contains(recorded.Awaited, approval.Caller) {
		return fmt.Sprintf("This call needs a reviewer's approval, and has not been made. %s "+
			"A reviewer decides at %s. %s", strings.Join(recorded.Messages(), " "), link, thenRepeat)
	}
	text := fmt.Sprintf("This call could send private data out, so it needs the user's yes, and has not been made. "+
		"The question is: %s Show the user the question and this link, where only they can answer: %s. ",
		recorded.Question.Text, link)
	if slices.Contains(recorded.Awaited, approval.Reviewer) {
		text += "A reviewer must approve it too, at the same link. "
	}
	return text + thenRepeat
}

// made is the result of a call that was sent. The client holds it to the output schema, if there is one.
func (v *visit) made(recorded *gate.Recorded, outcome *gate.Outcome, output *schema.Schema) sdk.Result {
	client := reader{v.revision, v.linkStartOf(recorded.Server())}
	if recorded.Kind() != gate.ToolCall {
		return &fetched{&sdk.CallToolResult{Meta: about(recorded, outcome.Status)}, outcome, client}
	}
	if outcome.Failure != nil {
		result := failed(outcome.Text())
		result.Meta = about(recorded, outcome.Status)
		return result
	}
	return relay(fitResult(outcome.Result, client, output), about(recorded, outcome.Status))
}

// jsonResult is a result of the gateway's own, both as text and structured.
func jsonResult(value any) (sdk.Result, error) {
	text, err := json.Marshal(value)
	return relay(payload{content: []rawjson.Value{textBlock(string(text)).JSON()}, structured: text}, nil), err
}

const sessionNotKept = "[The gateway could not store this server's session. " +
	"Do not count on the server remembering this call, or earlier ones, in the next.]"

// addNote puts a text of the gateway's own after a result's content. It does nothing to a nil result.
func addNote(result sdk.Result, note string) {
	switch result := result.(type) {
	case *sdk.CallToolResult:
		result.Content = append(result.Content, &sdk.TextContent{Text: note})
	case *relayed:
		addNote(result.CallToolResult, note)
	case *fetched:
		addNote(result.CallToolResult, note)
	}
}

// relayed is a server's result. The SDK's own type would round large numbers, and refuse content that it does not know.
type relayed struct {
	*sdk.CallToolResult
	payload payload
}

func relay(p payload, meta sdk.Meta) *relayed {
	return &relayed{&sdk.CallToolResult{Meta: meta, IsError: p.isError, Content: []sdk.Content{}}, p}
}

// MarshalJSON puts the server's content into the SDK's envelope, before any notes.
func (r *relayed) MarshalJSON() ([]byte, error) {
	envelope, err := r.CallToolResult.MarshalJSON()
	out, _ := rawjson.Members(envelope)
	notes, _ := rawjson.Elements(out.Get("content"))
	out.Set("content", rawjson.Array(slices.Concat(r.payload.content, notes)))
	if r.payload.structured != nil {
		out.Set("structuredContent", r.payload.structured)
	}
	return out.JSON(), err
}
