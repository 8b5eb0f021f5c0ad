package schema

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"toolgate/shared/rawjson"
)

// MCP clients compile every listed schema, or hand it to a model, and one that fails costs them the whole list.
// A schema that they all take is listed byte for byte. Any other is changed no more than it must be.

// rootLogic are the keywords that models' providers refuse at the root of a schema.
var rootLogic = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "enum", "const"}

// ListedInput returns an input schema as MCP clients take it. Like Offer, it may accept more than the original.
func ListedInput(raw rawjson.Value) rawjson.Value {
	listed := rewrite(raw, repairInput)
	// A repair can move what a reference leads to.
	staysSound := isSound(raw) && (bytes.Equal(listed, raw) || isSound(listed))
	if !staysSound || requiresUndeclared(raw) {
		listed = rewrite(Offer(raw), repairInput)
	}
	if root := object(listed); root.Get("properties") == nil {
		root.Set("properties", rawjson.Value("{}"))
		return root.JSON()
	}
	return listed
}

func requiresUndeclared(raw rawjson.Value) bool {
	root := object(raw)
	declared := map[string]bool{}
	for _, property := range object(root.Get("properties")) {
		declared[property.Name] = true
	}
	return slices.ContainsFunc(texts(root.Get("required")), func(name string) bool { return !declared[name] })
}

// HasRefusedName reports whether a schema has a property for whose name Claude refuses every request.
// Clients pass names on as they are, so such a tool is listed as Adapt shows it to a model.
func HasRefusedName(raw rawjson.Value) bool {
	isRefused := func(name string) bool { return !acceptedName.MatchString(name) }
	isRefusedProperty := func(property rawjson.Member) bool { return isRefused(property.Name) }
	return anySubschema(wrapBareProperties(raw), func(s rawjson.Object) bool {
		// A name that is only required may be listed as a property.
		return slices.ContainsFunc(object(s.Get("properties")), isRefusedProperty) ||
			slices.ContainsFunc(texts(s.Get("required")), isRefused)
	})
}

// WithoutRootLogic takes the alternatives and conditions out of the root of a schema that ListedInput has returned.
func WithoutRootLogic(listed rawjson.Value) rawjson.Value {
	root := object(listed)
	hasLogic := false
	for _, keyword := range rootLogic {
		logic := root.Get(keyword)
		if bytes.Contains(logic, []byte(`"$ref"`)) { // Its properties are elsewhere.
			return Offer(listed)
		}
		hasLogic = hasLogic || logic != nil
	}
	if !hasLogic {
		return listed
	}
	// A branch may require a name that nothing declares.
	return ListedInput(flatten(root).Without(rootLogic...).JSON())
}

// ListedOutput returns an output schema by which every client judges a result alike.
// It accepts at least what the original does. It is nil if the original does not describe an object.
func ListedOutput(raw rawjson.Value) rawjson.Value {
	root := object(raw)
	if root.Text("type") != "object" {
		return nil
	}
	if dialect := root.Text("$schema"); dialect != "" && !strings.Contains(dialect, "/2020-12/") {
		raw = root.Without("$schema").JSON() // Some clients refuse to call a tool that names another dialect.
	}
	listed := rewrite(raw, repairOutput)
	if isSound(listed) && (bytes.Equal(listed, raw) || !negates(raw)) {
		return listed
	}
	listed = rewrite(mend(listed, true).JSON(), repairOutput)
	if !isSound(listed) {
		return nil
	}
	return listed
}

// OpenOutput returns a schema from ListedOutput without the demands of its root, so that
// any object fits in which the declared properties do. It is nil if that schema is.
func OpenOutput(listed rawjson.Value) rawjson.Value {
	if listed == nil {
		return nil
	}
	root := object(listed)
	open := root.Without(rootLogic...).Without(
		"required", "additionalProperties", "patternProperties", "propertyNames", "minProperties", "maxProperties")
	return ifChanged(listed, root, open)
}

// CompileOutput prepares a schema that ListedOutput has returned. Unlike Compile it takes
// the schema as it is written, whatever its author meant, since that is how a client does.
func CompileOutput(listed rawjson.Value) *Schema {
	readings, _ := compile(listed) // ListedOutput has compiled it.
	return &Schema{readings: readings, ofResults: true}
}

// negates reports whether a looser subschema could make a schema refuse more.
func negates(raw rawjson.Value) bool {
	return anySubschema(raw, func(s rawjson.Object) bool {
		return s.Get("oneOf") != nil || s.Get("not") != nil || s.Get("if") != nil
	})
}

