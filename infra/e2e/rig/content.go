package rig

import (
	"cmp"
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A ServerPrompt is one of a Server's prompts.
type ServerPrompt struct {
	Name, Description string
	Arguments         []string                                 // All are required.
	Text              func(arguments map[string]string) string // By default it names the prompt and its arguments.
}

// A Resource is one of a Server's resources, or a template of many.
type Resource struct {
	URI         string // For a template, the template.
	Name        string // By default the URI.
	Description string
	Text        string // By default it names the URI that was read.
}

// AddPrompts adds prompts, or replaces those of the same names.
func (s *Server) AddPrompts(prompts ...ServerPrompt) {
	for _, prompt := range prompts {
		definition := &mcp.Prompt{Name: prompt.Name, Description: prompt.Description}
		for _, name := range prompt.Arguments {
			definition.Arguments = append(definition.Arguments, &mcp.PromptArgument{Name: name, Required: true})
		}
		s.SDK.AddPrompt(definition, func(_ context.Context, get *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			text := fmt.Sprintf("%s made %s with %v", s.Name, prompt.Name, get.Params.Arguments)
			if prompt.Text != nil {
				text = prompt.Text(get.Params.Arguments)
			}
			message := &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: text}}
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{message}}, nil
		})
	}
}

// AddResources adds resources, or replaces those of the same URIs.
func (s *Server) AddResources(resources ...Resource) {
	for _, r := range resources {
		definition := &mcp.Resource{URI: r.URI, Name: cmp.Or(r.Name, r.URI), Description: r.Description}
		s.SDK.AddResource(definition, s.reader(r))
	}
}

// AddTemplates adds resource templates, or replaces those that are spelt the same.
func (s *Server) AddTemplates(templates ...Resource) {
	for _, r := range templates {
		definition := &mcp.ResourceTemplate{URITemplate: r.URI, Name: cmp.Or(r.Name, r.URI), Description: r.Description}
		s.SDK.AddResourceTemplate(definition, s.reader(r))
	}
}

func (s *Server) reader(r Resource) mcp.ResourceHandler {
	return func(_ context.Context, read *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		uri := read.Params.URI
		contents := &mcp.ResourceContents{URI: uri, MIMEType: "text/plain", Text: cmp.Or(r.Text, s.Name+" read "+uri)}
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{contents}}, nil
	}
}

// SetInstructions changes what the server says in later handshakes.
func (s *Server) SetInstructions(text string) {
	if s.instructions.Swap(&text) == nil {
		s.SDK.AddReceivingMiddleware(s.instruct)
	}
}

// instruct is the SDK's middleware that gives the current instructions.
func (s *Server) instruct(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if err != nil {
			return result, err
		}
		switch result := result.(type) {
		case *mcp.InitializeResult:
			result.Instructions = *s.instructions.Load()
		case *mcp.DiscoverResult:
			result.Instructions = *s.instructions.Load()
		}
		return result, nil
	}
}
