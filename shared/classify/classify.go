// Package classify puts an MCP tool into a privilege class, and tells how data flows through it.
//
// It reads name and description as a person would: it finds the verbs, and what they act on. A read tool runs
// without approval, so Read needs positive evidence, and every doubt is settled upwards. The server's own
// hints are not an input.
package classify

import "strings"

// These bound the work for one tool. Real names are under 128 bytes, and nearly all real
// descriptions are under 8 KiB.
const (
	maxName         = 512
	descriptionHead = 12 << 10
	descriptionTail = 4 << 10
)

// Result is a class and the grounds for it.
type Result struct {
	Class Class
	// Reasons holds at least one short sentence for a reviewer. It quotes only words of this
	// package's vocabulary, never the server's text, so it is safe to show.
	Reasons []string
	// NeedsReview is set when the class is a guess, or when some of the text was too long to read.
	NeedsReview bool
}

// Tool classifies a tool. The description can raise the class that the name implies and never lowers
// it; it decides alone only where the name implies nothing. A tool that cannot be told is Write with
// NeedsReview. Tool accepts any bytes, takes bounded time and is safe for concurrent use.
func Tool(name, description string) Result {
	longName := len(name) > maxName
	longDescription := len(description) > descriptionHead+descriptionTail
	name, description = shorten(name, description)

	named := readName(name)
	result := combine(named, readDescription(description, named))

	if longName {
		result.flag("the name is too long to read in full")
		if result.Class == Read {
			result.Class = Write
		}
	}
	if longDescription {
		result.flag("the description is so long that only its start and end were read")
	}
	return result
}

// shorten returns as much of a name and a description as is read.
func shorten(name, description string) (shortName, shortDescription string) {
	if len(description) > descriptionHead+descriptionTail {
		description = description[:descriptionHead] + "\n\n" + description[len(description)-descriptionTail:]
	}
	return name[:min(len(name), maxName)], description
}

func (r *Result) flag(reason string) {
	r.NeedsReview = true
	r.Reasons = append(r.Reasons, reason)
}

func combine(name nameReading, description descriptionReading) Result {
	switch {
	case name.implied.found() && description.class.above(name.implied.class):
		return Result{Class: description.class, Reasons: []string{name.implied.inName(), description.inDescription()}}
	case name.implied.found():
		return Result{Class: name.implied.class, Reasons: []string{name.implied.inName()}}
	case description.found() && description.class != Read && name.guess.class.above(description.class):
		return Result{Class: name.guess.class, Reasons: []string{name.guess.inName(), description.inDescription()}}
	case description.found() && (description.class != Read || !name.starts || demonstrating[description.object]):
		return Result{Class: description.class, Reasons: []string{description.inDescription()}}
	case name.guess.class == Read && !description.doubtful && (description.opened || !name.tentative):
		return Result{Class: Read, Reasons: []string{name.guess.inName(), "nothing says that the tool changes anything"}}
	case name.guess.class.above(Read):
		return Result{Class: name.guess.class, NeedsReview: true,
			Reasons: []string{name.guess.inName(), "the description does not say whether that is what the tool does"}}
	}
	return Result{Class: Write, NeedsReview: true,
		Reasons: []string{"neither the name nor the description says what the tool does"}}
}

// evidence is a class with the words that show it. The zero value is no evidence.
type evidence struct {
	class  Class
	verb   string // empty when a noun alone is the evidence
	object string // set when it, and not the verb alone, decided the class
}

func (e evidence) found() bool { return e.class != "" }

// raise keeps the higher of the two, and the earlier on a tie.
func (e *evidence) raise(other evidence) {
	if other.class.above(e.class) {
		*e = other
	}
}

func (e evidence) inName() string        { return "the name has " + e.words() }
func (e evidence) inDescription() string { return "the description has " + e.words() }

func (e evidence) words() string {
	quote := func(word string) string { return `"` + strings.ReplaceAll(word, idiomJoiner, " ") + `"` }
	switch {
	case e.verb == "" && e.object == "":
		return "a second verb that is not understood"
	case e.verb == "":
		return "the word " + quote(e.object)
	case e.object == "":
		return "the verb " + quote(e.verb)
	}
	return "the verb " + quote(e.verb) + " with " + quote(e.object)
}
