package schema

import (
	"slices"

	"toolgate/shared/rawjson"
)

const maxPlainValues = 500 // In an enum. Moonshot takes 1,000.

// anyValue stands for a schema with no type, which some providers refuse.
const (
	anyButArray = `{"type":"string"},{"type":"number"},{"type":"boolean"},{"type":"object"}`
	anyValue    = `[` + anyButArray + `,{"type":"array","items":{"anyOf":[` + anyButArray + `]}}]`
)

// Plain returns a schema in the subset that every provider takes, for one that has refused the usual form: type,
// description, properties, required, items, an enum of words, and an anyOf that stands alone. Other keywords
// are told in descriptions. Properties keep their names, so arguments need no further mapping.
func Plain(offered rawjson.Value) rawjson.Value {
	root := plain(portable(object(Offer(offered)).Without("title"), 0))
	properties := object(root.Get("properties"))
	// Amazon Nova refuses a description at the root, and it may say which arguments go together.
	if about := root.Text("description"); about != "" && properties != nil {
		properties[0].Value = describePlain(object(properties[0].Value), "About all the arguments: "+about).JSON()
	}
	root.Set("properties", properties.JSON())
	return root.Without("description").JSON()
}

func plain(s rawjson.Object) rawjson.Object {
	if s.Get("description") == nil {
		s = describe(s, s.Text("title"))
	}
	s = slices.DeleteFunc(s.Without("title"), saysLittle)
	if s.Get("type") == nil {
		return plainAlternatives(s)
	}
	if !isEnumOfWords(s) {
		s = tell(s, named("enum"))
	}
	s = tell(s, allBut("type", "description", "properties", "required", "items", "enum"))
	return rewriteSubschemas(s, plain)
}

// saysLittle reports whether a model does as well without a keyword.
func saysLittle(keyword rawjson.Member) bool {
	switch keyword.Name {
	case "additionalProperties":
		return keyword.Value.Kind() != '{' || isEmpty(keyword.Value)
	case "properties":
		return isEmpty(keyword.Value)
	}
	return keyword.Name == "default" && keyword.Value.Kind() == 'n'
}

func isEnumOfWords(s rawjson.Object) bool {
	words := texts(s.Get("enum"))
	return s.Text("type") == "string" && len(words) <= maxPlainValues && !slices.Contains(words, "")
}

// plainAlternatives is plain for a schema that has no type.
func plainAlternatives(s rawjson.Object) rawjson.Object {
	var branches []rawjson.Value
	for _, raw := range elements(s.Get("anyOf")) {
		if object(raw).Text("type") == "null" {
			s = describe(s, mayBeNull)
			continue
		}
		branch := plain(object(raw))
		if inner := branch.Get("anyOf"); inner != nil {
			branches = append(branches, elements(inner)...)
		} else {
			branches = append(branches, branch.JSON())
		}
	}
	about := tell(s.Without("anyOf"), allBut("description")).Text("description")
	switch len(branches) {
	case 0:
		return describePlain(rawjson.Object{{Name: "anyOf", Value: rawjson.Value(anyValue)}}, about)
	case 1:
		return describePlain(object(branches[0]), about)
	}
	return describePlain(rawjson.Object{{Name: "anyOf", Value: rawjson.Array(branches)}}, about)
}

// describePlain is describe for a plain schema. Gemini takes nothing beside an anyOf, so its first branch has the text.
func describePlain(s rawjson.Object, text string) rawjson.Object {
	branches := elements(s.Get("anyOf"))
	if len(branches) == 0 {
		return describe(s, text)
	}
	branches[0] = describe(object(branches[0]), text).JSON()
	return rawjson.Object{{Name: "anyOf", Value: rawjson.Array(branches)}}
}
