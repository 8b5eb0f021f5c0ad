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
	options := &sdk.ServerOptions{Capabilities: capabilities(v.revision)}
	server := sdk.NewServer(&sdk.Implementation{Name: "toolgate", Title: "Toolgate", Version: "1"}, options)
	server.AddReceivingMiddleware(v.route)
	if v.revision < modern {
		answerUnknown(server, m.method())
	}
	return server
}

// capabilities lack listChanged, which a function that ends with its reply could never keep to.
func capabilities(client revision) *sdk.ServerCapabilities {
	declared := &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}
	if client >= modern { // It lets a server answer only what it declares, even with an empty list.
		declared.Prompts, declared.Resources = &sdk.PromptCapabilities{}, &sdk.ResourceCapabilities{}
	}
	return declared
}

// route answers the methods of tools. The SDK has the life cycle, and gives
// empty lists of prompts and resources, which some clients ask for whatever is declared.
func (v *visit) route(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (result sdk.Result, err error) {
		switch request := request.(type) {
		case *sdk.ListToolsRequest:
			result, err = v.list(request.Params)
		case *sdk.CallToolRequest:
			result, err = v.answerCall(ctx, request)
		default:
			return next(ctx, method, request)
		}
		if _, worded := errors.AsType[*jsonrpc.Error](err); err != nil && !worded {
			err = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: web.Explain(v.ctx, err).Message}
		}
		return result, err
	}
}
