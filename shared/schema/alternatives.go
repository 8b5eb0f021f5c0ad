package schema

import (
	"bytes"
	"slices"

	"toolgate/shared/rawjson"
)

// These bound the work and the growth that joining schemas can cause.
const (
	maxJoinedBytes = 512 << 10 // What joining an allOf reads: its schema, once for each part.
	maxCopiedBytes = 1024      // What is copied into all the branches of an anyOf.
)

// isAnnotation reports whether a keyword rules no value out.
var isAnnotation = named("title", "description", "default", "examples", "deprecated")

func splitAnnotations(s rawjson.Object) (notes, rules rawjson.Object) {
	for _, keyword := range s {
		if isAnnotation(keyword) {
			notes = append(notes, keyword)
		} else {
			rules = append(rules, keyword)
		}
	}
	return notes, rules
}

// settleAlternatives leaves a schema with no allOf and no oneOf, which several providers refuse or do not
// show the model, and with only annotations beside an anyOf, as Moonshot demands.
func settleAlternatives(s rawjson.Object) rawjson.Object {
	if !slices.ContainsFunc(s, named("allOf", "anyOf", "oneOf")) {
		return s
	}
	s = joinParts(s)
	keyword := "anyOf"
	if s.Get(keyword) == nil {
		keyword = "oneOf"
	} else {
		s = tell(s, named("oneOf"))
	}
	branches := slices.DeleteFunc(elements(s.Get(keyword)), matchesNothing)
	rest := s.Without(keyword)
	notes, rules := splitAnnotations(rest)
	switch {
	case len(branches) == 0:
		return rest
	case len(branches) == 1:
		return settleAlternatives(join(rest, object(branches[0])))
	case len(object(s.Get("properties"))) > 0:
		return flatten(s)
	case !mayCopy(rules, len(branches)):
		return tell(s, named(keyword))
	}
	for i, branch := range branches {
		branches[i] = join(object(branch), rules).JSON()
	}
	notes.Set("anyOf", rawjson.Array(branches))
	return notes
}

// mayCopy reports whether the rules beside an anyOf can go into each of its branches.
// Rules with alternatives of their own would be copied again at every level, and double each time.
func mayCopy(rules rawjson.Object, branches int) bool {
	if rules == nil {
		return true
	}
	hasAlternatives := func(s rawjson.Object) bool { return slices.ContainsFunc(s, named("anyOf", "oneOf")) }
	raw := rules.JSON()
	return len(raw)*branches <= maxCopiedBytes && !anySubschema(raw, hasAlternatives)
}

// matchesNothing reports whether a branch is the one that Zod writes for a value that may be absent.
func matchesNothing(branch rawjson.Value) bool { return isEmpty(object(branch).Get("not")) }

// joinParts moves the parts of a schema's allOf up into it.
func joinParts(s rawjson.Object) rawjson.Object {
	parts := elements(s.Get("allOf"))
	if len(parts)*len(s.JSON()) > maxJoinedBytes {
		return tell(s, named("allOf"))
	}
	s = s.Without("allOf")
	for _, part := range parts {
		s = join(s, joinParts(object(part)))
	}
	return s
}

// join returns one schema for two that both apply. Where they have the same keyword, the second's is told.
func join(first, second rawjson.Object) rawjson.Object {
	joined := slices.Clone(first)
	for _, keyword := range second {
		switch own := joined.Get(keyword.Name); {
		case own == nil || isEmpty(own):
			joined.Set(keyword.Name, keyword.Value)
		case keyword.Name == "properties", keyword.Name == "required":
			joined.Set(keyword.Name, beside(keyword.Name, keyword.Value, own))
		case bytes.Equal(own, keyword.Value), isEmpty(keyword.Value):
		case keyword.Name == "description":
			joined = describe(joined, second.Text("description"))
		case keyword.Name != "type" && !isAnnotation(keyword):
			joined = describe(joined, inWords(keyword))
		}
	}
	return joined
}
