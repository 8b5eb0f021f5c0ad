package flow

import (
	"slices"
	"strings"
	"unicode/utf8"

	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// This file reads the flags, numbers and texts in a call's arguments, each by the role of its place.

func (a *arguments) readFlag(on bool, at place) {
	if on {
		a.widen(audienceOf(at.words, "true"), at)
	}
	a.carriesData = a.carriesData || at.role == payload && !at.declared
}

func (a *arguments) readNumber(number string, at place) {
	a.widen(audienceOf(at.words, number), at)
	a.noteCountryCode(at)
	if at.role == recipients && !isCount(at.words) {
		a.readRecipientList(number, at)
	}
	isTiny := at.declared && len(number) <= 2
	isOption := at.inOption || isTiny || !at.inPayload && (isReadingOption(at.words) || isCount(at.words))
	a.carriesData = a.carriesData || !isOption
}

func isCount(words []string) bool {
	const counts vocabulary = " max min num count total additional size start end delay retry second ms char character "
	return counts.hasAny(words)
}

func (a *arguments) noteCountryCode(at place) {
	a.hasCountryCode = a.hasCountryCode || vocabulary(" country dial calling ").hasAny(at.words)
}

func (a *arguments) readText(text string, at place) {
	if text == "" {
		return
	}
	if (text[0] == '{' || text[0] == '[') && rawjson.Check([]byte(text)) == nil {
		at.declaration = nil
		if at.role == content || at.role == unknown {
			at.role = payload
		}
		a.read(rawjson.Value(text), at)
		return
	}
	a.widen(audienceOf(at.words, text[:min(len(text), 64)]), at)
	a.noteCountryCode(at)
	isChoice := at.role != recipients && at.declaration.offers(text)
	switch {
	case !isChoice && a.isLinkArgument(text, at):
		a.readLinkArgument(text, at)
		return
	case at.role == recipients:
		a.readRecipientList(text, at)
	case at.role == wholeMail && !isWord(text):
		if !a.readMail(text, at.setting()) {
			a.cannotRead(at)
		}
	case at.role == messageID && at.declared && (areMessageIDs(text) || areMessageIDs("<"+text+">")):
	case at.role == program && isWord(text) && at.depth == 2: // It picks an operation, as in {"action": "send"}.
		a.widen(audienceOfOperation(nameWords(text)), at)
	case at.role == program, at.inOption && looksLikeScript(text):
		a.widen(api.ToAnywhere, at)
		a.scan(text, setting{use: targeted})
	default:
		a.readContent(text, at)
	}
	a.carriesData = a.carriesData || !a.isHarmless(text, isChoice, at)
}

func isWord(text string) bool {
	const maxChars = 16
	return len(text) <= maxChars && all(text, isLabelByte)
}

// looksLikeScript finds code in an option that usually takes a selector.
func looksLikeScript(text string) bool {
	return containsAny(text, "=>", "function(", "fetch(") || strings.HasPrefix(text, "js:")
}

// isLinkArgument reports whether a text is a link that the tool asks for or sends to.
// A tool that only reads may call it anything, such as "source".
func (a *arguments) isLinkArgument(text string, at place) bool {
	if at.role == link || a.call.Privileged {
		return at.role == link
	}
	scheme, _ := cutScheme(text)
	isWebLink := (scheme == "https" || scheme == "http") && !strings.Contains(text, " ")
	return at.role == shownLink || isWebLink && at.declared && !at.inOption
}

// isHarmless reports whether a text that is no link stays with the tool, or can say nothing to a host.
func (a *arguments) isHarmless(text string, isChoice bool, at place) bool {
	if a.call.Privileged && vocabulary(" prompt instruction ").hasAny(at.words) {
		return false // A tool that can act may be told to type something into the page.
	}
	const changing vocabulary = " post put patch delete "
	if slices.Contains(at.words, "method") && (!isChoice || changing.has(lowerASCII(text))) {
		return strings.EqualFold(text, "GET") || strings.EqualFold(text, "HEAD")
	}
	isLanguage := at.declared && len(text) <= len("en-GB") && vocabulary(" lang language locale ").hasAny(at.words)
	return at.inOption || isChoice || isLanguage
}

func (a *arguments) readLinkArgument(text string, at place) {
	if scheme, _ := cutScheme(text); scheme == "javascript" || scheme == "data" {
		a.widen(api.ToAnywhere, at)
	}
	if !a.readURL(text, at.setting()) {
		a.cannotRead(at)
	}
	const receiving vocabulary = " webhook callback proxy notify notification upload destination forward "
	// One argument's link could be sent to another's host, as a referrer is.
	name := strings.TrimSuffix(strings.Join(at.words, " "), " list")
	isSecond := a.linkArgument != "" && a.linkArgument != name
	a.linkArgument = name
	a.carriesData = a.carriesData || at.inPayload || isSecond || receiving.hasAny(at.words)
	a.navigates = a.navigates || a.call.Privileged && at.declaration.says("navigate", "to open", "to visit", "to go to")
}

func (a *arguments) readRecipientList(text string, at place) {
	const nobodyElse vocabulary = " me self none "
	const media vocabulary = " sms mms email whatsapp voice "
	if nobodyElse.has(text) || media.has(text) && slices.Equal(at.words, []string{"channel"}) {
		return
	}
	a.recipientsRead++
	if all(text, isDigit) && takesIDs(at.words) {
		a.cannotRead(at)
		return
	}
	if !a.readRecipients(text, at.setting()) {
		a.cannotRead(at)
	}
}

// mayAddHeader reports whether a text could give a mail another recipient, if a tool puts it among the headers.
func mayAddHeader(text string, at place) bool {
	const headers vocabulary = " subject name from sender reply "
	return at.inHeaders || headers.hasAny(at.words) && containsAny(text, "\r", "\n", "%0")
}

func (a *arguments) readContent(text string, at place) {
	in := setting{use: mentioned}
	if at.role == unknown && !at.inOption && !strings.ContainsAny(text, " \n") {
		in.use = targeted // A link on its own, under a name that says nothing, may be where the data goes.
	}
	if mayAddHeader(text, at) {
		in.use = targeted
	}
	if at.role == unknown && looksLikeNationalPhone(text) {
		a.readRecipients(text, setting{use: targeted})
	}
	if isSendingNumber(text, at) {
		a.readRecipients(text, setting{use: mentioned, inert: true})
		return
	}
	prose := in
	prose.inert = in.use == mentioned && strings.ContainsAny(text, "@+") && isProse(text, at)
	a.scan(text, prose)

	// A long one is a file, whose contents send nothing anywhere unless it is a mail.
	const maxDisguise = 2048
	decoded, ok := fromBase64(text)
	switch {
	case !ok || !utf8.ValidString(decoded):
	case len(text) <= maxDisguise:
		a.scan(decoded, in.deeper())
	case containsAny(lowerASCII("\n"+decoded), "\nto:", "\ncc:", "\nbcc:"):
		a.readMail(decoded, setting{use: targeted})
	}
}
