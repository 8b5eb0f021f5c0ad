package mcp

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/schema"
	"toolgate/shared/search"
)

// The two tools of ?search=true, which stand for all the others.
const (
	searchTool = "tool_search"
	callTool   = "call_tool"
)

const (
	defaultFound   = 5
	maxFound       = 20
	maxServerChars = 700 // So that the description stays within the 1,024 characters that some models take.
)

var (
	searchSchema = rawjson.Value(fmt.Sprintf(`{"type":"object","properties":{
		"query":{"type":"string","description":"Keywords for one thing that you need to do, or a tool's name."},
		"limit":{"type":"integer","minimum":1,"maximum":%d,"description":"How many tools to return; %d by default."}
	},"required":["query"]}`, maxFound, defaultFound))

	callSchema = rawjson.Value(`{"type":"object","properties":{
		"name":{"type":"string","description":"The tool's name, as tool_search gave it."},
		"arguments":{"type":"object","properties":{},"additionalProperties":true,
			"description":"The tool's arguments, which must fit its inputSchema."}
	},"required":["name"]}`)
)

// searchTools returns the two tools. The first names the servers, so that a model knows when to look.
func searchTools(visible []*api.Tool) []*sdk.Tool {
	var servers []string
	for _, tool := range visible {
		servers = append(servers, prefixOf(tool))
	}
	return []*sdk.Tool{{
		Name: searchTool,
		Description: fmt.Sprintf("Finds tools by keyword, and returns their definitions. Run one with call_tool. "+
			"Search once for each step of your task. Servers with tools to find: %.*s.",
			maxServerChars, cmp.Or(strings.Join(slices.Compact(servers), ", "), "none")),
		InputSchema: searchSchema,
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, DestructiveHint: new(false)},
	}, {
		Name:        callTool,
		Description: "Calls a tool that tool_search has found, and returns its result.",
		InputSchema: callSchema,
		Annotations: &sdk.ToolAnnotations{DestructiveHint: new(true)}, // It can be any tool.
	}}
}

// search answers a call of tool_search, from the tools that tools/list would give without ?search=true.
func (v *visit) search(arguments rawjson.Value) (sdk.Result, error) {
	members, _ := rawjson.MembersInPlace(arguments)
	query := strings.TrimSpace(members.Text("query"))
	if query == "" {
		return failed("tool_search needs a query: a few keywords, or a tool's name."), nil
	}
	catalogue, rows, err := v.visible()
	if err != nil {
		return nil, err
	}
	var tools []shownTool
	for tool, err := range v.shown(catalogue, rows) {
		if err != nil {
			return nil, err
		}
		tools = append(tools, tool)
	}
	var answer struct {
		Tools []*sdk.Tool `json:"tools"`
	}
	for _, tool := range v.find(tools, query, searchLimit(members.Get("limit"))) {
		answer.Tools = append(answer.Tools, v.describe(tool))
	}
	return jsonResult(answer)
}

// searchLimit takes the nearest limit to what a model wrote, in quotes or not, and 5.0 for 5.
func searchLimit(value rawjson.Value) int {
	limit, err := strconv.ParseFloat(strings.Trim(string(value), `"`), 64)
	if err != nil || math.IsNaN(limit) {
		return defaultFound
	}
	return int(min(max(limit, 1), maxFound))
}

// find returns the tool that a query names, or else those that match it best.
func (v *visit) find(tools []shownTool, query string, limit int) (found []shownTool) {
	texts := make([]search.Tool, len(tools))
	for i, tool := range tools {
		if query == tool.row.Key || query == v.nameOf(tool.row) {
			return []shownTool{tool}
		}
		d := tool.definition
		texts[i] = search.Tool{
			Server: prefixOf(tool.row), Name: d.Name, Description: d.Description, Schema: d.Offered(),
		}
	}
	for _, i := range search.New(texts).Find(query, limit) {
		found = append(found, tools[i])
	}
	return found
}

// callFound answers a call of call_tool, as if the client had called the tool that it names.
func (v *visit) callFound(in invocation) (sdk.Result, error) {
	members, _ := rawjson.MembersInPlace(in.arguments)
	// Without this, a tool whose arguments were put beside its name would run with none.
	if len(members.Without("name", "arguments")) > 0 || members.Text("name") == "" {
		return failed("call_tool takes only name, and arguments with the tool's own. The call was not made."), nil
	}
	// Models often quote an object that has no declared properties.
	in.arguments = rawjson.Value(schema.Unwrap(string(members.Get("arguments"))))
	in.name = members.Text("name")
	result, err := v.call(in)
	if isUnknownTool(err) { // The model chose the name, so it is the one to be told.
		return failed("No registered tool has this name (UNKNOWN_TOOL). tool_search gives the names."), nil
	}
	return result, err
}
