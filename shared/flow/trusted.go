package flow

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// ParseTrusted returns an entry of trusted_destinations in its one spelling, or why it is none.
func ParseTrusted(entry string) (string, error) {
	text := strings.TrimSpace(fold(entry))
	if _, rest, ok := strings.Cut(text, "<"); ok && strings.HasSuffix(rest, ">") && strings.Count(text, "@") == 1 {
		text = strings.TrimSuffix(rest, ">")
	}
	text = trimPrefixFold(trimPrefixFold(text, "mailto:"), "tel:")
	switch {
	case text == "":
		return "", errors.New("an entry is empty: give a domain, a mail address or a phone prefix")
	case strings.Trim(text, "*.@+ ") == "":
		return "", fmt.Errorf("%.80q would trust everybody: give a domain, a mail address or a phone prefix", entry)
	case strings.ContainsAny(text, ",;"):
		return "", fmt.Errorf("%.80q is a list: give each destination as an entry of its own", entry)
	}
	if _, err := netip.ParsePrefix(text); err == nil {
		return "", fmt.Errorf("%q is a range of addresses: give each host as an entry of its own", text)
	}
	if name, ok := parseHost(text); ok && isIP(name) && strings.Trim(text, "[]") == name {
		return name, nil
	}
	if number, ok := phoneDigits(strings.TrimSuffix(text, "*")); ok && number != "" {
		if !isInternational(number) || len(number) == 1 || len(number) > 1+maxPhoneDigits {
			return "", fmt.Errorf(`%.80q is no phone prefix: start with "+" and the country code, as in +1415`, entry)
		}
		return number, nil
	}
	for _, wildcard := range [...]string{"*@", "@"} {
		text = strings.TrimPrefix(text, wildcard)
	}
	if strings.Contains(text, "@") && !strings.Contains(text, "/") {
		d, ok := parseAddress(text)
		if !ok {
			return "", fmt.Errorf("%.80q is no mail address: give one such as sam@example.com, or its domain", entry)
		}
		return d.name, nil
	}
	return parseTrustedDomain(text)
}

func parseTrustedDomain(text string) (string, error) {
	authority, tail := cutAuthority(withoutScheme(text))
	if strings.Contains(authority, "@") { // It is not repeated, since it may hold a password.
		return "", errors.New("an entry is a URL with a user's name: give only its domain")
	}
	name, ok := hostOf(strings.TrimPrefix(strings.TrimPrefix(authority, "*."), "."))
	switch {
	case !ok:
		return "", fmt.Errorf("%.80q is no domain, mail address or phone prefix: "+
			"give one such as example.com, sam@example.com or +1415", authority)
	case tail != "" && tail != "/":
		return "", fmt.Errorf("a path on %s cannot be trusted alone: to trust the whole site, give %[1]q", name)
	case isOpenToAll(name):
		return "", fmt.Errorf("%q would trust everybody with a name under it: give a domain such as acme.%[1]s", name)
	}
	return name, nil
}

// isOpenToAll reports whether a domain is one under which strangers have their names, unlike "intranet".
func isOpenToAll(domain string) bool {
	isCountry := len(domain) == 2 // Some have no entry of their own in the public list.
	return isCountry || domain == "example" || domain == "test" ||
		!isIP(domain) && isPublicSuffix(domain) && isRegistered(domain)
}

// trusts reports whether an entry of trusted_destinations covers a destination.
func trusts(entries []string, d destination) bool {
	name := d.name
	if d.kind == phone {
		// Some services want the country code without its "+". A shorter number is taken to have none.
		const minWithCountry = 11
		if !isInternational(name) && len(name) >= minWithCountry {
			name = "+" + name
		}
	}
	domain := name[strings.LastIndexByte(name, '@')+1:]
	for _, entry := range entries {
		switch {
		case entry == name:
			return true
		case d.kind == phone:
			if isInternational(entry) && strings.HasPrefix(name, entry) {
				return true
			}
		case entry == domain, strings.HasSuffix(domain, entry) && strings.HasSuffix(domain, "."+entry):
			return true
		}
	}
	return false
}
