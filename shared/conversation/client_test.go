package conversation

import (
	"strings"
	"testing"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/principal"
)

func TestAClientIDIsOnlyItsPrincipalsAndExpires(t *testing.T) {
	callerOf := func(hashKey, id string) *auth.Caller {
		org := auth.Organisation{HashKey: hashKey, Settings: api.DefaultSettings()}
		return &auth.Caller{Org: org, Principal: principal.Principal{ID: id}}
	}
	now, ana := time.Unix(2_000_000_000, 0), callerOf("ours", "ana")
	id := NewClientID(ana, now, Elicits{})
	expiry := now.Add(ana.Org.Settings.ConversationRetention())

	if !id.ValidFor(ana, expiry.Add(-time.Second)) {
		t.Error("it is refused to its own principal")
	}
	if id.Ref() == NewClientID(ana, now, Elicits{}).Ref() {
		t.Error("two clients of one principal have one conversation")
	}
	for name, valid := range map[string]bool{
		"once it has expired":      id.ValidFor(ana, expiry),
		"for another principal":    id.ValidFor(callerOf("ours", "bob"), now),
		"in another organisation":  id.ValidFor(callerOf("theirs", "ana"), now),
		"with a later expiry":      ClientID(strings.Replace(string(id), ".2", ".3", 1)).ValidFor(ana, now),
		"under another spelling":   ClientID(strings.Replace(string(id), ".2", ".02", 1)).ValidFor(ana, now),
		"with another random part": ("a" + id).ValidFor(ana, now),
		"with a mark added":        (opensLinksMark + id).ValidFor(ana, now),
		"when it is no id":         ClientID("x").ValidFor(ana, now),
	} {
		if valid {
			t.Errorf("it is valid %s", name)
		}
	}
}

func TestAClientIDSaysWhichElicitationsItsClientTakes(t *testing.T) {
	caller := &auth.Caller{Org: auth.Organisation{HashKey: "ours", Settings: api.DefaultSettings()}}
	for _, want := range []Elicits{{}, {Links: true}, {Forms: true}, {Links: true, Forms: true}} {
		if got := NewClientID(caller, time.Now(), want).Elicits(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
