package mcp

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/registry"
	"toolgate/shared/web"
)

const (
	pageBytes       = 1 << 20 // A page ends with the tool that takes it past this. Many clients read only the first.
	definitionsRead = 100     // At a time.
	listTTLMillis   = 60_000
)

// briefly is how a list may be cached. It depends on who asks.
var briefly = sdk.Cacheable{TTLMs: listTTLMillis, CacheScope: "private"}

var errCursor error = &jsonrpc.Error{
	Code: jsonrpc.CodeInvalidParams, Message: "The cursor is not one that this list gave.",
}

// list gives the definitions that the registry holds, which are those that were reviewed, and contacts no server.
func (v *visit) list(params *sdk.ListToolsParams) (sdk.Result, error) {
	catalogue, tools, err := v.visible()
	if err != nil {
		return nil, err
	}
	page := &sdk.ListToolsResult{Cacheable: briefly, Tools: []*sdk.Tool{}}
	if v.searches {
		page.Tools = searchTools(tools)
		return page, nil
	}
	shown, next, err := v.pageOf(catalogue, tools, cmp.Or(params, new(sdk.ListToolsParams)).Cursor)
	if err != nil {
		return nil, err
	}
	for _, tool := range shown {
		page.Tools = append(page.Tools, v.describe(tool))
	}
	page.NextCursor = next
	return page, nil
}

// pageOf returns the page of some rows that begins at a cursor, and the next page's cursor, if there may be one.
// A cursor is the last key of a page.
func (v *visit) pageOf(
	catalogue *gate.Catalogue, rows []*api.Tool, cursor string,
) (page []shownTool, next string, err error) {
	if cursor != "" {
		after, ours := strings.CutPrefix(cursor, "after:")
		if !ours {
			return nil, "", errCursor
		}
		rows = slices.DeleteFunc(rows, func(t *api.Tool) bool { return t.Key <= after })
	}
	size := 0
	for tool, err := range v.shown(catalogue, rows) {
		if err != nil {
			return nil, "", err
		}
		page = append(page, tool)
		size += len(tool.definition.Definition)
		if size > pageBytes {
			return page, "after:" + tool.row.Key, nil
		}
	}
	return page, "", nil
}

// pageOfContent is pageOf for one kind of content, of all servers or of the one in ?server=.
func (v *visit) pageOfContent(kind api.ToolKind, cursor string) (page []shownTool, next string, err error) {
	catalogue, rows, err := v.gate.LoadContent(v.ctx, v.caller, kind, v.server)
	if err != nil {
		return nil, "", err
	}
	rows, err = v.withoutUnserved(catalogue, rows)
	if err != nil {
		return nil, "", err
	}
	return v.pageOf(catalogue, rows, cursor)
}

// visible returns the tools that the caller is shown as far as their rows
// can tell, of all servers or of the one in ?server=, in order of key.
func (v *visit) visible() (*gate.Catalogue, []*api.Tool, error) {
	catalogue, err := v.gate.LoadCatalogue(v.ctx, v.caller)
	if err != nil {
		return nil, nil, err
	}
	servers := catalogue.Servers()
	if v.server != "" {
		servers = slices.DeleteFunc(servers, func(server *api.Server) bool { return server.ToolPrefix != v.server })
	}
	if v.server != "" && len(servers) == 0 { // An empty list would hide a slip in the client's settings.
		return nil, nil, &jsonrpc.Error{
			Code:    jsonrpc.CodeInvalidParams,
			Message: "?server= is not the tool prefix of a registered server that this caller may use.",
		}
	}
	tools, err := v.withoutUnserved(catalogue, catalogue.Tools(servers))
	return catalogue, tools, err
}

// shown yields those of the tools that the gate still shows once it has their definitions.
func (v *visit) shown(catalogue *gate.Catalogue, tools []*api.Tool) iter.Seq2[shownTool, error] {
	return func(yield func(shownTool, error) bool) {
		for some := range slices.Chunk(tools, definitionsRead) {
			definitions, err := v.loadDefinitions(some)
			if err != nil {
				yield(shownTool{}, err)
				return
			}
			for _, tool := range some {
				d := definitions[tool.ID]
				if d == nil || !catalogue.Shows(tool, d.Tool) {
					continue
				}
				if _, err := d.renamed(); err != nil {
					v.warnLeftOut(tool, err)
				} else if !yield(shownTool{tool, d}, nil) {
					return
				}
			}
		}
	}
}

func (v *visit) warnLeftOut(tool *api.Tool, reason error) {
	web.Log(v.ctx).Warn("a tool was left out of the list", "tool_id", tool.ID, "error", reason.Error())
}

// loadDefinitions returns tools' definitions by id, and reads those that are not in memory.
// It leaves out one that cannot be parsed.
func (v *visit) loadDefinitions(tools []*api.Tool) (map[string]*definition, error) {
	definitions := map[string]*definition{}
	var unread []*api.Tool
	for _, tool := range tools {
		if d, known := v.definitions.Get(tool.Digest); known {
			definitions[tool.ID] = d
		} else {
			unread = append(unread, tool)
		}
	}
	texts, err := registry.Definitions(v.ctx, v.Store, v.caller.Org.ID, unread...)
	if err != nil {
		return nil, err
	}
	for i, tool := range unread {
		parsed, err := mcpclient.ParseTool(texts[i].JSON())
		if err != nil {
			v.warnLeftOut(tool, err)
			continue
		}
		definitions[tool.ID] = v.definitionOf(parsed)
	}
	return definitions, nil
}
