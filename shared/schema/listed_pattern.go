package schema

import (
	"regexp"
	"regexp/syntax"
)

// The syntax that regular expressions share in Go, Python, and JavaScript with its strict flag u.
const (
	escapedCharacter = `\\[nrtf^$\\.*+?()\[\]{}|/]`
	escapedClass     = `\\[dDwWsS]`
	classCharacter   = `(?:[^\\\[\]-]|\\-|` + escapedCharacter + `)`
	classMember      = `(?:` + classCharacter + `(?:-` + classCharacter + `)?|` + escapedClass + `)`
	characterClass   = `\[\^?-?` + classMember + `+-?\]`
	repeatable       = `(?:[^\\\[\]{}(*+?|^$]|` + escapedCharacter + `|` + escapedClass + `|` + characterClass + `)`
	repetition       = `(?:[*+?]|\{\d+(?:,\d*)?\})\??`
	unrepeatable     = `[|^$]|\\[bB]|\((?:\?:)?`
)

var sharedSyntax = regexp.MustCompile(`^(?:` + repeatable + `(?:` + repetition + `)?|` + unrepeatable + `)*$`)

// clientsCompile reports whether every client can compile a pattern.
func clientsCompile(pattern string) bool {
	if pattern == "" {
		return true
	}
	_, err := syntax.Parse(pattern, syntax.Perl) // It also finds unpaired brackets, and ranges that run backwards.
	return err == nil && sharedSyntax.MatchString(pattern)
}