// isSound reports whether a schema has the outline that MCP demands, is valid in
// draft 2020-12 whichever dialect it names, and has only references that clients can follow.
func isSound(raw rawjson.Value) bool {
	root := object(raw)
	properties := object(root.Get("properties"))
	isFlag := func(property rawjson.Member) bool { return property.Value.Kind() != '{' }
	if root.Text("type") != "object" || root.Get("$ref") != nil || slices.ContainsFunc(properties, isFlag) {
		return false
	}
	if !isKnownDialect(root.Get("$schema")) {
		return false
	}
	if _, err := compile(root.Without("$schema").JSON()); err != nil {
		return false
	}
	targets := mender{root: raw}
	return !anySubschema(raw, func(s rawjson.Object) bool {
		// A client keeps the ids of all its tools' schemas in one table, where they can clash.
		if s.Get("$id") != nil || s.Get("$dynamicRef") != nil || s.Get("$recursiveRef") != nil {
			return true
		}
		return s.Get("$ref") != nil && !isPlainReference(s.Text("$ref"), &targets)
	})
}

func isKnownDialect(dialect rawjson.Value) bool {
	name, _ := rawjson.Text(dialect)
	return dialect == nil || name == "https://json-schema.org/draft/2020-12/schema" ||
		name == "http://json-schema.org/draft-07/schema#"
}

// isPlainReference reports whether a reference leads straight to a subschema, at a place that rewrite reaches.
func isPlainReference(ref string, targets *mender) bool {
	isUnder := func(keyword string) bool { return strings.HasPrefix(ref, "#/"+keyword+"/") }
	if ref != "#" && !slices.ContainsFunc([]string{"$defs", "definitions", "properties"}, isUnder) {
		return false
	}
	target, isSchema := rawjson.MembersInPlace(targets.follow(ref))
	return isSchema && target.Get("$ref") == nil
}

// repairInput mends what is valid in one subschema, and still refused by clients or their models.
func repairInput(s rawjson.Object) rawjson.Object {
	if !clientsCompile(s.Text("pattern")) {
		s = tell(s, named("pattern"))
	}
	if slices.Contains(typeNames(s.Get("type")), "array") && s.Get("items").Kind() != '{' {
		s.Set("items", rawjson.Value("{}"))
	}
	return repair(s)
}

// repairOutput also leaves out the keywords on which validators disagree.
func repairOutput(s rawjson.Object) rawjson.Object {
	s = repair(s).Without("format", "pattern", "multipleOf", "contains", "unevaluatedProperties", "unevaluatedItems")
	if s.Get("prefixItems") != nil { // Draft 7 would hold the first elements to items too.
		return s.Without("items")
	}
	return s
}

// listNull returns a schema that also allows null, to a client that holds values to it.
func listNull(s rawjson.Object) rawjson.Object {
	notes, rules := splitAnnotations(s)
	if !slices.ContainsFunc(rules, named("$ref", "allOf", "anyOf", "oneOf", "const")) {
		offerNull(&s)
		return s
	}
	notes.Set("anyOf", rawjson.Array([]rawjson.Value{rules.JSON(), rawjson.Value(`{"type":"null"}`)}))
	return notes
}

func repair(s rawjson.Object) rawjson.Object {
	if s.Get("nullable").Kind() == 't' {
		s = listNull(s.Without("nullable"))
	}
	// Ajv gives these meanings of its own. The gateway itself sends the headers that x-mcp-header asks for.
	s = s.Without("nullable", "id", "$async", "x-mcp-header",
		"formatMinimum", "formatMaximum", "formatExclusiveMinimum", "formatExclusiveMaximum")
	if choices, isList := rawjson.Len(s.Get("enum")); isList && choices == 0 {
		s = s.Without("enum")
	}
	byPattern := object(s.Get("patternProperties"))
	if slices.ContainsFunc(byPattern, func(m rawjson.Member) bool { return !clientsCompile(m.Name) }) {
		s = s.Without("patternProperties", "additionalProperties")
	}
	s = slices.DeleteFunc(s, hidesID)
	for i, keyword := range s {
		if !takesFlag(keyword) {
			s[i].Value = replaceWithin(keyword, spellFlag)
		}
	}
	return s
}

// hidesID reports whether an unknown keyword may have an id in it. Ajv looks for ids there too, and they can clash.
func hidesID(keyword rawjson.Member) bool {
	_, isPlain := plainKeywords[keyword.Name]
	if isPlain || keyword.Value.Kind() != '{' || holdsByName(keyword) || holdsOne(keyword) {
		return false
	}
	return idKeyword.Match(rawjson.Canonical(keyword.Value))
}

var idKeyword = regexp.MustCompile(`"\$(id|anchor|dynamicAnchor)":`)

// takesFlag reports whether every client takes true or false for a keyword's schema.
var takesFlag = named("additionalProperties", "unevaluatedProperties", "additionalItems", "unevaluatedItems")

// spellFlag writes the schemas true and false as the objects that mean the same.
func spellFlag(subschema rawjson.Value) rawjson.Value {
	switch subschema.Kind() {
	case 't':
		return rawjson.Value(`{}`)
	case 'f':
		return rawjson.Value(`{"not":{}}`)
	}
	return subschema
}
