package inspect

import (
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
)

// Conceal returns arguments as they may be kept or shown. It is Redact, and it
// also hides the value of each member that is named like a credential.
func Conceal(raw rawjson.Value) rawjson.Value {
	for piece := range pieces(raw) {
		if text := string(raw[piece.start:piece.end]); piece.broken || len(secrets(text)) > 0 || piece.name && !harmlessName(text) {
			return Redact(redact.Members(raw))
		}
	}
	return raw
}

// RedactText is Redact for plain text. Its result is valid UTF-8.
func RedactText(text string) string {
	quoted := rawjson.String(text)
	if len(secrets(string(quoted[1:len(quoted)-1]))) == 0 {
		return strings.ToValidUTF8(text, "\ufffd")
	}
	redacted, _ := rawjson.Text(Redact(quoted))
	return redacted
}

// secrets finds what Redact hides.
func secrets(text string) []span {
	return slices.DeleteFunc(sensitive(text, maxLayers), func(s span) bool {
		return s.worth == placeholder || s.kind == email || s.kind == phone || s.kind == iban
	})
}

const keptNameBytes = 100

// harmlessNames saves judging the same few names in every call, and in every row of a list.
var harmlessNames, _ = lru.New[string, struct{}](4096) // Its one error is for a size below one.

// harmlessName reports whether a member's name, with its escapes, is certainly not a credential's.
func harmlessName(name string) bool {
	if _, known := harmlessNames.Get(name); known {
		return true
	}
	harmless := len(name) <= keptNameBytes && !strings.Contains(name, `\`) && !redact.SecretName(name)
	if harmless {
		harmlessNames.Add(name, struct{}{})
	}
	return harmless
}
