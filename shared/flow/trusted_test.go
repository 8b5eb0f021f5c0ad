package flow

import (
	"strings"
	"testing"
)

func TestParseTrusted(t *testing.T) {
	for want, entries := range map[string][]string{
		"x.com": {"x.com", " X.COM. ", "*.x.com", ".x.com", "@x.com", "*@x.com", "https://x.com/",
			"x.com:8443"},
		"sam@x.com":             {"Sam@X.com", "mailto:sam@x.com", "Sam Lee <sam@x.com>"},
		"+1415":                 {"+1 (415)", "+1415*", "tel:+1-415", "001415"},
		"xn--bcher-kva.example": {"Bücher.example"},
		"acme.github.io":        {"acme.github.io"},
		"intranet":              {"intranet"},
		"192.0.2.1":             {"192.0.2.1", "http://192.0.2.1:80"},
		"2001:db8::1":           {"[2001:db8::1]"},
	} {
		for _, entry := range append(entries, want) {
			if got, err := ParseTrusted(entry); got != want || err != nil {
				t.Errorf("%q: got %q, %v", entry, got, err)
			}
		}
	}
}

func TestParseTrustedSaysWhyItRefuses(t *testing.T) {
	for cause, entries := range map[string][]string{
		"everybody":       {"com", "*.com", "co.uk", "za", "github.io", "*", "+", "*@*", "@", "."},
		"empty":           {"", " "},
		"list":            {"a.com, b.com"},
		"country code":    {"415", "0207"},
		"path":            {"https://github.com/acme"},
		"range":           {"10.0.0.0/8"},
		"no mail address": {"sam@", "sam*@x.com"},
		"no domain":       {"a b.com", "x.*", "a..com"},
		"user's name":     {"https://sam:secret@x.com/"},
	} {
		for _, entry := range entries {
			_, err := ParseTrusted(entry)
			if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%q: got %v, want %q", entry, err, cause)
			}
		}
	}
}

// callTo returns a call that sends to a link, an address or a number.
func callTo(destination string) Call {
	if strings.Contains(destination, "://") {
		return fetch(destination)
	}
	return sendMail(`{"to":` + quote(destination) + `,"body":"Hello"}`)
}

func TestTrusted(t *testing.T) {
	vouchers := Vouchers{Trusted: []string{"corp.example", "sam@mail.example", "+4420"}}
	for destination, want := range map[string]bool{
		"a@corp.example": true, "a@eu.corp.example": true, "https://a.b.corp.example/x?y=1": true,
		"sam@mail.example": true, "+44 20 7946 0000": true, "442079460000": true,

		"a@evil-corp.example": false, "https://corp.example.evil.example": false, "corp.example@evil.example": false,
		"https://cоrp.example": false, "sam+x@mail.example": false, "xsam@mail.example": false,
		"https://mail.example": false, "+44 21 7946 0000": false, "4420794600": false,
	} {
		if send := Judge(callTo(destination), vouchers); send.Vouched != want {
			t.Errorf("%s: got %+v", destination, send)
		}
	}
}
