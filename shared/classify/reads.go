package classify

const onlyAcknowledges = "its result only acknowledges a change"

func (p *profile) readsOutside() verdict {
	// Most browser tools answer with the page as it then is.
	if c := p.browser(); c.found() && !p.nameVerbs.has(tidying, changing) {
		return yes("it reads web pages", c)
	}
	if !p.answers() {
		return no(onlyAcknowledges, clue{})
	}
	if c := p.link().or(p.probe().when(p.isAbout(nameService))); c.found() {
		return yes("it reads from an address of the caller's choice", c)
	}
	if c := p.issues(); c.found() {
		return yes("it reads issues or pull requests", c)
	}
	if c := p.inbound(); c.found() {
		return yes("it reads what people send in", c)
	}
	if c := p.published(); c.found() {
		return yes("it reads what others have published", c)
	}
	if p.searchesUnknownSource() {
		return yes("it searches, and does not say where", p.does(searching))
	}
	return no("nothing says that it returns a stranger's text", clue{})
}

// inbound finds that the tool reads what strangers have sent to the organisation.
func (p *profile) inbound() clue {
	if p.ownChat() || p.name.has(bookkeeping, draft) || p.code().found() {
		return clue{}
	}
	// In "Get a customer's name and email" the mail is an address.
	isMail := p.name.has(mail) || !p.name.has(ownStore, ownData)
	return p.about(mail).when(isMail).or(
		p.name.find(messenger, message, directMessage).when(!p.isAbout(machinery)),
		p.purpose.find(messenger, directMessage).when(p.isAbout(message)),
		p.about(helpdesk).when(!p.isAbout(tracker, publicData) || p.isAbout(customer)),
		p.about(submission),
		p.about(outsider).when(p.isAbout(message, comment, document, event)),
		p.name.find(sharing).when(p.isAbout(calendar, event)),
		p.name.find(event).when(p.isAbout(calendar) || p.takes(calendar)), // Anybody can send an invitation.
	)
}

// published finds that the tool reads text from the web, or from a service on which anybody can write.
func (p *profile) published() clue {
	if p.code().found() || p.name.has(draft) || p.isInternal() {
		return clue{}
	}
	inOwnSystem := p.isAbout(ownStore, tracker, teamChat, calendar)
	isOwn := inOwnSystem || p.isAbout(ours) || p.name.has(database, machinery, bookkeeping)
	searches := p.isDoing(searching)
	// "Post" is also a method of HTTP, which some names start with.
	isPost := !p.name.has(searching) || p.purpose.has(article, comment)
	return p.name.find(social, scraping).when(!p.name.has(bookkeeping)).or(
		p.about(web, social, scraping, publication, blog).when(!isOwn),
		p.about(web).when(searches && !p.name.has(ownStore)),
		p.about(searchEngine).when(searches && !isOwn && !p.isAbout(document, ownData, publicData)),
		p.about(reference).when(!isOwn && p.mentions(library, codeHost).found()),
		p.name.find(library).when(!isOwn && p.isAbout(searching, reference)),
		p.name.find(article, comment).when(isPost && !isOwn && !p.isAbout(document) && !p.ownChat()),
		p.about(codeHost).when(searches || p.name.has(repository) && p.isAbout(public) || p.name.has(message)),
		p.description.find(web, publication, social).when(
			!isOwn && p.nameVerbs.has(searching) && !p.isAbout(ownData, publicData, document, database, machinery)),
		p.about(public).when(
			p.isAbout(document, page, article, comment, message, repository) && !p.writes() && !inOwnSystem),
	)
}

// searchesUnknownSource reports whether the tool is a search that could as well be the web's as the organisation's.
func (p *profile) searchesUnknownSource() bool {
	return p.unqualified && p.name.has(freeSearch) && (p.takes(queryParameter) || !p.hasParameters) &&
		!p.isAbout(ownTopics...) && !p.isAbout(publicData, reference, program, tracker, teamChat, internal)
}

// ownTopics are what an organisation keeps in its own accounts.
var ownTopics = []topic{ours, ownData, ownStore, database, document, machinery, calendar}

// readsOnlyIssues reports whether all that the tool returns is what a repository's readers can see in its issues.
// The files that a pull request changes are part of it, and the logs of its checks are not.
func (p *profile) readsOnlyIssues() bool {
	if !p.answers() || !p.issues().found() || p.name.has(machinery) {
		return false
	}
	return p.name.has(pullRequest) || p.name.has(issue, comment) && !p.name.has(sourceFile) ||
		!p.isAbout(sourceFile, machinery, message)
}

// readsPrivate takes any result for private unless the definition shows that it is not. A server is
// connected with the organisation's own account, so that is the usual case.
func (p *profile) readsPrivate() verdict {
	if c := p.about(secret).when(p.isDoing(creating)); c.found() {
		return yes("it returns a credential", c)
	}
	if p.returnedText.found() && !p.answers() && p.isAbout(ownTopics...) && !p.browser().found() {
		return yes("it returns some of what it changes", p.returnedText)
	}
	if !p.answers() {
		return no(onlyAcknowledges, clue{})
	}
	if c := p.browser(); c.found() {
		if own := p.about(browserData); own.found() {
			return yes("it reads a person's browser", own)
		}
		return no("it reads web pages", c)
	}
	if c := p.code(); c.found() {
		return yes("code can read whatever its machine can", c)
	}
	if c := p.issues(); c.found() {
		if open := p.about(public).when(!p.isAbout(internal, ours)); open.found() {
			return no("it reads what is public", open)
		}
		return yes("a repository may be private", c)
	}
	isOpen := p.isAbout(public, social, publicData) && !p.isAbout(mail, message, directMessage, helpdesk)
	if c := p.inbound().when(!isOpen).or(p.about(internal), p.name.find(ownStore, teamChat, tracker)); c.found() {
		return yes("it reads the organisation's own data", c)
	}
	return p.readsPrivateUnlessPublic()
}

func (p *profile) readsPrivateUnlessPublic() verdict {
	own := p.about(ownTopics...)
	link := p.link()
	if c := link.or(p.probe()); c.found() {
		// A URL can also name a page of the organisation's own wiki, or a file.
		local := p.about(ours, ownStore, tracker, database).or(
			p.parameters.find(pathParameter).when(p.isAbout(document) && !p.class.Class.Privileged()),
			p.parameters.find(uriParameter).when(!p.isAbout(web)),
		)
		if local.found() {
			return yes("it reads the organisation's own data", local)
		}
		return no("it reads from the open network", c)
	}
	if c := p.published(); c.found() && !p.isOwnCollection() && !p.codeHost().found() {
		return no("it reads what is public", c)
	}
	open := p.about(publicData, computation, public).when(!own.found())
	if open.found() && !p.takes(pathParameter, accountParameter) {
		return no("it returns public or computed data", open)
	}
	if own.found() {
		return yes("it reads the organisation's own data", own)
	}
	return yes("it returns data, and nothing says that the data is public", clue{})
}

// isOwnCollection reports whether published text is picked by the organisation's own choices, as bookmarks are.
func (p *profile) isOwnCollection() bool {
	return p.name.has(ours) || p.name.has(ownData) && !p.isAbout(web, social, publication) || p.isAbout(browserData)
}
