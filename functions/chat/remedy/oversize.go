package remedy

// Moonshot refuses a schema that is past one of its limits without naming the tool, so the tools are measured.

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/rawjson"
)

// maxSchemaBytes is Moonshot's limit, which its refusal does not state.
const maxSchemaBytes = 120_000

var (
	tooManyBytes      = saying(`schema exceeds maximum allowed size`)
	tooManyProperties = saying(`number of properties keys.{0,60}exceeds maximum limit of (\d+)`)
)

// oversizeTools returns the MCP tools whose schemas are past the limit that a refusal speaks of.
func oversizeTools(words string, refused *attempt) []string {
	limit := extent{properties: numberIn(words, tooManyProperties())}
	if tooManyBytes().MatchString(words) {
		limit.bytes = maxSchemaBytes
	}
	var subjects []string
	for _, tool := range refused.prompt.Tools {
		if !isCallers(tool) && measure(tool.Schema).exceeds(limit) {
			subjects = append(subjects, subjectOf(tool))
		}
	}
	return subjects
}

// An extent is how large a schema is, or may be. In a limit, 0 stands for none.
type extent struct{ bytes, properties int }

func (e extent) exceeds(limit extent) bool {
	isPast := func(n, most int) bool { return most > 0 && n > most }
	return isPast(e.bytes, limit.bytes) || isPast(e.properties, limit.properties)
}

// measure counts as Moonshot does: without white space, and with HTML escaped.
func measure(raw rawjson.Value) extent {
	var root any
	if json.Unmarshal(raw, &root, rawjson.Lenient) != nil {
		return extent{bytes: len(raw)}
	}
	encoded, _ := json.Marshal(root, jsontext.EscapeForHTML(true)) // What was decoded can be encoded.
	return extent{bytes: len(encoded), properties: countProperties(root)}
}

// countProperties counts those of a decoded schema, at any depth.
func countProperties(schema any) int {
	keywords, isObject := schema.(map[string]any)
	if !isObject {
		return 0
	}
	n := countProperties(keywords["items"]) + countProperties(keywords["additionalProperties"])
	properties, _ := keywords["properties"].(map[string]any)
	for _, property := range properties {
		n += 1 + countProperties(property)
	}
	branches, _ := keywords["anyOf"].([]any)
	for _, branch := range branches {
		n += countProperties(branch)
	}
	return n
}
