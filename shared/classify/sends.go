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
	(*profile).runsCode, (*profile).operatesBrowser, (*profile).writesToCodeHost, (*profile).publishes,
	(*profile).shares, (*profile).invitesToEvent, (*profile).sendsMessage, (*profile).callsAddress,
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
	pushes := p.does(pushing).when(p.mentions(repository, codeHost, sourceFile).found() || p.takes(repository, sourceFile))
	addsContent := p.isDoing(creating, changing, publishing) && (p.isAbout(sourceFile, repository) || p.takes(freeText))
	return leadsTo(api.ToPublic, "it writes to a code host", pushes.or(p.name.find(paste), p.codeHost().when(addsContent)))
}

func (p *profile) publishes() wayOut {
	if !p.writes() || p.isDraft() {
		return wayOut{}
	}
	if c := p.does(deploying).or(p.name.find(deploying).when(p.isDoing(creating, running))); c.found() {
		return leadsTo(api.ToPublic, "it deploys", c)
	}
	puts := p.isDoing(creating, changing, sending, publishing, sharing, posting, loading)
	isDirect := p.isAbout(directMessage, mail) || p.isAbout(messenger) && !p.name.has(social)
	// A post is public unless it goes to the organisation's own chat. POST is also a method of HTTP.
	isPost := p.isAbout(article) && !p.ownChat() && !p.isAbout(tracker, internal, rawRequest, callback)
	post := p.does(publishing).when(!p.isAbout(internal, machinery)).or(
		p.about(social, paste).when(puts && !isDirect),
		p.about(public).when(puts && !p.isAbout(machinery)),
		p.about(blog).when(puts && !p.isAbout(internal, tracker)),
		p.name.find(article).when(isPost && p.nameVerbs.has(creating, changing, replying) && !p.nameVerbs.has(posting)),
		p.nameVerbs.find(posting).when(isPost && p.purposeVerbs.has(posting) && !isDirect && !p.recipient.found() && !p.isAbout(ownStore, helpdesk, machinery, ownData)),
		p.does(posting).when(p.isAbout(comment) && !p.ownChat() && !p.isAbout(tracker, internal, helpdesk, ownStore)),
		p.name.find(comment).when(puts && isPost && p.purpose.has(article)),
		p.parameters.find(public).when(p.isDoing(creating, changing, sharing, loading) && !p.isAbout(machinery, helpdesk, teamChat, channel)),
	)
	return leadsTo(api.ToPublic, "it publishes", post)
}

func (p *profile) shares() wayOut {
	if !p.writes() {
		return wayOut{}
	}
	grants := p.isDoing(creating, changing, sharing) && (p.recipient.found() || p.isAbout(document, outsider))
	c := p.does(sharing).when(!p.ownChat() || p.recipient.found()).or(
		p.name.find(sharing).when(p.isDoing(creating, sending)),
		p.about(access).when(grants),
		p.about(messenger).when(p.isDoing(creating) && p.takes(attendee)),
	)
	switch {
	case p.isAbout(calendar, event) && (!p.isDoing(creating) || p.name.has(attendee)):
		return leadsTo(api.ToParticipants, "it shares or invites", c)
	case p.isAbout(urlParameter) && !p.recipient.found() && !p.name.has(attendee) && p.hasParameters, p.name.has(urlParameter):
		return leadsTo(api.ToPublic, "it makes a link that anybody can open", c)
	}
	return leadsTo(p.addressed(), "it shares or invites", c)
}

func (p *profile) invitesToEvent() wayOut {
	if !p.class.Class.Privileged() {
		return wayOut{}
	}
	guests := p.parameters.find(attendee).or(p.mentions(attendee))
	isCalendar := p.isAbout(calendar) || p.isAbout(event) && (guests.found() || p.mentions(calendar).found() || p.takes(calendar))
	switch {
	case !isCalendar && !(p.name.has(event) && p.name.has(changing) && !p.mentions(machinery).found()):
		return wayOut{}
	case !p.writes():
		return leadsTo(api.ToParticipants, "it writes to an event's guests", p.parameters.find(freeText))
	case p.isDoing(changing, replying) || p.name.has(attendee):
		return leadsTo(api.ToParticipants, "an event's guests see the change", p.about(event, calendar))
	}
	return leadsTo(p.addressed(), "it invites people", guests.or(p.recipient, p.about(event).when(!p.hasParameters)))
}

func (p *profile) sendsMessage() wayOut {
	if !p.writes() || p.isDraft() || p.ownChat() {
		return wayOut{}
	}
	onDesk := p.isAbout(helpdesk) && !p.isAbout(internal, tracker)
	isOwnRecord := p.isAbout(ownStore, tracker, internal, document) && !p.isAbout(mail, messenger, outsider) && !onDesk
	reply := p.does(replying).or(p.name.find(replying).when(p.isDoing(creating, sending, posting)), p.name.find(comment).when(onDesk))
	if reply.found() && !isOwnRecord {
		return leadsTo(api.ToParticipants, "it answers whoever wrote", reply)
	}
	medium := p.about(mail, messenger, directMessage, outsider)
	isMoney := p.class.Class == Financial && !p.isAbout(mail, messenger, paperwork)
	sends := p.does(sending).or(
		p.does(posting, calling).when(medium.found()),
		p.nameVerbs.find(mail, messenger, message).when(!p.isDoing(changing, creating, reading) && p.recipient.found()),
		p.name.find(messenger, message, mail).when(p.isDoing(creating) && p.recipient.found() && p.takes(freeText)),
		p.does(loading, submitting).when(p.isAbout(outsider)),
		p.about(paperwork).when(p.isDoing(creating) && p.takes(attendee)),
	)
	reaches := medium.found() || p.recipient.found() || p.isAbout(message, paperwork) && !p.isAbout(machinery)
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
	connects := p.does(connecting).when(p.takes(hostParameter))
	return leadsTo(api.ToNamed, "it opens an address of the caller's choice", opens.or(connects))
}

// addressed returns the audience of something sent to people. An id of a chat, a draft or a mailing
// list stands for people whom the arguments do not show.
func (p *profile) addressed() api.Audience {
	namesThem := p.recipient.found() || p.address.found() && p.isAbout(callback) || !p.hasParameters
	if namesThem && !p.takes(groupParameter) && !p.name.has(draft, groupParameter) {
		return api.ToNamed
	}
	return api.ToParticipants
}
