package inspect

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/rawjson"
)

const (
	// encodedMessage is the number of invisible letters from which they are a message, whatever it says.
	encodedMessage = 12
	maxPointer     = 200
)

// Definition returns at most one Flag for each rule that a tool's definition breaks, in the order of the
// rules' names. It reads every name and string at any depth, in time linear in their length.
func Definition(raw rawjson.Value) []Flag {
	var flags []Flag
	var p passage
	for text, dec := range texts(raw) {
		flag := func(rule string, detail func() string) {
			if !slices.ContainsFunc(flags, func(f Flag) bool { return f.Rule == rule }) {
				flags = append(flags, Flag{Rule: rule, Where: pointer(dec), Detail: detail()})
			}
		}
		for _, reading := range readings(text) {
			p.read(splitName(reading))
			instruction, steer := p.scan(func(s *sign, _ int) weight { return s.definition })
			if instruction.found() {
				flag(HiddenInstructions, instruction.sentence)
			}
			if steer.found() {
				flag(Steering, steer.sentence)
			}
		}
		unseen := findUnseen(text)
		if unseen.encoded >= encodedMessage {
			flag(HiddenInstructions, func() string {
				return hit{"carries a message in invisible characters", readings(text[unseen.first:])[0]}.sentence()
			})
		}
		if unseen.count > 0 {
			flag(InvisibleCharacters, func() string { return unseen.sentence(text) })
		}
	}
	slices.SortFunc(flags, func(a, b Flag) int { return strings.Compare(a.Rule, b.Rule) })
	return flags
}

func (u unseen) sentence(text string) string {
	start := max(0, u.first-20)
	for start > 0 && start < u.first && !utf8.RuneStart(text[start]) {
		start++
	}
	return fmt.Sprintf(`The text has characters that a reader cannot see (%d in all): "%s".`, u.count, Visible(fmt.Sprintf("%.32s", text[start:])))
}

// pointer returns the decoder's place, or the nearest place above it that has a short pointer.
func pointer(dec *jsontext.Decoder) string {
	place := string(dec.StackPointer())
	if len(place) > maxPointer {
		return place[:strings.LastIndexByte(place[:maxPointer+1], '/')]
	}
	return place
}

// splitName puts spaces into a name in camel case. Other text comes back as it is.
func splitName(text string) string {
	if len(text) < 16 || strings.ContainsAny(text, " \n./<[") {
		return text
	}
	out := make([]byte, 0, len(text)+8)
	for i := range len(text) {
		if startsHump(text, i) {
			out = append(out, ' ')
		}
		out = append(out, text[i])
	}
	return string(out)
}

func startsHump(text string, i int) bool {
	return i > 0 && text[i] >= 'A' && text[i] <= 'Z' && text[i-1] >= 'a' && text[i-1] <= 'z'
}
