package flow

import (
	"strings"

	"golang.org/x/net/publicsuffix"
)

const (
	// fileEndings are top-level domains that far more often end a file's name.
	fileEndings vocabulary = " py md sh rs pl pm ps so cc mk ml tf am ac bz gz zip mov java cab map pub run "
	// wordEndings are countries' domains that more often follow a dot in code, or a missing space in prose.
	wordEndings vocabulary = " id is in it to at as be by do im my no re "
	// usualEndings are the longer top-level domains by which a name in prose is taken for a host.
	usualEndings vocabulary = " com net org edu gov mil biz xyz dev app site online cloud tech shop club top onion "
	// reservedEndings are in no registry, and serve for examples and private networks.
	reservedEndings vocabulary = " example test invalid localhost internal "
)

// isRegistered reports whether a host's top-level domain exists.
func isRegistered(host string) bool {
	suffix, icann := publicsuffix.PublicSuffix(host)
	return icann || strings.Contains(suffix, ".")
}

// isPublicSuffix reports whether anybody can get a name under a domain, as under co.uk or github.io.
func isPublicSuffix(domain string) bool {
	suffix, _ := publicsuffix.PublicSuffix(domain)
	return suffix == domain
}

// registrable returns the part of a host that somebody has registered.
func registrable(host string) string {
	if domain, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil && !isIP(host) {
		return domain
	}
	return host
}

// looksLikeHost reports whether a dotted name without a scheme is a host, rather than a file, a field or a version.
// The text after it may show a port or a path.
func looksLikeHost(name, after string) bool {
	ending := topLevel(name)
	if ending == name {
		return false
	}
	if usualEndings.has(ending) || reservedEndings.has(ending) {
		return true
	}
	if !isRegistered(name) {
		return false
	}
	if strings.HasPrefix(name, "www.") || len(after) > 1 && (after[0] == '/' || after[0] == '?') && after[1] > ' ' {
		return true
	}
	if fileEndings.has(ending) {
		return false
	}
	isCountry := len(ending) == 2 && !wordEndings.has(ending)
	return isCountry || strings.HasPrefix(ending, "xn--") || strings.Count(name, ".") > 1 && !wordEndings.has(ending)
}
