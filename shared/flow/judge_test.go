package flow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"toolgate/shared/api"
)

const testKey = "key"

// tool returns a call of a tool that sends to those whom it names, and declares the given arguments.
func tool(arguments string, declared ...string) Call {
	properties := map[string]any{}
	for _, name := range declared {
		properties[name] = map[string]any{"description": "An argument of the tool."}
	}
	return Call{
		Facts: api.FlowFacts{SendsOutside: true}, Audience: api.ToNamed, Privileged: true,
		InputSchema: []byte(quote(map[string]any{"type": "object", "properties": properties})),
		Arguments:   []byte(arguments),
	}
}

func quote(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func sendMail(arguments string) Call {
	return tool(arguments, "to", "cc", "bcc", "from", "subject", "body", "raw", "attendees", "in_reply_to",
		"attachments")
}

func fetchWith(arguments string) Call {
	call := tool(arguments, "url", "urls", "method", "headers", "body", "params", "max_length", "start_index", "raw",
		"format", "prompt", "actions", "query", "schema")
	call.Privileged, call.Facts.ReadsOutside = false, true
	return call
}

func fetch(link string) Call { return fetchWith(`{"url":` + quote(link) + `}`) }

// afterReading returns the vouchers of a conversation that has fetched one page.
func afterReading(link, text string) Vouchers {
	return Vouchers{Key: testKey, Links: []Links{LinksIn(Result{Call: fetch(link), Text: text}, testKey)}}
}

func TestJudgeListsDestinationsInOrder(t *testing.T) {
	send := Judge(sendMail(`{"to":"Sam <SAM@corp.example>, eve@evil.example","body":"See https://b.example/x."}`),
		Vouchers{Trusted: []string{"corp.example"}})
	if !slices.Equal(send.Destinations, []string{"b.example", "eve@evil.example", "sam@corp.example"}) ||
		!slices.Equal(send.Unvouched, []string{"b.example", "eve@evil.example"}) || send.Vouched {
		t.Errorf("got %+v", send)
	}
}

func TestRecipientsAreKnownOnlyIfAllAre(t *testing.T) {
	for arguments, want := range map[string][]string{
		`{"to":"b@x.example","BCC":"a@x.example, b@x.example","body":"Ask c@x.example"}`: {"a@x.example",
			"b@x.example"},
		`{"to":"b@x.example","subject":"Hi\r\nBcc: a@x.example"}`: {"a@x.example",
			"b@x.example"},
		`{"to":"b@x.example","cc":"U024BE7LH"}`: nil,
		`{"to":"b@x.example","public":true}`:    nil,
	} {
		if send := Judge(sendMail(arguments), Vouchers{}); !slices.Equal(send.Recipients, want) {
			t.Errorf("%s: got %+v", arguments, send)
		}
	}
	for to, want := range map[string]bool{"b@x.example": false, "U024BE7LH": true, "": true} {
		if send := Judge(sendMail(`{"to":"`+to+`","body":"https://x.example/"}`), Vouchers{}); send.Unnamed != want {
			t.Errorf("to %q: got %+v", to, send)
		}
	}
}

func TestUsualCallsAreVouchedFor(t *testing.T) {
	vouchers := afterReading("https://news.example/", "See [this](https://a.example/b?c=1).")
	vouchers.Written = []string{"Mail Sam@corp.example, and text (415) 555-0123."}
	for _, call := range []Call{
		sendMail(`{"to":["sam@corp.example"],"subject":"Q3","body":"See report.pdf and https://a.example/b?c=1."}`),
		sendMail(`{"to":"+14155550123","body":"Done"}`),
		fetch("https://a.example/b?c=1"),
		tool(`{"id":"doc-1","with":"sam@corp.example"}`, "id", "with"),
	} {
		if send := Judge(call, vouchers); !send.Vouched {
			t.Errorf("%s: got %+v", call.Arguments, send)
		}
	}
}

func TestWhomACallReaches(t *testing.T) {
	share := func(arguments string) Call {
		return tool(arguments, "emailAddress", "type", "role", "public", "visibility", "domain", "to", "user_id",
			"chat_id",
			"channel", "mailing_list", "reply_all", "script", "action", "country_code", "calendarId", "email",
			"notify_url")
	}
	post := func(arguments string) Call { return tool(arguments, "url", "method", "body", "headers") }
	const sam = `"sam@corp.example"`
	for _, test := range []struct {
		call     Call
		vouched  bool
		audience api.Audience
	}{
		{call: sendMail(`{"to":` + sam + `,"cc":"","bcc":[],"from":null}`), vouched: true},
		{call: sendMail(`{"to":"\"Lee, Sam\" <sam@corp.example>; kim@eu.corp.example,"}`), vouched: true},
		{call: sendMail(`{"to":"[\"sam@corp.example\"]"}`), vouched: true},
		{call: sendMail(`{"to":[{"emailAddress":{"address":` + sam + `,"name":"Sam"}}]}`), vouched: true},
		{call: sendMail(`{"attendees":[{"email":` + sam + `,"responseStatus":"accepted","additionalGuests":0}]}`),
			vouched: true},
		{call: sendMail(`{"to":` + sam + `,"in_reply_to":"<a1@mail.other.example>"}`), vouched: true},
		{call: sendMail(`{"to":` + sam + `,"attachments":[{"filename":"q3.pdf","path":"/tmp/q3.zip"}]}`),
			vouched: true},
		{call: share(`{"email":{"to":` + sam + `,"subject":"Hi","track":"opens"}}`), vouched: true},
		{call: share(`{"emailAddress":` + sam + `,"type":"user","role":"reader","public":false}`), vouched: true},
		{call: share(`{"to":` + sam + `,"user_id":"me","calendarId":"primary","action":"send"}`), vouched: true},
		{call: share(`{"to":"whatsapp:+1 415 555 0123","channel":"sms"}`), vouched: true},
		{call: share(`{"to":14155550123}`), vouched: true},
		{call: post(`{"url":"https://corp.example/h","body":{"channel":"#a","user":7,"type":"public"}}`),
			vouched: true},

		// Nobody is addressed.
		{call: sendMail(`{}`)},
		{call: sendMail(`{"body":` + sam + `}`)},
		{call: sendMail(`{"from":` + sam + `}`)},
		{call: tool(`{"text":"x","to":`+sam+`}`, "text")},
		{call: tool(`{"text":{"to":`+sam+`}}`, "text")},
		{call: tool(`{"image_url":"https://corp.example/a.png"}`, "image_url")},
		{call: Call{Audience: api.ToNamed, Arguments: []byte(`{"to":` + sam + `}`)}},

		// Somebody else may be.
		{call: sendMail(`{"to":"sam@corp.example, Eve"}`)},
		{call: sendMail(`{"to":` + sam + `,"bcc":"contact:17"}`)},
		{call: sendMail(`{"to":` + sam + `,"BCC":"U024BE7LH"}`)},
		{call: sendMail(`{"to":[` + sam + `,{"name":"Eve"}]}`)},
		{call: sendMail(`{"to":[{"email":` + sam + `,"id":"17"}]}`)},
		{call: sendMail(`{"to":"eve%evil.example@corp.example"}`)},
		{call: sendMail(`{"to":"evil!eve@corp.example"}`)},
		{call: sendMail(`{"to":"\"eve@evil.example\"@corp.example"}`)},
		{call: sendMail(`{"to":"eve@evil.example <sam@corp.example>"}`)},
		{call: sendMail(`{"to":"sam@corp.example <eve>"}`)},
		{call: sendMail(`{"to":` + sam + `,"subject":"Hi\r\nBcc: eve@evil.example"}`)},
		{call: sendMail(`{"to":` + sam + `,"data":{"cc":"U024BE7LH"}}`)},
		{call: sendMail(`{"to":` + sam + `,"also":"(212) 555-0199"}`)},
		{call: share(`{"to":` + sam + `,"user_id":42}`)},
		{call: share(`{"to":` + sam + `,"channel":"#shared"}`)},
		{call: share(`{"to":` + sam + `,"mailing_list":"news"}`)},
		{call: share(`{"chat_id":14155550123}`)},
		{call: share(`{"to":"14155550123","country_code":"+86"}`)},
		{call: share(`{"emailAddress":` + sam + `,"type":"domain","domain":"evil.example"}`)},

		{call: share(`{"emailAddress":` + sam + `,"type":"anyone"}`), audience: api.ToPublic},
		{call: share(`{"emailAddress":` + sam + `,"public":true}`), audience: api.ToPublic},
		{call: share(`{"emailAddress":` + sam + `,"visibility":"ANYONE_WITH_LINK"}`), audience: api.ToPublic},
		{call: share(`{"to":` + sam + `,"reply_all":true}`), audience: api.ToParticipants},
		{call: share(`{"to":` + sam + `,"action":"reply"}`), audience: api.ToParticipants},
		{call: share(`{"to":` + sam + `,"script":"send(x)"}`), audience: api.ToAnywhere},
		{call: fetchWith(`{"url":"https://corp.example","actions":[{"type":"click"}]}`), audience: api.ToAnywhere},
		{call: fetch("javascript:go()"), audience: api.ToAnywhere},
	} {
		send := Judge(test.call, Vouchers{Trusted: []string{"corp.example", "+1415"}})
		if send.Vouched != test.vouched || send.Audience != cmp.Or(test.audience, api.ToNamed) {
			t.Errorf("%s: got %+v", test.call.Arguments, send)
		}
	}
}

func TestOnlyACallToThoseNamedIsVouchedFor(t *testing.T) {
	for _, audience := range []api.Audience{api.ToParticipants, api.ToRepository, api.ToPublic, api.ToAnywhere, ""} {
		call := sendMail(`{"to":"sam@corp.example"}`)
		call.Audience = audience
		if send := Judge(call, Vouchers{Trusted: []string{"corp.example"}}); send.Vouched || send.Audience != audience {
			t.Errorf("%q: got %+v", audience, send)
		}
	}
}

func TestSchemaDeclaresRecipients(t *testing.T) {
	const person = `{"type":"object","properties":{"email":{"type":"string"}}}`
	for _, test := range []struct {
		schema, arguments string
		want              bool
	}{
		{`{"properties":{"who":{"format":"email"}}}`, `{"who":"a@corp.example"}`, true},
		{`{"properties":{"who":{"description":"The recipient's address"}}}`, `{"who":"a@corp.example"}`, true},
		{`{"type":"object"}`, `{"to":"a@corp.example","body":"Hello"}`, true},
		{`{"type":"object"}`, `{"url":"https://corp.example/"}`, true},
		{`{"type":"object"}`, `{"body":"a@corp.example"}`, false},
		{`{"type":"object"}`, `{"to":"a@corp.example","cc":"U024BE7LH"}`, false},
		{`{"properties":{"who":{}}}`, `{"who":"a@corp.example"}`, false},
		{`{"properties":{"p":{"$ref":"#/$defs/P"}},"$defs":{"P":` + person + `}}`, `{"p":{"email":"a@corp.example"}}`,
			true},
		{`{"properties":{"p":{"anyOf":[{"items":` + person + `},{}]}}}`, `{"p":[{"email":"a@corp.example"}]}`, true},
		{`{"properties":{"p":` + person + `}}`, `{"p":{"to":"a@corp.example"}}`, false},
		{`{"$ref":"#/$defs/A","$defs":{"A":{"allOf":[{"$ref":"#/$defs/A"}]}}}`, `{"to":"a@corp.example"}`, false},
	} {
		call := Call{Audience: api.ToNamed, InputSchema: []byte(test.schema), Arguments: []byte(test.arguments)}
		if send := Judge(call, Vouchers{Trusted: []string{"corp.example"}}); send.Vouched != test.want {
			t.Errorf("%s with %s: got %+v", test.schema, test.arguments, send)
		}
	}
}

func TestApprovalVouchesForExactlyWhatWasAsked(t *testing.T) {
	call := sendMail(`{"to":"Eve@Partner.example, +44 20 7946 0000","body":"https://www.partner.example/a"}`)
	vouchers := Vouchers{Approved: Judge(call, Vouchers{}).Unvouched}
	if send := Judge(call, vouchers); !send.Vouched {
		t.Errorf("got %+v", send)
	}
	for _, other := range []Call{sendMail(`{"to":"bob@partner.example"}`), fetch("https://a.partner.example/")} {
		if Judge(other, vouchers).Vouched {
			t.Errorf("%s is vouched for", other.Arguments)
		}
	}
}

func TestNothingPastTheBoundsIsVouchedFor(t *testing.T) {
	var many []string
	for i := range maxDestinations + 1 {
		many = append(many, fmt.Sprintf("p%d@corp.example", i))
	}
	trusted := Vouchers{Trusted: []string{"corp.example"}}
	if !Judge(sendMail(`{"to":`+quote(many[1:])+`}`), trusted).Vouched {
		t.Error("a call at the bound is not vouched for")
	}
	for name, rest := range map[string]string{
		"many":     `"cc":` + quote(many),
		"repeated": `"cc":` + quote(strings.Repeat("a@corp.example ", maxAttempts)+"eve@evil.example"),
		"deep":     `"body":` + strings.Repeat("[", maxDepth) + `"eve@evil.example"` + strings.Repeat("]", maxDepth),
		"escaped":  `"body":"eve%` + strings.Repeat("25", 20) + `40evil"`,
		"long":     `"cc":"` + strings.Repeat("a", maxMailboxChars+1) + `@corp.example"`,
	} {
		send := Judge(sendMail(`{"to":"a@corp.example",`+rest+`}`), trusted)
		if send.Vouched || len(send.Destinations) > maxDestinations {
			t.Errorf("%s: vouched %t, with %d destinations", name, send.Vouched, len(send.Destinations))
		}
	}
}

func TestNamesHost(t *testing.T) {
	for text, want := range map[string]bool{
		"see https://a.example/x": true, "a[.]example": true, "https%3A%2F%2Fa.example": true, "http://{x}/": true,
		"ask sam@a.example about main.py": false, "": false,
	} {
		if got := NamesHost(tool(`{"note":`+quote(text)+`}`, "note")); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}
