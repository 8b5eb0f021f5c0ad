package classify

import "slices"

// An action is a verb with the words that it acts on. Names and descriptions both reduce to actions,
// so the same rules judge "delete_user" and "Deletes a user".
type action struct {
	verb verb
	// object is the direct object, and rest is what follows it from the first preposition on.
	object, rest []string
	// context is the whole name or sentence. It only chooses between the senses of a word.
	context []string
}

func newAction(v verb, after, context []string) action {
	end := slices.IndexFunc(after, func(word string) bool { return prepositions[word] })
	if end < 0 {
		end = len(after)
	}
	return action{verb: v, object: after[:end], rest: after[end:], context: context}
}

// head returns the word that the rest of the object qualifies: "note" in "user note".
func (a action) head() string {
	for _, word := range slices.Backward(a.object) {
		if !fillers[word] {
			return word
		}
	}
	return ""
}

func (a action) is(verbs ...string) bool { return slices.Contains(verbs, a.verb.base) }

func (a action) evidence(class Class, object string) evidence {
	return evidence{class: class, verb: a.verb.base, object: object}
}

// judge returns the class of the action: that of its verb, unless the object changes it.
func (a action) judge() evidence {
	if a.verb.class == Read {
		return a.judgeRead()
	}
	if a.isArithmetic() {
		return a.evidence(Read, "numbers")
	}
	if word := a.invitesToEvent(); word != "" {
		return a.evidence(Write, word)
	}
	if a.opensToRead() {
		return a.evidence(Read, a.head())
	}
	if word := a.administers(); word != "" {
		return a.evidence(Admin, word)
	}
	if word := a.spends(); word != "" {
		return a.evidence(Financial, word)
	}
	if word := a.destroys(); word != "" {
		return a.evidence(Destructive, word)
	}
	if a.is("withdraw") && proposalNouns[a.head()] {
		return a.evidence(Destructive, a.head())
	}
	if word := a.softens(); word != "" {
		return a.evidence(Write, word)
	}
	if a.verb.usage == light {
		if word := a.onlyLooks(); word != "" {
			return a.evidence(Read, word)
		}
	}
	return a.evidence(a.verb.class, "")
}

// isArithmetic tells "add two numbers" from "add phone numbers".
func (a action) isArithmetic() bool {
	noun := 0
	if at(a.object, 0) == "two" {
		noun = 1
	}
	return a.is("add") && len(a.rest) == 0 && (at(a.object, noun) == "numbers" || at(a.object, noun) == "integers")
}

// invitesToEvent returns the word that shows an invitation to be to a meeting, which gives nobody any rights.
func (a action) invitesToEvent() string {
	isInvitation := a.is("invite") || invitationNouns[a.head()] && a.verb.class == Write
	if !isInvitation || securityNouns.any(a.context) || membershipNouns.any(a.context) {
		return ""
	}
	return eventNouns.first(a.context)
}

// opensToRead tells "open a note" from "open a ticket", which makes one, and "open a file", which may run it.
func (a action) opensToRead() bool {
	return a.is("open") && storedTextNouns[a.head()] && !slices.Contains(a.object, "new")
}

// judgeRead catches the objects that turn a harmless verb into a change.
func (a action) judgeRead() evidence {
	switch head := a.head(); {
	case a.is("resolve") && caseNouns[head], a.is("answer") && letterNouns[head]:
		return a.evidence(Write, head)
	case a.is("convert") && (head == "lead" || head == "draft"):
		return a.evidence(Write, head)
	case a.is("fetch") && head == "git":
		return a.evidence(Write, head)
	case a.is("load") && destinationWords.any(a.context):
		return a.evidence(Write, destinationWords.first(a.context))
	case a.is("evaluate") && scriptNouns.any(a.object):
		return a.evidence(Destructive, scriptNouns.first(a.object))
	case a.is("query") && a.runsQuery() != "" && languageNouns.any(a.context):
		return a.evidence(Destructive, a.runsQuery())
	case a.is("convert", "render", "transform") && storageNouns.any(a.rest):
		return a.evidence(Write, storageNouns.first(a.rest))
	}
	return a.evidence(Read, "")
}

// softens returns the word that shows a drastic verb to have an everyday sense: remove_label,
// transfer_call.
func (a action) softens() string {
	switch {
	case a.is("remove", "clear", "unset") && markerNouns[a.head()]:
		return a.head()
	case a.is("remove") && at(a.rest, 0) == "from" && !identityNouns.any(a.object):
		return holderNouns.first(a.rest)
	case a.is("drop") && slices.Contains(a.context, "drag"):
		return "drag"
	case a.is("transfer", "swap", "order", "burn", "charge", "bridge") && !assetNouns.any(a.context):
		return notMoneyNouns.first(a.context)
	}
	return ""
}

// onlyLooks returns the object that makes a light verb a read: run_search, take_screenshot.
func (a action) onlyLooks() string {
	if slices.ContainsFunc(a.object, func(word string) bool {
		return verbForms[word].changes() && verbForms[word].inflection == bare
	}) {
		return ""
	}
	if word := lookingNouns.first(a.object); word != "" {
		return word
	}
	return readOnlyWords.first(a.object)
}
