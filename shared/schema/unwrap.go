package schema

import (
	"strings"

	"github.com/go-json-experiment/json"

	"toolgate/shared/rawjson"
)

// Unwrap reads the ways in which models write arguments that are no object and still have only one meaning:
// nothing or null for none, and the object encoded a second time, as a JSON string.
// Anything else comes back as it is, for Check to refuse.
func Unwrap(arguments string) string {
	if text := strings.TrimSpace(arguments); text == "" || text == "null" {
		return "{}"
	}
	var inner string
	if rawjson.Value(arguments).Kind() != '"' || json.Unmarshal([]byte(arguments), &inner) != nil {
		return arguments
	}
	if value := rawjson.Value(inner); value.Kind() == '{' && value.IsValid(rawjson.Lenient) {
		return inner
	}
	return arguments
}
