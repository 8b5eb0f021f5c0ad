package flow

import (
	"encoding/base64"
	"html"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isLower(c byte) bool     { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool     { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool    { return isLower(c) || isUpper(c) }
func isAlnum(c byte) bool     { return isLetter(c) || isDigit(c) }
func isLabelByte(c byte) bool { return isAlnum(c) || c == '-' || c == '_' }
func isASCII(s string) bool   { return all(s, func(c byte) bool { return c < utf8.RuneSelf }) }

func isMailboxByte(c byte) bool {
	return isLabelByte(c) || c == '.' || c == '+' || c == '\'' || c == '=' || c >= utf8.RuneSelf
}

// isWordRune reports whether a character can be part of a word, in any script.
func isWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return isAlnum(byte(r))
	}
	return unicode.In(r, unicode.L, unicode.M, unicode.N)
}

// isUnspaced reports whether a character is of a script that puts no space between its words and a link.
func isUnspaced(r rune) bool {
	return r >= utf8.RuneSelf &&
		(r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

// isLabelRune reports whether a character in prose continues a host's label.
func isLabelRune(r rune) bool { return r == '-' || r == '_' || isWordRune(r) && !isUnspaced(r) }

func all(s string, is func(byte) bool) bool {
	for i := range len(s) {
		if !is(s[i]) {
			return false
		}
	}
	return true
}

func firstRune(s string) rune {
	r, _ := utf8.DecodeRuneInString(s)
	return r
}

func lastRune(s string) rune {
	r, _ := utf8.DecodeLastRuneInString(s)
	return r
}

// lowerASCII leaves other letters alone, since Unicode lowers some of them to ASCII ones.
func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		return r
	}, s)
}

func trimPrefixFold(s, prefix string) string {
	if len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix) {
		return s[len(prefix):]
	}
	return s
}

// A vocabulary is words with a space before and after each. Unlike a map, it costs nothing at start-up.
type vocabulary string

func (v vocabulary) has(word string) bool {
	for rest := string(v); word != ""; {
		at := strings.Index(rest[1:], word) + 1
		end := at + len(word)
		if at == 0 || end == len(rest) {
			return false
		}
		if rest[at-1] == ' ' && rest[end] == ' ' {
			return true
		}
		rest = rest[at:]
	}
	return false
}

func (v vocabulary) hasAny(words []string) bool {
	for _, word := range words {
		if v.has(word) {
			return true
		}
	}
	return false
}

// maxDecodings is how many layers of escapes are removed.
const maxDecodings = 4

// decodeOnce removes one layer of everything that can disguise a destination.
func decodeOnce(s string) string { return unbracket(fold(unescape(html.UnescapeString(s)))) }

// decode removes every layer, up to maxDecodings.
func decode(s string) string {
	for range maxDecodings {
		decoded := decodeOnce(s)
		if decoded == s {
			break
		}
		s = decoded
	}
	return s
}

// fold drops invisible characters, and gives full-width and other variants their ordinary form.
func fold(s string) string {
	if isASCII(s) {
		return s
	}
	s = strings.Map(func(r rune) rune {
		switch {
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			return -1
		case r == '。' || r == '｡':
			return '.'
		case r == '‐' || r == '‑':
			return '-'
		}
		return r
	}, s)
	return norm.NFKC.String(s)
}

// unescape decodes percent and backslash escapes, and leaves broken ones as they are.
func unescape(s string) string { return replaceEscapes(s, `%\`) }

// unescapeJSON decodes backslash escapes in a text that need not be JSON.
func unescapeJSON(s string) string { return replaceEscapes(s, `\`) }

func replaceEscapes(s, introducers string) string {
	at := strings.IndexAny(s, introducers)
	if at < 0 {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	for ; at >= 0; at = strings.IndexAny(s, introducers) {
		out.WriteString(s[:at])
		s = s[at+writeEscape(&out, s[at:]):]
	}
	out.WriteString(s)
	return out.String()
}

// writeEscape writes what the escape at the start of a text stands for, and returns the escape's length.
func writeEscape(out *strings.Builder, s string) int {
	if s[0] == '%' {
		if n, ok := hexAt(s, 1, 2); ok {
			out.WriteByte(byte(n))
			return 3
		}
	} else if len(s) > 1 {
		if i := strings.IndexByte(`nrt/"\_.`, s[1]); i >= 0 {
			out.WriteByte("\n\r\t/\"\\_."[i])
			return 2
		}
		if n, ok := hexAt(s, 2, 4); ok && s[1] == 'u' {
			out.WriteRune(rune(n))
			return 6
		}
		if n, ok := hexAt(s, 2, 2); ok && s[1] == 'x' {
			out.WriteByte(byte(n))
			return 4
		}
	}
	out.WriteByte(s[0])
	return 1
}

func hexAt(s string, at, digits int) (uint64, bool) {
	isHex := func(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
	if len(s) < at+digits || !all(s[at:at+digits], isHex) {
		return 0, false
	}
	n, err := strconv.ParseUint(s[at:at+digits], 16, 32)
	return n, err == nil
}

// unbracket rewrites "a [at] b (dot) c" and "b[.]c".
func unbracket(s string) string {
	var out []byte
	copied := 0
	for i := 0; i < len(s); i++ {
		if s[i] != '[' && s[i] != '(' && s[i] != '{' {
			continue
		}
		inside := s[i+1 : min(len(s), i+len("[ dot ]"))]
		end := strings.IndexAny(inside, "])}")
		if end < 0 {
			continue
		}
		var meant byte
		switch strings.ToLower(strings.TrimSpace(inside[:end])) {
		case "at", "@":
			meant = '@'
		case "dot", ".":
			meant = '.'
		case ":":
			meant = ':'
		default:
			continue
		}
		out = append(append(out, strings.TrimRight(s[copied:i], " ")...), meant)
		copied = len(s) - len(strings.TrimLeft(s[i+end+2:], " "))
		i = copied - 1
	}
	if out == nil {
		return s
	}
	return string(out) + s[copied:]
}

// fromBase64 decodes a value that is base64 as a whole, in either alphabet.
func fromBase64(s string) (string, bool) {
	const minChars = 12
	inAlphabet := func(c byte) bool { return isLabelByte(c) || strings.IndexByte("+/=\r\n", c) >= 0 }
	if len(s) < minChars || !all(s, inAlphabet) {
		return "", false
	}
	s = strings.ReplaceAll(strings.ReplaceAll(strings.TrimRight(s, "=\r\n"), "-", "+"), "_", "/")
	decoded, err := base64.RawStdEncoding.DecodeString(s)
	return string(decoded), err == nil
}
