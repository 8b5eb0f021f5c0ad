package remedy

// These mends change the tools that a model is offered.

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/rawjson"
)

// withShortDescriptions moves what a description has past a limit to the description of the function's
// parameters, which has none. So the model still reads all of it.
func withShortDescriptions(body rawjson.Object, limit string) rawjson.Object {
	most, err := strconv.Atoi(limit)
	if err != nil {
		return body
	}
	return withEach(body, "tools", func(tool rawjson.Object) rawjson.Object {
		switch function := provider.Inner(tool, "function"); {
		case function != nil:
			return with(tool, "function", withShortDescription(function, most).JSON())
		case tool.Text("type") == "function": // In Responses, the tool is the function.
			return withShortDescription(tool, most)
		}
		return tool
	})
}

func withShortDescription(function rawjson.Object, most int) rawjson.Object {
	start, rest := cutWithin(function.Text("description"), most)
	if rest == "" {
		return function
	}
	parameters := provider.Inner(function, "parameters")
	if parameters == nil {
		parameters = with(rawjson.Object(provider.Typed("object")), "properties", rawjson.Value("{}"))
	}
	rest = strings.TrimSpace(rest + "\n\n" + parameters.Text("description"))
	function = with(function, "parameters", with(parameters, "description", rawjson.String(rest)).JSON())
	return with(function, "description", rawjson.String(start))
}

// cutWithin cuts a text so that its start has at most so many bytes, between words if it can.
// Providers count characters in several ways, and none counts more than bytes.
func cutWithin(text string, most int) (start, rest string) {
	if len(text) <= most {
		return text, ""
	}
	cut := strings.LastIndexAny(text[:most], " \n")
	if cut < most/2 {
		cut = most
	}
	for cut > 0 && !utf8.RuneStart(text[cut]) {
		cut--
	}
	return text[:cut], text[cut:]
}

// unstreamed is for a model that calls tools only in whole answers. The caller still gets a stream.
func unstreamed(p conv.Prompt, _ string) conv.Prompt {
	p.Stream = p.Stream && len(p.Tools) == 0
	return p
}
