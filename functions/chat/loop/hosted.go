package loop

import (
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/shared/conversation"
	"toolgate/shared/rawjson"
)

// readByProviderTools maps the blocks that a provider's own tools leave in an answer to what those have read.
var readByProviderTools = map[string]conversation.Reading{
	"web_search_tool_result": providersSearch,
	"web_search_call":        providersSearch,
	"web_fetch_tool_result":  {Tool: "web_fetch", Outside: true},
	"x_search_call":          {Tool: "x_search", Outside: true},
	"file_search_call":       {Tool: "file_search", Private: true},
}

var providersSearch = conversation.Reading{Tool: "web_search", Outside: true}

// readByProvider returns the readings of a provider's own tools in one of its model's messages.
func readByProvider(m conv.Message) conversation.Exposure {
	var read conversation.Exposure
	for _, block := range m.Blocks {
		if block.Kind != conv.KindNative {
			continue
		}
		reading, reads := readByProviderTools[block.Native.Members.Text("type")]
		if reads && !slices.Contains(read.Readings, reading) {
			read.Readings = append(read.Readings, reading)
		}
	}
	if citesTheWeb(m.Native) {
		read.Readings = append(read.Readings, providersSearch)
	}
	return read
}

// citesTheWeb reports whether a message or a reply of Chat Completions has sources, the only sign there of a search.
func citesTheWeb(n conv.Native) bool {
	members := n.In(conv.Completions)
	annotations, _ := rawjson.Elements(members.Get("annotations"))
	isCitation := func(raw rawjson.Value) bool {
		annotation, _ := rawjson.Members(raw)
		return annotation.Text("type") == "url_citation"
	}
	citations, _ := rawjson.Elements(members.Get("citations"))
	results, _ := rawjson.Elements(members.Get("search_results"))
	return len(citations) > 0 || len(results) > 0 || slices.ContainsFunc(annotations, isCitation)
}

// readByProviderFor returns the readings behind an answer. Some providers give the sources beside its message.
func readByProviderFor(answer conv.Answer) conversation.Exposure {
	read := readByProvider(answer.Message)
	if citesTheWeb(answer.Native) {
		read.Readings = append(read.Readings, providersSearch)
	}
	return read
}
