package classify

// This file tells what kind of system a tool works on. Both the rules of reading and of sending ask that.

// browser finds that the tool drives a browser, or a screen on which one may be open.
func (p *profile) browser() clue {
	onPage := p.isAbout(pagePart) || p.name.has(gesture) && p.description.has(browser)
	// A bare "type" or "click" has nothing else that it could work on.
	isBareInput := p.unqualified && p.nameVerbs.has(operating) && p.name.has(keystroke)
	opensTab := p.address.found() && p.nameVerbs.has(creating) && !p.takes(freeText)
	return p.about(browser).or(
		p.parameters.find(selectorParameter).when(p.isAbout(pagePart, gesture, page)),
		p.does(operating).when(onPage && !p.isAbout(document, database, tracker) || isBareInput),
		p.about(gesture).when(p.isAbout(page) || p.name.has(gesture) && p.address.found()),
		p.name.find(page).when(opensTab),
	)
}

// code finds that the tool runs code or commands of the caller's choice. SQL is not meant: it stays in its database.
func (p *profile) code() clue {
	if !p.class.Class.Privileged() && !p.isDoing(running) || p.isAbout(database) && !p.name.has(program) {
		return clue{}
	}
	isBare := !p.isDoing(creating, changing, removing, reading)
	return p.about(program).when(p.isDoing(running)).or(
		p.parameters.find(codeParameter).when(p.isDoing(running) || p.isAbout(shell) || p.class.NeedsReview && isBare),
		p.about(shell).when(p.isDoing(sending, operating) && p.takes(freeText, operating)),
		p.name.find(shell).when(isBare && p.class.Class.Privileged()),
	).when(p.class.Class.Privileged() || p.takes(codeParameter))
}

// link finds that the tool calls a URL of the caller's choice.
func (p *profile) link() clue {
	if p.onlyStoresLinks() || p.asksOwnProvider() {
		return p.callbackAddress.when(p.writes())
	}
	searches := p.nameVerbs.has(searching)
	readsWeb := p.isDoing(fetching, reading, navigating) && p.isAbout(web) && !searches
	isFetch := p.name.has(rawRequest) || p.unqualified && p.nameVerbs.has(fetching)
	if p.hasParameters {
		return p.address.or(
			p.describedAddress.when(p.isDoing(fetching, reading, navigating) && !searches),
			p.textParameters.find(pageParameter).when(!p.isAbout(ours) && (readsWeb || isFetch)),
		)
	}
	return p.describedAddress.or(
		p.about(givenURL),
		p.name.find(urlParameter).when(p.nameVerbs.has(fetching, navigating)),
		p.about(web).when(readsWeb && p.isDoing(fetching, navigating)),
		p.name.find(scraping),
	)
}

// onlyStoresLinks reports whether a URL is just a field of a record that the tool keeps, as a contact's website is.
func (p *profile) onlyStoresLinks() bool {
	keepsRecord := p.isAbout(ownStore, ownData, tracker, helpdesk, database, event, draft, internal) || p.ownChat() ||
		p.isDoing(keeping) || p.takes(freeText) && p.isAbout(page, document, issue, comment)
	fetches := p.isDoing(fetching, loading) || p.isAbout(callback, scraping, rawRequest, browser) ||
		p.name.has(media) || p.describedAddress.found()
	return p.class.Class.Privileged() && keepsRecord && !fetches
}

// asksOwnProvider reports whether a URL only picks out an item of the service that the tool reads.
func (p *profile) asksOwnProvider() bool {
	isBound := p.isAbout(tracker, teamChat, codeHost, helpdesk) || p.isAbout(ownStore) && p.isAbout(ours, internal)
	return !p.class.Class.Privileged() && isBound && !p.isAbout(web, outsider, rawRequest)
}

// probe finds that the tool contacts a host of the caller's choice, or asks that host's name server.
func (p *profile) probe() clue {
	if p.isDoing(creating, changing, removing) {
		return clue{}
	}
	takesHost := p.takes(hostParameter) || p.name.has(probing) && p.isAbout(remoteParameter, nameService)
	return p.about(probing).when(takesHost).or(p.about(nameService).when(p.isDoing(searching) && !p.isAbout(ours)))
}

// codeHost finds that the tool works on a service such as GitHub.
func (p *profile) codeHost() clue {
	return p.about(codeHost, pullRequest).or(
		p.parameters.find(repository).when(p.takes(ownerParameter) || p.isAbout(issue, comment)),
		p.about(repository).when(p.isAbout(issue)),
		p.parameters.find(pullParameter),
		p.description.find(codeHost).when(p.isAbout(issue, repository)),
	)
}

// issues finds that the tool is about the issues or pull requests of a code host. An issue is taken to be
// on one unless something shows a tracker of the organisation's own.
func (p *profile) issues() clue {
	if p.codeHost().found() {
		return p.about(issue, pullRequest).or(p.about(comment), p.parameters.find(pullParameter))
	}
	isOwn := p.mentions(tracker).found() || p.isInternal() || p.takes(tracker, trackerParameter)
	return p.name.find(issue).or(p.purpose.find(issue).when(p.name.has(comment))).when(!isOwn)
}

// ownChat reports whether the tool's messages stay in the organisation's own chat.
func (p *profile) ownChat() bool {
	switch {
	case p.isAbout(outsider), p.isAbout(mail, messenger, social) && !p.name.has(teamChat):
		return false
	case p.isAbout(teamChat):
		return true
	case p.isAbout(public, customer) && !p.isInternal():
		return false
	}
	return p.description.has(teamChat) || p.isInternal() || p.isAbout(channel) ||
		p.takes(channel) && !p.recipient.found()
}

// isDraft reports whether the tool only prepares something that another call would send.
func (p *profile) isDraft() bool {
	if p.name.has(draft) {
		return !p.nameVerbs.has(sending, publishing)
	}
	return p.purpose.has(draft) && !p.isDoing(sending, publishing, replying, posting) && !p.isAbout(pullRequest, public)
}
