package schema

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"toolgate/shared/rawjson"
)

var (
	acceptedName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`) // Anthropic's rule, which Bedrock passes on.
	notInAlias   = regexp.MustCompile(`[^a-zA-Z0-9]+`)
)

// isAccepted reports whether every provider takes a property's name. Moonshot reserves some keywords.
func isAccepted(name string) bool {
	return acceptedName.MatchString(name) && name != "required" && name != "anyOf" && name != "additionalProperties"
}

// aliases are the names under which a model knows the properties whose own names a provider refuses.
// A name has one alias throughout its tool.
type aliases struct {
	byName map[string]string
	names  map[string]string // By the alias with its case folded.
}

// of returns the name by which a model knows a property.
func (a aliases) of(name string) string { return cmp.Or(a.byName[name], name) }

func chooseAliases(root rawjson.Object) aliases {
	declared := declaredNames(root)
	refused := slices.DeleteFunc(slices.Clone(declared), isAccepted)
	if len(refused) == 0 {
		return aliases{}
	}
	taken := map[string]bool{}
	for _, name := range declared {
		taken[fold(name)] = true
	}
	a := aliases{byName: map[string]string{}, names: map[string]string{}}
	slices.Sort(refused)
	for _, name := range slices.Compact(refused) {
		alias := freeAlias(name, taken)
		taken[fold(alias)] = true
		a.byName[name] = alias
		a.names[fold(alias)] = name
	}
	return a
}

// declaredNames returns the names of a portable schema's properties, at any depth.
func declaredNames(root rawjson.Object) (declared []string) {
	var visit func(rawjson.Object) rawjson.Object
	visit = func(s rawjson.Object) rawjson.Object {
		for _, property := range object(s.Get("properties")) {
			declared = append(declared, property.Name)
		}
		return rewriteSubschemas(s, visit)
	}
	visit(root)
	return declared
}

// freeAlias returns what is left of a name, and a hash of it. The hash keeps the alias apart
// from the keys that a model may add to an object by itself, as "top" could be beside "$top".
//
// An alias ends in the same letters as its name, so that a credential in a model's history is still known by it.
func freeAlias(name string, taken map[string]bool) string {
	const head, tail = 15, 40 // With the hash, within 64 characters.
	stem := strings.Trim(notInAlias.ReplaceAllString(norm.NFKC.String(name), "_"), "_")
	if len(stem) > head+tail {
		stem = stem[:head] + "_" + stem[len(stem)-tail:]
	}
	if stem == "" {
		stem = "property"
	} else if stem[0] <= '9' { // Gemini wants a letter or an underscore first.
		stem = "_" + stem
	}
	for n := 0; ; n++ {
		hash := crc32.ChecksumIEEE(fmt.Appendf(nil, "%q %d", name, n))
		if alias := fmt.Sprintf("%s_%06d", stem, hash%1_000_000); !taken[fold(alias)] {
			return alias
		}
	}
}

// apply renames a portable schema's properties. Each says its real name,
// which the tool's description and its errors use.
func (a aliases) apply(s rawjson.Object) rawjson.Object {
	s = rewriteSubschemas(s, a.apply)
	properties := object(s.Get("properties"))
	for i, property := range properties {
		if alias, renamed := a.byName[property.Name]; renamed {
			note := fmt.Sprintf("(stands for %s)", rawjson.String(property.Name))
			properties[i] = rawjson.Member{Name: alias, Value: describe(object(property.Value), note).JSON()}
		}
	}
	if properties != nil {
		s.Set("properties", properties.JSON())
	}
	required := texts(s.Get("required"))
	for i, name := range required {
		required[i] = a.of(name)
	}
	if required != nil {
		s.Set("required", names(required))
	}
	return s
}
