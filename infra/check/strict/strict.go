// Package strict refuses the schemas that a strict provider of models would.
package strict

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Parameters checks the schema of a function's parameters in Chat Completions. Nil stands for none.
func Parameters(raw []byte) error {
	if raw == nil {
		return nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	root, _ := document.(map[string]any)
	if err != nil || root["type"] != "object" || root["properties"] == nil {
		return errors.New("the root must be an object with properties")
	}
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "enum", "not"} {
		if root[keyword] != nil {
			return fmt.Errorf("the root cannot have %s", keyword)
		}
	}
	return checkSubschema(root)
}

func checkSubschema(node any) error {
	s, _ := node.(map[string]any)
	types, isList := s["type"].([]any)
	if !isList && s["type"] != nil {
		types = []any{s["type"]}
	}
	for _, name := range types {
		if !slices.Contains([]any{"object", "array", "string", "number", "integer", "boolean", "null"}, name) {
			return fmt.Errorf("%v is not a type", name)
		}
	}
	_, flagged := s["exclusiveMinimum"].(bool)
	if _, hasItems := s["items"].(map[string]any); s["$ref"] != nil || flagged || slices.Contains(types, any("array")) && !hasItems {
		return errors.New("it has a reference, a flag for a bound, or an array without items")
	}
	inner := []any{s["items"], s["additionalProperties"]}
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "prefixItems"} {
		list, _ := s[keyword].([]any)
		inner = append(inner, list...)
	}
	properties, _ := s["properties"].(map[string]any)
	for name, property := range properties {
		if _, isSchema := property.(map[string]any); !isSchema {
			return fmt.Errorf("the property %q is not a schema", name)
		}
		inner = append(inner, property)
	}
	for _, sub := range inner {
		if _, isSchema := sub.(map[string]any); isSchema {
			if err := checkSubschema(sub); err != nil {
				return err
			}
		}
	}
	return nil
}
