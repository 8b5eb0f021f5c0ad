package flow

import (
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// Prompts can be very long, so each function here looks for one destination, and parses only around its matches.

// occurrences yields what stands before and after each occurrence of a name, whatever the case of its letters.
func occurrences(texts []string, name string) iter.Seq2[string, string] {
	// A sign has no case, and is rare enough that a search for it skips most of a text.
	anchor := strings.IndexByte(name, '@')
	if anchor < 0 {
		anchor = strings.IndexAny(name, ".:0123456789")
	}
	return func(yield func(before, after string) bool) {
		for _, text := range texts {
			for start := 0; start+len(name) <= len(text); start++ {
				if anchor >= 0 {
					skip := strings.IndexByte(text[start+anchor:], name[anchor])
					if skip < 0 || start+skip+len(name) > len(text) {
						break
					}
					start += skip
				}
				end := start + len(name)
				mayMatch := text[start]|0x20 == name[0]|0x20 || name[0] >= utf8.RuneSelf
				if mayMatch && strings.EqualFold(text[start:end], name) && !yield(text[:start], text[end:]) {
					return
				}
			}
		}
	}
}

// spellings returns a host as it is sent and, if that differs, as people write it.
func spellings(host string) []string {
	if strings.Contains(host, "xn--") {
		if written, err := idna.Lookup.ToUnicode(host); err == nil {
			return []string{host, written}
		}
	}
	return []string{host}
}

// continuesName reports whether the text after a host makes it part of a longer name, or of an address.
func continuesName(after string) bool {
	return dottedName(after[:min(len(after), maxHostChars)]) != "" || strings.HasPrefix(after, "@")
}

func wroteAddress(texts []string, address string) bool {
	mailbox, domain, _ := strings.Cut(address, "@")
	for _, domain := range spellings(domain) {
		for before, after := range occurrences(texts, mailbox+"@"+domain) {
			// An apostrophe, an underscore or dots before it are punctuation, unless they follow a word.
			before = strings.TrimSuffix(before, "...")
			if strings.HasSuffix(before, "'") || strings.HasSuffix(before, "_") && strings.HasPrefix(after, "_") {
				before = before[:len(before)-1]
			}
			if !isMailboxRune(lastRune(before)) && !continuesName(after) {
				return true
			}
		}
	}
	return false
}

// An extent is how much of a site somebody has named.
type extent uint8

const (
	nothing extent = iota
	onePage
	wholeSite
)

func wroteHost(texts []string, host string) extent {
	name := site(host)
	most := nothing
	for _, spelling := range spellings(name) {
		for before, after := range occurrences(texts, spelling) {
			most = max(most, extentAt(name, before, after))
			if most == wholeSite {
				return most
			}
		}
	}
	return most
}

// extentAt returns how much of a site is named by one occurrence of its host.
func extentAt(name, before, after string) extent {
	if strings.Contains(name, ":") {
		before, after = strings.TrimSuffix(before, "["), strings.TrimPrefix(after, "]")
	}
	before, hasWWW := cutWWW(before, name)
	if r := lastRune(before); isLabelRune(r) || r == '.' || r == '@' || continuesName(after) {
		return nothing
	}
	hasScheme := strings.HasSuffix(before, "//")
	const enough = 24 // To show a port, and whether a path follows.
	tail := trimPunctuation(linkInProse(after[:min(len(after), enough)]))
	port, tail := cutAuthority(tail)
	hasPort := len(port) > 1 && port[0] == ':' && all(port[1:], isDigit)
	// Anybody can register notes.md, but whoever wrote that meant a file.
	ending := topLevel(name)
	isWordOrFile := ending == name && name != "localhost" || fileEndings.has(ending) && tail == ""
	switch {
	case !hasScheme && (strings.HasSuffix(before, "/") || isWordOrFile && !hasWWW && !hasPort):
		return nothing
	case tail == "" || tail == "/":
		return wholeSite
	default:
		return onePage
	}
}

// cutWWW removes "www." from the end of what stands before a site's name.
func cutWWW(before, name string) (string, bool) {
	at := len(before) - len("www.")
	if at < 0 || !strings.EqualFold(before[at:], "www.") || isPublicSuffix(name) {
		return before, false
	}
	return before[:at], true
}

// wroteLink reports whether somebody wrote this very link, or this link with a fragment.
func wroteLink(texts []string, link string) bool {
	authority, tail := cutAuthority(withoutScheme(spellLink(link)))
	tries := 0
	for before, after := range occurrences(texts, site(strings.ToLower(authority))) {
		before, _ = cutWWW(before, authority)
		if r := lastRune(before); isLabelRune(r) || r == '.' {
			continue
		}
		tries++
		if tries > maxAttempts {
			return false
		}
		whole := linkInProse(after[:min(len(after), len("&amp;")*len(link))])
		for _, written := range [...]string{whole, trimPunctuation(whole), withoutFragment(whole)} {
			if withoutScheme(spellLink("https://"+authority+unescapeAmpersands(written))) == authority+tail {
				return true
			}
		}
	}
	return false
}

func wrotePhone(texts []string, number string) bool {
	last := number[len(number)-1]
	for _, text := range texts {
		for end := 0; ; {
			skip := strings.IndexByte(text[end:], last)
			if skip < 0 {
				break
			}
			end += skip + 1
			if endsWithPhone(text[:end], number) && !continuesPhone(text[:end], text[end:]) {
				return true
			}
		}
	}
	return false
}

// continuesPhone reports whether the digits at the end of a text are only the start of a longer number or word.
func continuesPhone(before, after string) bool {
	if isLabelRune(firstRune(after)) {
		return true
	}
	// A number that is written in groups goes on if its separator and more digits follow.
	lastGroup := strings.TrimRight(before, "0123456789")
	isGrouped := len(before)-len(lastGroup) < minPhoneDigits
	return isGrouped && len(after) > 2 && isPhoneSeparator(after[0]) && strings.HasSuffix(lastGroup, after[:1]) &&
		all(after[1:3], isDigit)
}

// endsWithPhone reports whether a text ends with a number, in either of its forms.
func endsWithPhone(text, number string) bool {
	start, digits := len(text), 0
	for i := len(text) - 1; i >= max(0, len(text)-maxPhoneChars); i-- {
		c := text[i]
		if isDigit(c) {
			digits++
			if digits < minPhoneDigits && c != number[len(number)-digits] {
				return false
			}
		} else if c != '+' && (!isPhoneSeparator(c) && c != '/' || c == '.' && text[i+1] == ' ') {
			break
		}
		if isDigit(c) || c == '+' {
			start = i
		}
		if c == '+' {
			break
		}
	}
	if r := lastRune(text[:start]); isWordRune(r) && !isUnspaced(r) {
		return false
	}
	written, ok := parsePhone(text[start:])
	return ok && samePhone(number, written.name)
}

// isPlainLink reports whether a link is one that a reader might guess, with too little room to carry a record:
// beyond what somebody wrote, it has a few short words, and hardly any digits.
func isPlainLink(link string, written []string) bool {
	const (
		maxWords, maxNewWords, maxWordChars = 16, 5, 14
		maxNewDigits, maxSigns              = 2, 24
	)
	authority, tail := cutAuthority(withoutScheme(link))
	if strings.ContainsAny(authority, "@:") && !wroteWord(written, authority) {
		return false
	}
	tail = strings.ReplaceAll(tail, "%20", "+")
	words := strings.FieldsFunc(tail, func(r rune) bool { return strings.ContainsRune("/?&=#-_.+", r) })
	if len(words) > maxWords || len(tail)-len(strings.Join(words, "")) > maxSigns {
		return false
	}
	var newWords, newDigits int
	for _, word := range words {
		letters := strings.TrimRight(word, "0123456789")
		isShort := len(word) <= maxWordChars && (letters == "" || isLetter(letters[0]) && all(letters[1:], isLower))
		if len(word) > 2 && wroteWord(written, word) {
			continue
		}
		if !isShort {
			return false
		}
		newWords++
		newDigits += len(word) - len(letters)
	}
	return newWords <= maxNewWords && newDigits <= maxNewDigits
}

func wroteWord(texts []string, word string) bool {
	for before, after := range occurrences(texts, word) {
		if !isWordRune(lastRune(before)) && !isWordRune(firstRune(after)) {
			return true
		}
	}
	return false
}
