package classify

import (
	"slices"
	"strings"
)

// nameReading is what a name says about its tool.
type nameReading struct {
	// implied is the class that the name states. No description lowers it.
	implied evidence
	// guess is the likelier sense of a name that states nothing, or that can be read in two ways.
	// It stands only if the description does not settle the matter.
	guess evidence
	// tentative is set when a guess of Read is too weak to stand without any description.
	tentative bool
	// umbrella is set for a name such as manage_tables, whose operations are in the description.
	umbrella bool
	// starts is set for a name such as trigger_operation, which starts something and does not say what.
	// That it "returns" an id clears nothing: only a demonstration is harmless.
	starts bool
	words  []string
}

var umbrellaWords = newSet(`manage manager management operation operations ops action actions lifecycle crud`)

func readName(name string) nameReading {
	var reading nameReading
	for _, spelling := range spellings(name) {
		words := withoutIdleManage(nameWords(spelling))
		reading.words = append(reading.words, words...)
		for start := 0; start < len(words); {
			end := start + 1
			for end < len(words) && !conjunctions[words[end]] {
				end++
			}
			reading.readClause(words, start, end)
			start = end + 1
		}
	}
	reading.umbrella = umbrellaWords.any(reading.words)
	if reading.implied.class == Read && reading.guess.class.above(Read) {
		reading.implied = evidence{}
	}
	return reading
}

// withoutIdleManage drops "manage" from a name such as manage_config_read. Servers split a tool in two so that one
// half only reads, and the word then names the subject and no operation.
func withoutIdleManage(words []string) []string {
	if at(words, len(words)-1) != "read" || conjunctions.any(words) {
		return words
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "manage" })
}

// leansOnlyOnNoun reports whether the guess rests on a word that is rarely a verb, in a name that has
// another: "type" in data_type_convert.
func (r *nameReading) leansOnlyOnNoun() bool {
	return verbForms[r.guess.verb].usage == nominal && r.guess.class == Write &&
		slices.ContainsFunc(r.words, func(word string) bool { return nameVerb(word).class == Read })
}

// inContext reads a later sentence's "Invites the guests" in the light of a name such as create_event.
func (r *nameReading) inContext(e evidence) evidence {
	if e.class == Admin && (e.verb == "invite" || invitationNouns[e.object]) && eventNouns.any(r.words) {
		e.class = Write
	}
	return e
}

// A clause is the part of a name between conjunctions: get_or_create_user has two.
type clause struct {
	words []string
	name  []string
	// sequel is the rest of the name, where a verb without an object of its own may find one.
	sequel []string
}

func (r *nameReading) readClause(name []string, start, end int) {
	c := clause{words: name[start:end], name: name, sequel: name[end:]}
	reader := slices.IndexFunc(c.words, func(word string) bool { return nameVerb(word).reads() })
	if r.readClearVerbs(c, reader) {
		return
	}
	if start > 0 {
		r.readSecondClause(c, nameVerb(name[start-2]).class != "")
		return
	}
	r.readUnclearVerbs(c, reader)
}

// readClearVerbs records the verbs that change something whatever else the clause holds, and
// reports whether there was one.
func (r *nameReading) readClearVerbs(c clause, reader int) bool {
	found := false
	for i, word := range c.words {
		v := nameVerb(word)
		if form := verbForms[word]; form.inflection == thirdPerson && form.usage == firm && reader < 0 {
			v = form.verb
		}
		switch {
		case !v.changes():
		case c.mayBeInnocent(v, i):
			r.guess.raise(c.action(v, i).judge())
		case v.usage == firm, !found && (reader < 0 || reader > i):
			r.implied.raise(c.action(v, i).judge())
			found = true
		case !found && (nameVerb(c.words[reader]).usage == dual || !c.asks() && (i < len(c.words)-1 || i == reader+1)):
			// list_update may update a list, and the first word of explore_update_chart may be a product.
			r.guess.raise(c.action(v, i).judge())
		}
	}
	// The verb that opens refund_and_notify or run_update_script counts too, unlike the noun that
	// opens refund_cancel.
	if v := nameVerb(c.words[0]); found && (v.usage == dual || v.usage == light) && v.class != Read &&
		!nameVerb(c.words[len(c.words)-1]).changes() {
		r.implied.raise(c.action(v, 0).judge())
	}
	return found
}

// mayBeInnocent reports whether the clear verb at i has a harmless sense here: get_install_instructions
// installs nothing, quote_sell only asks a price, and a bare "add" may be a sum.
func (c clause) mayBeInnocent(v verb, i int) bool {
	before := nameVerb(at(c.words, i-1))
	return v.class == Write && v.usage == firm && before.class == Read && before.usage == firm && c.asks() ||
		v.class == Financial && at(c.words, i-1) == "quote" ||
		v.base == "add" && len(c.name) == 1
}

// isNoun reports whether the word at i, which could be a verb, is not one here. The reader is the
// index of the clause's read verb, or -1.
func (c clause) isNoun(v verb, i, reader int) bool {
	last := len(c.words) - 1
	switch {
	case reader >= 0:
		return v.usage == nominal || v.usage == vague && v.class == Read ||
			v.usage == dual && nameVerb(c.words[reader]).usage == firm && (reader == i+1 || reader == last)
	case i == last:
		// git_log
		return i > 0 && v.usage == nominal && c.asks()
	}
	// Nobody orders or refunds a status.
	return v.class == Financial && (c.words[last] == "status" || c.words[last] == "history")
}

