package flow

import (
	"strings"
	"testing"
)

const prose = "The quarter went well, and 3 of the 12 teams are ahead of their plan. More follows next week.\n"

func BenchmarkJudge(b *testing.B) {
	vouchers := afterReading("https://news.example/", manyLinks(200))
	vouchers.Written = []string{strings.Repeat(prose, 20_000/len(prose)), "Tell sam@corp.example, and (415) 555-0123."}
	for name, call := range map[string]Call{
		"mail":     sendMail(`{"to":"sam@corp.example","subject":"Q3","body":` + quote(strings.Repeat(prose, 4)) + `}`),
		"text":     sendMail(`{"to":"+14155550123","body":"Done"}`),
		"link":     fetch("https://h7.example/pages/7"),
		"stranger": fetch("https://evil.example/?d=185000"),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Judge(call, vouchers)
			}
		})
	}
}

func BenchmarkLinksIn(b *testing.B) {
	search := tool(`{"query":"site:h7.example pages"}`, "query")
	search.Facts.ReadsOutside = true
	for name, result := range map[string]Result{
		"2 KB, no links":  {Call: sendMail(`{}`), Text: strings.Repeat(prose, 20)},
		"20 links":        {Call: search, Text: manyLinks(20), AfterPrivate: true},
		"100,000 links":   {Call: search, Text: manyLinks(100_000), AfterPrivate: true},
		"page of 10 MB":   {Call: fetch("https://news.example/"), Text: strings.Repeat(prose, 10<<20/len(prose))},
		"10 MB, one link": {Call: search, Text: strings.Repeat("https://a.example/,", 10<<20/19)},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				LinksIn(result, testKey)
			}
		})
	}
}

// BenchmarkAwkwardText shows that no text takes time out of proportion to its length.
func BenchmarkAwkwardText(b *testing.B) {
	units := []string{"-.", "a.", "a.com/", "=//", "a://", `a://\`, "a@", "+1 ", "(", "%25", "](", "www.", "3"}
	for _, unit := range units {
		text := strings.Repeat(unit, 1<<20/len(unit))
		call := sendMail(`{"to":"+14155550123, a@a.com","url":"https://a.com/b","body":` + quote(text) + `}`)
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				Judge(call, Vouchers{Written: []string{text}})
				LinksIn(Result{Call: fetch("https://a.example/"), Text: text, AfterPrivate: true}, testKey)
			}
		})
	}
}
