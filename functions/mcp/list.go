package mcp

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
	"toolgate/shared/classify"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/registry"
)

const (
	pageBytes       = 1 << 20 // A page ends with the tool that takes it past this. Many clients read only the first.
	definitionsRead = 100     // At a time.
	listTTLMillis   = 60_000
)

// list gives the definitions that the registry holds, which are those that were
// reviewed, and contacts no server. The cursor is the last key of a page.
func (v *visit) list(params *sdk.ListToolsParams) (sdk.Result, error) {
	catalogue, err := v.gate.LoadCatalogue(v.ctx, v.caller)
	if err != nil {
		return nil, err
	}
	tools, err := v.visible(catalogue)
	if err != nil {
		return nil, err
	}
	if params != nil && params.Cursor != "" {
		after, ours := strings.CutPrefix(params.Cursor, "after:")
		if !ours {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "The cursor is not one that tools/list gave."}
		}
		tools = slices.DeleteFunc(tools, func(t *api.Tool) bool { return t.Key <= after })
	}
	page := &sdk.ListToolsResult{Cacheable: sdk.Cacheable{TTLMs: listTTLMillis, CacheScope: "private"}, Tools: []*sdk.Tool{}}
	size := 0
	for some := range slices.Chunk(tools, definitionsRead) {
		definitions, err := registry.Definitions(v.ctx, v.Store, v.caller.Org.ID, some...)
		if err != nil {
			return nil, err
		}
		for i, tool := range some {
			parsed, err := mcpclient.ParseTool(definitions[i].JSON())
			if err != nil {
				return nil, err
			}
			if !catalogue.Shows(tool, parsed) {
				continue
			}
			page.Tools = append(page.Tools, v.describe(tool, parsed, definitions[i]))
			size += len(parsed.Definition)
			if size > pageBytes {
				page.NextCursor = "after:" + tool.Key
				return page, nil
			}
		}
	}
	return page, nil
}

// visible returns the tools that the caller is shown, of all servers or of the one in ?server=.
func (v *visit) visible(catalogue *gate.Catalogue) ([]*api.Tool, error) {
	servers := catalogue.Servers()
	if v.server == "" {
		return catalogue.Tools(servers), nil
	}
	servers = slices.DeleteFunc(servers, func(server *api.Server) bool { return server.ToolPrefix != v.server })
	if len(servers) == 0 { // An empty list would hide a slip in the client's settings.
		return nil, &jsonrpc.Error{
			Code:    jsonrpc.CodeInvalidParams,
			Message: "?server= is not the tool prefix of a registered server that this key may use.",
		}
	}
	return catalogue.Tools(servers), nil
}

// describe gives a tool hints from its class, in place of its server's, since
// clients skip their own confirmation for a tool that claims only to read.
func (v *visit) describe(tool *api.Tool, parsed *mcpclient.Tool, definition rawjson.Object) *sdk.Tool {
	class := classify.Class(tool.Class)
	out := &sdk.Tool{
		Name: v.nameOf(tool), Title: parsed.Title, Description: parsed.Description, InputSchema: parsed.InputSchema,
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: !class.Privileged(), DestructiveHint: new(class.Privileged() && class != classify.Write)},
	}
	if !listable(parsed.InputSchema) {
		out.InputSchema = parsed.Offered()
	}
	if schema := definition.Get("outputSchema"); listable(schema) {
		out.OutputSchema = schema
	}
	return out
}

// listable reports whether a schema has the outline that MCP demands. A client drops the whole list for one that has not.
func listable(schema rawjson.Value) bool {
	var outline struct {
		Type       string              `json:"type"`
		Properties map[string]struct{} `json:"properties"`
		Required   []string            `json:"required"`
	}
	members, _ := rawjson.Members(schema)
	null := func(name string) bool { return members.Get(name).Kind() == 'n' }
	return json.Unmarshal(schema, &outline) == nil && outline.Type == "object" && !null("properties") && !null("required")
}
