package mcp

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/web"
)

// newServer returns the SDK's server for one message.
func (v *visit) newServer(m message) *sdk.Server {
	// The capabilities lack listChanged and subscribe, which a function that ends with its reply could never keep to.
	options := &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{
		Tools: &sdk.ToolCapabilities{}, Prompts: &sdk.PromptCapabilities{}, Resources: &sdk.ResourceCapabilities{},
	}}
	server := sdk.NewServer(&sdk.Implementation{Name: "toolgate", Title: "Toolgate", Version: "1"}, options)
	server.AddReceivingMiddleware(v.route)
	if v.revision < modern {
		answerUnknown(server, m.method())
	}
	return server
}

// route answers the methods of tools, prompts and resources. The SDK has the life cycle.
func (v *visit) route(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (result sdk.Result, err error) {
		switch request := request.(type) {
		case *sdk.ListToolsRequest:
			result, err = v.list(request.Params)
		case *sdk.CallToolRequest:
			result, err = v.answerCall(ctx, request)
		case *sdk.ListPromptsRequest:
			result, err = v.listPrompts(request.Params)
		case *sdk.GetPromptRequest:
			result, err = v.getPrompt(ctx, request)
		case *sdk.ListResourcesRequest:
			result, err = v.listResources(request.Params)
		case *sdk.ListResourceTemplatesRequest:
			result, err = v.listTemplates(request.Params)
		case *sdk.ReadResourceRequest:
			result, err = v.readResource(ctx, request)
		default:
			if result, err = next(ctx, method, request); err != nil {
				return nil, err
			}
			err = v.addInstructions(result)
		}
		if _, worded := errors.AsType[*jsonrpc.Error](err); err != nil && !worded {
			err = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: web.Explain(v.ctx, err).Message}
		}
		return result, err
	}
}
