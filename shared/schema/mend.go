package schema

import (
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/rawjson"
)

// References are written out in place until they have added this many bytes or
// levels, or finding their targets has read this many bytes.
const (
	inlineBytes = 128 << 10
	inlineDepth = 32
	scanBytes   = 16 << 20
)

var (
	types = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

	// The keywords that hold no schema, by the kind of value that they take. 0 is any kind.
	plainKeywords = map[string]jsontext.Kind{
		"title": '"', "description": '"', "format": '"', "pattern": '"', "contentEncoding": '"', "contentMediaType": '"',
		"minimum": '0', "maximum": '0', "exclusiveMinimum": '0', "exclusiveMaximum": '0',
		"enum": '[', "examples": '[', "dependentRequired": '{', "uniqueItems": 't', "deprecated": 't', "const": 0, "default": 0,
	}
)

// A mender rewrites a schema as people really publish it into a well-formed
// one of draft 2020-12 that has no references. What it cannot read, it leaves
// out, so the result accepts at least what the author meant to.
type mender struct {
	root rawjson.Value
	// forChecking also leaves out the keywords under which a looser subschema
	// would refuse more, and does not fill in what providers demand.
	forChecking bool

	targets map[string]rawjson.Value
	open    []string // The references being written out.
	inlined int
	scanned int
}

func mend(root rawjson.Value, forChecking bool) rawjson.Object {
	m := mender{root: root, forChecking: forChecking, targets: map[string]rawjson.Value{}}
	return m.schema(root)
}

func (m *mender) schema(raw rawjson.Value) rawjson.Object {
	in, _ := rawjson.Members(raw)
	out := m.reference(in.Text("$ref"))
	for _, member := range in {
		if name, value := m.keyword(member, in); value != nil {
			out.Set(name, beside(name, out.Get(name), value))
		}
	}
	nullable := in.Get("nullable").Kind() == 't' || in.Get("x-nullable").Kind() == 't'
	switch {
	case nullable && m.forChecking:
		out.Set("nullable", rawjson.Value("true"))
	case nullable:
		offerNull(&out)
	}
	if !m.forChecking {
		complete(&out)
	}
	return out
}

// offerNull says in JSON Schema's terms what OpenAPI says with "nullable".
func offerNull(s *rawjson.Object) {
	if listed := typeNames(s.Get("type")); listed != nil {
		s.Set("type", mendType(names(append(listed, "null"))))
	}
	isNull := func(value rawjson.Value) bool { return value.Kind() == 'n' }
	if values := elements(s.Get("enum")); len(values) > 0 && !slices.ContainsFunc(values, isNull) {
		s.Set("enum", rawjson.Array(append(values, rawjson.Value("null"))))
	}
	if s.Get("type") == nil && slices.ContainsFunc(*s, named("allOf", "anyOf", "oneOf")) {
		*s = describe(*s, mayBeNull)
	}
}

// beside joins a keyword's value with the one that a reference beside it has brought.
func beside(keyword string, referred, own rawjson.Value) rawjson.Value {
	switch {
	case referred == nil:
	case keyword == "required":
		return names(append(texts(referred), texts(own)...))
	case keyword == "properties", keyword == "patternProperties":
		var merged propertySet
		merged.add(own, true)
		merged.add(referred, true)
		return merged.json()
	}
	return own
}

// keyword returns a keyword in its mended form, or no value to leave it out.
func (m *mender) keyword(k rawjson.Member, siblings rawjson.Object) (string, rawjson.Value) {
	switch k.Name {
	case "type":
		return k.Name, mendType(k.Value)
	case "required":
		return k.Name, names(texts(k.Value))
	case "properties", "patternProperties":
		return k.Name, m.schemasByName(k.Value)
	case "items":
		if k.Value.Kind() == '[' {
			return "prefixItems", m.schemas(k.Value)
		}
		return k.Name, m.subschema(k.Value)
	case "additionalProperties", "propertyNames":
		return k.Name, m.subschema(k.Value)
	case "contains", "not", "if", "then", "else":
		if m.forChecking {
			return "", nil
		}
		return k.Name, m.subschema(k.Value)
	case "oneOf":
		if m.forChecking {
			return "anyOf", m.schemas(k.Value)
		}
		return k.Name, m.schemas(k.Value)
	case "anyOf", "allOf", "prefixItems":
		return k.Name, m.schemas(k.Value)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		if isWhole(k.Value) && k.Value[0] != '-' {
			return k.Name, k.Value
		}
	case "multipleOf":
		if n, err := strconv.ParseFloat(string(k.Value), 64); err == nil && n > 0 {
			return k.Name, k.Value
		}
	case "minimum", "maximum": // Draft 4 makes a bound exclusive with a flag beside it.
		if exclusive := "exclusiveM" + k.Name[1:]; siblings.Get(exclusive).Kind() == 't' && k.Value.Kind() == '0' {
			return exclusive, k.Value
		}
	}
	if kind, known := plainKeywords[k.Name]; known && (kind == 0 || kind == k.Value.Kind()) {
		return k.Name, k.Value
	}
	return "", nil
}

