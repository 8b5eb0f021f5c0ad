package schema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The steps that a check may take. Looking at a constant is one.
const (
	nameSteps     = 8  // For a declared name, whose case is folded.
	visitSteps    = 64 // For a pair of subschema and value.
	baseBudget    = 50_000 * visitSteps
	budgetPerByte = 4 * visitSteps
)

// budgetFor returns the steps that may be spent on a value of this many bytes.
func budgetFor(size int) int { return baseBudget + budgetPerByte*size }

var errTooCostly = errors.New("the tool's schema has too many alternatives to check these arguments against")

// A walk visits every pair of subschema and value that validation could. It
// finds keys that a server which ignores letter case would take for a
// property, and stops a schema whose alternatives multiply without end.
type walk struct {
	budget   int
	anyCase  bool // Keys may differ from properties only in letter case.
	circular bool // A reference led back to itself, which validation takes for a mismatch.
}

func (w *walk) visit(schemas []*jsonschema.Schema, value any) error {
	var applicable []*jsonschema.Schema
	for _, s := range schemas {
		applicable = w.expand(applicable, s, nil)
	}
	if w.budget < 0 {
		return errTooCostly
	}
	if len(applicable) == 0 {
		return nil
	}
	switch value := value.(type) {
	case map[string]any:
		return w.visitObject(applicable, value)
	case []any:
		for i, element := range value {
			var inner []*jsonschema.Schema
			for _, s := range applicable {
				w.budget--
				inner = append(inner, forElement(s, i)...)
			}
			if err := w.visit(inner, element); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walk) visitObject(applicable []*jsonschema.Schema, object map[string]any) error {
	if len(object) == 0 {
		return nil
	}
	spellings := map[string][]string{}
	for _, s := range applicable {
		for _, name := range slices.AppendSeq(slices.Clip(s.Required), maps.Keys(s.Properties)) {
			spellings[fold(name)] = append(spellings[fold(name)], name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if declared := spellings[fold(key)]; !w.anyCase && declared != nil && !slices.Contains(declared, key) {
			return fmt.Errorf("the key %.100q differs only in letter case from the property %.100q", key, declared[0])
		}
		var inner []*jsonschema.Schema
		for _, s := range applicable {
			w.budget -= 1 + len(s.PatternProperties)
			inner = append(inner, forMember(s, key)...)
			w.expand(nil, s.PropertyNames, nil)
		}
		if err := w.visit(inner, object[key]); err != nil {
			return err
		}
	}
	return nil
}

// fold also joins the Kelvin sign with k and the long s with s, as Go's encoding/json does.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// expand appends s and the schemas that apply to the same value through it.
func (w *walk) expand(out []*jsonschema.Schema, s *jsonschema.Schema, path []*jsonschema.Schema) []*jsonschema.Schema {
	if s == nil {
		return out
	}
	names := len(s.Properties) + len(s.Required) + len(s.DependentRequired) + len(s.Dependencies)
	if w.budget -= visitSteps + len(path) + nameSteps*names; s.Enum != nil {
		w.budget -= len(s.Enum.Values)
	}
	if w.budget < 0 {
		return out
	}
	if slices.Contains(path, s) {
		w.circular = true
		return out
	}
	next := slices.Concat([]*jsonschema.Schema{s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
	if s.DynamicRef != nil {
		next = append(next, s.DynamicRef.Ref)
	}
	next = slices.AppendSeq(next, maps.Values(s.DependentSchemas))
	for _, dependency := range s.Dependencies {
		next = append(next, asSchema(dependency))
	}
	out, path = append(out, s), append(path, s)
	for _, inner := range next {
		out = w.expand(out, inner, path)
	}
	return out
}

func forMember(s *jsonschema.Schema, key string) []*jsonschema.Schema {
	var out []*jsonschema.Schema
	if property, ok := s.Properties[key]; ok {
		out = append(out, property)
	}
	for pattern, property := range s.PatternProperties {
		if pattern.MatchString(key) {
			out = append(out, property)
		}
	}
	if out == nil {
		return []*jsonschema.Schema{asSchema(s.AdditionalProperties), s.UnevaluatedProperties}
	}
	return out
}

func forElement(s *jsonschema.Schema, i int) []*jsonschema.Schema {
	tuple, _ := s.Items.([]*jsonschema.Schema)
	if tuple == nil {
		tuple = s.PrefixItems
	}
	if i < len(tuple) {
		return []*jsonschema.Schema{tuple[i], s.Contains}
	}
	return []*jsonschema.Schema{asSchema(s.Items), asSchema(s.AdditionalItems), s.Items2020, s.UnevaluatedItems, s.Contains}
}

// asSchema returns the schema in one of the library's fields that can also hold a flag or a list.
func asSchema(field any) *jsonschema.Schema {
	s, _ := field.(*jsonschema.Schema)
	return s
}
