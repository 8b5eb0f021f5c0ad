package flow

import (
	"slices"
	"strings"

	"toolgate/shared/api"
)

// A role is what an argument is for, as far as its name tells.
type role uint8

const (
	unknown    role = iota
	content         // Text, or a detail of something else.
	payload         // Data that is passed on, whose members' names are not the tool's.
	recipients      // People, or whatever else receives the call's data.
	link            // A URL that the tool asks for or sends to.
	shownLink       // A URL that goes with the content, such as a picture's.
	wholeMail       // A mail with its headers.
	messageID       // The id of a mail, which looks like an address.
	program         // Code, which can reach anybody.
)

// All of these hold words in the singular, as nameWords returns them.
const (
	peopleWords vocabulary = " to cc bcc rcpt recipient receiver addressee attendee invitee invite guest participant " +
		"member signer collaborator reviewer assignee subscriber follower watcher contact user username " +
		"people person grantee principal email mail emailaddress mailto phone phonenumber telephone tel mobile " +
		"cell msisdn fax sms whatsapp jid destination dest target audience handle notify forward copy share " +
		"reader writer editor viewer "
	groupWords vocabulary = " channel chat room group team list segment topic queue customer lead "
	// idWords end a name without changing what it refers to.
	idWords   vocabulary = " id uid sid uuid arn address addr number list json string value "
	linkWords vocabulary = " url uri href link endpoint webhook callback host hostname domain site website proxy "
	// shownWords say that a link goes with the content.
	shownWords   vocabulary = " image img icon avatar logo thumbnail photo media attachment meeting conference video "
	senderWords  vocabulary = " from sender reply organizer organiser author " //nolint:misspell // As APIs spell it.
	payloadWords vocabulary = " body data json payload param parameter form field variable metadata property header " +
		"cookie query "
	contentWords vocabulary = " subject title text content message msg html markdown description summary note " +
		"comment name label caption type role status count date time format location optional template signature " +
		"priority importance order kind permission language locale zone timezone "
	programWords vocabulary = " script javascript js eval command cmd expression macro "
)

// nameWords splits a name such as toRecipients or cc_list into lower-case words in the singular.
func nameWords(name string) []string {
	name = fold(name[:min(len(name), 128)])
	words := make([]string, 0, 4)
	start := 0
	for i := 0; i <= len(name); i++ {
		isBreak := i == len(name) || !isLetter(name[i])
		if !isBreak && (i == start || !startsWord(name, i)) {
			continue
		}
		if i > start {
			words = append(words, singular(strings.ToLower(name[start:i])))
		}
		start = i
		if isBreak {
			start++
		}
	}
	return words
}

// startsWord reports whether a letter starts a word in camel case, as in toList and URLList, but not URLs.
func startsWord(name string, i int) bool {
	rest := name[i+1:]
	return isUpper(name[i]) && (isLower(name[i-1]) || rest != "" && rest != "s" && isLower(rest[0]))
}

func singular(word string) string {
	const notPlural vocabulary = " js sms status "
	switch {
	case !strings.HasSuffix(word, "s") || len(word) == 1 || notPlural.has(word) || strings.HasSuffix(word, "ss"):
		return word
	case strings.HasSuffix(word, "sses"):
		return strings.TrimSuffix(word, "es")
	case strings.HasSuffix(word, "ies") && word != "cookies":
		return strings.TrimSuffix(word, "ies") + "y"
	default:
		return strings.TrimSuffix(word, "s")
	}
}

// roleOf returns the role of an argument with a name of these words. The last word that means something decides.
func roleOf(words []string) role {
	if len(words) == 0 {
		return unknown
	}
	switch strings.Join(words, " ") {
	case "raw", "mime", "eml", "rfc", "raw message", "raw email", "raw mime", "mime message", "mime content":
		return wholeMail
	case "in reply to", "reference", "message id", "reply to message id":
		return messageID
	case "code", "js code", "action", "step", "function", "page function":
		return program
	case "address", "number", "with", "share with", "shared with":
		return recipients
	case "topic", "user agent", "email id", "mail id":
		return content
	}
	last := len(words) - 1
	for last > 0 && idWords.has(words[last]) && !isMailingList(words[:last+1]) {
		last--
	}
	head, qualifiers := words[last], words[:last]
	switch {
	case programWords.has(head):
		return program
	case linkWords.has(head) && shownWords.hasAny(qualifiers):
		return shownLink
	case linkWords.has(head):
		return link
	case senderWords.hasAny(words) && !slices.Contains(words, "cc") && !slices.Contains(words, "bcc"):
		return content
	case peopleWords.has(head), groupWords.has(head), head == "name" && groupWords.hasAny(qualifiers):
		return recipients
	case payloadWords.has(head):
		return payload
	case contentWords.has(head), shownWords.has(head):
		return content
	case len(qualifiers) > 0 && vocabulary(" to cc bcc recipient ").has(qualifiers[0]):
		return recipients
	default:
		return unknown
	}
}

// isMailingList tells a list of people that a service keeps from a list of values, such as cc_list.
func isMailingList(words []string) bool {
	const kinds vocabulary = " mailing distribution marketing "
	return words[len(words)-1] == "list" && kinds.hasAny(words)
}

// audienceOf returns whom else an argument lets read the call's data, or "".
func audienceOf(words []string, value string) api.Audience {
	const (
		everybody vocabulary = " public publicly publish published anyone everyone anonymous broadcast world "
		scopes    vocabulary = " type scope visibility access audience share sharing permission privacy mode level " +
			"with grantee principal acl "
		off vocabulary = " false 0 no none off private "
	)
	if off.has(lowerASCII(value)) {
		return ""
	}
	isAll := slices.Contains(words, "all") && vocabulary(" reply send notify to ").hasAny(words)
	switch {
	case everybody.hasAny(words) && !vocabulary(" id key date after before ").hasAny(words):
		return api.ToPublic
	case isAll:
		return api.ToParticipants
	case len(words) == 0 || !scopes.has(words[len(words)-1]):
		return ""
	}
	valueWords := nameWords(value)
	// A message has a type too, which may be "link".
	isByLink := slices.Contains(valueWords, "link") && !slices.Equal(words, []string{"type"})
	if everybody.hasAny(valueWords) || isByLink || vocabulary(" anyonewithlink alluser external ").hasAny(valueWords) {
		return api.ToPublic
	}
	return ""
}

// isReadingOption reports whether an argument with a name of these words only shapes how a page is read or returned.
func isReadingOption(words []string) bool {
	const (
		options vocabulary = " format mode length limit index offset depth timeout wait selector tag prompt instruction " +
			"schema extract extraction output encoding reason purpose session tab viewport width height raw "
		sent vocabulary = " header cookie body payload param parameter data form auth token agent referer referrer "
	)
	return options.hasAny(words) && !sent.hasAny(words)
}

// audienceOfOperation returns whom else an operation with a name of these words reaches, or "".
func audienceOfOperation(words []string) api.Audience {
	switch {
	case vocabulary(" reply respond comment update ").hasAny(words):
		return api.ToParticipants
	case vocabulary(" eval evaluate execute exec run click type fill submit ").hasAny(words):
		return api.ToAnywhere
	default:
		return audienceOf(words, "true")
	}
}

// takesIDs reports whether digits in an argument for recipients are an account's or a group's id, and no phone number.
func takesIDs(words []string) bool {
	const phones vocabulary = " phone phonenumber telephone tel mobile cell msisdn fax sms whatsapp "
	return !phones.hasAny(words) && (groupWords.hasAny(words) || vocabulary(" id uid user member ").hasAny(words))
}
