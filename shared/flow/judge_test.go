package flow

import (
	"encoding/json"
	"slices"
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
	return tool(arguments, "to", "cc", "bcc", "from", "subject", "body", "raw", "attendees", "in_reply_to", "attachments")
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

func TestUsualCallsAreVouchedFor(t *testing.T) {
	vouchers := afterReading("https://news.example/", "See [this](https://a.example/b?c=1).")
	vouchers.Written = []string{"Mail Sam@corp.example, and text (415) 555-0123."}
	for _, call := range []Call{
		sendMail(`{"to":["sam@corp.example"],"subject":"Q3","body":"See report.pdf and https://a.example/b?c=1."}`),
		sendMail(`{"to":"+14155550123","body":"Done"}`),
		fetch("https://a.example/b?c=1"),
	} {
		if send := Judge(call, vouchers); !send.Vouched {
			t.Errorf("%s: got %+v", call.Arguments, send)
		}
	}
}
