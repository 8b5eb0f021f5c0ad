package rig

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServerOptions choose how an MCP server behaves. The zero value is a stateless
// server of every revision that answers in event streams and needs no token.
type ServerOptions struct {
	Revision string // The only one that it speaks.
	Stateful bool
	JSON     bool
	HTTP2    bool
	Tokens   []string // The bearer tokens that it accepts.

	Instructions string
	Prompts      []ServerPrompt
	Resources    []Resource
	Templates    []Resource
}

// A Tool is one of a Server's tools.
type Tool struct {
	Name, Description string
	Schema            string                        // By default any object.
	Run               func(arguments string) string // By default it says that it ran, and with what.
}

// A Server is an MCP server made with the official Go SDK, which notes what it receives.
type Server struct {
	Name string
	URL  string
	SDK  *mcp.Server

	instructions atomic.Pointer[string]

	mu        sync.Mutex
	requests  []Request
	intercept func(http.ResponseWriter, Request) bool
}

// A Request is what a Server received.
type Request struct {
	HTTP   *http.Request   `json:"-"`
	Body   string          `json:"-"`
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"` // For a DELETE or a GET, that.
	Params struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		URI       string          `json:"uri"`
		Cursor    string          `json:"cursor"`
	} `json:"params"`
}

// Respond answers with a JSON-RPC result, given as JSON text.
func (req Request) Respond(w http.ResponseWriter, result string) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, req.ID, result)
}

// Helpdesk returns two tools that read and one that writes.
func Helpdesk() []Tool {
	const byID = `{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}`
	return []Tool{
		{Name: "get_ticket", Description: "Get a ticket.", Schema: byID, Run: func(string) string { return "Priya owns it, and it is due on Friday." }},
		{Name: "search_tickets", Description: "Search tickets."},
		{Name: "close_ticket", Description: "Close a ticket.", Schema: byID, Run: func(string) string { return "The ticket is now closed." }},
	}
}

// NewServer starts a Server at https://NAME.example.com/mcp.
func (r *Rig) NewServer(name string, options ServerOptions, tools ...Tool) *Server {
	var sdkOptions mcp.ServerOptions
	if options.Revision != "" {
		sdkOptions.SupportedProtocolVersions = []string{options.Revision}
	}
	s := &Server{Name: name, SDK: mcp.NewServer(&mcp.Implementation{Name: name, Version: "1"}, &sdkOptions)}
	s.Add(tools...)
	s.AddPrompts(options.Prompts...)
	s.AddResources(options.Resources...)
	s.AddTemplates(options.Templates...)
	s.SetInstructions(options.Instructions)
	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.SDK },
		&mcp.StreamableHTTPOptions{Stateless: !options.Stateful, JSONResponse: options.JSON, DisableLocalhostProtection: true})
	s.URL = r.Net.ServeWith(name, http.HandlerFunc(func(w http.ResponseWriter, httpRequest *http.Request) {
		req, intercept := s.note(httpRequest)
		accepted := func(token string) bool { return httpRequest.Header.Get("Authorization") == "Bearer "+token }
		switch {
		case intercept != nil && intercept(w, req):
		case options.Tokens != nil && !slices.ContainsFunc(options.Tokens, accepted):
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
		default:
			sdk.ServeHTTP(w, httpRequest)
		}
	}), options.HTTP2) + "/mcp"
	return s
}

// Add adds tools, or replaces those of the same names.
func (s *Server) Add(tools ...Tool) {
	for _, tool := range tools {
		definition := &mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: json.RawMessage(cmp.Or(tool.Schema, `{"type":"object"}`))}
		s.SDK.AddTool(definition, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text := fmt.Sprintf("%s ran %s with %s", s.Name, tool.Name, call.Params.Arguments)
			if tool.Run != nil {
				text = tool.Run(string(call.Params.Arguments))
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		})
	}
}

func (s *Server) note(r *http.Request) (Request, func(http.ResponseWriter, Request) bool) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	req := Request{HTTP: r, Body: string(body)}
	if json.Unmarshal(body, &req) != nil {
		req.Method = r.Method
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, req)
	return req, s.intercept
}

// Intercept offers each later request to f, which reports whether it has answered it. Nil stops that.
func (s *Server) Intercept(f func(http.ResponseWriter, Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = f
}

// On has f answer every request of one method.
func (s *Server) On(method string, f func(http.ResponseWriter, Request)) {
	s.Intercept(func(w http.ResponseWriter, req Request) bool {
		if req.Method == method {
			f(w, req)
		}
		return req.Method == method
	})
}

// Requests returns everything received so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Methods returns the method of each request.
func (s *Server) Methods() []string {
	var methods []string
	for _, req := range s.Requests() {
		methods = append(methods, req.Method)
	}
	return methods
}

// Calls returns each tools/call that arrived, as the tool's name, a space and the argument bytes.
func (s *Server) Calls() []string {
	var calls []string
	for _, req := range s.Requests() {
		if req.Method == "tools/call" {
			calls = append(calls, req.Params.Name+" "+string(req.Params.Arguments))
		}
	}
	return calls
}

// Entry returns the server as an entry of mcp_servers, with any further fields.
func (s *Server) Entry(more ...Object) Object {
	return Object{"name": s.Name, "url": s.URL}.With(more...)
}
