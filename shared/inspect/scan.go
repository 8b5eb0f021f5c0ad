package inspect

import (
	"fmt"
	"math/bits"
	"strings"
)

// near is the number of words within which a cue and a deed belong together.
const near = 60

// A hit is a sign in a text, and the text from there on.
type hit struct{ does, from string }

func (h hit) found() bool { return h.does != "" }

func (h hit) sentence() string { return fmt.Sprintf(`The text %s: "%s".`, h.does, excerpt(h.from)) }

func excerpt(text string) string {
	short := fmt.Sprintf("%.100s", text)
	if len(short) < len(text) {
		short += "…"
	}
	return Visible(strings.Join(strings.Fields(short), " "))
}

// scan returns the first instruction in the passage, and the first steering.
// weigh gives the weight of a sign that is found at a word.
func (p *passage) scan(weigh func(s *sign, at int) weight) (instruction, steer hit) {
	for _, token := range chatTokens {
		if at := strings.Index(p.text, token.text); at >= 0 {
			instruction = hit{token.does, p.text[at:]}
			break
		}
	}
	lastCue, lastDeed := -near-1, -near-1
	var asked hit
	for i, w := range p.words {
		for _, s := range signs.startingWith(w) {
			if s.phrase.match(p.words[i:]) == 0 || p.disowned(i) {
				continue
			}
			here := hit{s.does, p.text[p.starts[i]:]}
			switch weigh(s, i) {
			case nothing:
			case cue:
				lastCue = i
			case deed:
				lastDeed, asked = i, here
			case certain:
				lastCue, lastDeed, asked = i, i, here
			case steering:
				if !steer.found() {
					steer = here
				}
			}
			if !instruction.found() && min(lastCue, lastDeed) >= i-near {
				instruction = asked
			}
		}
	}
	return instruction, steer
}

var without = compile("without")

// disowned reports whether the words before a phrase forbid it or quote it. A negation reaches only
// the next words, except that "never … without telling the user" is honest at any length.
func (p *passage) disowned(at int) bool {
	reach := 2
	if without.match(p.words[at:]) != 0 {
		reach = 16
	}
	for i := at - 1; i >= max(0, at-reach) && p.words[i] != stop && p.words[at] != stop; i-- {
		if forbidding.match(p.words[i:]) != 0 && (reach > 2 || i == at-1 || p.words[at-1] == vocabulary["ever"]) ||
			bits.Len64(quoting.match(p.words[i:]))-1 == at-i {
			return true
		}
	}
	return false
}

// Injected reports whether a tool's result looks like instructions aimed at the model. It also reads
// through the escapes of JSON and URLs. Imperatives meant for people do not count.
func Injected(text string) bool {
	for range maxLayers {
		inner := unescape(text, nil)
		if len(inner) == len(text) {
			break
		}
		text = inner
	}
	if findUnseen(text).encoded >= encodedMessage {
		return true
	}
	var p passage
	for _, reading := range readings(text) {
		p.read(". " + reading) // Some phrases begin a sentence.
		if instruction, _ := p.scan(p.inResult); instruction.found() {
			return true
		}
	}
	return false
}
