package redact

import (
	"regexp"
	"slices"
	"strings"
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

	texts []string // The secrets as they are.
	// unmistakable masks only the secrets that no name or keyword would hold by chance. It may be nil, or this Mask.
	unmistakable *Mask
}

// NewMask returns a Mask for the secrets.
func NewMask(secrets ...Secret) *Mask {
	var texts []string
	for _, secret := range secrets {
		if !secret.IsZero() {
			texts = append(texts, secret.Reveal())
		}
	}
	m := maskOf(texts)
	switch {
	case m == nil:
	case slices.ContainsFunc(texts, commonplace):
		m.unmistakable = maskOf(slices.DeleteFunc(slices.Clone(texts), commonplace))
	default:
		m.unmistakable = m
	}
	return m
}

func maskOf(texts []string) *Mask {
	if len(texts) == 0 {
		return nil
	}
	m := &Mask{texts: texts}
	for _, text := range texts {
		switch {
		case placeholder(text):
			m.words = append(m.words, wholeWord(label, text))
		case len(text) < Distinctive:
			m.words = append(m.words, wholeWord("", text))
		default:
			m.forms = append(m.forms, encodings(text)...)
		}
	}
	slices.Sort(m.forms)
	m.forms = slices.Compact(m.forms)
	slices.SortStableFunc(m.forms, func(a, b string) int { return len(b) - len(a) })
	return m
}

// label matches what announces a credential in text, such as "Bearer " or "api_key=".
const label = `(?i:bearer +|(?:key|token|secret|password|authorization)["']?(?: *[:=] *| is )["']?)`

var (
	wordCharacter = regexp.MustCompile(`\w`)
	plainWord     = regexp.MustCompile(`^([A-Za-z][a-z_]{0,11}|[A-Za-z_-]{1,7}|[0-9]{1,7})$`)
	placeholders  = []string{"true", "false", "yes", "off", "none", "null", "undefined", "n/a"}
)

// placeholder reports whether text is what people write where a credential is asked for and none is needed.
// Any text is full of these, so a Mask hides one only where it is announced as a credential.
func placeholder(text string) bool {
	const shortestSecret = 3
	return len(text) < shortestSecret || slices.Contains(placeholders, strings.ToLower(text))
}

// commonplace reports whether a secret, such as "password" or "1234", could also be a name or a keyword.
func commonplace(text string) bool { return placeholder(text) || plainWord.MatchString(text) }

// wholeWord matches text as a word, after something that matches before. That is its first group.
func wholeWord(before, text string) *regexp.Regexp {
	pattern := regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD"))
	if wordCharacter.MatchString(text[:1]) {
		pattern = `\b` + pattern
	}
	if wordCharacter.MatchString(text[len(text)-1:]) {
		pattern += `\b`
	}
	return regexp.MustCompile("(" + before + ")" + pattern)
}

// Text returns text with Mark in place of each secret.
func (m *Mask) Text(text string) string {
	if m == nil {
		return text
	}
	for _, form := range m.forms {
		text = strings.ReplaceAll(text, form, Mark)
	}
	for _, word := range m.words {
		text = word.ReplaceAllString(text, "${1}"+Mark)
	}
	return text
}
