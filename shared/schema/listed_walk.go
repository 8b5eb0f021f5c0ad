package schema

import (
	"bytes"
	"slices"

	"toolgate/shared/rawjson"
)

// rewrite applies change to a schema and each of its subschemas. What it does not change keeps its bytes.
func rewrite(raw rawjson.Value, change func(rawjson.Object) rawjson.Object) rawjson.Value {
	before, isSchema := rawjson.MembersInPlace(raw)
	if !isSchema {
		return raw
	}
	after := change(slices.Clone(before))
	for i, keyword := range after {
		after[i].Value = rewriteWithin(keyword, change)
	}
	return ifChanged(raw, before, after)
}

// rewriteWithin returns a keyword's value, with any subschemas in it rewritten.
func rewriteWithin(keyword rawjson.Member, change func(rawjson.Object) rawjson.Object) rawjson.Value {
	switch keyword.Name {
	case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
		before, _ := rawjson.MembersInPlace(keyword.Value)
		after := slices.Clone(before)
		for i := range after {
			after[i].Value = rewrite(after[i].Value, change)
		}
		return ifChanged(keyword.Value, before, after)
	case "allOf", "anyOf", "oneOf", "prefixItems":
		before, _ := rawjson.Elements(keyword.Value)
		after := slices.Clone(before)
		for i := range after {
			after[i] = rewrite(after[i], change)
		}
		if !slices.EqualFunc(before, after, sameBytes) {
			return rawjson.Array(after)
		}
	case "items", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties",
		"propertyNames", "not", "if", "then", "else":
		return rewrite(keyword.Value, change)
	}
	return keyword.Value
}

// ifChanged returns an object's new text, or its original one if its members are the same.
func ifChanged(original rawjson.Value, before, after rawjson.Object) rawjson.Value {
	same := func(a, b rawjson.Member) bool { return a.Name == b.Name && sameBytes(a.Value, b.Value) }
	if slices.EqualFunc(before, after, same) {
		return original
	}
	return after.JSON()
}

func sameBytes(a, b rawjson.Value) bool { return bytes.Equal(a, b) }

// anySubschema reports whether a schema, or any within it, passes a test.
func anySubschema(raw rawjson.Value, test func(rawjson.Object) bool) (found bool) {
	rewrite(raw, func(s rawjson.Object) rawjson.Object {
		found = found || test(s)
		return s
	})
	return found
}
