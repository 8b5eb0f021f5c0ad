package flow

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxLinkChars is about what servers accept. A longer link is never taken for one that was read.
const maxLinkChars = 8192

// cutScheme returns a URL's scheme in lower case, and what follows its colon. A host with a port has no scheme.
func cutScheme(link string) (scheme, rest string) {
	end := 0
	for end < len(link) && (isAlnum(link[end]) || link[end] == '+' || link[end] == '-') {
		end++
	}
	if end == 0 || end == len(link) || link[end] != ':' || !isLetter(link[0]) {
		return "", link
	}
	scheme, rest = strings.ToLower(link[:end]), link[end+1:]
	if port, _ := cutAuthority(rest); port != "" && len(port) <= len("65535") && all(port, isDigit) {
		return "", link
	}
	return scheme, rest
}

func withoutScheme(link string) string {
	_, rest := cutScheme(link)
	return strings.TrimPrefix(rest, "//")
}

// cutAuthority splits a URL without its scheme before its path, query or fragment.
func cutAuthority(s string) (authority, tail string) {
	if end := strings.IndexAny(s, "/?#"); end >= 0 {
		return s[:end], s[end:]
	}
	return s, ""
}

// hostOf returns the host of an authority, if every client would find the same one in it.
func hostOf(authority string) (string, bool) {
	if user, rest, ok := strings.Cut(authority, "@"); ok {
		isPlain := func(c byte) bool { return isLabelByte(c) || strings.IndexByte(".:%+~=!$*", c) >= 0 }
		if !all(user, isPlain) {
			return "", false
		}
		authority = rest
	}
	if colon := strings.LastIndexByte(authority, ':'); colon >= 0 && all(authority[colon+1:], isDigit) {
		authority = authority[:colon]
	}
	if strings.Contains(authority, ":") && !strings.HasPrefix(authority, "[") {
		return "", false
	}
	return parseHost(authority)
}

// spellLink returns a link as it is compared. It evens out only what a client would before sending it,
// since any other freedom of spelling could carry data.
func spellLink(link string) string {
	scheme, rest := cutScheme(link)
	if scheme == "" {
		scheme = "https"
	}
	authority, tail := cutAuthority(strings.TrimPrefix(rest, "//"))
	if !strings.HasPrefix(tail, "/") {
		tail = "/" + tail
	}
	out := make([]byte, 0, len(link)+len("https:///"))
	out = append(append(append(out, scheme...), "://"...), authority...)
	for _, c := range []byte(tail) {
		if c == ' ' || c >= utf8.RuneSelf {
			const hex = "0123456789ABCDEF"
			out = append(out, '%', hex[c>>4], hex[c&15])
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

func withoutFragment(link string) string {
	link, _, _ = strings.Cut(link, "#")
	return link
}

// nextLink returns where the first URL with a scheme starts in a text, or -1.
func nextLink(text string) int {
	for from := 0; ; {
		at := strings.Index(text[from:], "://")
		if at < 0 {
			return -1
		}
		at += from
		start := at
		for start > 0 && isAlnum(text[start-1]) {
			start--
		}
		for start < at && isDigit(text[start]) {
			start++
		}
		if start < at {
			return start
		}
		from = at + len("://")
	}
}

// linkInProse returns the link at the start of a text as a reader sees it, with any punctuation that follows it.
func linkInProse(text string) string {
	depth := 0
	for i, r := range text {
		switch {
		case r == '(' || r == '[':
			depth++
		case r == ')' || r == ']':
			depth--
			if depth < 0 {
				return text[:i]
			}
		case r <= ' ' || r == '<' || r == '>' || r == '"' || r == '`' || r == '\\' || r == '|':
			return text[:i]
		case r >= utf8.RuneSelf && (unicode.IsSpace(r) || unicode.IsPunct(r) && !unicode.Is(unicode.Pd, r)):
			return text[:i]
		}
	}
	return text
}

// trimPunctuation removes what ends the sentence, the quotation or the brackets in which a link stands.
func trimPunctuation(link string) string {
	unmatched := strings.Count(link, ")") - strings.Count(link, "(")
	unmatchedSquare := strings.Count(link, "]") - strings.Count(link, "[")
	for link != "" {
		r, size := utf8.DecodeLastRuneInString(link)
		switch {
		case r == ')' && unmatched > 0:
			unmatched--
		case r == ']' && unmatchedSquare > 0:
			unmatchedSquare--
		case strings.ContainsRune(".,;:!?*'\"`}>…。，、”’»）", r):
		default:
			return link
		}
		link = link[:len(link)-size]
	}
	return link
}

// unescapeAmpersands undoes the one HTML escape that links need. A full decoder would also rewrite "&copy=1".
func unescapeAmpersands(link string) string {
	if !strings.Contains(link, ";") {
		return link
	}
	for _, escape := range [...]string{"&#38;", "&#038;", "&#x26;", "&amp;"} {
		link = strings.ReplaceAll(link, escape, "&")
	}
	return link
}
