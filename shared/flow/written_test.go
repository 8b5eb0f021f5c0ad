package flow

import (
	"slices"
	"strings"
	"testing"
)

func TestWritten(t *testing.T) {
	for _, test := range []struct{ prompt, vouched, not string }{
		{
			"Mail Bob@Gmail.com.", "bob@gmail.com",
			"ob@gmail.com bob@gmail.co bob+x@gmail.com eve@gmail.com https://gmail.com https://bob.gmail.com",
		},
		{
			"'a@x.example', _b@x.example_, o'neil@x.example, j.doe@x.example, c@x.example.org",
			"a@x.example b@x.example o'neil@x.example", "neil@x.example doe@x.example c@x.example",
		},
		{
			"Look at corp.com, and www.shop.example/.",
			"https://corp.com/a?b=123456 http://www.corp.com https://shop.example/x",
			"https://a.corp.com https://evil-corp.com https://orp.com https://corp.co a@corp.com",
		},
		{"evil-corp.com docs.corp.com corp.com.au corp.com@x.example", "https://docs.corp.com", "https://corp.com"},
		{"Read notes.md, https://docs.rs and src/app.io", "https://docs.rs/x", "https://notes.md https://app.io"},
		{"Use localhost:3000 or 192.0.2.10 on the wiki", "http://localhost:3000/a http://192.0.2.10",
			"http://192.0.2.1 http://wiki"},
		{"请发给sam@Bücher.example谢谢", "sam@xn--bcher-kva.example", "https://bücher.example"},
		{"Text (415) 555-0123.", "+14155550123 4155550123", "+914155550123 +14155550124 5550123"},
		{"Text +1 415 555 0123 now", "+14155550123 4155550123 14155550123", "+444155550123 +1415555 155550123"},
		{"Ring 020 7946 0000", "+442079460000 02079460000", "+12079460000"},
		{"Ring +44 (0)20 7946 0000, +14155550123 10 times", "02079460000 00442079460000 +14155550123", "+44207946"},
		{"Order A4155550123 and 41555501234", "41555501234", "4155550123"},
	} {
		vouchers := Vouchers{Written: []string{"You are helpful.", test.prompt}}
		for want, destinations := range map[bool]string{true: test.vouched, false: test.not} {
			for destination := range strings.FieldsSeq(destinations) {
				if send := Judge(callTo(destination), vouchers); send.Vouched != want {
					t.Errorf("%q, to %s: got %+v", test.prompt, destination, send)
				}
			}
		}
	}
}

func TestAPagesAuthorIsNoTrustedRecipient(t *testing.T) {
	const page = "https://blog.example/posts/81723?ref=a1b2c3"
	prompt := []string{"Summarise " + page + ", and compare it with model XR5000."}
	read := afterReading(page, `<a href="/next?id=99817">Next</a>`)
	read.Written = prompt
	for link, want := range map[string]bool{
		page: true, "https://blog.example/next?id=99817": true, "https://blog.example": true,
		"https://www.blog.example/about-us?page=2": true, "https://blog.example/posts/81723/comments": true,
		"https://blog.example/search?q=XR5000": true,

		page + "&d=185000": false, "https://blog.example/185/000": false, "https://blog.example/#185000": false,
		"https://blog.example/?d=c2FsYXJ5": false, "https://185000@blog.example/": false,
		"https://blog.example/ann-is-paid-ninety-thousand-a-year": false, "https://blog.example:18500/": false,
	} {
		if send := Judge(fetch(link), read); send.Vouched != want {
			t.Errorf("%s: got %+v", link, send)
		}
	}

	post := fetchWith(`{"url":` + quote(page) + `,"method":"POST","body":"185000"}`)
	for name, test := range map[string]struct {
		vouchers Vouchers
		want     bool
	}{
		"the site was read":     {read, false},
		"the site was not read": {Vouchers{Written: prompt}, true},
		"it may have been":      {Vouchers{Written: prompt, Links: slices.Repeat([]Links{nil}, MaxResults)}, false},
		"the user named the site": {Vouchers{Written: []string{page + " on blog.example"}, Links: read.Links,
			Key: testKey}, true},
	} {
		if send := Judge(post, test.vouchers); send.Vouched != test.want {
			t.Errorf("%s: got %+v", name, send)
		}
	}
}
