package toolbox

import (
	"fmt"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
	"toolgate/shared/search"
)

// How many tools one search loads.
const (
	DefaultFound = 5
	MaxFound     = 20
)

const searchName = "tool_search"

var searchSchema = rawjson.Value(fmt.Sprintf(`{"type":"object","properties":{`+
	`"query":{"type":"string","description":"Keywords for one thing that you need to do, or a tool's name."},`+
	`"limit":{"type":"integer","minimum":1,"maximum":%d,"description":"How many tools to load; %d by default."}},"required":["query"]}`, MaxFound, DefaultFound))

// deferred are the tools that a model is shown only once it has found them.
type deferred struct {
	tools []*Tool
	alias string // Of the search tool.
	index *search.Index
}

// Searches reports whether a model is shown tool search.
func (b *Box) Searches() bool { return len(b.deferred.tools) > 0 }

// IsSearch reports whether a model means tool search by a name.
func (b *Box) IsSearch(name string) bool { return b.Searches() && name == b.deferred.alias }

// Fixed returns how many tools a model is shown before it has loaded any.
func (b *Box) Fixed() int {
	return len(b.offered) - len(b.deferred.tools) + min(1, len(b.deferred.tools))
}

// searchTool says what there is to find, so that a model knows when to look.
func (b *Box) searchTool() conv.Tool {
	var servers []string
	for _, s := range b.servers {
		if n := len(slices.DeleteFunc(slices.Clone(b.deferred.tools), func(t *Tool) bool { return t.server != s })); n > 0 {
			servers = append(servers, fmt.Sprintf("%s (%d)", s.Name, n))
		}
	}
	return conv.Tool{Name: b.deferred.alias, Schema: searchSchema, Description: "Finds further tools by keyword, and loads them so that you can call them next. " +
		"Search once for each step of your task that the tools you have cannot do. Servers with tools to find: " + strings.Join(servers, ", ") + "."}
}

// Search returns the deferred tools that best match a query.
func (b *Box) Search(query string, limit int) (found []*Tool) {
	d := &b.deferred
	if t := b.byAlias[query]; t != nil && t.Deferred {
		return []*Tool{t}
	}
	if d.index == nil {
		tools := make([]search.Tool, len(d.tools))
		for i, t := range d.tools {
			tools[i] = search.Tool{Server: t.server.Name, Name: t.definition.Name, Description: t.offer().Description, Schema: t.definition.Offered()}
		}
		d.index = search.New(tools)
	}
	for _, i := range d.index.Find(query, limit) {
		found = append(found, d.tools[i])
	}
	return found
}
