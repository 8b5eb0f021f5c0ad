package classify

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A topicSet has a bit for each topic.
type topicSet [2]uint64

func (s topicSet) with(t topic) topicSet {
	s[t/64] |= 1 << (t % 64)
	return s
}

func (s topicSet) union(other topicSet) topicSet { return topicSet{s[0] | other[0], s[1] | other[1]} }

// has reports whether any of the topics is in s.
func (s topicSet) has(topics ...topic) bool {
	for _, t := range topics {
		if s.with(t) == s {
			return true
		}
	}
	return false
}

// A term is a word, or a pair of words, of the topics' vocabulary.
type term struct {
	text   string
	topics topicSet
}

// lexicon finds the terms in a text.
type lexicon struct {
	words      map[string]term
	pairs      map[[2]string]term
	ideographs []term // Sought as substrings, since they are written without spaces.
}

// terms is built on first use, because a function that only serves stored tools never needs it.
var terms = sync.OnceValue(func() *lexicon {
	l := &lexicon{words: make(map[string]term, 4096), pairs: map[[2]string]term{}}
	for _, row := range slices.Concat(verbTopics, subjectTopics, parameterTopics) {
		for text := range strings.FieldsSeq(row.words) {
			if isIdeographic([]rune(text)[0]) {
				l.ideographs = append(l.ideographs, term{text, topicSet{}.with(row.topic)})
				continue
			}
			l.add(text, row.topic)
			l.add(withS(text), row.topic)
		}
	}
	return l
})

func (l *lexicon) add(text string, t topic) {
	// A pair is entered as a word too, since it may be an idiom, which the tokenizers have already joined.
	l.words[text] = term{text, l.words[text].topics.with(t)}
	if left, right, isPair := strings.Cut(text, idiomJoiner); isPair {
		l.pairs[[2]string{left, right}] = l.words[text]
	}
}

// A passage is one part of a definition, reduced to its terms.
type passage struct {
	place  string // What a reason calls it.
	terms  []term
	topics topicSet
}

// addWords adds the terms among the words. A pair hides its words: an "email address" is no email.
func (p *passage) addWords(words []string) {
	l := terms()
	for i := 0; i < len(words); i++ {
		if pair, ok := l.pairs[[2]string{words[i], at(words, i+1)}]; ok {
			p.add(pair)
			i++
		} else if word, ok := l.words[words[i]]; ok {
			p.add(word)
		}
	}
}

func (p *passage) addIdeographs(text string) {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && isIdeographic(r) }) {
		return
	}
	for _, t := range terms().ideographs {
		if strings.Contains(text, t.text) {
			p.add(t)
		}
	}
}

// add keeps only the first term of each topic, which is the one that a reason quotes.
func (p *passage) add(t term) {
	if all := p.topics.union(t.topics); all != p.topics {
		p.terms = append(p.terms, t)
		p.topics = all
	}
}

// has reports whether the passage has a term of any of the topics.
func (p *passage) has(topics ...topic) bool { return p.topics.has(topics...) }

// find returns the first term of any of the topics.
func (p *passage) find(topics ...topic) clue {
	for _, t := range p.terms {
		if t.topics.has(topics...) {
			return clue{p.place, t.text}
		}
	}
	return clue{}
}

// A clue is a term and where it stands. The zero value is no clue.
type clue struct{ place, term string }

func (c clue) found() bool { return c.term != "" }

// or returns c, or else the first of the others that was found.
func (c clue) or(others ...clue) clue { return cmp.Or(c, cmp.Or(others...)) }

// when returns c if the condition holds, and otherwise no clue.
func (c clue) when(condition bool) clue {
	if !condition {
		return clue{}
	}
	return c
}

// explain returns a conclusion with the clue that led to it.
func (c clue) explain(conclusion string) string {
	if !c.found() {
		return conclusion
	}
	return conclusion + ": " + c.place + ` has "` + strings.ReplaceAll(c.term, idiomJoiner, " ") + `"`
}
