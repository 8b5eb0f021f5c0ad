package schema

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"toolgate/shared/rawjson"
)

// compileAsMeant returns further readings of a well-formed schema. If there are none, it holds as it is written.
func compileAsMeant(raw rawjson.Value) []*jsonschema.Schema {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		return nil
	}
	readAsMeant(document)
	readings, _ := compileDecoded(document)
	return readings
}

// readAsMeant rewrites a decoded schema, in place, where the generators of real schemas
// mean more than JSON Schema lets them say. It is for arguments that the schema as written refuses.
func readAsMeant(node any) {
	switch node := node.(type) {
	case []any:
		for _, element := range node {
			readAsMeant(element)
		}
	case map[string]any:
		allowOverlap(node)
		for keyword, value := range node {
			switch keyword {
			case "enum", "const", "default", "examples": // These hold data.
			case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas":
				byName, _ := value.(map[string]any)
				readAsMeant(slices.Collect(maps.Values(byName)))
			default:
				readAsMeant(value)
			}
		}
		// Servers disagree on what a format allows, and the current draft leaves it to them.
		if format, isFormat := node["format"].(string); isFormat && !isDestination(format) {
			delete(node, "format")
		}
		mendImpossibleEnum(node)
		shareProperties(node)
		if saysNullable(node) {
			allowNull(node)
		}
	}
}

// isDestination reports whether a format is that of one address. Drafts before 2019 have it checked, and a policy
// on how the value ends relies on that: "a@one.example,b@two.example" must not pass for an address at two.example.
func isDestination(format string) bool {
	return format == "email" || format == "hostname" || format == "ipv4" || format == "ipv6"
}

// allowOverlap reads a oneOf as an anyOf where its branches are told apart by something that no check reads.
func allowOverlap(s map[string]any) {
	branches, _ := s["oneOf"].([]any)
	hasFormat := func(branch any) bool { return keywordOf(branch, "format") != nil }
	if branches != nil && s["anyOf"] == nil && (s["discriminator"] != nil || slices.ContainsFunc(branches, hasFormat)) {
		s["anyOf"] = branches
		delete(s, "oneOf")
	}
}

func keywordOf(schema any, keyword string) any {
	s, _ := schema.(map[string]any)
	return s[keyword]
}

// mendImpossibleEnum reads an enum that no value can meet. On an array it lists the elements, and
// on a scalar it lists the values in the wrong type. An empty one is what generators write for none.
func mendImpossibleEnum(s map[string]any) {
	values, isEnum := s["enum"].([]any)
	name, hasOneType := s["type"].(string)
	possible := func(value any) bool { return !hasOneType || mayHaveType(value, name) }
	switch {
	case !isEnum || slices.ContainsFunc(values, possible):
	case len(values) == 0:
		delete(s, "enum")
	case name == "array":
		delete(s, "enum")
		parts, _ := s["allOf"].([]any)
		s["allOf"] = append(parts, map[string]any{"items": map[string]any{"enum": values}})
	default:
		for i, value := range values {
			values[i] = inOtherType(value)
		}
	}
}

// inOtherType returns the text of a value that is none, and the value that a text spells.
func inOtherType(decoded any) any {
	text, isText := decoded.(string)
	if !isText {
		return fmt.Sprint(decoded)
	}
	if spelled, err := jsonschema.UnmarshalJSON(strings.NewReader(text)); err == nil {
		return spelled
	}
	return text
}

func mayHaveType(decoded any, name string) bool {
	switch decoded.(type) {
	case nil:
		return name == "null"
	case map[string]any:
		return name == "object"
	case []any:
		return name == "array"
	case string:
		return name == "string"
	case bool:
		return name == "boolean"
	}
	return name == "number" || name == "integer"
}

// shareProperties lets each part of an allOf take the properties of the others. Zod writes
// an intersection as parts that each forbid any further property, which nothing can meet.
func shareProperties(s map[string]any) {
	const maxParts = 8 // The work grows with the square of their number.
	parts, _ := s["allOf"].([]any)
	if len(parts) > maxParts {
		return
	}
	for _, part := range parts {
		own, _ := keywordOf(part, "properties").(map[string]any)
		if own == nil || keywordOf(part, "additionalProperties") != false {
			continue
		}
		for _, other := range parts {
			theirs, _ := keywordOf(other, "properties").(map[string]any)
			for name := range theirs {
				if own[name] == nil {
					own[name] = map[string]any{}
				}
			}
		}
	}
}

// saysNullable reports whether a schema says in any of the usual ways that null is one of its values.
func saysNullable(s map[string]any) bool {
	byDefault, hasDefault := s["default"]
	listed, _ := s["type"].([]any)
	return s["nullable"] == true || s["x-nullable"] == true || hasDefault && byDefault == nil ||
		slices.Contains(listed, any("null"))
}

// allowNull moves as little as it can, since a reference may lead to any part of a schema.
func allowNull(s map[string]any) {
	switch listed := s["type"].(type) {
	case string:
		s["type"] = withValue([]any{listed}, "null")
	case []any:
		s["type"] = withValue(listed, "null")
	}
	if values, isEnum := s["enum"].([]any); isEnum {
		s["enum"] = withValue(values, nil)
	}
	null := map[string]any{"type": "null"}
	if branches, has := s["anyOf"].([]any); has {
		isNull := func(branch any) bool { return keywordOf(branch, "type") == "null" }
		if !slices.ContainsFunc(branches, isNull) {
			s["anyOf"] = append(branches, null)
		}
		return
	}
	otherwise := map[string]any{}
	for _, keyword := range []string{"$ref", "allOf", "oneOf", "const"} {
		if value, has := s[keyword]; has {
			otherwise[keyword] = value
			delete(s, keyword)
		}
	}
	if len(otherwise) > 0 {
		s["anyOf"] = []any{otherwise, null}
	}
}

func withValue(list []any, value any) []any {
	if slices.Contains(list, value) {
		return list
	}
	return append(list, value)
}
