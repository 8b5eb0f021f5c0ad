package flow

import (
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"
)

// scan finds the destinations in a free text.
func (f *finder) scan(text string, in setting) {
	if in.decoding > 2*maxDecodings {
		f.incomplete = true
		return
	}
	for text != "" && !f.isFull() {
		start := nextLink(text)
		if start < 0 {
			f.scanBetweenLinks(text, in)
			return
		}
		link := linkInArgument(text[:start], text[start:])
		f.scanBetweenLinks(text[:start], in)
		f.scanLink(link, in)
		text = text[start+len(link):]
	}
}

// linkInArgument returns the link at the start of a text, as far as any program that shows the text might take it.
// Stopping sooner would let data be added to a link that was read.
func linkInArgument(before, text string) string {
	upTo := func(end int) string {
		if end < 0 {
			return text
		}
		return text[:end]
	}
	opener := lastRune(before)
	isQuoted := opener == '"' || opener == '\''
	switch {
	case isQuoted && strings.ContainsRune("=(", lastRune(strings.TrimRight(before[:len(before)-1], " \t\r\n"))):
		return upTo(strings.IndexRune(text, opener))
	case strings.HasSuffix(before, "(<"):
		return upTo(strings.IndexByte(text, '>'))
	}
	depth := 0
	for i, r := range text {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		endsMarkup := r == '<' && opener != '=' && opener != '(' || r == '>' && (opener == '<' || opener == '=') ||
			r == '|' && opener == '<' || r == ']' && opener == '[' && strings.HasPrefix(text[i:], "](") ||
			depth < 0 && strings.HasSuffix(before, "](")
		if endsMarkup || r == ' ' || r == '\n' || r == '\r' || r == '\t' {
			return trimSentenceEnd(text[:i])
		}
	}
	return trimSentenceEnd(text)
}

// trimSentenceEnd keeps a long run of punctuation, which could spell something.
func trimSentenceEnd(link string) string {
	const maxPunctuation = 5
	trimmed := trimPunctuation(link)
	if utf8.RuneCountInString(link[len(trimmed):]) > maxPunctuation {
		return link
	}
	return trimmed
}

func (f *finder) scanLink(link string, in setting) {
	if f.readLink(unescapeAmpersands(link), in) {
		return
	}
	scheme, rest := cutScheme(link)
	if rest == "//" || scheme == "file" && strings.HasPrefix(rest, "///") {
		return
	}
	// Clients may disagree on the host of this link, so all that could be one is listed.
	f.incomplete = true
	f.guessHosts(rest, in)
}

// guessHosts lists the hosts that some client might find in a malformed URL without its scheme.
func (f *finder) guessHosts(text string, in setting) {
	in = in.deeper()
	joined := strings.Map(func(r rune) rune {
		if r < ' ' {
			return -1
		}
		return r
	}, text)
	authority, tail := cutAuthority(strings.TrimLeft(joined, `/\`))
	if strings.Contains(authority, "&") { // The "#" may be that of an HTML escape.
		authority, tail = cutAuthority(decode(authority + tail))
	}
	isBreak := func(r rune) bool { return r == '@' || r == '\\' }
	for part := range strings.FieldsFuncSeq(authority, isBreak) {
		if name, ok := hostOf(decode(part)); ok && strings.ContainsAny(name, ".:") {
			f.add(destination{host, name}, "", in)
		} else {
			f.scan(part, in)
		}
	}
	f.scan(tail, in)
}

// scanBetweenLinks finds the destinations in a text that shows no URL with a scheme.
func (f *finder) scanBetweenLinks(text string, in setting) {
	if decoded := decodeOnce(text); decoded != text {
		f.scan(decoded, in.deeper())
		return
	}
	for at := 0; at < len(text) && !f.isFull(); {
		length := 0
		switch text[at] {
		case '@':
			length = f.scanAddress(text[:at], text[at:], in)
		case '.':
			length = f.scanHost(text[:at], text[at:], in)
		case '+':
			if !isWordRune(lastRune(text[:at])) && in.within == "" { // In a query, it is a space.
				length = f.scanPhone(text[at:], in)
			}
		case ':':
			if phoneSchemes.has(strings.ToLower(lastWord(text[:at]))) {
				dialled := in
				dialled.inert = false
				length = f.scanPhone(text[at+1:], dialled)
			}
		case '/':
			length = f.scanRelativeToScheme(text[:at], text[at:], in)
		}
		at += max(length, 1)
	}
}

func lastWord(text string) string { return text[len(strings.TrimRightFunc(text, unicode.IsLetter)):] }

// dottedName returns the labels and dots at the start of a text, without a final dot.
func dottedName(text string) string {
	for i, r := range text {
		if r == '.' && isLabelRune(firstRune(text[i+1:])) {
			continue
		}
		if !isLabelRune(r) {
			return strings.TrimRight(text[:i], "-_")
		}
	}
	return strings.TrimRight(text, "-_")
}

func isMailboxRune(r rune) bool { return isLabelRune(r) || r == '.' || r == '+' || r == '\'' }

// Each of the following looks at the sign with which text starts, and returns how much of text it has dealt with.

func (f *finder) scanAddress(before, text string, in setting) int {
	mailbox := strings.TrimLeft(before[len(strings.TrimRightFunc(before, isMailboxRune)):], ".'")
	domain := dottedName(text[1:])
	if strings.HasPrefix(text, "@[") {
		domain = text[1 : 2+len(dottedName(text[2:]))]
	}
	name, ok := parseHost(strings.TrimPrefix(domain, "["))
	if !ok || !isMailDomain(name, domain) {
		return 0
	}
	if d, ok := parseAddress(mailbox + "@" + name); ok {
		in.inert = in.inert && standsAlone(before[:len(before)-len(mailbox)], text[1+len(domain):])
		f.add(d, "", in)
	} else if mailbox != "" || strings.HasSuffix(before, `"`) || strings.HasSuffix(before, ")") {
		f.add(destination{host, name}, "", in)
	} else {
		return 0 // A handle, such as @sam.li, or a host.
	}
	if strings.HasPrefix(text[1+len(domain):], "/") {
		return 0 // It may as well be a user's name before a host.
	}
	return 1 + len(domain)
}

