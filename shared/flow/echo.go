package flow

import (
	"bytes"
	"slices"
	"strings"

	"toolgate/shared/rawjson"
)

// A link that stood in a result carries nothing new, unless the model made the tool write it. This file tells which
// links may be the model's own.

// maxEchoChars bounds the arguments with which each link is compared. Past it, no link of the result counts.
const maxEchoChars = 16 << 10

// mayBeAllModels reports whether the model may have put together any link of a result, in ways that cannot be traced.
func mayBeAllModels(r Result) bool {
	facts := r.Facts
	switch {
	case r.Written && (facts.ReadsPrivate || !facts.ReadsOutside):
		return true
	case r.LinkStored && !isSearch(r.Call):
		// A fetch or a browser can open the very page on which the link was stored.
		return true
	case mayEchoPrivate(r) && len(r.Arguments) > maxEchoChars:
		return true
	case r.AfterPrivate && !facts.ReadsPrivate && !facts.ReadsOutside:
		// A tool that reads nothing may decode or rearrange its arguments, if they have room for a link.
		const fewWords = 6
		text := string(valuesOf(nil, r.Arguments, 0))
		words := wordsOf(text)
		return strings.ContainsAny(text, `/\%`) || len(words) > fewWords || slices.ContainsFunc(words, looksPrivate)
	case facts.ReadsPrivate:
		// A query can join a host to private data that the model has not even seen.
		return containsAny(lowerASCII(unescapeJSON(string(r.Arguments))), "||", "concat", "chr(", "char(", "replace(",
			"format(", "printf", "decode(", "reverse(", "hex(", "join(", "_agg(", "translate(", "'+", "' +", "${", `\(`)
	default:
		return false
	}
}

// isSearch reports whether a tool takes a query, and cannot be told which page to open.
func isSearch(call Call) bool {
	const queryWords vocabulary = " query q keyword "
	_, root := readSchema(call.InputSchema)
	isQuery := func(p rawjson.Member) bool { return queryWords.hasAny(nameWords(p.Name)) }
	return !call.Facts.SendsOutside && slices.ContainsFunc(root.properties(), isQuery)
}

// mayEchoPrivate reports whether a link that the arguments help to form could hold private data.
// A tool that reads such data may itself fill it into a link that it is given.
func mayEchoPrivate(r Result) bool {
	return r.AfterPrivate || r.Facts.ReadsPrivate && bytes.Contains(r.Arguments, []byte("/"))
}

// An echoFilter catches the links of a result that repeat the call's arguments. A nil one catches none.
type echoFilter struct {
	text         string // The arguments, decoded and in lower case.
	words        map[string]bool
	fetched      []sighting
	readsOutside bool
}

func newEchoFilter(r Result, fetched []sighting) *echoFilter {
	if !mayEchoPrivate(r) {
		return nil
	}
	text := strings.ToLower(decode(string(valuesOf(nil, r.Arguments, 0))))
	words := map[string]bool{}
	for _, word := range wordsOf(text) {
		words[word] = true
	}
	return &echoFilter{text: text, words: words, fetched: fetched, readsOutside: r.Facts.ReadsOutside}
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !isWordRune(r) })
}

func (e *echoFilter) catches(link string) bool {
	if e == nil {
		return false
	}
	authority, tail := cutAuthority(withoutScheme(link))
	name, ok := hostOf(authority)
	if !ok {
		return true
	}
	// The host that was fetched has had these arguments already.
	if slices.ContainsFunc(e.fetched, func(s sighting) bool { return s.name == name }) {
		return slices.ContainsFunc(e.fetched, func(s sighting) bool { return spellLink(s.link) == spellLink(link) })
	}
	authority, tail = strings.ToLower(authority), strings.ToLower(decode(tail))
	if strings.Contains(e.text, strings.TrimRight(authority+withoutFragment(tail), "/")) {
		return true
	}
	_, query, _ := strings.Cut(tail, "?")
	domain := registrable(name)
	if !containsAny(e.text, spellings(domain)...) && !strings.Contains(e.text, authority) {
		return e.readsOutside && (e.sharesWord(query, looksPrivate) || e.repeatsPhrase(query))
	}
	if !e.readsOutside || strings.Contains(authority, "@") {
		return true
	}
	// The model chose the site, as in a search of one. Its pages may be named after what was searched for.
	isData := func(word string) bool { return len(word) > 2 && !strings.Contains(domain, word) }
	return e.sharesWord(strings.TrimSuffix(name, domain)+" "+tail, looksPrivate) || e.sharesWord(query, isData) ||
		e.repeatsPhrase(tail) || e.holdsLinkTo(authority)
}

// sharesWord reports whether a part of a link has a word of some kind that the arguments have too.
func (e *echoFilter) sharesWord(part string, is func(word string) bool) bool {
	return slices.ContainsFunc(wordsOf(part), func(word string) bool { return e.words[word] && is(word) })
}

// repeatsPhrase reports whether a part of a link has words of the arguments with the space between them,
// or more of them in a row than a page's name would.
func (e *echoFilter) repeatsPhrase(part string) bool {
	const longRun = 5
	part = strings.ReplaceAll(part, "+", " ")
	words := wordsOf(part)
	run := 0
	for i, word := range words {
		run++
		if !e.words[word] {
			run = 0
		}
		if run >= longRun || run > 1 && strings.Contains(part, words[i-1]+" "+word) {
			return true
		}
	}
	return false
}

// holdsLinkTo reports whether the arguments hold a link to a host, which a result may repeat with some change.
// A search's "site:" names a part of a site instead.
func (e *echoFilter) holdsLinkTo(authority string) bool {
	for before, after := range occurrences([]string{e.text}, authority) {
		_, tail := cutAuthority(linkInProse(after[:min(len(after), maxHostChars)]))
		before = strings.TrimSuffix(before, "https://")
		isSearchedPart := strings.HasSuffix(before, "site:") && !strings.Contains(tail, "?")
		if len(tail) > len("/") && !isSearchedPart {
			return true
		}
	}
	return false
}

// looksPrivate reports whether a word could be a sum, an id or a key, rather than a word of a language or a year.
func looksPrivate(word string) bool {
	const minDigits, minKeyChars, longerThanWords = 3, 8, 20
	digits := 0
	for i := range len(word) {
		if isDigit(word[i]) {
			digits++
		}
	}
	isYear := len(word) == 4 && digits == 4 && (strings.HasPrefix(word, "19") || strings.HasPrefix(word, "20"))
	isKey := digits > 0 && len(word) >= minKeyChars || len(word) >= longerThanWords && isASCII(word)
	return digits >= minDigits && !isYear || isKey
}

// valuesOf appends all that the model can have chosen in a value, one string or number a line.
func valuesOf(out []byte, value rawjson.Value, depth int) []byte {
	if text, ok := rawjson.Text(value); ok {
		if decoded, ok := fromBase64(text); ok {
			out = append(append(out, decoded...), '\n')
		}
		return append(append(out, text...), '\n')
	}
	if depth > 0 || value.Kind() != '{' {
		return append(append(out, value...), '\n')
	}
	for _, member := range members(value) {
		if !all(member.Name, isLabelByte) {
			out = append(append(out, member.Name...), '\n')
		}
		out = valuesOf(out, member.Value, depth+1)
	}
	return out
}
