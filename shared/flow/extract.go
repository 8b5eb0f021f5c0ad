package flow

import (
	"iter"
	"net/url"
	"strings"
)

// linksOf yields the links in a result, in each way that a reader might cut them from their surroundings.
// Relative links are resolved against base, unless that is empty.
func linksOf(text, base string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for range 2 { // JSON often holds a string of JSON.
			text = unescapeJSON(text)
		}
		emit := func(link string) bool {
			unescaped := unescapeAmpersands(link)
			return yield(unescaped) && (unescaped == link || yield(link))
		}
		_ = absoluteLinks(text, emit) && relativeLinks(text, base, emit) && wwwLinks(text, emit)
	}
}

// Each of the following returns false once emit has.

func absoluteLinks(text string, emit func(string) bool) bool {
	for {
		start := nextLink(text)
		if start < 0 {
			return true
		}
		link := linkInProse(text[start:])
		if !emitCuts(link, lastRune(text[:start]), emit) {
			return false
		}
		// Links in a row of a table or a list need have no space between them.
		for rest := link; ; {
			next := strings.Index(rest, ",http")
			if next < 0 {
				break
			}
			rest = rest[next+1:]
			cell, _, _ := strings.Cut(rest, ",")
			if !emit(trimPunctuation(cell)) {
				return false
			}
		}
		text = text[start+len(link):]
	}
}

// emitCuts emits a link without the punctuation that follows it, and with it, since that may be a part of it.
func emitCuts(link string, opener rune, emit func(string) bool) bool {
	if len(link) > maxLinkChars {
		link, _, _ = strings.Cut(link[:maxLinkChars+1], ",")
	}
	if opener == '\'' {
		link, _, _ = strings.Cut(link, "'")
	}
	for _, quote := range [...]string{"&quot;", "&lt;", "&gt;"} {
		link, _, _ = strings.Cut(link, quote)
	}
	trimmed := trimPunctuation(link)
	cell, _, isInRow := strings.Cut(trimmed, ",")
	return emit(trimmed) && (trimmed == link || emit(link)) && (!isInRow || emit(cell))
}

// wwwLinks finds the links that start with "www." instead of a scheme.
func wwwLinks(text string, emit func(string) bool) bool {
	for {
		start := strings.Index(text, "www.")
		if start < 0 {
			return true
		}
		link, opener := linkInProse(text[start:]), lastRune(text[:start])
		isPartOfOther := isLabelRune(opener) || strings.ContainsRune("/.@", opener)
		if !isPartOfOther && !emitCuts(link, opener, emit) {
			return false
		}
		text = text[start+len(link):]
	}
}

func relativeLinks(text, base string, emit func(string) bool) bool {
	if base == "" {
		return true
	}
	page, err := url.Parse(spellLink(base))
	if err != nil {
		return true
	}
	// Markdown, HTML, a browser's snapshot, and JSON.
	for _, opening := range [...]string{"](", "href=", "src=", "/url: ", `":"/`, `": "/`} {
		rest := text
		for range maxCandidates {
			at := strings.Index(rest, opening)
			if at < 0 {
				break
			}
			rest = rest[at+len(strings.TrimSuffix(opening, "/")):]
			target := relativeTarget(rest[:min(len(rest), maxLinkChars)])
			rest = rest[len(target):]
			reference, err := url.Parse(target)
			if err != nil || target == "" || reference.Scheme != "" {
				continue
			}
			if !emit(page.ResolveReference(reference).String()) {
				return false
			}
		}
	}
	return true
}

func relativeTarget(text string) string {
	if quoted, ok := strings.CutPrefix(text, "'"); ok {
		text, _, _ = strings.Cut(quoted, "'")
	}
	return linkInProse(strings.TrimPrefix(strings.TrimPrefix(text, `"`), "<"))
}
