package flow

import (
	"strings"

	"toolgate/shared/rawjson"
)

// A declaration is what a tool's schema says of one value: each of the subschemas that may apply to it.
// It is empty for a value that the schema does not declare.
type declaration []rawjson.Object

// maxAlternatives bounds a declaration, whose references may form a circle.
const maxAlternatives = 32

// A schema is a tool's input schema.
type schema struct{ root rawjson.Object }

func readSchema(value rawjson.Value) (schema, declaration) {
	root, ok := rawjson.MembersInPlace(value)
	if !ok {
		return schema{}, nil
	}
	s := schema{root}
	return s, s.expand(nil, root)
}

// expand adds a subschema to a declaration, with all that it refers to or combines.
func (s schema) expand(d declaration, sub rawjson.Object) declaration {
	if len(d) >= maxAlternatives {
		return d
	}
	d = append(d, sub)
	for _, member := range sub {
		switch member.Name {
		case "$ref":
			d = s.expand(d, s.resolve(sub.Text("$ref")))
		case "anyOf", "oneOf", "allOf":
			alternatives, _ := rawjson.Elements(member.Value)
			for _, alternative := range alternatives {
				d = s.expand(d, members(alternative))
			}
		}
	}
	return d
}

func (s schema) resolve(reference string) rawjson.Object {
	path, ok := strings.CutPrefix(reference, "#/")
	if !ok {
		return nil
	}
	at := s.root
	for name := range strings.SplitSeq(path, "/") {
		at = members(at.Get(name))
	}
	return at
}

// properties returns the members that a declared object may have.
func (d declaration) properties() rawjson.Object {
	var properties rawjson.Object
	for _, sub := range d {
		properties = append(properties, members(sub.Get("properties"))...)
	}
	return properties
}

// takesAnything reports whether a schema leaves an object's members open, as those of small servers often do.
func (d declaration) takesAnything() bool { return len(d) == 1 && len(d.properties()) == 0 }

// property returns the declaration of one of an object's properties.
func (s schema) property(properties rawjson.Object, name string) declaration {
	var d declaration
	for _, property := range properties {
		if property.Name == name {
			d = s.expand(d, members(property.Value))
		}
	}
	return d
}

// items returns the declaration of an array's elements.
func (s schema) items(array declaration) declaration {
	var d declaration
	for _, sub := range array {
		if items := sub.Get("items"); items != nil {
			d = s.expand(d, members(items))
		}
	}
	return d
}

// says reports whether a declaration's description holds one of some phrases.
func (d declaration) says(phrases ...string) bool {
	for _, sub := range d {
		if containsAny(strings.ToLower(sub.Text("description")), phrases...) {
			return true
		}
	}
	return false
}

// role returns the role that a declaration gives to an argument whose name tells nothing.
func (d declaration) role() role {
	for _, sub := range d {
		switch sub.Text("format") {
		case "email", "idn-email", "phone":
			return recipients
		case "uri", "url", "iri", "hostname":
			return link
		}
		const openingWords = 4 // What comes later is usually about something else.
		words := strings.Fields(strings.ToLower(sub.Text("description")))
		opening := " " + strings.Join(words[:min(len(words), openingWords)], " ")
		switch {
		case containsAny(opening, " whether", " if "):
		case containsAny(opening, " recipient", " email address", " phone number"):
			return recipients
		case containsAny(opening, " url"):
			return link
		}
	}
	return unknown
}

// offers reports whether a value is one of those that a declaration lists.
func (d declaration) offers(value string) bool {
	for _, sub := range d {
		choices, _ := rawjson.Elements(sub.Get("enum"))
		for _, choice := range choices {
			if text, _ := rawjson.Text(choice); text == value {
				return true
			}
		}
	}
	return false
}

// members returns nothing for a value that is no object.
func members(value rawjson.Value) rawjson.Object {
	if value.Kind() != '{' {
		return nil
	}
	object, _ := rawjson.MembersInPlace(value)
	return object
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
