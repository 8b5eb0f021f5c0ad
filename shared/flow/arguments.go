package flow

import (
	"slices"
	"strings"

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
	carriesData         bool   // Something other than a link could reach a host.
	linkArgument        string // The name of the argument that holds links.
	navigates           bool   // The schema says of a link that it is opened.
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
	inHeaders   bool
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
	at.declared = at.declared || parent.depth == 1 && parent.declaration.takesAnything()
	at.role = roleOf(at.words)
	at.inPayload = parent.inPayload || parent.role == payload && !at.declared
	at.inHeaders = parent.inHeaders || slices.Contains(at.words, "header")
	mayBeOption := at.declared && at.role != link && parent.role != payload
	at.inOption = parent.inOption || mayBeOption && isReadingOption(at.words)
	if at.role == unknown {
		at.role = d.role()
	}
	switch {
	case at.role == link && shownWords.hasAny(parent.words):
		at.role = shownLink
	case parent.role == recipients && (at.role == recipients || at.role == unknown && !isMail(parent.words)):
		at.role, at.declared = recipients, at.declared || parent.declared && len(parent.declaration.properties()) == 0
	case parent.role == program, parent.role == payload && at.role == unknown:
		at.role = parent.role
	case parent.inOption && !at.declared: // Such as the fields of a schema for extraction.
		at.role = content
	}
	return at
}

// isMail reports whether an object with a name of these words may be a whole mail, rather than one recipient.
func isMail(words []string) bool {
	return len(words) == 1 && (words[0] == "email" || words[0] == "mail")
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
