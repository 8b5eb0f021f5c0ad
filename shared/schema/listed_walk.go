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
	rewriteInner := func(inner rawjson.Value) rawjson.Value { return rewrite(inner, change) }
	for i, keyword := range after {
		after[i].Value = replaceWithin(keyword, rewriteInner)
	}
	return ifChanged(raw, before, after)
}

// The keywords that hold subschemas.
var (
	holdsByName = named("properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies")
	holdsList   = named("allOf", "anyOf", "oneOf", "prefixItems")
	holdsOne    = named("items", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
		"unevaluatedProperties", "propertyNames", "not", "if", "then", "else")
)

// replaceWithin returns a keyword's value, with any subschemas directly in it replaced.
func replaceWithin(keyword rawjson.Member, replace func(rawjson.Value) rawjson.Value) rawjson.Value {
	switch {
	case holdsByName(keyword):
		before := object(keyword.Value)
		after := slices.Clone(before)
		for i := range after {
			after[i].Value = replace(after[i].Value)
		}
		return ifChanged(keyword.Value, before, after)
	case holdsList(keyword):
		before := elements(keyword.Value)
		after := slices.Clone(before)
		for i := range after {
			after[i] = replace(after[i])
		}
		if !slices.EqualFunc(before, after, sameBytes) {
			return rawjson.Array(after)
		}
	case holdsOne(keyword):
		return replace(keyword.Value)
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
