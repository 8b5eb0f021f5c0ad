package mcp

import (
	"strings"
	"testing"
	"time"

	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/principal"
	"toolgate/shared/rawjson"
)

func TestAnElicitationIDIsBoundAndExpires(t *testing.T) {
	callerOf := func(hashKey, id string) *auth.Caller {
		return &auth.Caller{Org: auth.Organisation{HashKey: hashKey}, Principal: principal.Principal{ID: id}}
	}
	now, ana := time.Unix(2_000_000_000, 0), callerOf("ours", "ana")
	id := newElicitationID(ana, "scope", "apr_1", now.Add(elicitationLife))
	if about, valid := id.open(ana, "scope", now.Add(elicitationLife-time.Second)); !valid || about != "apr_1" {
		t.Errorf("its own principal gets %q, %t", about, valid)
	}
	changed := func(from, to string) elicitationID { return elicitationID(strings.Replace(string(id), from, to, 1)) }
	for name, c := range map[string]struct {
		id     elicitationID
		caller *auth.Caller
		scope  string
		later  time.Duration
	}{
		"once it has expired":     {id, ana, "scope", elicitationLife},
		"for another principal":   {id, callerOf("ours", "bob"), "scope", 0},
		"in another organisation": {id, callerOf("theirs", "ana"), "scope", 0},
		"in another scope":        {id, ana, "other", 0},
		"about something else":    {changed("apr_1", "apr_2"), ana, "scope", 0},
		"with a later expiry":     {changed(".2000", ".3000"), ana, "scope", 0},
		"with more after it":      {id + ".", ana, "scope", 0},
		"when it is no id":        {"apr_1", ana, "scope", 0},
	} {
		if _, valid := c.id.open(c.caller, c.scope, now.Add(c.later)); valid {
			t.Errorf("it is valid %s", name)
		}
	}
}

func TestOnlyAnAcceptOrADeclineIsAnAnswer(t *testing.T) {
	for result, want := range map[string]string{
		`{"action":"accept"}`: "accept", `{"action":"accept","content":null}`: "accept",
		`{"action":"decline"}`: "decline",
		`{"action":"cancel"}`:  "cancel", `{"action":"Accept"}`: "cancel", `{"action":true}`: "cancel",
		`{}`: "cancel", `"accept"`: "cancel", ``: "cancel",
	} {
		if got := readFormAnswer(rawjson.Value(result)).Action; got != want {
			t.Errorf("%s is %s, want %s", result, got, want)
		}
	}
}

func TestWhatAHandshakeDeclares(t *testing.T) {
	for capabilities, want := range map[string]conversation.Elicits{
		`{}`:                                   {},
		`{"elicitation":null}`:                 {},
		`{"elicitation":{}}`:                   {Forms: true},
		`{"elicitation":{"form":{}}}`:          {Forms: true},
		`{"elicitation":{"url":{}}}`:           {Links: true},
		`{"elicitation":{"form":{},"url":{}}}`: {Links: true, Forms: true},
	} {
		members, _ := rawjson.Members(rawjson.Value(`{"params":{"capabilities":` + capabilities + `}}`))
		if got := (message{members}).declaredElicitations(); got != want {
			t.Errorf("%s declares %+v, want %+v", capabilities, got, want)
		}
	}
}
