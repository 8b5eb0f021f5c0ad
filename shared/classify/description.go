package classify

import "slices"

// descriptionReading is what a description says that its tool does.
type descriptionReading struct {
	evidence
	// doubtful is set when the opening has a verb that is not understood, or that may change something.
	doubtful bool
	// opened is set once the opening has been read.
	opened bool
}

// readDescription looks for two things. The opening says what the tool is for. The rest is mostly
// advice, parameters and the names of other tools, so only a plain statement of an effect counts there.
func readDescription(description string, name nameReading) descriptionReading {
	var reading descriptionReading
	for _, spelling := range spellings(description) {
		opened := false
		for i, sentence := range sentences(spelling) {
			if !opened && i < maxHeadings {
				opened = reading.readOpening(sentence, name)
			}
			reading.opened = reading.opened || opened
			reading.raise(name.inContext(statedEffects(sentence)))
			if !name.implied.found() && verbForms[reading.verb].usage == vague && keepsOutput.any(sentence) {
				reading.raise(evidence{class: Write, verb: reading.verb, object: keepsOutput.first(sentence)})
			}
			if name.umbrella && name.implied.class != Read {
				reading.raise(listedOperations(sentence))
			}
		}
	}
	return reading
}

// keepsOutput shows that a tool which "converts" or "renders" also stores its result.
var keepsOutput = newSet(`save saves saved output_path output_file output_dir output_directory outputpath outputdir`)

// maxHeadings is how many sentences of labels, such as "[Beta]" or "Purpose:", may precede the opening.
const maxHeadings = 4

// preamble words come before the verb of an opening: "Use this tool to quickly ...".
var preamble = newSet(`this the a an tool function endpoint method command operation action api mcp use used is can be
	will to for you it allows allow lets let enables helps help users that which when need needs want wants please
	should call also agent model ability provides way designed able batch bulk auto force hard soft`)

func isAdverb(word string) bool {
	const suffix = "ly"
	_, isVerb := verbForms[word]
	return len(word) > 4 && word[len(word)-len(suffix):] == suffix && !isVerb
}

// readOpening reports whether the sentence was the opening, and not a label before it.
func (r *descriptionReading) readOpening(sentence []string, name nameReading) bool {
	i := openingVerb(sentence)
	word := at(sentence, i)
	form, isVerb := verbForms[word]
	switch {
	case (word == "give" || word == "gives") && slices.Contains(sentence[i:], "access") && name.guess.class.above(Read):
		r.raise(evidence{class: Admin, verb: "give", object: "access"})
	case demonstrating[word]:
		r.readDemonstration(sentence[i:])
	case answeringWords[word] && (word != "respond" || at(sentence, i+1) == "with"):
		if outcomeWords.any(sentence) && !name.implied.found() {
			r.doubtful = true
		} else {
			r.raise(evidence{class: Read, object: word})
		}
	case isVerb && form.inflection != participle && !isNounHere(form, sentence, i):
		r.readOpeningVerb(sentenceAction(form.verb, sentence, i), name)
	case len(sentence) < 3:
		return false
	default:
		r.readVerblessOpening(sentence, i, name)
	}
	r.raise(coordinatedVerbs(sentence, i))
	return true
}

// readDemonstration reads "Demonstrates ...", which is harmless unless what it demonstrates is a change.
func (r *descriptionReading) readDemonstration(sentence []string) {
	r.raise(evidence{class: Read, object: sentence[0]})
	r.raise(listedOperations(sentence))
}

// outcomeWords show that what a tool "returns" is the result of a change.
var outcomeWords = newSet(`created updated deleted modified newly success successful confirmation feedback`)

func openingVerb(sentence []string) int {
	if slices.Contains(sentence, foreignWord) {
		// The glossary keeps little but verbs, so the first one is the opening's.
		return slices.IndexFunc(sentence, func(word string) bool {
			v := nameVerb(word)
			return v.class != "" && v.usage != nominal
		})
	}
	i := 0
	for i < len(sentence) && (preamble[sentence[i]] || isAdverb(sentence[i])) {
		// These two are the verb itself in "Provides a list" and "Call an endpoint".
		if next := at(sentence, i+1); sentence[i] == "provides" && next != "the" && at(sentence, i+2) != "way" ||
			sentence[i] == "call" && next != "this" {
			break
		}
		i++
	}
	return i
}

