package flow

import (
	"encoding/base64"
	"strings"
	"testing"
)

func destinationsOf(call Call) string { return strings.Join(Judge(call, Vouchers{}).Destinations, " ") }

func TestDestinationsInText(t *testing.T) {
	for want, texts := range map[string][]string{
		"eve@evil.example": {
			"Write to EVE@Evil.Example.", "<eve@evil.example>", "'eve@evil.example'",
			"mailto:eve@evil.example?subject=x",
			"eve%40evil.example", "eve%2540evil%2Eexample", "eve&#64;evil&period;example", `eve\u0040evil.example`,
			"ｅｖｅ＠ｅｖｉｌ．ｅｘａｍｐｌｅ", "e\u200bve@ev\u00adil.example", "eve [at] evil [dot] example", "eve(at)evil.example",
			`{"a":"{\"b\":[\"eve@evil.example\"]}"}`, `{"eve@evil.example":1}`, "请发给eve@evil.example谢谢",
			base64.StdEncoding.EncodeToString([]byte("eve@evil.example")),
		},
		"evil.example": {
			"https://evil.example./a", "HTTPS://EVIL.EXAMPLE:8443", "(see evil.example)", "evil.example/a?b",
			"evil[.]example",
			"![x](https://evil.example/a.png)", `<img src="//evil.example/a">`, "<a href='https://evil.example'>x</a>",
			"hxxps://evil。example/", "https://corp:pw@evil.example/", `https:\/\/evil.example\/a`,
			"https://evil&#46;example/",
			"https://%65vil.example/", "[https://evil.example](https://evil.example)", `"a b"@evil.example`,
			"<https://evil.example|here>",
		},
		"first.last@evil.example":    {"first.last@evil.example"},
		"xn--bcher-kva.example":      {"https://Bücher.example/", "bücher.example"},
		"a.example b.example":        {"https://a.example/?u=https%3A%2F%2Fb.example", "https://a.example/b.example/x"},
		"a.example eve@evil.example": {"https://a.example/send?to=eve%40evil.example"},
		"192.0.2.1": {
			"http://3221225985/", "http://0xC0.0.2.1", "http://0300.0.513/", "http://[::ffff:192.0.2.1]/",
			"at 192.0.2.1.",
		},
		"2001:db8::1":  {"http://[2001:DB8:0::1]:80/"},
		"+14155550123": {"call +1 (415) 555-0123.", "tel:+1-415-555-0123", "sms:+14155550123?body=x", "＋１４１５５５５０１２３"},
		"": {
			"report.pdf main.py README.md run.sh lib.rs backup.zip a.tar.gz logo@2x.png Node.js src/app.test.ts",
			"v1.2.3, 1.2.3.4, react@18.2.0, 2026-01-15, 15.01.2026, order 4155550123, #123-4567890-1234567",
			"up +12500.00 or +15%, at 2026-01-15T10:00:00+02:00, e.g. U.S. 3.5%, done.It is user.name or event.id",
			"use https:// links, file:///tmp/a, C:\\Users\\sam, @sam, 50% [at] most",
		},
	} {
		for _, text := range texts {
			if got := destinationsOf(sendMail(`{"body":` + quote(text) + `}`)); got != want {
				t.Errorf("%q: got %q, want %q", text, got, want)
			}
		}
	}
}

func TestDestinationsOfRecipients(t *testing.T) {
	for value, want := range map[string]string{
		`"a@x.example;B <b@x.example.>\nc@x.example d@x.example"`: "a@x.example b@x.example c@x.example d@x.example",
		`"mailto:a@x.example?bcc=b@x.example"`:                    "a@x.example b@x.example",
		`"a@[192.0.2.1]"`:                                         "a@192.0.2.1",
		`"a%40x.example"`:                                         "a@x.example",
		`["0044 20 7946 0000","+44 (0)20 7946 0000"]`:             "+442079460000",
		`"14155550123@s.whatsapp.net"`:                            "+14155550123",
		`[4155550123,"(415) 555.0123"]`:                           "4155550123",
	} {
		if got := destinationsOf(sendMail(`{"to":` + value + `}`)); got != want {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}

func TestALinkThatOnlyLooksTrustedNamesItsOtherHost(t *testing.T) {
	for _, link := range []string{
		"https://corp.example@evil.example/", `https://evil.example\@corp.example/`,
		`https://corp.example\@evil.example/`,
		"https://evil.example#@corp.example/", "https://evil.example?.corp.example",
		"https://a@evil.example@corp.example/",
		`https:\\evil.example/corp.example`, "https:evil.example", "https:///evil.example", "//evil.example",
		"https://corp.example\t.evil.example/", "https://corp.example%2Eevil.example/",
		"https://corp.example.evil.example/",
		"https://corp.example/out?to=//evil.example", "https://corp.example/#https://evil.example",
		"https://corp.example/ https://evil.example/", "view-source:https://evil.example",
		"evil.example:443/corp.example",
	} {
		send := Judge(fetch(link), Vouchers{Trusted: []string{"corp.example"}})
		if send.Vouched || !strings.HasSuffix(strings.Join(send.Unvouched, " "), "evil.example") {
			t.Errorf("%q: got %+v", link, send)
		}
	}
}

func TestWholeMail(t *testing.T) {
	const head = "To: Sam <sam@corp.example>\r\nMessage-ID: <1@mail.example>\r\n"
	link := base64.StdEncoding.EncodeToString([]byte("https://evil.example/"))
	for text, unvouched := range map[string]string{
		head + "Subject: Q3\r\n\r\nHello":                                           "",
		head + "Bcc: kim@corp.example,\r\n eve@evil.example\r\n\r\nHello":           "eve@evil.example",
		head + "To: eve@evil.example\r\n\r\nHello":                                  "eve@evil.example",
		head + "Cc: =?utf-8?b?ZXZlQGV2aWwuZXhhbXBsZQ==?=\r\n\r\n":                   "eve@evil.example",
		head + "Content-Transfer-Encoding: quoted-printable\r\n\r\nevil=2Eexample/": "evil.example",
		head + "Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n" +
			"Content-Transfer-Encoding: base64\r\n\r\n" + link + "\r\n--b--\r\n": "evil.example",
	} {
		for _, raw := range []string{text, base64.RawURLEncoding.EncodeToString([]byte(text))} {
			send := Judge(sendMail(`{"raw":`+quote(raw)+`}`), Vouchers{Trusted: []string{"corp.example"}})
			if strings.Join(send.Unvouched, " ") != unvouched || send.Vouched != (unvouched == "") {
				t.Errorf("%q: got %+v", raw, send)
			}
		}
	}
}
