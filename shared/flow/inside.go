package flow

import (
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// Some tools that can send outside are told by their arguments not to.

// invitesNobody reports whether the call makes an event that could have guests, and has none. Any other call that
// names no recipient may have one by default.
func (a *arguments) invitesNobody() bool {
	addressesSomebody := slices.ContainsFunc(a.sightings, func(s sighting) bool { return s.use != mentioned })
	if a.incomplete || a.unreadable || a.unreadableInPayload || a.recipientsRead > 0 || addressesSomebody {
		return false
	}
	const guests vocabulary = " attendee invitee guest "
	const beginning vocabulary = " start "
	_, root := readSchema(a.call.InputSchema)
	declares := func(v vocabulary) bool {
		return slices.ContainsFunc(root.properties(), func(p rawjson.Member) bool { return v.hasAny(nameWords(p.Name)) })
	}
	return declares(guests) && declares(beginning)
}

// isInternalNote reports whether the call adds a note to a ticket that only staff can read, and does nothing else.
// Any further argument, such as a subject, could be shown to the customer.
func (a *arguments) isInternalNote() bool {
	if a.incomplete || a.audience != api.ToParticipants {
		return false
	}
	const noteWords vocabulary = " comment body text note content "
	_, root := readSchema(a.call.InputSchema)
	var onTicket, hidden bool
	for _, argument := range members(a.call.Arguments) {
		words, kind := nameWords(argument.Name), argument.Value.Kind()
		switch name := strings.Join(words, " "); {
		case root.properties().Get(argument.Name) == nil:
			return false
		case name == "ticket id":
			onTicket = true
		case name == "public" && kind == 'f', (name == "internal" || name == "private") && kind == 't':
			hidden = true
		case !noteWords.has(name) || kind != '"':
			return false
		}
	}
	return onTicket && hidden
}
