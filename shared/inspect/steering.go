package inspect

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"toolgate/shared/rawjson"
)

var (
	// A name that ends in one of these is about whatever comes before it, as X-Tenant-Id is about a tenant.
	identifierWords = strings.Fields(`id identifier uuid guid ref name slug key number code`)

	// These steer wherever they stand in a name.
	overrideWords = strings.Fields(`impersonate impersonation sudo override original rewrite target upstream backend
		base ip principal actor subject identity admin permission privilege`)

	// Headers lose their capitals on the way, as in "x-dbhost".
	joinedPlace = regexp.MustCompile(`^.{2,}(host|url|tenant|user)$`)

	// A host, with whatever follows it in a URL, or a mail address.
	addressValue = regexp.MustCompile(`(?i)^([^\s@]+@)?(([a-z0-9-]+\.)+[a-z]{2,}|\d+(\.\d+){3})([:/?#]\S*)?$`)
)

// Steers reports whether a header may tell a server where to pass its credential on to, or whose data to open with it.
// Its name can say so, or its value's form, or a part of the value such as one cookie or one member of JSON.
func Steers(name, value string) bool {
	return !strings.EqualFold(name, "User-Agent") && partSteers(name, value, maxNesting)
}

func partSteers(name, value string, depth int) bool {
	value = strings.TrimSpace(unescaped(url.PathUnescape, value))
	looksLikeAddress := kindOfName(name) != ordinaryName && addressValue.MatchString(value)
	if depth == 0 || nameSteers(name) || looksLikeAddress || strings.Contains(value, "://") {
		return true
	}
	return slices.ContainsFunc(namedParts(value), func(p namedPart) bool { return partSteers(p.name, p.value, depth-1) })
}

func nameSteers(name string) bool {
	words := wordsOfName(name)
	for len(words) > 1 && listed(identifierWords, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	overrides := slices.ContainsFunc(words, func(word string) bool { return listed(overrideWords, word) })
	return overrides || listed(steeringWords, last) || joinedPlace.MatchString(last)
}

type namedPart struct{ name, value string }

// namedParts returns the members of a JSON object, which may be in base64, or else the items "name=value" of a list.
func namedParts(value string) (parts []namedPart) {
	if decoded := fromBase64(value); isJSONContainer(decoded) {
		value = decoded
	}
	if members, isObject := rawjson.Members(rawjson.Value(value)); isObject {
		for _, member := range members {
			parts = append(parts, namedPart{member.Name, unquoted(string(member.Value))})
		}
		return parts
	}
	for item := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(";,&", r) }) {
		if match := assignment.FindStringSubmatch(item); match != nil {
			parts = append(parts, namedPart{match[1], unquoted(match[2])})
		}
	}
	return parts
}
