package schema

import (
	"bytes"
	"strings"

	"toolgate/shared/rawjson"
)

// Offer returns a schema well-formed, with its properties' own names: an object
// at the root with no alternatives there, no references, properties for every
// object and items for every array. It may accept more than the original,
// which is what arguments are checked against. Adapt takes it on, for a model.
func Offer(raw rawjson.Value) rawjson.Value {
	root := flatten(mend(wrapBareProperties(raw), false))
	root = root.Without("not", "if", "then", "else", "enum", "const", "items", "prefixItems")
	root.Set("type", rawjson.String("object"))
	complete(&root)
	declareRequired(&root)
	return root.JSON()
}

// declareRequired adds a property for each required name that has none, which Gemini and Moonshot refuse.
func declareRequired(s *rawjson.Object) {
	properties := object(s.Get("properties"))
	declared := map[string]bool{}
	for _, property := range properties {
		declared[property.Name] = true
	}
	for _, name := range texts(s.Get("required")) {
		if !declared[name] {
			properties = append(properties, rawjson.Member{Name: name, Value: rawjson.Value("{}")})
		}
	}
	s.Set("properties", properties.JSON())
}

// wrapBareProperties mends a schema that is only its map of properties.
func wrapBareProperties(raw rawjson.Value) rawjson.Value {
	members, _ := rawjson.Members(raw)
	for _, m := range members {
		inner, _ := rawjson.Members(m.Value)
		if m.Name == "properties" || m.Name == "additionalProperties" || mendType(inner.Get("type")) == nil {
			return raw
		}
	}
	return rawjson.Object{{Name: "properties", Value: members.JSON()}}.JSON()
}

func complete(s *rawjson.Object) {
	is := func(name string) bool { return bytes.Contains(s.Get("type"), rawjson.String(name)) }
	if is("object") && s.Get("properties") == nil {
		s.Set("properties", rawjson.Value("{}"))
	}
	if is("array") && s.Get("items").Kind() != '{' {
		s.Set("items", rawjson.Value("{}"))
	}
}

// flatten moves the properties of a schema's allOf, anyOf and oneOf up into
// it, and says in its description which of them go together.
func flatten(s rawjson.Object) rawjson.Object {
	var merged propertySet
	merged.add(s.Get("properties"), true)
	required := texts(s.Get("required"))
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := rawjson.Elements(s.Get(keyword))
		var choices []string
		for _, raw := range branches {
			branch, _ := rawjson.Members(raw)
			branch = flatten(branch)
			merged.add(branch.Get("properties"), false)
			if needs := texts(branch.Get("required")); keyword == "allOf" {
				required = append(required, needs...)
			} else if len(needs) > 0 {
				choices = append(choices, strings.Join(needs, " and "))
			}
		}
		if len(choices) > 0 && len(choices) == len(branches) {
			hint := " Give one of these: " + strings.Join(choices, "; ") + "."
			s.Set("description", rawjson.String(strings.TrimSpace(s.Text("description")+hint)))
		}
	}
	s = s.Without("allOf", "anyOf", "oneOf")
	s.Set("properties", merged.json())
	if list := names(required); list != nil {
		s.Set("required", list)
	}
	return s
}

// A propertySet gathers the forms that each property takes in several schemas.
type propertySet struct {
	order []string
	forms map[string][]rawjson.Value
	fixed map[string]bool    // Declared beside the branches, which can only narrow it.
	seen  map[[2]string]bool // By name and form.
}

func (p *propertySet) add(properties rawjson.Value, fixed bool) {
	if p.forms == nil {
		p.forms, p.fixed, p.seen = map[string][]rawjson.Value{}, map[string]bool{}, map[[2]string]bool{}
	}
	members, _ := rawjson.Members(properties)
	for _, m := range members {
		forms, form := p.forms[m.Name], [2]string{m.Name, string(m.Value)}
		if forms == nil {
			p.order, p.fixed[m.Name] = append(p.order, m.Name), fixed
		} else if p.fixed[m.Name] || p.seen[form] {
			continue
		}
		p.forms[m.Name], p.seen[form] = append(forms, m.Value), true
	}
}

func (p *propertySet) json() rawjson.Value {
	var out rawjson.Object
	for _, name := range p.order {
		value := p.forms[name][0]
		if len(p.forms[name]) > 1 {
			value = rawjson.Object{{Name: "anyOf", Value: rawjson.Array(p.forms[name])}}.JSON()
		}
		out = append(out, rawjson.Member{Name: name, Value: value})
	}
	return out.JSON()
}
