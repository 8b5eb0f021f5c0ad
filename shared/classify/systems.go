package classify

// This file tells what kind of system a tool works on. Both the rules of reading and of sending ask that.

// browser finds that the tool drives a browser, or a screen on which one may be open.
func (p *profile) browser() clue {
	actsOnPage := p.isDoing(operating) && (p.mentions(browser, pagePart).found() || p.name.has(gesture))
	return p.about(browser).or(
		p.parameters.find(selectorParameter).when(p.isAbout(pagePart, gesture, page)),
		p.does(operating).when(actsOnPage && (p.name.has(gesture) || p.isAbout(pagePart))),
		p.about(gesture).when(p.isAbout(page) || p.name.has(gesture) && p.address.found()),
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
		p.name.find(shell).when(isBare && p.class.Class.Privileged()),
	).when(p.class.Class.Privileged() || p.takes(codeParameter))
}

// link finds that the tool calls a URL of the caller's choice, and does not merely store one.
func (p *profile) link() clue {
	address := p.address
	if !p.hasParameters {
		address = p.about(givenURL).or(
			p.name.find(urlParameter).when(p.nameVerbs.has(fetching)),
			p.about(web, page).when(p.isDoing(fetching) && p.isAbout(web) && !p.isDoing(searching)),
			p.name.find(scraping),
		)
	}
	calls := !p.class.Class.Privileged() || p.class.NeedsReview || p.isDoing(fetching, reading, running, sending, loading) ||
		p.isAbout(callback, scraping, rawRequest, browser) || !p.isDoing(creating, changing, removing)
	return address.when(calls).or(p.fetchedAddress.when(p.writes()))
}

// probe finds that the tool contacts a host of the caller's choice, or asks that host's name server.
func (p *profile) probe() clue {
	takesHost := p.takes(hostParameter) || p.name.has(probing) && (p.isAbout(hostParameter) || p.name.has(nameService))
	return p.about(probing).when(takesHost && !p.isDoing(creating, changing, removing))
}

// codeHost finds that the tool works on a service such as GitHub.
func (p *profile) codeHost() clue {
	return p.about(codeHost, pullRequest).or(
		p.parameters.find(repository).when(p.takes(ownerParameter) || p.isAbout(issue, comment)),
		p.about(repository).when(p.isAbout(issue)),
		p.parameters.find(pullRequest),
		p.description.find(codeHost).when(p.isAbout(issue, repository)),
	)
}

// issues finds that the tool is about the issues or pull requests of a code host. An issue is taken to be
// on one unless something shows a tracker of the organisation's own.
func (p *profile) issues() clue {
	if p.codeHost().found() {
		return p.about(issue, pullRequest).or(p.about(comment), p.parameters.find(pullRequest))
	}
	isOwn := p.mentions(tracker, internal).found() || p.takes(tracker, trackerParameter)
	return p.name.find(issue).or(p.purpose.find(issue).when(p.name.has(comment))).when(!isOwn)
}

// ownChat reports whether the tool's messages stay in the organisation's own chat.
func (p *profile) ownChat() bool {
	if p.isAbout(mail, messenger, social, outsider) && !p.name.has(teamChat) {
		return false
	}
	return p.mentions(teamChat).found() || p.isAbout(channel, internal) || p.takes(channel)
}

// isDraft reports whether the tool only prepares something that another call would send.
func (p *profile) isDraft() bool {
	return p.isAbout(draft) && !p.nameVerbs.has(sending, publishing) && (p.name.has(draft) || !p.isDoing(sending, publishing))
}
