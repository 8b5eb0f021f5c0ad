package redact

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Libraries differ in which characters they escape, and how. Each dialect turns
// Go's spelling into another's.
var (
	urlDialects = []*strings.Replacer{
		strings.NewReplacer("%2F", "/"),             // With slashes kept.
		strings.NewReplacer("+", "%20"),             // RFC 3986.
		strings.NewReplacer("+", "%20", "%2F", "/"), // Python.
		strings.NewReplacer("+", "%20", "%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*"), // JavaScript.
	}
	htmlDialects = []*strings.Replacer{
		strings.NewReplacer("&#34;", "&quot;"),                    // Express.
		strings.NewReplacer("&#34;", "&quot;", "&#39;", "&#x27;"), // Python.
	}
	jsonDialects = []*strings.Replacer{
		strings.NewReplacer("/", `\/`),                                                                                 // PHP.
		strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`),                                               // Go.
		strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`, "=", `\u003d`),                 // Gson.
		strings.NewReplacer("<", `\u003C`, ">", `\u003E`, "&", `\u0026`, "'", `\u0027`, "+", `\u002B`, `\"`, `\u0022`), // .NET.
	}
	percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)
)

// encodings returns the forms in which a program might echo text.
func encodings(text string) []string {
	query, digits := url.QueryEscape(text), hex.EncodeToString([]byte(text))
	inString := inJSONString(text)
	return slices.Concat(
		[]string{text, digits, strings.ToUpper(digits), url.PathEscape(text), percentEscape.ReplaceAllStringFunc(query, strings.ToLower)},
		inDialects(query, urlDialects),
		inDialects(html.EscapeString(text), htmlDialects),
		inDialects(inString, jsonDialects),
		[]string{inJSONString(inString), inASCII(inString)},
		inBase64(text),
	)
}

func inJSONString(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // The one error is invalid UTF-8, which it replaces.
	return string(quoted[1 : len(quoted)-1])
}

// inASCII escapes every other character, as Python's JSON does.
func inASCII(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

func inDialects(escaped string, dialects []*strings.Replacer) []string {
	forms := []string{escaped}
	for _, dialect := range dialects {
		forms = append(forms, dialect.Replace(escaped))
	}
	return forms
}

// inBase64 covers the three offsets at which text may start inside longer
// base64. The characters that it shares with its neighbours are left out.
func inBase64(text string) (forms []string) {
	for offset := range 3 {
		padded := append(make([]byte, offset), text...)
		from, to := (offset*8+5)/6, len(padded)*8/6
		forms = append(forms,
			base64.RawStdEncoding.EncodeToString(padded)[from:to],
			base64.RawURLEncoding.EncodeToString(padded)[from:to])
	}
	return forms
}
