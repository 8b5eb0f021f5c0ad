// Package mcp is the door for MCP clients: one server whose tools are
// the registry's. It calls each with the vault's credential, through the gate.
package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/rawjson"
	"toolgate/shared/stack"
	"toolgate/shared/upstream"
	"toolgate/shared/web"
)

const (
	requestTimeout = 290 * time.Second // Of the function's 300.
	listingTimeout = 15 * time.Second
	keepAlive      = 10 * time.Second
	maxBatch       = 20 // Revision 2025-03-26 allows batches.
)

type service struct {
	stack.Stack
	gate   *gate.Gate
	opener *upstream.Opener
}

// A visit is one HTTP request.
type visit struct {
	*service
	ctx    context.Context // It outlasts a client that hangs up, so that a call in flight does not become an unknown one.
	caller *auth.Caller
	server string // The tool prefix in ?server=, if any.
	base   string // The gateway's URL.

	conversation conversation.Ref // Zero if the request has none.
}

// New returns the function's routes.
func New(s stack.Stack) http.Handler {
	svc := &service{s, gate.New(s.Store, s.Wake), upstream.NewOpener(s, listingTimeout)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /mcp", svc.serve)
	mux.HandleFunc("DELETE /mcp", svc.serveDelete)
	return web.Serve(s.Log, mux)
}

func (s *service) serve(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), requestTimeout)
	defer cancel()
	v := &visit{service: s, ctx: ctx, base: cmp.Or(s.URL, r.Header.Get(api.BaseURLHeader))}
	if err := v.accept(w, r); err != nil {
		web.WriteError(w, r, err)
		return
	}
	// Without listChanged, which a function that ends with its reply could never keep to.
	options := &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}}
	server := sdk.NewServer(&sdk.Implementation{Name: "toolgate", Title: "Toolgate", Version: "1"}, options)
	server.AddReceivingMiddleware(v.route)
	sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server },
		&sdk.StreamableHTTPOptions{Stateless: true, StreamKeepAlive: keepAlive, MaxRequestBodyBytes: 2 * web.MaxBodyBytes},
	).ServeHTTP(w, r)
}

// accept authenticates a request and checks its outline, before the SDK sees it.
// The SDK keeps no session, since the next request may go to another instance. So accept sees to that too.
func (v *visit) accept(w http.ResponseWriter, r *http.Request) error {
	client, err := v.identify(v.ctx, r)
	if err != nil {
		return err
	}
	v.caller = client.caller
	for name, values := range r.URL.Query() {
		if name != "server" || len(values) > 1 || values[0] == "" {
			return api.Invalid("server", "The one query parameter of /mcp is server, a server's tool prefix.")
		}
		v.server = values[0]
	}
	body, err := web.ReadJSON(w, r)
	if err != nil {
		return err
	}
	if batch, _ := rawjson.Elements(body); len(batch) > maxBatch {
		return api.Invalid("", "The batch is past the limit of %d messages.", maxBatch)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	if isHandshake(body) {
		w.Header().Set(sessionHeader, string(conversation.NewClientID(v.caller, v.Store.Now())))
		return nil
	}
	v.conversation, err = client.conversation(r.Header)
	return err
}

// route answers the methods of tools. The SDK has the life cycle.
func (v *visit) route(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (result sdk.Result, err error) {
		switch request := request.(type) {
		case *sdk.ListToolsRequest:
			result, err = v.list(request.Params)
		case *sdk.CallToolRequest:
			result, err = v.call(ctx, request)
		default:
			if family, _, _ := strings.Cut(method, "/"); family == "prompts" || family == "resources" { // The SDK would answer with empty lists.
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "This server has only tools."}
			}
			return next(ctx, method, request)
		}
		if _, worded := errors.AsType[*jsonrpc.Error](err); err != nil && !worded {
			err = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: web.Explain(v.ctx, err).Message}
		}
		return result, err
	}
}
