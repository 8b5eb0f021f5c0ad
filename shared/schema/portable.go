package schema

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"

	"toolgate/shared/rawjson"
)

const (
	maxLevels     = 24   // Of schemas within schemas. Moonshot takes 30.
	maxRepetition = 1000 // llama.cpp writes a grammar rule for each, and gives up at 2,000.
)

// portable rewrites a schema that Offer has returned, or a part of one, in the form that providers have in common:
// either one type or one anyOf. What has no such form moves into the description, so a model loses nothing.
func portable(s rawjson.Object, level int) rawjson.Object {
	if level >= maxLevels {
		return tell(s, allBut("description"))
	}
	s = typed(settleAlternatives(s))
	if s.Get("patternProperties") != nil { // What is "additional" depends on the patterns.
		s = tell(s, named("patternProperties", "additionalProperties"))
	}
	integer := s.Text("type") == "integer"
	s = tell(s, func(keyword rawjson.Member) bool { return !isPortable(keyword, integer) })
	complete(&s)
	if s.Text("type") == "object" {
		declareRequired(&s)
		if level > 0 && isEmpty(s.Get("properties")) && s.Get("additionalProperties") == nil {
			s.Set("additionalProperties", rawjson.Value("true")) // A grammar would otherwise allow only {}.
		}
	}
	return rewriteSubschemas(s, func(inner rawjson.Object) rawjson.Object { return portable(inner, level+1) })
}

func isPortable(keyword rawjson.Member, ofInteger bool) bool {
	switch keyword.Name {
	case "not", "if", "then", "else", "contains", "propertyNames", "dependentRequired":
		return false
	case "pattern":
		pattern, _ := rawjson.Text(keyword.Value)
		return isPortablePattern(pattern)
	case "minLength", "maxLength", "minItems", "maxItems":
		count, err := strconv.Atoi(string(keyword.Value))
		return err == nil && count <= maxRepetition
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		_, err := strconv.ParseInt(string(keyword.Value), 10, 64)
		return err == nil || !ofInteger && shortDecimal.Match(keyword.Value)
	}
	return true
}

var (
	shortDecimal = regexp.MustCompile(`^-?[0-9]{1,15}\.[0-9]+$`)

	// Providers read patterns with the engines of Python, Rust and Go, and llama.cpp with its own. All take an
	// anchored one of printable ASCII that has no lookaround, no class within a class, and no escape such as \d or \p.
	commonSyntax = regexp.MustCompile(`^\^(?:[^\\\[\]^$"]|\\[.*+?()\[\]{}|]|\[[^\\\[\]]+\])*\$$`)
	rareSyntax   = regexp.MustCompile(`[^ -~]|\(\?|[*+?}][?+]|&&|--|~~`)
)

func isPortablePattern(pattern string) bool {
	if len(pattern) > maxRepetition || !commonSyntax.MatchString(pattern) || rareSyntax.MatchString(pattern) {
		return false
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil && programSize(tree) <= maxRepetition
}

// keywordsOf has the keywords that mean something only for a value of one type.
var keywordsOf = map[string][]string{
	"object": {
		"properties", "required", "additionalProperties", "patternProperties", "propertyNames", "dependentRequired",
		"minProperties", "maxProperties",
	},
	"array":   {"items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"},
	"string":  {"minLength", "maxLength", "pattern", "contentEncoding", "contentMediaType"},
	"number":  numberKeywords,
	"integer": numberKeywords,
}

var numberKeywords = []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}

// typed gives a schema one type, if its keywords imply any, or an anyOf with one for each of its types.
func typed(s rawjson.Object) rawjson.Object {
	if constant := s.Get("const"); constant != nil { // Gemini refuses const, and Ollama drops it.
		s = s.Without("const")
		s.Set("enum", rawjson.Array([]rawjson.Value{constant}))
	}
	listed := typesOf(s)
	if s.Get("enum") != nil && !enumHasValueOf(s, listed) {
		s = tell(s, named("enum"))
	}
	if s.Get("enum") != nil {
		listed = slices.DeleteFunc(listed, func(name string) bool { return name != "null" && valuesOf(s, name) == nil })
	}
	switch len(listed) {
	case 0:
		return s
	case 1:
		return narrow(s, listed[0])
	}
	notes, rules := splitAnnotations(s)
	var branches []rawjson.Value
	for _, name := range listed {
		branches = append(branches, narrow(rules, name).JSON())
	}
	notes.Set("anyOf", rawjson.Array(branches))
	return notes
}

// typesOf returns the types that a schema names, or else those that its keywords imply.
func typesOf(s rawjson.Object) []string {
	switch {
	case s.Get("type") != nil:
		return typeNames(s.Get("type"))
	case s.Get("enum") != nil:
		return slices.DeleteFunc(slices.Clone(types), func(name string) bool {
			return name == "integer" || valuesOf(s, name) == nil
		})
	case slices.ContainsFunc(s, named("properties", "required")):
		return []string{"object"}
	case slices.ContainsFunc(s, named("items", "prefixItems")):
		return []string{"array"}
	}
	return nil
}

// narrow returns what a schema says about the values of one type.
func narrow(s rawjson.Object, name string) rawjson.Object {
	if name == "null" {
		notes, _ := splitAnnotations(s)
		return append(rawjson.Object{{Name: "type", Value: rawjson.String(name)}}, notes...)
	}
	s = slices.DeleteFunc(slices.Clone(s), func(keyword rawjson.Member) bool {
		return isForOneType(keyword.Name) && !slices.Contains(keywordsOf[name], keyword.Name)
	})
	s.Set("type", rawjson.String(name))
	if s.Get("enum") != nil {
		s.Set("enum", rawjson.Array(valuesOf(s, name)))
	}
	return s
}

func isForOneType(keyword string) bool {
	return slices.ContainsFunc(types, func(name string) bool { return slices.Contains(keywordsOf[name], keyword) })
}

// enumHasValueOf reports whether an enum has a value that providers take in one: a scalar of one of the types.
func enumHasValueOf(s rawjson.Object, listed []string) bool {
	if valuesOf(s, "object") != nil || valuesOf(s, "array") != nil {
		return false
	}
	return slices.ContainsFunc(listed, func(name string) bool { return valuesOf(s, name) != nil })
}

// valuesOf returns the values in a schema's enum that are of a type.
func valuesOf(s rawjson.Object, name string) (values []rawjson.Value) {
	for _, value := range elements(s.Get("enum")) {
		if hasType(value, name) {
			values = append(values, value)
		}
	}
	return values
}

func hasType(value rawjson.Value, name string) bool {
	switch value.Kind() {
	case '{':
		return name == "object"
	case '[':
		return name == "array"
	case '"':
		return name == "string"
	case 't', 'f':
		return name == "boolean"
	case '0':
		return name == "number" || name == "integer" && isWhole(value)
	}
	return name == "null"
}
