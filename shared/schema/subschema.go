package schema

import (
	"slices"
	"strings"

	"toolgate/shared/rawjson"
)

const mayBeNull = "(may be null)"

// object returns a schema's keywords. One that is no object has none.
func object(raw rawjson.Value) rawjson.Object {
	members, _ := rawjson.MembersInPlace(raw)
	return members
}

func elements(raw rawjson.Value) []rawjson.Value {
	list, _ := rawjson.Elements(raw)
	return list
}

func isEmpty(raw rawjson.Value) bool { return string(raw) == "{}" }

// rewriteSubschemas returns a copy of a portable schema, with each of the schemas directly in it rewritten.
func rewriteSubschemas(s rawjson.Object, rewrite func(rawjson.Object) rawjson.Object) rawjson.Object {
	s = slices.Clone(s)
	for i, keyword := range s {
		switch keyword.Name {
		case "items", "additionalProperties":
			if keyword.Value.Kind() == '{' {
				s[i].Value = rewrite(object(keyword.Value)).JSON()
			}
		case "anyOf", "prefixItems":
			list := elements(keyword.Value)
			for j, raw := range list {
				list[j] = rewrite(object(raw)).JSON()
			}
			s[i].Value = rawjson.Array(list)
		case "properties":
			properties := object(keyword.Value)
			for j, property := range properties {
				properties[j].Value = rewrite(object(property.Value)).JSON()
			}
			s[i].Value = properties.JSON()
		}
	}
	return s
}

// describe returns a copy of a schema with more text in its description.
func describe(s rawjson.Object, text string) rawjson.Object {
	s = slices.Clone(s)
	if text != "" {
		s.Set("description", rawjson.String(strings.TrimSpace(s.Text("description")+" "+text)))
	}
	return s
}

// inWords returns a keyword as a description tells it.
func inWords(keyword rawjson.Member) string {
	value := string(keyword.Value)
	if keyword.Name == "pattern" || keyword.Name == "format" { // Escaping would change how a pattern reads.
		value, _ = rawjson.Text(keyword.Value)
	}
	return "(" + keyword.Name + ": " + value + ")"
}

// tell moves the chosen keywords into a schema's description, where a model reads them and no provider does.
func tell(s rawjson.Object, chosen func(rawjson.Member) bool) rawjson.Object {
	if !slices.ContainsFunc(s, chosen) {
		return s
	}
	var kept rawjson.Object
	var told []string
	for _, keyword := range s {
		if chosen(keyword) {
			told = append(told, inWords(keyword))
		} else {
			kept = append(kept, keyword)
		}
	}
	return describe(kept, strings.Join(told, " "))
}

func named(keywords ...string) func(rawjson.Member) bool {
	return func(keyword rawjson.Member) bool { return slices.Contains(keywords, keyword.Name) }
}

func allBut(keywords ...string) func(rawjson.Member) bool {
	return func(keyword rawjson.Member) bool { return !slices.Contains(keywords, keyword.Name) }
}