// readSecondClause reads what follows a conjunction. That is another action in search_and_book,
// and another object in get_user_and_orders.
func (r *nameReading) readSecondClause(c clause, followsVerb bool) {
	v := nameVerb(c.words[0])
	switch {
	case v.class == Read:
		r.tentative = r.tentative || !r.implied.found() && !r.guess.found()
		r.guess.raise(c.action(v, 0).judge())
	case v.usage == dual, v.usage == light, v.class != "" && followsVerb:
		r.implied.raise(c.action(v, 0).judge())
	case v.class != "":
		r.guess.raise(c.action(v, 0).judge())
	case followsVerb && !vocabulary[c.words[0]]:
		// An unknown verb, as in get_and_frobnicate.
		r.guess.raise(evidence{class: Write})
	}
}

// readUnclearVerbs reads a clause in which every word that could change something could also be a noun.
func (r *nameReading) readUnclearVerbs(c clause, reader int) {
	last := len(c.words) - 1
	asks := c.asks()
	for i, word := range c.words {
		v := nameVerb(word)
		if i == reader {
			r.readReadVerb(c, i)
			return
		}
		if v.class == "" || v.changes() || c.isNoun(v, i, reader) {
			continue
		}
		judged := c.action(v, i).judge()
		switch {
		case v.usage == light && judged.class == Read:
			r.implied.raise(judged)
		case v.usage == light && judged.class == Write && i == last && v.base == "execute",
			v.usage == light && judged.class == Write && queryNouns.any(c.words):
			// With nothing to narrow it, what is run could be anything.
			r.implied.raise(evidence{class: Destructive, verb: v.base})
		case v.base == "trigger" && c.action(v, i).head() == "operation" && judged.class == Write:
			r.guess.raise(judged)
			r.starts = true
		case v.base == "open" && i < last && caseNouns[c.words[last]] && strings.HasSuffix(c.words[last], "s"):
			// open_issues more often lists the open ones than opens several.
			r.guess.raise(judged)
		case v.usage == vague && !judged.class.above(v.class):
			r.guess.raise(c.guessVague(v, i))
			r.tentative = r.tentative || riskyReadVerbs[v.base]
			if i == 0 && last > 1 && reader < 0 {
				// What follows is its object: generate_pin_map.
				return
			}
			continue

		case i < last && (asks || reader > i) && (v.usage != light || i > 0 || reader > i),
			v.usage == nominal && (i > 0 || i == last || judged.class != Financial && !rawCallNouns[judged.object]):
			// Either post_details or post_message: the description has to say.
			r.guess.raise(judged)
			continue
		default:
			r.implied.raise(judged)
		}
		return
	}
	if asks {
		r.tentative = r.tentative || !c.nounsBefore(last)
		r.guess.raise(evidence{class: Read, object: action{object: c.words}.head()})
	}
}

func (r *nameReading) readReadVerb(c clause, i int) {
	v := nameVerb(c.words[i])
	judged := c.action(v, i).judge()
	last := len(c.words) - 1
	switch {
	case judged.class != Read:
		r.guess.raise(judged)
	case v.base == "query" && (last == 0 || databaseNouns.any(c.words)):
		// Only the description can say whether a bare query is allowed to write.
		r.guess.raise(evidence{class: Write, verb: v.base})
	case v.usage == dual && i > 0 && i == last && !c.nounsBefore(i):
		// The word may be the object of a verb that is not in the vocabulary: frobnicate_list.
		r.guess.raise(judged)
	default:
		r.implied.raise(judged)
	}
}

// guessVague leans on the object: generate_uuid only answers, and generate_image makes something.
func (c clause) guessVague(v verb, i int) evidence {
	a := c.action(v, i)
	if a.is("generate", "format") && answerNouns[a.head()] {
		return a.evidence(Read, a.head())
	}
	return a.evidence(v.class, "")
}

// asks reports whether the clause ends in the name of an answer, as order_status does.
func (c clause) asks() bool { return viewNouns[action{object: c.words}.head()] }

func (c clause) nounsBefore(i int) bool {
	return !slices.ContainsFunc(c.words[:i], func(word string) bool { return !vocabulary[word] })
}

// action finds the object of the verb at i: after it, else in the next clause, else before it.
func (c clause) action(v verb, i int) action {
	after := c.words[i+1:]
	a := newAction(v, after, c.name)
	if len(after) == 0 && len(c.sequel) > 2 {
		a = newAction(v, c.sequel[2:], c.name)
	}
	// The object of users_delete comes first, and so does the telling half of firewall_add_rule.
	if a.head() == "" || securityNouns.any(c.words[:i]) {
		a.object = slices.Concat(c.words[:i], a.object)
	}
	return a
}

// nameVerb returns the verb that the word is in its bare form. In a name, "deleted" and "updates"
// describe data.
func nameVerb(word string) verb {
	if form := verbForms[word]; form.inflection == bare {
		return form.verb
	}
	return verb{}
}
