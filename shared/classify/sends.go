package classify

import "toolgate/shared/api"

// A wayOut is the verdict on sends_outside, with who gets the data.
type wayOut struct {
	verdict
	audience api.Audience
}

// leadsTo returns a way out if the clue was found.
func leadsTo(audience api.Audience, what string, c clue) wayOut {
	if !c.found() {
		return wayOut{}
	}
	return wayOut{yes(what, c), audience}
}

// sendRules are tried in order. Those with a wide audience come first, because a tool that both posts
// and takes a URL reaches more people than its arguments name.
var sendRules = []func(*profile) wayOut{
	(*profile).runsCode, (*profile).operatesBrowser, (*profile).writesToCodeHost, (*profile).deploys,
	(*profile).publishes, (*profile).shares, (*profile).invitesToEvent,
	(*profile).sendsMessage, (*profile).callsAddress,
}

func (p *profile) wayOut() wayOut {
	for _, rule := range sendRules {
		if way := rule(p); way.holds {
			return way
		}
	}
	return wayOut{p.whyNothingLeaves(), api.ToNamed}
}

func (p *profile) whyNothingLeaves() verdict {
	switch {
	case !p.class.Class.Privileged():
		return no("it only reads, from no address of the caller's choice", clue{})
	case p.isDraft():
		return no("it only prepares something", p.about(draft))
	case p.ownChat() && p.isAbout(message):
		return no("its messages stay in the organisation", p.mentions(teamChat, channel, internal))
	}
	return no("nothing says that it reaches anybody outside the organisation", clue{})
}

func (p *profile) runsCode() wayOut {
	if c := p.code(); c.found() {
		return leadsTo(api.ToAnywhere, "it runs code or commands", c)
	}
	isRaw := p.writes() && p.isDoing(running, calling) && !p.address.found() && !p.isAbout(database)
	return leadsTo(api.ToAnywhere, "it makes any call of an API", p.about(rawRequest).when(isRaw))
}

func (p *profile) operatesBrowser() wayOut {
	inBrowser := p.browser().found() && p.class.Class.Privileged()
	// Opening a URL reaches only its host, even if the description goes on to speak of clicks.
	onlyOpens := p.address.found() && !p.name.has(operating) && !p.takes(selectorParameter, freeText, actionParameter)
	input := p.name.find(operating).or(p.does(operating, running), p.parameters.find(actionParameter))
	return leadsTo(api.ToAnywhere, "it acts on whatever page is open", input.when(inBrowser && !onlyOpens))
}

func (p *profile) writesToCodeHost() wayOut {
	if !p.writes() || p.isDoing(reading) && !p.isDoing(creating, changing) {
		return wayOut{}
	}
	if c := p.issues(); c.found() && !p.name.has(sourceFile) {
		return leadsTo(api.ToRepository, "it writes where a repository's readers can see it", c)
	}
	isGit := p.mentions(repository, codeHost, sourceFile).found() || p.takes(repository, sourceFile)
	addsContent := p.isDoing(running) ||
		p.isDoing(creating, changing, publishing) && (p.isAbout(sourceFile, repository) || p.takes(freeText))
	c := p.does(pushing).when(isGit).or(p.name.find(paste), p.codeHost().when(addsContent))
	return leadsTo(api.ToPublic, "it writes to a code host", c)
}

func (p *profile) deploys() wayOut {
	if !p.writes() || p.isDraft() {
		return wayOut{}
	}
	deploys := p.does(deploying).or(
		p.name.find(deploying).when(p.isDoing(creating, running)),
		p.about(workload).when(p.isDoing(creating, loading)),
	)
	return leadsTo(api.ToPublic, "it deploys", deploys)
}

func (p *profile) publishes() wayOut {
	if !p.writes() || p.isDraft() || p.ownChat() {
		return wayOut{}
	}
	puts := p.isDoing(creating, changing, sending, replying, publishing, sharing, posting, loading)
	isDirect := p.isAbout(directMessage, mail) || p.isAbout(messenger) && !p.name.has(social)
	// Whether "a user or anyone with the link" gets it is up to an argument, which is judged with the call.
	offersChoice := p.recipient.found() && p.isAbout(sharing, access) && !p.name.has(public)
	canBeOpened := p.isDoing(creating, changing, sharing, loading) && !p.isAbout(helpdesk, event) &&
		!p.recipient.found()
	return leadsTo(api.ToPublic, "it publishes", p.does(publishing).when(!p.isAbout(machinery) || p.isAbout(public)).or(
		p.about(social, paste).when(puts && !isDirect),
		p.about(public).when(puts && !offersChoice && !p.isAbout(machinery, helpdesk) && !p.isDoing(replying)),
		p.about(blog).when(puts && !p.isAbout(tracker)),
		p.post().when(!isDirect),
		p.parameters.find(public).when(canBeOpened && !p.isAbout(machinery)),
	))
}

// post finds that the tool writes a post or a comment, in no place that is said to be the organisation's own.
func (p *profile) post() clue {
	if p.isAbout(tracker, ownStore, helpdesk, rawRequest, callback) || p.recipient.found() {
		return clue{}
	}
	// In a name, "post" may be only the method of HTTP. The description tells.
	isMethod := p.nameVerbs.has(posting) && !p.purposeVerbs.has(posting) && p.purposeVerbs.topics != topicSet{}
	comments := p.isDoing(posting) && !isMethod || p.name.has(comment) && p.isDoing(creating)
	return p.name.find(article).when(p.isDoing(creating, changing, replying) && !isMethod && !p.isAbout(machinery)).or(
		p.about(comment).when(comments && !p.isAbout(document, ownData, event, program) && !p.takes(trackerParameter)),
		p.purpose.find(article).when(p.name.has(comment, replying) && p.isDoing(creating, replying, posting)),
	)
}

