package flow

import (
	"slices"
	"strings"
	"unicode/utf8"

	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// Past these bounds a call is not vouched for.
const (
	maxDepth  = 24
	maxValues = 50_000
)

// arguments are what a call's arguments show of where it would send data.
type arguments struct {
	finder
	call     Call
	schema   schema
	audience api.Audience
	values   int

	recipientsRead      int
	unreadable          bool // A recipient is given as something other than a destination, such as an id.
	unreadableInPayload bool
	carriesData         bool // Something other than a link could reach a host.
	navigates           bool // The schema says of a link that it is opened.
	hasCountryCode      bool
}

// A place is where a value stands in the arguments.
type place struct {
	words       []string // Those of the nearest member's name.
	role        role
	declaration declaration
	declared    bool // The schema declares the member that gave it its role.
	inPayload   bool
	inOption    bool
	depth       int
}

func readArguments(call Call) *arguments {
	schema, root := readSchema(call.InputSchema)
	a := &arguments{call: call, schema: schema, audience: call.Audience}
	a.read(call.Arguments, place{declaration: root})
	return a
}

// showAllRecipients reports whether the call addresses somebody, and nobody who is not among its sightings.
func (a *arguments) showAllRecipients() bool {
	if a.incomplete || a.unreadable {
		return false
	}
	var toHost, toPerson bool
	for _, s := range a.sightings {
		if s.kind == phone && a.hasCountryCode && !isInternational(s.name) {
			return false
		}
		toHost = toHost || s.use == addressed && s.kind == host
		toPerson = toPerson || s.use == addressed && s.kind != host
	}
	// What is posted to a URL goes to that URL, whatever its fields are called.
	return toPerson && !a.unreadableInPayload || toHost && !toPerson
}

// followsLinks reports whether the call only opens its links. A tool that changes something may instead send to
// them, now or later, as one that adds a webhook does.
func (a *arguments) followsLinks() bool {
	return !a.carriesData && (!a.call.Privileged || a.call.Facts.ReadsOutside || a.navigates)
}

func (a *arguments) read(value rawjson.Value, at place) {
	a.values++
	at.depth++
	if a.values > maxValues || at.depth > maxDepth {
		a.incomplete = true
		return
	}
	switch value.Kind() {
	case '{':
		a.readObject(members(value), at)
	case '[':
		elements, _ := rawjson.Elements(value)
		at.declaration = a.schema.items(at.declaration)
		for _, element := range elements {
			a.read(element, at)
		}
	case '"':
		text, _ := rawjson.Text(value)
		a.readText(strings.TrimSpace(text), at)
	case '0':
		a.readNumber(string(value), at)
	case 't', 'f':
		a.readFlag(value.Kind() == 't', at)
	}
}

func (a *arguments) readObject(object rawjson.Object, at place) {
	properties := at.declaration.properties()
	before := a.recipientsRead
	for _, member := range object {
		inner := a.placeOf(member.Name, a.schema.property(properties, member.Name), at)
		if len(inner.declaration) == 0 {
			a.scan(member.Name, setting{use: targeted})
			a.carriesData = a.carriesData || at.depth > 1 && !at.inOption
		}
		a.read(member.Value, inner)
	}
	if at.role == recipients && len(object) > 0 && a.recipientsRead == before {
		a.cannotRead(at)
	}
}

// placeOf returns the place of an object's member.
func (a *arguments) placeOf(name string, d declaration, parent place) place {
	at := place{words: nameWords(name), declaration: d, declared: len(d) > 0, depth: parent.depth}
	at.role = roleOf(at.words)
	at.inPayload = parent.inPayload || parent.role == payload && !at.declared
	at.inOption = parent.inOption || at.declared && at.role != link && isReadingOption(at.words) && parent.role != payload
	if at.role == unknown {
		at.role = d.role()
	}
	switch {
	case parent.role == recipients && (at.role == unknown || at.role == recipients):
		at.role, at.declared = recipients, at.declared || parent.declared && len(parent.declaration.properties()) == 0
	case parent.role == program, parent.role == payload && at.role == unknown:
		at.role = parent.role
	case parent.inOption && !at.declared: // Such as the fields of a schema for extraction.
		at.role = content
	}
	return at
}

func (at place) setting() setting {
	if at.declared {
		return setting{use: addressed}
	}
	return setting{use: targeted}
}

func (a *arguments) cannotRead(at place) {
	a.unreadable = a.unreadable || !at.inPayload
	a.unreadableInPayload = a.unreadableInPayload || at.inPayload
}

// widen notes that an argument lets others read the call's data. The audience "" changes nothing.
func (a *arguments) widen(audience api.Audience, at place) {
	switch {
	case audience == "":
	case at.inPayload:
		a.cannotRead(at)
	case a.audience == api.ToNamed, a.audience == api.ToParticipants && audience != api.ToNamed:
		a.audience = audience
	}
}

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
	isOption := at.inOption || at.role != payload && (at.declared || isReadingOption(at.words))
	a.carriesData = a.carriesData || !isOption
}

func isCount(words []string) bool { return vocabulary(" max min num count total ").hasAny(words) }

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
	case at.role == link && !isChoice, at.role == shownLink && !a.call.Privileged:
		a.readLinkArgument(text, at)
		return
	case at.role == recipients:
		a.readRecipientList(text, at)
	case at.role == wholeMail && strings.ContainsAny(text, ":\n") || at.role == wholeMail && len(text) > 16:
		if !a.readMail(text, at.setting()) {
			a.cannotRead(at)
		}
	case at.role == messageID && at.declared && areMessageIDs(text):
	case at.role == program && !isChoice && !isVerb(text, at):
		a.widen(api.ToAnywhere, at)
		a.scan(text, setting{use: targeted})
	default:
		a.readContent(text, at)
	}
	a.carriesData = a.carriesData || !isHarmless(text, isChoice, at)
}

// isVerb reports whether a value only picks one of a tool's operations, as in {"action": "send"}.
func isVerb(text string, at place) bool {
	return at.depth == 2 && slices.Equal(at.words, []string{"action"}) && all(text, isLabelByte)
}

// isHarmless reports whether a text that is no link stays with the tool, or can say nothing to a host.
func isHarmless(text string, isChoice bool, at place) bool {
	if slices.Contains(at.words, "method") && (!isChoice || vocabulary(" post put patch delete ").has(lowerASCII(text))) {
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
	a.carriesData = a.carriesData || at.inPayload || receiving.hasAny(at.words)
	a.navigates = a.navigates || a.call.Privileged && at.declaration.says("navigate", "to open", "to visit", "to go to")
}

func (a *arguments) readRecipientList(text string, at place) {
	const nobodyElse vocabulary = " me self none "
	const media vocabulary = " sms mms email whatsapp voice "
	if nobodyElse.has(text) || media.has(text) && slices.Equal(at.words, []string{"channel"}) {
		return
	}
	a.recipientsRead++
	if !a.readRecipients(text, at.setting()) {
		a.cannotRead(at)
	}
}

func (a *arguments) readContent(text string, at place) {
	in := setting{use: mentioned}
	if at.role == unknown && !at.inOption && !strings.ContainsAny(text, " \n") {
		in.use = targeted // A link on its own, under a name that says nothing, may be where the data goes.
	}
	a.scan(text, in)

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
