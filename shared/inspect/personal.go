package inspect

import (
	"regexp"
	"strings"
)

// The kinds of personal data.
const (
	email       = "email"
	phone       = "phone"
	paymentCard = "payment_card"
	iban        = "iban"
	ssn         = "us_ssn"
)

// Each of these is tried only where such a thing could start, on a short piece of text.
var (
	domainForm = regexp.MustCompile(`^(?:[\pL\d-]+\.)+\pL{2,}`)
	userInfo   = regexp.MustCompile(`^[^\s/?":]*(?::[^\s/?"]*|:\d*[^\d\s/?"][^\s"]*)?$`)
	ssnForm    = regexp.MustCompile(`^(?:\d{3}-\d\d-\d{4}|\d{3} \d\d \d{4})`)
	phoneForm  = regexp.MustCompile(`^(?:\+[1-9](?:[ .()-]{0,2}\d){7,14}|(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[ .-]\d{4})`)
	cardForm   = regexp.MustCompile(`^(?:\d{13,19}|\d{4}[ -]\d{6}[ -]\d{4,5}|\d{4}(?:[ -]\d{4}){3})`)
	// cardIssuers has the first digits and the lengths of Visa, Mastercard, Amex, Discover, UnionPay, JCB and Diners.
	cardIssuers = regexp.MustCompile(`^(?:4\d{15}|5[1-5]\d{14}|2[2-7]\d{14}|3[47]\d{13}|6(?:011|[245]\d\d)\d{12}|62\d{17}|35\d{14}|3[068]\d{12})$`)
)

var ibanLengths = map[string]int{
	"AD": 24, "AE": 23, "AT": 20, "BE": 16, "BG": 22, "BH": 22, "BR": 29, "CH": 21, "CY": 28, "CZ": 24, "DE": 22, "DK": 18, "EE": 20, "EG": 29,
	"ES": 24, "FI": 18, "FR": 27, "GB": 22, "GE": 22, "GI": 23, "GR": 27, "HR": 21, "HU": 28, "IE": 22, "IL": 23, "IS": 26, "IT": 27, "JO": 30,
	"KW": 30, "KZ": 20, "LI": 21, "LT": 20, "LU": 20, "LV": 21, "MC": 27, "MT": 31, "NL": 18, "NO": 15, "PK": 24, "PL": 28, "PT": 25, "QA": 29,
	"RO": 24, "RS": 22, "SA": 24, "SE": 24, "SI": 19, "SK": 24, "SM": 27, "TR": 26, "UA": 29,
}

func personalData(text string) (found []span) {
	for i := 0; i < len(text); i++ {
		var kind string
		var size int
		switch c := text[i]; {
		case c == '@':
			if isEmail(text, i) {
				kind, size = email, 1
			}
		case c > 'Z' || c < '(' || i > 0 && letters[text[i-1]] != 0:
		case c >= 'A':
			kind, size = iban, ibanAt(text[i:])
		case isDigit(c) || c == '+' || c == '(':
			if i < 2 || !continues(text[i-1], text[i-2]) {
				kind, size = numberAt(text[i:min(len(text), i+48)])
			}
		}
		if size > 0 {
			found = append(found, span{kind: kind, start: i, end: i + size})
			i += size - 1
		}
	}
	return found
}

// continues reports whether a number's two nearest bytes make it part of a fraction or of a longer id.
func continues(nearest, next byte) bool { return (nearest == '.' || nearest == '-') && isDigit(next) }

func isEmail(text string, at int) bool {
	if at == 0 || letters[text[at-1]] == 0 && text[at-1] != '_' && text[at-1] < 0x80 {
		return false
	}
	before, after := text[max(0, at-128):at], text[at+1:min(len(text), at+256)]
	if start := strings.LastIndex(before, "://"); start >= 0 && userInfo.MatchString(before[start+3:]) {
		return false
	}
	return !strings.HasSuffix(" "+before, " git") && domainForm.MatchString(after)
}

func numberAt(text string) (kind string, size int) {
	if countDigits(text[:min(len(text), 16)]) < 8 {
		return "", 0
	}
	whole := func(form *regexp.Regexp) string {
		number := form.FindString(text)
		if rest := text[len(number):] + "  "; letters[rest[0]] != 0 || continues(rest[0], rest[1]) {
			return ""
		}
		return number
	}
	if number := whole(cardForm); number != "" && isCard(separators.Replace(number)) {
		return paymentCard, len(number)
	}
	if n := whole(ssnForm); n != "" && n[:3] != "000" && n[:3] != "666" && n[0] != '9' && n[4:6] != "00" && n[7:] != "0000" {
		return ssn, len(n)
	}
	return phone, len(whole(phoneForm))
}

var separators = strings.NewReplacer(" ", "", "-", "")

// isCard checks the issuer and the Luhn digit.
func isCard(digits string) bool {
	sum := 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0 && cardIssuers.MatchString(digits)
}

// ibanAt returns the length of the IBAN that starts text, with or without spaces, or 0.
func ibanAt(text string) int {
	if len(text) < 15 || !isDigit(text[2]) || !isDigit(text[3]) || ibanLengths[text[:2]] == 0 {
		return 0
	}
	want, size := ibanLengths[text[:2]], 0
	var compact []byte
	for ; size < min(len(text), 2*want) && len(compact) < want; size++ {
		if c := text[size]; isDigit(c) || c >= 'A' && c <= 'Z' {
			compact = append(compact, c)
		} else if c != ' ' {
			return 0
		}
	}
	remainder := 0
	for i := range compact {
		if c := compact[(i+4)%len(compact)]; isDigit(c) {
			remainder = (remainder*10 + int(c-'0')) % 97
		} else {
			remainder = (remainder*100 + int(c-'A') + 10) % 97
		}
	}
	if len(compact) != want || remainder != 1 {
		return 0
	}
	return size
}
