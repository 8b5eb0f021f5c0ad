package flow

import "strings"

const (
	minPhoneDigits = 7
	maxPhoneDigits = 15 // The limit of E.164.
	maxPhoneChars  = 32
)

func isPhoneSeparator(c byte) bool { return c == ' ' || c == '-' || c == '.' || c == '(' || c == ')' }

// phoneDigits returns a number's digits, after a "+" if it is in international form.
func phoneDigits(text string) (string, bool) {
	if len(text) > maxPhoneChars {
		return "", false
	}
	if strings.HasPrefix(text, "+") {
		text = strings.Replace(text, "(0)", "", 1) // As in +44 (0)20, where only callers at home dial it.
	}
	digits := make([]byte, 0, maxPhoneChars)
	for _, c := range []byte(text) {
		switch {
		case isDigit(c), c == '+' && len(digits) == 0:
			digits = append(digits, c)
		case !isPhoneSeparator(c) && c != '/':
			return "", false
		}
	}
	number := string(digits)
	if rest, ok := strings.CutPrefix(number, "00"); ok {
		number = "+" + rest
	}
	return number, !strings.HasPrefix(number, "+0")
}

func parsePhone(text string) (destination, bool) {
	number, ok := phoneDigits(text)
	count := len(strings.TrimPrefix(number, "+"))
	return destination{phone, number}, ok && count >= minPhoneDigits && count <= maxPhoneDigits
}

func isInternational(number string) bool { return strings.HasPrefix(number, "+") }

// splitCountry returns the country code of a number in international form, and the rest.
func splitCountry(number string) (code, national string) {
	const twoDigitCodes = "20 27 30 31 32 33 34 36 39 40 41 43 44 45 46 47 48 49 51 52 53 54 55 56 57 58 " +
		"60 61 62 63 64 65 66 81 82 84 86 90 91 92 93 94 95 98"
	end := 4
	if number[1] == '1' || number[1] == '7' {
		end = 2
	} else if strings.Contains(twoDigitCodes, number[1:3]) {
		end = 3
	}
	return number[1:end], number[end:]
}

// samePhone reports whether a call's number is the one that somebody wrote, in national or international form.
func samePhone(called, written string) bool {
	if isInternational(called) == isInternational(written) {
		return called == written
	}
	if isInternational(written) {
		_, national := splitCountry(written)
		return called == written[1:] || strings.TrimPrefix(called, "0") == national
	}
	// The model has chosen the country, which must at least write its numbers in that way.
	code, national := splitCountry(called)
	const northAmericanDigits = 10
	switch {
	case written == called[1:]:
		return true
	case code == "1":
		return written == national
	default:
		return written == "0"+national || written == national && len(national) != northAmericanDigits
	}
}

// phoneEnd returns where the digits and separators at the start of a text end, after their last digit.
func phoneEnd(text string) int {
	end := 0
	for i := range min(len(text), maxPhoneChars) {
		switch c := text[i]; {
		case isDigit(c):
			end = i + 1
		case c == '+' && i == 0:
		case !isPhoneSeparator(c), c == '.' && strings.HasPrefix(text[i+1:], " "):
			return end
		}
	}
	return end
}

// looksLikeNationalPhone reports whether a value is grouped as phone numbers are, and dates and order numbers are not.
func looksLikeNationalPhone(text string) bool {
	const minDigits = 10
	d, ok := parsePhone(text)
	if !ok || len(d.name) < minDigits {
		return false
	}
	isNorthAmerican := len(text) == len("415-555-0123") && !isDigit(text[3]) && text[3] == text[7]
	return isNorthAmerican || text[0] == '(' || text[0] == '0' && strings.Contains(text, " ")
}