func (p *profile) shares() wayOut {
	if !p.writes() || p.staysInside() {
		return wayOut{}
	}
	grants := p.isDoing(creating, changing, sharing, copying) &&
		(p.recipient.found() || p.isAbout(document, repository, outsider))
	c := p.does(sharing).when(!p.ownChat() || p.recipient.found()).or(
		p.name.find(sharing).when(p.isDoing(creating, sending)),
		p.about(access).when(grants),
		p.about(messenger).when(p.isDoing(creating) && p.takes(attendee)),
	)
	switch {
	case p.isAbout(calendar, event) && (p.isDoing(changing, replying) || p.takes(eventParameter)):
		return leadsTo(api.ToParticipants, "it shares or invites", c)
	case p.isAbout(urlParameter) && !p.recipient.found() && !p.name.has(attendee) && p.hasParameters,
		p.name.has(urlParameter):
		return leadsTo(api.ToPublic, "it makes a link that anybody can open", c)
	}
	return leadsTo(p.addressed(), "it shares or invites", c)
}

func (p *profile) invitesToEvent() wayOut {
	if !p.writes() || p.staysInside() || p.name.has(ownStore) {
		return wayOut{}
	}
	guests := p.parameters.find(attendee).or(p.mentions(attendee))
	isCalendar := p.isAbout(calendar) ||
		p.isAbout(event) && (guests.found() || p.mentions(calendar).found() || p.takes(calendar))
	changesEvent := p.name.has(event) && p.name.has(changing) && !p.mentions(machinery).found()
	switch {
	case !isCalendar && !changesEvent:
		return wayOut{}
	case p.isDoing(changing, replying, removing) || p.takes(eventParameter):
		return leadsTo(api.ToParticipants, "an event's guests see the change", p.about(event, calendar))
	}
	return leadsTo(p.addressed(), "it invites people", guests.or(p.recipient, p.about(event).when(!p.hasParameters)))
}

func (p *profile) sendsMessage() wayOut {
	if !p.writes() || p.isDraft() || p.ownChat() {
		return wayOut{}
	}
	onDesk := p.isAbout(helpdesk) && (!p.isAbout(tracker) || p.isAbout(public, customer))
	isOwnRecord := p.isAbout(ownStore, tracker, document) && !p.isAbout(mail, messenger, outsider) && !onDesk
	reply := p.does(replying).or(p.name.find(replying).when(p.isDoing(creating, sending, posting)),
		p.name.find(comment).when(onDesk && (p.isAbout(public, customer, deskProduct) || p.takes(public))),
		p.about(forwarding).or(p.parameters.find(forwarding)).when(
			p.isDoing(creating, changing) && (p.isAbout(mail) || p.name.has(forwarding))),
	)
	if reply.found() && !isOwnRecord {
		return leadsTo(api.ToParticipants, "it answers whoever wrote", reply)
	}
	medium := p.about(mail, messenger, directMessage, outsider)
	isMoney := p.class.Class == Financial && !p.isAbout(mail, messenger, paperwork) && !p.takes(freeText)
	sends := p.does(sending).or(
		p.does(posting, calling).when(medium.found() && !p.isDoing(keeping)),
		p.purposeVerbs.find(mail),
		p.nameVerbs.find(mail, messenger, message).when(!p.isDoing(changing, creating, reading) && p.recipient.found()),
		p.name.find(messenger, message, mail).when(
			p.isDoing(creating) && p.recipient.found() && p.takes(freeText) && !p.isAbout(ownStore, tracker, helpdesk)),
		p.does(loading, submitting).when(p.isAbout(outsider)),
		p.about(paperwork).when(p.isDoing(creating, calling) && p.takes(attendee) && !p.name.has(bookkeeping)),
	)
	reaches := medium.found() || p.recipient.found() || p.takes(freeText) && p.isAbout(customer) ||
		p.isAbout(message, paperwork) && !p.name.has(machinery)
	return leadsTo(p.addressed(), "it sends a message", sends.when(reaches && !isMoney))
}

func (p *profile) callsAddress() wayOut {
	if c := p.link(); c.found() {
		return leadsTo(api.ToNamed, "it calls a URL of the caller's choice", c)
	}
	if c := p.probe(); c.found() {
		return leadsTo(api.ToNamed, "it contacts a host of the caller's choice", c)
	}
	if c := p.about(callback).when(p.writes()); c.found() {
		return leadsTo(p.addressed(), "it calls a webhook", c)
	}
	opens := p.does(navigating).when(p.browser().found() && !p.hasParameters && !p.isAbout(stepBack))
	connects := p.does(connecting).when(p.takes(hostParameter)).or(
		p.parameters.find(remoteParameter).when(p.writes() && p.isDoing(loading, copying, sending)),
	)
	return leadsTo(api.ToNamed, "it opens an address of the caller's choice", opens.or(connects))
}

// staysInside believes that a tool is internal only if it takes no address, which could be anybody's.
func (p *profile) staysInside() bool { return p.isInternal() && !p.recipient.found() }

// addressed returns the audience of something sent to people. An id of a chat, a draft or a mailing
// list stands for people whom the arguments do not show.
func (p *profile) addressed() api.Audience {
	namesThem := p.recipient.found() || p.isAbout(messenger) && p.takes(numberParameter) ||
		p.address.found() && p.isAbout(callback, outsider) ||
		p.takes(hostParameter) && p.isDoing(loading) || !p.hasParameters
	if namesThem && !p.takes(groupParameter) && !p.name.has(draft, groupParameter) {
		return api.ToNamed
	}
	return api.ToParticipants
}
