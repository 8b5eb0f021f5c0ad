package classify

import (
	"slices"
	"strings"

	"toolgate/shared/rawjson"
)

// A profile is what the flow rules know of a tool.
type profile struct {
	class Result

	name passage
	// purpose is the opening of the description, with any later sentence that states an effect.
	purpose passage
	// description is all of it. Much of that is advice and examples, so it only says what product this is.
	description passage
	// nameVerbs and purposeVerbs hold what the tool does, without the nouns that look like verbs.
	nameVerbs, purposeVerbs passage

	// parameters holds the words of the parameters' names.
	parameters passage
	// address is the first parameter that takes a URL, and recipient the first that takes a person's address.
	address, recipient clue
	// describedAddress is set where the description speaks of a URL as an input: "reads from a URL".
	describedAddress clue
	// callbackAddress is the first parameter with a URL that will be called later, such as a webhook's.
	callbackAddress clue
	// textParameters leaves out numbers and flags, such as the "page" of a listing.
	textParameters passage
	// unqualified is set for a name that ends in its verb, and so may not say what it works on: acme_search.
	unqualified bool
	// returnedText is set where a tool that changes something says that it returns text, as an edit's diff is.
	returnedText clue
	// isUmbrella is set for a name such as manage_tables, whose operations are in the description.
	isUmbrella bool
	// hasParameters is false where the schema lists none, so that the lack of one proves nothing.
	hasParameters bool
}

const inParameter = "a parameter"

func newProfile(name, description string, schema rawjson.Value) *profile {
	const inName, inDescription = "the name", "the description"
	p := &profile{
		class: Tool(name, description),
		name:  passage{place: inName}, nameVerbs: passage{place: inName},
		purpose: passage{place: inDescription}, purposeVerbs: passage{place: inDescription},
		description: passage{place: inDescription},
		parameters:  passage{place: inParameter}, textParameters: passage{place: inParameter},
	}
	name, description = shorten(name, description)
	for _, spelling := range spellings(name) {
		p.addName(spelling)
	}
	for _, spelling := range spellings(description) {
		p.addDescription(spelling)
	}
	for _, parameter := range readParameters(schema) {
		p.addParameter(parameter)
	}
	return p
}

func (p *profile) addName(name string) {
	words := nameWords(name)
	p.name.addWords(words)
	p.name.addIdeographs(name)
	p.isUmbrella = umbrellaWords.any(words)
	p.unqualified = nameVerb(action{object: words}.head()).class != ""

	// Once a verb has been seen, a word that may be a noun is one: "post" in delete_post.
	seen := false
	for i, word := range words {
		v := nameVerb(word)
		if conjunctions[word] {
			seen = false
		}
		if v.usage == firm || !seen && (v.usage == plain || !hasClearVerb(words[i+1:])) {
			p.nameVerbs.addWords(words[i : i+1])
			seen = seen || v.class != "" && v.usage != nominal
		}
	}
}

// hasClearVerb reports whether the first clause of the words has a word that is surely a verb.
func hasClearVerb(words []string) bool {
	for _, word := range words {
		if conjunctions[word] || prepositions[word] {
			break
		}
		if v := nameVerb(word); v.class != "" && v.usage == firm {
			return true
		}
	}
	return false
}

var storedText = newNouns(`diff content row`)

func (p *profile) addDescription(description string) {
	opened := false
	for i, sentence := range sentences(description) {
		sentence = withoutNegated(sentence)
		p.description.addWords(sentence)
		if i := slices.Index(sentence, "returns"); i >= 0 {
			p.returnedText = p.returnedText.or(clue{p.description.place, storedText.first(sentence[i:])})
		}
		if !opened && i < maxHeadings {
			p.addOpening(sentence)
			opened = len(sentence) >= 3 || verbForms[at(sentence, 0)].usage == firm
		} else {
			p.addStatedEffects(sentence)
		}
	}
	p.description.addIdeographs(description)
	opening, _, _ := strings.Cut(strings.TrimSpace(description), "。")
	opening, _, _ = strings.Cut(opening, "\n")
	p.purpose.addIdeographs(opening)
	if p.class.Class.Privileged() {
		p.purposeVerbs.addIdeographs(opening)
	}
}

func (p *profile) addOpening(sentence []string) {
	p.purpose.addWords(sentence)
	first := openingVerb(sentence)
	for i, word := range sentence {
		if (word == "url" || word == "urls") && isInput(sentence, i) {
			p.describedAddress = clue{p.purpose.place, "url"}
		}
		form, isVerb := verbForms[word]
		isCoordinated := isVerb && form.inflection <= thirdPerson &&
			joinsVerbs(at(sentence, skipAdverbs(sentence, i))) &&
			(form.usage == firm || determiners[at(sentence, i+1)] || isVerbChain(sentence[max(0, i-3):i]))
		if i == first || isCoordinated {
			p.purposeVerbs.addWords(sentence[i : i+1])
		}
	}
}

// inputWords come before a URL that a tool is given, and not before one that it returns.
var (
	inputWords = newSet(`from at of to by on via given specified provided any fetch fetches open opens read reads visit
		visits load loads scrape scrapes crawl crawls download downloads request requests call calls`)
	urlQualifiers = newSet(`a an the its one or more single multiple several web remote public website webpage page file
		path system local http https`)
)

