package redact

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Distinctive is the length from which a secret is unlikely to turn up by
// chance. A shorter one is masked only as a whole word, and not when encoded.
const Distinctive = 8

// A Mask removes known secrets from what a peer sends back. It finds them as
// they are, and in the encodings that honest programs echo them in: JSON, URL
// and HTML escapes, hex and base64. A nil Mask changes nothing.
type Mask struct {
	forms []string // Longest first, so that one secret inside another leaves no remainder.
	words []*regexp.Regexp
}

// NewMask returns a Mask for the secrets.
func NewMask(secrets ...Secret) *Mask {
	m := new(Mask)
	for _, secret := range secrets {
		switch text := secret.Reveal(); {
		case len(text) >= Distinctive:
			m.forms = append(m.forms, encodings(text)...)
		case text != "":
			m.words = append(m.words, wholeWord(text))
		}
	}
	if len(m.forms)+len(m.words) == 0 {
		return nil
	}
	slices.Sort(m.forms)
	m.forms = slices.Compact(m.forms)
	slices.SortStableFunc(m.forms, func(a, b string) int { return len(b) - len(a) })
	return m
}

func wholeWord(text string) *regexp.Regexp {
	pattern := regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD"))
	if wordCharacter.MatchString(text[:1]) {
		pattern = `\b` + pattern
	}
	if wordCharacter.MatchString(text[len(text)-1:]) {
		pattern += `\b`
	}
	return regexp.MustCompile(pattern)
}

var wordCharacter = regexp.MustCompile(`\w`)

// Text returns text with Mark in place of each secret.
func (m *Mask) Text(text string) string {
	if m == nil {
		return text
	}
	for _, form := range m.forms {
		text = strings.ReplaceAll(text, form, Mark)
	}
	for _, word := range m.words {
		text = word.ReplaceAllLiteralString(text, Mark)
	}
	return text
}

// JSON masks every name, string and number in data, however it is escaped.
// All other bytes stay as they are. Whatever follows a syntax error is masked
// as text.
func (m *Mask) JSON(data []byte) []byte {
	if m == nil {
		return data
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	// out holds the masked form of data[:copied]. It stays nil, and nothing is copied, until a secret is found.
	var out []byte
	copied, done := 0, 0
	for {
		token, err := dec.ReadToken()
		if err != nil {
			rest := m.Text(string(data[done:]))
			if out == nil && rest == string(data[done:]) {
				return data
			}
			return append(append(out, data[copied:done]...), rest...)
		}
		raw := data[done:dec.InputOffset()]
		done += len(raw)
		if kind := token.Kind(); kind == '"' || kind == '0' {
			text := token.String()
			if masked := m.Text(text); masked != text {
				tokenStart := done - len(bytes.TrimLeft(raw, " \t\r\n,:"))
				out = append(out, data[copied:tokenStart]...)
				out, _ = jsontext.AppendQuote(out, masked)
				copied = done
			}
		}
	}
}
