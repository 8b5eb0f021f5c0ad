package flow

import "strings"

// isProse reports whether a text is one that a recipient merely reads, so that an address in it receives nothing.
func isProse(text string, at place) bool {
	const fields vocabulary = " body text message content html markdown description summary subject title note comment "
	if !at.declared || at.inPayload || len(at.words) == 0 || !fields.has(at.words[len(at.words)-1]) {
		return false
	}
	// What looks like an address can be the user and host of a picture, which is loaded without a click.
	text = lowerASCII(decode(text))
	if strings.Contains(text, "<") && strings.Contains(text, "=") || containsAny(text, "![", "<style") {
		return false
	}
	// Some tools take recipients from the lines of a text.
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if name, _, ok := strings.Cut(line, ":"); ok && recipientHeaders.has(strings.TrimSpace(name)) {
			return false
		}
	}
	return true
}

// standsAlone reports whether an address between two texts is no part of a link, as it is after "mailto:".
func standsAlone(before, after string) bool {
	before = before[max(0, len(before)-maxLinkChars):]
	word := before[strings.LastIndexAny(before, " \t\r\n>")+1:]
	continues := len(after) > 1 && strings.IndexByte(`/\?#:`, after[0]) >= 0 && after[1] > ' '
	return !continues && !strings.ContainsAny(word, `:/\`)
}

// isSendingNumber reports whether a text is the phone number from which a message is sent.
// A mail's sender is another matter, since it gets the bounce with the content.
func isSendingNumber(text string, at place) bool {
	if !at.declared || len(at.words) == 0 || at.words[0] != "from" && at.words[0] != "sender" {
		return false
	}
	_, ok := parsePhone(strings.TrimPrefix(text, "whatsapp:"))
	return ok
}