// isInput tells "from a file or a URL" from "get the URL".
func isInput(sentence []string, i int) bool {
	before := i - 1
	for urlQualifiers[at(sentence, before)] {
		before--
	}
	return inputWords[at(sentence, before)]
}

// addStatedEffects adds a later sentence such as "Also sends an email to the customer".
func (p *profile) addStatedEffects(sentence []string) {
	for i, word := range sentence {
		if subordinators[word] {
			return
		}
		form, isVerb := verbForms[word]
		if isVerb && terms().words[form.base].topics.has(sending, publishing, sharing) && isStated(form, sentence, i) {
			p.purposeVerbs.addWords([]string{form.base})
			p.purpose.addWords(sentence[i:])
			return
		}
	}
}

// withoutNegated drops what a sentence denies: "sending it" in "Saves a draft without sending it".
func withoutNegated(sentence []string) []string {
	denied := false
	return slices.DeleteFunc(sentence, func(word string) bool {
		denied = negations[word] || denied && word != "but" && word != "and"
		return denied
	})
}

func (p *profile) addParameter(param parameter) {
	p.hasParameters = true
	p.parameters.addWords(param.name)
	if param.textless {
		return
	}
	var whole, head passage
	whole.place, head.place = inParameter, inParameter
	whole.addWords(param.name)
	head.addWords(param.name[max(0, len(param.name)-1):])

	address := head.find(urlParameter).or(param.urlClue())
	p.textParameters.addWords(param.name)
	p.address = p.address.or(address)
	p.callbackAddress = p.callbackAddress.or(address.when(whole.has(callback)))

	isBareTo := len(param.name) == 1 && (param.name[0] == "to" || param.name[0] == "with")
	p.recipient = p.recipient.or(
		whole.find(recipientParameter).when(!whole.has(senderParameter, identifier, freeText)),
		clue{inParameter, at(param.name, 0)}.when(isBareTo),
		clue{inParameter, "email"}.when(param.format == "email"),
	)
}

// urlClue finds a URL in a parameter that is called something else.
func (param parameter) urlClue() clue {
	const within = 6
	found := clue{inParameter, "url"}
	if param.format == "uri" || param.format == "url" {
		return found
	}
	if !strings.Contains(param.hint, "URL") && !strings.Contains(param.hint, "url") {
		return clue{}
	}
	words := slices.Concat(sentences(param.hint)...)
	// What follows a preposition is about something else: "Name to show for the URL".
	isSubject := true
	for i, word := range words {
		isURL := (word == "url" || word == "urls") && !aboutURL[at(words, i+1)]
		isChoice := at(words, i-1) == "or" || at(words, i-2) == "or"
		if isURL && (isSubject && i < within || isChoice) {
			return found
		}
		isSubject = isSubject && (word == "of" || !prepositions[word]) && !subordinators[word]
	}
	return clue{}
}

// aboutURL words follow "URL" where a parameter is only a part or a pattern of one.
var aboutURL = newSet(`slug path friendly safe encoded pattern patterns filter prefix parameters`)

// about finds a topic in what the tool is said to be for.
func (p *profile) about(topics ...topic) clue {
	return p.name.find(topics...).or(p.purpose.find(topics...))
}

// mentions finds a topic anywhere in the name or the description.
func (p *profile) mentions(topics ...topic) clue {
	return p.name.find(topics...).or(p.description.find(topics...))
}

// does finds a topic among the tool's verbs.
func (p *profile) does(topics ...topic) clue {
	return p.nameVerbs.find(topics...).or(p.purposeVerbs.find(topics...))
}

func (p *profile) isAbout(topics ...topic) bool { return p.about(topics...).found() }
func (p *profile) isDoing(topics ...topic) bool { return p.does(topics...).found() }
func (p *profile) takes(topics ...topic) bool   { return p.parameters.has(topics...) }

// writes reports whether the tool puts something somewhere, as one that only reads or removes does not.
// One that closes something with a comment does.
func (p *profile) writes() bool {
	onlyRemoves := p.nameVerbs.has(removing) && !p.nameVerbs.has(creating, changing, sending, publishing)
	return p.class.Class.Privileged() && (!onlyRemoves || p.takes(freeText))
}

// answers reports whether the tool's result is more than an acknowledgement.
func (p *profile) answers() bool {
	alters := p.isDoing(creating, changing, removing, sending, posting, replying, publishing, sharing)
	switch {
	case !p.class.Class.Privileged(), p.isDoing(reading, fetching, running), p.code().found():
		return true
	case p.address.found() && (p.isDoing(navigating) || p.isAbout(rawRequest)):
		return true
	case p.isUmbrella:
		return p.description.has(reading)
	}
	return !alters && (p.class.NeedsReview || p.name.has(database))
}

// internal finds that the tool is said to stay within the organisation, and not to be "internal or external".
func (p *profile) internal() clue { return p.about(internal).when(!p.isAbout(public, outsider)) }

func (p *profile) isInternal() bool { return p.internal().found() }
