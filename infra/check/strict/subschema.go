package strict

import (
	"bytes"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A subschema is a schema, or one within it.
type subschema struct {
	keywords map[string]any
	path     string // As in ".properties.a.items". It is "" at the root.
	level    int    // How many objects are around it.
}

// A rule returns why a provider refuses one subschema, or nil.
type rule func(s subschema) error

// each returns the first refusal of any subschema. Nil stands for no schema.
func each(raw []byte, refuse rule) error {
	if raw == nil {
		return nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		return err
	}
	return visit(document, "", 0, refuse)
}

func visit(node any, path string, level int, refuse rule) error {
	keywords, isObject := node.(map[string]any)
	if !isObject {
		return nil
	}
	s := subschema{keywords, path, level}
	err := refuse(s)
	enter := func(inner any, step string, level int) {
		if err == nil {
			err = visit(inner, path+"."+step, level, refuse)
		}
	}
	for _, keyword := range s.names() {
		switch keyword {
		case "items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else":
			enter(keywords[keyword], keyword, level)
		case "anyOf", "oneOf", "allOf", "prefixItems":
			for _, inner := range s.list(keyword) {
				enter(inner, keyword, level)
			}
		case "properties", "patternProperties", "$defs", "definitions":
			for _, name := range slices.Sorted(maps.Keys(s.object(keyword))) {
				enter(s.object(keyword)[name], keyword+"."+name, level+1)
			}
		}
	}
	return err
}

func (s subschema) names() []string { return slices.Sorted(maps.Keys(s.keywords)) }

func (s subschema) has(keyword string) bool {
	_, has := s.keywords[keyword]
	return has
}

func (s subschema) hasAny(keywords ...string) bool { return slices.ContainsFunc(keywords, s.has) }

// other returns the first keyword that is not one of these, or "".
func (s subschema) other(keywords ...string) string {
	for _, name := range s.names() {
		if !slices.Contains(keywords, name) {
			return name
		}
	}
	return ""
}

func (s subschema) text(keyword string) string {
	text, _ := s.keywords[keyword].(string)
	return text
}

func (s subschema) list(keyword string) []any {
	list, _ := s.keywords[keyword].([]any)
	return list
}

func (s subschema) object(keyword string) map[string]any {
	object, _ := s.keywords[keyword].(map[string]any)
	return object
}

// undeclared returns a required name that is no property's, and whether there is one.
func (s subschema) undeclared() (any, bool) {
	for _, required := range s.list("required") {
		if name, _ := required.(string); s.object("properties")[name] == nil {
			return required, true
		}
	}
	return nil, false
}
