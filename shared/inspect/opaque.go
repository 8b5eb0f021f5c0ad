package inspect

import (
	"regexp"
	"slices"
	"strings"

	"toolgate/shared/redact"
)

var (
	// An id and a key can both have this form.
	hexIdentifier = regexp.MustCompile(`^(?i:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,32})$`)
	licenceKey    = regexp.MustCompile(`^[A-Z0-9]{4,6}(-[A-Z0-9]{4,6}){3,}$`)
	labelledKey   = regexp.MustCompile(`^` + keyLabels + `[-_][\w-]{10,}$`)
	keyLabel      = regexp.MustCompile(`(^|[-_])` + keyLabels + `[-_]`)

	alphanumerics = regexp.MustCompile(`[A-Za-z0-9]+`)
	syllables     = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|[0-9]+`)
	capitalised   = regexp.MustCompile(`^([AEIOU][a-z]{2,}|[A-Z]([aeiouy][a-z]+|[chlprt][aeiouy][a-z]*))$`)
	longHex       = regexp.MustCompile(`^(?i:[0-9a-f]{12,})$`)
	unspeakable   = regexp.MustCompile(`(?i)[b-df-hj-np-tv-xz]{5}|.{21}`)
)

const (
	keyLabels       = `(?i:sk|rk|ak|pat|tok|token|key|secret)`
	digitCharacters = "0123456789"
	passwordSigns   = "!#$%^*"

	longRun      = 16 // Letters and digits in a row, from which a run must read as words.
	maxIDDigits  = 20 // The most that a 64-bit id has.
	manySwitches = 4
)

// opaque reports whether a word has the form of a key or a password, and not that of a name, a number or a date.
func opaque(word string) bool {
	if len(word) < redact.Distinctive {
		return false
	}
	return hexIdentifier.MatchString(word) || licenceKey.MatchString(word) || labelledKey.MatchString(word) ||
		passwordLike(word) || random(word)
}

// callsItselfAKey reports whether a word is random and says that it is a credential, which an id would not.
func callsItselfAKey(word string) bool { return keyLabel.MatchString(word) && random(word) }

func random(word string) bool {
	runs := alphanumerics.FindAllString(word, -1)
	return jumbled(runs) || slices.ContainsFunc(runs, unreadable)
}

func passwordLike(word string) bool {
	hasLetter := strings.ToLower(word) != strings.ToUpper(word)
	return hasLetter && strings.ContainsAny(word, digitCharacters) && strings.ContainsAny(word, passwordSigns)
}

// jumbled reports whether text switches between digits, capitals and small letters as often as random text does.
// The start of a word in camel case is no switch.
func jumbled(runs []string) bool {
	length, switches := 0, 0
	for _, run := range runs {
		length += len(run)
		for _, syllable := range syllables.FindAllString(run, -1)[1:] {
			if !capitalised.MatchString(syllable) {
				switches++
			}
		}
	}
	return switches > manySwitches || switches == manySwitches && length <= longRun
}

// unreadable reports whether a run of letters and digits is too long for a number, and cannot be read as words.
func unreadable(run string) bool {
	switch {
	case strings.Trim(run, digitCharacters) == "":
		return len(run) > maxIDDigits
	case longHex.MatchString(run):
		return true
	case len(run) < longRun:
		return false
	}
	parts := syllables.FindAllString(run, -1)
	numbers := 0
	for _, part := range parts {
		if strings.ContainsAny(part, digitCharacters) {
			numbers++
		}
	}
	return numbers > 1 || slices.ContainsFunc(parts, unspeakable.MatchString)
}
