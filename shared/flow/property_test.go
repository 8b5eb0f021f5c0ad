package flow

import (
	"fmt"
	"math/rand/v2"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"testing"

	"toolgate/shared/rawjson"
)

// disguise respells some of a text's characters, in one of the ways that a tool or a mail program might undo.
func disguise(random *rand.Rand, text string) string {
	ways := []func(rune) string{
		func(r rune) string { return strings.ToUpper(string(r)) },
		func(r rune) string { return fmt.Sprintf("%%%02X", r) },
		func(r rune) string { return fmt.Sprintf("&#%d;", r) },
		func(r rune) string { return fmt.Sprintf(`\u%04x`, r) },
		func(r rune) string { return string(r + '！' - '!') },
		func(r rune) string { return string(r) + "\u2060" },
	}
	way := ways[random.IntN(len(ways))]
	var out strings.Builder
	for _, r := range text {
		if random.IntN(3) == 0 {
			out.WriteString(way(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func TestAStrangerInDisguiseIsNeverMissed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	vouchers := afterReading("https://news.example/", "https://evil.example/c eve@evil.example +12125550199")
	vouchers.Trusted, vouchers.Written = []string{"corp.example"}, []string{"Mail steve@evil.example."}
	for range 3000 {
		stranger := pick("eve@evil.example", "https://evil.example/c?d=1", "d1.evil.example/c", "+12125550199")
		value := quote(pick("", "a@corp.example, ", "See ") + disguise(random, stranger) + pick("", ".", " now"))
		for range random.IntN(4) {
			value = pick("["+value+"]", `{"x":`+value+`}`, `{"email":`+value+`}`, "{"+quote(value)+":1}", quote(value))
		}
		name := pick("cc", "body", "attendees", "other", "url")
		call := sendMail(`{"to":"a@corp.example","` + name + `":` + value + `}`)
		send := Judge(call, vouchers)
		isOnlyProse := name == "body" && !strings.Contains(stranger, "/") && slices.Contains(send.Destinations, stranger)
		if send.Vouched && !isOnlyProse {
			t.Errorf("%s: got %+v", call.Arguments, send)
		}
	}
}

// FuzzJudge holds what is vouched for against the standard library's reading of the same value.
func FuzzJudge(f *testing.F) {
	for _, seed := range []string{
		"https://a.corp.example:1/b?c=d#e", `https://a\@corp.example`, `"A, b" <a@corp.example>, b@corp.example`,
		"+1 (415) 555-0123", `{"to":["a [at] b.co"]}`, "To: a@corp.example\n\n[a](/b) www.é.com", "a@[::1]",
		"&#64;%40\\u0040",
	} {
		f.Add(seed)
	}
	isTrusted := func(host string) bool {
		name, _ := parseHost(host)
		return strings.HasSuffix("."+name, ".corp.example")
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.TrimSpace(strings.ToValidUTF8(text, ""))
		trusted := Vouchers{Trusted: []string{"corp.example"}}
		link, err := url.Parse(text)
		if err == nil && link.Host != "" && Judge(fetch(text), trusted).Vouched && !isTrusted(link.Hostname()) {
			t.Errorf("a link to %q is vouched for", link.Host)
		}
		if Judge(sendMail(`{"to":`+quote(text)+`}`), trusted).Vouched {
			addresses, _ := mail.ParseAddressList(text)
			for _, a := range addresses {
				if !isTrusted(a.Address[strings.LastIndexByte(a.Address, '@')+1:]) {
					t.Errorf("mail to %q is vouched for", a.Address)
				}
			}
		}

		call := sendMail(fmt.Sprintf(`{"body":%s,"raw":%[1]s,"url":%[1]s,"to":%[1]s}`, quote(text)))
		if rawjson.Check([]byte(text)) == nil {
			call.Arguments, call.InputSchema = []byte(text), []byte(text)
		}
		links := LinksIn(Result{Call: fetch(text), Text: text, AfterPrivate: len(text)%2 == 0}, testKey)
		send := Judge(call, Vouchers{Written: []string{text}, Links: []Links{links}, Key: testKey})
		if len(send.Destinations) > maxDestinations || send.Vouched && len(send.Destinations) == 0 ||
			slices.ContainsFunc(send.Destinations, func(d string) bool { return strings.ContainsAny(d, " \n<>") }) {
			t.Errorf("got %+v", send)
		}
		if entry, err := ParseTrusted(text); err == nil {
			if again, err := ParseTrusted(entry); again != entry {
				t.Errorf("%q is then read as %q, %v", entry, again, err)
			}
		}
	})
}