// isMailDomain tells an address from the likes of react@18.2.0 and logo@2x.png.
func isMailDomain(name, written string) bool {
	if isIP(name) {
		return strings.HasPrefix(written, "[") || name == written
	}
	const pictures vocabulary = " png jpg jpeg gif svg webp "
	ending := topLevel(name)
	return ending != name && len(ending) > 1 && !pictures.has(ending)
}

func (f *finder) scanHost(before, text string, in setting) int {
	first := strings.TrimLeft(before[len(strings.TrimRightFunc(before, isLabelRune)):], "-_")
	if first == "" {
		return 0
	}
	rest := dottedName(text)
	before, after := before[:len(before)-len(first)], text[len(rest):]
	isInMailbox := strings.HasPrefix(strings.TrimLeftFunc(after[:min(len(after), maxMailboxChars)], isMailboxRune), "@")
	if rest == "" || isInMailbox {
		return len(rest)
	}
	written := first + rest
	name, ok := parseHost(written)
	if !ok || !isHostInText(name, written, after, in) {
		return len(rest)
	}
	tail := ""
	if strings.HasPrefix(after, "/") || strings.HasPrefix(after, "?") || strings.HasPrefix(after, ":") {
		tail = linkInArgument(before, after[:min(len(after), maxLinkChars+1)])
	}
	if tail == "" && in.use == mentioned && in.within == "" {
		in.decoded = false // A host on its own is the same, whatever else in the text was decoded.
	}
	if r := lastRune(before); isLabelRune(r) || isUnspaced(r) || r == '.' {
		in.decoded = true // What precedes it may be taken for a part of the host.
	}
	f.add(destination{host, name}, written+tail, in)
	return len(rest)
}

func isHostInText(name, written, after string, in setting) bool {
	hasPath := strings.HasPrefix(after, "/")
	if isIP(name) {
		// Versions also have four numbers, but hardly ever such large ones.
		ip, err := netip.ParseAddr(written)
		return err == nil && (hasPath || strings.HasPrefix(after, ":") || ip.As4()[0] >= 10)
	}
	if in.inPath && !hasPath && strings.Count(name, ".") == 1 {
		return false // A page is often named after a site or a library, and such a name carries nothing.
	}
	ending := topLevel(written)
	startsSentence := len(ending) > 1 && isUpper(ending[0]) && isLower(ending[1]) && !hasPath
	return looksLikeHost(name, after) && (!startsSentence || strings.EqualFold(ending, "com"))
}

func (f *finder) scanPhone(text string, in setting) int {
	// Another number may follow it, after no more than a space.
	for number := text[:phoneEnd(text)]; number != ""; number = number[:max(strings.LastIndexByte(number, ' '), 0)] {
		if isAmount(number) {
			break
		}
		if d, ok := parsePhone(number); ok && len(d.name) > len("+")+minPhoneDigits {
			f.add(d, "", in)
			return len(number)
		}
	}
	return 0
}

// isAmount tells a sum such as +12500.00 from a phone number.
func isAmount(number string) bool {
	whole, cents, ok := strings.Cut(number[1:], ".")
	return ok && all(whole, isDigit) && len(cents) <= 2
}

// scanRelativeToScheme finds a link such as src="//host/path".
func (f *finder) scanRelativeToScheme(before, text string, in setting) int {
	if !strings.HasPrefix(text, "//") || !strings.ContainsRune(`="'(`, lastRune(before)) {
		return 0
	}
	link := linkInArgument(before, text[:min(len(text), maxLinkChars+1)])
	if !f.readLink(link, in) {
		return 0
	}
	return len(link)
}