func (m *mender) subschema(raw rawjson.Value) rawjson.Value {
	switch raw.Kind() {
	case 't', 'f':
		return raw
	case '{':
		return m.schema(raw).JSON()
	}
	return nil
}

func (m *mender) schemas(raw rawjson.Value) rawjson.Value {
	list, _ := rawjson.Elements(raw)
	for i := range list {
		list[i] = m.schema(list[i]).JSON()
	}
	if len(list) == 0 {
		return nil
	}
	return rawjson.Array(list)
}

func (m *mender) schemasByName(raw rawjson.Value) rawjson.Value {
	in, _ := rawjson.Members(raw)
	var out rawjson.Object
	for _, member := range in {
		if kind := member.Value.Kind(); kind == '{' || kind == 't' || m.forChecking {
			out = append(out, rawjson.Member{Name: member.Name, Value: m.schema(member.Value).JSON()})
		}
	}
	return out.JSON()
}

// reference returns what a $ref points to within the schema. Where that would
// repeat itself, or be too much, only the target's type stands for it.
func (m *mender) reference(ref string) rawjson.Object {
	if ref == "" || m.inlined > 2*inlineBytes || m.scanned > scanBytes {
		return nil
	}
	target, seen := m.targets[ref]
	if !seen {
		target = m.follow(ref)
		m.targets[ref] = target
	}
	m.inlined += len(target) + len(ref)
	if slices.Contains(m.open, ref) || len(m.open) == inlineDepth || m.inlined > inlineBytes {
		members, _ := rawjson.Members(target)
		if t := mendType(members.Get("type")); t != nil {
			return rawjson.Object{{Name: "type", Value: t}}
		}
		return nil
	}
	m.open = append(m.open, ref)
	defer func() { m.open = m.open[:len(m.open)-1] }()
	return m.schema(target)
}

func (m *mender) follow(ref string) rawjson.Value {
	fragment, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(fragment)
	if !local || err != nil || !jsontext.Pointer(pointer).IsValid() {
		return nil
	}
	at := m.root
	for token := range jsontext.Pointer(pointer).Tokens() {
		if m.scanned += len(at); m.scanned > scanBytes {
			return nil
		}
		list, _ := rawjson.Elements(at)
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(list) {
			at = list[i]
			continue
		}
		members, _ := rawjson.Members(at)
		at = members.Get(token)
	}
	return at
}

func mendType(raw rawjson.Value) rawjson.Value {
	listed := typeNames(raw)
	switch {
	case slices.ContainsFunc(listed, func(t string) bool { return !slices.Contains(types, t) }):
		return nil
	case len(slices.Compact(slices.Clone(listed))) == 1:
		return rawjson.String(listed[0])
	}
	return names(listed)
}

// typeNames returns the one or more types that the keyword "type" names.
func typeNames(raw rawjson.Value) []string {
	if one, ok := rawjson.Text(raw); ok {
		return []string{one}
	}
	return texts(raw)
}

func isWhole(number rawjson.Value) bool {
	n, err := strconv.ParseFloat(string(number), 64)
	return err == nil && n == math.Trunc(n)
}

// texts returns the strings in a JSON array.
func texts(raw rawjson.Value) []string {
	var out []string
	list, _ := rawjson.Elements(raw)
	for _, element := range list {
		if text, ok := rawjson.Text(element); ok {
			out = append(out, text)
		}
	}
	return out
}

// names returns a JSON array of the distinct texts, or nil if there are none.
func names(list []string) rawjson.Value {
	var out []rawjson.Value
	seen := map[string]bool{}
	for _, text := range list {
		if !seen[text] {
			seen[text] = true
			out = append(out, rawjson.String(text))
		}
	}
	if out == nil {
		return nil
	}
	return rawjson.Array(out)
}
