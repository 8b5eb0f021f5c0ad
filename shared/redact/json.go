package redact

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// JSON masks the names, strings and numbers in data, however they are escaped. All other bytes stay as they are.
// Whatever follows a syntax error is masked as text.
//
// A secret that is a plain word or a few digits is left where it can only be a coincidence, and where the Mark would
// break the message: in a member's name, a tool's name, a keyword of MCP or JSON Schema, and a small number.
func (m *Mask) JSON(data []byte) []byte {
	if m == nil {
		return data
	}
	w := walk{Mask: m, allowance: minAllowance + allowancePerByte*len(data)}
	return w.json(data)
}

// A walk is one masking of JSON.
type walk struct {
	*Mask
	// allowance is how many more bytes of paths, and of JSON within text, may be read. A sender can make
	// both grow with the square of what it sends. Past it, every token is masked as plain text.
	allowance int
}

const (
	minAllowance     = 1 << 16
	allowancePerByte = 8
)

func (w *walk) json(data []byte) []byte {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), lenient...)
	// out holds the masked form of data[:copied]. It stays nil, and nothing is copied, until a secret is found.
	var out []byte
	copied, done := 0, 0
	for {
		token, err := dec.ReadToken()
		if err != nil {
			rest := w.Text(string(data[done:]))
			if out == nil && rest == string(data[done:]) {
				return data
			}
			return append(append(out, data[copied:done]...), rest...)
		}
		raw := data[done:dec.InputOffset()]
		done += len(raw)
		if kind := token.Kind(); kind == '"' || kind == '0' {
			text := token.String()
			if masked := w.token(dec, kind, text); masked != text {
				tokenStart := done - len(bytes.TrimLeft(raw, " \t\r\n,:"))
				out = append(out, data[copied:tokenStart]...)
				out, _ = jsontext.AppendQuote(out, masked)
				copied = done
			}
		}
	}
}

// structural matches the JSON pointers of the strings that programs act on, in MCP and in JSON Schema.
var structural = regexp.MustCompile(
	`/(type|format|pattern|const|\$ref|\$schema|mimeType|role|protocolVersion|resultType|nextCursor)$` +
		`|/(type|required|enum|supportedVersions)/\d+$` +
		`|^/tools/\d+/name$` +
		`|^/content/\d+/(data|resource/blob)$`)

// distinctiveDigits is the length from which a number that equals a secret is taken to be that secret.
const distinctiveDigits = 6

// token masks the string or number that a decoder has just read.
func (w *walk) token(dec *jsontext.Decoder, kind jsontext.Kind, text string) string {
	masked, isSecret := w.Text(text), slices.Contains(w.texts, text)
	if masked == text && !isSecret || w.allowance < 0 {
		return masked
	}
	at := dec.StackPointer()
	w.allowance -= len(at)
	switch {
	case readName(dec), structural.MatchString(string(at)):
		return w.unmistakable.Text(text)
	case isSecret && SecretParameter(at.LastToken()):
		return Mark
	case kind == '0' && (!isSecret || len(text) < distinctiveDigits):
		return text
	case holdsJSON(text):
		return w.jsonInText(text)
	}
	return masked
}

// jsonInText masks a string that holds JSON, as tools' answers often do. It stays JSON,
// unless a secret is itself a piece of JSON, which no single token holds.
func (w *walk) jsonInText(text string) string {
	w.allowance -= len(text)
	masked := string(w.json([]byte(text)))
	spansTokens := func(secret string) bool {
		return strings.ContainsAny(secret, `{}[]",:\`) && strings.Contains(masked, secret)
	}
	if slices.ContainsFunc(w.texts, spansTokens) {
		return w.Text(text)
	}
	return masked
}

// readName reports whether the token that a decoder has just read is a member's name.
func readName(dec *jsontext.Decoder) bool {
	in, length := dec.StackIndex(dec.StackDepth())
	return in == '{' && length%2 == 1
}

func holdsJSON(text string) bool {
	return strings.IndexAny(strings.TrimSpace(text), "{[") == 0 && jsontext.Value(text).IsValid(lenient...)
}
