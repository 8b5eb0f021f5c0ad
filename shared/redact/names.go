package redact

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"
)

var (
	notLetters = regexp.MustCompile(`[^a-z]+`)
	secretName = regexp.MustCompile(`(` + secretNouns + `)(` + secretVariants + `)?$|^(auth|sig|pass|pat|bearer|cookie|tokens)$`)
)

// A name ends in a noun, or in a noun and a word that only says which one it is, or in what form.
const (
	secretNouns = `(secret|password|passwd|passphrase|credential|(access|auth|api|refresh|bearer)token|` +
		`(api|access|private|secret|subscription|signing|encryption|ssh|master|admin|auth|hmac)key)s?|` +
		`token|authori[sz]ation|signature|connectionstring|pwd|jwt|basicauth|(session|auth)cookie|(github|gitlab|gh)pat|(db|smtp|admin|user|proxy)pass`
	secretVariants = `value|text|string|hash|base|b|pem|json|raw|plain|plaintext|prod|production|staging|dev|test|live|old|new|primary|secondary`
)

// SecretName reports whether a field or parameter of this name would hold a
// credential, in any letter case or separator style. Names about one, such as
// token_url and max_tokens, do not.
func SecretName(name string) bool {
	return secretName.MatchString(notLetters.ReplaceAllString(strings.ToLower(norm.NFKC.String(name)), ""))
}

// SecretParameter is SecretName for a URL's query, where "key" is one too.
func SecretParameter(name string) bool { return SecretName(name) || strings.EqualFold(name, "key") }

// Members returns JSON with Mark for the value of every member, at any depth,
// that has a SecretName. Other bytes stay as they are, up to any syntax error.
func Members(data []byte) []byte {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), lenient...)
	var out []byte
	done := int64(0)
	for {
		read := dec.InputOffset()
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			return append(out, data[done:]...)
		}
		if err != nil {
			return append(out, data[done:read]...)
		}
		if token.Kind() == '"' && readName(dec) && SecretName(token.String()) {
			out = append(append(out, data[done:dec.InputOffset()]...), `:"`+Mark+`"`...)
			if dec.SkipValue() != nil {
				return out
			}
			done = dec.InputOffset()
		}
	}
}
