package mcp

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/rawjson"
)

var errUnknownPrompt error = &jsonrpc.Error{
	Code:    jsonrpc.CodeInvalidParams,
	Message: "No registered prompt has this name (UNKNOWN_TOOL). prompts/list gives the names.",
}

// listPrompts answers prompts/list with the reviewed definitions, and contacts no server.
func (v *visit) listPrompts(params *sdk.ListPromptsParams) (sdk.Result, error) {
	shown, next, err := v.pageOfContent(api.KindPrompt, cmp.Or(params, new(sdk.ListPromptsParams)).Cursor)
	if err != nil {
		return nil, err
	}
	page := &sdk.ListPromptsResult{Cacheable: briefly, NextCursor: next, Prompts: make([]*sdk.Prompt, len(shown))}
	for i, prompt := range shown {
		if err := json.Unmarshal(prompt.definition.PromptDefinition(v.nameOf(prompt.row)), &page.Prompts[i]); err != nil {
			return nil, err
		}
	}
	return page, nil
}

// getPrompt answers prompts/get.
func (v *visit) getPrompt(ctx context.Context, request *sdk.GetPromptRequest) (sdk.Result, error) {
	params := request.Params
	key, err := v.promptKeyOf(params.Name)
	if err != nil {
		return nil, err
	}
	arguments, err := json.Marshal(params.Arguments, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	got, err := v.read(ctx, invocation{
		kind: gate.PromptGet, name: params.Name, key: key, arguments: arguments, request: request,
	}, "")
	if isUnknownTool(err) {
		return nil, errUnknownPrompt
	}
	if err != nil {
		return nil, err
	}
	envelope := &sdk.GetPromptResult{Meta: got.Meta, InputRequests: got.InputRequests, RequestState: got.RequestState}
	if got.outcome == nil {
		return envelope, nil
	}
	members, _ := rawjson.MembersInPlace(got.outcome.Result.Raw)
	envelope.Description = members.Text("description")
	return &relayedPrompt{envelope, fitMessages(members.Get("messages"), got.client)}, nil
}

// fitMessages returns a prompt's messages as the client can read them: each with one block, and one of MCP's two roles.
func fitMessages(messages rawjson.Value, client reader) (fitted []rawjson.Value) {
	elements, _ := rawjson.Elements(messages)
	for _, element := range elements {
		message, _ := rawjson.MembersInPlace(element)
		if message.Text("role") != "assistant" {
			message.Set("role", rawjson.String("user"))
		}
		for _, block := range fitContent(message.Get("content"), client) {
			message.Set("content", block)
			fitted = append(fitted, message.JSON())
		}
	}
	return fitted
}

// relayedPrompt is relayed for a prompt.
type relayedPrompt struct {
	*sdk.GetPromptResult
	messages []rawjson.Value
}

// MarshalJSON puts the server's messages into the SDK's envelope.
func (r *relayedPrompt) MarshalJSON() ([]byte, error) {
	return withList(r.GetPromptResult, "messages", r.messages)
}