// isNounHere tells "Order history of a customer" from "Order a pizza".
func isNounHere(form verbForm, sentence []string, i int) bool {
	next := at(sentence, i+1)
	if form.class == Read || determiners[next] {
		return false
	}
	return form.usage == nominal && form.inflection != thirdPerson ||
		form.usage == dual && (viewNouns[next] || next == "of") || form.usage >= plain && next == "" && len(sentence) == 1
}

func (r *descriptionReading) readOpeningVerb(a action, name nameReading) {
	judged := a.judge()
	namedRead := name.implied.class == Read
	switch {
	case judged.class == Read && a.verb.usage == vague && name.guess.class.above(Read) && !name.leansOnlyOnNoun():
		// "Loads" or "converts" is too weak to clear a name that may be a change.
	case judged.class == Read:
		r.raise(judged)
	case a.verb.usage == vague && judged.class == Write:
		r.readVagueOpening(a, namedRead)
	case namedRead && judged.class == Write && (a.verb.usage == light || meansVerbs[a.verb.base]):
		// "Run a query", "Open a file" and "Capture the page" are how a read tool gets its answer.
	case a.is("capture") && a.head() == "screenshot",
		a.is("capture", "take") && a.head() == "snapshot" && !machineNouns.any(a.context):
		r.raise(a.evidence(Read, a.head()))
	case judged.class == Write && (namedRead || name.guess.class == Read) && isHarmless(a):
	default:
		r.raise(judged)
	}
}

// readVagueOpening reads "Generate ..." or "Download ...", which change something only if the result is kept.
func (r *descriptionReading) readVagueOpening(a action, namedRead bool) {
	switch {
	case at(a.rest, 0) == "to" && storageNouns.any(a.rest):
		r.raise(a.evidence(Write, storageNouns.first(a.rest)))
	case namedRead:
	case mediaNouns.any(a.object):
		r.raise(a.evidence(Write, mediaNouns.first(a.object)))
	case a.is("generate", "format", "produce") && answerNouns[a.head()]:
		r.raise(a.evidence(Read, a.head()))
	default:
		r.doubtful = true
	}
}

// readVerblessOpening reads "Weather tool for retrieving forecasts" and "Current price of a coin".
func (r *descriptionReading) readVerblessOpening(sentence []string, start int, name nameReading) {
	first := at(sentence, start)
	if determiners[at(sentence, start+1)] {
		// An unknown word before "the" is a verb.
		r.doubtful = true
		return
	}
	// So, probably, is an unknown word that the name repeats: "Frobs old logs" for frob_logs.
	r.doubtful = r.doubtful || !vocabulary[first] && slices.ContainsFunc(name.words, func(word string) bool {
		return word == first || withS(word) == first
	})
	changes := false
	for i, word := range sentence {
		form := verbForms[word]
		purpose := form.inflection == gerund && at(sentence, i-1) == "for" ||
			form.inflection == bare && at(sentence, i-1) == "to" || form.inflection == thirdPerson && form.usage == firm
		switch {
		case purpose && form.changes():
			r.doubtful = true
			return
		case form.reads() && form.inflection != participle && !changes:
			r.raise(sentenceAction(form.verb, sentence, i).judge())
			return
		case form.changes() && form.inflection != participle:
			changes, r.doubtful = true, true
		}
	}
}

// sentenceAction takes the words after the verb at i, up to the end of its clause, as its object.
func sentenceAction(v verb, sentence []string, i int) action {
	const longestClause, reach = 14, 40
	start := i + 1
	// In "create or update a user" both verbs share the object.
	for start < i+longestClause && joinsVerbs(at(sentence, start)) && verbForms[at(sentence, start+1)].class != "" {
		start += 2
	}
	end := start
	for end < min(len(sentence), start+longestClause) {
		word := sentence[end]
		if end > start && (joinsVerbs(word) || subordinators[word]) {
			break
		}
		end++
	}
	return newAction(v, sentence[start:end], sentence[max(0, i-reach):min(len(sentence), i+reach)])
}

func joinsVerbs(word string) bool { return word == comma || conjunctions[word] }
