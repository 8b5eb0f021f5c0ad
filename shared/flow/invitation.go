package flow

import (
	"slices"

	"toolgate/shared/rawjson"
)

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
